package run

import (
	"context"
	"net/http"
	"time"

	"clark/server/core/run/internal/store"
	"clark/server/wire"
)

// seat is a place kept for a new run on the node that is storing it. Stored as already
// claimed, the run needs no job, which saves three commits before its first word.
// Should the node die, its lease lapses, and the run gets a job like any other.
type seat struct {
	ctx     context.Context //nolint:containedctx // It is the attempt's.
	attempt *Attempt
	untrack func()
}

func (e *Engine) setSeating(open bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seating = open
}

// seatFor returns nil if the node is not working, and refuses if it is full.
func (e *Engine) seatFor(runID string) (*seat, error) {
	e.mu.Lock()
	open, full := e.seating, len(e.attempts) >= maxAttemptsAtOnce
	if open && !full {
		e.seated.Add(1)
	}
	e.mu.Unlock()
	switch {
	case full:
		return nil, wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable,
			"this node is at its limit of %d runs at once", maxAttemptsAtOnce).After(time.Second)
	case !open:
		return nil, nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	attempt := &Attempt{engine: e, cancel: cancel}
	return &seat{ctx, attempt, e.track(runID, attempt)}, nil
}

// start works on a run that has been committed, unless it has to wait for its lane.
func (s *seat) start(row store.Run) {
	if wire.TaskStatus(row.Status) != wire.TaskRunning {
		s.leave()
		return
	}
	go func() {
		defer s.leave()
		ctx, cancel := context.WithTimeout(s.ctx, maxAttemptTime)
		defer cancel()
		if err := s.attempt.engine.attend(ctx, s.attempt, row); err != nil {
			s.attempt.engine.log.Warn("a run could not be handed over, and waits for its lease to lapse", "run", row.RunID, "error", err)
		}
	}()
}

func (s *seat) leave() {
	s.attempt.cancel(nil)
	s.untrack()
	s.attempt.engine.seated.Done()
}
