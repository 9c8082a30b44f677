package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"clark/auth"
	"clark/db"
	"clark/server/feature/upkeep/internal/store"
	"clark/server/wire"
)

// batch bounds the rows that one statement removes, and so how long it holds their locks.
const batch = 500

// ErrPruning means that a pass is under way elsewhere.
var ErrPruning = errors.New("another node is pruning now: try again when it has finished")

func (s *Service) pruneIfDue(ctx context.Context, log *slog.Logger) error {
	if due, err := s.shared.PruningDue(ctx); err != nil || !due {
		return err
	}
	pruned, err := s.Prune(ctx)
	if errors.Is(err, ErrPruning) {
		return nil
	}
	if pruned != (wire.Pruned{}) {
		log.Info("pruned", "removed", pruned)
	}
	return err
}

// Prune removes what has expired or outlived its retention, except what an unfinished
// run or an unknown outcome needs. It works on a connection of its own.
func (s *Service) Prune(ctx context.Context) (wire.Pruned, error) {
	own, err := s.db.Reserve(ctx)
	if err != nil {
		return wire.Pruned{}, err
	}
	defer own.Close()
	shared := store.New(own.Shared())
	if locked, err := shared.TryPruningLock(ctx); err != nil || !locked {
		return wire.Pruned{}, cmp.Or(err, ErrPruning)
	}
	defer shared.ReleasePruningLock(ctx) //nolint:errcheck // Closing releases it too, a moment later.

	p := pass{db: own}
	if p.keep, err = s.Retention(ctx, auth.Caller{}, wire.None{}); err != nil {
		return wire.Pruned{}, err
	}
	var firstFault error // One account's fault does not keep the others from being pruned.
	err = eachPerson(ctx, own, func(userID string) error {
		if err := p.person(ctx, userID); err != nil && firstFault == nil {
			firstFault = fmt.Errorf("prune the records of %s: %w", userID, err)
		}
		return ctx.Err()
	})
	if err != nil {
		return p.pruned, err
	}
	expired, expiredErr := shared.PruneExpiredShared(ctx)
	leases, leasesErr := store.New(own.AcrossTenants()).PruneLeasesAcrossTenants(ctx)
	p.pruned.Expired += expired + leases
	return p.pruned, errors.Join(firstFault, expiredErr, leasesErr, shared.MarkPruned(ctx))
}

// pass is one round of the pruner.
type pass struct {
	db     *db.DB
	keep   wire.Retention
	pruned wire.Pruned
}

func (p *pass) person(ctx context.Context, userID string) error {
	q, keep := store.New(p.db.As(userID)), p.keep
	for _, kind := range []struct {
		wanted bool
		total  *int64
		remove func() (int64, error)
	}{
		{true, &p.pruned.Expired, func() (int64, error) { return q.PruneExpired(ctx, batch) }},
		{keep.Conversations > 0, &p.pruned.Conversations, func() (int64, error) { return p.conversations(ctx, userID) }},
		{keep.Journals > 0, &p.pruned.Journals, func() (int64, error) {
			return q.PruneJournals(ctx, store.PruneJournalsParams{Days: keep.Journals, Batch: batch})
		}},
		{keep.Audit > 0, &p.pruned.Audit, func() (int64, error) { return q.PruneAudit(ctx, batch) }},
		{keep.Usage > 0, &p.pruned.Usage, func() (int64, error) {
			return q.PruneUsage(ctx, store.PruneUsageParams{Days: keep.Usage, Batch: batch})
		}},
		{keep.Notices > 0, &p.pruned.Notices, func() (int64, error) {
			return q.PruneNotices(ctx, store.PruneNoticesParams{Days: keep.Notices, Batch: batch})
		}},
	} {
		for more := kind.wanted; more; {
			removed, err := kind.remove()
			if err != nil {
				return err
			}
			*kind.total += removed
			more = removed >= batch
		}
	}
	return nil
}

// conversations removes each in its own transaction, and looks again under the lock
// that a new message takes.
func (p *pass) conversations(ctx context.Context, userID string) (removed int64, err error) {
	stale := store.StaleConversationsParams{Days: p.keep.Conversations, Batch: batch}
	ids, err := store.New(p.db.As(userID)).StaleConversations(ctx, stale)
	if err != nil {
		return 0, err
	}
	for _, stale.ID = range ids {
		err := p.db.LockedTx(ctx, userID, stale.ID, func(tx *db.Tx) error {
			q := store.New(tx)
			if err := q.LockConversation(ctx, stale.ID); err != nil {
				return err
			}
			if still, err := q.StaleConversations(ctx, stale); err != nil || len(still) == 0 {
				return err
			}
			rows, err := q.DeleteConversation(ctx, stale.ID)
			removed += rows
			return err
		})
		if err != nil {
			return removed, err
		}
	}
	return removed, nil
}
