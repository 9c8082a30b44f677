package artifact

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"

	"clark/auth"
	"clark/db"
	"clark/server/core/artifact/internal/store"
	"clark/server/wire"
)

// Attach stores a file that came in JSON, for a message to name.
func (s *Service) Attach(ctx context.Context, caller auth.Caller, in wire.CreateAttachment) (wire.Attachment, error) {
	if err := checkSize("", int64(len(in.Body.Content))); err != nil {
		return wire.Attachment{}, err
	}
	draft := Draft{UserID: caller.UserID, ConversationID: in.Body.ConversationID, Name: in.Body.Filename, Type: in.Body.Mime, Source: wire.SourceAttachment}
	f, err := s.Store(ctx, draft, bytes.NewReader(in.Body.Content))
	return wire.Attachment{Ref: f.Attachment()}, err
}

// Upload is Attach for a stream.
func (s *Service) Upload(ctx context.Context, caller auth.Caller, in wire.UploadAttachment, content io.Reader) (wire.Attachment, error) {
	f, err := s.Store(ctx, Draft{UserID: caller.UserID, ConversationID: in.ConversationID, Name: in.Filename, Source: wire.SourceAttachment}, content)
	return wire.Attachment{Ref: f.Attachment()}, err
}

// GetAttachment describes one of the caller's files as a message holds it.
func (s *Service) GetAttachment(ctx context.Context, caller auth.Caller, in wire.AttachmentID) (wire.Attachment, error) {
	f, err := s.load(ctx, caller.UserID, in.AttachmentID)
	return wire.Attachment{Ref: f.Attachment()}, cmp.Or(err, f.requireFinalized())
}

// AttachmentContent is Content under an attachment's id.
func (s *Service) AttachmentContent(ctx context.Context, caller auth.Caller, in wire.AttachmentID) (wire.Content, error) {
	return s.Content(ctx, caller, wire.ArtifactID{ArtifactID: in.AttachmentID})
}

// Blocks returns the blocks that place a conversation's files in a message. For none it makes no query.
func Blocks(ctx context.Context, q db.Querier, conversationID string, ids []string) (blocks []wire.Block, _ error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := store.New(q).OfConversation(ctx, store.OfConversationParams{ConversationID: conversationID, Ids: ids})
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		at := slices.IndexFunc(rows, func(row store.Artifact) bool { return row.ArtifactID == id })
		if at < 0 {
			return nil, wire.Refuse(http.StatusBadRequest, wire.CodeAttachmentUnavailable, "attachmentIds names %q, which this conversation does not have", wire.Cut(id, 100))
		}
		if !slices.Contains(ids[:i], id) {
			blocks = append(blocks, fileOf(rows[at]).Block())
		}
	}
	return blocks, nil
}
