// Package operator holds what administrators do to accounts, and what they and each
// person see of usage. An administrator sees sums, and never a conversation.
package operator

import (
	"context"
	"log/slog"

	"clark/auth"
	"clark/db"
	"clark/server/core/run"
	"clark/server/core/usage"
	"clark/server/core/workspace"
	"clark/server/wire"
)

// Config is what the service stands on.
type Config struct {
	DB        *db.DB
	Log       *slog.Logger
	Auth      *auth.Service
	Quotas    *usage.Quotas
	Runs      *run.Engine
	Workspace *workspace.Service
}

// Service acts on other people's accounts. It works in a node and beside one.
type Service struct{ config Config }

// New returns the service.
func New(config Config) *Service { return &Service{config} }

// GrantAdmin lets a person administer.
func (s *Service) GrantAdmin(ctx context.Context, _ auth.Caller, in wire.UserRef) (wire.User, error) {
	return s.change(ctx, in, func(tx *db.Tx) (wire.User, error) { return auth.SetAdmin(ctx, tx, true) })
}

// RemoveAdmin takes that away, unless nobody else would have it.
func (s *Service) RemoveAdmin(ctx context.Context, _ auth.Caller, in wire.UserRef) (wire.User, error) {
	return s.change(ctx, in, func(tx *db.Tx) (wire.User, error) { return auth.SetAdmin(ctx, tx, false) })
}

func (s *Service) change(ctx context.Context, in wire.UserRef, fn func(*db.Tx) (wire.User, error)) (user wire.User, err error) {
	if !db.ValidID(in.UserID) {
		return wire.User{}, wire.NotFound("person")
	}
	err = s.config.DB.Tx(ctx, in.UserID, func(tx *db.Tx) error {
		user, err = fn(tx)
		return err
	})
	return user, err
}
