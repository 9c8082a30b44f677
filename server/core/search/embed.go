package search

import (
	"context"

	"clark/db"
	"clark/server/core/pool"
	"clark/server/core/search/internal/store"
	"clark/server/platform/model"
	"clark/server/platform/vector"
	"clark/server/wire"
)

const embedBatchSize = 64

func (s *Service) embedAll(ctx context.Context, userID string) error {
	for {
		// It is read for each batch, so that a model which was removed gets no more.
		lineup, err := s.Pool.Lineup(ctx, s.DB.As(userID))
		if err != nil {
			return err
		}
		choice, name, err := lineup.Embedder(ctx)
		if choice == nil {
			return err
		}
		if more, err := s.embedBatch(ctx, userID, choice, name); err != nil || !more {
			return err
		}
	}
}

// embedBatch gives vectors to the next passages, and starts over for a new model.
func (s *Service) embedBatch(ctx context.Context, userID string, choice *pool.Choice, name string) (more bool, _ error) {
	queries := store.New(s.DB.As(userID))
	mark, err := queries.EmbeddingMark(ctx)
	if db.NoRows(err) || err == nil && mark.Model != name {
		mark, err = store.EmbeddingMark{}, queries.StartEmbedding(ctx, name)
	}
	if err != nil {
		return false, err
	}
	rows, err := queries.Unembedded(ctx, store.UnembeddedParams{At: mark.IndexedAt, ID: mark.PassageID, Size: embedBatchSize})
	if err != nil || len(rows) == 0 {
		return false, err
	}
	vectors, err := s.Pool.EmbedWhatFits(ctx, choice, userID, db.Map(rows, func(row store.UnembeddedRow) model.Part {
		return model.Part{Kind: model.Context, Name: row.Source, Text: row.Body, Class: wire.DataClass(row.Class)}
	}))
	if err != nil {
		return false, err
	}
	return len(rows) == embedBatchSize, s.DB.Tx(ctx, userID, func(tx *db.Tx) error {
		last := rows[len(rows)-1]
		moved, err := store.New(tx).MoveEmbeddingMark(ctx, store.MoveEmbeddingMarkParams{Model: name, At: last.IndexedAt, ID: last.PassageID})
		for i := 0; i < len(rows) && moved > 0 && err == nil; i++ {
			if vectors[i] != nil {
				err = store.New(tx).AddVector(ctx, store.AddVectorParams{PassageID: rows[i].PassageID, IndexedAt: rows[i].IndexedAt, Signs: vector.Signs(vectors[i]), Vector: vectors[i]})
			}
		}
		return err
	})
}
