package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"clark/db"
)

const maxManifest = 1 << 20

var (
	errNotBackup = errors.New("the file is not a backup that clark admin backup wrote, or its start is damaged")
	errDamaged   = errors.New("the backup is damaged or cut short, so nothing was restored")
)

// Archive is a backup that is being read.
type Archive struct {
	Manifest
	stream  *gzip.Reader
	entries *tar.Reader
}

// OpenArchive reads a backup's manifest.
func OpenArchive(r io.Reader) (*Archive, error) {
	stream, err := gzip.NewReader(r)
	if err != nil {
		return nil, errNotBackup
	}
	a := &Archive{stream: stream, entries: tar.NewReader(stream)}
	header, err := a.entries.Next()
	if err != nil || header.Name != manifestEntry || json.NewDecoder(io.LimitReader(a.entries, maxManifest)).Decode(&a.Manifest) != nil {
		return nil, errNotBackup
	}
	if a.Format > backupFormat {
		return nil, fmt.Errorf("the backup has format %d and this release knows only %d: restore it with a newer release of Clark", a.Format, backupFormat)
	}
	if a.Format < 1 || a.RunnerID != "" && !db.ValidID(a.RunnerID) || a.Database != nil && a.Database.Schema < 1 {
		return nil, errNotBackup
	}
	return a, nil
}

// Restore fills a database that no server has used, if the backup has one, and a folder
// that holds no workspaces. It keeps nothing unless the whole backup is sound. The files
// are given to owner, or with -1, to this process's user.
func (a *Archive) Restore(ctx context.Context, database *db.Owner, workspaces string, owner int) (_ Summary, err error) {
	present, err := os.ReadDir(workspaces)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Summary{}, err
	}
	for _, entry := range present {
		if !strings.HasPrefix(entry.Name(), ".") {
			return Summary{}, fmt.Errorf("%s is not empty: restore into a new --data-dir", workspaces)
		}
	}
	staging := workspaces + ".restoring"
	if err := removeTree(staging); err != nil {
		return Summary{}, err
	}
	files, err := newUnpacker(staging, owner)
	if err != nil {
		return Summary{}, err
	}
	if err := errors.Join(a.load(ctx, database, files), files.close()); err != nil {
		return Summary{}, errors.Join(err, removeTree(staging))
	}
	if err := errors.Join(removeTree(workspaces), os.Rename(staging, workspaces)); err != nil {
		return Summary{}, fmt.Errorf("all is restored, but %s has yet to be renamed to %s: %w", staging, workspaces, err)
	}
	files.summary.Database = a.Database != nil
	return files.summary, nil
}

func (a *Archive) load(ctx context.Context, database *db.Owner, files *unpacker) (err error) {
	var rows *db.Load
	if a.Database != nil {
		if rows, err = database.BeginLoad(ctx, *a.Database); err != nil {
			return err
		}
	}
	err = a.unpack(ctx, rows, files)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Only the checksum at the very end tells damage from any other fault.
	if _, damage := io.Copy(io.Discard, a.stream); damage != nil {
		return fmt.Errorf("%w: %w", errDamaged, damage)
	}
	if err != nil {
		return err
	}
	if err := files.leaveTo(1); err != nil || rows == nil {
		return err
	}
	return rows.Commit(ctx)
}

func (a *Archive) unpack(ctx context.Context, rows *db.Load, files *unpacker) error {
	for ctx.Err() == nil {
		header, err := a.entries.Next()
		if err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		switch chunk, ofTable := strings.CutPrefix(header.Name, tablePrefix); {
		case header.Name == endEntry:
			return nil
		case ofTable && rows != nil:
			err = rows.Rows(ctx, path.Dir(chunk), a.entries)
		default:
			err = files.add(header, a.entries)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// removeTree removes a folder even if some within it are read-only.
func removeTree(dir string) error {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) //nolint:gosec // If it fails, so does the removal.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
