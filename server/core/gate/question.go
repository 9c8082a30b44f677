package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate/internal/store"
	"clark/server/core/run"
	"clark/server/wire"
)

const (
	questionLife = 15 * time.Minute
	// For this long after a question has expired, its run waits to have it asked again.
	questionGrace = 24 * time.Hour
	questionNote  = "The question is shown to the person, who has not answered it there."
)

// Question is what a run asks the person.
type Question struct {
	Prompt     string
	Type       string
	Options    []wire.Option
	AllowOther bool
}

// Ask returns the card of a step's question once it is answered or cancelled. Until
// then it returns a *Wait, and in the end an *End.
func (g *Gate) Ask(ctx context.Context, step Step, question Question) (wire.Block, error) {
	r := step.Attempt.Run
	row, err := store.New(g.db.As(r.Caller.UserID)).QuestionOfStep(ctx, store.QuestionOfStepParams{RunID: r.ID, Step: step.Key})
	if db.NoRows(err) {
		return wire.Block{}, g.pose(step, question)
	}
	if err != nil {
		return wire.Block{}, err
	}
	card, err := questionCard(row)
	switch {
	case err != nil || card.Status == wire.QuestionAnswered || card.Status == wire.QuestionCancelled:
		return card, err
	case card.Status == wire.QuestionWaiting:
		return card, &Wait{Note: questionNote, Until: row.ExpiresAt, Commit: nothingToCommit}
	case time.Since(row.ExpiresAt) > questionGrace:
		return card, &End{}
	}
	return card, &Wait{Note: questionNote, Until: row.ExpiresAt.Add(questionGrace + time.Second), Commit: func(ctx context.Context, tx *db.Tx) error {
		if row.Status == wire.QuestionExpired {
			return nil
		}
		closed, err := store.New(tx).CloseQuestion(ctx, store.CloseQuestionParams{QuestionID: row.QuestionID, Status: wire.QuestionExpired})
		if err != nil || closed == 0 {
			return err
		}
		return g.notices.Post(ctx, tx, wire.Notice{
			Subject: wire.NoticeQuestionExpired, SourceKind: "system", Category: "alert", Severity: "info",
			Title: card.Prompt, Body: "This question expired unanswered.", ConversationID: r.Home(), TaskID: r.ID, QuestionID: row.QuestionID,
		})
	}}
}

func (g *Gate) pose(step Step, q Question) error {
	choice := q.Type == wire.QuestionSingle || q.Type == wire.QuestionMulti
	ids := db.Map(q.Options, func(option wire.Option) string { return option.ID })
	switch {
	case strings.TrimSpace(q.Prompt) == "":
		return wire.Invalid("prompt must not be blank")
	case choice && (len(ids) < 2 || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids)):
		return wire.Invalid("a %s question needs at least two options, each with an id of its own", q.Type)
	case !choice:
		q.Options, q.AllowOther = []wire.Option{}, false
	}
	card := g.reissue(wire.Block{
		Type: wire.BlockQuestion, Owner: "host", TaskID: step.Attempt.ID, Prompt: q.Prompt, VoicePrompt: q.Prompt,
		QuestionType: q.Type, Options: q.Options, AllowOther: &q.AllowOther,
	})
	return &Wait{Card: &card, Note: questionNote, Until: card.ExpiresAt, Commit: func(ctx context.Context, tx *db.Tx) error {
		return g.storeQuestion(ctx, tx, step.Attempt.Run, step.Key, card)
	}}
}

func (g *Gate) reissue(card wire.Block) wire.Block {
	card.QuestionID, card.Status, card.CreatedAt = db.NewID("ques"), wire.QuestionWaiting, time.Now().UTC()
	card.URL, card.ExpiresAt = g.link(card.QuestionID), card.CreatedAt.Add(questionLife)
	return card
}

func (g *Gate) storeQuestion(ctx context.Context, tx *db.Tx, r run.Run, stepKey string, card wire.Block) error {
	encoded, err := json.Marshal(card)
	if err != nil {
		return err
	}
	err = store.New(tx).InsertQuestion(ctx, store.InsertQuestionParams{QuestionID: card.QuestionID, RunID: r.ID, Step: stepKey, Card: encoded, ExpiresAt: card.ExpiresAt})
	if err != nil {
		return err
	}
	return g.arrived(ctx, tx, r, card.QuestionID, wire.WaitingQuestion)
}

func questionCard(row store.Question) (card wire.Block, err error) {
	if err := json.Unmarshal(row.Card, &card); err != nil {
		return card, fmt.Errorf("read question %s: %w", row.QuestionID, err)
	}
	card.ExpiresAt = row.ExpiresAt
	return card, updateQuestion(&card, store.QuestionStatusesRow{Status: row.Status, Answer: row.Answer, AskedAgain: row.AskedAgain})
}

func updateQuestion(card *wire.Block, row store.QuestionStatusesRow) error {
	card.Status, card.AskedAgain = row.Status, row.AskedAgain
	if card.Status == wire.QuestionWaiting && time.Now().After(card.ExpiresAt) {
		card.Status = wire.QuestionExpired
	}
	if row.Answer == nil {
		return nil
	}
	return json.Unmarshal(row.Answer, &card.Answer)
}

// Answer closes a question with an answer, or with nil as cancelled, and lets its run
// go on. A machine's answer makes it a machine's run. note is the answer in words.
func (g *Gate) Answer(ctx context.Context, caller auth.Caller, ref wire.QuestionRef, answer *wire.Answer) (r run.Run, note string, err error) {
	r, err = g.withQuestion(ctx, caller, ref, func(tx *db.Tx, r run.Run, _ string, card wire.Block) error {
		if card.Status != wire.QuestionWaiting {
			return wire.Conflict(wire.CodeQuestionClosed, "this question is %s", card.Status)
		}
		closing := store.CloseQuestionParams{QuestionID: card.QuestionID, Status: wire.QuestionCancelled}
		if answer != nil {
			if err := checkAnswer(card, *answer); err != nil {
				return err
			}
			closing.Status = wire.QuestionAnswered
			closing.Answer, _ = json.Marshal(answer)
		}
		card.Answer = answer
		note = Worded(card)
		if _, err := store.New(tx).CloseQuestion(ctx, closing); err != nil {
			return err
		}
		return run.Restrict(ctx, tx, r, caller)
	})
	return r, note, err
}

// AskAgain shows an expired question once more, as a new card.
func (g *Gate) AskAgain(ctx context.Context, caller auth.Caller, ref wire.QuestionRef) (run.Run, error) {
	return g.withQuestion(ctx, caller, ref, func(tx *db.Tx, r run.Run, stepKey string, card wire.Block) error {
		switch {
		case card.AskedAgain:
			return wire.Conflict(wire.CodeAlreadyAskedAgain, "this question was already asked again")
		case card.Status == wire.QuestionWaiting:
			return wire.Conflict(wire.CodeQuestionOpen, "this question is still open")
		case card.Status != wire.QuestionExpired:
			return wire.Conflict(wire.CodeQuestionClosed, "this question is %s", card.Status)
		}
		if _, err := store.New(tx).CloseQuestion(ctx, store.CloseQuestionParams{QuestionID: card.QuestionID, Status: wire.QuestionExpired, AskedAgain: true}); err != nil {
			return err
		}
		card = g.reissue(card)
		if err := g.chat.AddCard(ctx, tx, r.ConversationID, r.ID, card); err != nil {
			return err
		}
		return g.storeQuestion(ctx, tx, r, stepKey, card)
	})
}

// withQuestion changes a question of a run that has not ended, and wakes the run.
func (g *Gate) withQuestion(ctx context.Context, caller auth.Caller, ref wire.QuestionRef, fn func(tx *db.Tx, r run.Run, stepKey string, card wire.Block) error) (run.Run, error) {
	missing := wire.Refuse(http.StatusNotFound, wire.CodeQuestionNotFound, "there is no such question")
	found, err := store.New(g.db.As(caller.UserID)).Question(ctx, ref.QuestionID)
	if db.NoRows(err) {
		err = missing
	}
	if err != nil {
		return run.Run{}, err
	}
	return g.withRun(ctx, caller.UserID, found.RunID, func(tx *db.Tx, r run.Run) error {
		row, err := store.New(tx).Question(ctx, ref.QuestionID)
		if err != nil || !inConversation(r, ref.ConversationID) {
			return missing
		}
		if r.StopRequested || r.Status.Ended() {
			return wire.Conflict(wire.CodeQuestionClosed, "the work that asked this has ended")
		}
		card, err := questionCard(row)
		if err == nil {
			err = fn(tx, r, row.Step, card)
		}
		if err != nil {
			return err
		}
		return g.wake(ctx, tx, r)
	})
}

func checkAnswer(card wire.Block, answer wire.Answer) error {
	invalid := func(format string, args ...any) error { return wire.Conflict(wire.CodeInvalidAnswer, format, args...) }
	for _, id := range answer.OptionIDs {
		if !slices.ContainsFunc(card.Options, func(option wire.Option) bool { return option.ID == id }) {
			return invalid("%q is not one of the question's options", wire.Cut(id, 64))
		}
	}
	hasText, chosen := strings.TrimSpace(answer.Text) != "", len(answer.OptionIDs)
	switch choice := len(card.Options) > 0; {
	case card.QuestionType == wire.QuestionConfirm && answer.Confirmed == nil:
		return invalid("this question needs confirmed: true or false")
	case card.QuestionType == wire.QuestionText && !hasText:
		return invalid("this question needs text")
	case choice && hasText && !*card.AllowOther:
		return invalid("this question takes only optionIds")
	case choice && chosen == 0 && !hasText:
		return invalid("this question needs optionIds")
	case card.QuestionType == wire.QuestionSingle && chosen > 1:
		return invalid("this question takes one option")
	}
	return nil
}

// Worded says how a question was closed, for the model.
func Worded(card wire.Block) string {
	if card.Answer == nil {
		return "The question was dismissed without an answer."
	}
	var said []string
	if confirmed := card.Answer.Confirmed; confirmed != nil && card.QuestionType == wire.QuestionConfirm {
		said = append(said, map[bool]string{true: "yes", false: "no"}[*confirmed])
	}
	for _, option := range card.Options {
		if slices.Contains(card.Answer.OptionIDs, option.ID) {
			said = append(said, fmt.Sprintf("%s (%s)", option.Label, option.ID))
		}
	}
	if text := strings.TrimSpace(card.Answer.Text); text != "" {
		said = append(said, text)
	}
	return "The answer: " + strings.Join(said, "; ")
}
