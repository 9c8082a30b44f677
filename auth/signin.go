package auth

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

const waysBack = "use another passkey or a recovery code, or ask the operator for a new enrolment link"

// BeginSignIn returns a challenge that any of this server's passkeys can answer.
func (s *Service) BeginSignIn(context.Context, Caller, wire.None) (wire.Ceremony, error) {
	assertion, session, err := s.webauthn.BeginDiscoverableLogin()
	if err != nil {
		return wire.Ceremony{}, err
	}
	return s.beginCeremony(signingIn, ceremony{Session: *session}, assertion.Response)
}

// FinishSignIn checks the answer to a challenge and opens a session.
func (s *Service) FinishSignIn(ctx context.Context, caller Caller, in wire.FinishCeremony) (wire.SignedIn, error) {
	state, err := s.resumeCeremony(signingIn, in.Body.Ceremony)
	if err != nil {
		return wire.SignedIn{}, err
	}
	response, err := protocol.ParseCredentialRequestResponseBytes(in.Body.Credential)
	if err != nil {
		return wire.SignedIn{}, malformedCredential(err)
	}
	reply := wire.SignedIn{UserID: string(response.Response.UserHandle)}
	if !db.ValidID(reply.UserID) {
		return wire.SignedIn{}, unknownPasskey()
	}
	err = s.changeAccount(ctx, reply.UserID, func(tx *db.Tx, q *store.Queries) error {
		user, err := loadHolder(ctx, q, tx.UserID, "")
		if err != nil {
			return err
		}
		i := slices.IndexFunc(user.credentials, func(c webauthn.Credential) bool { return bytes.Equal(c.ID, response.RawID) })
		if i < 0 {
			return unknownPasskey()
		}
		credential, err := s.verify(user, &user.credentials[i], state, response)
		if err != nil {
			return err
		}
		if err := state.spend(ctx, q); err != nil {
			return err
		}
		if err := q.UsePasskey(ctx, store.UsePasskeyParams{PasskeyID: user.passkeyIDs[i], Credential: credential}); err != nil {
			return err
		}
		reply.Session, err = openSession(ctx, tx, caller, user.passkeyIDs[i])
		return err
	})
	return reply, err
}

// verify returns the credential as it should be stored from now on.
//
// A passkey may become eligible for backup: platforms have begun to sync keys that
// they first made device-bound, and the flag is signed by the same private key. The
// reverse has no such cause, and is refused.
func (s *Service) verify(user holder, stored *webauthn.Credential, state ceremony, response *protocol.ParsedCredentialAssertionData) (json.RawMessage, error) {
	stored.Flags.BackupEligible = stored.Flags.BackupEligible || response.Response.AuthenticatorData.Flags.HasBackupEligible()
	credential, err := s.webauthn.ValidateDiscoverableLogin(func(_, _ []byte) (webauthn.User, error) { return user, nil }, state.Session, response)
	if err != nil {
		return nil, passkeyRefused("the passkey was refused (%s): %s", explain(err), waysBack)
	}
	// Synced passkeys share a key between devices, so their counters mean nothing.
	if credential.Authenticator.CloneWarning && !credential.Flags.BackupEligible {
		return nil, passkeyRefused("the passkey's counter went backwards, as a copy's would: %s", waysBack)
	}
	return json.Marshal(credential)
}

func unknownPasskey() error {
	return passkeyRefused("this server does not know that passkey, which may have been removed: %s", waysBack)
}
