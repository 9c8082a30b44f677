// Package search finds a person's messages, notes and files: by their words and, with
// an embedding model, by their meaning.
//
// The index follows what it covers in the background, and a search first takes in what
// it has missed. So a turn pays nothing for it, and a lost chore loses nothing.
package search

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"clark/auth"
	"clark/db"
	"clark/server/core/artifact"
	"clark/server/core/chat"
	"clark/server/core/pool"
	"clark/server/core/prefs"
	"clark/server/platform/chore"
	"clark/server/platform/terms"
	"clark/server/wire"
)

const (
	defaultResults = 10
	indexDelay     = 5 * time.Second
	// patience is how long a request waits for the index, or for an embedding model.
	patience = 2 * time.Second
)

// Config is what the service stands on.
type Config struct {
	DB        *db.DB
	Log       *slog.Logger
	Pool      *pool.Pool
	Artifacts *artifact.Service
}

// Service searches, and keeps the index. It must be closed.
type Service struct {
	Config
	chores *chore.Queue
	// indexing keeps background work to one connection and one core.
	indexing *semaphore.Weighted
}

// New returns the service.
func New(config Config) *Service {
	return &Service{Config: config, chores: chore.NewQueue(config.Log, "indexing", indexDelay), indexing: semaphore.NewWeighted(1)}
}

// Close ends the background work.
func (s *Service) Close() { s.chores.Close() }

// Hit is a passage that was found.
type Hit struct {
	wire.SearchResult
	PassageID string
	Text      string
	Class     wire.DataClass // Of the whole message, note or file.
}

// Found is a search's results, with their passages.
type Found struct {
	wire.SearchResults
	Hits []Hit

	wanted []string // The terms that snippets are cut around.
}

// Search answers a query in a request's body.
func (s *Service) Search(ctx context.Context, caller auth.Caller, in wire.SearchByBody) (wire.SearchResults, error) {
	found, err := s.Find(ctx, caller.UserID, "", in.Body)
	return found.SearchResults, err
}

// SearchByURL answers a query in a request's URL.
func (s *Service) SearchByURL(ctx context.Context, caller auth.Caller, in wire.SearchByURL) (wire.SearchResults, error) {
	return s.Search(ctx, caller, wire.SearchByBody{Body: wire.SearchQuery(in)})
}

// SearchToRead is Search with snippets for the eye, which have no marks of Markdown.
func (s *Service) SearchToRead(ctx context.Context, caller auth.Caller, query wire.SearchQuery) (wire.SearchResults, error) {
	found, err := s.Find(ctx, caller.UserID, "", query)
	for i, hit := range found.Hits {
		if inMarkdown(hit) {
			found.Results[i].Snippet = cmp.Or(snippet(prose(hit.Text), found.wanted), hit.Snippet)
		}
	}
	return found.SearchResults, err
}

// Find searches for a person, or for one of their runs.
func (s *Service) Find(ctx context.Context, userID, runID string, query wire.SearchQuery) (found Found, err error) {
	if strings.TrimSpace(query.Query) == "" {
		return found, wire.Invalid("the query must not be blank")
	}
	var (
		zone   *time.Location
		lineup pool.Lineup
	)
	err = s.DB.Together(userID,
		func(q db.Querier) (err error) { zone, err = prefs.Location(ctx, q); return err },
		func(q db.Querier) (err error) { lineup, err = s.Pool.Lineup(ctx, q); return err },
		func(q db.Querier) (err error) { found.IndexSize, err = chat.Count(ctx, q); return err })
	if err != nil {
		return found, err
	}
	if query.ConversationID != "" {
		if _, err := chat.ReadHeader(ctx, s.DB.As(userID), query.ConversationID); err != nil {
			return found, err
		}
	}
	if found.Indexing, err = s.CatchUp(ctx, userID); err != nil {
		return found, err
	}
	limit := cmp.Or(query.Limit, defaultResults)
	found.Searched, found.Temporal = splitTime(query.Query, time.Now().In(zone))
	scope := Scope{UserID: userID, RunID: runID, Lineup: lineup, Source: query.Source, ConversationID: query.ConversationID, period: found.Temporal}
	if err := s.fill(ctx, &found, scope, limit); err != nil || len(found.Hits) > 0 || found.Searched != "" || len(strings.Fields(query.Query)) > 1 {
		return found, err
	}
	// Nothing is from that day, so perhaps the word itself was meant.
	found.Searched, scope.period = query.Query, wire.Temporal{}
	return found, s.fill(ctx, &found, scope, limit)
}

func (s *Service) fill(ctx context.Context, found *Found, scope Scope, limit int) error {
	// Several passages can be of one whole.
	size := 2*limit + 20
	ranking, wanted, err := s.byWords(ctx, scope, found.Searched, size)
	if err != nil {
		return err
	}
	found.Mode = "lexical"
	if similar, used := s.byMeaning(ctx, scope, found.Searched); used {
		found.Mode, ranking = "hybrid", fuse(ranking, similar)
	}
	hits, err := s.read(ctx, scope.UserID, ranking)
	preferExact(hits, found.Searched)
	found.Hits, found.Truncated = hits[:min(limit, len(hits))], len(hits) > limit
	found.wanted = wanted
	for i, hit := range found.Hits {
		found.Hits[i].Snippet = snippet(hit.Text, wanted)
	}
	found.Results = db.Map(found.Hits, func(hit Hit) wire.SearchResult { return hit.SearchResult })
	return err
}

// Related returns the passages that have most to do with a message, best first. Unlike
// Find, it does not need them to hold all of its words, and does not catch up.
func (s *Service) Related(ctx context.Context, scope Scope, message string, limit int) ([]Hit, error) {
	ranking, err := s.withRarest(ctx, scope, terms.Telling(ends(message)), limit+limit/2)
	if err != nil {
		return nil, err
	}
	if similar, used := s.byMeaning(ctx, scope, message); used {
		ranking = fuse(ranking, similar)
	}
	hits, err := s.read(ctx, scope.UserID, ranking)
	return hits[:min(limit, len(hits))], err
}

// ends keeps the start and the end of a long message, which is where people ask.
func ends(message string) string {
	const kept = 500
	if len(message) <= 2*kept {
		return message
	}
	return strings.ToValidUTF8(message[:kept]+" "+message[len(message)-kept:], "")
}
