package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"clark/db"
	"clark/server/core/gate/internal/store"
	"clark/server/core/run"
	"clark/server/wire"
)

// maxListed bounds each kind in the list of what waits. The count is not bounded.
const maxListed = 100

// CountWaiting counts what waits for a person.
func CountWaiting(ctx context.Context, q db.Querier) (int, error) {
	count, err := store.New(q).CountWaiting(ctx)
	return int(count), err
}

// Waiting lists what waits for a person, newest first.
func (g *Gate) Waiting(ctx context.Context, q db.Querier) ([]wire.Waiting, error) {
	cards, err := g.waitingCards(ctx, store.New(q))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(cards, func(a, b wire.Block) int { return b.CreatedAt.Compare(a.CreatedAt) })
	waiting := make([]wire.Waiting, len(cards))
	for i, card := range cards {
		if waiting[i], err = waitingOf(ctx, q, card); err != nil {
			return nil, err
		}
	}
	return waiting, nil
}

func waitingOf(ctx context.Context, q db.Querier, card wire.Block) (wire.Waiting, error) {
	r, err := run.Get(ctx, q, card.TaskID)
	return wire.Waiting{
		Kind:       map[wire.BlockType]string{wire.BlockApproval: approvalKind(r), wire.BlockQuestion: wire.WaitingQuestion, wire.BlockEffect: wire.WaitingUnknownOutcome}[card.Type],
		ApprovalID: card.ApprovalID, QuestionID: card.QuestionID, EffectID: card.EffectID, ConversationID: r.Home(), TaskID: r.ID,
		Description: card.OperationDescription, Command: cmp.Or(card.Operation, &wire.Operation{}).Command,
		OperationDigest: card.OperationDigest, EffectCategory: card.EffectCategory, Prompt: card.Prompt,
		URL: card.URL, RequestedAt: card.CreatedAt, ExpiresAt: card.ExpiresAt, Card: card,
	}, err
}

func (g *Gate) waitingCards(ctx context.Context, queries *store.Queries) (cards []wire.Block, err error) {
	approvals, approvalsErr := queries.PendingApprovals(ctx, maxListed)
	questions, questionsErr := queries.WaitingQuestions(ctx, maxListed)
	effects, effectsErr := queries.UnknownEffects(ctx, maxListed)
	err = cmp.Or(approvalsErr, questionsErr, effectsErr)
	for _, encoded := range slices.Concat(approvals, questions) {
		var card wire.Block
		err = errors.Join(err, json.Unmarshal(encoded, &card))
		cards = append(cards, card)
	}
	for _, effect := range effects {
		var op Operation
		err = errors.Join(err, json.Unmarshal(effect.Operation, &op))
		cards = append(cards, g.effectCard(effect.EffectID, effect.RunID, op, effect.UpdatedAt))
	}
	return cards, err
}

// Update brings the approval, question and effect cards of stored messages up to date.
// It asks nothing of the database for a kind that is not there.
func Update(ctx context.Context, q db.Querier, messages []wire.Message) error {
	cards, ids := map[string]*wire.Block{}, map[wire.BlockType][]string{}
	for _, message := range messages {
		for i, block := range message.Blocks {
			if id := block.ItemID(); id != "" {
				cards[id], ids[block.Type] = &message.Blocks[i], append(ids[block.Type], id)
			}
		}
	}
	queries := store.New(q)
	return cmp.Or(
		each(ctx, queries.ApprovalStatuses, ids[wire.BlockApproval], func(row store.ApprovalStatusesRow) error {
			card := cards[row.ApprovalID]
			if card.Decision, card.Detail = row.Status, row.Reason; row.Status == wire.ApprovalPending && time.Now().After(card.ExpiresAt) {
				card.Decision = wire.ApprovalExpired
			}
			return nil
		}),
		each(ctx, queries.QuestionStatuses, ids[wire.BlockQuestion], func(row store.QuestionStatusesRow) error {
			return updateQuestion(cards[row.QuestionID], row)
		}),
		each(ctx, queries.EffectStatuses, ids[wire.BlockEffect], func(row store.EffectStatusesRow) error {
			if row.Status == effectReconciled {
				cards[row.EffectID].Status = map[bool]string{false: wire.EffectConfirmed, true: wire.EffectFailed}[row.Failed]
			}
			return nil
		}),
	)
}

func each[Row any](ctx context.Context, query func(context.Context, []string) ([]Row, error), ids []string, apply func(Row) error) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := query(ctx, ids)
	for _, row := range rows {
		err = errors.Join(err, apply(row))
	}
	return err
}
