package terminal_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestMain(m *testing.M) { servertest.Main(m) }

type args = map[string]any

// obedient calls the tool that a message names, and then says what that returned.
func obedient(r scripted.Request) scripted.Reply {
	if results := r.Results(); len(results) > 0 {
		return scripted.Reply{scripted.Text(results[0].Text)}
	}
	name, arguments, _ := strings.Cut(r.LastText(), " ")
	return scripted.Reply{scripted.Call(name, json.RawMessage(arguments))}
}

// person is signed in, and has a conversation.
type person struct {
	*client.Client
	t            *testing.T
	node         *servertest.Node
	user         servertest.User
	conversation string
}

func start(t *testing.T, options ...servertest.Option) *person {
	t.Helper()
	return join(t, servertest.Start(t, append(options, servertest.WithModel(t, obedient))...))
}

func join(t *testing.T, node *servertest.Node) *person {
	t.Helper()
	user := node.AddUser("Driver")
	browser := node.Enrol(user.EnrollURL)
	return &person{Client: browser.Client, t: t, node: node, user: user, conversation: servertest.NewConversation(t, browser.Client)}
}

func (p *person) open(cwd string) string {
	p.t.Helper()
	return servertest.Must[wire.OpenedTerminal](p.t, p.Client, "POST", "/terminals", args{"cwd": cwd, "conversationId": p.conversation}).Terminal.TerminalID
}

func (p *person) refusedOpening(body any) wire.Code {
	_, err := client.Call[any](p.t.Context(), p.Client, client.Request{Method: "POST", Path: "/terminals", Body: body})
	return wire.CodeOf(err)
}

// tool has Clark call a tool, and returns what Clark read and the last card that it showed.
func (p *person) tool(name string, arguments args) (result string, card wire.Block) {
	p.t.Helper()
	encoded, _ := json.Marshal(arguments)
	reply := servertest.Must[wire.Reply](p.t, p.Client, "POST", "/conversations/"+p.conversation+"/messages", args{"text": name + " " + string(encoded)})
	for _, message := range reply.Answers() {
		for _, block := range message.Blocks {
			if block.Type == wire.BlockText {
				result = block.Content
			} else if block.Owner == "host" {
				card = block
			}
		}
	}
	return result, card
}

// window is a socket, with all that it was shown.
type window struct {
	*websocket.Conn
	t        *testing.T
	attached wire.TerminalFrame
	screen   string
}

func dial(t *testing.T, node *servertest.Node, options *websocket.DialOptions) *window {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), "ws://"+node.Address+"/terminal", options) //nolint:bodyclose // The connection has it.
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return &window{Conn: conn, t: t}
}

// ask connects through a node and asks for a terminal.
func (p *person) ask(node *servertest.Node, terminalID string) *window {
	p.t.Helper()
	w := dial(p.t, node, &websocket.DialOptions{HTTPClient: p.HTTP})
	w.next("ready")
	w.send(args{"type": "attach", "terminalId": terminalID, "cols": 100, "rows": 30})
	return w
}

func (p *person) attach(node *servertest.Node, terminalID string) *window {
	p.t.Helper()
	w := p.ask(node, terminalID)
	w.attached = w.next("attached")
	w.screen = *w.attached.Replay
	return w
}

func (w *window) send(frame any) {
	w.t.Helper()
	if err := wsjson.Write(w.t.Context(), w.Conn, frame); err != nil {
		w.t.Fatal(err)
	}
}

func (w *window) press(keys string) { w.send(args{"type": "input", "data": keys}) }

func (w *window) next(kind string) wire.TerminalFrame {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 30*time.Second)
	defer cancel()
	for {
		var frame wire.TerminalFrame
		if err := wsjson.Read(ctx, w.Conn, &frame); err != nil {
			w.t.Fatalf("waiting for %s: %v, after %q", kind, err, w.screen)
		}
		if w.screen += frame.Data + frame.Message; frame.Type == kind {
			return frame
		}
	}
}

func (w *window) see(text string) {
	w.t.Helper()
	for !strings.Contains(w.screen, text) {
		w.next("output")
	}
}

func (w *window) finished() wire.TerminalCommand {
	w.t.Helper()
	for {
		if frame := w.next("command"); frame.Phase == "finished" {
			return *frame.Record
		}
	}
}

// run presses Enter after some keys.
func (w *window) run(keys string) wire.TerminalCommand {
	w.t.Helper()
	w.press(keys + "\r")
	return w.finished()
}

// closedWith expects an error frame, and then the close.
func (w *window) closedWith(code wire.Code, status websocket.StatusCode) {
	w.t.Helper()
	equal(w.t, w.next("error").Code, code)
	var err error
	for err == nil {
		_, _, err = w.Read(w.t.Context())
	}
	equal(w.t, websocket.CloseStatus(err), status)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}
