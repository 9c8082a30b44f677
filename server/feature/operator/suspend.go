package operator

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/wire"
)

// A suspension is a row, which every credential lookup reads. What was already open is
// ended by whoever suspends, and again by each node, which looks for new suspensions by
// itself: so it needs no bus, and catches work that was starting or a runner that was away.
const (
	watchInterval = time.Second
	sweepInterval = 10 * time.Second
	sweepFor      = 2 * time.Minute
)

// Suspend refuses a person's credentials, and ends their runs, connections, commands and
// terminals. It deletes nothing.
func (s *Service) Suspend(ctx context.Context, _ auth.Caller, in wire.UserRef) (wire.User, error) {
	user, err := s.change(ctx, in, func(tx *db.Tx) (wire.User, error) {
		user, err := auth.SetSuspended(ctx, tx, true)
		if err == nil {
			tx.AfterCommit(func() { s.config.Auth.Recheck(in.UserID) })
			_, err = s.config.Runs.StopAll(ctx, tx)
		}
		return user, err
	})
	if err != nil {
		return wire.User{}, err
	}
	return user, s.config.Workspace.Evict(ctx, in.UserID)
}

// Reinstate accepts a person's credentials again. What was stopped stays stopped.
func (s *Service) Reinstate(ctx context.Context, _ auth.Caller, in wire.UserRef) (wire.User, error) {
	return s.change(ctx, in, func(tx *db.Tx) (wire.User, error) { return auth.SetSuspended(ctx, tx, false) })
}

// Watch ends what newly suspended people have open, until ctx ends.
func (s *Service) Watch(ctx context.Context) {
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	swept := map[auth.Suspension]time.Time{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		maps.DeleteFunc(swept, func(_ auth.Suspension, at time.Time) bool { return time.Since(at) > sweepInterval })
		recent, _ := s.config.Auth.RecentSuspensions(ctx, sweepFor) // The run engine reports an outage.
		for _, suspension := range recent {
			if _, done := swept[suspension]; !done {
				swept[suspension] = time.Now()
				sweeping.Go(func() { s.sweep(ctx, suspension.UserID) })
			}
		}
	}
}

func (s *Service) sweep(ctx context.Context, userID string) {
	s.config.Auth.Recheck(userID)
	stopErr := s.config.DB.Tx(ctx, userID, func(tx *db.Tx) error {
		_, err := s.config.Runs.StopAll(ctx, tx)
		return err
	})
	if err := errors.Join(stopErr, s.config.Workspace.Evict(ctx, userID)); err != nil && ctx.Err() == nil {
		s.config.Log.WarnContext(ctx, "a suspended person's work could not be ended, and will be tried again", "user", userID, "error", err)
	}
}
