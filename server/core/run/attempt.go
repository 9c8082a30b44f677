package run

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/wire"
)

// txTimeout bounds a run's transactions, which outlive the cancellation of its work.
const txTimeout = 30 * time.Second

// Causes with which the context of a run's work ends. For these two the work ends
// the run. For any other it just returns, and the run is taken up again.
var (
	ErrStopped = errors.New("the run was stopped")
	ErrGaveUp  = errors.New("the run was interrupted too often")
)

var (
	errLost     = errors.New("another node took the run over")
	errShutdown = errors.New("the node is stopping")
)

// Attempt is one node's hold on a run.
type Attempt struct {
	Run
	// Epoch is 1 for the first attempt, and rises with each later one.
	Epoch int64

	engine  *Engine
	cancel  context.CancelCauseFunc
	claimed atomic.Int64 // Epoch, for other goroutines; zero until the claim commits.
	left    bool
}

// Tx runs fn in a transaction that commits only while this attempt holds the run.
// It works after ctx has ended, so that stopped work can save what it has.
func (a *Attempt) Tx(ctx context.Context, fn func(context.Context, *db.Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), txTimeout)
	defer cancel()
	return a.engine.db.LockedTx(ctx, a.Caller.UserID, a.Lane, func(tx *db.Tx) error {
		stopped, err := store.New(tx).Fence(ctx, store.FenceParams{RunID: a.ID, Epoch: a.Epoch})
		switch {
		case db.NoRows(err):
			a.cancel(errLost)
			return errLost
		case err != nil:
			return err
		case stopped:
			a.cancel(ErrStopped)
		}
		return fn(ctx, tx)
	})
}

// Step is one entry of a run's journal.
type Step struct {
	Kind      string
	Data      json.RawMessage
	CreatedAt time.Time
}

// Record adds a step to the journal.
func (a *Attempt) Record(ctx context.Context, tx *db.Tx, kind string, data any) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	return store.New(tx).AppendStep(ctx, store.AppendStepParams{RunID: a.ID, Kind: kind, Data: encoded})
}

// Journal returns the steps that earlier attempts recorded, in order.
func (a *Attempt) Journal(ctx context.Context, tx *db.Tx) ([]Step, error) {
	if a.Epoch == 1 {
		return nil, nil
	}
	return Journal(ctx, tx, a.ID)
}

// Journal returns a run's steps, in order.
func Journal(ctx context.Context, q db.Querier, runID string) ([]Step, error) {
	rows, err := store.New(q).Steps(ctx, runID)
	return db.Map(rows, func(row store.StepsRow) Step { return Step(row) }), err
}

// Finish ends the run with tx, and lets the next of its lane start.
func (a *Attempt) Finish(ctx context.Context, tx *db.Tx, status wire.TaskStatus, outcome string) error {
	return a.leave(ctx, tx, store.LeaveParams{Status: string(status), Outcome: outcome})
}

// Park sets the run aside with tx until it is woken, or until a time if that is not zero.
// One that was woken while it worked goes on at once, so that nobody sees it wait for what it has.
func (a *Attempt) Park(ctx context.Context, tx *db.Tx, until time.Time) error {
	woken, err := store.New(tx).Woken(ctx, a.ID)
	if err != nil {
		return err
	}
	leave := store.LeaveParams{Status: string(wire.TaskParked)}
	if !until.IsZero() {
		leave.WakeAt = &until
	}
	if err := a.leave(ctx, tx, leave); err != nil || !woken {
		return err
	}
	return a.engine.Wake(ctx, tx, a.ID)
}

func (a *Attempt) leave(ctx context.Context, tx *db.Tx, leave store.LeaveParams) error {
	tx.AfterCommit(func() { a.left, a.Status = true, wire.TaskStatus(leave.Status) })
	a.engine.announce(tx)
	leave.RunID, leave.Epoch = a.ID, a.Epoch
	var next store.Run
	err := tx.Together( // The run leaves first.
		func(q db.Querier) (err error) { next, err = store.New(q).PromoteNext(ctx, a.Lane); return err },
		func(q db.Querier) (err error) { _, err = store.New(q).Leave(ctx, leave); return err })
	if db.NoRows(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return a.engine.enqueue(ctx, tx, next.RunID, next.Lane)
}
