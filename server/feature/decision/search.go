package decision

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"clark/auth"
	"clark/db"
	"clark/server/feature/decision/internal/store"
	"clark/server/platform/terms"
	"clark/server/platform/vector"
	"clark/server/wire"
)

const (
	// maxWords of a query count, and maxCandidates records for each, so that a search's cost has a bound.
	maxWords      = 16
	maxCandidates = 200
	// A word is common if maxCandidates of this many records have it.
	sampledRecords = 1000
	indexedPaths   = 20
	// maxRanked records by words meet as many by meaning.
	maxRanked = 40
)

func termsOf(row store.Decision) string {
	texts := append([]string{row.Title, row.Summary, row.Rationale, row.ReasonQuote}, row.Paths[:min(len(row.Paths), indexedPaths)]...)
	return terms.Vector(strings.Join(texts, "\n"), row.RepositoryID)
}

// Search returns the records that have most of a query's words, rare ones counting for more.
// With an embedding model, their meaning counts as much.
func (s *Service) Search(ctx context.Context, caller auth.Caller, in wire.SearchDecisions) (wire.FoundDecisions, error) {
	r, err := s.project(ctx, caller.UserID, in.Project)
	if err != nil {
		return wire.FoundDecisions{}, err
	}
	found := wire.FoundDecisions{Project: r.Name, Query: in.Query, Mode: "lexical", Results: []wire.DecisionRecord{}}
	words := terms.Telling(in.Query)
	if len(words) == 0 {
		words = terms.Wanted(in.Query)
	}
	if len(words) == 0 {
		return found, nil
	}
	if len(words) > maxWords {
		words, found.Note = words[:maxWords], "The query is long, so only its first words were looked for."
	}
	q, limit := s.queries(caller.UserID), cmp.Or(in.Limit, defaultLimit)
	meant, size := s.byMeaning(ctx, caller.UserID, r.RepositoryID, in.Query), limit+1
	if found.Note = cmp.Or(meant.note, found.Note); meant.used {
		size = maxRanked
	}
	best, err := bestOf(ctx, q, r.RepositoryID, sorted(db.Map(words, terms.Word)), size)
	if err != nil {
		return found, err
	}
	if meant.used {
		found.Mode, best = "hybrid", blend(best, meant.similar)
	}
	best, found.More = first(best, limit)
	found.Results, err = records(ctx, q, r.RepositoryID, db.Map(best, func(row store.BestOfRow) int64 { return row.Number }))
	for i, record := range found.Results {
		score := best[slices.IndexFunc(best, func(row store.BestOfRow) bool { return row.Number == record.ID })].Score
		found.Results[i].Score = math.Round(score*1e4) / 1e4
	}
	return found, err
}

// blend scores each record by the mean of its share of the words and its similarity.
func blend(byWords []store.BestOfRow, similar []vector.Match[int64]) []store.BestOfRow {
	all := db.Map(byWords, func(row store.BestOfRow) store.BestOfRow {
		return store.BestOfRow{Number: row.Number, Score: row.Score / 2}
	})
	for _, match := range similar {
		i := slices.IndexFunc(all, func(row store.BestOfRow) bool { return row.Number == match.ID })
		if i < 0 {
			i, all = len(all), append(all, store.BestOfRow{Number: match.ID})
		}
		all[i].Score += match.Similarity / 2
	}
	slices.SortStableFunc(all, func(a, b store.BestOfRow) int { return cmp.Compare(b.Score, a.Score) })
	return all
}

// candidates finds records that have all of the words, and only if those are too few, ones that have some.
// It counts, up to maxCandidates, the records with each word that it had to look for by itself.
func candidates(ctx context.Context, q *store.Queries, repositoryID string, words []string, limit int) (numbers []int64, counts map[string]float64, err error) {
	counts = map[string]float64{}
	enough := func(queries ...string) bool {
		var matches []store.MatchingRow
		matches, err = q.Matching(ctx, store.MatchingParams{RepositoryID: repositoryID, Queries: queries, Most: maxCandidates})
		for _, match := range matches {
			numbers = append(numbers, match.Number)
			counts[match.Wanted]++
		}
		numbers = sorted(numbers)
		return err != nil || len(numbers) >= limit
	}
	if enough(terms.All(words...)) || len(words) == 1 {
		return numbers, counts, err
	}
	// A common word is slow to look up and says little, so those are looked for together.
	common, err := q.CommonWords(ctx, store.CommonWordsParams{RepositoryID: repositoryID, Words: words, Sample: sampledRecords, Least: maxCandidates})
	if err != nil {
		return nil, nil, err
	}
	for _, word := range common {
		counts[word] = maxCandidates
	}
	rare := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(common, word) })
	if !enough(rare...) && len(common) > 0 && !enough(terms.All(common...)) {
		enough(terms.Any(common...))
	}
	return numbers, counts, err
}

func bestOf(ctx context.Context, q *store.Queries, repositoryID string, words []string, limit int) ([]store.BestOfRow, error) {
	numbers, counts, err := candidates(ctx, q, repositoryID, words, limit)
	if err != nil || len(numbers) == 0 {
		return nil, err
	}
	weights, total := db.Map(words, func(word string) float64 { return math.Log(1 + maxCandidates/max(1, counts[word])) }), 0.0
	for _, weight := range weights {
		total += weight
	}
	return q.BestOf(ctx, store.BestOfParams{
		RepositoryID: repositoryID, Limit: int32(limit), Words: words, AnyWord: terms.Any(words...),
		Weights: db.Map(weights, func(weight float64) float64 { return weight / total }),
		Numbers: numbers,
	})
}
