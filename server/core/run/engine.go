package run

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/core/usage"
	"clark/server/platform/bus"
	"clark/server/wire"
)

const (
	// maxAttemptsAtOnce caps the runs that one node works on.
	maxAttemptsAtOnce = 2000
	// maxAttemptTime is also when River discards the job of a node that died.
	maxAttemptTime = 12 * time.Hour
	// After maxMishaps crashes or errors, a run's work is told to give up.
	maxMishaps = 5
)

// Work carries out one attempt at a run, and leaves it with Finish or Park. If it
// returns without doing so, the run is attempted again.
type Work func(ctx context.Context, attempt *Attempt) error

// Config is what an engine stands on.
type Config struct {
	DB  *db.DB
	Bus *bus.Bus
	Log *slog.Logger
	// Drain is how long a stopping node lets its runs finish before handing them over.
	Drain time.Duration
	// Quotas bound each person's working runs. Nil bounds none.
	Quotas *usage.Quotas
}

// Engine begins runs, and works on them while Run is running.
type Engine struct {
	db     *db.DB
	bus    *bus.Bus
	log    *slog.Logger
	drain  time.Duration
	quotas *usage.Quotas
	jobs   queue
	nodeID string // New with each start, so a restarted node inherits nothing.
	kinds  map[string]Work

	mu       sync.Mutex
	attempts map[string][]*Attempt // By run. A lost attempt may linger beside its successor.
	seating  bool                  // New runs may start here.
	seated   sync.WaitGroup
}

// queue is River's client. A field of its generic type would have every package that
// imports this one compile all of its methods again.
type queue interface {
	InsertTx(ctx context.Context, tx pgx.Tx, args river.JobArgs, opts *river.InsertOpts) (*rivertype.JobInsertResult, error)
	Start(ctx context.Context) error
	Stop(ctx context.Context) error
	StopAndCancel(ctx context.Context) error
}

// job is a pointer to a ready run. A duplicate finds nothing to claim.
type job struct {
	UserID string `json:"user"`
	RunID  string `json:"run"`
	Lane   string `json:"lane"`
}

func (job) Kind() string { return "run" }

// New returns an engine that is not yet working.
func New(config Config) (*Engine, error) {
	e := &Engine{
		db: config.DB, bus: config.Bus, log: config.Log, drain: config.Drain, quotas: config.Quotas,
		nodeID: db.NewID("proc"), attempts: map[string][]*Attempt{},
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, j *river.Job[job]) error { return e.work(ctx, j.Args) }))
	var err error
	e.jobs, err = river.NewClient(riverpgxv5.New(config.DB.Pool()), &river.Config{
		ID:      e.nodeID,
		Logger:  slog.New(warningsOnly{config.Log.Handler()}),
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: maxAttemptsAtOnce}},
		Workers: workers,
		// The defaults would add 100 ms to the wait after an approval.
		FetchCooldown:     time.Millisecond,
		FetchPollInterval: 250 * time.Millisecond,
		// Retrying is the run's business, not the job's.
		MaxAttempts:                 1,
		JobTimeout:                  maxAttemptTime,
		RescueStuckJobsAfter:        maxAttemptTime + time.Hour,
		CompletedJobRetentionPeriod: time.Minute,
		// The tenant role does not own River's indexes.
		ReindexerSchedule: river.NeverSchedule(),
	})
	if err != nil {
		return nil, fmt.Errorf("set up the job queue: %w", err)
	}
	return e, nil
}

// Run works on runs of the given kinds until ctx ends, then drains, and hands what
// is left to other nodes or the next start. It calls ready once it is working.
func (e *Engine) Run(ctx context.Context, kinds map[string]Work, ready func()) error {
	e.kinds = kinds
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stopBackground()

	lease, err := e.takeLease(ctx)
	if err != nil {
		return err
	}
	loops.Go(func() { lease.keep(background) })
	loops.Go(func() { e.hearStops(background) })
	loops.Go(func() { e.keepReaping(ctx, lease) })
	loops.Go(func() { e.every(ctx, reapInterval, "wake parked runs", func() error { return e.wakeDue(ctx) }) })
	if err := e.jobs.Start(background); err != nil {
		return fmt.Errorf("start the job queue: %w", err)
	}
	e.setSeating(true)
	ready()

	<-ctx.Done()
	e.setSeating(false)
	draining, cancel := context.WithTimeout(background, e.drain)
	defer cancel()
	handOver := func() {
		for _, attempt := range e.allAttempts() {
			attempt.cancel(errShutdown)
		}
	}
	defer context.AfterFunc(draining, handOver)()
	defer e.seated.Wait()
	if e.jobs.Stop(draining) == nil {
		return nil
	}
	handOver() // Before River cancels with a cause of its own.
	return e.jobs.StopAndCancel(background)
}

func (e *Engine) enqueue(ctx context.Context, tx *db.Tx, runID, lane string) error {
	driver, err := tx.Pgx(ctx)
	if err != nil {
		return err
	}
	_, err = e.jobs.InsertTx(ctx, driver, job{UserID: tx.UserID, RunID: runID, Lane: lane}, nil)
	return err
}

func (e *Engine) work(jobCtx context.Context, j job) error {
	ctx, cancel := context.WithCancelCause(jobCtx)
	defer cancel(nil)
	// Tracked before the claim, or the lease could see a run of this node with no attempt.
	attempt := &Attempt{engine: e, cancel: cancel}
	defer e.track(j.RunID, attempt)()

	row, err := store.New(e.db.As(j.UserID)).Claim(context.WithoutCancel(ctx), store.ClaimParams{RunID: j.RunID, Owner: e.nodeID})
	if db.NoRows(err) {
		return nil
	}
	if err != nil {
		return err
	}
	e.bus.Publish(runsTopic(j.UserID), nil)
	return e.attend(ctx, attempt, row)
}

// attend works on a run that this node has just claimed.
func (e *Engine) attend(ctx context.Context, attempt *Attempt, row store.Run) error {
	j := job{row.UserID, row.RunID, row.Lane}
	attempt.Run, attempt.Epoch = runOf(row), row.Epoch
	attempt.claimed.Store(row.Epoch)
	switch {
	case row.StopRequested:
		attempt.cancel(ErrStopped)
	case row.Mishaps >= maxMishaps:
		attempt.cancel(ErrGaveUp)
	}

	err := e.perform(ctx, attempt)
	cause := context.Cause(ctx)
	switch {
	case attempt.left || errors.Is(cause, errLost):
		return nil
	case errors.Is(cause, errShutdown) || errors.Is(cause, context.Canceled):
		return e.requeue(context.WithoutCancel(ctx), j, attempt.Epoch, false)
	}
	e.log.Error("a run failed", "run", j.RunID, "kind", row.Kind, "error", err)
	if row.Mishaps >= 2*maxMishaps {
		// Even giving up keeps failing. The lane must not stay blocked.
		return attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error { return attempt.Finish(ctx, tx, wire.TaskFailed, "") })
	}
	// The next renewal of the lease finds the run unattended, which paces the retries.
	return nil
}

func (e *Engine) perform(ctx context.Context, attempt *Attempt) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	work := e.kinds[attempt.Kind]
	if work == nil {
		return errors.New("this release does not know the kind")
	}
	return work(ctx, attempt)
}

// requeue makes a running run ready again, unless it has moved on from that epoch.
func (e *Engine) requeue(ctx context.Context, j job, epoch int64, mishap bool) error {
	leave := store.LeaveParams{RunID: j.RunID, Epoch: epoch, Status: string(wire.TaskReady)}
	if mishap {
		leave.Mishap = 1
	}
	return e.db.LockedTx(ctx, j.UserID, j.Lane, func(tx *db.Tx) error {
		if left, err := store.New(tx).Leave(ctx, leave); err != nil || left == 0 {
			return err
		}
		return e.enqueue(ctx, tx, j.RunID, j.Lane)
	})
}

func (e *Engine) track(runID string, attempt *Attempt) (untrack func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.attempts[runID] = append(e.attempts[runID], attempt)
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.attempts[runID] = slices.DeleteFunc(e.attempts[runID], func(other *Attempt) bool { return other == attempt })
		if len(e.attempts[runID]) == 0 {
			delete(e.attempts, runID)
		}
	}
}

func (e *Engine) attemptsOf(runID string) []*Attempt {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.attempts[runID])
}

func (e *Engine) allAttempts() []*Attempt {
	e.mu.Lock()
	defer e.mu.Unlock()
	var all []*Attempt
	for _, attempts := range e.attempts {
		all = append(all, attempts...)
	}
	return all
}

// warningsOnly drops River's account of its routine work.
type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
