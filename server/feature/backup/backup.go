// Package backup saves an installation's database and workspaces as one archive, and restores them.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"clark/db"
)

// A backup is a tar archive under gzip, whose checksum finds damage. In order, it holds
// the manifest, chunks of tables, the workspaces, and an entry that marks its end.
const (
	backupFormat   = 1
	manifestEntry  = "clark-backup.json"
	tablePrefix    = "database/"
	workspacesName = "workspaces"
	endEntry       = "end"
)

// Manifest says what a backup is of.
type Manifest struct {
	Format    int          `json:"format"`
	Version   string       `json:"version"`
	CreatedAt time.Time    `json:"createdAt"`
	RunnerID  string       `json:"runnerId,omitempty"` // Of the built-in runner whose workspaces these are.
	Database  *db.Contents `json:"database,omitempty"` // Nil for workspaces alone.
}

// Summary counts what was saved or restored.
type Summary struct {
	Database   bool `json:"database"`
	Workspaces int  `json:"workspaces"`
	Files      int  `json:"files"`
	// Skipped counts the files that could not be saved, and Faults names the first of them.
	Skipped int      `json:"skipped"`
	Faults  []string `json:"faults,omitempty"`
}

// Save writes a database, unless that is nil, and the folder of workspaces.
func Save(ctx context.Context, w io.Writer, manifest Manifest, database *db.Owner, workspaces string) (Summary, error) {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
	s := &saver{archive: tar.NewWriter(compressed), summary: Summary{Database: database != nil}}
	manifest.Format, manifest.CreatedAt = backupFormat, time.Now().UTC()
	put := func(name string, content []byte) error {
		err := s.archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600, ModTime: manifest.CreatedAt})
		if err == nil {
			_, err = s.archive.Write(content)
		}
		return err
	}
	putManifest := func() error {
		encoded, err := json.Marshal(manifest)
		return errors.Join(err, put(manifestEntry, encoded))
	}

	var err error
	if chunk := 0; database == nil {
		err = putManifest()
	} else {
		err = database.Dump(ctx, func(contents db.Contents) error {
			manifest.Database = &contents
			return putManifest()
		}, func(table string, rows []byte) error {
			chunk++
			return put(fmt.Sprintf("%s%s/%06d", tablePrefix, table, chunk), rows)
		})
	}
	if err != nil {
		return s.summary, err
	}
	if err := s.workspaces(ctx, workspaces); err != nil {
		return s.summary, err
	}
	return s.summary, errors.Join(put(endEntry, nil), s.archive.Close(), compressed.Close())
}
