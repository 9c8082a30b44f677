package terminal_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"clark/server/core/policy"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestAllowedCommandRunsAndClarkReadsItRedacted(t *testing.T) {
	t.Parallel()
	p := start(t)
	servertest.Must[any](t, p.Client, "PUT", "/secrets/KEY", args{"value": "plain-words"})
	const line = "printf '%s-words password=hunter%d\\n' plain 22; false"
	result, card := p.tool("open_terminal", args{"command": line, "title": "Build"})
	equal(t, card.Type, wire.BlockTerminal)
	equal(t, card.Title+card.Cwd+card.Ran+card.Prefill, "Build/workspace"+line)
	contains(t, result, "[exit code 1")
	read, _ := p.tool("read_terminal", args{})
	for _, text := range []string{result, read} {
		if strings.Contains(text, "plain-words") || strings.Contains(text, "hunter22") || !strings.Contains(text, "[redacted]") {
			t.Errorf("Clark read %q", text)
		}
	}
}

func TestCommandThatNeedsApprovalWaitsForEnter(t *testing.T) {
	t.Parallel()
	p := start(t)
	servertest.Must[any](t, p.Client, "PUT", "/preferences/execution.mode", args{"value": "ask"})
	result, card := p.tool("open_terminal", args{"command": "echo once | tee -a log"})
	contains(t, result, "has not run")
	equal(t, card.Prefill, "echo once | tee -a log")
	w := p.attach(p.node, card.TerminalID)
	equal(t, w.attached.Info.Prefill, card.Prefill)
	equal(t, len(w.attached.Commands), 0)

	result, _ = p.tool("run_in_terminal", args{"command": "true"})
	contains(t, result, "a line is being edited")
	equal(t, w.run("").Command, card.Prefill)
	equal(t, w.run("cat log").Output, "once\n")
}

func TestClarkTypesNoControlCharacterAndNeverOverThePerson(t *testing.T) {
	t.Parallel()
	p := start(t)
	w := p.attach(p.node, p.open(""))
	for _, line := range []string{"rm -rf a\n", "rm -rf a\r", "rm -rf a\x0f", "rm -rf \x1b[201~a", "ls \u202ea"} {
		for _, tool := range []string{"open_terminal", "run_in_terminal"} {
			result, card := p.tool(tool, args{"command": line})
			contains(t, result, "control character")
			equal(t, card.TerminalID, "")
		}
	}
	w.press("echo mi")
	w.see("echo mi")
	result, _ := p.tool("run_in_terminal", args{"command": "true"})
	contains(t, result, "a line is being edited")
	equal(t, w.run("ne").Output, "mine\n")
}

func TestGrantsAndDenialsJudgeTheWholeLine(t *testing.T) {
	t.Parallel()
	p := start(t)
	machine := p.node.ConnectMachine(p.Client)
	grant := func(terms wire.GrantTerms) { servertest.Must[wire.Grant](t, p.Client, "POST", "/grants", terms) }
	grant(wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "ls"})
	grant(wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "find"})
	_, card := p.tool("open_terminal", args{"cwd": machine.Root, "command": "ls"})
	equal(t, card.Ran, "ls")
	w := p.attach(p.node, card.TerminalID)
	for _, line := range []string{"ls && touch x", "ls $(touch x)", "ls > x", `find . -exec touch x \;`, "ls ((("} {
		_, card := p.tool("run_in_terminal", args{"command": line})
		equal(t, card.Prefill, line)
		w.run("\x15true")
	}

	grant(wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "touch", Deny: true})
	for _, line := range []string{"/usr/bin/touch x", "env touch x"} {
		result, _ := p.tool("run_in_terminal", args{"command": line})
		contains(t, result, "standing denial")
	}
	equal(t, w.run("cd /").Command, "cd /")
	if _, err := os.Stat(filepath.Join(machine.Root, "x")); err == nil {
		t.Error("a command ran without the person")
	}

	result, _ := p.tool("run_in_terminal", args{"command": "ls"})
	contains(t, result, "outside")
	_, card = p.tool("read_terminal", args{})
	equal(t, card.Type, wire.BlockApproval)
}

func TestLineIsJudgedForTheTerminalsOwnMachine(t *testing.T) {
	t.Parallel()
	p := start(t)
	first, second := p.node.ConnectMachine(p.Client), p.node.ConnectMachine(p.Client)
	p.attach(p.node, p.open(first.Root)).run("cd " + second.Root)
	result, _ := p.tool("run_in_terminal", args{"command": "ls"})
	contains(t, result, "outside")
}

func TestSandboxTerminalLeavesPushingToTheGate(t *testing.T) {
	t.Parallel()
	result, _ := start(t).tool("open_terminal", args{"command": "git push"})
	contains(t, result, "use run_command")
}

func TestBackgroundChildDoesNotHoldClark(t *testing.T) {
	t.Parallel()
	result, _ := start(t).tool("open_terminal", args{"command": "sleep 60 & echo done"})
	contains(t, result, "done\n")
	contains(t, result, "[exit code 0")
}

func TestTerminalIsOutOfReachOfTokensAndOtherConversations(t *testing.T) {
	t.Parallel()
	p := start(t)
	id := p.open("")
	elsewhere, token := *p, *p
	elsewhere.conversation, token.Client = servertest.NewConversation(t, p.Client), p.user.Client
	for _, tool := range []string{"run_in_terminal", "read_terminal"} {
		result, _ := elsewhere.tool(tool, args{"terminalId": id, "command": "true"})
		contains(t, result, "no such terminal")
	}
	for _, tool := range []string{"open_terminal", "run_in_terminal", "read_terminal"} {
		result, _ := token.tool(tool, args{"terminalId": id, "command": "true"})
		contains(t, result, "only for the person")
	}
}

func TestDenyEverythingOpensNothing(t *testing.T) {
	t.Parallel()
	p := start(t)
	rules := policy.Default()
	rules.Prohibition = policy.ProhibitAll
	servertest.Must[any](t, p.Client, "PUT", "/preferences/execution.policy", args{"value": rules})
	result, _ := p.tool("open_terminal", args{})
	contains(t, result, "deny everything")
	equal(t, len(servertest.Must[wire.Terminals](t, p.Client, "GET", "/terminals", nil).Terminals), 0)
}
