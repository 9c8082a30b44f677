// Package upkeep maintains the rows that other packages store: it prunes the old ones, and
// seals secrets again when the key is rotated.
package upkeep

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"clark/db"
	"clark/server/feature/upkeep/internal/store"
	"clark/server/platform/vault"
)

const (
	announceInterval = 20 * time.Second
	announceLife     = time.Minute
	withdrawTimeout  = time.Second
	// pruneCheck is how often a node asks whether the hourly pass is due.
	pruneCheck = 5 * time.Minute
)

// Service looks after one database.
type Service struct {
	db     *db.DB
	vault  *vault.Vault
	shared *store.Queries
}

// New returns the service.
func New(database *db.DB, keys *vault.Vault) *Service {
	return &Service{db: database, vault: keys, shared: store.New(database.Shared())}
}

// Start has this node say which key it seals with, and take its turns at pruning, until stop.
func (s *Service) Start(ctx context.Context, log *slog.Logger) (stop func(), err error) {
	announcement := store.AnnounceKeyParams{NodeID: db.NewID("proc"), KeyFingerprint: s.vault.Fingerprint(), Seconds: announceLife.Seconds()}
	if err := s.shared.AnnounceKey(ctx, announcement); err != nil {
		return nil, err
	}
	lasting := context.WithoutCancel(ctx)
	working, cancel := context.WithCancel(lasting)
	var loops sync.WaitGroup
	every := func(interval time.Duration, what string, fn func() error) {
		loops.Go(func() {
			for {
				select {
				case <-working.Done():
					return
				case <-time.After(interval):
				}
				if err := fn(); err != nil && working.Err() == nil {
					log.Warn("could not "+what, "error", err)
				}
			}
		})
	}
	every(announceInterval, "announce this node's key", func() error { return s.shared.AnnounceKey(working, announcement) })
	every(pruneCheck, "prune", func() error { return s.pruneIfDue(working, log) })
	return func() {
		cancel()
		loops.Wait()
		ctx, cancel := context.WithTimeout(lasting, withdrawTimeout)
		defer cancel()
		_ = s.shared.WithdrawKey(ctx, announcement.NodeID) // Otherwise it lapses.
	}, nil
}

// eachPerson calls fn with every account's id.
func eachPerson(ctx context.Context, database *db.DB, fn func(userID string) error) error {
	for last := ""; ; {
		ids, err := store.New(database.AcrossTenants()).PeopleAcrossTenants(ctx, last)
		if err != nil || len(ids) == 0 {
			return err
		}
		for _, last = range ids {
			if err := fn(last); err != nil {
				return err
			}
		}
	}
}
