package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"

	"clark/server/core/artifact/internal/store"
	"clark/server/platform/document"
	"clark/server/wire"
)

// chunks reads a file's content, or what was derived from it, and holds one chunk at a time.
type chunks struct {
	fetch func(offset int64) (store.ChunkRow, error)
	held  store.ChunkRow
	err   error
}

func (s *Service) chunks(ctx context.Context, f File, derived bool) *chunks {
	queries := store.New(s.config.DB.As(f.row.UserID))
	return &chunks{fetch: func(offset int64) (store.ChunkRow, error) {
		return queries.Chunk(ctx, store.ChunkParams{ArtifactID: f.row.ArtifactID, Derived: derived, Start: offset})
	}}
}

func (c *chunks) holds(offset int64) bool {
	return offset >= c.held.Start && offset < c.held.Start+int64(len(c.held.Data))
}

// ReadAt is for one goroutine, and for offsets within the file.
func (c *chunks) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) && c.err == nil {
		if at := offset + int64(n); c.holds(at) {
			n += copy(p[n:], c.held.Data[at-c.held.Start:])
		} else if c.held, c.err = c.fetch(at); c.err == nil && !c.holds(at) {
			c.err = io.ErrUnexpectedEOF
		}
	}
	return n, c.err
}

// Open reads a file's content for as long as ctx lasts.
func (s *Service) Open(ctx context.Context, f File) *io.SectionReader {
	return io.NewSectionReader(s.chunks(ctx, f, false), 0, f.row.SizeBytes)
}

func (f File) hasText() bool {
	return f.Ref.Kind != wire.FileImage && f.Ref.Kind != wire.FileAudio && f.Ref.Kind != wire.FileVideo
}

func (f File) textBytes() int64 {
	if f.row.DerivedBytes > 0 {
		return f.row.DerivedBytes
	}
	return f.row.SizeBytes
}

// Text reads a file's text, in UTF-8.
func (s *Service) Text(ctx context.Context, f File) (*io.SectionReader, error) {
	switch {
	case !f.hasText():
		return nil, wire.Invalid("%q is %s, which is not a document", f.Ref.Name, f.Ref.MimeType)
	case f.Problem != "":
		return nil, wire.Invalid("%q cannot be read: %s", f.Ref.Name, f.Problem)
	}
	return io.NewSectionReader(s.chunks(ctx, f, f.row.DerivedBytes > 0), 0, f.textBytes()), nil
}

// Table returns the table in a file as a dataset, with notes on what was left out or assumed.
func (s *Service) Table(ctx context.Context, f File, options document.TableOptions) (_ wire.Dataset, notes []string, _ error) {
	var table document.Table
	err := s.parsers.run(ctx, f.row.UserID, func() (err error) {
		if !f.hasText() {
			return document.UnreadableError(fmt.Sprintf("it is %s", f.Ref.MimeType))
		}
		table, err = document.ReadTable(ctx, f.Ref.MimeType, s.Open(ctx, f), options)
		return err
	})
	if problem, ok := errors.AsType[document.UnreadableError](err); ok {
		err = wire.Invalid("%q cannot be read as a table: %s", f.Ref.Name, problem)
	}
	dataset := wire.Dataset{Name: f.Ref.Name, Rows: table.Rows}
	for _, name := range table.Columns {
		dataset.Columns = append(dataset.Columns, wire.Column{Key: name})
	}
	return dataset, table.Notes, err
}
