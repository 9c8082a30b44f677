package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// userSetting names the person whom row-level security lets through.
const userSetting = "clark.user_id"

// sender sends statements in one round trip, and leaves the results positioned at the
// first of them. A failure so far is repeated by the next read.
type sender func(context.Context, ...*pgx.QueuedQuery) pgx.BatchResults

// behind sends statements behind a setting. They share an implicit transaction, so the
// setting cannot outlive them.
func (d *DB) behind(setting, value string) sender {
	return func(ctx context.Context, statements ...*pgx.QueuedQuery) pgx.BatchResults {
		return pipeline(ctx, d.pool, &pgx.Batch{QueuedQueries: []*pgx.QueuedQuery{set(setting, value)}}, statements)
	}
}

func queued(sql string, args ...any) *pgx.QueuedQuery {
	return &pgx.QueuedQuery{SQL: sql, Arguments: storable(args)}
}

// set holds until the transaction ends.
func set(setting, value string) *pgx.QueuedQuery {
	return queued("SELECT set_config($1, $2, true)", setting, value)
}

type batcher interface {
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// pipeline sends statements behind what a batch holds already, and passes over the results of that.
func pipeline(ctx context.Context, to batcher, batch *pgx.Batch, statements []*pgx.QueuedQuery) pgx.BatchResults {
	preamble := batch.Len()
	batch.QueuedQueries = append(batch.QueuedQueries, statements...)
	results := to.SendBatch(ctx, batch)
	for range preamble {
		_, _ = results.Exec()
	}
	return results
}

func (send sender) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	results := send(ctx, queued(sql, args...))
	tag, err := results.Exec()
	return tag, closeAfter(results, err)
}

func (send sender) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return lastRows(send(ctx, queued(sql, args...)))
}

// lastRows returns the next statement's rows, which close the batch.
func lastRows(results pgx.BatchResults) (pgx.Rows, error) {
	rows, err := results.Query()
	if err != nil {
		return nil, closeAfter(results, err)
	}
	return &batchRows{Rows: rows, results: results}, nil
}

func (send sender) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return batchRow{send(ctx, queued(sql, args...))}
}

// closeAfter ends the round trip, and with it any implicit transaction, whose commit can fail too.
func closeAfter(results pgx.BatchResults, err error) error {
	if closeErr := results.Close(); err == nil {
		return closeErr
	}
	return err
}

type batchRow struct{ results pgx.BatchResults }

func (r batchRow) Scan(dest ...any) error {
	return closeAfter(r.results, r.results.QueryRow().Scan(dest...))
}

type batchRows struct {
	pgx.Rows
	results pgx.BatchResults
	err     error
}

func (r *batchRows) Next() bool {
	if r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *batchRows) Close() {
	if r.results != nil {
		r.Rows.Close()
		r.err = closeAfter(r.results, r.Rows.Err())
		r.results = nil
	}
}

func (r *batchRows) Err() error { return r.err }

func readTimesAsUTC(conn *pgx.Conn) {
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
}
