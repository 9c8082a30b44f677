package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Load is a dump on its way into a database. Nothing of it is there until Commit.
type Load struct {
	owner   *Owner
	tables  []Table
	restore []string // Statements that put back what was lifted for the load.
}

// COPY does not work under row security, and rows arrive in no order that suits their
// foreign keys. So both are lifted within the transaction, as are triggers.
const liftGuards = `
WITH mine AS (SELECT oid, oid::regclass AS name, relforcerowsecurity FROM pg_class WHERE oid IN (SELECT quote_ident(t)::regclass FROM unnest($1::text[]) AS t))
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname), format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(c.oid)), 1
	FROM mine JOIN pg_constraint AS c ON conrelid = mine.oid AND contype = 'f'
UNION ALL SELECT format('ALTER TABLE %s DISABLE TRIGGER USER', name), format('ALTER TABLE %s ENABLE TRIGGER USER', name), 2 FROM mine
UNION ALL SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', name), format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', name), 3 FROM mine WHERE relforcerowsecurity
UNION ALL SELECT format('DELETE FROM %s', name), format('ANALYZE %s', name), 4 FROM mine
ORDER BY 3`

// BeginLoad gives a database that no server has used the schema of a dump.
func (o *Owner) BeginLoad(ctx context.Context, contents Contents) (*Load, error) {
	if known := KnownSchema(); contents.Schema > known {
		return nil, fmt.Errorf("the backup has schema %d and this release knows only %d: restore it with a newer release of Clark", contents.Schema, known)
	}
	if _, err := o.requireUnused(ctx, contents.Schema); err != nil {
		return nil, err
	}
	if err := migrate(ctx, o.config.Copy(), contents.Schema); err != nil {
		return nil, err
	}
	// The lock keeps a node from starting on the database meanwhile.
	if _, err := o.conn.Exec(ctx, fmt.Sprintf("BEGIN%s; SELECT pg_advisory_xact_lock(%d); LOCK installation", transferSettings, migrationLock)); err != nil {
		return nil, err
	}
	tables, err := o.requireUnused(ctx, contents.Schema)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(tables, contents.Tables, func(a, b Table) bool { return a.Name == b.Name && slices.Equal(a.Columns, b.Columns) }) {
		return nil, fmt.Errorf("the backup's tables are not those of schema %d: restore it with the release that made it", contents.Schema)
	}
	load := &Load{owner: o, tables: tables}
	return load, load.lift(ctx)
}

func (o *Owner) requireUnused(ctx context.Context, schema int64) ([]Table, error) {
	id, err := o.Identify(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := o.tables(ctx)
	if len(id.Keys) > 0 || id.Schema > schema || id.Schema == 0 && len(tables) > 0 {
		return nil, errors.New("the database is not empty: restore into a new database, or a new --data-dir")
	}
	return tables, err
}

func (l *Load) lift(ctx context.Context) error {
	rows, err := l.owner.conn.Query(ctx, liftGuards, Map(l.tables, func(t Table) string { return t.Name }))
	if err != nil {
		return err
	}
	defer rows.Close()
	var lifts []string
	for rows.Next() {
		var lift, restore string
		if err := rows.Scan(&lift, &restore, nil); err != nil {
			return err
		}
		lifts, l.restore = append(lifts, lift), append(l.restore, restore)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_, err = l.owner.conn.Exec(ctx, strings.Join(lifts, ";"))
	return err
}

// Rows adds what Dump emitted for a table.
func (l *Load) Rows(ctx context.Context, table string, rows io.Reader) error {
	i := slices.IndexFunc(l.tables, func(t Table) bool { return t.Name == table })
	if i < 0 {
		return fmt.Errorf("the backup has rows for %q, which is not one of its tables", table)
	}
	name, columns := l.tables[i].quoted()
	if _, err := l.owner.conn.PgConn().CopyFrom(ctx, rows, fmt.Sprintf("COPY %s (%s) FROM STDIN", name, columns)); err != nil {
		return fmt.Errorf("restore %s: %w", table, err)
	}
	return nil
}

// Commit checks every foreign key, and keeps the rows.
func (l *Load) Commit(ctx context.Context) error {
	_, err := l.owner.conn.Exec(ctx, strings.Join(l.restore, ";")+"; COMMIT")
	return err
}
