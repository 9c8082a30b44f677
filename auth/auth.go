// Package auth knows who is asking: people through passkeys, machines through tokens,
// which a person either creates or grants to an app by OAuth.
//
// Sessions, tokens and enrolment links carry their owner's id and are stored only
// as hashes, so checking one needs no query across tenants. A WebAuthn challenge
// travels sealed with the client, so asking for one stores nothing.
package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/platform/bus"
	"clark/server/platform/vault"
	"clark/server/wire"
)

// Config is what the service stands on.
type Config struct {
	DB    *db.DB
	Bus   *bus.Bus
	Vault *vault.Vault
	// Origin is the address that people's browsers use, such as https://clark.example.com.
	// Passkeys are bound to its host.
	Origin string
}

// Service holds accounts and their credentials.
type Service struct {
	db       *db.DB
	bus      *bus.Bus
	vault    *vault.Vault
	origin   string
	webauthn *webauthn.WebAuthn
}

// New returns the service.
func New(config Config) (*Service, error) {
	origin, err := url.Parse(config.Origin)
	if err != nil {
		return nil, err
	}
	timeout := webauthn.TimeoutConfig{Timeout: ceremonyLife, TimeoutUVD: ceremonyLife}
	relyingParty, err := webauthn.New(&webauthn.Config{
		RPID: origin.Hostname(), RPDisplayName: "Clark", RPOrigins: []string{config.Origin},
		Timeouts: webauthn.TimeoutsConfig{Login: timeout, Registration: timeout},
		// A passkey is the only factor, so it must check a PIN or biometric too.
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey:        protocol.ResidentKeyRequirementRequired,
			RequireResidentKey: protocol.ResidentKeyRequired(),
			UserVerification:   protocol.VerificationRequired,
		},
	})
	if err != nil {
		return nil, fmt.Errorf("passkeys cannot work at %s: %w", config.Origin, err)
	}
	return &Service{db: config.DB, bus: config.Bus, vault: config.Vault, origin: config.Origin, webauthn: relyingParty}, nil
}

// Installation identifies all the nodes that share a database.
type Installation struct {
	ID          string
	Fingerprint string
	CreatedAt   time.Time
}

// ErrWrongKey refuses a node whose secret key would not open what is stored.
var ErrWrongKey = errors.New("the secret key is not the one that this database was set up with: " +
	"set CLARK_SECRET_KEY to the key of the first server (secret.key in its data directory)")

// Install returns the database's installation, creating it on the first start.
// It refuses a key other than the one that the stored secrets were sealed with.
func Install(ctx context.Context, database *db.DB, keys *vault.Vault) (Installation, error) {
	queries := store.New(database.Shared())
	err := queries.CreateInstallation(ctx, store.CreateInstallationParams{InstallationID: db.NewID("node"), KeyFingerprint: keys.Fingerprint()})
	if err != nil {
		return Installation{}, fmt.Errorf("record the installation: %w", err)
	}
	row, err := queries.Installation(ctx)
	if err != nil {
		return Installation{}, fmt.Errorf("read the installation: %w", err)
	}
	if !keys.Has(row.KeyFingerprint) {
		return Installation{}, ErrWrongKey
	}
	if row.KeyFingerprint != keys.Fingerprint() { // From here on, a stored value may be under either.
		if row, err = queries.BeginRotation(ctx, keys.Fingerprint()); err != nil {
			return Installation{}, fmt.Errorf("record the new key: %w", err)
		}
	}
	if row.NextKeyFingerprint != nil && !keys.Has(*row.NextKeyFingerprint) {
		return Installation{}, errors.New("a rotation of the secret key is under way, and needs both keys: " +
			"set CLARK_SECRET_KEY to the new one and CLARK_SECRET_KEY_OLD to the old one, then run clark admin key rotate")
	}
	return Installation{ID: row.InstallationID, Fingerprint: row.KeyFingerprint, CreatedAt: row.CreatedAt}, nil
}

// changeAccount runs fn under the lock that makes an account's limits and single-use
// secrets hold against concurrent requests.
func (s *Service) changeAccount(ctx context.Context, userID string, fn func(*db.Tx, *store.Queries) error) error {
	return s.db.LockedTx(ctx, userID, "account", func(tx *db.Tx) error { return fn(tx, store.New(tx)) })
}

func (s *Service) queries(userID string) *store.Queries { return store.New(s.db.As(userID)) }

const maxNameLength = 100

// cleanName returns a name as one trimmed line.
func cleanName(name string) (string, error) {
	name = oneLine(name)
	if name == "" || wire.Cut(name, maxNameLength) != name {
		return "", wire.Invalid("name must have 1 to %d characters", maxNameLength)
	}
	return name, nil
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
