package gate

import (
	"context"
	"encoding/json"
	"strings"

	"clark/db"
	"clark/server/core/gate/internal/store"
	"clark/server/wire"
)

// Item returns an approval, a question or an unknown outcome as it now stands, even
// if it no longer waits.
func (g *Gate) Item(ctx context.Context, q db.Querier, itemID string) (wire.Waiting, error) {
	card, err := g.storedCard(ctx, store.New(q), itemID)
	if err != nil {
		return wire.Waiting{}, db.OrNotFound(err, "item")
	}
	cards := []wire.Block{card}
	if err := Update(ctx, q, []wire.Message{{Blocks: cards}}); err != nil {
		return wire.Waiting{}, err
	}
	return waitingOf(ctx, q, cards[0])
}

func (g *Gate) storedCard(ctx context.Context, queries *store.Queries, itemID string) (card wire.Block, err error) {
	switch prefix, _, _ := strings.Cut(itemID, "_"); prefix {
	case "appr":
		row, err := queries.Approval(ctx, itemID)
		if err != nil {
			return card, err
		}
		err = json.Unmarshal(row.Card, &card)
		return card, err
	case "ques":
		row, err := queries.Question(ctx, itemID)
		if err != nil {
			return card, err
		}
		return questionCard(row)
	}
	row, err := queries.Effect(ctx, itemID)
	if err != nil {
		return card, err
	}
	if row.Status != effectUnknown && row.Status != effectReconciled {
		return card, wire.NotFound("item")
	}
	var op Operation
	err = json.Unmarshal(row.Operation, &op)
	return g.effectCard(row.EffectID, row.RunID, op, row.UpdatedAt), err
}
