package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"clark/db"
	"clark/server/core/gate"
	"clark/server/platform/model"
	"clark/server/wire"
)

// Why a turn paused.
const (
	reasonSteps      = "steps"
	reasonTokens     = "tokens"
	reasonCost       = "cost"
	reasonLength     = "length"
	reasonRepetition = "repetition"
)

const modelSettingsPath = "/app/settings/models"

// ending is how a turn ends.
type ending struct {
	status     wire.TaskStatus
	resolution wire.Resolution
	// last is the model's whole last reply. Without one, what it had said so far is kept.
	last *model.Message
	card *wire.Block
}

func answered(last model.Message) ending {
	return ending{status: wire.TaskDone, resolution: wire.ResolutionModel, last: &last}
}

func (t *turn) stopped() ending {
	end := ending{status: wire.TaskStopped, resolution: wire.ResolutionModel}
	// A turn that was only waiting has nothing to add: its card says that it was cancelled.
	if t.progress.parts == 0 || t.progress.began == "" || len(t.reply.Draft().Blocks) > 0 {
		end.card = card(wire.SubjectStopped, "", "Stopped", "", wire.ActionContinue)
	}
	return end
}

func failed(fault *model.Error) ending {
	failure := card(wire.SubjectModelFailed, string(fault.Fault), "The model did not answer", fault.Explain(), wire.ActionRetry, wire.ActionSetUpModel)
	failure.Status = wire.StatusFailed
	if fault.Message != "" {
		failure.Fields = append(failure.Fields, wire.Field{Label: "provider", Value: fault.Message})
	}
	return ending{status: wire.TaskFailed, resolution: wire.ResolutionModelFailed, card: failure}
}

func (t *turn) paused(reason string) ending {
	detail := map[string]string{
		reasonSteps:      fmt.Sprintf("This turn reached its budget of %d steps.", t.Budget.Steps),
		reasonTokens:     fmt.Sprintf("This turn reached its budget of %d tokens.", t.Budget.Tokens),
		reasonCost:       fmt.Sprintf("This turn reached its budget of $%.2f.", t.Budget.Cost),
		reasonLength:     "The reply reached the model's output limit.",
		reasonRepetition: "The model kept making the same tool call with the same result.",
	}[reason]
	return ending{
		status: wire.TaskDone, resolution: wire.ResolutionModel,
		card: card(wire.SubjectBudget, reason, "Paused", detail+` Send "Continue" to go on.`, wire.ActionContinue),
	}
}

func (t *turn) notReady() ending {
	failure := card(wire.SubjectNotReady, "time", "Could not get ready to answer", fmt.Sprintf(
		"Gathering tools and context took over %g s, so this turn was stopped. Your message is saved. Retry, or choose another model if this keeps happening.",
		t.Budget.Ready.Seconds()), wire.ActionRetry, wire.ActionSetUpModel)
	failure.Status, failure.Fields = wire.StatusFailed, []wire.Field{{Label: "limit", Value: fmt.Sprintf("%g s", t.Budget.Ready.Seconds())}}
	return ending{status: wire.TaskFailed, resolution: wire.ResolutionModelFailed, card: failure}
}

// The best passage of the manual is quoted, and the next two are linked.
const quotedAndOffered = 3

// quoteManual answers when no model is connected. The text itself says so, because
// many clients show nothing else.
func (t *turn) quoteManual() ending {
	reason, paragraphs := "no-passage", []string{
		"No model is connected, so I can only quote my manual, and nothing in it matches your message. It begins:", t.Manual.Overview().Markdown(),
	}
	if passages := t.Manual.Search(t.question(), quotedAndOffered); len(passages) > 0 {
		reason, paragraphs = "passage", []string{
			"No model is connected, so this is not a model's answer. It is the passage of my manual that best matches your message:", passages[0].Markdown(),
		}
		for _, other := range passages[1:] {
			paragraphs = append(paragraphs, "See also: "+other.Link())
		}
	}
	paragraphs = append(paragraphs, fmt.Sprintf("For real answers, [connect a model](%s).", t.Origin+modelSettingsPath))
	t.reply.Rewind()
	t.reply.Say(wire.BlockText, strings.Join(paragraphs, "\n\n"))
	return ending{
		status: wire.TaskDone, resolution: wire.ResolutionManual,
		last: &model.Message{Role: model.Assistant}, // A model must not take the quotation for its own words.
		card: card(wire.SubjectNoModel, reason, "No model is connected", "", wire.ActionSetUpModel),
	}
}

func (t *turn) question() string {
	for _, message := range slices.Backward(t.history) {
		if message.Role == model.User && len(message.Parts) > 0 && message.Parts[0].Kind == model.Text {
			return message.Parts[0].Text
		}
	}
	return ""
}

func card(subject, reason, title, detail string, actions ...string) *wire.Block {
	return &wire.Block{
		Type: wire.BlockSystemCard, Owner: "host", CardID: db.NewID("card"), Subject: subject, Reason: reason,
		Title: title, Detail: detail, Status: wire.StatusDone, Fields: []wire.Field{}, Actions: actions,
		Cancellable: new(false), UpdatedAt: time.Now().UTC(),
	}
}

// end stores the reply and ends the run in one transaction.
func (t *turn) end(ctx context.Context, end ending) error {
	if end.last == nil {
		end.last = &model.Message{Role: model.Assistant, Parts: []model.Part{{Kind: model.Text, Text: t.looseText()}}}
	}
	for _, block := range t.reply.Draft().Blocks {
		if block.Type == wire.BlockTool && (block.Status == wire.StatusRunning || block.Status == wire.StatusWaiting) {
			block.Status, block.Result, block.EndedAt = wire.StatusFailed, strings.TrimSpace(block.Result+"\n"+wire.CallInterrupted), time.Now().UTC()
			t.reply.Put(block)
			if block.ToolCallID == t.progress.began { // What it had printed tells the model how far it got.
				result := model.Part{Kind: model.ToolResult, CallID: block.ToolCallID, Name: block.Name, Text: block.Result, Failed: true}
				t.progress.unsettled = append(t.progress.unsettled, model.Message{Role: model.User, Parts: []model.Part{result}})
			}
		}
	}
	summary := t.looseText()
	for _, notice := range t.afterword {
		t.reply.Put(notice)
	}
	if end.card != nil {
		t.reply.Put(*end.card)
	}
	return t.reply.Settle(ctx, append(t.progress.unsettled, *end.last), func(ctx context.Context, tx *db.Tx) error {
		if t.progress.began != "" {
			if err := t.Gate.Close(ctx, tx, t.attempt.Run); err != nil {
				return err
			}
		}
		if t.attempt.Background() {
			if err := t.report(ctx, tx, end, summary); err != nil {
				return err
			}
		}
		return t.attempt.Finish(ctx, tx, end.status, string(end.resolution))
	})
}

// park commits the reply so far, its card, what the card asks for and the parking together.
func (t *turn) park(ctx context.Context, wait *gate.Wait) error {
	meanwhile := model.Message{Role: model.User}
	for i, call := range t.progress.calls {
		note := "This call has not started, because one before it waits for the person."
		if i == 0 {
			note = strings.TrimSpace(abridge(wait.Output, maxResultBytes) + "\n" + wait.Note)
		}
		meanwhile.Parts = append(meanwhile.Parts, model.Part{Kind: model.ToolResult, CallID: call.CallID, Name: call.Name, Text: note, Provisional: true})
	}
	if wait.Card != nil {
		t.reply.Put(*wait.Card)
	}
	return t.reply.Settle(ctx, append(t.progress.unsettled, meanwhile), func(ctx context.Context, tx *db.Tx) error {
		settled := step{Settled: true}
		if err := t.attempt.Record(ctx, tx, settled.kind(), settled); err != nil {
			return err
		}
		if err := wait.Commit(ctx, tx); err != nil {
			return err
		}
		return t.attempt.Park(ctx, tx, wait.Until)
	})
}
