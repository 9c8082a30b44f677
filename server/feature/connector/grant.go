package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"clark/server/feature/connector/internal/store"
)

const (
	// refreshLease outlasts a request to the token endpoint.
	refreshLease = 30 * time.Second
	refreshPoll  = 100 * time.Millisecond
	maxLifetime  = 366 * 24 * time.Hour
	revokeTime   = 3 * time.Second
)

// grant is what a sign-in gave Clark. Its secret and its refresh token go only to the
// endpoints that were found at that sign-in.
type grant struct {
	Issuer        string `json:"issuer"`
	TokenURL      string `json:"tokenUrl"`
	RevocationURL string `json:"revocationUrl,omitempty"`
	Resource      string `json:"resource"`
	Scope         string `json:"scope,omitempty"`

	ClientID     string `json:"clientId"`
	ClientSecret string `json:"clientSecret,omitempty"`
	AuthMethod   string `json:"authMethod"`

	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	RenewAt      time.Time `json:"renewAt,omitzero"` // A little before the access token expires.

	version int64 // Of the row that it was read from.
}

func (g *grant) expiring() bool {
	return g.RefreshToken != "" && !g.RenewAt.IsZero() && time.Now().After(g.RenewAt)
}

// grantOf returns nil for a connector without a sign-in.
func (s *Service) grantOf(row store.Connector) (*grant, error) {
	if row.SealedGrant == nil {
		return nil, nil
	}
	held, err := unseal[grant](s, row, sealedGrant, row.SealedGrant)
	held.version = row.GrantVersion
	return &held, err
}

// renew returns a newer grant than stale. A server may end the whole grant when it sees a
// refresh token twice, so one node takes a lease on the row, and the others wait for its result.
func (s *Service) renew(ctx context.Context, row store.Connector, stale *grant) (*grant, error) {
	q := s.queries(row.UserID)
	for {
		now, err := s.find(ctx, row.UserID, row.ConnectorID)
		if err != nil {
			return nil, err
		}
		held, err := s.grantOf(now)
		switch {
		case err != nil:
			return nil, err
		case held != nil && held.version != stale.version && !held.expiring():
			return held, nil
		case held == nil || held.RefreshToken == "":
			return nil, unauthorizedError{}
		}
		claimed, err := q.ClaimRefresh(ctx, store.ClaimRefreshParams{ConnectorID: row.ConnectorID, GrantVersion: held.version, Seconds: refreshLease.Seconds()})
		if err != nil {
			return nil, err
		}
		if claimed > 0 {
			// The old token is spent once it is sent, so the new one is stored whoever still waits.
			return s.spendRefreshToken(context.WithoutCancel(ctx), row, *held)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(refreshPoll):
		}
	}
}

func (s *Service) spendRefreshToken(ctx context.Context, row store.Connector, held grant) (*grant, error) {
	q, replace := s.queries(row.UserID), store.ReplaceGrantParams{ConnectorID: row.ConnectorID, GrantVersion: held.version}
	fresh, err := s.exchange(ctx, held, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {held.RefreshToken}})
	if refusal, ok := errors.AsType[tokenError](err); ok && refusal.final() {
		return nil, cmp.Or(q.ReplaceGrant(ctx, replace), error(unauthorizedError{}))
	}
	if err != nil {
		return nil, cmp.Or(q.ReleaseRefresh(ctx, store.ReleaseRefreshParams{ConnectorID: row.ConnectorID, GrantVersion: held.version}), err)
	}
	fresh.version++
	replace.SealedGrant = s.seal(row, sealedGrant, fresh)
	return &fresh, q.ReplaceGrant(ctx, replace)
}

// tokenError is a token endpoint's refusal, by its code.
type tokenError string

func (e tokenError) Error() string { return "its authorization server answered " + string(e) }

// final reports that only a new sign-in can help.
func (e tokenError) final() bool {
	return e == "invalid_grant" || e == "invalid_client" || e == "unauthorized_client"
}

// exchange returns a grant with the tokens that its token endpoint gives for a form.
func (s *Service) exchange(ctx context.Context, g grant, form url.Values) (grant, error) {
	form.Set("resource", g.Resource)
	response, err := s.post(ctx, g, g.TokenURL, form)
	if err != nil {
		return g, err
	}
	defer response.Body.Close()
	var reply struct {
		AccessToken  string      `json:"access_token"`
		RefreshToken string      `json:"refresh_token"`
		ExpiresIn    json.Number `json:"expires_in"`
		Error        tokenError  `json:"error"`
	}
	switch err := json.NewDecoder(response.Body).Decode(&reply); {
	case reply.Error != "":
		return g, reply.Error
	case err != nil || response.StatusCode != http.StatusOK || reply.AccessToken == "":
		return g, fmt.Errorf("its authorization server gave no token (HTTP %d)", response.StatusCode)
	}
	g.AccessToken, g.RefreshToken, g.RenewAt = reply.AccessToken, cmp.Or(reply.RefreshToken, g.RefreshToken), time.Time{}
	if seconds, _ := reply.ExpiresIn.Float64(); seconds > 0 {
		life := time.Duration(min(seconds, maxLifetime.Seconds()) * float64(time.Second))
		g.RenewAt = time.Now().Add(life - min(life/10, time.Minute))
	}
	return g, nil
}

func (s *Service) post(ctx context.Context, g grant, address string, form url.Values) (*http.Response, error) {
	basic := g.ClientSecret != "" && g.AuthMethod == authBasic
	if form.Set("client_id", g.ClientID); g.ClientSecret != "" && !basic {
		form.Set("client_secret", g.ClientSecret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}}
	if basic {
		request.SetBasicAuth(url.QueryEscape(g.ClientID), url.QueryEscape(g.ClientSecret))
	}
	return s.oauth.Do(request)
}

// revoke tells a removed connector's authorization server, if it listens. Clark has forgotten the tokens either way.
func (s *Service) revoke(ctx context.Context, row store.Connector) {
	held, err := s.grantOf(row)
	if err != nil || held == nil || held.RevocationURL == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, revokeTime)
	defer cancel()
	if response, err := s.post(ctx, *held, held.RevocationURL, url.Values{"token": {cmp.Or(held.RefreshToken, held.AccessToken)}}); err == nil {
		_ = response.Body.Close()
	}
}
