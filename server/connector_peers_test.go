package server_test

import (
	"bufio"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

// everything returns the script of the protocol's reference server.
func everything(t *testing.T) string {
	t.Helper()
	script, _ := filepath.Abs("../.tools/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	if _, err := os.Stat(script); err != nil {
		t.Fatalf("make test installs the reference server: %v", err)
	}
	return script
}

func serveEverything(t *testing.T, transport string) (origin string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", "--import", "./testdata/loopback.mjs", everything(t), transport)
	printed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's end kills it.
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("the reference server ended before it listened")
	return ""
}

func (a *actor) useEverything(form wire.ConnectorForm) {
	t := a.t
	t.Helper()
	form.Name = "all"
	a.connect(form)
	wantText(t, a.result(toolCall{"load_tools", args{"set": "mcp:all"}}), "all__echo", "all__get-sum")
	card := a.approval(a.do(toolCall{"all__get-sum", args{"a": 2, "b": 40}}))
	wantText(t, a.ended(a.decide(card, granting(card))), "42")
	a.neverAsk()
	wantText(t, a.result(toolCall{"all__echo", args{"message": "xin chào\n猫"}}), "Echo: xin chào\n猫")
	wantText(t, a.result(toolCall{"all__get-sum", args{"a": "two"}}), "expected number")
	wantText(t, a.result(toolCall{"all__get-tiny-image", args{}}), "[image/png of")
	wantText(t, a.result(toolCall{"all__get-structured-content", args{"location": "Chicago"}}), "temperature")
	wantText(t, a.result(toolCall{"all__get-resource-links", args{"count": 1}}), "[link demo://")
	if notices := a.notices(); len(notices) > 0 {
		t.Errorf("its definitions did not hold still: %+v", notices)
	}
}

// useBashServer connects testdata/stdio-server.sh in the sandbox, with a secret.
func (a *actor) useBashServer(settings ...string) wire.Connector {
	t := a.t
	t.Helper()
	script, err := os.ReadFile("testdata/stdio-server.sh")
	if err != nil {
		t.Fatal(err)
	}
	a.neverAsk()
	servertest.Must[any](t, a.person, "PUT", "/secrets/TOKEN", args{"value": "first-value"})
	return a.connect(wire.ConnectorForm{Name: "sh", Command: strings.Join(append(settings, string(script)), "\n"), Secrets: []string{"TOKEN"}})
}

func TestConnectorsOfOtherMakers(t *testing.T) {
	t.Parallel()
	count := toolCall{"sh__count", args{}}
	eachPerson(t, map[string]func(*actor){
		"the reference server over streamable HTTP": func(a *actor) {
			a.useEverything(wire.ConnectorForm{URL: serveEverything(a.t, "streamableHttp") + "/mcp"})
		},
		"the reference server over SSE": func(a *actor) {
			a.useEverything(wire.ConnectorForm{URL: serveEverything(a.t, "sse") + "/sse"})
		},
		"the reference server over stdio, on a machine": func(a *actor) {
			machine := a.node.ConnectMachine(a.person)
			a.useEverything(wire.ConnectorForm{RunnerID: machine.RunnerID, Command: "exec node '" + everything(a.t) + "' stdio"})
			servertest.Must[any](a.t, a.person, "DELETE", "/runners/"+machine.RunnerID, nil)
			wantText(a.t, a.result(toolCall{"all__echo", args{"message": "m"}}), "machine was revoked")
		},
		"a program in the sandbox": func(a *actor) {
			t := a.t
			a.useBashServer()
			wantText(t, a.result(count, count), "call 2 with [redacted] of 11")
			servertest.Must[any](t, a.person, "PUT", "/secrets/TOKEN", args{"value": "a-second-value"})
			wantText(t, a.result(count), "call 1 with [redacted] of 14")
			wantText(t, a.result(toolCall{"sh__odd", args{}}), "The call to sh failed")
			wantText(t, a.result(toolCall{"sh__crash", args{}}), "its program ended", "crashed with [secret TOKEN]")
			wantText(t, a.result(toolCall{"sh__flood", args{}}), "over the limit of 8 MiB")
			wantText(t, a.result(count, command("flock -n running true || echo lives")), "lives")
		},
		"a program that knows only the newest protocol": func(a *actor) {
			a.useBashServer("WITHOUT_HANDSHAKE=1")
			wantText(a.t, a.result(count), "call 1")
		},
		"a program that does not start says why": func(a *actor) {
			wantText(a.t, a.addConnector(wire.ConnectorForm{Name: "typo", Command: "no-such-server --stdio"}).Fault, "no-such-server: command not found")
			wantText(a.t, a.addConnector(wire.ConnectorForm{Name: "mute", Command: "cat >/dev/null", TimeoutSeconds: 1}).Fault, "within its limit of 1 s")
		},
	})
}

func TestAProgramEndsOnRemovalFromAnyNodeAndOnSuspension(t *testing.T) {
	t.Parallel()
	a := act(t)
	c, count := a.useBashServer(), toolCall{"sh__count", args{}}
	var lock string
	_ = filepath.WalkDir(a.node.Config.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "running" {
			lock = path
		}
		return err
	})
	wantEnded := func(when string) {
		t.Helper()
		if err := exec.CommandContext(t.Context(), "flock", "-w", "20", lock, "true").Run(); err != nil {
			t.Fatalf("%s, the program still holds %q: %v", when, lock, err)
		}
	}
	a.setPolicy(args{"mode": "autonomous", "machineTurns": "as-person"})
	servertest.Must[any](t, a.person, "POST", "/stop", nil)
	wantEnded("after a stop")

	// This node has no runner, so it reaches the program by relay.
	far := a.node.Peer(func(config *server.Config) { config.NoRunner = true }).Client(a.user.Token)
	wantText(t, a.ended(ask(t, far, a.conversation, plan(count, count))), "call 2")
	servertest.Must[any](t, a.person, "DELETE", connectorPath(c), nil)
	wantEnded("after the removal")

	a.useBashServer()
	servertest.Must[any](t, administer(a.node), "PUT", "/admin/users/"+a.user.UserID+"/suspension", nil)
	wantEnded("after the suspension")
}
