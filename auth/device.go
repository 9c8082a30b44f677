package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/platform/bus"
	"clark/server/wire"
)

const (
	deviceCodeLife = 10 * time.Minute
	maxDeviceCodes = 10_000 // Waiting at once, on the whole server.
	pollSeconds    = 1
	userCodeLength = 8 // Of five bits each.
)

var (
	// The burst forgives polls that the network has bunched up.
	pollLimit = bus.Limit{PerMinute: 60 / pollSeconds, Burst: 5}

	errNoSuchDevice = wire.Refuse(http.StatusBadRequest, wire.CodeDeviceCodeInvalid, "that code is wrong, used or expired: run clark login again for a new one")
	errNotCLI       = oauthError("unauthorized_client", "only the client "+wire.CLIClientID+" may use the device flow")
)

// NewUserCode returns a code for a person to copy by hand. Whatever takes one must be rate-limited.
func NewUserCode() string {
	code := rand.Text()
	return code[:userCodeLength/2] + "-" + code[userCodeLength/2:userCodeLength]
}

// UserCodeHash forgives case, spacing, and digits typed for the letters that they resemble.
func UserCodeHash(code string) []byte {
	return hash(strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(strings.TrimSpace(code))))
}

// DeviceRequest is a terminal's wish to log in.
type DeviceRequest struct {
	ClientID, Scope string
	Name, Address   string // By which a person recognises it.
}

// BeginDevice gives a terminal a code for a person to enter (RFC 8628). There is no link
// that holds the code, since a link is what someone else would send them.
func (a *Apps) BeginDevice(ctx context.Context, in DeviceRequest) (wire.DeviceCodes, error) {
	if in.ClientID != wire.CLIClientID {
		return wire.DeviceCodes{}, errNotCLI
	}
	codes := wire.DeviceCodes{
		DeviceCode: rand.Text(), UserCode: NewUserCode(), VerificationURI: a.accounts.origin + wire.DevicePath,
		ExpiresIn: int(deviceCodeLife.Seconds()), Interval: pollSeconds,
	}
	stored, err := a.shared().CreateDeviceCode(ctx, store.CreateDeviceCodeParams{
		SecretHash: hash(codes.DeviceCode), CodeHash: UserCodeHash(codes.UserCode), Name: cmp.Or(claimedName(in.Name), in.Address), Address: in.Address,
		Scopes: ScopeNames(askedScopes(in.Scope)), ExpiresAt: time.Now().Add(deviceCodeLife), Most: maxDeviceCodes,
	})
	full := wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "%d terminals are waiting to log in: try again later", maxDeviceCodes).After(time.Minute)
	return codes, once(stored, err, full)
}

// PreviewDevice shows which terminal a code stands for.
func (a *Apps) PreviewDevice(ctx context.Context, _ Caller, in wire.PreviewDevice) (wire.Device, error) {
	row, err := a.shared().DeviceByCode(ctx, UserCodeHash(in.Body.Code))
	if db.NoRows(err) {
		err = errNoSuchDevice
	}
	return deviceOf(row), err
}

// DecideDevice answers the terminal behind a code.
func (a *Apps) DecideDevice(ctx context.Context, caller Caller, in wire.DecideDevice) (device wire.Device, err error) {
	err = a.accounts.changeAccount(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) error {
		row, err := q.DecideDevice(ctx, store.DecideDeviceParams{CodeHash: UserCodeHash(in.Body.Code), Granted: in.Body.Granted()})
		if db.NoRows(err) {
			return errNoSuchDevice
		}
		if device = deviceOf(row); err != nil || !row.Granted {
			return err
		}
		return createApp(ctx, q, store.CreateAppParams{
			ClientID: wire.CLIClientID, Name: row.Name, Audience: audienceServer, Scopes: grantedScopes(device.Scopes, in.Body.Consent),
			CodeHash: row.SecretHash, ExpiresAt: row.ExpiresAt,
		})
	})
	return device, err
}

func deviceOf(row store.DeviceCode) wire.Device {
	return wire.Device{Name: row.Name, Address: row.Address, Scopes: ParseScopes(row.Scopes)}
}

// ExchangeDeviceCode gives a terminal its token once a person has let it in.
func (a *Apps) ExchangeDeviceCode(ctx context.Context, clientID, deviceCode string) (wire.OAuthTokens, error) {
	if clientID != wire.CLIClientID {
		return wire.OAuthTokens{}, errNotCLI
	}
	row, err := a.shared().DeviceBySecret(ctx, hash(deviceCode))
	switch {
	case db.NoRows(err):
		return wire.OAuthTokens{}, oauthError("expired_token", "the code has expired")
	case err != nil:
		return wire.OAuthTokens{}, err
	case row.DecidedBy == "" && a.accounts.bus.Allow(ctx, "device-poll/"+hex.EncodeToString(row.SecretHash), pollLimit) > 0:
		return wire.OAuthTokens{}, oauthError("slow_down", "keep to the interval")
	case row.DecidedBy == "":
		return wire.OAuthTokens{}, oauthError("authorization_pending", "nobody has entered the code yet")
	case !row.Granted:
		return wire.OAuthTokens{}, errDenied
	}
	return a.exchange(ctx, row.DecidedBy, clientID,
		func(q *store.Queries) (store.ConnectedApp, error) { return q.AppByCode(ctx, row.SecretHash) },
		func(q *store.Queries, app store.ConnectedApp) (wire.OAuthTokens, error) {
			return spendCode(ctx, q, app)
		})
}
