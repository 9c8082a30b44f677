// Package artifact keeps files: those that a person attaches, and those that Clark makes
// or fetches. Each belongs to a conversation, and goes with it.
//
// A file is written to Postgres in chunks and then finalized: its type is sniffed, what a
// model reads of it is worked out once, and it is counted against the person's storage.
// Content is streamed in and out a chunk at a time.
package artifact

import (
	"cmp"
	"context"
	"net/http"

	"clark/auth"
	"clark/db"
	"clark/server/core/artifact/internal/store"
	"clark/server/core/chat"
	"clark/server/core/usage"
	"clark/server/wire"
)

// Config is what the service stands on.
type Config struct {
	DB     *db.DB
	Chat   *chat.Service
	Quotas *usage.Quotas
	// MediaOrigins are those that audio may be fetched from, as ParseOrigins gives them.
	MediaOrigins []string
}

// Service keeps files.
type Service struct {
	config  Config
	parsers *parsers
}

// New returns the service.
func New(config Config) *Service { return &Service{config, newParsers()} }

// File is a stored file.
type File struct {
	wire.Artifact
	row store.Artifact
}

func fileOf(row store.Artifact) File {
	f := File{row: row, Artifact: wire.Artifact{
		Ref: wire.ArtifactRef{
			V: 1, ArtifactID: row.ArtifactID, Kind: formatOf(row.MediaType).kind, MimeType: row.MediaType, SizeBytes: row.SizeBytes, Name: row.Name,
		},
		ConversationID: row.ConversationID, Source: row.Source, DurationSeconds: row.Seconds,
		Width: int(row.Width), Height: int(row.Height), Pages: int(row.Pages), Problem: row.Problem, CreatedAt: row.CreatedAt,
	}}
	if row.Finalized {
		f.Ref.Digest = "sha256:" + row.Sha256
	}
	if row.Source == wire.SourceWeb {
		f.SourceOrigin = row.SourceDetail
	}
	return f
}

// Reference is how a widget names the file.
func (f File) Reference() string {
	if f.Source == wire.SourceAttachment {
		return "attachment:" + f.Ref.ArtifactID
	}
	return "artifact:" + f.Ref.ArtifactID
}

// Attachment is the file as a message holds it.
func (f File) Attachment() wire.AttachmentRef {
	return wire.AttachmentRef{
		AttachmentID: f.Ref.ArtifactID, Filename: f.Ref.Name, Mime: f.Ref.MimeType, Kind: f.Ref.Kind,
		SizeBytes: f.Ref.SizeBytes, SHA256: f.row.Sha256, BlobRef: f.Reference(), Problem: f.Problem,
	}
}

// Block places the file in a message.
func (f File) Block() wire.Block {
	return wire.Block{Type: wire.BlockAttachment, Attachment: new(f.Attachment())}
}

func notFound() error {
	return wire.Refuse(http.StatusNotFound, wire.CodeArtifactNotFound, "there is no such file")
}

func (s *Service) load(ctx context.Context, userID, id string) (File, error) {
	row, err := store.New(s.config.DB.As(userID)).Artifact(ctx, id)
	if db.NoRows(err) {
		err = notFound()
	}
	return fileOf(row), err
}

func (f File) requireFinalized() error {
	if !f.row.Finalized {
		return wire.Conflict(wire.CodeArtifactNotFinalized, "the file is still being written")
	}
	return nil
}

// Find returns a conversation's finalized file, by its id or its reference.
func (s *Service) Find(ctx context.Context, userID, conversationID, ref string) (File, error) {
	f, err := s.load(ctx, userID, wire.FileID(ref))
	if err == nil && (f.ConversationID != conversationID || !f.row.Finalized) || wire.CodeOf(err) == wire.CodeArtifactNotFound {
		return File{}, wire.Refuse(http.StatusNotFound, wire.CodeArtifactNotFound, "this conversation has no file %q: list_artifacts gives the ids", wire.Cut(ref, 100))
	}
	return f, err
}

// Get describes one of the caller's files.
func (s *Service) Get(ctx context.Context, caller auth.Caller, in wire.ArtifactID) (wire.Artifact, error) {
	f, err := s.load(ctx, caller.UserID, in.ArtifactID)
	return f.Artifact, err
}

// Content opens one of the caller's files. Only pictures and recordings are for a browser to show.
func (s *Service) Content(ctx context.Context, caller auth.Caller, in wire.ArtifactID) (wire.Content, error) {
	f, err := s.load(ctx, caller.UserID, in.ArtifactID)
	inline := f.Ref.Kind == wire.FileImage || f.Ref.Kind == wire.FileAudio || f.Ref.Kind == wire.FileVideo
	return wire.Content{Ref: f.Ref, Inline: inline, Bytes: s.Open(ctx, f)}, cmp.Or(err, f.requireFinalized())
}

// Export is Content for saving, under another name if one is suggested.
func (s *Service) Export(ctx context.Context, caller auth.Caller, in wire.ExportArtifact) (wire.Content, error) {
	content, err := s.Content(ctx, caller, wire.ArtifactID{ArtifactID: in.ArtifactID})
	content.Inline, content.Ref.Name = false, cmp.Or(in.Body.SuggestedName, content.Ref.Name)
	return content, cmp.Or(err, checkName(content.Ref.Name))
}

// List returns a page of the caller's files, newest first.
func (s *Service) List(ctx context.Context, caller auth.Caller, in wire.ListArtifacts) (wire.Artifacts, error) {
	queries := store.New(s.config.DB.As(caller.UserID))
	rows, next, err := db.List(in.Page, func(after db.Cursor, limit int32) ([]store.Artifact, error) {
		return queries.Artifacts(ctx, store.ArtifactsParams{
			At: after.At, ID: after.ID, ConversationID: in.ConversationID, Types: typesOf(in.Kind), Query: in.Query, Size: limit,
		})
	}, func(row store.Artifact) db.Cursor { return db.Cursor{At: row.CreatedAt, ID: row.ArtifactID} })
	if err != nil {
		return wire.Artifacts{}, err
	}
	held, err := queries.Held(ctx)
	return wire.Artifacts{
		Artifacts:  db.Map(rows, func(row store.Artifact) wire.Artifact { return fileOf(row).Artifact }),
		NextCursor: next, UsedBytes: held.Bytes, LimitBytes: maxHeldBytes,
	}, err
}

// Delete removes a file, and frees its storage. A message that held it keeps its name.
func (s *Service) Delete(ctx context.Context, caller auth.Caller, in wire.ArtifactID) (wire.Removed, error) {
	f, err := s.load(ctx, caller.UserID, in.ArtifactID)
	if err != nil {
		return wire.Removed{}, err
	}
	err = s.config.DB.LockedTx(ctx, caller.UserID, f.ConversationID, func(tx *db.Tx) error {
		row, err := store.New(tx).Delete(ctx, in.ArtifactID)
		if db.NoRows(err) {
			return notFound()
		}
		if err != nil || !row.Finalized {
			return err
		}
		return chat.Tally(ctx, tx, row.ConversationID, -int(row.SizeBytes+row.DerivedBytes), 0)
	})
	return wire.Removed{Removed: err == nil}, err
}

// DeleteConversation is chat's Delete, with a count of the files that go too.
func (s *Service) DeleteConversation(ctx context.Context, caller auth.Caller, in wire.DeleteConversation) (wire.Deletion, error) {
	counts, err := store.New(s.config.DB.As(caller.UserID)).CountInConversation(ctx, in.ConversationID)
	if err != nil {
		return wire.Deletion{}, err
	}
	reply, err := s.config.Chat.Delete(ctx, caller, in)
	reply.Attachments, reply.Artifacts, reply.PendingFiles = counts.Attachments, counts.Artifacts, counts.Unfinished
	return reply, err
}
