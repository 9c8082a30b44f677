package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/usage/internal/store"
	"clark/server/platform/bus"
	"clark/server/wire"
)

const (
	// cacheLife is how long a change takes to reach the other nodes.
	cacheLife = 3 * time.Second

	maxAmount = 1e12 // Of tokens and dollars.
	maxCount  = 1e9
)

// DefaultLimits hold until an administrator sets others. They leave spend and storage
// open, and keep one person's flood from starving another.
var DefaultLimits = wire.Limits{Period: wire.PerMonth, ConcurrentRuns: 16, RequestsPerMinute: 6000, RequestBurst: 600}

// Quotas keeps what each person may use, and refuses what is beyond it. A node caches
// the limits, but never what has been used.
type Quotas struct {
	db      *db.DB
	bus     *bus.Bus
	builtIn wire.Limits

	mu       sync.Mutex
	cache    *sync.Map // Of wire.Limits by person. It is replaced whole, so it holds only the active.
	cachedAt time.Time
}

// NewQuotas returns quotas that start from builtIn, or if that is zero, from DefaultLimits.
func NewQuotas(database *db.DB, counters *bus.Bus, builtIn wire.Limits) *Quotas {
	return &Quotas{db: database, bus: counters, builtIn: cmp.Or(builtIn, DefaultLimits)}
}

// Limits returns what holds for a person. q sees that person's rows.
func (s *Quotas) Limits(ctx context.Context, q db.Querier, userID string) (wire.Limits, error) {
	cache := s.currentCache()
	cached, _ := cache.Load(userID)
	if limits, ok := cached.(wire.Limits); ok {
		return limits, nil
	}
	_, personal, err := s.settings(ctx, q)
	if err == nil {
		cache.Store(userID, personal.Limits)
	}
	return personal.Limits, err
}

func (s *Quotas) currentCache() *sync.Map {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.cachedAt) > cacheLife {
		s.cache, s.cachedAt = new(sync.Map), time.Now()
	}
	return s.cache
}

func (s *Quotas) dropCache() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cachedAt = time.Time{}
}

func (s *Quotas) settings(ctx context.Context, q db.Querier) (defaults, personal wire.QuotaSetting, err error) {
	row, err := store.New(q).Quotas(ctx)
	if err == nil {
		defaults, err = overlay(s.builtIn, row.Defaults)
	}
	if err == nil {
		personal, err = overlay(defaults.Limits, row.Personal)
	}
	if err != nil {
		err = fmt.Errorf("read quotas: %w", err)
	}
	return defaults, personal, err
}

// overlay relies on wire.Quotas and wire.Limits naming their fields alike.
func overlay(inherited wire.Limits, stored json.RawMessage) (wire.QuotaSetting, error) {
	setting := wire.QuotaSetting{Inherited: inherited, Limits: inherited}
	err := errors.Join(json.Unmarshal(stored, &setting.Set), json.Unmarshal(stored, &setting.Limits))
	return setting, err
}

// Defaults returns the quotas that everyone inherits.
func (s *Quotas) Defaults(ctx context.Context, _ auth.Caller, _ wire.None) (wire.QuotaSetting, error) {
	defaults, _, err := s.settings(ctx, s.db.Shared())
	return defaults, err
}

// SetDefaults replaces them.
func (s *Quotas) SetDefaults(ctx context.Context, caller auth.Caller, in wire.SetDefaultQuotas) (wire.QuotaSetting, error) {
	if err := s.save(ctx, in.Body, store.New(s.db.Shared()).SetDefaultQuotas); err != nil {
		return wire.QuotaSetting{}, err
	}
	return s.Defaults(ctx, caller, wire.None{})
}

// SetPersonal replaces the quotas that one person has in place of the defaults.
func (s *Quotas) SetPersonal(ctx context.Context, userID string, quotas wire.Quotas) error {
	return s.save(ctx, quotas, store.New(s.db.As(userID)).SetPersonalQuotas)
}

func (s *Quotas) save(ctx context.Context, quotas wire.Quotas, write func(context.Context, json.RawMessage) error) error {
	switch {
	case quotas.Period != "" && quotas.Period != wire.PerDay && quotas.Period != wire.PerMonth:
		return wire.Invalid("the period must be day or month")
	case !within(maxAmount, quotas.Tokens) || !within(maxAmount, quotas.Spend):
		return wire.Invalid("tokens and spend must be from 0, for no limit, to %.0f", maxAmount)
	case !within(maxCount, quotas.StorageMiB, quotas.ConcurrentRuns, quotas.RequestsPerMinute, quotas.RequestBurst):
		return wire.Invalid("storage, runs and requests must be from 0, for no limit, to %.0f", maxCount)
	}
	encoded, err := json.Marshal(quotas)
	if err != nil {
		return err
	}
	defer s.dropCache()
	return write(ctx, encoded)
}

func within[N int64 | float64](most N, values ...*N) bool {
	for _, value := range values {
		if inRange := value == nil || *value >= 0 && *value <= most; !inRange {
			return false
		}
	}
	return true
}

// Allowance returns a person's quotas, with what they have used of the shared models.
func (s *Quotas) Allowance(ctx context.Context, userID string) (allowance wire.Allowance, err error) {
	q := s.db.As(userID)
	if _, allowance.QuotaSetting, err = s.settings(ctx, q); err == nil {
		allowance.Used, allowance.ResetsAt, err = usedInPeriod(ctx, q, allowance.Limits.Period)
	}
	return allowance, err
}
