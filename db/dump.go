package db

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
)

// chunkSize is about how much of a table a dump holds in memory.
const chunkSize = 4 << 20

// Contents describes a dump.
type Contents struct {
	Identity
	Tables []Table `json:"tables"`
}

// Table names a table's columns, in the order of its rows' fields.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`

	confined bool // Row security shows this connection one person at a time.
}

func (t Table) quoted() (name, columns string) {
	names := Map(t.Columns, func(column string) string { return pgx.Identifier{column}.Sanitize() })
	return pgx.Identifier{t.Name}.Sanitize(), strings.Join(names, ", ")
}

// Jobs and leases are left out: a node gives each run that has neither a new job.
const lastingTables = `
SELECT relname::text, row_security_active(oid), ARRAY(
	SELECT attname::text FROM pg_attribute WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum)
FROM pg_class AS class
WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
	AND relname NOT LIKE 'river\_%' AND relname NOT IN ('goose_db_version', 'node_leases', 'node_keys')
ORDER BY 1`

func (o *Owner) tables(ctx context.Context) ([]Table, error) {
	rows, _ := o.conn.Query(ctx, lastingTables) // CollectRows returns the error.
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (t Table, err error) {
		err = row.Scan(&t.Name, &t.confined, &t.Columns)
		return t, err
	})
}

func (o *Owner) texts(ctx context.Context, sql string, args ...any) ([]string, error) {
	rows, _ := o.conn.Query(ctx, sql, args...) // CollectRows returns the error.
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// A dump reads the same under any server's settings, and takes as long as it takes.
const transferSettings = `; SET LOCAL client_encoding = 'UTF8'; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres';
	SET LOCAL extra_float_digits = 3; SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0`

// Dump reads the database as it is at one moment, while nodes go on writing. It calls
// begin, and then emit with whole rows in the text form of COPY.
func (o *Owner) Dump(ctx context.Context, begin func(Contents) error, emit func(table string, rows []byte) error) (err error) {
	if _, err := o.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"+transferSettings); err != nil {
		return err
	}
	var contents Contents
	if contents.Identity, err = o.Identify(ctx); err != nil {
		return err
	}
	if len(contents.Keys) == 0 {
		return errors.New("no server has used this database, so there is nothing to back up")
	}
	if contents.Tables, err = o.tables(ctx); err != nil {
		return err
	}
	// A migration, unlike a write, waits until the dump has ended.
	names := Map(contents.Tables, func(t Table) string { return pgx.Identifier{t.Name}.Sanitize() })
	if _, err := o.conn.Exec(ctx, "LOCK "+strings.Join(names, ", ")+" IN ACCESS SHARE MODE"); err != nil {
		return err
	}
	if err := begin(contents); err != nil {
		return err
	}
	for _, table := range contents.Tables {
		out := &chunks{emit: func(rows []byte) error { return emit(table.Name, rows) }}
		if err := o.dumpTable(ctx, table, out); err != nil {
			return fmt.Errorf("save %s: %w", table.Name, err)
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	_, err = o.conn.Exec(ctx, "COMMIT")
	return err
}

func (o *Owner) dumpTable(ctx context.Context, table Table, out io.Writer) error {
	name, columns := table.quoted()
	if !table.confined {
		_, err := o.conn.PgConn().CopyTo(ctx, out, fmt.Sprintf("COPY %s (%s) TO STDOUT", name, columns))
		return err
	}
	ofOne := fmt.Sprintf("COPY (SELECT %s FROM %s WHERE user_id = current_user_id()) TO STDOUT", columns, name)
	for last := ""; ; {
		people, err := o.texts(ctx, "SELECT user_id FROM users WHERE user_id > $1 ORDER BY 1 LIMIT 1000", last)
		if err != nil || len(people) == 0 {
			return err
		}
		for _, last = range people {
			if _, err := o.conn.Exec(ctx, "SELECT set_config('clark.user_id', $1, true)", last); err != nil {
				return err
			}
			if _, err := o.conn.PgConn().CopyTo(ctx, out, ofOne); err != nil {
				return err
			}
		}
	}
}

// chunks gathers rows, each of which ends with its only newline.
type chunks struct {
	rows []byte
	emit func([]byte) error
}

func (c *chunks) Write(data []byte) (int, error) {
	if c.rows = append(c.rows, data...); len(c.rows) < chunkSize || !bytes.HasSuffix(data, []byte("\n")) {
		return len(data), nil
	}
	return len(data), c.flush()
}

func (c *chunks) flush() error {
	rows := c.rows
	if c.rows = c.rows[:0]; len(rows) == 0 {
		return nil
	}
	return c.emit(rows)
}
