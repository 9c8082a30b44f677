package notice

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"
	"golang.org/x/sync/errgroup"

	"clark/db"
	"clark/server/core/notice/internal/store"
	"clark/server/platform/egress"
	"clark/server/platform/locale"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const (
	pollInterval = 500 * time.Millisecond
	sendTimeout  = 10 * time.Second
	// retryAfter must outlast sendTimeout, since it is also how long a claim holds.
	retryAfter  = time.Minute
	maxAttempts = 3
	maxSenders  = 64 // On one node.
	// pushLife is how long a push service keeps a message for a device that is off.
	pushLife = 24 * time.Hour
)

// PushConfig is what a Pusher stands on.
type PushConfig struct {
	DB     *db.DB
	Vault  *vault.Vault
	Guard  egress.Guard
	Log    *slog.Logger
	Origin string // The server's public address, which push services take as its contact.
	// Item finds an item of a person's inbox. One that has been dealt with is not pushed.
	Item func(ctx context.Context, userID, itemID string) (wire.InboxItem, error)
}

// Pusher keeps browsers' subscriptions, and sends them Web Push messages.
type Pusher struct {
	config PushConfig
	http   *http.Client
}

// NewPusher returns a pusher that is not yet working on the outbox.
func NewPusher(config PushConfig) *Pusher {
	return &Pusher{config: config, http: config.Guard.Client(egress.Bounds{Time: sendTimeout, Silence: sendTimeout, Bytes: 4 << 10})}
}

func (p *Pusher) as(userID string) *store.Queries { return store.New(p.config.DB.As(userID)) }

// Run sends the pushes that fall due, until ctx ends. Every node runs it.
func (p *Pusher) Run(ctx context.Context) {
	defer p.http.CloseIdleConnections()
	var senders errgroup.Group
	senders.SetLimit(maxSenders)
	defer senders.Wait() //nolint:errcheck // A sender logs its own fault.
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		// While Postgres is down there is nothing to send, and the engine logs that.
		due, _ := store.New(p.config.DB.AcrossTenants()).DueAcrossTenants(ctx)
		for _, userID := range due {
			senders.TryGo(func() error {
				if err := p.drain(ctx, userID); err != nil && ctx.Err() == nil {
					p.config.Log.WarnContext(ctx, "could not send a push", "error", err)
				}
				return nil
			})
		}
	}
}

// drain sends a person's due pushes. Whichever node claims one is the one that sends it.
func (p *Pusher) drain(ctx context.Context, userID string) error {
	for {
		push, err := p.as(userID).ClaimPush(ctx, retryAfter.Seconds())
		if db.NoRows(err) {
			return nil
		}
		if err != nil {
			return err
		}
		failure, err := p.deliver(ctx, push)
		if (err == nil && failure != wire.PushUnreachable) || push.Attempts >= maxAttempts {
			// A push that has gone out must be struck off even as the node stops.
			_, dropErr := p.as(userID).DropPush(context.WithoutCancel(ctx), store.DropPushParams{SessionID: push.SessionID, ItemID: push.ItemID})
			err = errors.Join(err, dropErr)
		}
		if err != nil {
			return err
		}
	}
}

// deliver sends a push if it is still wanted.
func (p *Pusher) deliver(ctx context.Context, push store.Push) (failure string, err error) {
	settings, err := ReadSettings(ctx, p.config.DB.As(push.UserID))
	if err != nil || !settings.OS || !settings.Wants(push.Subject, time.Now()) {
		return "", err
	}
	item, err := p.config.Item(ctx, push.UserID, push.ItemID)
	if err == nil && item.Open() {
		failure, err = p.send(ctx, push.UserID, push.SessionID, Arrival{ItemID: push.ItemID, Subject: push.Subject})
	}
	if wire.CodeOf(err) == wire.CodeNotFound || db.NoRows(err) { // The item or the subscription has gone.
		return "", nil
	}
	return failure, err
}

// send pushes to one sign-in, and records whether the push service took it.
func (p *Pusher) send(ctx context.Context, userID, sessionID string, arrival Arrival) (failure string, err error) {
	row, err := p.as(userID).Subscription(ctx, sessionID)
	if err != nil {
		return "", err
	}
	key, err := p.key(ctx)
	if err != nil {
		return "", err
	}
	var subscription webpush.Subscription
	private, keyErr := p.config.Vault.Open(keyPurpose, key.Sealed)
	stored, storedErr := p.config.Vault.Open(subscriptionPurpose(userID), row.Sealed)
	message, err := json.Marshal(arrival.Notification(locale.Negotiate(row.Language)))
	if err := errors.Join(keyErr, storedErr, err, json.Unmarshal([]byte(stored), &subscription)); err != nil {
		return "", err
	}
	response, err := webpush.SendNotificationWithContext(ctx, message, &subscription, &webpush.Options{
		HTTPClient: p.http, Subscriber: contact(p.config.Origin), VAPIDPublicKey: key.PublicKey, VAPIDPrivateKey: private,
		TTL: int(pushLife.Seconds()), Urgency: webpush.UrgencyHigh,
	})
	if err == nil {
		defer response.Body.Close()
	} else if ctx.Err() != nil {
		return "", ctx.Err()
	}
	failure = failureOf(response, err)
	return failure, p.as(userID).RecordPush(context.WithoutCancel(ctx), store.RecordPushParams{SessionID: sessionID, Failure: failure})
}

// contact is the origin as https, which is the only scheme that VAPID takes besides mailto.
func contact(origin string) string {
	parsed, _ := url.Parse(origin) // The server has checked it.
	return "https://" + parsed.Host
}

func failureOf(response *http.Response, err error) string {
	switch {
	case errors.Is(err, egress.ErrNotAllowed):
		return wire.PushBlocked
	case err != nil || response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError:
		return wire.PushUnreachable
	case response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone:
		return wire.PushGone
	case response.StatusCode >= http.StatusMultipleChoices:
		return wire.PushRefused
	}
	return ""
}
