package private

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func start(t *testing.T, dir string) *Postgres {
	t.Helper()
	server, err := Start(t.Context(), Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func query(t *testing.T, server *Postgres, sql string) (result string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), server.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return string(results[len(results)-1].Rows[0][0])
}

func TestDataOutlivesEveryKindOfEnd(t *testing.T) {
	t.Parallel()
	// Longer than a socket's path may be, and under a parent that only its owner enters.
	dir := filepath.Join(t.TempDir(), strings.Repeat("a long name ", 12), "postgres")
	if err := os.MkdirAll(filepath.Join(dir, "staging", "left by an interrupted first start"), 0o700); err != nil {
		t.Fatal(err)
	}
	server := start(t, dir)
	if got := query(t, server, "CREATE TABLE kept AS SELECT 'word' AS word; SHOW listen_addresses"); got != "" {
		t.Errorf("it listens on %q", got)
	}
	if info, err := os.Stat(server.socketDir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's directory is %v, %v", info, err)
	}
	for name, end := range map[string]func(*Postgres) error{
		"stopped":      (*Postgres).Stop,
		"left running": func(*Postgres) error { return nil },
		"killed":       func(p *Postgres) error { return p.process.Signal(syscall.SIGKILL) },
	} {
		if url, running := Running(t.Context(), dir); !running || url != server.URL() {
			t.Errorf("Running: got %s, %v", url, running)
		}
		if err := end(server); err != nil {
			t.Fatal(name, err)
		}
		earlier := server
		server = start(t, dir)
		<-earlier.Exited()
		if got := query(t, server, "SELECT word FROM kept"); got != "word" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, running := Running(t.Context(), dir); running {
		t.Error("it still runs")
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if _, err := Start(t.Context(), Config{Dir: dir, Settings: []string{"no_such_setting=1"}}); err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "data", "PG_VERSION"), []byte("7\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Start(t.Context(), Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), "made by Postgres 7") {
		t.Errorf("got %v", err)
	}
}
