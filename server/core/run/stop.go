package run

import (
	"context"

	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/wire"
)

// A stop is a flag on the row, and the run's own work honours it and ends the run.
// The owner hears at once over the bus, or else when it next renews its lease.
// A parked run is due at once, and so is woken to do that.

var unfinished = []string{string(wire.TaskQueued), string(wire.TaskReady), string(wire.TaskRunning), string(wire.TaskParked)}

// StopLane stops the run that has the lane, or if none has, those parked in it. The
// ones queued behind go on.
func (e *Engine) StopLane(ctx context.Context, tx *db.Tx, lane string) ([]Run, error) {
	stopped, err := e.stop(ctx, tx, store.StopParams{Lane: lane, Statuses: []string{string(wire.TaskReady), string(wire.TaskRunning)}})
	if err != nil || len(stopped) > 0 {
		return stopped, err
	}
	return e.stop(ctx, tx, store.StopParams{Lane: lane, Statuses: []string{string(wire.TaskParked)}})
}

// StopRun stops one run, if it has not ended.
func (e *Engine) StopRun(ctx context.Context, tx *db.Tx, r Run) ([]Run, error) {
	return e.stop(ctx, tx, store.StopParams{RunID: r.ID, Statuses: unfinished})
}

// StopAll stops every unfinished run of the person.
func (e *Engine) StopAll(ctx context.Context, tx *db.Tx) ([]Run, error) {
	return e.stop(ctx, tx, store.StopParams{Statuses: unfinished})
}

// StopStartedBy stops every unfinished run that a token started.
func (e *Engine) StopStartedBy(ctx context.Context, tx *db.Tx, tokenID string) ([]Run, error) {
	return e.stop(ctx, tx, store.StopParams{TokenID: tokenID, Statuses: unfinished})
}

func (e *Engine) stop(ctx context.Context, tx *db.Tx, which store.StopParams) ([]Run, error) {
	rows, err := store.New(tx).Stop(ctx, which)
	tx.AfterCommit(func() {
		for _, row := range rows {
			if row.Owner != "" {
				e.bus.Publish(stopTopic(row.Owner), []byte(row.RunID))
			}
		}
	})
	return db.Map(rows, runOf), err
}

func stopTopic(nodeID string) string { return "stop/" + nodeID }

func (e *Engine) hearStops(ctx context.Context) {
	stops := e.bus.Subscribe(ctx, stopTopic(e.nodeID))
	defer stops.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case <-stops.Ready():
		}
		runIDs, _ := stops.Take()
		for _, runID := range runIDs {
			for _, attempt := range e.attemptsOf(string(runID)) {
				attempt.cancel(ErrStopped)
			}
		}
	}
}
