package search

import (
	"context"
	"strings"

	"clark/db"
	"clark/server/platform/model"
	"clark/server/platform/redact"
	"clark/server/platform/vector"
	"clark/server/wire"
)

const maxSimilar = 20

const shortlist = `
WITH shortlist AS MATERIALIZED (
	SELECT passage_id FROM passage_vectors AS known
	WHERE length(signs) = (SELECT length($1::text)) AND (NOT $3::boolean OR EXISTS (
		SELECT FROM passages WHERE passages.passage_id = known.passage_id AND $4::text IN ('', source) AND $5::text IN ('', conversation_id)
			AND created_at >= $6 AND created_at < $7 AND sequence < $8))
	ORDER BY bit_count(signs # (SELECT $1::text::varbit)) LIMIT $2
), candidates AS (
	SELECT found.* FROM shortlist, LATERAL (SELECT passage_id AS id, vector FROM passage_vectors WHERE passage_id = shortlist.passage_id LIMIT 1) AS found
)`

// byMeaning reports false if the person has no embedding model or it failed, since words
// alone still make a search.
func (s *Service) byMeaning(ctx context.Context, scope Scope, query string) (_ []ranked, used bool) {
	if scope.Lineup.Count(wire.ModelEmbedding) == 0 || strings.TrimSpace(query) == "" {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	wanted, err := s.vectorOf(ctx, scope, query)
	var similar []ranked
	if wanted != nil {
		similar, err = s.nearest(ctx, scope, wanted)
	}
	if err != nil {
		s.Log.WarnContext(ctx, "a search went without meaning", "user", scope.UserID, "error", err)
	}
	return similar, wanted != nil && err == nil
}

// vectorOf first lets the vectors catch up by one batch.
func (s *Service) vectorOf(ctx context.Context, scope Scope, query string) ([]float32, error) {
	choice, name, err := scope.Lineup.Embedder(ctx)
	if choice == nil {
		return nil, err
	}
	if more, err := s.embedBatch(ctx, scope.UserID, choice, name); more || err != nil {
		if s.Changed(scope.UserID); err != nil {
			return nil, err
		}
	}
	query, _ = redact.Above(choice.Ceiling, query) // Before it is cut, which could hide a shape.
	vectors, err := s.Pool.Embed(ctx, choice, scope.UserID, scope.RunID, []model.Part{{Kind: model.Context, Name: wire.SentMessage, Text: ends(query)}})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (s *Service) nearest(ctx context.Context, scope Scope, wanted []float32) ([]ranked, error) {
	since, until, before := scope.bounds()
	narrowed := scope.Source != "" || scope.ConversationID != "" || !since.IsZero()
	matches, err := vector.Nearest[string](ctx, s.DB.As(scope.UserID), wanted, maxSimilar, shortlist, narrowed, scope.Source, scope.ConversationID, since, until, before)
	return db.Map(matches, func(m vector.Match[string]) ranked { return ranked{PassageID: m.ID, Score: m.Similarity} }), err
}
