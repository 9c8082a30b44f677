package pool_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/platform/model"
	"clark/server/servertest"
	"clark/server/wire"
)

var search = scripted.Call("search_manual", `{"query":"passkeys"}`)

func TestABlankReplyIsLeftOutOfTheNextRequest(t *testing.T) {
	t.Parallel()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			played := play(says(""), says(" "), scripted.Reply{scripted.Text("\n"), search}, says("fine"))
			o := connected(t, provider, "m", played.script)
			o.ask("one")
			o.ask("two")
			o.wantAnswer("three", "fine")
			const none = "(No reply was given.)"
			same(t, texts(played.last(), model.Text), []string{"one", none, "two", none, "three"})
		})
	}
}

func TestThinkingIsReplayedOnlyToItsOwnModel(t *testing.T) {
	t.Parallel()
	thinks := func(thought string) scripted.Reply {
		return scripted.Reply{scripted.Reasoning(thought), scripted.Text("ok")}
	}
	played := play(thinks("by a"), thinks("by b"), says("ok"))
	url := servertest.ModelServer(t, played.script)
	o := start(t)
	first := o.add(form("anthropic", "a", url))
	o.wantAnswer("one", "ok")
	o.add(form("anthropic", "b", url))
	o.wantAnswer("two", "ok")
	same(t, texts(played.last(), model.Reasoning), nil)
	servertest.Must[any](t, o.Client, http.MethodPost, "/model-profiles/"+first.ProfileID+"/activate", nil)
	o.wantAnswer("three", "ok")
	same(t, texts(played.last(), model.Reasoning), []string{"by a"})
}

func TestAConversationWithToolCallsMovesBetweenProviders(t *testing.T) {
	t.Parallel()
	url := servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		if len(r.Results()) == 2 {
			return says(r.Model)
		}
		return scripted.Reply{scripted.Reasoning("hm"), search, scripted.Call("search_manual", map[string]string{"query": r.Model})}
	})
	o := start(t)
	for _, name := range []string{"openai/gpt", "anthropic/claude", "gemini/gemini-3", "openai/deepseek-chat", "openai/gemini-4", "anthropic/claude"} {
		provider, id, _ := strings.Cut(name, "/")
		o.add(form(provider, id, url))
		o.wantAnswer("go on", id)
	}
}

func TestReasoningFieldsGoBackEvenAfterARestart(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"openai/deepseek-chat": `"reasoning_content":"hm"`,
		"openai/gemini-3":      scripted.Signature("gemini-3", "search_manual"),
		"gemini/gemini-3":      scripted.Signature("gemini-3", "search_manual"),
		"anthropic/claude":     scripted.Signature("claude", "hm"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider, id, _ := strings.Cut(name, "/")
			played := play(scripted.Reply{scripted.Reasoning("hm"), search}, says("found"))
			o := connected(t, provider, id, played.script)
			o.wantAnswer("one", "found")
			o.node.Restart()
			o.HTTP.Transport = o.node.NewBrowser().HTTP.Transport // The old connections died with the node.
			o.wantAnswer("two", "found")
			same(t, len(played.seen()), 3)
			for _, request := range played.seen()[1:] {
				if !strings.Contains(string(request.Raw), want) {
					t.Errorf("%s is not in %s", want, request.Raw)
				}
			}
		})
	}
}

func TestARetryNeverDoublesText(t *testing.T) {
	t.Parallel()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			shown := make(chan struct{}, 2)
			o := connected(t, provider, "m", play(
				scripted.Reply{scripted.Text("It was "), scripted.Wait(shown), scripted.Overloaded()},
				scripted.Reply{scripted.Text("It is not "), scripted.Wait(shown), scripted.Cut()},
				says("It is fine."),
			).script)
			var text string
			for event, err := range o.AskStream(t.Context(), client.Message(o.conversation, "hi")) {
				switch data := event.Data.(type) {
				case nil:
					t.Fatal(err)
				case wire.Delta:
					if text += data.Text; text == "It was " || text == "It is not " {
						shown <- struct{}{}
					}
				case wire.Rewind:
					text = strings.TrimSuffix(text, data.Text)
				case wire.Reply:
					same(t, data.Text(), "It is fine.")
				}
			}
			same(t, text, "It is fine.")
		})
	}
}

func TestARetryWaitsAsLongAsItWasAskedTo(t *testing.T) {
	t.Parallel()
	const wait = time.Second // Longer than the first backoff.
	times := make(chan time.Time, 2)
	note := scripted.Do(func() { times <- time.Now() })
	o := connected(t, "openai", "m", play(scripted.Reply{note, scripted.RateLimited(wait)}, scripted.Reply{note, scripted.Text("ok")}).script)
	o.wantAnswer("hi", "ok")
	if first, second := <-times, <-times; second.Sub(first) < wait {
		t.Errorf("asked again after %v", second.Sub(first))
	}
}

func TestStopEndsTheWaitForARetry(t *testing.T) {
	t.Parallel()
	played := play(scripted.Reply{scripted.Text("so far"), scripted.RateLimited(time.Minute)})
	o := connected(t, "gemini", "m", played.script)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute/2)
	defer cancel()
	var reply wire.Reply
	for event, err := range o.AskStream(ctx, client.Message(o.conversation, "hi")) {
		if event.Name == wire.EventDelta {
			// The failed call is recorded just before the wait begins.
			for conn, rows := dbtest.Superuser(t, o.node.Config.DatabaseURL), 0; rows == 0 && err == nil; {
				err = conn.QueryRow(ctx, "SELECT count(*) FROM model_usage").Scan(&rows)
			}
			servertest.Must[any](t, o.Client, http.MethodPost, "/conversations/"+o.conversation+"/stop", nil)
		}
		if reply, _ = event.Data.(wire.Reply); err != nil {
			t.Fatal(err)
		}
	}
	same(t, reply.Status, wire.TaskStopped)
	same(t, len(played.seen()), 1)
}

func TestRetriesAreBounded(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		step     scripted.Step
		fault    wire.ModelFault
		requests int
	}{
		"overloaded":    {scripted.Refuse(529, "Overloaded"), wire.FaultOverloaded, 4},
		"a long wait":   {scripted.RateLimited(time.Hour), wire.FaultRateLimited, 1},
		"out of credit": {scripted.Refuse(429, "insufficient_quota"), wire.FaultKey, 1},
		"a huge line":   {scripted.Text(strings.Repeat("x", model.MaxEvent)), wire.FaultMalformed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			played := play(scripted.Reply{test.step})
			connected(t, "openai", "m", played.script).wantFault("hi", test.fault)
			same(t, len(played.seen()), test.requests)
		})
	}
}

func TestAModelWithoutToolsStillChats(t *testing.T) {
	t.Parallel()
	o := connected(t, "openai", "able", play(scripted.Reply{search}, says("found")).script)
	o.wantAnswer("one", "found")
	o.add(form("openai", "plain", servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		if len(r.Tools) > 0 || len(texts(r, model.ToolCall)) > 0 {
			return scripted.Reply{scripted.Refuse(400, "plain does not support tools")}
		}
		return scripted.Echo(r)
	})))
	o.wantAnswer("two", "You said: two")
}

func TestAHistoryThatIsTooLongShrinksAndThenGivesUp(t *testing.T) {
	t.Parallel()
	var window, requests atomic.Int32
	o := connected(t, "anthropic", "m", func(r scripted.Request) scripted.Reply {
		if requests.Add(1); len(strings.Join(texts(r, model.Text), "")) > int(window.Load()) {
			return scripted.Reply{scripted.Refuse(400, "prompt is too long")}
		}
		return says("ok")
	})
	window.Store(10_000)
	for range 6 {
		o.wantAnswer(strings.Repeat("x", 1000), "ok")
	}
	window.Store(1500)
	o.wantAnswer("short", "ok")
	requests.Store(0)
	o.wantFault(strings.Repeat("y", 2000), wire.FaultTooLong)
	if n := requests.Load(); n < 2 || n > 5 {
		t.Errorf("made %d requests", n)
	}
	o.wantAnswer("short again", "ok")
}

func TestEveryCallThatProducedSomethingIsRecorded(t *testing.T) {
	t.Parallel()
	o := start(t)
	priced := form("openai", "m", servertest.ModelServer(t, play(
		scripted.Reply{scripted.Refuse(503, "no")},
		scripted.Reply{search, scripted.Usage(1000, 100)},
		scripted.Reply{scripted.Text("no counts"), scripted.Usage(0, 0)},
	).script))
	priced.InputPrice, priced.OutputPrice = new(2.0), new(10.0)
	profile := o.add(priced)
	reply := o.ask("hi")

	type row struct {
		Model         string
		Input, Output int64
		Estimated     bool
		Cost          float64
	}
	rows, _ := dbtest.Superuser(t, o.node.Config.DatabaseURL).Query(t.Context(),
		"SELECT model, input_tokens, output_tokens, estimated, cost FROM model_usage WHERE run_id = $1 AND profile_id = $2 ORDER BY created_at", reply.TaskID, profile.ProfileID)
	recorded, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
	if err != nil || len(recorded) != 2 {
		t.Fatalf("got %+v, %v", recorded, err)
	}
	same(t, recorded[0], row{"openai/m", 1000, 100, false, 0.003})
	if guess := recorded[1]; !guess.Estimated || guess.Input == 0 || guess.Output == 0 {
		t.Errorf("the estimate is %+v", guess)
	}
}
