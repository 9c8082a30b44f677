package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"clark/auth"
	"clark/db"
	"clark/server/core/chat"
	"clark/server/core/run"
	"clark/server/core/usage"
	"clark/server/platform/model"
	"clark/server/wire"
)

// Relay stores a message that a widget sends for the caller, and begins a run of a kind
// in its conversation, whose lock tx must hold. A model may have chosen the words, so
// they never count as the person's own.
func (a *Agent) Relay(ctx context.Context, tx *db.Tx, caller auth.Caller, kind, conversationID, text string) (run.Run, error) {
	begun, err := a.config.Runs.Begin(ctx, tx, caller, run.Spec{Kind: kind, Lane: conversationID, ConversationID: conversationID, Title: chat.Title(text)})
	if err != nil {
		return run.Run{}, err
	}
	if err := checkQueue(ctx, tx, begun); err != nil {
		return run.Run{}, err
	}
	if err := a.config.checkStorage(ctx, tx, text); err != nil {
		return run.Run{}, err
	}
	sender := begun
	if sender.Caller.Origin == wire.OriginPerson {
		sender.Caller.Origin = wire.OriginWidget
	}
	_, err = a.config.Chat.AddQuestion(ctx, tx, sender, text)
	return begun, err
}

// Perform carries out one attempt at a run that makes given calls in order, as a turn
// would, until one fails. It asks no model.
func (a *Agent) Perform(ctx context.Context, attempt *run.Attempt, uses []wire.ToolUse) error {
	callID := func(i int) string { return fmt.Sprintf("%s_%d", attempt.ID, i) }
	return a.work(ctx, attempt, func(t *turn, ctx context.Context) (ending, error) {
		for {
			if err := t.answerCalls(ctx); err != nil {
				return ending{}, err
			}
			made := t.progress.spent.Steps
			if t.failed(callID(made - 1)) {
				return ending{status: wire.TaskFailed, resolution: wire.ResolutionAction}, nil
			}
			if made >= len(uses) {
				return ending{status: wire.TaskDone, resolution: wire.ResolutionAction}, nil
			}
			args, err := json.Marshal(uses[made].Args)
			if err != nil {
				return ending{}, err
			}
			call := model.Part{Kind: model.ToolCall, CallID: callID(made), Name: uses[made].Tool, Args: string(args)}
			if err := t.record(ctx, step{Reply: &model.Message{Role: model.Assistant, Parts: []model.Part{call}}, Spend: &usage.Spend{}}); err != nil {
				return ending{}, err
			}
		}
	})
}

func (t *turn) failed(callID string) bool {
	return slices.ContainsFunc(slices.Concat(t.history, t.progress.unsettled), func(message model.Message) bool {
		return slices.ContainsFunc(message.Parts, func(part model.Part) bool { return part.CallID == callID && part.Failed })
	})
}

// CanCall reports whether the turn may call a tool of that name.
func (c *Call) CanCall(name string) bool { return c.turn.find(name).Scope != "" }
