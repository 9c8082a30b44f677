package db

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Together makes several statements of one person in one round trip and one transaction.
// Each function must make exactly one. The last one's is the first to run.
func (d *DB) Together(userID string, statements ...func(Querier) error) error {
	return d.behind(userSetting, userID).together(statements)
}

// Together makes several of the transaction's statements in one round trip, as DB.Together does.
func (t *Tx) Together(statements ...func(Querier) error) error {
	return sender(t.send).together(statements)
}

func (send sender) together(statements []func(Querier) error) error {
	g := &gathering{send: send, rest: statements}
	err := g.next()
	if g.results != nil {
		err = closeAfter(g.results, err)
	}
	return err
}

// gathering holds each function at its statement until the last has given its own.
type gathering struct {
	send    sender
	rest    []func(Querier) error
	queued  []*pgx.QueuedQuery
	results pgx.BatchResults
}

func (g *gathering) next() error {
	fn, before := g.rest[0], len(g.queued)
	g.rest = g.rest[1:]
	if err := fn(g); err != nil || len(g.queued) > before {
		return err
	}
	return errors.New("one of several functions made no statement")
}

// join returns once the results are positioned at this statement.
func (g *gathering) join(ctx context.Context, sql string, args []any) error {
	if g.results != nil {
		return errors.New("one of several functions made a second statement")
	}
	if g.queued = append(g.queued, queued(sql, args...)); len(g.rest) > 0 {
		return g.next()
	}
	slices.Reverse(g.queued)
	g.results = g.send(ctx, g.queued...)
	return nil
}

func (g *gathering) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := g.join(ctx, sql, args); err != nil {
		return nil, err
	}
	return g.results.Query()
}

func (g *gathering) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if err := g.join(ctx, sql, args); err != nil {
		return failedRow{err}
	}
	return g.results.QueryRow()
}

type failedRow struct{ err error }

func (r failedRow) Scan(...any) error { return r.err }

func (g *gathering) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if err := g.join(ctx, sql, args); err != nil {
		return pgconn.CommandTag{}, err
	}
	return g.results.Exec()
}
