package db_test

import (
	"errors"
	"slices"
	"testing"

	"clark/db"
	"clark/db/dbtest"
)

func TestATransactionIsWholeHoweverItBegins(t *testing.T) {
	t.Parallel()
	ctx, database := t.Context(), dbtest.Open(t, dbtest.URL(t))
	rename := func(q db.Querier) error {
		_, err := q.Exec(ctx, "UPDATE users SET name = $1", "renamed")
		return err
	}
	for name, begin := range map[string]func(*db.Tx) error{
		"with the write": func(*db.Tx) error { return nil },
		"with several statements in one text": func(tx *db.Tx) error {
			_, err := tx.Exec(ctx, "SELECT 1; SELECT 2")
			return err
		},
		"with statements together": func(tx *db.Tx) error { return tx.Together(rename, rename) },
		"through the driver": func(tx *db.Tx) error {
			driver, err := tx.Pgx(ctx)
			if err != nil {
				return err
			}
			return rename(driver)
		},
	} {
		for want, outcome := range map[string]error{"renamed": nil, "test": errors.New("undo it")} {
			userID, committed := dbtest.AddUser(t, database), false
			err := database.LockedTx(ctx, userID, "lock", func(tx *db.Tx) error {
				tx.AfterCommit(func() { committed = true })
				if err := errors.Join(begin(tx), rename(tx)); err != nil {
					return err
				}
				if locks := texts(t, tx, "SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"); len(locks) != 1 {
					t.Errorf("begun %s, it holds the locks %v", name, locks)
				}
				return outcome
			})
			if got := texts(t, database.As(userID), "SELECT name FROM users"); !errors.Is(err, outcome) || committed != (outcome == nil) || !slices.Equal(got, []string{want}) {
				t.Errorf("begun %s, it left %v and %v, want %s", name, got, err, want)
			}
		}
	}
}

func TestAFailedFirstStatementFailsTheTransaction(t *testing.T) {
	t.Parallel()
	ctx, database := t.Context(), dbtest.Open(t, dbtest.URL(t))
	// Postgres refuses the first divisor, and the second never reaches it.
	for _, divisor := range []any{0, struct{}{}} {
		userID := dbtest.AddUser(t, database)
		err := database.Tx(ctx, userID, func(tx *db.Tx) error {
			tx.AfterCommit(func() { t.Error("it committed") })
			_, _ = tx.Exec(ctx, "SELECT 1 / $1::integer", divisor)
			_, _ = tx.Exec(ctx, "UPDATE users SET name = $1", "renamed")
			return nil
		})
		if got := texts(t, database.As(userID), "SELECT name FROM users"); err == nil || got[0] != "test" {
			t.Errorf("after a division by %v it left %v and %v", divisor, got, err)
		}
	}
}
