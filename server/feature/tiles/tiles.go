// Package tiles fetches map tiles from the one provider that a person has chosen.
//
// Pages ask only this server, so a provider sees neither the person's address nor
// their browser. A provider's key is sealed to the origin that the person entered it
// for, apart from the policy: whoever changes the policy cannot move the key.
package tiles

import (
	"context"
	"net/http"
	"sync"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/prefs"
	"clark/server/platform/bus"
	"clark/server/platform/egress"
	"clark/server/platform/vault"
	"clark/server/wire"
)

// Config is what the service stands on.
type Config struct {
	DB    *db.DB
	Bus   *bus.Bus
	Vault *vault.Vault
	Guard egress.Guard
	Gate  *gate.Gate
	Prefs *prefs.Service // It must have Policy.
}

// Service holds each person's key, and stands between their maps and their provider.
type Service struct {
	config Config
	client func() *http.Client
	cache  cache
}

// New returns the service, which holds nothing until a tile is asked for.
func New(config Config) *Service {
	return &Service{config: config, client: sync.OnceValue(func() *http.Client { return newClient(config.Guard) })}
}

// source is where a person's tiles come from, or why they come from nowhere.
type source struct {
	policy  *wire.TilePolicy
	key     string
	offline string
}

func (s *Service) source(ctx context.Context, userID string) (from source, err error) {
	from.policy, err = Policy.Get(ctx, s.config.DB.As(userID))
	switch {
	case err != nil:
	case from.policy == nil:
		from.offline = wire.OfflineNoProvider
	case from.policy.Credential != nil:
		from.key, from.offline, err = s.keyFor(ctx, userID, from.policy.Origin)
	}
	return from, err
}

// Status says whose tiles the caller's maps draw, or why they draw none.
func (s *Service) Status(ctx context.Context, caller auth.Caller, _ wire.None) (wire.MapTiles, error) {
	return s.StatusOf(ctx, caller.UserID)
}

// StatusOf is Status for a person's id.
func (s *Service) StatusOf(ctx context.Context, userID string) (wire.MapTiles, error) {
	from, err := s.source(ctx, userID)
	if err != nil || from.offline != "" {
		return wire.MapTiles{Offline: from.offline}, err
	}
	return wire.MapTiles{Provider: &wire.TileProvider{Origin: from.policy.Origin, Attribution: from.policy.Attribution, MaxZoom: *from.policy.MaxZoom}}, nil
}
