package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"clark/auth/internal/store"
	"clark/server/wire"
)

const ceremonyLife = 5 * time.Minute

// What a ceremony's ticket is for. One kind cannot finish another.
const (
	signingIn     = "sign in"
	enrolling     = "enrol"
	addingPasskey = "add a passkey"
)

// ceremony is what the server must remember between the halves of an exchange.
type ceremony struct {
	Session webauthn.SessionData
	// The secrets that an enrolment will spend, as hashes.
	Link, Invitation []byte
	// NewName is set when the enrolment creates the account.
	NewName string
}

func (s *Service) beginCeremony(purpose string, state ceremony, options any) (wire.Ceremony, error) {
	ticket, err := s.vault.Ticket(purpose, ceremonyLife, state)
	if err != nil {
		return wire.Ceremony{}, err
	}
	encoded, err := json.Marshal(options)
	return wire.Ceremony{Ceremony: ticket, Options: encoded}, err
}

func (s *Service) resumeCeremony(purpose, ticket string) (state ceremony, err error) {
	if s.vault.Redeem(purpose, ticket, &state) != nil {
		return ceremony{}, ceremonyInvalid()
	}
	return state, nil
}

func ceremonyInvalid() error {
	return wire.Refuse(http.StatusBadRequest, wire.CodeCeremonyInvalid, "this attempt has expired or was already used: try again")
}

func (c ceremony) spend(ctx context.Context, q *store.Queries) error {
	spent, err := q.SpendChallenge(ctx, c.Session.Challenge)
	return once(spent, err, ceremonyInvalid())
}

// once returns refusal if a statement that must change a row changed none.
func once(rows int64, err, refusal error) error {
	if err == nil && rows == 0 {
		return refusal
	}
	return err
}

func malformedCredential(err error) error {
	return wire.Invalid("credential is not a WebAuthn credential in JSON form: %s", explain(err))
}

func passkeyRefused(format string, args ...any) error {
	return wire.Refuse(http.StatusUnauthorized, wire.CodePasskeyRefused, format, args...)
}

func explain(err error) string {
	if failure, ok := errors.AsType[*protocol.Error](err); ok {
		return wire.Cut(failure.Details, 200)
	}
	return wire.Cut(err.Error(), 200)
}

// holder is an account as go-webauthn sees it.
type holder struct {
	userID, name string
	credentials  []webauthn.Credential
	passkeyIDs   []string // In the order of credentials.
}

func (h holder) WebAuthnID() []byte                         { return []byte(h.userID) }
func (h holder) WebAuthnName() string                       { return h.name }
func (h holder) WebAuthnDisplayName() string                { return h.name }
func (h holder) WebAuthnCredentials() []webauthn.Credential { return h.credentials }

func loadHolder(ctx context.Context, q *store.Queries, userID, name string) (holder, error) {
	rows, err := q.Passkeys(ctx)
	if err != nil {
		return holder{}, err
	}
	h := holder{userID: userID, name: name, credentials: make([]webauthn.Credential, len(rows))}
	for i, row := range rows {
		if err := json.Unmarshal(row.Credential, &h.credentials[i]); err != nil {
			return holder{}, fmt.Errorf("read passkey %s: %w", row.PasskeyID, err)
		}
		h.passkeyIDs = append(h.passkeyIDs, row.PasskeyID)
	}
	return h, nil
}
