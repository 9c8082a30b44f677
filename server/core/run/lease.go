package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/wire"
)

const (
	leaseLife     = 3 * time.Second
	renewInterval = time.Second
	reapInterval  = 500 * time.Millisecond
	// A run that stays ready this long may have lost its job to a node that died
	// between fetching and claiming, so it gets another.
	readyPatience = 5 * time.Second
	// A frozen node can hold a lane's lock, so no one requeue is waited for long.
	requeueTimeout = 2 * time.Second
	requeuesAtOnce = 4
)

// lease is a node's claim to be alive. It has a connection of its own, so that a
// busy pool cannot make it lapse.
type lease struct {
	engine     *Engine
	connection *db.DB
	queries    *store.Queries
	renewedAt  time.Time
	// steadySince is when the present run of unbroken renewals began.
	steadySince atomic.Pointer[time.Time]
}

func (e *Engine) takeLease(ctx context.Context) (*lease, error) {
	connection, err := e.db.Reserve(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	l := &lease{engine: e, connection: connection, queries: store.New(connection.AcrossTenants())}
	if err := l.renew(ctx); err != nil {
		connection.Close()
		return nil, fmt.Errorf("take this node's lease: %w", err)
	}
	return l, nil
}

func (l *lease) keep(ctx context.Context) {
	defer l.connection.Close()
	var requeues errgroup.Group
	requeues.SetLimit(requeuesAtOnce)
	l.engine.every(ctx, renewInterval, "renew the lease", func() error {
		if err := l.renew(ctx); err != nil {
			return err
		}
		return l.reconcile(ctx, &requeues)
	})
	_ = requeues.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewInterval)
	defer cancel()
	_ = l.queries.DropLeases(ctx, l.engine.nodeID) // Otherwise it lapses.
}

func (l *lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaseLife)
	defer cancel()
	if err := l.queries.RenewLease(ctx, store.RenewLeaseParams{NodeID: l.engine.nodeID, Seconds: leaseLife.Seconds()}); err != nil {
		l.steadySince.Store(nil)
		return err
	}
	now := time.Now()
	if l.steadySince.Load() == nil || now.Sub(l.renewedAt) > leaseLife {
		l.steadySince.Store(&now)
	}
	l.renewedAt = now
	return nil
}

// steady reports that this node has reached Postgres for a whole lease. Until
// then, a lapsed lease may only mean that Postgres was away for everyone.
func (l *lease) steady() bool {
	since := l.steadySince.Load()
	return since != nil && time.Since(*since) >= leaseLife
}

// reconcile compares this node's attempts with the runs that Postgres says it
// owns. It is what makes stops and takeovers work without the bus.
func (l *lease) reconcile(ctx context.Context, requeues *errgroup.Group) error {
	e := l.engine
	// Only claims that committed before the query can be judged by its result.
	unconfirmed := map[*Attempt]bool{}
	for _, attempt := range e.allAttempts() {
		if attempt.claimed.Load() > 0 {
			unconfirmed[attempt] = true
		}
	}
	queryCtx, cancel := context.WithTimeout(ctx, leaseLife)
	defer cancel()
	owned, err := l.queries.OwnedAcrossTenants(queryCtx, e.nodeID)
	if err != nil {
		return err
	}
	for _, row := range owned {
		attempts := slices.DeleteFunc(e.attemptsOf(row.RunID), func(attempt *Attempt) bool {
			epoch := attempt.claimed.Load()
			return epoch > 0 && epoch != row.Epoch
		})
		for _, attempt := range attempts {
			delete(unconfirmed, attempt)
			if row.StopRequested {
				attempt.cancel(ErrStopped)
			}
		}
		if len(attempts) == 0 {
			// Whatever is skipped or fails here is found again at the next renewal.
			requeues.TryGo(func() error { return e.rescue(ctx, job{row.UserID, row.RunID, row.Lane}, row.Epoch) })
		}
	}
	for attempt := range unconfirmed {
		attempt.cancel(errLost)
	}
	return nil
}

func (e *Engine) rescue(ctx context.Context, j job, epoch int64) error {
	ctx, cancel := context.WithTimeout(ctx, requeueTimeout)
	defer cancel()
	return e.requeue(ctx, j, epoch, true)
}

func (e *Engine) keepReaping(ctx context.Context, l *lease) {
	e.every(ctx, reapInterval, "take over stranded runs", func() error {
		if !l.steady() {
			return nil
		}
		return e.reap(ctx)
	})
}

// reap puts back in the queue the runs that no living node is going to work on.
func (e *Engine) reap(ctx context.Context) error {
	stranded, err := store.New(e.db.AcrossTenants()).StrandedAcrossTenants(ctx, readyPatience.Seconds())
	var requeues errgroup.Group
	requeues.SetLimit(requeuesAtOnce)
	for _, row := range stranded {
		requeues.Go(func() error {
			if wire.TaskStatus(row.Status) == wire.TaskRunning {
				return e.rescue(ctx, job{row.UserID, row.RunID, row.Lane}, row.Epoch)
			}
			return e.db.Tx(ctx, row.UserID, func(tx *db.Tx) error {
				if touched, err := store.New(tx).TouchReady(ctx, store.TouchReadyParams{RunID: row.RunID, UpdatedAt: row.UpdatedAt}); err != nil || touched == 0 {
					return err
				}
				return e.enqueue(ctx, tx, row.RunID, row.Lane)
			})
		})
	}
	return errors.Join(err, requeues.Wait())
}

// every runs step at an interval until ctx ends, and logs the first of a series of failures.
func (e *Engine) every(ctx context.Context, interval time.Duration, what string, step func() error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := step()
		if err != nil && !failing && ctx.Err() == nil {
			e.log.Warn("could not "+what, "error", err)
		}
		failing = err != nil
	}
}
