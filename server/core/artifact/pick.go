package artifact

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"clark/auth"
	"clark/server/platform/media"
	"clark/server/wire"
)

// Pick stores a whole file for a widget that the caller has checked. What it accepts is
// judged by the type that the bytes have.
func (s *Service) Pick(ctx context.Context, caller auth.Caller, in wire.PickArtifact) (wire.Artifact, error) {
	picked := in.Body
	if err := checkSize("", int64(len(picked.Content))); err != nil {
		return wire.Artifact{}, err
	}
	f, err := s.Store(ctx, Draft{
		UserID: caller.UserID, ConversationID: in.ConversationID, Name: picked.Name, Type: picked.MimeType,
		Source: wire.SourceWidget, sourceDetail: in.InstanceID,
		vet: func(info media.Info) error {
			declared, _ := declaredType(picked.MimeType) // Store has refused a faulty one.
			mediaType, err := settleType(picked.Name, declared, info.Type)
			if err == nil && !accepts(picked.Accept, mediaType) {
				return unsupported("%q is %s, which this widget does not accept", picked.Name, mediaType)
			}
			return err
		},
	}, bytes.NewReader(picked.Content))
	return f.Artifact, err
}

// accepts reads patterns as a file chooser does: a type, or all of a family, as in image/*.
func accepts(patterns []string, mediaType string) bool {
	family, _, _ := strings.Cut(mediaType, "/")
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.ToLower(strings.TrimSpace(pattern))
		return pattern == "*/*" || pattern == family+"/*" || formatOf(pattern).mediaType == mediaType
	})
}
