package db

import (
	"context"
	"fmt"
	"hash/fnv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Tx is a transaction that sees and writes one person's rows.
type Tx struct {
	UserID string

	tx          pgx.Tx
	afterCommit []func()
	afterFail   []func()
}

// Tx runs fn in a transaction of one person, and commits if it returns nil.
func (d *DB) Tx(ctx context.Context, userID string, fn func(*Tx) error) error {
	return d.transact(ctx, userID, "BEGIN", "", fn)
}

// LockedTx is Tx after taking the person's lock of that name, which is held until
// the transaction ends. Taking it before any row lock rules out deadlocks.
func (d *DB) LockedTx(ctx context.Context, userID, lock string, fn func(*Tx) error) error {
	key := fnv.New64a()
	key.Write([]byte(userID + "/" + lock))
	return d.transact(ctx, userID, "BEGIN", fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", key.Sum64()>>1), fn)
}

// Snapshot runs fn in a read-only transaction whose queries all see one moment.
func (d *DB) Snapshot(ctx context.Context, userID string, fn func(*Tx) error) error {
	return d.transact(ctx, userID, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "", fn)
}

func (d *DB) transact(ctx context.Context, userID, begin, lock string, fn func(*Tx) error) error {
	// The id is spliced in so that the whole preamble takes one round trip.
	if !ValidID(userID) {
		return fmt.Errorf("begin a transaction: %q is not a user id", userID)
	}
	options := pgx.TxOptions{BeginQuery: begin + "; SET LOCAL clark.user_id = '" + userID + "'; " + lock}
	tx := &Tx{UserID: userID}
	afterwards := &tx.afterFail // Also after a panic.
	defer func() {
		for _, fn := range *afterwards {
			fn()
		}
	}()
	err := pgx.BeginTxFunc(ctx, d.pool, options, func(inner pgx.Tx) error {
		tx.tx = inner
		return fn(tx)
	})
	if err == nil {
		afterwards = &tx.afterCommit
	}
	return err
}

// AfterFail runs fn unless the transaction is known to have committed.
func (t *Tx) AfterFail(fn func()) { t.afterFail = append(t.afterFail, fn) }

// AfterCommit runs fn once the transaction has committed, and never if it fails.
func (t *Tx) AfterCommit(fn func()) { t.afterCommit = append(t.afterCommit, fn) }

// AcrossTenants runs the statements that fn makes on t as the system role. After an
// error the transaction must not go on.
func (t *Tx) AcrossTenants(ctx context.Context, fn func() error) error {
	if _, err := t.tx.Exec(ctx, "SET LOCAL ROLE "+systemRole); err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	_, err := t.tx.Exec(ctx, "SET LOCAL ROLE "+tenantRole)
	return err
}

// Pgx is the driver's transaction, for the job queue.
func (t *Tx) Pgx() pgx.Tx { return t.tx }

// Exec implements Querier.
func (t *Tx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return t.tx.Exec(ctx, sql, storable(args)...)
}

// Query implements Querier.
func (t *Tx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return t.tx.Query(ctx, sql, storable(args)...)
}

// QueryRow implements Querier.
func (t *Tx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return t.tx.QueryRow(ctx, sql, storable(args)...)
}
