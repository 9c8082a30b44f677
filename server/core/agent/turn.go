package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"clark/db"
	"clark/server/core/brief"
	"clark/server/core/chat"
	"clark/server/core/gate"
	"clark/server/core/pool"
	"clark/server/core/run"
	"clark/server/platform/model"
	"clark/server/wire"
)

// turn is one attempt at answering a message.
type turn struct {
	*Config
	attempt   *run.Attempt
	reply     *chat.Writer
	said      []chat.Said     // As stored when the attempt began.
	history   []model.Message // The stored messages, this turn's own included.
	omitted   int             // Stored messages before those.
	progress  *progress
	plan      *brief.Plan
	binding   Binding
	choice    *pool.Choice // Nil until a model is chosen, and if there is none.
	afterword []wire.Block // Cards on how the answer came about, which follow it.

	personsWords []string
	ownSets      []Toolset
	ownTools     map[string][]model.Tool // Of those that have been read.
}

// Work carries out one attempt at a turn.
func (a *Agent) Work(ctx context.Context, attempt *run.Attempt) error {
	return a.work(ctx, attempt, (*turn).converse)
}

func (a *Agent) work(ctx context.Context, attempt *run.Attempt, proceed func(*turn, context.Context) (ending, error)) error {
	t, err := a.load(ctx, attempt)
	if err != nil {
		return err
	}
	defer t.reply.Close()
	defer t.plan.Close()

	end, err := proceed(t, ctx)
	if err != nil {
		fault, modelFailed := errors.AsType[*model.Error](err)
		wait, waits := errors.AsType[*gate.Wait](err)
		_, cutOff := errors.AsType[*gate.End](err)
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, run.ErrStopped):
			end = t.stopped()
		case errors.Is(cause, run.ErrGaveUp):
			end = failed(&model.Error{Fault: wire.FaultInternal})
		case waits:
			return t.park(ctx, wait)
		case cutOff:
			end = ending{status: wire.TaskStopped, resolution: wire.ResolutionModel}
		case modelFailed && t.switching():
			end = t.switchFailed(fault)
		case modelFailed:
			end = failed(fault)
		default:
			return err
		}
	}
	return t.end(ctx, end)
}

// load works even for a stopped run, which still has to end properly.
func (a *Agent) load(ctx context.Context, attempt *run.Attempt) (*turn, error) {
	said, plan, sets, binding, err := a.recall(context.WithoutCancel(ctx), attempt)
	if err != nil {
		return nil, err
	}
	var (
		journal []run.Step
		draft   chat.Draft
	)
	// Most turns are first attempts that never queued, and need nothing more.
	if attempt.Epoch > 1 || len(said) == 0 || said[len(said)-1].RunID != attempt.ID {
		err := attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
			if err := a.config.Chat.Admit(ctx, tx, attempt.Run); err != nil {
				return err
			}
			if journal, err = attempt.Journal(ctx, tx); err != nil {
				return err
			}
			if draft, _, err = chat.Checkpoint(ctx, tx, attempt.ConversationID); err != nil {
				return err
			}
			said, err = chat.History(ctx, tx, attempt.ConversationID, brief.MaxHistory)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if err := a.config.openFiles(context.WithoutCancel(ctx), attempt.Caller.UserID, said); err != nil {
		return nil, err
	}
	t := &turn{Config: a.config.bound(binding), binding: binding, attempt: attempt, said: said, history: messagesOf(said), plan: plan, ownSets: sets}
	for _, s := range said {
		// A background run's goal has the person's origin, but a model wrote it.
		if s.Origin == wire.OriginPerson && !attempt.Background() && len(s.Messages) == 1 {
			parts := s.Messages[0].Parts // Its files come first.
			t.personsWords = append(t.personsWords, parts[len(parts)-1].Text)
		}
	}
	if t.progress, err = replay(journal); err != nil {
		return nil, err
	}
	t.reply = a.config.Chat.Write(ctx, attempt, t.progress.parts, draft)
	return t, nil
}

func messagesOf(said []chat.Said) (history []model.Message) {
	for _, s := range said {
		history = append(history, s.Messages...)
	}
	return history
}

func (t *turn) converse(ctx context.Context) (ending, error) {
	if end, ended, err := t.getReady(ctx); ended || err != nil {
		return end, err
	}
	for {
		if err := t.answerCalls(ctx); err != nil {
			return ending{}, err
		}
		if reason := t.overBudget(); reason != "" {
			return t.paused(reason), nil
		}
		answer, err := t.ask(ctx)
		if end, refused := overQuota(err); refused {
			return end, nil
		}
		if err != nil {
			return ending{}, err
		}
		if t.plan.Answered(ctx, answer.Spend); answer.By != t.choice {
			t.goOnWith(answer.By)
		}
		if answer.Crowded && t.progress.spent.Steps == 0 {
			t.afterword = append(t.afterword, *card(wire.SubjectCrowded, "attachment", "An attachment was cut short", "It does not fit this model's context size. Send less, or choose a larger model."))
		}
		if answer.WithoutImages {
			t.history = model.WithoutImages(t.history)
		}
		switch {
		case answer.Truncated: // Its last call may be cut short, so none is run.
			return t.paused(reasonLength), nil
		case len(callsOf(answer.Message)) > 0:
			t.progress.nameCalls(answer.Message.Parts)
			if err := t.record(ctx, step{Reply: &answer.Message, Spend: &answer.Spend}); err != nil {
				return ending{}, err
			}
		case t.looseText() == "" && t.progress.spent.Steps == 0:
			return ending{}, &model.Error{Fault: wire.FaultEmpty}
		default:
			return answered(answer.Message), nil
		}
	}
}

// getReady chooses the model and what it is to read, unless the turn ends before one is asked.
func (t *turn) getReady(ctx context.Context) (_ ending, ended bool, err error) {
	var unusable error
	t.choice, unusable = t.route(ctx)
	// What the person approved runs whether or not a model is there to hear of it.
	if err := cmp.Or(t.answerCalls(ctx), unusable); err != nil {
		return ending{}, false, err
	}
	if t.choice == nil {
		return t.quoteManual(), true, nil
	}
	if end, held := t.hold(t.choice); held {
		return end, true, nil
	}
	if late, err := t.gather(ctx); late {
		return t.notReady(), true, nil
	} else if err != nil {
		return ending{}, false, err
	}
	return ending{}, false, t.openReferences(ctx)
}

func (t *turn) answerCalls(ctx context.Context) error {
	for len(t.progress.calls) > 0 {
		// A call that has begun is resumed even to be stopped, since it may be running still.
		if err := ctx.Err(); err != nil && t.progress.began == "" {
			return err
		}
		if err := t.call(ctx, t.progress.calls[0]); err != nil {
			return err
		}
		if t.reply.Full() {
			if err := t.record(ctx, step{Settled: true}); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (t *turn) ask(ctx context.Context) (pool.Answer, error) {
	history := slices.Concat(t.history, t.progress.unsettled)
	tools, err := t.offered(ctx, history, t.choice)
	if err != nil {
		return pool.Answer{}, err
	}
	return t.Pool.Ask(ctx, t.choice, pool.Question{
		UserID: t.attempt.Caller.UserID, RunID: t.attempt.ID, CacheKey: t.attempt.ConversationID,
		System: t.system(history), History: history, Tools: tools, Purpose: wire.ForReply, Frame: t.plan.Frame, Omitted: t.omitted,
		Restart: t.reply.Rewind,
		Emit: func(delta model.Delta) {
			if delta.Kind == model.Reasoning {
				t.reply.Say(wire.BlockReasoning, delta.Text)
			} else {
				t.reply.Say(wire.BlockText, delta.Text)
			}
		},
	})
}

func (t *turn) overBudget() (reason string) {
	switch spent := t.progress.spent; {
	case t.progress.looping:
		return reasonRepetition
	case spent.Steps >= t.Budget.Steps:
		return reasonSteps
	case spent.Tokens >= t.Budget.Tokens:
		return reasonTokens
	case spent.Cost >= t.Budget.Cost:
		return reasonCost
	}
	return ""
}

// looseText is what the model has said since the last step.
func (t *turn) looseText() string {
	draft := t.reply.Draft()
	var text strings.Builder
	for _, block := range draft.Blocks[draft.Firm:] {
		if block.Type == wire.BlockText {
			text.WriteString(block.Content)
		}
	}
	return text.String()
}
