package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"clark/auth"
	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/core/workspace/proxy"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const maxHosts = 200

func tokenPurpose(userID, origin string) string { return "git token " + userID + " " + origin }

func hostOf(row store.AllowedHost) wire.AllowedHost {
	return wire.AllowedHost{
		HostID: row.HostID, Host: row.Host, HasGitToken: row.SealedToken != nil, GitOrigin: row.GitOrigin, GitUser: row.GitUser, CreatedAt: row.CreatedAt,
	}
}

// Hosts lists the hosts that the caller's sandbox may reach.
func (s *Service) Hosts(ctx context.Context, caller auth.Caller, _ wire.None) (wire.AllowedHosts, error) {
	rows, err := s.queries(caller.UserID).AllowedHosts(ctx)
	return wire.AllowedHosts{Hosts: db.Map(rows, hostOf)}, err
}

// HostAllowed reports whether the person has allowed the host of an origin.
func (s *Service) HostAllowed(ctx context.Context, userID, origin string) (bool, error) {
	target, err := proxy.ParseHost(origin)
	if err != nil {
		return false, err
	}
	rows, err := s.queries(userID).AllowedHosts(ctx)
	return covered(rows, target), err
}

func covered(allowed []store.AllowedHost, target proxy.Host) bool {
	return slices.ContainsFunc(allowed, func(row store.AllowedHost) bool {
		host, err := proxy.ParseHost(row.Host)
		return err == nil && host.Covers(target)
	})
}

// AllowHost allows a host, and stores, keeps or removes its git token.
func (s *Service) AllowHost(ctx context.Context, caller auth.Caller, in wire.AllowHost) (allowed wire.AllowedHost, err error) {
	host, err := proxy.ParseHost(in.Body.Host)
	if err != nil {
		return allowed, err
	}
	token, err := s.sealToken(caller.UserID, host, in.Body)
	if err != nil {
		return allowed, err
	}
	err = s.change(ctx, caller.UserID, func(q *store.Queries) error {
		row, err := allow(ctx, q, host)
		if err == nil && in.Body.GitToken != nil {
			token.HostID = row.HostID
			row, err = q.SetGitToken(ctx, token)
		}
		allowed = hostOf(row)
		return err
	})
	return allowed, err
}

// AllowHosts allows all of the hosts or none. Their git tokens stay as they are.
func (s *Service) AllowHosts(ctx context.Context, userID string, hosts []string) error {
	return s.change(ctx, userID, func(q *store.Queries) error {
		for _, text := range hosts {
			host, err := proxy.ParseHost(text)
			if err != nil {
				return err
			}
			if _, err := allow(ctx, q, host); err != nil {
				return err
			}
		}
		return nil
	})
}

func allow(ctx context.Context, q *store.Queries, host proxy.Host) (store.AllowedHost, error) {
	row, err := q.AllowHost(ctx, store.AllowHostParams{HostID: db.NewID("host"), Host: host.String()})
	if err != nil {
		return row, err
	}
	all, err := q.AllowedHosts(ctx)
	return row, cmp.Or(err, atMost(maxHosts, len(all), "allowed hosts"))
}

// DeleteHost stops new connections to a host, and removes its git token.
func (s *Service) DeleteHost(ctx context.Context, caller auth.Caller, in wire.HostRef) (wire.Removed, error) {
	deleted, err := s.queries(caller.UserID).DeleteAllowedHost(ctx, in.HostID)
	return db.Removed(deleted, err, "allowed host")
}

// sealToken returns a form's token as it is stored, which for none is the zero value.
func (s *Service) sealToken(userID string, host proxy.Host, form wire.HostForm) (sealed store.SetGitTokenParams, err error) {
	if form.GitToken == nil || strings.TrimSpace(*form.GitToken) == "" {
		return sealed, nil
	}
	token, user := strings.TrimSpace(*form.GitToken), strings.TrimSpace(form.GitUser)
	switch {
	case host.Wild():
		return sealed, wire.Invalid("a git token goes to one host, so it cannot be stored for %s", host)
	case len(token) < minSecretBytes || strings.ContainsFunc(token+user, unicode.IsControl) || strings.Contains(user, ":"):
		return sealed, wire.Invalid("a git token is one line of at least %d characters, and its user name has no colon", minSecretBytes)
	}
	scheme := "https://"
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(form.Host)), "http://") {
		scheme = "http://"
	}
	origin, err := egress.Origin(scheme + host.String())
	if err != nil {
		return sealed, wire.Invalid("the host is not usable: %v", err)
	}
	return store.SetGitTokenParams{GitOrigin: origin, GitUser: user, SealedToken: s.vault.Seal(tokenPurpose(userID, origin), token)}, nil
}

func (s *Service) gitToken(row store.AllowedHost) (proxy.Token, error) {
	if row.SealedToken == nil {
		return proxy.Token{}, nil
	}
	secret, err := s.vault.Open(tokenPurpose(row.UserID, row.GitOrigin), row.SealedToken)
	if err != nil {
		return proxy.Token{}, fmt.Errorf("open the git token for %s: %w", row.GitOrigin, err)
	}
	return proxy.Token{User: row.GitUser, Secret: secret}, nil
}
