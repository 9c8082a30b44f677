// Package account holds the operations on a person's account that reach beyond
// their credentials, into the work that is running for them.
package account

import (
	"context"

	"clark/auth"
	"clark/db"
	"clark/server/core/agent"
	"clark/server/core/run"
	"clark/server/core/workspace"
	"clark/server/wire"
)

// Service acts on a whole account.
type Service struct {
	db        *db.DB
	auth      *auth.Service
	runs      *run.Engine
	workspace *workspace.Service
}

// New returns the service.
func New(database *db.DB, credentials *auth.Service, runs *run.Engine, workspaces *workspace.Service) *Service {
	return &Service{db: database, auth: credentials, runs: runs, workspace: workspaces}
}

// RevokeToken ends a token, its connections and the runs that it started.
func (s *Service) RevokeToken(ctx context.Context, caller auth.Caller, in wire.TokenRef) (wire.Removed, error) {
	err := s.db.Tx(ctx, caller.UserID, func(tx *db.Tx) error {
		if err := s.auth.DeleteToken(ctx, tx, in.TokenID); err != nil {
			return err
		}
		return s.StopRunsOf(ctx, tx, in.TokenID)
	})
	return wire.Removed{Removed: err == nil}, err
}

// StopRunsOf stops the runs that a token or a connected app started.
func (s *Service) StopRunsOf(ctx context.Context, tx *db.Tx, tokenID string) error {
	_, err := s.runs.StopStartedBy(ctx, tx, tokenID)
	return err
}

// StopAll stops everything that is running or queued for the caller.
func (s *Service) StopAll(ctx context.Context, caller auth.Caller, _ wire.None) (wire.AllStopped, error) {
	reply := wire.AllStopped{OK: true}
	err := s.db.Tx(ctx, caller.UserID, func(tx *db.Tx) error {
		stopped, err := s.runs.StopAll(ctx, tx)
		for _, r := range stopped {
			switch r.Kind {
			case agent.Kind:
				reply.Stopped.Turns++
			case agent.BackgroundKind:
				reply.Stopped.Background++
			default:
				reply.Stopped.Jobs++
			}
		}
		return err
	})
	if err == nil { // Commands in the background outlive the runs that started them.
		reply.Stopped.Commands, err = s.workspace.KillAll(ctx, caller.UserID)
	}
	return reply, err
}
