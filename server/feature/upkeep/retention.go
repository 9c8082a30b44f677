package upkeep

import (
	"context"

	"clark/auth"
	"clark/db"
	"clark/server/feature/upkeep/internal/store"
	"clark/server/wire"
)

const maxDays = 36500

// Retention returns how long records are kept.
func (s *Service) Retention(ctx context.Context, _ auth.Caller, _ wire.None) (wire.Retention, error) {
	row, err := s.shared.Retention(ctx)
	if db.NoRows(err) {
		return wire.Retention{}, nil
	}
	return wire.Retention(row), err
}

// SetRetention changes that, from the next pass of the pruner.
func (s *Service) SetRetention(ctx context.Context, _ auth.Caller, in wire.SetRetention) (wire.Retention, error) {
	keep := in.Body
	for _, days := range []int32{keep.Conversations, keep.Journals, keep.Audit, keep.Usage, keep.Notices} {
		if days < 0 || days > maxDays {
			return wire.Retention{}, wire.Invalid("records are kept for 1 to %d days, or 0 for ever", maxDays)
		}
	}
	return keep, s.shared.SetRetention(ctx, store.SetRetentionParams(keep))
}
