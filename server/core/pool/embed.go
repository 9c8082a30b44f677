package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"clark/server/core/usage"
	"clark/server/platform/model"
	"clark/server/wire"
)

const (
	maxDimensions = 8192
	// shortPassage fits the window of the smallest embedding models.
	shortPassage = 250
)

// Embedder returns a person's embedding model or nil, and the name of its vectors. Those
// made under another ceiling lack some text, so that is part of the name.
func (l Lineup) Embedder(ctx context.Context) (choice *Choice, name string, err error) {
	if choice, err = l.For(ctx, wire.ModelEmbedding, wire.ClassInternal); choice != nil {
		name = fmt.Sprint(choice.Identity(), choice.Ceiling)
	}
	return choice, name, err
}

// EmbedWhatFits is Embed, but gives only the start of each block to a model that refuses them whole.
func (p *Pool) EmbedWhatFits(ctx context.Context, choice *Choice, userID string, blocks []model.Part) ([][]float32, error) {
	vectors, err := p.Embed(ctx, choice, userID, "", blocks)
	if fault, failed := errors.AsType[*model.Error](err); !failed || fault.Fault != wire.FaultTooLong && fault.Fault != wire.FaultRejected {
		return vectors, err
	}
	for i := range blocks {
		blocks[i].Text = wire.Cut(blocks[i].Text, shortPassage)
	}
	return p.Embed(ctx, choice, userID, "", blocks)
}

// Embed returns a vector for each block of context, or nil for one that is above the
// model's ceiling. It does not retry, and its errors are those of Ask.
func (p *Pool) Embed(ctx context.Context, choice *Choice, userID, runID string, blocks []model.Part) ([][]float32, error) {
	screen, vectors := p.screenFor(userID, choice), make([][]float32, len(blocks))
	var (
		texts  []string
		places []int
	)
	for i, block := range blocks {
		if screen.admits(block) {
			texts, places = append(texts, block.Text), append(places, i)
		}
	}
	if len(texts) == 0 {
		return vectors, nil
	}
	if err := p.checkQuota(ctx, userID, choice); err != nil {
		return nil, err
	}
	question := Question{UserID: userID, RunID: runID, Purpose: wire.ForEmbedding}
	made, tokens, err := choice.client.Embed(ctx, choice.Settings.Model, texts)
	if err == nil && (len(made) != len(texts) || slices.ContainsFunc(made, func(v []float32) bool { return len(v) == 0 || len(v) > maxDimensions })) {
		err = &model.Error{Fault: wire.FaultMalformed, Message: "It did not hold one usable vector for each text."}
	}
	if fault, failed := errors.AsType[*model.Error](err); failed {
		err = choice.presentable(fault)
	}
	if err != nil {
		return nil, cmp.Or(p.record(ctx, screen, question, nil, err), err)
	}
	estimated := tokens == model.Usage{}
	for i, place := range places {
		if vectors[place] = made[i]; estimated {
			tokens.Input += int64(Tokens(len(texts[i])))
		}
	}
	spend := usage.Priced(tokens, choice.Settings)
	spend.Estimated = estimated
	return vectors, p.record(ctx, screen, question, &spend, nil)
}
