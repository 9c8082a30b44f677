package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Owner is a connection as the database's own user, for work on the database as a
// whole. Opening it migrates nothing.
type Owner struct {
	conn   *pgx.Conn
	config *pgxpool.Config
}

// OpenOwner connects to the database at url.
func OpenOwner(ctx context.Context, url string) (*Owner, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	return &Owner{conn, config}, nil
}

// Close ends the connection, and with it a transaction that was not committed.
func (o *Owner) Close() error { return o.conn.Close(context.Background()) }

// Querier runs statements on the connection.
func (o *Owner) Querier() Querier { return o.conn }

// Identity says what a database holds.
type Identity struct {
	Schema int64 `json:"schema"` // Zero before the first migration.
	// Keys are the fingerprints of the secret keys that it needs. There are none before the first start.
	Keys []string `json:"keys"`
}

// Identify reads that from any version of the schema.
func (o *Owner) Identify(ctx context.Context) (id Identity, err error) {
	var migrated bool
	err = o.conn.QueryRow(ctx, "SELECT to_regclass('goose_db_version') IS NOT NULL AND to_regclass('installation') IS NOT NULL").Scan(&migrated)
	if err != nil || !migrated {
		return id, err
	}
	err = o.conn.QueryRow(ctx, `SELECT (SELECT max(version_id) FROM goose_db_version), ARRAY(
		SELECT value FROM installation, json_each_text(to_json(installation)) WHERE key LIKE '%key\_fingerprint' AND value IS NOT NULL)`).Scan(&id.Schema, &id.Keys)
	return id, err
}

// Facts are what bears on whether Postgres can serve Clark.
type Facts struct {
	Identity
	Version         int      // The major one.
	Unsafe          []string // Settings that are off, and let a crash lose what was committed.
	FreeConnections int
	PoolSize        int // Of one node.
	MayCreateTables bool
	MayCreateRoles  bool
	MissingRoles    []string // Those that do not exist, or are not granted to the user.
	BypassingRoles  []string
	Unguarded       []string // Tables of people's rows that do not force row security.
	// Skew is how far the database's clock is from this machine's, at the least.
	Skew time.Duration
}

const readFacts = `
SELECT current_setting('server_version_num')::int / 10000,
	ARRAY(SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit', 'full_page_writes') AND setting = 'off' ORDER BY 1),
	current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - (SELECT sum(numbackends)::int FROM pg_stat_database),
	coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
	(SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user),
	ARRAY(SELECT name FROM unnest($1::text[]) AS name LEFT JOIN pg_roles ON rolname = name WHERE NOT coalesce(pg_has_role(oid, 'USAGE'), false)),
	ARRAY(SELECT rolname::text FROM pg_roles WHERE rolname = ANY ($1) AND (rolsuper OR rolbypassrls)),
	ARRAY(SELECT relname::text FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
		WHERE attname = 'user_id' AND relkind = 'r' AND pg_table_is_visible(pg_class.oid) AND NOT (relrowsecurity AND relforcerowsecurity) ORDER BY 1),
	clock_timestamp()`

// Inspect gathers the facts, and changes nothing.
func (o *Owner) Inspect(ctx context.Context) (f Facts, err error) {
	var clock time.Time
	before := time.Now()
	err = o.conn.QueryRow(ctx, readFacts, []string{tenantRole, systemRole}).Scan(
		&f.Version, &f.Unsafe, &f.FreeConnections, &f.MayCreateTables, &f.MayCreateRoles, &f.MissingRoles, &f.BypassingRoles, &f.Unguarded, &clock)
	if err != nil {
		return f, err
	}
	f.Skew, f.PoolSize = max(0, before.Sub(clock), time.Until(clock)), int(o.config.MaxConns)
	f.Identity, err = o.Identify(ctx)
	return f, err
}
