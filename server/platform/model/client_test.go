package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"clark/loadtest/scripted"
	"clark/server/platform/model"
	"clark/server/wire"
)

func TestAConversationArrivesAsItWasSent(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			failed := result("b", "no such word")
			failed.Failed = true
			history := []model.Message{
				user(text("What is this?"), model.Part{Kind: model.Image, MediaType: "image/png", Data: []byte{0x89, 'P', 0xff}}),
				{Role: model.Assistant, Parts: []model.Part{text("Let me see."), call("a", `{"q":"猫"}`), call("b", `{}`)}},
				user(result("a", "cat"), failed, text("And?")),
			}
			seen := make(chan scripted.Request, 1)
			client := p.serving(t, scripted.New(func(r scripted.Request) scripted.Reply { seen <- r; return scripted.Echo(r) }))
			response := mustStream(t, client, model.Request{Model: "m", System: "Be brief.", Messages: history, Tools: []model.Tool{lookup}})
			got := <-seen
			if !strings.Contains(string(got.Raw), `"required":["q"]`) {
				t.Errorf("the tool's schema is missing from %s", got.Raw)
			}
			got.Raw = nil
			same(t, got, scripted.Request{Provider: p.name, Model: "m", APIKey: "own-key", System: "Be brief.", Messages: history, Tools: []string{"lookup"}})
			same(t, response.Parts[0].Text, "You said: And?")
		})
	}
}

func TestAReplyStreamsAndIsAcceptedBack(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			client := p.playing(t, scripted.Reasoning("Hm"), scripted.Reasoning("m."), scripted.Text("One ", "moment."),
				scripted.Call("lookup", `{"q":"a"}`), scripted.Call("lookup", `{"q":"b"}`), scripted.Usage(11, 7))
			var deltas, parts []string
			response, err := client.Stream(t.Context(), hello, func(d model.Delta) { deltas = append(deltas, string(d.Kind)+" "+d.Text) })
			if err != nil {
				t.Fatal(err)
			}
			for _, part := range response.Parts {
				parts = append(parts, string(part.Kind)+" "+part.Text+part.Name+part.Args)
			}
			same(t, deltas, []string{"reasoning Hm", "reasoning m.", "text One ", "text moment."})
			same(t, parts, []string{"reasoning Hmm.", "text One moment.", `tool-call lookup{"q":"a"}`, `tool-call lookup{"q":"b"}`})
			same(t, response.Usage, model.Usage{Input: 11, Output: 7})
			same(t, response.Truncated, false)
			mustStream(t, client, continued(response.Parts))
		})
	}
}

func TestTheOutputLimitIsReported(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			response := mustStream(t, p.playing(t, scripted.Text("It was"), scripted.Truncate()), hello)
			same(t, []any{response.Parts[0].Text, response.Truncated}, []any{"It was", true})
		})
	}
}

func TestEveryFailureIsClassifiedAndNotRetried(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reply scripted.Reply
		fault wire.ModelFault
		wait  time.Duration
	}{
		"key":                  {reply: scripted.Reply{scripted.Refuse(401, "no")}, fault: wire.FaultKey},
		"model":                {reply: scripted.Reply{scripted.Refuse(404, "no")}, fault: wire.FaultNoModel},
		"bad request":          {reply: scripted.Reply{scripted.Refuse(400, "no")}, fault: wire.FaultRejected},
		"overloaded":           {reply: scripted.Reply{scripted.Refuse(529, "no")}, fault: wire.FaultOverloaded},
		"rate limit":           {scripted.Reply{scripted.RateLimited(2 * time.Second)}, wire.FaultRateLimited, 2 * time.Second},
		"overloaded in stream": {reply: scripted.Reply{scripted.Text("a"), scripted.Overloaded()}, fault: wire.FaultOverloaded},
		"limited in stream":    {reply: scripted.Reply{scripted.Text("a"), scripted.Refuse(429, "no")}, fault: wire.FaultRateLimited},
		"cut":                  {reply: scripted.Reply{scripted.Text("a"), scripted.Cut()}, fault: wire.FaultUnreachable},
		"cut at once":          {reply: scripted.Reply{scripted.Cut()}, fault: wire.FaultUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, p := range providers {
				t.Run(p.name, func(t *testing.T) {
					t.Parallel()
					var requests atomic.Int32
					client := p.serving(t, scripted.New(func(scripted.Request) scripted.Reply { requests.Add(1); return test.reply }))
					same(t, wantFault(t, client, hello, test.fault).RetryAfter, test.wait)
					same(t, requests.Load(), 1)
				})
			}
		})
	}
}

func TestAStreamThatEndsEarlyIsAnError(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			whole := record(t, p, scripted.Text("one", "two"))
			end := strings.Index(whole.body, "two")
			for _, size := range []int{0, end, end + strings.Index(whole.body[end:], "\n\n") + 2} {
				wantFault(t, p.answering(&canned{header: whole.header, body: whole.body[:size]}), hello, wire.FaultUnreachable)
			}
		})
	}
}

func TestALongLineIsReadAndALongerOneIsAnError(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			long := strings.Repeat("x", 2<<20)
			if response := mustStream(t, p.playing(t, scripted.Text(long)), hello); response.Parts[0].Text != long {
				t.Errorf("read %d bytes of %d", len(response.Parts[0].Text), len(long))
			}
			wantFault(t, p.playing(t, scripted.Text("a", strings.Repeat("x", model.MaxEvent))), hello, wire.FaultMalformed)
		})
	}
}

func TestTheCapIsOnAnEventAndNotOnTheStream(t *testing.T) {
	t.Parallel()
	for _, newline := range []string{"\n", "\r\n"} {
		answer := events(`{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`)
		answer.body = strings.ReplaceAll(strings.Repeat(":"+strings.Repeat("x", model.MaxEvent/4)+"\n\n", 5)+answer.body, "\n", newline)
		same(t, mustStream(t, openAI.answering(answer), hello).Parts, []model.Part{text("a")})
	}
}

func TestCancellingKeepsWhatArrived(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			response, err := p.playing(t, scripted.Text("so far"), scripted.Wait(nil)).Stream(ctx, hello, func(model.Delta) { cancel() })
			if !errors.Is(err, context.Canceled) || response.Parts[0].Text != "so far" {
				t.Errorf("got %+v, %v", response, err)
			}
		})
	}
}

func TestConnectionsAreReused(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(scripted.New(func(r scripted.Request) scripted.Reply {
				if r.Model == "absent" {
					return scripted.Reply{scripted.Refuse(404, "no")}
				}
				return scripted.Reply{scripted.Words(0, 20)}
			}))
			defer server.Close()
			var reused []bool
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = append(reused, info.Reused) }})
			for _, name := range []string{"m", "absent", "m", "m"} {
				_, _ = p.new(model.Endpoint{BaseURL: server.URL, HTTP: server.Client()}).Stream(ctx, model.Request{Model: name, Messages: hello.Messages}, ignore)
			}
			same(t, reused, []bool{false, true, true, true})
		})
	}
}

func TestAServerThatHoldsOnAfterItsLastEventIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	for _, p := range []provider{openAI, claude} { // Gemini has no last event.
		mustStream(t, p.serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			scripted.New(scripted.Echo).ServeHTTP(w, r)
			<-r.Context().Done()
		})), hello)
	}
}

func TestNothingIsTakenFromTheEnvironment(t *testing.T) {
	for name := range strings.FieldsSeq(`OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN
		ANTHROPIC_WORKSPACE_ID GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION GOOGLE_GENAI_API_VERSION GEMINI_API_KEY`) {
		t.Setenv(name, "operators")
	}
	for name := range strings.FieldsSeq("OPENAI_BASE_URL ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL") {
		t.Setenv(name, "http://operators.invalid")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: operators")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Secret: operators")
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
	for _, p := range providers {
		for _, key := range []string{"", "own-key"} {
			var asked, listed canned
			_, _ = p.new(model.Endpoint{BaseURL: "https://own.invalid", APIKey: key, HTTP: &http.Client{Transport: &asked}}).Stream(t.Context(), hello, ignore)
			_, _ = p.new(model.Endpoint{BaseURL: "https://own.invalid", APIKey: key, HTTP: &http.Client{Transport: &listed}}).Models(t.Context())
			for _, answer := range []canned{asked, listed} {
				sent := fmt.Sprint(answer.got.URL, answer.got.Header, answer.sent.Raw)
				if strings.Contains(sent, "operators") || strings.Contains(sent, "publishers") || !strings.Contains(sent, key) {
					t.Errorf("%s with key %q sent %s", p.name, key, sent)
				}
			}
		}
	}
}

func TestBaseURLsWorkAsPeoplePasteThem(t *testing.T) {
	t.Parallel()
	const generate = "/v1beta/models/m:streamGenerateContent"
	for _, test := range []struct {
		provider     provider
		pasted, want string
	}{
		{openAI, "", "/v1/chat/completions"},
		{openAI, "/v1/", "/v1/chat/completions"},
		{openAI, "/v1/chat/completions", "/v1/chat/completions"},
		{openAI, "/api/chat", "/v1/chat/completions"},
		{openAI, "/api/v1", "/api/v1/chat/completions"},
		{openAI, "/v1beta/openai/", "/v1beta/openai/chat/completions"},
		{claude, "", "/v1/messages"},
		{claude, "/v1", "/v1/messages"},
		{claude, "/anthropic/v1/messages", "/anthropic/v1/messages"},
		{google, "/", generate},
		{google, "/v1beta", generate},
		{google, "/proxy/v1beta/models/other:generateContent", "/proxy" + generate},
	} {
		var answer canned
		_, _ = test.provider.at("http://models"+test.pasted, &answer).Stream(t.Context(), hello, ignore)
		same(t, answer.got.URL.Host+answer.got.URL.Path, "models"+test.want)
	}
}

func TestOnlyChatModelsAreListed(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			ids, err := p.playing(t).Models(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			same(t, ids, scripted.Models)
			_, err = p.answering(&canned{status: http.StatusUnauthorized}).Models(t.Context())
			if fault, ok := errors.AsType[*model.Error](err); !ok || fault.Fault != wire.FaultKey {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestNonsenseIsSurvived(t *testing.T) {
	t.Parallel()
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			for _, body := range []string{
				`null`, `[]`, `7`, `{`, `{"choices":[null],"candidates":[null],"data":[null],"models":[null]}`, `{"choices":7,"candidates":7,"data":7,"models":7}`,
				`{"candidates":[{"content":{"parts":[null,7]}}]}`, `{"candidates":[{"content":7}]}`, `{"candidates":[7],"models":[7]}`,
				`{"type":"content_block_delta","index":9}`,
			} {
				if _, err := p.answering(events(body)).Stream(t.Context(), hello, ignore); !errors.As(err, new(*model.Error)) {
					t.Errorf("a stream of %s gave %v", body, err)
				}
				if ids, _ := p.answering(&canned{header: http.Header{"Content-Type": {"application/json"}}, body: body}).Models(t.Context()); len(ids) > 0 {
					t.Errorf("a list of %s gave %q", body, ids)
				}
			}
		})
	}
}

// record returns what the scripted server answers to hello.
func record(t testing.TB, p provider, steps ...scripted.Step) *canned {
	t.Helper()
	var asked canned
	_, _ = p.answering(&asked).Stream(t.Context(), hello, ignore)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, asked.got.URL.String(), strings.NewReader(asked.sent.Raw))
	request.Header = asked.got.Header
	recorder := httptest.NewRecorder()
	scripted.New(func(scripted.Request) scripted.Reply { return steps }).ServeHTTP(recorder, request)
	return &canned{header: recorder.Header(), body: recorder.Body.String()}
}

// BenchmarkTurn builds a client and reads 200 chunks from memory.
func BenchmarkTurn(b *testing.B) {
	for _, p := range providers {
		b.Run(p.name, func(b *testing.B) {
			answer := record(b, p, scripted.Words(0, 200))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.answering(answer).Stream(b.Context(), hello, ignore); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
