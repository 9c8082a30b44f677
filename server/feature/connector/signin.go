package connector

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/feature/connector/internal/store"
	"clark/server/wire"
)

const (
	signInLife   = 15 * time.Minute
	offlineScope = "offline_access"
)

// signIn is what must be remembered while the person is at the authorization server.
type signIn struct {
	Grant       grant     `json:"grant"`
	Verifier    string    `json:"verifier"`
	NamesIssuer bool      `json:"namesIssuer"` // The server promised to, in its answer.
	Expires     time.Time `json:"expires"`
}

func hash(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func signInFailed(cause string) error {
	return wire.Conflict(wire.CodeSignInFailed, "the sign-in failed: %s", wire.Cut(cause, maxFaultLength))
}

// BeginSignIn returns the page at which the person lets Clark use a connector.
func (s *Service) BeginSignIn(ctx context.Context, caller auth.Caller, in wire.ConnectorRef) (begun wire.ConnectorSignIn, err error) {
	row, err := s.find(ctx, caller.UserID, in.ConnectorID)
	if err != nil {
		return begun, err
	}
	server, err := s.remoteOf(row)
	if err != nil {
		return begun, err
	}
	work, cancel := within(ctx, refreshTime)
	defer cancel()
	pending := signIn{Verifier: rand.Text() + rand.Text(), Expires: time.Now().Add(signInLife)}
	at, err := s.discover(work, server.access.URL)
	if err == nil {
		at.scopes = scopesFor(at, server.held(), row.WantedScope)
		pending.Grant, err = s.register(work, at)
	}
	if err != nil {
		return begun, signInFailed(server.hide(causeOf(err)))
	}
	pending.NamesIssuer, pending.Grant.Scope = at.AuthorizationResponseIssParameterSupported, strings.Join(at.scopes, " ")

	state := rand.Text()
	page, _ := url.Parse(at.AuthorizationEndpoint) // discover has read it.
	query := page.Query()
	for name, value := range map[string]string{
		"response_type": "code", "client_id": pending.Grant.ClientID, "redirect_uri": s.client().RedirectURIs[0], "state": state,
		"code_challenge": base64.RawURLEncoding.EncodeToString(hash(pending.Verifier)), "code_challenge_method": "S256",
		"resource": at.resource, "scope": pending.Grant.Scope,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	page.RawQuery = query.Encode()
	return wire.ConnectorSignIn{URL: page.String()}, s.queries(caller.UserID).BeginSignIn(ctx, store.BeginSignInParams{
		ConnectorID: row.ConnectorID, SealedSignIn: s.seal(row, sealedSignIn, pending), SignInHash: hash(state),
	})
}

// scopesFor keeps what was granted before when a server asks for more.
func scopesFor(at authority, held *grant, wanted string) []string {
	scopes := slices.Concat(at.scopes, strings.Fields(wanted))
	if held != nil && held.Issuer == at.Issuer {
		scopes = append(scopes, strings.Fields(held.Scope)...)
	}
	if len(scopes) > 0 && slices.Contains(at.ScopesSupported, offlineScope) {
		scopes = append(scopes, offlineScope)
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// FinishSignIn trades a code for tokens. A state works once, for the person who began.
func (s *Service) FinishSignIn(ctx context.Context, caller auth.Caller, in wire.FinishConnectorSignIn) (wire.Connector, error) {
	answer, stale := in.Body, signInFailed("it was not begun here, is used or has expired; begin it again")
	row, err := s.queries(caller.UserID).UseSignIn(ctx, hash(answer.State))
	if db.NoRows(err) {
		return wire.Connector{}, stale
	} else if err != nil {
		return wire.Connector{}, err
	}
	pending, err := unseal[signIn](s, row, sealedSignIn, row.SealedSignIn)
	switch {
	case err != nil:
	case time.Now().After(pending.Expires):
		err = stale
	case answer.Issuer != pending.Grant.Issuer && (pending.NamesIssuer || answer.Issuer != ""):
		err = signInFailed("the answer does not come from " + pending.Grant.Issuer)
	case answer.Error != "" || answer.Code == "":
		err = signInFailed(row.Name + " answered: " + cmp.Or(answer.ErrorDescription, answer.Error, "no code"))
	}
	if err != nil {
		return wire.Connector{}, err
	}
	granted, err := s.exchange(ctx, pending.Grant, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Code}, "code_verifier": {pending.Verifier}, "redirect_uri": s.client().RedirectURIs,
	})
	if err != nil {
		return wire.Connector{}, signInFailed(causeOf(err))
	}
	if row, err = s.replaceAccess(ctx, s.queries(caller.UserID), row, "", "", s.seal(row, sealedGrant, granted)); err != nil {
		return wire.Connector{}, err
	}
	return s.refresh(ctx, row)
}
