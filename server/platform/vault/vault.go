// Package vault seals secrets and tickets under the server's key.
//
// Every sealed value is bound to a purpose, such as "this person's key for this
// origin", and opens for no other. Its first byte is the format's version.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// KeySize is the length of the server's key in bytes.
const KeySize = 32

const version = 1

// ErrUnreadable means that a value was altered, has expired, or was sealed for
// another purpose or under another key.
var ErrUnreadable = errors.New("the sealed value cannot be opened")

// Vault holds the keys derived from the server's key, and during a rotation from one
// more. It seals with the first, and opens with either.
type Vault struct {
	secrets, tickets []cipher.AEAD
	fingerprints     []string
}

// New returns the vault of a key given in hex.
func New(hexKey string) (*Vault, error) { return new(Vault).With(hexKey) }

// With returns a vault that also opens what another key sealed.
func (v *Vault) With(hexKey string) (*Vault, error) {
	key, err := hex.DecodeString(strings.TrimSpace(hexKey))
	if err != nil || len(key) != KeySize {
		return nil, fmt.Errorf("the secret key must be %d bytes in hex, as `openssl rand -hex %[1]d` prints", KeySize)
	}
	// Anyone can make the server issue tickets, so they do not share a key, or its
	// budget of random nonces, with stored secrets.
	secrets, secretsErr := deriveCipher(key, "secrets")
	tickets, ticketsErr := deriveCipher(key, "tickets")
	fingerprint, err := hkdf.Key(sha256.New, key, nil, "fingerprint", 16)
	if err := errors.Join(secretsErr, ticketsErr, err); err != nil {
		return nil, err
	}
	if v.Has(hex.EncodeToString(fingerprint)) {
		return v, nil
	}
	return &Vault{
		secrets: append(slices.Clip(v.secrets), secrets), tickets: append(slices.Clip(v.tickets), tickets),
		fingerprints: append(slices.Clip(v.fingerprints), hex.EncodeToString(fingerprint)),
	}, nil
}

func deriveCipher(key []byte, use string) (cipher.AEAD, error) {
	derived, err := hkdf.Key(sha256.New, key, nil, use, KeySize)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Fingerprint identifies the key that seals, without revealing it.
func (v *Vault) Fingerprint() string { return v.fingerprints[0] }

// Fingerprints identifies all of the vault's keys, that one first.
func (v *Vault) Fingerprints() []string { return slices.Clone(v.fingerprints) }

// Has reports whether the vault holds the key of each fingerprint.
func (v *Vault) Has(fingerprints ...string) bool {
	return !slices.ContainsFunc(fingerprints, func(wanted string) bool { return !slices.Contains(v.fingerprints, wanted) })
}

// Seal encrypts a secret for storage.
func (v *Vault) Seal(purpose, secret string) []byte { return seal(v.secrets, purpose, []byte(secret)) }

// Open returns what Seal was given, or ErrUnreadable.
func (v *Vault) Open(purpose string, sealed []byte) (string, error) {
	secret, err := open(v.secrets, purpose, sealed)
	return string(secret), err
}

type ticket struct {
	Expires time.Time `json:"expires"`
	Content any       `json:"content"`
}

// Ticket seals content for a client to bring back, so that nothing is stored meanwhile.
func (v *Vault) Ticket(purpose string, life time.Duration, content any) (string, error) {
	plain, err := json.Marshal(ticket{Expires: time.Now().Add(life), Content: content})
	return base64.RawURLEncoding.EncodeToString(seal(v.tickets, purpose, plain)), err
}

// Redeem reads a ticket into the pointer content, or returns ErrUnreadable.
// Refusing a second use is up to the caller.
func (v *Vault) Redeem(purpose, text string, content any) error {
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return ErrUnreadable
	}
	plain, err := open(v.tickets, purpose, sealed)
	if err != nil {
		return err
	}
	opened := ticket{Content: content}
	if json.Unmarshal(plain, &opened) != nil || time.Now().After(opened.Expires) {
		return ErrUnreadable
	}
	return nil
}

func seal(keys []cipher.AEAD, purpose string, plain []byte) []byte {
	return keys[0].Seal([]byte{version}, nil, plain, []byte(purpose)) //nolint:gosec // This AEAD draws its own nonce.
}

func open(keys []cipher.AEAD, purpose string, sealed []byte) ([]byte, error) {
	if len(sealed) == 0 || sealed[0] != version {
		return nil, ErrUnreadable
	}
	for _, key := range keys {
		if plain, err := key.Open(nil, nil, sealed[1:], []byte(purpose)); err == nil {
			return plain, nil
		}
	}
	return nil, ErrUnreadable
}
