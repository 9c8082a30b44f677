package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"clark/db"
	"clark/server/feature/backup"
	"clark/server/platform/sandbox"
)

// Backup writes the database and the data directory's workspaces, or those alone. It
// works beside a running server, and neither migrates nor needs the secret key.
func Backup(ctx context.Context, config Config, w io.Writer, workspacesOnly bool) (_ backup.Summary, err error) {
	dir, s := dataDir(config.DataDir), &stores{}
	defer func() { err = errors.Join(err, s.close()) }()
	var database *db.Owner
	if workspacesOnly {
		if _, err := os.Stat(dir.path(workspacesDir)); err != nil {
			return backup.Summary{}, fmt.Errorf("%s holds no workspaces: give the runner's --data-dir", dir)
		}
	} else {
		url, err := s.locate(ctx, config)
		if err != nil {
			return backup.Summary{}, err
		}
		if database, err = s.openOwner(ctx, url); err != nil {
			return backup.Summary{}, err
		}
	}
	runnerID, _ := os.ReadFile(dir.path(runnerFile)) // Only a built-in runner has one.
	manifest := backup.Manifest{Version: Version(), RunnerID: strings.TrimSpace(string(runnerID))}
	return backup.Save(ctx, w, manifest, database, dir.path(workspacesDir))
}

// Restored is the result of restoring a backup.
type Restored struct {
	backup.Summary
	// NeedsKey says that the secret key at hand, if there is one, is not the backup's.
	NeedsKey bool `json:"needsKey"`
}

// Restore reads a backup into a data directory and a database that no server has used.
func Restore(ctx context.Context, config Config, r io.Reader) (done Restored, err error) {
	archive, err := backup.OpenArchive(r)
	if err != nil {
		return done, err
	}
	dir := dataDir(config.DataDir)
	unlock, err := dir.lock()
	if err != nil {
		return done, err
	}
	s := &stores{closers: []func() error{unlock}}
	defer func() { err = errors.Join(err, s.close()) }()
	var database *db.Owner
	if archive.Database != nil {
		url := config.DatabaseURL
		if url == "" {
			if url, err = s.startPrivate(ctx, config); err != nil {
				return done, err
			}
		}
		if database, err = s.openOwner(ctx, url); err != nil {
			return done, err
		}
		keys, err := dir.vault(config, false)
		done.NeedsKey = err != nil || !keys.Has(archive.Database.Keys...)
	}
	if done.Summary, err = archive.Restore(ctx, database, dir.path(workspacesDir), sandbox.Owner()); err != nil || archive.RunnerID == "" {
		return done, err
	}
	return done, dir.write(runnerFile, []byte(archive.RunnerID+"\n"))
}

func (s *stores) openOwner(ctx context.Context, url string) (*db.Owner, error) {
	owner, err := db.OpenOwner(ctx, url)
	if err == nil {
		s.closers = append(s.closers, owner.Close)
	}
	return owner, err
}
