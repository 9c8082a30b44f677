package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"clark/server"
	"clark/server/feature/backup"
)

func (a *admin) backupCommand() *cobra.Command {
	var workspacesOnly bool
	cmd := a.standalone("backup FILE", "Save the database and this machine's workspaces", cobra.ExactArgs(1),
		func(ctx context.Context, config server.Config, args []string) (any, string, error) {
			saved, err := backUp(ctx, config, args[0], workspacesOnly)
			lines := []string{"Saved " + summarise(saved) + "."}
			if saved.Skipped > 0 {
				lines = append(append(lines, fmt.Sprintf("Files that could not be saved whole: %d", saved.Skipped)), saved.Faults...)
			}
			if saved.Database {
				lines = append(lines, "The secret key is not in the backup, which is of no use without it: keep a copy elsewhere.")
			}
			return saved, strings.Join(lines, "\n"), err
		})
	cmd.Flags().BoolVar(&workspacesOnly, "workspaces-only", false, "leave out the database, as on a runner's host")
	return cmd
}

// backUp writes a file whole or not at all, readable by its owner only.
func backUp(ctx context.Context, config server.Config, name string, workspacesOnly bool) (backup.Summary, error) {
	if _, err := os.Lstat(name); err == nil {
		return backup.Summary{}, fmt.Errorf("%s exists: give the backup another name", name)
	}
	file, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".partial-*")
	if err != nil {
		return backup.Summary{}, err
	}
	defer os.Remove(file.Name()) // It is gone once renamed.
	buffered := bufio.NewWriterSize(file, 256<<10)
	saved, err := server.Backup(ctx, config, buffered, workspacesOnly)
	if err := errors.Join(err, buffered.Flush(), file.Sync(), file.Close()); err != nil {
		return saved, err
	}
	return saved, os.Rename(file.Name(), name)
}

func (a *admin) restoreCommand() *cobra.Command {
	// A restore is not recorded: the trail is the backup's, and its key may not be here yet.
	return changing(never, a.standalone("restore FILE", "Restore a backup into a new data directory and an empty database", cobra.ExactArgs(1),
		func(ctx context.Context, config server.Config, args []string) (any, string, error) {
			file, err := os.Open(args[0])
			if err != nil {
				return nil, "", err
			}
			defer file.Close()
			done, err := server.Restore(ctx, config, file)
			text := "Restored " + summarise(done.Summary) + "."
			if done.NeedsKey {
				text += fmt.Sprintf("\nThe server will not start without the secret key that was in use at the backup: set CLARK_SECRET_KEY to it, or copy its secret.key into %s.", config.DataDir)
			}
			if done.Database {
				text += "\nPasskeys work only if the public URL has the same host name as before."
			}
			return done, text, err
		}))
}

func summarise(s backup.Summary) string {
	text := fmt.Sprintf("workspaces (%d) and their files (%d)", s.Workspaces, s.Files)
	if s.Database {
		return "the database, " + text
	}
	return text
}
