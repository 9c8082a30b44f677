// Package vector finds the stored embeddings that are nearest to another, with pgvector
// or without, in memory that does not grow with their number.
//
// A table keeps each vector's signs beside it. A query shortlists rows by how few of those
// differ, which reads a thirty-second of what the vectors would, and compares only them.
package vector

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"clark/db"
)

const (
	minSimilarity = 0.3

	// pgvector compares where the vectors are, so it can afford a longer list.
	scannedVectors  = 400
	pgvectorVectors = 2000
)

// Match is a row that is near, by the cosine of its vector.
type Match[ID any] struct {
	ID         ID
	Similarity float64
}

// Signs spells a bit string with one bit for each dimension.
func Signs(vector []float32) string {
	bits := make([]byte, len(vector))
	for i, value := range vector {
		if bits[i] = '0'; value > 0 {
			bits[i] = '1'
		}
	}
	return string(bits)
}

// Nearest returns the most similar rows, best first. shortlist is a WITH clause that defines
// candidates(id, vector), from the wanted signs as $1, how many to take as $2, and then args.
// It should use $1 only in subqueries, or a prepared plan works on it again for each row.
// It is no generated query, since sqlc knows neither bit strings nor pgvector.
func Nearest[ID any](ctx context.Context, q db.Querier, wanted []float32, most int, shortlist string, args ...any) (best []Match[ID], _ error) {
	var installed bool
	if err := q.QueryRow(ctx, "SELECT to_regtype('vector') IS NOT NULL").Scan(&installed); err != nil {
		return nil, err
	}
	var (
		found  Match[ID]
		vector []float32
	)
	args = append([]any{Signs(wanted), scannedVectors}, args...)
	measure, into := "vector", []any{&found.ID, &vector}
	if installed {
		args[1], into[1] = pgvectorVectors, &found.Similarity
		args = append(args, wanted)
		measure = fmt.Sprintf("1 - (vector::vector <=> (SELECT $%d::real[]::vector))", len(args))
	}
	rows, err := q.Query(ctx, shortlist+" SELECT id, "+measure+" FROM candidates", args...)
	if err != nil {
		return nil, err
	}
	_, err = pgx.ForEachRow(rows, into, func() error {
		if !installed {
			found.Similarity = cosine(wanted, vector)
		}
		if found.Similarity >= minSimilarity {
			at, _ := slices.BinarySearchFunc(best, found, func(a, b Match[ID]) int { return cmp.Compare(b.Similarity, a.Similarity) })
			best = slices.Insert(best, at, found)[:min(len(best)+1, most)]
		}
		return nil
	})
	return best, err
}

// cosine is NaN for a vector of zeros.
func cosine(a, b []float32) float64 {
	var product, aSquares, bSquares float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		product, aSquares, bSquares = product+x*y, aSquares+x*x, bSquares+y*y
	}
	return product / math.Sqrt(aSquares*bSquares)
}
