// Package dbtest gives each test a migrated database of its own, in one real
// Postgres for the whole test binary.
package dbtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"clark/db"
	"clark/db/private"
)

const template = "migrated"

var (
	dir    string
	server *private.Postgres
	start  = sync.OnceValue(startServer)
)

// Main runs the tests and then stops Postgres. Call it from TestMain.
func Main(m *testing.M) {
	m.Run() // Its status is the program's once TestMain, and what that deferred, has returned.
	if server != nil {
		if err := errors.Join(server.Stop(), os.RemoveAll(dir)); err != nil {
			fmt.Fprintln(os.Stderr, "stop Postgres:", err)
			os.Exit(1)
		}
	}
}

func startServer() (err error) {
	ctx := context.Background()
	if dir, err = os.MkdirTemp("", "clark-test-"); err != nil {
		return err
	}
	server, err = private.Start(ctx, private.Config{
		Dir: dir, Settings: []string{"fsync=off", "full_page_writes=off", "max_connections=400"},
	})
	if err != nil {
		return err
	}
	if err := administer(ctx, "CREATE DATABASE "+template); err != nil {
		return err
	}
	database, err := db.Open(ctx, urlOf(template))
	if err == nil {
		database.Close()
	}
	return err
}

func urlOf(name string) string {
	return strings.Replace(server.URL(), "/postgres?", "/"+name+"?", 1)
}

func administer(ctx context.Context, sql string) error {
	conn, err := pgx.Connect(ctx, server.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// URL returns the address of a new, migrated database.
func URL(t testing.TB) string { t.Helper(); return create(t, template) }

// EmptyURL returns the address of a new database with no tables.
func EmptyURL(t testing.TB) string { t.Helper(); return create(t, "template0") }

func create(t testing.TB, from string) string {
	t.Helper()
	if err := start(); err != nil {
		t.Fatal(err)
	}
	name := db.NewID("test")
	if err := administer(t.Context(), "CREATE DATABASE "+name+" TEMPLATE "+from); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := administer(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	return urlOf(name)
}

// Open connects to the database at url until the test ends.
func Open(t testing.TB, url string) *db.DB {
	t.Helper()
	database, err := db.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(database.Close)
	return database
}

// Superuser connects past row-level security, to inspect or to stage a fault.
func Superuser(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// AddUser inserts a person and returns their id.
func AddUser(t testing.TB, database *db.DB) string {
	t.Helper()
	userID := db.NewID("usr")
	if _, err := database.As(userID).Exec(t.Context(), "INSERT INTO users (name, admin) VALUES ('test', false)"); err != nil {
		t.Fatal(err)
	}
	return userID
}
