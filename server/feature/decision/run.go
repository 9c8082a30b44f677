package decision

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"clark/auth"
	"clark/db"
	"clark/server/core/pool"
	"clark/server/core/run"
	"clark/server/feature/decision/internal/store"
	"clark/server/wire"
)

// RunKind is the kind of run that Work carries out.
const RunKind = "index"

const (
	batchesAtOnce  = 4
	commitsForRule = 100
	// maxFailedWaves ends a run whose model gives nothing usable, before it is paid for every commit.
	maxFailedWaves = 3
)

// Index begins a run that reads the waiting commits, or returns the one under way, which will.
func (s *Service) Index(ctx context.Context, caller auth.Caller, in wire.IndexCommits) (task wire.Task, err error) {
	if _, err := s.choose(ctx, caller, in.Body); err != nil {
		return task, err
	}
	err = s.change(ctx, caller.UserID, in.RepositoryID, func(tx *db.Tx, row store.Repository) error {
		task, err = s.begin(ctx, tx, caller, row, wire.CloneTerms{ExtractionTerms: in.Body})
		return err
	})
	return task, err
}

// begin starts a run, which fetches first if terms have a URL.
func (s *Service) begin(ctx context.Context, tx *db.Tx, caller auth.Caller, row store.Repository, terms wire.CloneTerms) (wire.Task, error) {
	encoded, err := json.Marshal(terms)
	if err != nil {
		return wire.Task{}, err
	}
	switch latest, underWay, err := runUnderWay(ctx, tx, row); {
	case err != nil:
		return wire.Task{}, err
	case underWay && !latest.StopRequested && string(encoded) == string(row.RunTerms):
		return latest.Task(), nil
	case underWay:
		return wire.Task{}, wire.Conflict(wire.CodeIndexingUnderWay, "%s is being indexed on other terms: wait for task %s, or stop it", row.Name, latest.ID)
	}
	begun, err := s.config.Runs.Begin(ctx, tx, caller, run.Spec{Kind: RunKind, Lane: row.RepositoryID, Title: row.Name})
	if err != nil {
		return wire.Task{}, err
	}
	return begun.Task(), store.New(tx).SetRun(ctx, store.SetRunParams{RepositoryID: row.RepositoryID, RunID: begun.ID, RunTerms: encoded, Url: cmp.Or(terms.URL, row.Url)})
}

// indexing is one attempt at a run. It keeps no journal: a commit's state says what is done.
type indexing struct {
	*Service
	attempt *run.Attempt
	terms   wire.CloneTerms
	choice  *pool.Choice // Nil for rules.
	fault   error        // The first that failed a batch.
}

// Work carries out one attempt at an indexing run.
func (s *Service) Work(ctx context.Context, attempt *run.Attempt) error {
	x := &indexing{Service: s, attempt: attempt}
	for err := x.prepare(ctx); ; err = nil {
		if err == nil {
			err = x.readWaiting(ctx)
		}
		if ended, err := x.end(ctx, err); ended || err != nil {
			if ended && x.choice != nil && ctx.Err() == nil {
				s.embedSoon(attempt.Caller.UserID, attempt.Lane)
			}
			return err
		}
	}
}

func (x *indexing) prepare(ctx context.Context) error {
	row, err := load(ctx, x.queries(x.attempt.Caller.UserID), x.attempt.Lane)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(row.RunTerms, &x.terms); err != nil {
		return err
	}
	if x.choice, err = x.choose(ctx, x.attempt.Caller, x.terms.ExtractionTerms); err != nil || x.terms.URL == "" {
		return err
	}
	return x.readClone(ctx, row)
}

// end finishes the run, unless all went well and more commits have come meanwhile.
// It returns a fault of Clark's own, after which the run is taken up again.
func (x *indexing) end(ctx context.Context, fault error) (ended bool, _ error) {
	status, problem := wire.TaskDone, ""
	refusal, refused := errors.AsType[*wire.Error](cmp.Or(fault, x.fault))
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, run.ErrStopped):
		status, problem = wire.TaskStopped, cause.Error()
	case errors.Is(cause, run.ErrGaveUp):
		status, problem = wire.TaskFailed, cause.Error()
	case cause != nil:
		return false, cause
	case refused:
		status, problem = wire.TaskFailed, refusal.Message
	case fault != nil:
		return false, fault
	}
	complete := fault == nil && ctx.Err() == nil
	err := x.attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error {
		q := store.New(tx)
		if waiting, err := q.CountWaiting(ctx, x.attempt.Lane); err != nil || complete && waiting > 0 {
			return err
		}
		if err := q.SetProblem(ctx, store.SetProblemParams{RepositoryID: x.attempt.Lane, Problem: problem}); err != nil {
			return err
		}
		ended = true
		return x.attempt.Finish(ctx, tx, status, "")
	})
	return ended, err
}

// write changes the repository, if it is still there and this attempt still holds the run.
func (x *indexing) write(ctx context.Context, fn func(context.Context, ledger) error) error {
	return x.attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error {
		if _, err := load(ctx, store.New(tx), x.attempt.Lane); err != nil {
			return err
		}
		return fn(ctx, ledger{store.New(tx), x.attempt.Lane})
	})
}

// readWaiting reads commits, newest first, until none waits. What was paid for is saved even after a stop.
func (x *indexing) readWaiting(ctx context.Context) error {
	for failedWaves := 0; failedWaves < maxFailedWaves; {
		readings, err := x.readSome(ctx)
		if err != nil || len(readings) == 0 {
			return err
		}
		failedWaves++
		var halt error
		for _, r := range readings {
			if r.state == "" {
				halt = cmp.Or(halt, r.fault)
				continue
			}
			if x.fault = cmp.Or(x.fault, r.fault); r.fault == nil {
				failedWaves = 0
			}
			if err := x.write(ctx, func(ctx context.Context, l ledger) error { return l.record(ctx, r) }); err != nil {
				return err
			}
		}
		if halt != nil {
			return halt
		}
	}
	return x.fault
}

func (x *indexing) readSome(ctx context.Context) ([]reading, error) {
	size := cmp.Or(x.terms.BatchSize, defaultBatchSize)
	count := size * batchesAtOnce
	if x.choice == nil {
		count = commitsForRule
	}
	rows, err := x.queries(x.attempt.Caller.UserID).Waiting(ctx, store.WaitingParams{RepositoryID: x.attempt.Lane, Limit: int32(count)})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	commits := make([]wire.Commit, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &commits[i]); err != nil {
			return nil, err
		}
	}
	if x.choice == nil {
		return []reading{readByRule(commits)}, nil
	}
	all := batches(commits, size, min(maxBatchBytes, x.choice.ContextBytes()/2))
	readings := make([]reading, min(len(all), batchesAtOnce))
	var asking sync.WaitGroup
	for i := range readings {
		asking.Go(func() { readings[i] = x.readByModel(ctx, x.attempt.Run, x.choice, all[i]) })
	}
	asking.Wait()
	return readings, nil
}
