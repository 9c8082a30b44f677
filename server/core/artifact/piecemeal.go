package artifact

import (
	"cmp"
	"context"
	"net/http"

	"clark/auth"
	"clark/server/wire"
)

// Begin starts a file that a script writes in pieces, for a widget that the caller has checked.
func (s *Service) Begin(ctx context.Context, caller auth.Caller, in wire.BeginArtifact) (wire.Artifact, error) {
	f, _, err := s.begin(ctx, Draft{
		UserID: caller.UserID, ConversationID: in.ConversationID, Name: cmp.Or(in.Body.Name, "file"), Type: in.Body.MimeType,
		Source: wire.SourceWidget, sourceDetail: in.InstanceID,
	})
	return f.Artifact, err
}

func (s *Service) ofWidget(ctx context.Context, caller auth.Caller, in wire.WidgetArtifactRef) (File, error) {
	f, err := s.load(ctx, caller.UserID, in.ArtifactID)
	if err == nil && (f.ConversationID != in.ConversationID || f.Source != wire.SourceWidget || f.row.SourceDetail != in.InstanceID) {
		return File{}, notFound()
	}
	return f, err
}

// Append adds a piece at the end.
func (s *Service) Append(ctx context.Context, caller auth.Caller, in wire.AppendArtifact) (wire.Artifact, error) {
	f, err := s.ofWidget(ctx, caller, in.WidgetArtifactRef)
	switch piece := in.Body.Content; {
	case err != nil:
	case f.row.Finalized:
		err = wire.Conflict(wire.CodeArtifactOffset, "the file is finalized, and never changes")
	case in.Body.Offset != f.row.SizeBytes:
		err = wire.Conflict(wire.CodeArtifactOffset, "offset is %d, but the file has %d bytes", in.Body.Offset, f.row.SizeBytes)
	case len(piece) == 0 || len(piece) > chunkBytes:
		err = wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "a piece has from 1 byte to %d KiB", chunkBytes>>10)
	default:
		if err = checkSize("", f.row.SizeBytes+int64(len(piece))); err == nil {
			err = s.append(ctx, &f, piece)
		}
	}
	return f.Artifact, err
}

// Finalize checks the file, and ends its writing. Doing so again changes nothing.
func (s *Service) Finalize(ctx context.Context, caller auth.Caller, in wire.WidgetArtifactRef) (wire.Artifact, error) {
	f, err := s.ofWidget(ctx, caller, in)
	if err == nil && !f.row.Finalized {
		f, err = s.finalize(ctx, f, nil)
	}
	return f.Artifact, err
}

// AsAttachment returns the finalized file as a message can name it.
func (s *Service) AsAttachment(ctx context.Context, caller auth.Caller, in wire.WidgetArtifactRef) (wire.Attachment, error) {
	f, err := s.ofWidget(ctx, caller, in)
	return wire.Attachment{Ref: f.Attachment()}, cmp.Or(err, f.requireFinalized())
}
