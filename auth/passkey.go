package auth

import (
	"context"
	"encoding/json"

	"github.com/go-webauthn/webauthn/webauthn"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

// Passkeys lists the caller's passkeys, oldest first.
func (s *Service) Passkeys(ctx context.Context, caller Caller, _ wire.None) (wire.Passkeys, error) {
	rows, err := s.queries(caller.UserID).Passkeys(ctx)
	return wire.Passkeys{Passkeys: db.Map(rows, passkeyOf)}, err
}

// RenamePasskey names one of the caller's passkeys.
func (s *Service) RenamePasskey(ctx context.Context, caller Caller, in wire.RenamePasskey) (wire.Passkey, error) {
	name, err := cleanName(in.Body.Name)
	if err != nil {
		return wire.Passkey{}, err
	}
	row, err := s.queries(caller.UserID).RenamePasskey(ctx, store.RenamePasskeyParams{PasskeyID: in.PasskeyID, Name: name})
	return passkeyOf(row), db.OrNotFound(err, "passkey")
}

// RemovePasskey deletes a passkey, but never the last, and ends the sign-ins made with it.
func (s *Service) RemovePasskey(ctx context.Context, caller Caller, in wire.PasskeyRef) (wire.Removed, error) {
	err := s.changeAccount(ctx, caller.UserID, func(tx *db.Tx, q *store.Queries) error {
		deleted, err := q.DeletePasskey(ctx, in.PasskeyID)
		if err := once(deleted, err, wire.NotFound("passkey")); err != nil {
			return err
		}
		s.announceRevocation(tx)
		user, err := q.User(ctx)
		return once(user.Passkeys, err, wire.Conflict(wire.CodeLastPasskey, "this is your only passkey: add another before you remove it"))
	})
	return wire.Removed{Removed: err == nil}, err
}

func passkeyOf(row store.Passkey) wire.Passkey {
	var credential webauthn.Credential
	synced := json.Unmarshal(row.Credential, &credential) == nil && credential.Flags.BackupState
	return wire.Passkey{PasskeyID: row.PasskeyID, Name: row.Name, Synced: synced, CreatedAt: row.CreatedAt, LastUsedAt: row.LastUsedAt}
}
