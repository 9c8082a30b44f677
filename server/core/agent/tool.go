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

	"clark/auth"
	"clark/db"
	"clark/server/platform/model"
	"clark/server/wire"
)

const (
	// What the model reads of one result, and what the timeline shows of it.
	maxResultBytes      = 48 << 10
	maxShownResultBytes = 16 << 10
)

// Tool is something that the model can call.
type Tool struct {
	model.Tool
	// Scope is what a run must hold to be offered the tool.
	Scope wire.Scope
	// Label says in a few words what a call does, for people. args may be invalid.
	Label func(args json.RawMessage) string
	// Call returns the text that the model reads. A *wire.Error is read by the model
	// too, as the call's failure; any other error is a fault of Clark's.
	Call func(ctx context.Context, call Call) (string, error)
}

// Call is one use of a tool.
type Call struct {
	ID             string
	Args           json.RawMessage // A JSON object.
	Caller         auth.Caller
	ConversationID string
}

func (t *turn) offered() (tools []model.Tool) {
	for _, tool := range t.Tools {
		if t.attempt.Caller.Can(tool.Scope) {
			tools = append(tools, tool.Tool)
		}
	}
	return tools
}

// call answers one of the model's calls, and records both its beginning and its result.
func (t *turn) call(ctx context.Context, call model.Part) error {
	tool := t.find(call.Name)
	args := json.RawMessage(cmp.Or(strings.TrimSpace(call.Args), "{}"))
	if args[0] != '{' || !json.Valid(args) {
		args, tool.Call = json.RawMessage("{}"), refusing("the arguments are not a JSON object, so nothing was run")
	}
	block := wire.Block{
		Type: wire.BlockTool, ToolCallID: call.CallID, Name: call.Name, Label: wire.Cut(tool.Label(args), 200),
		Args: args, Status: wire.StatusRunning, StartedAt: time.Now().UTC(),
	}
	if t.progress.began == call.CallID {
		return t.answer(ctx, block, model.Interrupted, true)
	}
	t.reply.Put(block)
	if err := t.record(ctx, step{Began: call.CallID}); err != nil {
		return err
	}

	var text string
	err := ctx.Err()
	if err == nil {
		text, err = tool.Call(ctx, Call{ID: call.CallID, Args: args, Caller: t.attempt.Caller, ConversationID: t.attempt.ConversationID})
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return t.answer(ctx, block, refusal.Message, true)
	}
	if err != nil {
		return fmt.Errorf("call %s: %w", call.Name, err)
	}
	return t.answer(ctx, block, text, false)
}

func (t *turn) find(name string) Tool {
	if i := slices.IndexFunc(t.Tools, func(tool Tool) bool { return tool.Name == name && t.attempt.Caller.Can(tool.Scope) }); i >= 0 {
		return t.Tools[i]
	}
	return Tool{Label: func(json.RawMessage) string { return name }, Call: refusing("there is no tool of that name here")}
}

func refusing(reason string) func(context.Context, Call) (string, error) {
	return func(context.Context, Call) (string, error) { return "", wire.Invalid("%s", reason) }
}

func (t *turn) answer(ctx context.Context, block wire.Block, text string, failed bool) error {
	block.Status, block.Result, block.EndedAt = wire.StatusDone, abridge(text, maxShownResultBytes), time.Now().UTC()
	if failed {
		block.Status = wire.StatusFailed
	}
	t.reply.Put(block)
	result := model.Part{Kind: model.ToolResult, CallID: block.ToolCallID, Name: block.Name, Text: abridge(text, maxResultBytes), Failed: failed}
	fingerprint := fingerprintOf(block.Name, block.Args, result.Text)
	if t.progress.repeats[fingerprint]+1 >= warnAtRepeats {
		result.Text += repeatWarning
	}
	return t.record(ctx, step{Result: &result, Fingerprint: fingerprint})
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
