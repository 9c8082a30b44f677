package terminal_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestOneWindowDrivesAndAnyNodeReplays(t *testing.T) {
	t.Parallel()
	p := start(t)
	peer := p.node.Peer(func(c *server.Config) { c.NoRunner, c.PublicURL = true, p.node.Origin })
	id := p.open("")
	first := p.attach(p.node, id)
	first.see("$ ")
	equal(t, first.run("stty size; pwd").Output, "30 100\n/workspace\n")

	second := p.attach(peer, id)
	contains(t, second.screen, "30 100")
	equal(t, *second.attached.Driver, false)
	second.press("a")
	equal(t, second.next("error").Code, wire.CodeNotDriver)
	second.send(args{"type": "take"})
	equal(t, *first.next("driver").Driver, false)

	second.press(`printf '<%d\xe2' 1; read -rs; printf '\x94\x80>'` + "\r")
	second.see("<1")
	second.run("")
	second.see("─>")
	equal(t, strings.ContainsRune(second.screen, '\uFFFD'), false)

	peer.Stop()
	equal(t, *first.next("driver").Driver, true)
	servertest.Must[wire.KilledTerminal](t, p.Client, "POST", "/terminals/"+id+"/kill", nil)
	first.next("exit")
	first.press("a")
	equal(t, first.next("error").Code, wire.CodeTerminalExited)

	p.node = p.node.Restart()
	equal(t, p.ask(p.node, id).next("error").Code, wire.CodeTerminalGone)
}

func TestStoppingEverythingEndsOnlyTerminalsAtWork(t *testing.T) {
	t.Parallel()
	p := start(t)
	busy, idle := p.attach(p.node, p.open("")), p.attach(p.node, p.open(""))
	busy.press("echo at$((1+1)); sleep 60\r")
	busy.see("at2")
	equal(t, servertest.Must[wire.AllStopped](t, p.Client, "POST", "/stop", nil).Stopped.Commands, 1)
	busy.next("exit")
	equal(t, idle.run("echo on").Output, "on\n")
}

func TestOnlyThePersonAtClarksOwnPageGetsIn(t *testing.T) {
	t.Parallel()
	p := start(t)
	id := p.open("")
	withCookie := &http.Client{Jar: p.HTTP.Jar}
	for _, c := range []struct {
		options websocket.DialOptions
		want    wire.Code
	}{
		{websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + p.user.Token}}}, wire.CodePersonOnly},
		{websocket.DialOptions{HTTPClient: withCookie, HTTPHeader: http.Header{"Origin": {"https://elsewhere.test"}}}, wire.CodeOriginMismatch},
		{websocket.DialOptions{HTTPClient: withCookie}, wire.CodeOriginMismatch},
	} {
		_, response, err := websocket.Dial(t.Context(), "ws://"+p.node.Address+"/terminal", &c.options) //nolint:bodyclose // The library has closed it.
		var refusal wire.Error
		if err == nil || response.StatusCode != http.StatusForbidden || json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Code != c.want {
			t.Errorf("got %v and %s, want 403 %s", err, refusal.Code, c.want)
		}
	}

	machine, nobody := dial(t, p.node, nil), dial(t, p.node, nil)
	machine.send(args{"type": "auth", "token": p.user.Token})
	machine.closedWith(wire.CodePersonOnly, wire.ClosePersonOnly)
	nobody.send(args{"type": "attach", "terminalId": id})
	nobody.closedWith(wire.CodeUnauthenticated, wire.CloseUnauthenticated)
	equal(t, join(t, p.node).ask(p.node, id).next("error").Code, wire.CodeTerminalGone)

	w := p.attach(p.node, id)
	servertest.Must[any](t, p.Client, "POST", "/auth/sign-out", nil)
	w.closedWith(wire.CodeUnauthenticated, wire.CloseUnauthenticated)
}

func TestFaultyFramesAreRefusedAndTheSocketGoesOn(t *testing.T) {
	t.Parallel()
	p := start(t)
	w := p.ask(p.node, "term_\x00-/..")
	equal(t, w.next("error").Code, wire.CodeTerminalGone)
	id := p.open("")
	for frame, want := range map[string]wire.Code{
		`[]`:                          wire.CodeInvalidFrame,
		`{"type":"input","data":1}`:   wire.CodeInvalidFrame,
		`{"type":"input","data":"a"}`: wire.CodeInvalidFrame,
		`{"type":"output"}`:           wire.CodeUnknownFrame,
	} {
		w.send(json.RawMessage(frame))
		equal(t, w.next("error").Code, want)
	}
	w.send(args{"type": "attach", "terminalId": id, "cols": -1, "rows": 1})
	equal(t, w.next("error").Code, wire.CodeInvalid)
	w.send(args{"type": "attach", "terminalId": id})
	w.next("attached")
	equal(t, w.run("echo on").Output, "on\n")

	equal(t, p.refusedOpening(args{"cols": 5000}), wire.CodeInvalid)
	equal(t, p.refusedOpening(args{"cwd": "missing"}), wire.CodeNotFound)
	equal(t, p.refusedOpening(args{"cwd": "/etc"}), wire.CodeUnknownPlace)
}

func TestWithoutARunnerOpeningSaysWhy(t *testing.T) {
	t.Parallel()
	p := start(t, func(c *server.Config) { c.NoRunner = true })
	equal(t, p.refusedOpening(nil), wire.CodeTerminalUnavailable)
	result, _ := p.tool("open_terminal", args{})
	contains(t, result, "clark runner")
}

func TestMachineThatIsAwayMayReturnAndARevokedOneIsGone(t *testing.T) {
	t.Parallel()
	p := start(t)
	machine := p.node.ConnectMachine(p.Client)
	id := p.open(machine.Root)
	w := p.attach(p.node, id)
	equal(t, w.run("pwd").Output, machine.Root+"\n")

	machine.Disconnect()
	w.closedWith(wire.CodeRunnerUnavailable, websocket.StatusTryAgainLater)
	equal(t, p.ask(p.node, id).next("error").Code, wire.CodeRunnerUnavailable)
	equal(t, len(servertest.Must[wire.Terminals](t, p.Client, "GET", "/terminals", nil).Terminals), 0)
	servertest.Must[any](t, p.Client, "DELETE", "/runners/"+machine.RunnerID, nil)
	equal(t, p.ask(p.node, id).next("error").Code, wire.CodeTerminalGone)
}

func TestProgressListsTerminalsCommandsAndTasks(t *testing.T) {
	t.Parallel()
	p := start(t)
	id, other := p.open(""), p.open("")
	p.attach(p.node, id).run("false")
	p.tool("run_command", args{"command": "echo by Clark"})
	p.tool("start_task", args{"title": "Tidy", "goal": `run_command {"command":"rm -rf old"}`}) // It waits for approval.
	progress := servertest.Must[wire.TerminalProgress](t, p.Client, "GET", "/terminals/"+id+"/progress", nil)
	if len(progress.Others) != 1 || len(progress.Commands) != 2 || len(progress.Tasks) != 1 {
		t.Fatalf("got %+v", progress)
	}
	equal(t, progress.Tasks[0].Title, "Tidy")
	equal(t, progress.Others[0].TerminalID, other)
	equal(t, progress.Commands[0].Command, "echo by Clark")
	equal(t, *progress.Commands[1].ExitCode, 1)
}
