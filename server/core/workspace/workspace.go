// Package workspace knows where a person's commands run and files lie: their sandbox
// and their own machines, with the projects, secrets and allowed hosts that go with
// them. It holds the runners' links, and reaches those of other nodes by relay.
package workspace

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"clark/auth"
	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/core/workspace/proxy"
	"clark/server/platform/egress"
	"clark/server/platform/tally"
	"clark/server/platform/vault"
	"clark/server/wire"
)

// Config is what a Service needs.
type Config struct {
	DB    *db.DB
	Vault *vault.Vault
	Auth  *auth.Service
	Guard egress.Guard
	Log   *slog.Logger
	// NodeURL is where other nodes reach this one.
	NodeURL string
}

// Service is one node's view of all runners.
type Service struct {
	db      *db.DB
	vault   *vault.Vault
	auth    *auth.Service
	log     *slog.Logger
	nodeURL string
	relay   relay
	proxy   *proxy.Proxy

	connections tally.Tally // Through the proxy, by person.

	mu    sync.Mutex
	links map[string]*link // By link id.
}

// New returns a service that holds no links yet.
func New(config Config) *Service {
	return &Service{
		db: config.DB, vault: config.Vault, auth: config.Auth, log: config.Log, nodeURL: config.NodeURL,
		relay: newRelay(config.Vault), proxy: proxy.New(config.Guard, config.Log),
		links: map[string]*link{},
	}
}

// Close drops the connections that are kept for reuse.
func (s *Service) Close() {
	s.relay.transport.CloseIdleConnections()
	s.proxy.Close()
}

// queries sees one person's rows and the shared tables, or with no id, only those.
func (s *Service) queries(userID string) *store.Queries { return store.New(s.db.As(userID)) }

func (s *Service) change(ctx context.Context, userID string, fn func(*store.Queries) error) error {
	return s.db.LockedTx(ctx, userID, "workspace", func(tx *db.Tx) error { return fn(store.New(tx)) })
}

func atMost(limit, count int, things string) error {
	if count > limit {
		return wire.Conflict(wire.CodeLimitReached, "an account holds at most %d %s: remove one first", limit, things)
	}
	return nil
}

func listed(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, ", ")
}
