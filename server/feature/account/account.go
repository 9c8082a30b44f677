// Package account holds the operations on a person's account that reach beyond
// their credentials, into the work that is running for them.
package account

import (
	"context"

	"clark/auth"
	"clark/db"
	"clark/server/core/run"
	"clark/server/wire"
)

// Service acts on a whole account.
type Service struct {
	db   *db.DB
	auth *auth.Service
	runs *run.Engine
}

// New returns the service.
func New(database *db.DB, credentials *auth.Service, runs *run.Engine) *Service {
	return &Service{db: database, auth: credentials, runs: runs}
}

// RevokeToken ends a token, its connections and the runs that it started.
func (s *Service) RevokeToken(ctx context.Context, caller auth.Caller, in wire.TokenRef) (wire.Removed, error) {
	err := s.db.Tx(ctx, caller.UserID, func(tx *db.Tx) error {
		if err := s.auth.DeleteToken(ctx, tx, in.TokenID); err != nil {
			return err
		}
		_, err := s.runs.StopStartedBy(ctx, tx, in.TokenID)
		return err
	})
	return wire.Removed{Removed: err == nil}, err
}

// StopAll stops everything that is running or queued for the caller.
func (s *Service) StopAll(ctx context.Context, caller auth.Caller, _ wire.None) (wire.AllStopped, error) {
	reply := wire.AllStopped{OK: true}
	err := s.db.Tx(ctx, caller.UserID, func(tx *db.Tx) error {
		stopped, err := s.runs.StopAll(ctx, tx)
		reply.Stopped.Turns = len(stopped)
		return err
	})
	return reply, err
}
