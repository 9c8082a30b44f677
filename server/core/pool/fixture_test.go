package pool_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/platform/model"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var providers = []string{"openai", "anthropic", "gemini"}

// recorder plays its replies in order, and the last one from then on.
type recorder struct {
	mu       sync.Mutex
	replies  []scripted.Reply
	requests []scripted.Request
}

func play(replies ...scripted.Reply) *recorder { return &recorder{replies: replies} }

func (r *recorder) script(request scripted.Request) scripted.Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, request)
	return r.replies[min(len(r.requests), len(r.replies))-1]
}

func (r *recorder) seen() []scripted.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *recorder) last() scripted.Request {
	seen := r.seen()
	return seen[len(seen)-1]
}

func says(text string) scripted.Reply { return scripted.Reply{scripted.Text(text)} }

// operator is the first account in its browser, with one conversation.
type operator struct {
	*servertest.Browser
	t            *testing.T
	node         *servertest.Node
	conversation string
}

func start(t *testing.T, options ...servertest.Option) *operator {
	t.Helper()
	node := servertest.Start(t, options...)
	browser := node.Enrol(node.EnrolURL)
	return &operator{Browser: browser, t: t, node: node, conversation: servertest.NewConversation(t, browser.Client)}
}

// connected starts a node whose operator has one profile.
func connected(t *testing.T, provider, name string, script scripted.Script) *operator {
	t.Helper()
	o := start(t)
	o.add(form(provider, name, servertest.ModelServer(t, script)))
	return o
}

const key = "key-that-must-stay-secret"

func form(provider, name, baseURL string) wire.ModelForm {
	return wire.ModelForm{ModelSettings: wire.ModelSettings{Provider: provider, Model: name, BaseURL: baseURL}, APIKey: new(key), AllowLocal: true}
}

func (o *operator) add(form wire.ModelForm) wire.ModelProfile {
	o.t.Helper()
	return servertest.Must[wire.ModelProfile](o.t, o.Client, http.MethodPost, "/model-profiles", form)
}

func (o *operator) ask(text string) wire.Reply {
	o.t.Helper()
	reply, err := o.Ask(o.t.Context(), client.Message(o.conversation, text))
	if err != nil {
		o.t.Fatal(err)
	}
	return reply
}

func (o *operator) wantAnswer(text, want string) {
	o.t.Helper()
	if reply := o.ask(text); reply.Resolution != wire.ResolutionModel || !strings.HasSuffix(reply.Text(), want) {
		o.t.Fatalf("got %s %q, want %q", reply.Resolution, reply.Text(), want)
	}
}

func (o *operator) wantFault(text string, want wire.ModelFault) wire.Reply {
	o.t.Helper()
	reply := o.ask(text)
	if reply.Resolution != wire.ResolutionModelFailed || !slices.ContainsFunc(reply.Answers()[0].Blocks, func(b wire.Block) bool { return b.Reason == string(want) }) {
		o.t.Fatalf("got %s %q, want %s", reply.Resolution, reply.Text(), want)
	}
	return reply
}

func wantRefusal(t *testing.T, c *client.Client, method, path string, body any, want wire.Code) string {
	t.Helper()
	_, err := client.Call[any](t.Context(), c, client.Request{Method: method, Path: path, Body: body})
	if err == nil || wire.CodeOf(err) != want {
		t.Fatalf("%s %s: got %v, want %s", method, path, err, want)
	}
	return err.Error()
}

// texts returns the text of every part of one kind.
func texts(request scripted.Request, kind model.Kind) (all []string) {
	for _, message := range request.Messages {
		for _, part := range message.Parts {
			if part.Kind == kind {
				all = append(all, part.Text)
			}
		}
	}
	return all
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
