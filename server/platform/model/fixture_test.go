package model_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"clark/loadtest/scripted"
	"clark/server/platform/model"
	"clark/server/platform/model/anthropic"
	"clark/server/platform/model/gemini"
	"clark/server/platform/model/openai"
	"clark/server/wire"
)

type provider struct {
	name, baseURL string
	new           func(model.Endpoint) model.Client
}

var (
	openAI    = provider{"openai", openai.BaseURL, openai.New}
	claude    = provider{"anthropic", anthropic.BaseURL, anthropic.New}
	google    = provider{"gemini", gemini.BaseURL, gemini.New}
	providers = []provider{openAI, claude, google}

	hello  = model.Request{Model: "m", Messages: []model.Message{model.UserText("hi")}}
	lookup = model.Tool{Name: "lookup", Description: "Looks a word up.", Schema: []byte(`{"type":"object","properties":{"q":{"type":"string"}},"required":["q"]}`)}
)

// serving returns a client of a handler on loopback.
func (p provider) serving(t *testing.T, handler http.Handler) model.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return p.new(model.Endpoint{BaseURL: server.URL, APIKey: "own-key", HTTP: server.Client()})
}

func (p provider) playing(t *testing.T, steps ...scripted.Step) model.Client {
	t.Helper()
	return p.serving(t, scripted.New(func(scripted.Request) scripted.Reply { return steps }))
}

// canned answers every request from memory, so nothing is dialled whatever the address.
type canned struct {
	status int
	header http.Header
	body   string
	err    error

	got  *http.Request
	sent gjson.Result
}

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.got = r; r.Body != nil {
		sent, _ := io.ReadAll(r.Body)
		c.sent = gjson.ParseBytes(sent)
	}
	if c.err != nil {
		return nil, c.err
	}
	return &http.Response{StatusCode: max(c.status, http.StatusOK), Header: c.header, Body: io.NopCloser(strings.NewReader(c.body)), Request: r}, nil
}

func (p provider) at(baseURL string, answer *canned) model.Client {
	return p.new(model.Endpoint{BaseURL: baseURL, APIKey: "own-key", HTTP: &http.Client{Transport: answer}})
}

func (p provider) answering(answer *canned) model.Client { return p.at(p.baseURL, answer) }

// sends returns the body of a request.
func (p provider) sends(t *testing.T, request model.Request) gjson.Result {
	t.Helper()
	var answer canned
	_, _ = p.answering(&answer).Stream(t.Context(), request, ignore)
	return answer.sent
}

// events is a stream of JSON events, each named by its type if it has one.
func events(data ...string) *canned {
	var body strings.Builder
	for _, event := range data {
		if name := gjson.Get(event, "type").Str; name != "" {
			body.WriteString("event: " + name + "\n")
		}
		body.WriteString("data: " + event + "\n\n")
	}
	return &canned{header: http.Header{"Content-Type": {"text/event-stream"}}, body: body.String()}
}

func ignore(model.Delta) {}

func mustStream(t *testing.T, client model.Client, request model.Request) model.Response {
	t.Helper()
	response, err := client.Stream(t.Context(), request, ignore)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func wantFault(t *testing.T, client model.Client, request model.Request, want wire.ModelFault) model.Error {
	t.Helper()
	_, err := client.Stream(t.Context(), request, ignore)
	fault, ok := errors.AsType[*model.Error](err)
	if !ok || fault.Fault != want {
		t.Fatalf("got %.300v, want %s", err, want)
	}
	return *fault
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// wantFields checks the JSON at each path, where "" stands for nothing.
func wantFields(t *testing.T, body gjson.Result, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := body.Get(path).Raw; got != value {
			t.Errorf("%s is %s, want %s in %s", path, got, value, body.Raw)
		}
	}
}

func text(s string) model.Part { return model.Part{Kind: model.Text, Text: s} }

func call(id, args string) model.Part {
	return model.Part{Kind: model.ToolCall, CallID: id, Name: lookup.Name, Args: args}
}

func result(id, s string) model.Part {
	return model.Part{Kind: model.ToolResult, CallID: id, Name: lookup.Name, Text: s}
}

func user(parts ...model.Part) model.Message { return model.Message{Role: model.User, Parts: parts} }

func assistant(parts ...model.Part) model.Message {
	return model.Message{Role: model.Assistant, Parts: parts, Author: "me"}
}

// continued is hello, then a reply, then a result for each of its calls or more words.
func continued(reply []model.Part) model.Request {
	request := hello
	request.Messages = model.Repair([]model.Message{model.UserText("hi"), assistant(reply...)}, "me", true)
	return request
}
