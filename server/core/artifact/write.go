package artifact

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"

	"clark/db"
	"clark/server/core/artifact/internal/store"
	"clark/server/core/chat"
	"clark/server/platform/document"
	"clark/server/platform/media"
	"clark/server/wire"
)

const (
	chunkBytes = 256 << 10

	// Of one person.
	maxHeldBytes  = 1 << 30
	maxFiles      = 10_000
	maxUnfinished = 16

	storageLock = "artifacts"
)

// Draft describes a file that is about to be written.
type Draft struct {
	UserID, ConversationID string
	Name, Source           string
	// Type, if set, must agree with the bytes.
	Type string

	sourceDetail string
	vet          func(media.Info) error // Refuses a file before anything else does.
}

// Store keeps all of a file or nothing.
func (s *Service) Store(ctx context.Context, draft Draft, content io.Reader) (_ File, err error) {
	f, room, err := s.begin(ctx, draft)
	if err != nil {
		return File{}, err
	}
	defer func() {
		if err != nil { // If this fails too, a later upload clears it away.
			_ = store.New(s.config.DB.As(draft.UserID)).Abandon(context.WithoutCancel(ctx), f.Ref.ArtifactID)
		}
	}()
	likely := f.row.MediaType
	for chunk := new(bytes.Buffer); ; chunk.Reset() {
		if _, err := chunk.ReadFrom(io.LimitReader(content, chunkBytes)); err != nil {
			return File{}, err
		}
		if chunk.Len() == 0 {
			return s.finalize(ctx, f, draft.vet)
		}
		if likely == "" {
			likely = likelyType(chunk.Bytes())
		}
		size := f.row.SizeBytes + int64(chunk.Len())
		if err := cmp.Or(checkSize(likely, size), room.admit(size)); err != nil {
			return File{}, err
		}
		if err := s.append(ctx, &f, chunk.Bytes()); err != nil {
			return File{}, err
		}
	}
}

// likelyType picks the size limit from a file's start. An MP4 may say only at its end that it is a video.
func likelyType(start []byte) string {
	if bytes.Index(start, []byte("ftyp")) == 4 {
		return media.MP4Video
	}
	return media.Sniff(io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start)))).Type
}

func (s *Service) begin(ctx context.Context, draft Draft) (f File, left room, _ error) {
	declared, err := declaredType(draft.Type)
	draft.Name = strayMarks.Replace(draft.Name)
	refusal := cmp.Or(checkName(draft.Name), err)
	prefix := "art"
	if draft.Source == wire.SourceAttachment {
		prefix = "att"
	}
	err = s.config.DB.LockedTx(ctx, draft.UserID, storageLock, func(tx *db.Tx) (err error) {
		if _, err := chat.ReadHeader(ctx, tx, draft.ConversationID); err != nil || refusal != nil {
			return cmp.Or(err, refusal)
		}
		if err := store.New(tx).Abandon(ctx, ""); err != nil {
			return err
		}
		switch left, err = s.room(ctx, tx); {
		case err != nil:
			return err
		case left.Files >= maxFiles:
			return wire.Conflict(wire.CodeAttachmentQuota, "you have reached the limit of %d files: delete some under Artifacts", maxFiles)
		case left.Unfinished >= maxUnfinished:
			return wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "at most %d files are written at once", maxUnfinished).After(0)
		}
		row, err := store.New(tx).Begin(ctx, store.BeginParams{
			ArtifactID: db.NewID(prefix), ConversationID: draft.ConversationID, Source: draft.Source, SourceDetail: draft.sourceDetail,
			Name: draft.Name, MediaType: declared,
		})
		f = fileOf(row)
		return err
	})
	return f, left, err
}

// room is what a person holds, and may hold.
type room struct {
	store.HeldRow
	stored, storageMiB int64 // Of files and messages together. No MiB is no limit.
}

func (s *Service) room(ctx context.Context, tx *db.Tx) (left room, _ error) {
	limits, err := s.config.Quotas.Limits(ctx, tx, tx.UserID)
	if left.storageMiB = limits.StorageMiB; err == nil && left.storageMiB > 0 {
		left.stored, err = chat.StoredBytes(ctx, tx)
	}
	if err == nil {
		left.HeldRow, err = store.New(tx).Held(ctx)
	}
	return left, err
}

func (r room) admit(size int64) error {
	const advice = "has no room for this file: delete some under Artifacts"
	switch {
	case r.Bytes+size > maxHeldBytes:
		return wire.Conflict(wire.CodeAttachmentQuota, "your %d GiB of files "+advice, maxHeldBytes>>30)
	case r.storageMiB > 0 && r.stored+size > r.storageMiB<<20:
		return wire.Conflict(wire.CodeAttachmentQuota, "your quota of %d MiB "+advice, r.storageMiB)
	}
	return nil
}

func changedMeanwhile() error {
	return wire.Conflict(wire.CodeArtifactOffset, "the file was changed or deleted while it was being written")
}

func (s *Service) append(ctx context.Context, f *File, data []byte) error {
	rows, err := store.New(s.config.DB.As(f.row.UserID)).AddChunk(ctx, store.AddChunkParams{ArtifactID: f.row.ArtifactID, Start: f.row.SizeBytes, Data: data})
	if err == nil && rows == 0 {
		return changedMeanwhile()
	}
	f.row.SizeBytes += int64(len(data))
	*f = fileOf(f.row)
	return err
}

func (s *Service) finalize(ctx context.Context, f File, vet func(media.Info) error) (File, error) {
	facts, derived, err := s.inspect(ctx, f, vet)
	if err != nil {
		return File{}, err
	}
	size := facts.SizeBytes + facts.DerivedBytes
	err = s.config.DB.LockedTx(ctx, f.row.UserID, storageLock, func(tx *db.Tx) error {
		left, err := s.room(ctx, tx)
		if err := cmp.Or(err, left.admit(size)); err != nil {
			return err
		}
		// The conversation's row first, as deleting it takes them.
		if err := chat.Tally(ctx, tx, f.ConversationID, int(size), 0); err != nil {
			return err
		}
		row, err := store.New(tx).Finalize(ctx, facts)
		if db.NoRows(err) {
			return changedMeanwhile()
		}
		f = fileOf(row)
		start := 0
		for chunk := range slices.Chunk(derived, document.MaxPictureBytes) { // So that a picture is one chunk.
			if err == nil {
				err = store.New(tx).AddDerived(ctx, store.AddDerivedParams{ArtifactID: row.ArtifactID, Start: int64(start), Data: chunk})
			}
			start += len(chunk)
		}
		return err
	})
	return f, err
}

// inspect learns all that is kept about a file. One that cannot be read is kept too, with the reason.
func (s *Service) inspect(ctx context.Context, f File, vet func(media.Info) error) (facts store.FinalizeParams, derived []byte, err error) {
	stored := s.chunks(ctx, f, false)
	content, digest := io.NewSectionReader(stored, 0, f.row.SizeBytes), sha256.New()
	info := media.Sniff(content)
	if err = stored.err; err == nil && vet != nil {
		err = vet(info)
	}
	if err != nil {
		return facts, nil, err
	}
	mediaType, err := settleType(f.row.Name, f.row.MediaType, info.Type)
	if err := cmp.Or(err, checkSize(mediaType, f.row.SizeBytes)); err != nil {
		return facts, nil, err
	}
	if _, err := io.Copy(digest, content); err != nil {
		return facts, nil, err
	}
	facts = store.FinalizeParams{
		ArtifactID: f.row.ArtifactID, SizeBytes: f.row.SizeBytes, MediaType: mediaType, Sha256: hex.EncodeToString(digest.Sum(nil)), Seconds: info.Seconds,
	}
	if kind := formatOf(mediaType).kind; kind == wire.FileAudio || kind == wire.FileVideo {
		return facts, nil, nil
	}
	var reading document.Reading
	err = s.parsers.run(ctx, f.row.UserID, func() (err error) {
		reading, err = document.Read(ctx, mediaType, content)
		return err
	})
	if problem, ok := errors.AsType[document.UnreadableError](err); ok {
		facts.Problem, err = wire.Reveal(string(problem)), nil
	}
	facts.Width, facts.Height, facts.Pages = int32(reading.Width), int32(reading.Height), int32(reading.Pages)
	facts.DerivedBytes, facts.Truncated = int64(len(reading.Data)), reading.Truncated
	return facts, reading.Data, err
}
