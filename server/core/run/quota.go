package run

import (
	"context"
	"net/http"
	"time"

	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/wire"
)

// Working counts a person's runs that are neither queued, parked nor ended.
func Working(ctx context.Context, q db.Querier) (int64, error) { return store.New(q).Working(ctx) }

// admit refuses a run that tx has just stored, if it is one more than may work at once.
// It holds the person's other new runs back, on every node, until tx ends.
func (e *Engine) admit(ctx context.Context, tx *db.Tx, row store.Run) error {
	if e.quotas == nil || wire.TaskStatus(row.Status) == wire.TaskQueued {
		return nil
	}
	limits, err := e.quotas.Limits(ctx, tx, tx.UserID)
	if err != nil || limits.ConcurrentRuns == 0 {
		return err
	}
	if within, err := store.New(tx).WorkingWithin(ctx, limits.ConcurrentRuns); within || err != nil {
		return err
	}
	return wire.Refuse(http.StatusTooManyRequests, wire.CodeQuotaExceeded,
		"your quota of runs at once (%d) is used up: it resets as soon as one of them ends or is stopped", limits.ConcurrentRuns).After(time.Second)
}
