// Package db opens Postgres, migrates it and keeps tenants apart.
//
// Every connection runs as clark_tenant, a role that row-level security confines
// to the person named for the transaction, so queries do not mention user_id.
// The few that must cross tenants run as clark_system, which is granted only the
// tables and columns that they need.
package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"clark/server/wire"
)

const (
	tenantRole = "clark_tenant"
	systemRole = "clark_system"

	defaultConnections = 24
)

// Querier runs SQL. It is what generated queries take.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// DB is a node's pool of connections.
type DB struct {
	pool  *pgxpool.Pool
	queue *queue
}

// Open migrates the database at url and connects to it.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, config.Copy(), KnownSchema()); err != nil {
		return nil, err
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		readTimesAsUTC(conn)
		// The timeout frees the locks of a node that froze inside a transaction.
		_, err := conn.Exec(ctx, "SET ROLE "+tenantRole+"; SET idle_in_transaction_session_timeout = '5s'; SET jit = off")
		return err
	}
	return connect(ctx, config)
}

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	return config, nil
}

func connect(ctx context.Context, config *pgxpool.Config) (*DB, error) {
	waiters := &queue{}
	config.ConnConfig.Tracer = waiters
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	return &DB{pool: pool, queue: waiters}, nil
}

// Close waits for connections in use and closes the pool.
func (d *DB) Close() { d.pool.Close() }

// Ping reports whether Postgres answers.
func (d *DB) Ping(ctx context.Context) error { return d.pool.Ping(ctx) }

// Pool is the pool itself, for the job queue. It sees no tenant's rows.
func (d *DB) Pool() *pgxpool.Pool { return d.pool }

// As runs single statements as one person, each in one round trip.
func (d *DB) As(userID string) Querier { return d.behind(userSetting, userID) }

// Shared runs single statements on the tables that belong to nobody.
func (d *DB) Shared() Querier { return d.As("") }

// AcrossTenants runs single statements as the system role.
func (d *DB) AcrossTenants() Querier { return d.behind("role", systemRole) }

// Reserve opens a second pool of one connection, for work that must not wait
// behind requests. The caller closes it.
func (d *DB) Reserve(ctx context.Context) (*DB, error) {
	config := d.pool.Config()
	config.MinConns, config.MaxConns = 0, 1
	return connect(ctx, config)
}

// NoRows reports that a query for one row found none.
func NoRows(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// OrNotFound turns a missing row into the refusal for a missing noun.
func OrNotFound(err error, noun string) error {
	if NoRows(err) {
		return wire.NotFound(noun)
	}
	return err
}

// Removed turns the result of deleting one row by id into a reply.
func Removed(rows int64, err error, noun string) (wire.Removed, error) {
	if err == nil && rows == 0 {
		err = wire.NotFound(noun)
	}
	return wire.Removed{Removed: err == nil}, err
}

// Overtaken reports that a transaction lost to another, which deleted a row that it
// pointed at or deadlocked with it.
func Overtaken(err error) bool {
	const missingKey, deadlock = "23503", "40P01"
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (pgErr.Code == missingKey || pgErr.Code == deadlock)
}

// Unavailable reports that err came from Postgres being down or full, or ending the
// session, so that the same request may succeed later.
func Unavailable(err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		const stalledInTransaction = "25P03"
		class := pgErr.Code[:2]
		return class == "08" || class == "53" || class == "57" || pgErr.Code == stalledInTransaction
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[*net.OpError](err)
	return unreachable || broken || errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, io.ErrUnexpectedEOF)
}
