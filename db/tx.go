package db

import (
	"context"
	"fmt"
	"hash/fnv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Tx is a transaction that sees and writes one person's rows. It begins, and takes
// its lock, in the round trip of its first statement.
type Tx struct {
	UserID string

	pool    *pgxpool.Pool
	options pgx.TxOptions
	setUp   *pgx.QueuedQuery
	tx      pgx.Tx // Nil until it has begun.

	afterCommit []func()
	afterFail   []func()
}

// Tx runs fn in a transaction of one person, and commits if it returns nil.
func (d *DB) Tx(ctx context.Context, userID string, fn func(*Tx) error) error {
	return d.transact(ctx, userID, pgx.TxOptions{}, set(userSetting, userID), fn)
}

// LockedTx is Tx after taking the person's lock of that name, which is held until
// the transaction ends. Taking it before any row lock rules out deadlocks.
func (d *DB) LockedTx(ctx context.Context, userID, lock string, fn func(*Tx) error) error {
	key := fnv.New64a()
	key.Write([]byte(userID + "/" + lock))
	locking := queued("SELECT set_config($1, $2, true), pg_advisory_xact_lock($3)", userSetting, userID, int64(key.Sum64()>>1))
	return d.transact(ctx, userID, pgx.TxOptions{}, locking, fn)
}

// Snapshot runs fn in a read-only transaction whose queries all see one moment.
func (d *DB) Snapshot(ctx context.Context, userID string, fn func(*Tx) error) error {
	return d.transact(ctx, userID, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, set(userSetting, userID), fn)
}

func (d *DB) transact(ctx context.Context, userID string, options pgx.TxOptions, setUp *pgx.QueuedQuery, fn func(*Tx) error) error {
	if !ValidID(userID) {
		return fmt.Errorf("begin a transaction: %q is not a user id", userID)
	}
	tx := &Tx{UserID: userID, pool: d.pool, options: options, setUp: setUp}
	afterwards := &tx.afterFail // Also after a panic.
	defer func() {
		for _, fn := range *afterwards {
			fn()
		}
	}()
	defer func() {
		if tx.tx != nil {
			_ = tx.tx.Rollback(ctx) // It has ended, or else its connection is closed.
		}
	}()
	err := fn(tx)
	if err == nil && tx.tx != nil {
		err = tx.tx.Commit(ctx)
	}
	if err == nil {
		afterwards = &tx.afterCommit
	}
	return err
}

func (t *Tx) send(ctx context.Context, statements ...*pgx.QueuedQuery) pgx.BatchResults {
	batch := &pgx.Batch{}
	if t.tx != nil {
		return pipeline(ctx, t.tx, batch, statements)
	}
	batch.BeginTx(t.options)
	batch.QueuedQueries = append(batch.QueuedQueries, t.setUp)
	results := pipeline(ctx, t.pool, batch, statements)
	t.tx = results.Tx()
	return results
}

// AfterFail runs fn unless the transaction is known to have committed.
func (t *Tx) AfterFail(fn func()) { t.afterFail = append(t.afterFail, fn) }

// AfterCommit runs fn once the transaction has committed, and never if it fails.
func (t *Tx) AfterCommit(fn func()) { t.afterCommit = append(t.afterCommit, fn) }

// AcrossTenants runs the statements that fn makes on t as the system role. After an
// error the transaction must not go on.
func (t *Tx) AcrossTenants(ctx context.Context, fn func() error) error {
	if _, err := t.Exec(ctx, "SET LOCAL ROLE "+systemRole); err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	_, err := t.Exec(ctx, "SET LOCAL ROLE "+tenantRole)
	return err
}

// Pgx is the driver's transaction, for the job queue.
func (t *Tx) Pgx(ctx context.Context) (_ pgx.Tx, err error) {
	if t.tx == nil {
		err = t.send(ctx).Close()
	}
	return t.tx, err
}

// Exec implements Querier.
func (t *Tx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if t.tx == nil && len(args) > 0 { // Without any it may be several statements, which a pipeline does not take.
		return sender(t.send).Exec(ctx, sql, args...)
	}
	begun, err := t.Pgx(ctx)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	return begun.Exec(ctx, sql, storable(args)...)
}

// Query implements Querier.
func (t *Tx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if t.tx == nil {
		return sender(t.send).Query(ctx, sql, args...)
	}
	return t.tx.Query(ctx, sql, storable(args)...)
}

// QueryRow implements Querier.
func (t *Tx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if t.tx == nil {
		return sender(t.send).QueryRow(ctx, sql, args...)
	}
	return t.tx.QueryRow(ctx, sql, storable(args)...)
}
