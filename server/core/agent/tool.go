package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"clark/db"
	"clark/server/core/gate"
	"clark/server/platform/model"
	"clark/server/wire"
)

const (
	// What the model reads of one result, and what the timeline shows of it.
	maxResultBytes      = 48 << 10
	maxShownResultBytes = 16 << 10
	maxLiveOutputBytes  = 8 << 10
)

// Tool is something that the model can call.
type Tool struct {
	model.Tool
	// Scope is what a run must hold to be offered the tool.
	Scope wire.Scope
	// Label says in a few words what a call does, for people. args may be invalid.
	Label func(args json.RawMessage) string
	// Call returns what the model reads. A *wire.Error is read by the model too, as
	// the call's failure. A *gate.Wait parks the turn, a *gate.End ends it, and any
	// other error is a fault of Clark's.
	Call func(ctx context.Context, call *Call) (gate.Outcome, error)
	// Resumable means that Call can be called again for the same call, after a wait or
	// a takeover, because it only reads or because its effects pass the gate.
	Resumable bool
	// Attended means that the tool is not offered to background runs.
	Attended bool
	// Set is zero for a tool that every request describes.
	Set Toolset
}

// Call is one use of a tool.
type Call struct {
	gate.Step
	Args json.RawMessage // A JSON object.

	turn  *turn
	block wire.Block
	class wire.DataClass // Of the stored text that its result quotes.
}

// Print shows more of what a running call has printed.
func (c *Call) Print(output string) {
	shown := c.block.Result + output
	c.block.Result = strings.ToValidUTF8(shown[max(0, len(shown)-maxLiveOutputBytes):], "")
	c.block.OutputBytes += int64(len(output))
	c.turn.reply.Put(c.block)
}

// Show adds a card to the reply.
func (c *Call) Show(card wire.Block) { c.turn.reply.Put(card) }

// ShowControl puts an intent before the app, for as long as the call runs.
func (c *Call) ShowControl(decision wire.IntentDecision) {
	block := c.block
	block.Control = &decision
	c.turn.reply.Put(block)
}

// ShowArgs replaces the arguments that the timeline shows for the call.
func (c *Call) ShowArgs(args json.RawMessage) { c.block.Args = args }

// PersonsWords returns the recent messages that the person themselves wrote.
func (c *Call) PersonsWords() []string { return c.turn.personsWords }

func (t *turn) offers(tool Tool) bool {
	return t.attempt.Caller.Can(tool.Scope) && (!tool.Attended || !t.attempt.Background())
}

// call answers one of the model's calls, and records both its beginning and its result.
func (t *turn) call(ctx context.Context, call model.Part) error {
	tool := t.find(call.Name)
	args := json.RawMessage(cmp.Or(strings.TrimSpace(call.Args), "{}"))
	if args[0] != '{' || !json.Valid(args) {
		args, tool.Call = json.RawMessage("{}"), refusing("the arguments are not a JSON object, so nothing was run")
	}
	use := &Call{Step: gate.Step{Attempt: t.attempt, Key: call.CallID}, Args: args, turn: t, block: wire.Block{
		Type: wire.BlockTool, ToolCallID: call.CallID, Name: call.Name, Label: wire.Cut(tool.Label(args), 200),
		Args: args, Status: wire.StatusRunning, StartedAt: time.Now().UTC(),
	}}
	switch resumed := t.progress.began == call.CallID; {
	case resumed && !tool.Resumable:
		return use.answer(ctx, gate.Outcome{Text: wire.CallInterrupted, Failed: true})
	case !resumed:
		t.reply.Put(use.block)
		if err := cmp.Or(t.record(ctx, step{Began: call.CallID}), ctx.Err()); err != nil {
			return err
		}
	}

	outcome, err := tool.Call(ctx, use)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		outcome, err = gate.Outcome{Text: refusal.Message, Failed: true}, nil
	}
	if wait, ok := errors.AsType[*gate.Wait](err); ok && wait.Card != nil {
		use.block.Status, use.block.Result = wire.StatusWaiting, abridge(wait.Output, maxShownResultBytes)
		t.reply.Put(use.block)
	}
	if end, ok := errors.AsType[*gate.End](err); ok && end.Result != "" {
		return cmp.Or(use.answer(ctx, gate.Outcome{Text: end.Result, Failed: true}), err)
	}
	if err != nil {
		return fmt.Errorf("call %s: %w", call.Name, err)
	}
	return use.answer(ctx, outcome)
}

func (t *turn) find(name string) Tool {
	var tool Tool
	named, found := func(tool Tool) bool { return tool.Name == name }, true
	if i := slices.IndexFunc(t.Tools, named); i >= 0 {
		tool = t.Tools[i]
	} else if i := slices.IndexFunc(t.binding.Withheld, named); i >= 0 {
		tool = t.binding.Withheld[i]
	} else if found = false; t.Source != nil {
		tool, found = t.Source.Find(name)
	}
	if found && t.offers(tool) {
		return tool
	}
	reason := "there is no tool of that name here"
	if found && !t.attempt.Caller.Can(tool.Scope) {
		reason = fmt.Sprintf("nothing was run: this turn came from a token without the scope %q", tool.Scope)
	}
	return Tool{Label: func(json.RawMessage) string { return name }, Call: refusing(reason)}
}

func refusing(reason string) func(context.Context, *Call) (gate.Outcome, error) {
	return func(context.Context, *Call) (gate.Outcome, error) { return gate.Outcome{}, wire.Invalid("%s", reason) }
}

func (c *Call) answer(ctx context.Context, outcome gate.Outcome) error {
	t, block := c.turn, c.block
	block.Status, block.Result, block.EndedAt = wire.StatusDone, abridge(outcome.Text, maxShownResultBytes), time.Now().UTC()
	if outcome.Failed {
		block.Status = wire.StatusFailed
	}
	t.reply.Put(block)
	result := model.Part{Kind: model.ToolResult, CallID: block.ToolCallID, Name: block.Name, Text: abridge(outcome.Text, maxResultBytes), Failed: outcome.Failed, Class: c.class}
	if strings.HasPrefix(c.Key, referencePrefix+"_") { // The model did not make the call, so it does not know what it was for.
		result.Text = cmp.Or(block.Label, block.Name) + ":\n" + result.Text
	}
	fingerprint := fingerprintOf(block.Name, c.Args, result.Text)
	if t.progress.repeatsOf(fingerprint) >= warnAtRepeats {
		result.Text += repeatWarning
	}
	return t.record(ctx, step{Result: &result, Guidance: c.guidanceFor(ctx), Fingerprint: fingerprint})
}

// abridge keeps the two ends of a long text, where commands say what matters.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := strings.ToValidUTF8(text[:limit/2], ""), strings.ToValidUTF8(text[len(text)-limit/2:], "")
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", head, len(text)-len(head)-len(tail), tail)
}

// nameCalls gives each call of a reply an id that is unique in the turn.
func (p *progress) nameCalls(parts []model.Part) {
	for i, part := range parts {
		if part.Kind == model.ToolCall {
			if part.CallID == "" || p.callIDs[part.CallID] {
				parts[i].CallID = db.NewID("call")
			}
			p.callIDs[parts[i].CallID] = true
		}
	}
}
