package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Together makes two reads of one person in one round trip. Each function must make
// exactly one Query, and second reads its rows before first does.
func (d *DB) Together(userID string, first, second func(Querier) error) error {
	one := statements{pool: d.pool, setting: "clark.user_id", value: userID}
	return first(querying{one, func(_ context.Context, firstSQL string, firstArgs []any) (pgx.Rows, error) {
		var results pgx.BatchResults
		err := second(querying{one, func(ctx context.Context, sql string, args []any) (pgx.Rows, error) {
			batch := one.batch(sql, args)
			batch.Queue(firstSQL, storable(firstArgs)...)
			results = one.sendBatch(ctx, batch)
			return results.Query()
		}})
		if results == nil {
			return nil, errors.Join(err, errors.New("the second of two reads made no query"))
		}
		if err != nil {
			return nil, closeAfter(results, err)
		}
		return lastRows(results)
	}})
}

// querying hands Query to a function.
type querying struct {
	Querier
	query func(ctx context.Context, sql string, args []any) (pgx.Rows, error)
}

func (q querying) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return q.query(ctx, sql, args)
}
