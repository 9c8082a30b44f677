package decision

import (
	"context"
	"strings"
	"time"

	"clark/db"
	"clark/server/core/pool"
	"clark/server/feature/decision/internal/store"
	"clark/server/platform/model"
	"clark/server/platform/redact"
	"clark/server/platform/vector"
	"clark/server/wire"
)

const (
	embedBatchSize = 64
	// embedPatience is how long a search waits for an embedding model.
	embedPatience = 2 * time.Second

	noteBehind  = "Some records are still being embedded, so they were searched only by their words."
	noteNoModel = "The embedding model did not answer, so only words were searched."
)

const shortlist = `
WITH shortlist AS MATERIALIZED (
	SELECT number FROM decision_vectors WHERE repository_id = $3 AND length(signs) = (SELECT length($1::text))
	ORDER BY bit_count(signs # (SELECT $1::text::varbit)) LIMIT $2
), candidates AS (
	SELECT found.* FROM shortlist, LATERAL (
		SELECT number AS id, vector FROM decision_vectors WHERE repository_id = $3 AND number = shortlist.number LIMIT 1) AS found
)`

// meaning is what an embedding model adds to a search.
type meaning struct {
	used    bool
	similar []vector.Match[int64]
	note    string
}

// byMeaning is unused if the person has no embedding model or it failed, since words alone still make a search.
func (s *Service) byMeaning(ctx context.Context, userID, repositoryID, query string) meaning {
	ctx, cancel := context.WithTimeout(ctx, embedPatience)
	defer cancel()
	m, err := s.nearest(ctx, userID, repositoryID, query)
	if m.note == noteBehind || err != nil {
		s.embedSoon(userID, repositoryID)
	}
	if err != nil {
		s.config.Log.WarnContext(ctx, "a search of decisions went without meaning", "user", userID, "error", err)
		return meaning{note: noteNoModel}
	}
	return m
}

// nearest first lets the vectors catch up by one batch.
func (s *Service) nearest(ctx context.Context, userID, repositoryID, query string) (m meaning, _ error) {
	choice, more, err := s.embedBatch(ctx, userID, repositoryID)
	if choice == nil || err != nil {
		return m, err
	}
	if more {
		m.note = noteBehind
	}
	query, _ = redact.Above(choice.Ceiling, query)
	wanted, err := s.config.Pool.EmbedWhatFits(ctx, choice, userID, []model.Part{{Kind: model.Context, Name: wire.SentMessage, Text: query}})
	if err != nil || wanted[0] == nil {
		return m, err
	}
	m.used = true
	m.similar, err = vector.Nearest[int64](ctx, s.config.DB.As(userID), wanted[0], maxRanked, shortlist, repositoryID)
	return m, err
}

// embedSoon gives vectors to all of a repository's records that lack one, in the background.
func (s *Service) embedSoon(userID, repositoryID string) {
	s.embedding.Add(userID+"/"+repositoryID, func(ctx context.Context) (err error) {
		for more := true; more && err == nil; {
			_, more, err = s.embedBatch(ctx, userID, repositoryID)
		}
		return err
	})
}

// embedBatch gives vectors to the next records, and starts over for a new model. It returns
// the model, which it looks up each time so that one that was removed gets no more.
func (s *Service) embedBatch(ctx context.Context, userID, repositoryID string) (_ *pool.Choice, more bool, _ error) {
	lineup, err := s.config.Pool.Lineup(ctx, s.config.DB.As(userID))
	if err != nil {
		return nil, false, err
	}
	choice, name, err := lineup.Embedder(ctx)
	if choice == nil {
		return nil, false, err
	}
	q := s.queries(userID)
	mark, err := q.EmbeddingMark(ctx, repositoryID)
	if db.NoRows(err) || err == nil && mark.Model != name {
		mark, err = store.EmbeddingMarkRow{}, q.StartEmbedding(ctx, store.StartEmbeddingParams{RepositoryID: repositoryID, Model: name})
	}
	if err != nil {
		return nil, false, err
	}
	rows, err := q.Unembedded(ctx, store.UnembeddedParams{RepositoryID: repositoryID, At: mark.LinkedAt, Number: mark.Number, Size: embedBatchSize})
	if err != nil || len(rows) == 0 {
		return choice, false, err
	}
	vectors, err := s.config.Pool.EmbedWhatFits(ctx, choice, userID, db.Map(rows, func(row store.UnembeddedRow) model.Part {
		text, _ := redact.Above(choice.Ceiling, strings.Join([]string{row.Title, row.Summary, row.Rationale, row.ReasonQuote}, "\n"))
		return model.Part{Kind: model.Context, Name: "decision", Text: text}
	}))
	if err != nil {
		return nil, false, err
	}
	err = s.config.DB.Tx(ctx, userID, func(tx *db.Tx) error {
		q, last := store.New(tx), rows[len(rows)-1]
		moved, err := q.MoveEmbeddingMark(ctx, store.MoveEmbeddingMarkParams{RepositoryID: repositoryID, Model: name, At: last.LinkedAt, Number: last.Number})
		for i := 0; i < len(rows) && moved > 0 && err == nil; i++ {
			if vectors[i] != nil {
				err = q.AddVector(ctx, store.AddVectorParams{
					RepositoryID: repositoryID, Number: rows[i].Number, LinkedAt: rows[i].LinkedAt, Signs: vector.Signs(vectors[i]), Vector: vectors[i],
				})
			}
		}
		return err
	})
	if db.Overtaken(err) { // One of them was linked anew meanwhile.
		return choice, true, nil
	}
	return choice, len(rows) == embedBatchSize, err
}
