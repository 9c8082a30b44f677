package auth

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

// Invite returns a link at which one new person can create an account.
func (s *Service) Invite(ctx context.Context, _ Caller, in wire.Invite) (wire.Invitation, error) {
	note := oneLine(in.Body.Note)
	if wire.Cut(note, maxNameLength) != note {
		return wire.Invitation{}, wire.Invalid("note must have at most %d characters", maxNameLength)
	}
	queries := store.New(s.db.Shared())
	if err := checkSignUp(ctx, queries, true); err != nil {
		return wire.Invitation{}, err
	}
	secret := strings.ToLower(rand.Text())
	row, err := queries.CreateInvitation(ctx, store.CreateInvitationParams{
		InvitationID: db.NewID("inv"), Note: note, SecretHash: hash(secret), ExpiresAt: time.Now().Add(operatorLinkLife),
	})
	invitation := invitationOf(row)
	invitation.URL = s.origin + InvitationPath + secret
	return invitation, err
}

// Invitations lists those that can still be used.
func (s *Service) Invitations(ctx context.Context, _ Caller, page wire.Page) (wire.Invitations, error) {
	rows, next, err := db.List(page, func(after db.Cursor, size int32) ([]store.Invitation, error) {
		return store.New(s.db.Shared()).Invitations(ctx, store.InvitationsParams{At: after.At, ID: after.ID, Size: size})
	}, func(row store.Invitation) db.Cursor { return db.Cursor{At: row.CreatedAt, ID: row.InvitationID} })
	return wire.Invitations{Invitations: db.Map(rows, invitationOf), NextCursor: next}, err
}

// RevokeInvitation ends an invitation, even for someone who has its page open.
func (s *Service) RevokeInvitation(ctx context.Context, _ Caller, in wire.InvitationRef) (wire.Removed, error) {
	deleted, err := store.New(s.db.Shared()).DeleteInvitation(ctx, in.InvitationID)
	return db.Removed(deleted, err, "invitation")
}

func invitationOf(row store.Invitation) wire.Invitation {
	return wire.Invitation{InvitationID: row.InvitationID, Note: row.Note, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt}
}

// CheckInvitation reports why a new person cannot sign up with this invitation,
// or with none if it is empty. It spends nothing.
func (s *Service) CheckInvitation(ctx context.Context, secret string) error {
	queries := store.New(s.db.Shared())
	if err := checkSignUp(ctx, queries, secret != ""); err != nil || secret == "" {
		return err
	}
	valid, err := queries.InvitationValid(ctx, hash(secret))
	if err == nil && !valid {
		return linkInvalid()
	}
	return err
}

func checkSignUp(ctx context.Context, q *store.Queries, invited bool) error {
	installation, err := q.Installation(ctx)
	switch mode := wire.SignUpMode(installation.SignUp); {
	case err != nil:
		return err
	case mode == wire.SignUpClosed:
		return wire.Forbidden(wire.CodeSignUpClosed, "sign-up is closed on this server")
	case mode == wire.SignUpByInvitation && !invited:
		return wire.Forbidden(wire.CodeSignUpClosed, "sign-up on this server needs an invitation: ask its operator for one")
	}
	return nil
}
