package run

import (
	"context"

	"clark/db"
	"clark/server/core/run/internal/store"
)

// A stop is a flag on the row, and the run's own work honours it and ends the run.
// The owner hears at once over the bus, or else when it next renews its lease.

// StopLane stops the run that has the lane, and leaves those queued behind it.
func (e *Engine) StopLane(ctx context.Context, tx *db.Tx, lane string) ([]Run, error) {
	rows, err := store.New(tx).StopLane(ctx, lane)
	return e.announceStops(tx, rows), err
}

// StopAll stops every unfinished run of the person, queued ones too.
func (e *Engine) StopAll(ctx context.Context, tx *db.Tx) ([]Run, error) {
	return e.StopStartedBy(ctx, tx, "")
}

// StopStartedBy stops every unfinished run that a token started.
func (e *Engine) StopStartedBy(ctx context.Context, tx *db.Tx, tokenID string) ([]Run, error) {
	rows, err := store.New(tx).StopAll(ctx, tokenID)
	return e.announceStops(tx, rows), err
}

func (e *Engine) announceStops(tx *db.Tx, rows []store.Run) []Run {
	tx.AfterCommit(func() {
		for _, row := range rows {
			if row.Owner != "" {
				e.bus.Publish(stopTopic(row.Owner), []byte(row.RunID))
			}
		}
	})
	return db.Map(rows, runOf)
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
