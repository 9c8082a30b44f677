package socket_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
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

type socket struct {
	*websocket.Conn
	t testing.TB
}

func dial(t testing.TB, node *servertest.Node, options *websocket.DialOptions) socket {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), "ws://"+node.Address+"/ws", options) //nolint:bodyclose // The connection has it.
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{conn, t}
}

func open(t testing.TB, node *servertest.Node, token string) socket {
	t.Helper()
	s := dial(t, node, nil)
	s.send(`{"type":"auth","token":%q}`, token)
	if ready := s.next(); ready.Type != "ready" || ready.Protocol != "clarkcant.ws.v1" {
		t.Fatalf("got %+v, want ready", ready)
	}
	return s
}

func (s socket) send(format string, args ...any) {
	s.t.Helper()
	if err := s.Write(s.t.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)); err != nil {
		s.t.Fatal(err)
	}
}

func (s socket) next() (frame wire.Frame) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	if err := wsjson.Read(ctx, s.Conn, &frame); err != nil {
		s.t.Fatal(err)
	}
	return frame
}

func (s socket) wantClose(status websocket.StatusCode) {
	s.t.Helper()
	if _, data, err := s.Read(s.t.Context()); websocket.CloseStatus(err) != status {
		s.t.Fatalf("got %s, %v; want close %d", data, err, status)
	}
}

func (s socket) wantUnauthenticated() {
	s.t.Helper()
	if frame := s.next(); frame.Type != "error" || frame.Code != wire.CodeUnauthenticated {
		s.t.Fatalf("got %+v, want UNAUTHENTICATED", frame)
	}
	s.wantClose(4401)
}

func TestAStreamIsEventsAndThenAResponse(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	node := servertest.Start(t, servertest.WithModel(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Text("one "), scripted.Wait(release), scripted.Text("two")}
	}))
	user := node.AddUser("a")
	id, s := servertest.NewConversation(t, user.Client), open(t, node, user.Token)

	for range 2 { // The second time repeats the key.
		s.send(`{"type":"request","id":"x","method":"post","path":"/conversations/%s/messages/stream","idempotencyKey":"k","body":{"text":"hi"}}`, id)
		var text, last string
		frame := s.next()
		for ; frame.Type == "event" && string(frame.ID) == `"x"`; frame = s.next() {
			var delta wire.Delta
			if last = frame.Event; last == "delta" && json.Unmarshal(frame.Data, &delta) == nil {
				if text += delta.Text; text == "one " {
					close(release) // So the first words came before the model had ended.
				}
			}
		}
		if text != "one two" || last != "done" || frame.Type != "response" || frame.Status != 200 || string(frame.Body) != "null" {
			t.Fatalf("got %q, %s, %+v", text, last, frame)
		}
	}

	s.send(`{"type":"request","id":9007199254740993,"method":"GET","path":"/conversations/%s/timeline","query":{"limit":1,"window":"latest","after":null}}`, id)
	frame := s.next()
	var page wire.Timeline
	if err := json.Unmarshal(frame.Body, &page); err != nil || string(frame.ID) != "9007199254740993" || len(page.Messages) != 1 || page.Metadata.MessageCount != 2 {
		t.Errorf("got id %s and %s", frame.ID, frame.Body)
	}
	if whole, err := user.WholeTimeline(t.Context(), id); err != nil || whole.Messages[0].Origin != wire.OriginRelay {
		t.Errorf("got %+v, %v; want the origin relay", whole, err)
	}
}

func TestEveryFrameIsAnsweredAndTheSocketStaysOpen(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	user, others := node.AddUser("a"), servertest.NewConversation(t, node.AddUser("b").Client)
	s := dial(t, node, &websocket.DialOptions{HTTPClient: node.Enrol(user.EnrollURL).HTTP}) // With the person's cookie.
	s.send(`{"type":"auth","token":%q}`, user.Token)
	s.next()
	request := func(fields string) string { return `{"type":"request","id":1,` + fields + `}` }
	for frame, want := range map[string]string{
		`{"type":"ping"}`:           "pong  0 ",
		`nonsense`:                  "error  0 INVALID_FRAME",
		`[]`:                        "error  0 INVALID_FRAME",
		`null`:                      "error  0 INVALID_FRAME",
		"{\"type\":\"\xff\"}":       "error  0 INVALID_FRAME",
		`{"type":"dance","id":"d"}`: `error "d" 0 UNKNOWN_FRAME`,
		`{"type":"request","method":"GET","path":"/node"}`:         "error  0 INVALID_FRAME",
		`{"type":"request","id":{},"method":"GET","path":"/node"}`: "error  0 INVALID_FRAME",

		request(`"method":7,"path":"/node"`):                                  "error 1 0 INVALID_FRAME",
		request(`"method":"BREW","path":"/node"`):                             "error 1 0 INVALID_FRAME",
		request(`"method":"GET","path":"node"`):                               "error 1 0 INVALID_FRAME",
		request(`"method":"GET","path":"/%zz"`):                               "error 1 0 INVALID_FRAME",
		request(`"method":"GET","path":"/node?a=b"`):                          "error 1 0 INVALID_FRAME",
		request(`"method":"GET","path":"/node","query":"a=b"`):                "error 1 0 INVALID_FRAME",
		request(`"method":"GET","path":"/node","query":{"a":[]}`):             "error 1 0 INVALID_FRAME",
		request(`"method":"GET","path":"/openapi.json"`):                      "response 1 200 ",
		request(`"method":"OPTIONS","path":"/node"`):                          "response 1 204 ",
		request(`"method":"POST","path":"/conversations"`):                    "response 1 201 ",
		request(`"method":"POST","path":"/conversations","body":null`):        "response 1 201 ",
		request(`"method":"POST","path":"/conversations","body":[]`):          "response 1 400 INVALID_SCHEMA",
		request(`"method":"GET","path":"/ws"`):                                "response 1 404 NOT_FOUND",
		request(`"method":"GET","path":"/openapi.yaml"`):                      "response 1 415 USE_HTTP",
		request(`"method":"GET","path":"/tokens"`):                            "response 1 403 PERSON_ONLY",
		request(`"method":"GET","path":"/node/../%74okens"`):                  "response 1 404 NOT_FOUND",
		request(`"method":"GET","path":"//tokens"`):                           "response 1 403 PERSON_ONLY",
		request(`"method":"GET","path":"/conversations/` + others + `"`):      "response 1 404 RESOURCE_NOT_FOUND",
		request(`"method":"GET","path":"/conversations","query":{"limit":0}`): "response 1 400 INVALID_SCHEMA",
	} {
		s.send("%s", frame)
		reply := s.next()
		var refusal wire.Error
		_ = json.Unmarshal(reply.Body, &refusal)
		if got := fmt.Sprintf("%s %s %d %s", reply.Type, reply.ID, reply.Status, reply.Code+refusal.Code); got != want {
			t.Errorf("%s: got %q, want %q", frame, got, want)
		}
	}
	s.send(`{"type":"ping","padding":%q}`, strings.Repeat("x", 255<<10))
	s.next()
	s.send(`{"type":"ping","padding":%q}`, strings.Repeat("x", 256<<10))
	s.wantClose(websocket.StatusMessageTooBig)
}

func TestOnlyAValidTokenKeepsASocket(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	silent := dial(t, node, nil)
	person := node.Enrol(node.AddUser("a").EnrollURL)
	for _, first := range []string{`{"type":"auth","token":"wrong"}`, `{"type":"auth"}`, `{"type":"ping"}`, `{`} {
		s := dial(t, node, &websocket.DialOptions{HTTPClient: person.HTTP})
		s.send("%s", first)
		s.wantUnauthenticated()
	}

	token := servertest.Must[wire.IssuedToken](t, person.Client, http.MethodPost, "/tokens", wire.TokenTerms{Name: "t", Scopes: []wire.Scope{wire.ScopeRead}})
	revoked := open(t, node, token.Secret)
	servertest.Must[wire.Removed](t, person.Client, http.MethodDelete, "/tokens/"+token.TokenID, nil)
	revoked.wantUnauthenticated()
	silent.wantUnauthenticated()
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	for origin, want := range map[string]int{node.Origin: 101, "http://" + node.Address: 101, "https://other.example": 403, "http://localhost:1": 403, "null": 403} {
		conn, response, _ := websocket.Dial(t.Context(), "ws://"+node.Address+"/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}) //nolint:bodyclose // Dial does.
		if response.StatusCode != want {
			t.Errorf("%s: got %d, want %d", origin, response.StatusCode, want)
		}
		if conn != nil {
			_ = conn.CloseNow()
		}
	}
	if _, err := client.Call[any](t.Context(), node.Client(""), client.Request{Method: http.MethodGet, Path: "/ws"}); wire.CodeOf(err) != wire.CodeUpgradeRequired {
		t.Errorf("plain HTTP got %v", err)
	}
}

func TestSixteenRequestsFlyAtOnce(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	node := servertest.Start(t, servertest.WithModel(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Wait(release), scripted.Text("ok")}
	}))
	user := node.AddUser("a")
	id, s := servertest.NewConversation(t, user.Client), open(t, node, user.Token)
	for i := range 17 {
		s.send(`{"type":"request","id":%d,"method":"POST","path":"/conversations/%s/messages","idempotencyKey":"k","body":{"text":"hi"}}`, i, id)
	}
	if frame := s.next(); frame.Code != wire.CodeTooManyRequests || string(frame.ID) != "16" {
		t.Fatalf("got %+v", frame)
	}
	close(release)
	for range 200 { // A response frees its place at once.
		if frame := s.next(); frame.Status != 200 {
			t.Fatalf("got %+v", frame)
		}
		s.send(`{"type":"request","id":1,"method":"GET","path":"/health"}`)
	}
}

func TestAReaderThatStallsIsDropped(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	s := open(t, node, node.AddUser("a").Token)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ping := fmt.Appendf(nil, `{"type":"ping","id":%q}`, strings.Repeat("x", 200<<10))
	for range 1000 {
		if s.Write(ctx, websocket.MessageText, ping) != nil && ctx.Err() == nil {
			return
		}
	}
	t.Error("the server kept a client that read nothing")
}

func TestAnIdleSocketIsPinged(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	pinged := make(chan struct{})
	s := dial(t, node, &websocket.DialOptions{OnPingReceived: func(context.Context, []byte) bool {
		close(pinged)
		return true
	}})
	s.send(`{"type":"auth","token":%q}`, node.AddUser("a").Token)
	s.next()
	select {
	case <-pinged:
	case <-s.CloseRead(t.Context()).Done():
		t.Error("the socket closed")
	case <-time.After(time.Minute):
		t.Error("no ping came before a proxy would cut the socket")
	}
}

func TestAStoppingNodeSaysSoAndWaitsForNoOne(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	token := node.AddUser("a").Token
	sockets := []socket{open(t, node, token), open(t, node, token)}
	node.Stop() // Neither client is reading.
	for _, s := range sockets {
		if _, _, err := s.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusGoingAway {
			t.Errorf("got %v, want close 1001", err)
		}
	}
}

func TestOnePersonHoldsALimitedNumberOfSockets(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	token := node.AddUser("a").Token
	for range 256 {
		open(t, node, token)
	}
	s := dial(t, node, nil)
	s.send(`{"type":"auth","token":%q}`, token)
	if frame := s.next(); frame.Code != wire.CodeLimitReached || !strings.Contains(frame.Message, "256 sockets") {
		t.Fatalf("got %+v, want the limit named", frame)
	}
	s.wantClose(websocket.StatusTryAgainLater)
	open(t, node, node.AddUser("b").Token)
}

// The memory is that of both ends.
func BenchmarkIdleSocket(b *testing.B) {
	node := servertest.Start(b)
	var token string
	inUse := func() float64 {
		var stats runtime.MemStats
		for range 4 { // Each halves the stacks that the handshake grew.
			runtime.GC()
		}
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	before := inUse()
	for i := 0; b.Loop(); i++ {
		if i%256 == 0 {
			token = node.AddUser(fmt.Sprint("person", i)).Token
		}
		open(b, node, token)
	}
	b.ReportMetric((inUse()-before)/float64(b.N), "B/socket")
}
