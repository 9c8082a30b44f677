package notice

import (
	"context"
	"crypto/ecdh"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/netip"
	"net/url"
	"strings"

	webpush "github.com/SherClockHolmes/webpush-go"

	"clark/auth"
	"clark/db"
	"clark/server/core/notice/internal/store"
	"clark/server/platform/locale"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const (
	keyPurpose      = "push key"
	authSecretBytes = 16
	testSubject     = "test"
)

func subscriptionPurpose(userID string) string { return "push subscription/" + userID }

// Sealed lists the columns that hold this package's secrets.
func Sealed() []vault.Column {
	return []vault.Column{
		{Table: "push_key", Name: "sealed", Shared: true, Purpose: func(map[string]string) string { return keyPurpose }},
		{Table: "push_subscriptions", Name: "sealed", Purpose: func(row map[string]string) string { return subscriptionPurpose(row["user_id"]) }},
	}
}

// key returns the installation's VAPID key. The first node to need it makes it.
func (p *Pusher) key(ctx context.Context) (store.PushKeyRow, error) {
	queries := store.New(p.config.DB.Shared())
	if key, err := queries.PushKey(ctx); !db.NoRows(err) {
		return key, err
	}
	private, public, err := webpush.GenerateVAPIDKeys()
	if err == nil {
		err = queries.InsertPushKey(ctx, store.InsertPushKeyParams{PublicKey: public, Sealed: p.config.Vault.Seal(keyPurpose, private)})
	}
	if err != nil {
		return store.PushKeyRow{}, err
	}
	return queries.PushKey(ctx)
}

// Status describes Web Push for the caller's sign-in.
func (p *Pusher) Status(ctx context.Context, caller auth.Caller, _ wire.None) (wire.PushStatus, error) {
	key, err := p.key(ctx)
	if err != nil {
		return wire.PushStatus{}, err
	}
	subscription, err := p.as(caller.UserID).Subscription(ctx, caller.SessionID)
	if db.NoRows(err) {
		return wire.PushStatus{PublicKey: key.PublicKey}, nil
	}
	return wire.PushStatus{PublicKey: key.PublicKey, Subscribed: true, Failure: subscription.Failure}, err
}

// Subscribe sends pushes to the caller's browser until that sign-in ends.
func (p *Pusher) Subscribe(ctx context.Context, caller auth.Caller, in wire.SubscribePush) (wire.PushStatus, error) {
	if err := p.check(ctx, in.Body); err != nil {
		return wire.PushStatus{}, err
	}
	encoded, err := json.Marshal(in.Body)
	if err != nil {
		return wire.PushStatus{}, err
	}
	hash := sha256.Sum256([]byte(in.Body.Endpoint))
	err = p.as(caller.UserID).Subscribe(ctx, store.SubscribeParams{
		SessionID: caller.SessionID, EndpointHash: hash[:], Language: locale.Negotiate(in.Language).Tag,
		Sealed: p.config.Vault.Seal(subscriptionPurpose(caller.UserID), string(encoded)),
	})
	if err != nil {
		return wire.PushStatus{}, err
	}
	return p.Status(ctx, caller, wire.None{})
}

func (p *Pusher) check(ctx context.Context, s wire.PushSubscription) error {
	decode := func(key string) []byte {
		decoded, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(key, "=")) // What is left fails below.
		return decoded
	}
	if _, err := ecdh.P256().NewPublicKey(decode(s.Keys.P256DH)); err != nil || len(decode(s.Keys.Auth)) != authSecretBytes {
		return wire.Invalid("keys must hold p256dh, a P-256 public key, and auth, %d bytes, both in base64url", authSecretBytes)
	}
	endpoint, err := url.Parse(s.Endpoint)
	if err != nil || endpoint.Hostname() == "" || endpoint.User != nil {
		return wire.Invalid("endpoint must be an https URL")
	}
	if address, _ := netip.ParseAddr(endpoint.Hostname()); endpoint.Scheme != "https" && (endpoint.Scheme != "http" || !address.IsLoopback()) {
		return wire.Invalid("endpoint must be an https URL")
	}
	if p.config.Guard.CheckHost(ctx, endpoint.Hostname()) != nil {
		return wire.Invalid("endpoint is at a private or reserved address, which this server may not dial")
	}
	return nil
}

// Unsubscribe ends the pushes to the caller's browser.
func (p *Pusher) Unsubscribe(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Removed, error) {
	removed, err := p.as(caller.UserID).Unsubscribe(ctx, caller.SessionID)
	return wire.Removed{Removed: removed > 0}, err
}

// Skip withdraws the push of an item that an open tab of the caller's has shown.
func (p *Pusher) Skip(ctx context.Context, caller auth.Caller, in wire.SkipPush) (wire.Removed, error) {
	removed, err := p.as(caller.UserID).DropPush(ctx, store.DropPushParams{SessionID: caller.SessionID, ItemID: in.Body.ItemID})
	return wire.Removed{Removed: removed > 0}, err
}

// Test pushes to the caller's browser at once, whatever the settings, and says how that went.
func (p *Pusher) Test(ctx context.Context, caller auth.Caller, _ wire.None) (wire.PushStatus, error) {
	_, err := p.send(ctx, caller.UserID, caller.SessionID, Arrival{Subject: testSubject})
	if db.NoRows(err) {
		err = wire.Conflict(wire.CodeNotSubscribed, "this browser has not subscribed to pushes")
	}
	if err != nil {
		return wire.PushStatus{}, err
	}
	return p.Status(ctx, caller, wire.None{})
}
