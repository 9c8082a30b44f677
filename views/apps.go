package views

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/a-h/templ"

	"clark/server/wire"
)

// The pages on which a person connects apps, and where the CLI is served.
const (
	ConnectPath   = SettingsPath + "connect"
	AppsPath      = SettingsPath + "apps"
	DownloadsPath = "/downloads/"
)

// Download is a file of a release.
type Download struct {
	Name, Label string
	Bytes       int64
}

// ChecksumsFile lists the digests of a release's binaries.
const ChecksumsFile = "SHA256SUMS"

// setup is how one AI tool is told of Clark.
type setup struct {
	tool, hint, text string
	install          templ.SafeURL // A link that has the tool do it, if it takes one.
}

func setups(origin string) []setup {
	address := origin + wire.MCPPath
	type object = map[string]any
	// They hold only strings, so they encode.
	cursorFile, _ := json.MarshalIndent(object{"mcpServers": object{"clark": object{"url": address}}}, "", "  ")
	cursorEntry, _ := json.Marshal(object{"url": address})
	codeFile, _ := json.MarshalIndent(object{"servers": object{"clark": object{"type": "http", "url": address}}}, "", "  ")
	codeEntry, _ := json.Marshal(object{"name": "clark", "type": "http", "url": address})
	return []setup{
		{tool: "Claude", hint: "connect.claude", text: address},
		{tool: "ChatGPT", hint: "connect.chatgpt", text: address},
		{tool: "Claude Code", hint: "connect.claudeCode", text: "claude mcp add --transport http --scope user clark " + address},
		{tool: "Codex", hint: "connect.codex", text: "codex mcp add clark --url " + address},
		{
			tool: "Cursor", hint: "connect.cursor", text: string(cursorFile),
			install: templ.SafeURL("cursor://anysphere.cursor-deeplink/mcp/install?name=clark&config=" + url.QueryEscape(base64.StdEncoding.EncodeToString(cursorEntry))),
		},
		{
			tool: "VS Code", hint: "connect.vscode", text: string(codeFile),
			install: templ.SafeURL("vscode:mcp/install?" + url.QueryEscape(string(codeEntry))),
		},
	}
}

// installCommand downloads the binary for the machine that runs it.
func installCommand(origin string) string {
	return "curl -fL --create-dirs -o ~/.local/bin/clark \\\n  \"" + origin + DownloadsPath +
		"clark-$(uname -s | tr A-Z a-z)-$(uname -m | sed 's/x86_64/amd64/;s/aarch64/arm64/')\" &&\nchmod +x ~/.local/bin/clark"
}

var tokenScopeChoices = []choice{
	{string(wire.ScopeRead), "tokens.read", "tokens.readHint"},
	{string(wire.ScopeChat), "tokens.chat", "tokens.chatHint"},
	{string(wire.ScopeAct), "tokens.act", "tokens.actHint"},
	{string(wire.ScopeAll), "tokens.all", "tokens.allHint"},
}

func scopeChoices(asked []wire.Scope) []choice {
	return slices.DeleteFunc(slices.Clone(tokenScopeChoices), func(c choice) bool { return !slices.Contains(asked, wire.Scope(c.value)) })
}

// suggestedScope is never act: that one a person chooses.
func suggestedScope(asked []wire.Scope) string {
	if slices.Contains(asked, wire.ScopeChat) {
		return string(wire.ScopeChat)
	}
	return string(wire.ScopeRead)
}
