package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

const (
	accessLife = time.Hour
	// refreshGrace lets the windows of one editor refresh with the same token at once.
	refreshGrace = 30 * time.Second
	// maxAppTokens is of each kind. Past it, a new token ends the oldest.
	maxAppTokens = 50
)

var (
	errDenied      = oauthError("access_denied", "the person declined")
	errNoGrant     = oauthError("invalid_grant", "the code or token is wrong, expired or revoked")
	errOtherClient = oauthError("invalid_grant", "the code or token was issued to another client")
	errReplayed    = oauthError("invalid_grant", "the code or token was used before, so the app is now disconnected")

	verifierForm = regexp.MustCompile(`^[\w.~-]{43,128}$`)
)

// CodeExchange is a client's proof that a code is its own.
type CodeExchange struct {
	ClientID, Code, Verifier string
	RedirectURI              string // Optional, since the verifier does its job.
}

// ExchangeCode spends an authorization code. A second use disconnects the app.
func (a *Apps) ExchangeCode(ctx context.Context, in CodeExchange) (wire.OAuthTokens, error) {
	userID, ok := ownerOf(codePrefix, in.Code)
	if !ok {
		return wire.OAuthTokens{}, errNoGrant
	}
	find := func(q *store.Queries) (store.ConnectedApp, error) { return q.AppByCode(ctx, hash(in.Code)) }
	return a.exchange(ctx, userID, in.ClientID, find, func(q *store.Queries, app store.ConnectedApp) (wire.OAuthTokens, error) {
		digest := sha256.Sum256([]byte(in.Verifier))
		switch {
		case !verifierForm.MatchString(in.Verifier) || base64.RawURLEncoding.EncodeToString(digest[:]) != app.CodeChallenge:
			return wire.OAuthTokens{}, oauthError("invalid_grant", "the code_verifier does not match the code_challenge")
		case in.RedirectURI != "" && in.RedirectURI != app.RedirectUri:
			return wire.OAuthTokens{}, oauthError("invalid_grant", "the redirect_uri is not that of the authorization request")
		}
		return spendCode(ctx, q, app)
	})
}

func spendCode(ctx context.Context, q *store.Queries, app store.ConnectedApp) (wire.OAuthTokens, error) {
	if app.FamilyHash != nil {
		return wire.OAuthTokens{}, errReplayed
	}
	family := newSecret(refreshPrefix, app.UserID)
	if err := q.SpendCode(ctx, store.SpendCodeParams{AppID: app.AppID, FamilyHash: hash(family)}); err != nil {
		return wire.OAuthTokens{}, err
	}
	return issueAppTokens(ctx, q, app, family, app.Scopes)
}

// Refresh trades a refresh token for new tokens, which scope may weaken. Using it again
// after a short grace disconnects the app, since one of the two users stole it.
func (a *Apps) Refresh(ctx context.Context, clientID, token, scope string) (wire.OAuthTokens, error) {
	userID, ok := ownerOf(refreshPrefix, token)
	if !ok {
		return wire.OAuthTokens{}, errNoGrant
	}
	find := func(q *store.Queries) (store.ConnectedApp, error) { return q.AppByFamily(ctx, hash(familyOf(token))) }
	return a.exchange(ctx, userID, clientID, find, func(q *store.Queries, app store.ConnectedApp) (wire.OAuthTokens, error) {
		spent, err := q.SpendRefreshToken(ctx, store.SpendRefreshTokenParams{SecretHash: hash(token), Grace: refreshGrace.Seconds()})
		if err := once(spent, err, errReplayed); err != nil {
			return wire.OAuthTokens{}, err
		}
		// Clients repeat what they first asked for, even if the person granted less.
		scopes := slices.DeleteFunc(ScopeNames(askedScopes(scope)), func(name string) bool { return !slices.Contains(app.Scopes, name) })
		return issueAppTokens(ctx, q, app, familyOf(token), scopes)
	})
}

// familyOf returns the secret that begins each refresh token of an app. By it a token is
// known for a replay however old it is, with no record of those that were spent.
func familyOf(refreshToken string) string {
	return refreshToken[:strings.LastIndexByte(refreshToken, '_')]
}

// exchange has issue give tokens to the app that find returns, if that is the client's
// and its person is in good standing. If issue finds a replay, the app is disconnected.
func (a *Apps) exchange(
	ctx context.Context, userID, clientID string,
	find func(*store.Queries) (store.ConnectedApp, error),
	issue func(*store.Queries, store.ConnectedApp) (wire.OAuthTokens, error),
) (tokens wire.OAuthTokens, err error) {
	replayed := false
	err = a.accounts.changeAccount(ctx, userID, func(tx *db.Tx, q *store.Queries) error {
		app, err := find(q)
		switch {
		case db.NoRows(err):
			return errNoGrant
		case err != nil:
			return err
		case app.ClientID != clientID:
			return errOtherClient
		}
		if user, err := q.UserRow(ctx); err != nil {
			return err
		} else if user.SuspendedAt != nil {
			return Suspended() // At invalid_grant a client would discard its tokens, which work again once reinstated.
		}
		tokens, err = issue(q, app)
		if replayed = errors.Is(err, errReplayed); replayed {
			return a.end(ctx, tx, app.AppID)
		}
		return err
	})
	if err == nil && replayed {
		err = errReplayed
	}
	return tokens, err
}

func issueAppTokens(ctx context.Context, q *store.Queries, app store.ConnectedApp, family string, scopes []string) (wire.OAuthTokens, error) {
	keep := func(kind, secret string, expires *time.Time) error {
		return q.CreateAppToken(ctx, store.CreateAppTokenParams{
			SecretHash: hash(secret), AppID: app.AppID, Kind: kind, Scopes: scopes, ExpiresAt: expires, Keep: maxAppTokens - 1,
		})
	}
	if err := touchApp(ctx, q, app.AppID); err != nil {
		return wire.OAuthTokens{}, err
	}
	tokens := wire.OAuthTokens{AccessToken: newSecret(wire.AccessTokenPrefix, app.UserID), TokenType: "Bearer", Scope: strings.Join(scopes, " ")}
	// Many processes share the CLI's one file, where a refresh token would be no safer.
	if app.ClientID == wire.CLIClientID {
		return tokens, keep("access", tokens.AccessToken, nil)
	}
	tokens.ExpiresIn, tokens.RefreshToken = int(accessLife.Seconds()), family+"_"+strings.ToLower(rand.Text())
	return tokens, cmp.Or(
		keep("access", tokens.AccessToken, new(time.Now().Add(accessLife))), keep("refresh", tokens.RefreshToken, nil), keepClient(ctx, q, app.ClientID))
}
