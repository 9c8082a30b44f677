package delegate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"clark/server/wire"
)

const (
	defaultRole     = "default"
	implementerRole = "implementer"

	summaryRule = " If your answer is long, end it with a short <SUMMARY>...</SUMMARY>."
)

// standardRoles are those of every adapter, unless it has its own of the same name.
var standardRoles = map[string]wire.AdapterRole{
	defaultRole: {},
	"planner": {Prompt: "You plan work and do not carry it out. Read what you need, then give numbered steps, " +
		"each with the files it touches and how to check it, and name the risks and open questions." + summaryRule},
	"codereviewer": {Prompt: "You review code and do not change it. Report faults in order of severity, " +
		"each with its file and line, what goes wrong and how to fix it. Say so if you find none." + summaryRule},
	implementerRole: {Prompt: "You carry out the change that is asked for, and no other. Follow the conventions " +
		"of the code around it, and end by saying what you changed and what you checked." + summaryRule},
}

// presets leave each program's own approvals on. Only the implementer may edit files.
var presets = []wire.Adapter{
	{
		Name: "claude", Description: "Claude Code", Command: "claude", Args: []string{"--print", "--output-format", "stream-json", "--verbose"},
		Parser: wire.ParserClaude, SystemPromptFlag: "--append-system-prompt",
		Roles: map[string]wire.AdapterRole{implementerRole: {RoleArgs: []string{"--permission-mode", "acceptEdits"}}},
	},
	{
		Name: "codex", Description: "Codex", Command: "codex", Args: []string{"exec", "--json", "--skip-git-repo-check"},
		Parser: wire.ParserCodex,
		Roles:  map[string]wire.AdapterRole{implementerRole: {RoleArgs: []string{"--sandbox", "workspace-write"}}},
	},
	{
		Name: "gemini", Description: "Gemini CLI", Command: "gemini", Args: []string{"--output-format", "stream-json"},
		Parser: wire.ParserGemini,
		Roles:  map[string]wire.AdapterRole{implementerRole: {RoleArgs: []string{"--approval-mode", "auto_edit"}}},
	},
	{
		// It would give up after five minutes. A call's own timeout, which is at most this, ends it instead.
		Name: "agy", Description: "Antigravity CLI", Command: "agy", Args: []string{"--print-timeout", "24h"},
		Parser: wire.ParserText, PromptMode: wire.PromptAsArgument, PromptFlag: "--print",
	},
	{
		Name: "grok", Description: "Grok Build", Command: "grok", Args: []string{"--no-auto-update", "--output-format", "plain"},
		Parser: wire.ParserText, PromptMode: wire.PromptAsArgument, PromptFlag: "--single",
	},
}

// completed fills in what an adapter leaves out. One that is named after a preset with a
// parser of its own, and has neither args nor a parser, builds on that preset, as PAL's files do.
func completed(adapter wire.Adapter) wire.Adapter {
	roles := maps.Clone(standardRoles)
	overlay := func(own map[string]wire.AdapterRole) {
		for name, role := range own {
			role.Prompt = cmp.Or(role.Prompt, roles[name].Prompt)
			roles[name] = role
		}
	}
	i := slices.IndexFunc(presets, func(preset wire.Adapter) bool { return strings.EqualFold(preset.Name, adapter.Name) })
	if i >= 0 && presets[i].Parser != wire.ParserText && len(adapter.Args) == 0 && adapter.Parser == "" {
		adapter.Args, adapter.Parser = presets[i].Args, presets[i].Parser
		adapter.SystemPromptFlag = cmp.Or(adapter.SystemPromptFlag, presets[i].SystemPromptFlag)
		overlay(presets[i].Roles)
	}
	overlay(adapter.Roles)
	adapter.Roles, adapter.Parser = roles, cmp.Or(adapter.Parser, wire.ParserText)
	return adapter
}
