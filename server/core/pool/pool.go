// Package pool is the only caller of models. It keeps each person's profiles,
// picks the one that answers, fits and repairs the history, retries what is worth
// retrying, and records what was spent.
package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"clark/db"
	"clark/server/core/pool/internal/store"
	"clark/server/platform/egress"
	"clark/server/platform/model"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const defaultContextTokens = 128_000

// A reasoning model can think for minutes before its first byte.
var callBounds = egress.Bounds{Time: time.Hour, Silence: 10 * time.Minute, Bytes: 128 << 20}

// Provider is one kind of model server.
type Provider struct {
	BaseURL string // Where a profile goes that names none.
	New     func(model.Endpoint) model.Client
}

// OperatorModel is the model that answers everyone who has not chosen their own.
type OperatorModel struct {
	wire.ModelSettings
	APIKey string
}

// Config is what a pool stands on.
type Config struct {
	DB        *db.DB
	Vault     *vault.Vault
	Guard     egress.Guard
	Providers map[string]Provider
	Operator  *OperatorModel // Nil if there is none.
}

// Pool reaches models.
type Pool struct {
	db        *db.DB
	vault     *vault.Vault
	guard     egress.Guard
	providers map[string]Provider
	operator  *Choice
	// guarded reaches public addresses, and local those that an administrator allowed.
	guarded, local *http.Client
}

// New returns a pool, or says what is wrong with the operator's model.
func New(config Config) (*Pool, error) {
	p := &Pool{
		db: config.DB, vault: config.Vault, guard: config.Guard, providers: config.Providers,
		guarded: config.Guard.Client(callBounds), local: egress.AnyPrivate().Client(callBounds),
	}
	if config.Operator != nil {
		settings, err := p.normalise(config.Operator.ModelSettings)
		if err != nil {
			return nil, fmt.Errorf("the operator's model: %w", err)
		}
		p.operator = p.choice(wire.OperatorProfileID, settings, config.Operator.APIKey, egress.Bounded(egress.Transport(), callBounds))
	}
	return p, nil
}

// Choice is a model that is ready to be asked.
type Choice struct {
	ProfileID string
	Settings  wire.ModelSettings

	client model.Client
	author string
	key    string
}

// Name is how people and the usage record know the model.
func (c *Choice) Name() string { return c.Settings.Provider + "/" + c.Settings.Model }

// Choose returns the model that answers a person: their active profile, else the
// operator's, else nil.
func (p *Pool) Choose(ctx context.Context, userID string) (*Choice, error) {
	row, err := store.New(p.db.As(userID)).ActiveProfile(ctx)
	if db.NoRows(err) {
		return p.operator, nil
	}
	return p.choiceOf(ctx, row, err)
}

// ChooseProfile returns one profile's model, or nil if there is none. An empty id
// is the same as Choose.
func (p *Pool) ChooseProfile(ctx context.Context, userID, profileID string) (*Choice, error) {
	switch profileID {
	case "":
		return p.Choose(ctx, userID)
	case wire.OperatorProfileID:
		return p.operator, nil
	}
	row, err := store.New(p.db.As(userID)).Profile(ctx, profileID)
	if db.NoRows(err) {
		return nil, nil
	}
	return p.choiceOf(ctx, row, err)
}

func (p *Pool) choiceOf(ctx context.Context, row store.ModelProfile, err error) (*Choice, error) {
	if err != nil {
		return nil, err
	}
	settings, key, err := p.open(row)
	if err != nil {
		return nil, err
	}
	return p.connect(ctx, row.ProfileID, settings, key)
}

func (p *Pool) open(row store.ModelProfile) (settings wire.ModelSettings, key string, err error) {
	if err = json.Unmarshal(row.Settings, &settings); err == nil && row.SealedKey != nil {
		key, err = p.vault.Open(p.keyPurpose(row.UserID, settings), row.SealedKey)
	}
	if err != nil {
		return settings, "", fmt.Errorf("read profile %s: %w", row.ProfileID, err)
	}
	return settings, key, nil
}

// connect reaches an address that a person named, so always through a guard.
func (p *Pool) connect(ctx context.Context, profileID string, settings wire.ModelSettings, key string) (*Choice, error) {
	local, err := p.allowedLocally(ctx, settings)
	if local {
		return p.choice(profileID, settings, key, p.local), err
	}
	return p.choice(profileID, settings, key, p.guarded), err
}

func (p *Pool) allowedLocally(ctx context.Context, settings wire.ModelSettings) (bool, error) {
	origins, err := store.New(p.db.Shared()).LocalOrigins(ctx)
	return slices.Contains(origins, p.origin(settings)), err
}

func (p *Pool) choice(profileID string, settings wire.ModelSettings, key string, client *http.Client) *Choice {
	return &Choice{
		ProfileID: profileID, Settings: settings, key: key,
		author: settings.Provider + "/" + settings.Model + "@" + p.origin(settings),
		client: p.providers[settings.Provider].New(model.Endpoint{BaseURL: p.baseURL(settings), APIKey: key, HTTP: client}),
	}
}

func (p *Pool) baseURL(settings wire.ModelSettings) string {
	return cmp.Or(settings.BaseURL, p.providers[settings.Provider].BaseURL)
}

// origin is that of settings that have been through normalise.
func (p *Pool) origin(settings wire.ModelSettings) string {
	origin, _ := egress.Origin(p.baseURL(settings))
	return origin
}

func (p *Pool) keyPurpose(userID string, settings wire.ModelSettings) string {
	return "model key/" + userID + "/" + p.origin(settings)
}
