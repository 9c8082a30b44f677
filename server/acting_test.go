package server_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/platform/model"
	"clark/server/servertest"
	"clark/server/wire"
)

type args = map[string]any

// toolCall is one step of a plan.
type toolCall struct {
	Name string
	Args args
}

func command(line string) toolCall { return toolCall{"run_command", args{"command": line}} }

func plan(calls ...toolCall) string {
	encoded, _ := json.Marshal(calls)
	return string(encoded)
}

// following makes the calls of a plan one after another, and then quotes the last
// result. It echoes any other message.
func following(r scripted.Request) scripted.Reply {
	var calls []toolCall
	if json.Unmarshal([]byte(r.LastLine()), &calls) != nil {
		return scripted.Echo(r)
	}
	made := 0
	for _, message := range slices.Backward(r.Messages) {
		if message.Role == model.User && slices.ContainsFunc(message.Parts, func(p model.Part) bool { return p.Kind == model.Text }) {
			break
		}
		if message.Role == model.Assistant {
			made++
		}
	}
	if made < len(calls) {
		return scripted.Reply{scripted.Call(calls[made].Name, calls[made].Args)}
	}
	return scripted.Reply{scripted.Text(r.Results()[0].Text)}
}

// actor is a signed-in person whose model follows plans.
type actor struct {
	t            *testing.T
	node         *servertest.Node
	user         servertest.User
	browser      *servertest.Browser
	person       *client.Client
	conversation string
}

func act(t *testing.T, options ...servertest.Option) *actor {
	t.Helper()
	return actWith(t, following, options...)
}

func actWith(t *testing.T, script scripted.Script, options ...servertest.Option) *actor {
	t.Helper()
	a := &actor{t: t}
	a.node, a.user, a.conversation = talk(t, script, options...)
	a.browser = a.node.Enrol(a.user.EnrollURL)
	a.person = a.browser.Client
	return a
}

func (a *actor) restart() {
	a.node = a.node.Restart()
	a.person.HTTP = samePasskey(a.node, a.browser).HTTP
	a.browser.Client = a.person
	signIn(a.t, a.browser)
}

// do has the person ask for a plan, and returns when the turn is at rest.
func (a *actor) do(calls ...toolCall) wire.Reply {
	a.t.Helper()
	return ask(a.t, a.person, a.conversation, plan(calls...))
}

// result is what the model read last, in a plan that needed no approval.
func (a *actor) result(calls ...toolCall) string {
	a.t.Helper()
	return a.ended(a.do(calls...))
}

func (a *actor) ended(reply wire.Reply) string {
	a.t.Helper()
	if reply.Status != wire.TaskDone {
		a.t.Fatalf("the turn is %s: %s", reply.Status, reply.Text())
	}
	return lastBlock(reply).Content
}

func (a *actor) card(reply wire.Reply, want wire.BlockType) wire.Block {
	a.t.Helper()
	if reply.Resolution != wire.ResolutionParked || lastBlock(reply).Type != want {
		a.t.Fatalf("the turn is %s with %q, want it parked at a %s", reply.Resolution, reply.Text(), want)
	}
	return lastBlock(reply)
}

func (a *actor) approval(reply wire.Reply) wire.Block {
	a.t.Helper()
	return a.card(reply, wire.BlockApproval)
}

func decidePath(card wire.Block) string {
	return "/tasks/" + card.TaskID + "/approvals/" + card.ApprovalID + "/decide"
}

func granting(card wire.Block) wire.Verdict {
	return wire.Verdict{Decision: wire.ApprovalGranted, Digest: card.OperationDigest}
}

// decide returns once the task is at rest again.
func (a *actor) decide(card wire.Block, verdict wire.Verdict) wire.Reply {
	a.t.Helper()
	servertest.Must[wire.Decided](a.t, a.person, "POST", decidePath(card), verdict)
	return a.follow(card.TaskID)
}

func (a *actor) follow(taskID string) wire.Reply {
	a.t.Helper()
	return read(a.t, a.person.Follow(a.t.Context(), taskID)).finish()
}

func (a *actor) setPolicy(policy args) {
	a.t.Helper()
	servertest.Must[wire.PreferenceChanged](a.t, a.person, "PUT", "/preferences/execution.policy", args{"value": policy})
}

// cards returns the conversation's cards of a type, as they now stand.
func (a *actor) cards(blockType wire.BlockType) (cards []wire.Block) {
	a.t.Helper()
	for _, message := range timelineOf(a.t, a.person, a.conversation, "").Messages {
		cards = append(cards, slices.DeleteFunc(message.Blocks, func(b wire.Block) bool { return b.Type != blockType })...)
	}
	return cards
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", wire.Cut(got, 600), want)
		}
	}
}

// untilPrinted reads a stream until a running tool has printed something.
func (r *reader) untilPrinted() *reader {
	r.t.Helper()
	for !slices.Contains(r.names, wire.EventToolOutput) {
		if event, err := r.step(); err != nil || event.Name == wire.EventDone {
			r.t.Fatalf("the stream ended before any output: %v, %+v", err, event.Data)
		}
	}
	return r
}
