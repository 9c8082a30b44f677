package server_test

import (
	"bytes"
	"strings"
	"testing"

	"clark/db"
	"clark/db/dbtest"
	"clark/server"
	"clark/server/feature/doctor"
)

// ordinaryDatabase returns an empty database whose owner cannot bypass row security.
func ordinaryDatabase(t *testing.T) string {
	t.Helper()
	url, owner := dbtest.EmptyURL(t), db.NewID("owner")
	conn := dbtest.Superuser(t, url)
	if _, err := conn.Exec(t.Context(), "CREATE ROLE "+owner+" LOGIN IN ROLE clark_tenant, clark_system; ALTER DATABASE "+conn.Config().Database+" OWNER TO "+owner); err != nil {
		t.Fatal(err)
	}
	return strings.Replace(url, "clark@", owner+"@", 1)
}

func TestABackupIsRestoredElsewhere(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(*testing.T) string{
		"as a superuser":       func(t *testing.T) string { t.Helper(); return dbtest.EmptyURL(t) },
		"as an ordinary owner": ordinaryDatabase,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := database(t)
			a := act(t, allowLoopback, func(config *server.Config) { config.DatabaseURL = source })
			a.useOwnModel()
			ask(t, a.person, a.conversation, "a tab\t, a \\N and\na second line: xin chào")
			a.result(command("mkdir src && echo kept > src/file && ln -s src/file link"))
			card := a.approval(a.do(command("git push || echo went on")))
			said := strings.Join(transcript(timelineOf(t, a.person, a.conversation, "")), "\n")
			var archive bytes.Buffer
			if saved, err := server.Backup(t.Context(), a.node.Config, &archive, false); err != nil || saved.Files != 2 || saved.Skipped != 0 {
				t.Fatalf("saved %+v: %v", saved, err)
			}
			restore := func(config server.Config, content []byte) error {
				_, err := server.Restore(t.Context(), config, bytes.NewReader(content))
				return err
			}
			a.node.Stop()

			target := server.Config{DataDir: t.TempDir(), DatabaseURL: database(t)}
			wantFailure(t, restore(server.Config{DataDir: t.TempDir(), DatabaseURL: source}, archive.Bytes()), "database is not empty")
			wantFailure(t, restore(server.Config{DataDir: a.node.Config.DataDir, DatabaseURL: target.DatabaseURL}, archive.Bytes()), "workspaces is not empty")
			wantFailure(t, restore(target, archive.Bytes()[:archive.Len()-3]), "cut short")
			if done, err := server.Restore(t.Context(), target, &archive); err != nil || !done.NeedsKey {
				t.Fatalf("restored %+v: %v", done, err)
			}

			a.node = a.node.Restart(func(config *server.Config) { config.DataDir, config.DatabaseURL = target.DataDir, target.DatabaseURL })
			a.browser = samePasskey(a.node, a.browser)
			a.person = a.browser.Client
			signIn(t, a.browser)
			if got := strings.Join(transcript(timelineOf(t, a.person, a.conversation, "")), "\n"); got != said {
				t.Errorf("the conversation was\n%s\nand is\n%s", said, got)
			}
			wantText(t, a.ended(a.decide(card, granting(card))), "went on")
			wantText(t, a.result(command("echo more >> src/file && test -L link && cat link")), "own model", "kept\nmore")
			wantFinding(t, server.Examine(t.Context(), a.node.Config), "row security", doctor.Passed, "")
			a.prune()
		})
	}
}

func TestARunnersWorkspacesAreRestoredAlone(t *testing.T) {
	t.Parallel()
	a := act(t)
	a.result(command("echo kept > file"))
	var archive bytes.Buffer
	if _, err := server.Backup(t.Context(), server.Config{DataDir: a.node.Config.DataDir}, &archive, true); err != nil {
		t.Fatal(err)
	}
	elsewhere := t.TempDir()
	if done, err := server.Restore(t.Context(), server.Config{DataDir: elsewhere}, &archive); err != nil || done.Database || done.NeedsKey {
		t.Fatalf("restored %+v: %v", done, err)
	}
	a.node = a.node.Restart(func(config *server.Config) { config.DataDir = elsewhere })
	a.restart()
	wantText(t, a.result(readFile("file")), "kept")
}
