package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/core/agent"
	"clark/server/servertest"
	"clark/server/wire"
)

func wantTranscript(t *testing.T, timeline wire.Timeline, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, transcript(timeline)); diff != "" {
		t.Errorf("messages (-want +got):\n%s", diff)
	}
}

func lastBlock(reply wire.Reply) wire.Block {
	answers := reply.Answers()
	blocks := answers[len(answers)-1].Blocks
	return blocks[len(blocks)-1]
}

// holding says "half" to "hold" and waits for release, and echoes anything else.
func holding(release <-chan struct{}) scripted.Script {
	return func(r scripted.Request) scripted.Reply {
		if r.LastText() == "hold" {
			return scripted.Reply{scripted.Text("half"), scripted.Wait(release), scripted.Text(" whole")}
		}
		return scripted.Echo(r)
	}
}

func TestATurnStreamsReasoningToolsAndText(t *testing.T) {
	t.Parallel()
	node, user, conversation := talk(t, func(r scripted.Request) scripted.Reply {
		if results := r.Results(); len(results) > 0 {
			return scripted.Reply{scripted.Text(results[0].Text)}
		}
		return scripted.Reply{scripted.Reasoning("The manual will know."), scripted.Call("search_manual", `{"query":"create an API token"}`)}
	})
	stream := read(t, user.AskStream(t.Context(), client.Message(conversation, "How do I get a token?")))
	reply := stream.finish()
	if got, want := slices.Compact(stream.names), []string{"accepted", "reasoning", "tool-start", "tool-end", "delta", "done"}; !slices.Equal(got, want) {
		t.Errorf("events = %v, want %v", got, want)
	}
	if want := node.Origin + "/app/settings/tokens"; !strings.Contains(stream.text, want) || lastBlock(reply).Content != stream.text {
		t.Errorf("streamed %q and stored %q, want the same, with %s", stream.text, lastBlock(reply).Content, want)
	}
	if reply.Resolution != wire.ResolutionModel || len(reply.MessageIDs) != 2 || reply.Timeline.Title != "How do I get a token?" {
		t.Errorf("reply = %+v, want a model's, with two messages and a title", reply)
	}
}

func TestWithoutAModelTheManualAnswersAndSaysSo(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	user := node.AddUser("Tester")
	conversation := servertest.NewConversation(t, user.Client)
	for question, want := range map[string]string{
		"I lost my passkey, what now?": "recovery code",
		"What can you do?":             "Clark is an agent",
		"zxqv":                         "nothing in it matches",
	} {
		reply := ask(t, user.Client, conversation, question)
		for _, want := range []string{want, "No model is connected", node.Origin + "/app/settings/models"} {
			if reply.Resolution != wire.ResolutionManual || !strings.Contains(reply.Text(), want) {
				t.Errorf("%q: %s %q, want the manual's answer with %q", question, reply.Resolution, reply.Text(), want)
			}
		}
	}
}

func TestStopKeepsThePartialReplyAndTheQueuedMessageRunsOnce(t *testing.T) {
	t.Parallel()
	var askedB atomic.Int32
	_, user, conversation := talk(t, func(r scripted.Request) scripted.Reply {
		if r.LastText() == "B" {
			askedB.Add(1)
		}
		return holding(nil)(r)
	})
	a := read(t, user.AskStream(t.Context(), client.Message(conversation, "hold"))).until("half")
	b := ask(t, user.Client, conversation, "B")
	if queued := b.Timeline.Messages[len(b.Timeline.Messages)-1]; b.Resolution != wire.ResolutionQueued || queued.Delivery != wire.DeliveryQueued || queued.Text() != "B" {
		t.Fatalf("B is %s, shown as %+v; want queued", b.Resolution, queued)
	}
	if stopped, err := user.Stop(t.Context(), conversation); err != nil || !stopped.Stopped {
		t.Fatalf("Stop = %+v, %v", stopped, err)
	}
	if status := a.finish().Status; status != wire.TaskStopped {
		t.Errorf("A is %s, want stopped", status)
	}
	wantTranscript(t, read(t, user.Follow(t.Context(), b.TaskID)).finish().Timeline,
		"user: hold", "assistant: half\n[system-card] Stopped", "user: B", "assistant: You said: B")
	if stopped, _ := user.Stop(t.Context(), conversation); askedB.Load() != 1 || stopped.Stopped {
		t.Errorf("B was asked %d times and an idle stop says %t, want once and false", askedB.Load(), stopped.Stopped)
	}
}

func TestStopAllKeepsQueuedMessagesButAsksNoModel(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, holding(nil))
	read(t, user.AskStream(t.Context(), client.Message(conversation, "hold"))).until("half")
	queued := read(t, user.AskStream(t.Context(), client.Message(conversation, "B")))
	if all, err := user.StopAll(t.Context()); err != nil || all.Stopped.Turns != 2 {
		t.Fatalf("StopAll = %+v, %v; want two turns", all, err)
	}
	wantTranscript(t, queued.finish().Timeline,
		"user: hold", "assistant: half\n[system-card] Stopped", "user: B", "assistant: [system-card] Stopped")
}

func TestConcurrentMessagesAreEachAnsweredInTurn(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, scripted.Echo)
	var sending sync.WaitGroup
	for i := range 12 {
		sending.Go(func() {
			text := fmt.Sprint("message ", i)
			if reply, err := client.Await(user.AskStream(t.Context(), client.Message(conversation, text))); err != nil || reply.Text() != "You said: "+text {
				t.Errorf("%s: %q, %v", text, reply.Text(), err)
			}
		})
	}
	sending.Wait()
	messages := timelineOf(t, user.Client, conversation, "").Messages
	if len(messages) != 24 {
		t.Fatalf("%d messages, want 24", len(messages))
	}
	for pair := range slices.Chunk(messages, 2) {
		if pair[1].Text() != "You said: "+pair[0].Text() {
			t.Errorf("%q follows %q", pair[1].Text(), pair[0].Text())
		}
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, holding(nil))
	read(t, user.AskStream(t.Context(), client.Message(conversation, "hold")))
	for range 20 {
		ask(t, user.Client, conversation, "more")
	}
	_, err := user.Ask(t.Context(), client.Message(conversation, "too many"))
	wantRefusal(t, err, wire.CodeLimitReached, "20")
}

func TestARepeatedIdempotencyKeyMakesOneMessage(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, scripted.Echo)
	message := client.Message(conversation, "once")
	message.IdempotencyKey = "key-1"
	send := func() {
		if reply, err := user.Ask(t.Context(), message); err != nil || reply.Text() != "You said: once" {
			t.Errorf("Ask = %q, %v", reply.Text(), err)
		}
	}
	var sending sync.WaitGroup
	for range 6 {
		sending.Go(send)
	}
	sending.Wait()
	wantTranscript(t, timelineOf(t, user.Client, conversation, ""), "user: once", "assistant: You said: once")

	for range 30 { // Until the first turn is off the newest page.
		ask(t, user.Client, conversation, "later")
	}
	send()
	message.Body.Text = "something else"
	_, err := user.Ask(t.Context(), message)
	wantRefusal(t, err, wire.CodeIdempotencyKeyReused)
}

func TestEditingReplacesTheRestOfTheConversation(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, func(r scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Text(fmt.Sprint(len(r.Messages), " messages"))}
	})
	ask(t, user.Client, conversation, "one")
	second := ask(t, user.Client, conversation, "two")
	ask(t, user.Client, conversation, "three")

	edit := client.Message(conversation, "two, edited")
	edit.Body.Replaces = second.MessageIDs[1]
	_, err := user.Ask(t.Context(), edit)
	wantRefusal(t, err, wire.CodeNotFound)
	edit.Body.Replaces = second.MessageIDs[0]
	reply, err := user.Ask(t.Context(), edit)
	if err != nil || reply.Timeline.Metadata.MessageCount != 4 {
		t.Fatalf("Ask = %+v, %v; want four messages", reply.Timeline.Metadata, err)
	}
	wantTranscript(t, reply.Timeline, "user: one", "assistant: 1 messages", "user: two, edited", "assistant: 3 messages")
}

func TestATurnThatCannotGetReadySaysSoAndKeepsTheMessage(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	defer close(released)
	var asked atomic.Int32
	url := servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		if r.Model == "stuck" {
			<-released
		} else if strings.HasPrefix(r.System, "You are Clark") { // Not for a summary.
			asked.Add(1)
		}
		return scripted.Reply{scripted.Text("Ready.")}
	})
	a, l := another(t, servertest.Start(t, allowLoopback, func(c *server.Config) { c.Budget.Ready = 1500 * time.Millisecond })), &listener{url: url}
	l.add(a, "m", nil)
	a.node.Store(t, a.user.UserID, a.conversation, time.Now(), chatter(600)...) // So many that earlier ones are searched.
	stuck := l.add(a, "stuck", args{"roles": []string{"embedding"}})
	reply := a.tell("What was the weather?")
	if card := lastBlock(reply); card.Subject != wire.SubjectNotReady || !slices.Contains(card.Actions, wire.ActionRetry) || reply.Resolution != wire.ResolutionModelFailed || asked.Load() > 0 {
		t.Fatalf("the turn ended as %s with %+v, after %d requests", reply.Resolution, card, asked.Load())
	}
	wantText(t, reply.Text(), "Could not get ready", "1.5 s", "Your message is saved")
	servertest.Must[wire.Removed](t, a.person, "DELETE", "/model-profiles/"+stuck, nil)
	wantText(t, strings.Join(transcript(a.tell("Again").Timeline), "\n"), "user: What was the weather?")
}

func TestBudgetsPauseATurnAndContinueGoesOn(t *testing.T) {
	t.Parallel()
	for reason, tc := range map[string]struct {
		budget agent.Budget
		repeat bool
		calls  int
	}{
		"steps":      {budget: agent.Budget{Steps: 70}, calls: 70}, // More than one message holds.
		"tokens":     {budget: agent.Budget{Tokens: 3000}, calls: 3},
		"cost":       {budget: agent.Budget{Cost: 0.002}, calls: 2},
		"repetition": {repeat: true, calls: 5},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			var steps, warnings atomic.Int32
			script := func(r scripted.Request) scripted.Reply {
				if r.LastText() == "Continue" {
					return scripted.Reply{scripted.Text("Going on.")}
				}
				if results := r.Results(); len(results) > 0 && strings.Contains(results[0].Text, "same call") {
					warnings.Add(1)
				}
				query := "zxqv"
				if !tc.repeat {
					query += fmt.Sprint(steps.Add(1))
				}
				return scripted.Reply{scripted.Call("search_manual", map[string]string{"query": query}), scripted.Usage(900, 100)}
			}
			node := servertest.Start(t, servertest.WithModel(t, script), func(c *server.Config) {
				c.Budget, c.Model.InputPrice, c.Model.OutputPrice = tc.budget, new(1.0), new(2.0)
			})
			user := node.AddUser("Tester")
			conversation := servertest.NewConversation(t, user.Client)
			stream := read(t, user.AskStream(t.Context(), client.Message(conversation, "go")))
			reply := stream.finish()

			if card := lastBlock(reply); card.Subject != wire.SubjectBudget || card.Reason != reason || !slices.Contains(card.Actions, wire.ActionContinue) {
				t.Errorf("the turn ended with %+v, want a card that offers Continue", card)
			}
			if streamed, stored := strings.Count(strings.Join(stream.names, " "), "tool-end"), strings.Count(reply.Text(), "[tool"); streamed != tc.calls || stored != tc.calls {
				t.Errorf("streamed %d calls and stored %d, want %d", streamed, stored, tc.calls)
			}
			for _, message := range reply.Answers() {
				if len(message.Blocks) > 64 {
					t.Errorf("a message has %d blocks", len(message.Blocks))
				}
			}
			if tc.repeat != (warnings.Load() > 0) {
				t.Errorf("the model was warned %d times", warnings.Load())
			}
			if text := ask(t, user.Client, conversation, "Continue").Text(); text != "Going on." {
				t.Errorf("Continue got %q", text)
			}
		})
	}
}

func TestFaultyCallsAreAnsweredNotFatal(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, func(r scripted.Request) (reply scripted.Reply) {
		for _, result := range r.Results() {
			reply = append(reply, scripted.Text(result.Text+"\n"))
		}
		if reply != nil {
			return reply
		}
		return scripted.Reply{scripted.Call("no_such_tool", `{}`), scripted.Call("search_manual", `{"query":`), scripted.Call("search_manual", `{"query":7}`)}
	})
	text := lastBlock(ask(t, user.Client, conversation, "go")).Content
	for _, want := range []string{"no tool of that name", "not a JSON object", "query expected string"} {
		if !strings.Contains(text, want) {
			t.Errorf("the model read %q, want %q in it", text, want)
		}
	}
}

func TestAFailedModelLeavesACardAndAUsableConversation(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, func(r scripted.Request) scripted.Reply {
		if r.LastText() == "fail" {
			return scripted.Reply{scripted.Refuse(http.StatusUnauthorized, "Incorrect API key")}
		}
		return scripted.Echo(r)
	})
	reply := read(t, user.AskStream(t.Context(), client.Message(conversation, "fail"))).finish()
	if card := lastBlock(reply); reply.Resolution != wire.ResolutionModelFailed || !strings.Contains(card.Detail, "Incorrect API key") {
		t.Errorf("got %s with %+v, want model-failed and the provider's words", reply.Resolution, card)
	}
	if text := ask(t, user.Client, conversation, "hi").Text(); text != "You said: hi" {
		t.Errorf("the next turn got %q", text)
	}
}

func TestNULIsReplacedAndItsSpellingIsKept(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, func(scripted.Request) scripted.Reply { return scripted.Reply{scripted.Text("c\x00d \\u0000")} })
	reply := ask(t, user.Client, conversation, "a\x00b \\u0000")
	wantTranscript(t, reply.Timeline, "user: a\uFFFDb \\u0000", "assistant: c\uFFFDd \\u0000")
}

func TestAnUnreadableTranscriptDoesNotEndTheConversation(t *testing.T) {
	t.Parallel()
	node, user, conversation := talk(t, scripted.Echo)
	ask(t, user.Client, conversation, "one")
	if _, err := dbtest.Superuser(t, node.Config.DatabaseURL).Exec(t.Context(), `UPDATE messages SET transcript = '{"not":"a list"}' WHERE role = 'assistant'`); err != nil {
		t.Fatal(err)
	}
	if text := ask(t, user.Client, conversation, "two").Text(); text != "You said: two" {
		t.Errorf("got %q", text)
	}
}
