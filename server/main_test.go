package server_test

import (
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/platform/bus/bustest"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func startEchoing(t *testing.T, options ...servertest.Option) *servertest.Node {
	t.Helper()
	return servertest.Start(t, append(options, servertest.WithModel(t, scripted.Echo))...)
}

func allowLoopback(config *server.Config) {
	config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
}

func withRedis(redis *bustest.Redis) servertest.Option {
	return func(config *server.Config) { config.RedisURL = redis.URL }
}

// talk starts a node with a script, and returns a person's client and conversation.
func talk(t *testing.T, script scripted.Script, options ...servertest.Option) (*servertest.Node, servertest.User, string) {
	t.Helper()
	node := servertest.Start(t, append(options, servertest.WithModel(t, script))...)
	user := node.AddUser("Tester")
	return node, user, servertest.NewConversation(t, user.Client)
}

func ask(t *testing.T, c *client.Client, conversation, text string) wire.Reply {
	t.Helper()
	reply, err := c.Ask(t.Context(), client.Message(conversation, text))
	if err != nil {
		t.Fatalf("ask %q: %v", text, err)
	}
	return reply
}

func timelineOf(t *testing.T, c *client.Client, conversation, query string) wire.Timeline {
	t.Helper()
	return servertest.Must[wire.Timeline](t, c, "GET", "/conversations/"+conversation+"/timeline"+query, nil)
}

// transcript lists messages as "role: text", marking those that are not accepted.
func transcript(timeline wire.Timeline) (lines []string) {
	for _, message := range timeline.Messages {
		line := fmt.Sprintf("%s: %s", message.Role, message.Text())
		if message.Delivery != wire.DeliveryAccepted {
			line += " (" + string(message.Delivery) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func newToken(t *testing.T, person *servertest.Browser, scopes ...wire.Scope) wire.IssuedToken {
	t.Helper()
	return servertest.Must[wire.IssuedToken](t, person.Client, "POST", "/tokens", wire.TokenTerms{Name: "test", Scopes: scopes})
}

func call(t *testing.T, c *client.Client, method, path string, body any) error {
	t.Helper()
	_, err := client.Call[any](t.Context(), c, client.Request{Method: method, Path: path, Body: body})
	return err
}

// wantRefusal checks a refusal's code, and that its message mentions each of naming.
func wantRefusal(t *testing.T, err error, code wire.Code, naming ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok || refusal.Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	for _, cause := range naming {
		if !strings.Contains(refusal.Message, cause) {
			t.Errorf("%q does not name %q", refusal.Message, cause)
		}
	}
}

func words(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "w%03d ", i)
	}
	return text.String()
}

// reader reads a stream a little at a time, as a client that shows it would.
type reader struct {
	t      *testing.T
	next   func() (wire.Event, error, bool)
	taskID string
	text   string
	names  []string
}

// read returns once the stream's first event has come.
func read(t *testing.T, stream wire.Stream) *reader {
	t.Helper()
	next, stop := iter.Pull2(stream)
	t.Cleanup(stop)
	r := &reader{t: t, next: next}
	if _, err := r.step(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *reader) step() (wire.Event, error) {
	event, err, _ := r.next()
	r.names = append(r.names, event.Name)
	switch data := event.Data.(type) {
	case wire.Accepted:
		r.taskID = data.TaskID
	case wire.Delta:
		if event.Name == wire.EventDelta {
			r.text += data.Text
		}
	case wire.Rewind:
		r.text = strings.TrimSuffix(r.text, data.Text)
	}
	return event, err
}

func (r *reader) until(text string) *reader {
	r.t.Helper()
	for !strings.Contains(r.text, text) {
		if event, err := r.step(); err != nil || event.Name == wire.EventDone {
			r.t.Fatalf("the stream ended (%v) with %q, before %q", err, r.text, text)
		}
	}
	return r
}

func (r *reader) end() (wire.Reply, error) {
	for {
		event, err := r.step()
		if reply, done := event.Data.(wire.Reply); done || err != nil {
			return reply, err
		}
	}
}

func (r *reader) finish() wire.Reply {
	r.t.Helper()
	reply, err := r.end()
	if err != nil {
		r.t.Fatal(err)
	}
	return reply
}
