package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// statements pipelines each statement behind a transaction-local setting. The
// two share an implicit transaction, so the setting cannot outlive the statement.
type statements struct {
	pool           *pgxpool.Pool
	setting, value string
}

// send leaves the results positioned at the caller's statement. A failure so far
// is repeated by the next read.
func (s statements) send(ctx context.Context, sql string, args []any) pgx.BatchResults {
	return s.sendBatch(ctx, s.batch(sql, args))
}

func (s statements) batch(sql string, args []any) *pgx.Batch {
	batch := &pgx.Batch{}
	batch.Queue("SELECT set_config($1, $2, true)", s.setting, storableText(s.value))
	batch.Queue(sql, storable(args)...)
	return batch
}

func (s statements) sendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	results := s.pool.SendBatch(ctx, batch)
	_, _ = results.Exec()
	return results
}

func (s statements) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	results := s.send(ctx, sql, args)
	tag, err := results.Exec()
	return tag, closeAfter(results, err)
}

func (s statements) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return lastRows(s.send(ctx, sql, args))
}

// lastRows returns the next statement's rows, which close the batch.
func lastRows(results pgx.BatchResults) (pgx.Rows, error) {
	rows, err := results.Query()
	if err != nil {
		return nil, closeAfter(results, err)
	}
	return &batchRows{Rows: rows, results: results}, nil
}

func (s statements) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return batchRow{s.send(ctx, sql, args)}
}

// closeAfter ends the implicit transaction, whose commit can fail too.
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
