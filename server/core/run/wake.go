package run

import (
	"context"
	"errors"

	"clark/auth"
	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/wire"
)

// Wake lets a parked run go on, on any node. tx holds the lock of its lane. Its work
// must bear being woken with nothing new.
func (e *Engine) Wake(ctx context.Context, tx *db.Tx, runID string) error {
	row, err := store.New(tx).Wake(ctx, runID)
	if db.NoRows(err) {
		return nil
	}
	e.announce(tx)
	if err != nil || wire.TaskStatus(row.Status) != wire.TaskReady {
		return err
	}
	return e.enqueue(ctx, tx, row.RunID, row.Lane)
}

// Restrict makes a run no stronger than a caller who has had a hand in it. That
// holds from its next attempt on.
func Restrict(ctx context.Context, tx *db.Tx, r Run, by auth.Caller) error {
	both := auth.Weaker(r.Caller, by)
	return store.New(tx).Restrict(ctx, store.RestrictParams{
		RunID: r.ID, Origin: string(both.Origin), Scopes: auth.ScopeNames(both.Scopes), TokenID: both.TokenID,
	})
}

func (e *Engine) wakeDue(ctx context.Context) error {
	due, err := store.New(e.db.AcrossTenants()).DueAcrossTenants(ctx)
	for _, row := range due {
		ctx, cancel := context.WithTimeout(ctx, requeueTimeout)
		err = errors.Join(err, e.db.LockedTx(ctx, row.UserID, row.Lane, func(tx *db.Tx) error { return e.Wake(ctx, tx, row.RunID) }))
		cancel()
	}
	return err
}
