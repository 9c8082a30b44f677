package widget

import (
	"context"

	"clark/auth"
	"clark/server/wire"
)

// BeginArtifact starts a file that a script writes in pieces for one of the caller's widgets.
func (s *Service) BeginArtifact(ctx context.Context, caller auth.Caller, in wire.BeginArtifact) (wire.Artifact, error) {
	if _, err := s.Instance(ctx, caller, in.WidgetRef); err != nil {
		return wire.Artifact{}, err
	}
	return s.config.Artifacts.Begin(ctx, caller, in)
}

// PickArtifact stores a file that the person chose for one of their widgets.
func (s *Service) PickArtifact(ctx context.Context, caller auth.Caller, in wire.PickArtifact) (wire.Artifact, error) {
	if _, err := s.Instance(ctx, caller, in.WidgetRef); err != nil {
		return wire.Artifact{}, err
	}
	return s.config.Artifacts.Pick(ctx, caller, in)
}
