package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/job/internal/store"
	"clark/server/core/run"
	"clark/server/wire"
)

const (
	// busPatience is how long a waiter trusts a silent bus.
	busPatience = time.Second
	// lookPause is the least time between two looks at a busy person's run.
	lookPause = 25 * time.Millisecond
)

// Detail adds to a job what only its kind knows.
type Detail func(ctx context.Context, tx *db.Tx, job *wire.Job) error

// DetailWith says how jobs of a kind are described. It must be called before any is read.
func (s *Service) DetailWith(kind string, detail Detail) { s.details[kind] = detail }

// Get returns a job once it has ended or is parked for the person, or else after the
// wait. Of any other run it returns the lanes and artifacts that its steps left.
func (s *Service) Get(ctx context.Context, caller auth.Caller, in wire.ReadJob) (job wire.Job, err error) {
	err = s.await(ctx, caller, in.Wait, func(last bool) (bool, error) {
		r, err := run.Get(ctx, s.config.DB.As(caller.UserID), in.TaskID)
		if err != nil || !last && !r.Status.Ended() && r.Status != wire.TaskParked {
			return false, err
		}
		err = s.config.DB.Snapshot(ctx, caller.UserID, func(tx *db.Tx) (err error) {
			job, err = s.describe(ctx, tx, in.TaskID)
			return err
		})
		return job.Status.Ended() || job.Status == wire.TaskParked && len(job.Waiting) > 0, err
	})
	return job, err
}

// await calls look whenever one of the person's runs has changed, until it has seen
// enough or the seconds are over.
func (s *Service) await(ctx context.Context, caller auth.Caller, seconds int, look func(last bool) (enough bool, err error)) error {
	if seconds == 0 {
		_, err := look(true)
		return err
	}
	changes := s.config.Runs.Watch(ctx, caller.UserID)
	defer changes.Close()
	for until := time.Now().Add(time.Duration(seconds) * time.Second); ; {
		last := !time.Now().Before(until)
		if enough, err := look(last); enough || last || err != nil {
			return err
		}
		time.Sleep(lookPause)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Ready():
			changes.Take()
		case <-time.After(min(busPatience, time.Until(until))):
		}
	}
}

func (s *Service) describe(ctx context.Context, tx *db.Tx, runID string) (wire.Job, error) {
	r, err := run.Get(ctx, tx, runID)
	if err != nil {
		return wire.Job{}, err
	}
	queries := store.New(tx)
	row, err := queries.Get(ctx, runID)
	if err != nil && !db.NoRows(err) {
		return wire.Job{}, err
	}
	lanes, lanesErr := queries.Lanes(ctx, runID)
	artifacts, artifactsErr := artifactsOf(ctx, tx, runID, "")
	job := wire.Job{
		Task: r.Task(), URL: s.config.Origin + wire.RunPath + runID, Input: row.Input, Output: row.Output, Error: row.Error,
		Waiting: []wire.Waiting{}, Artifacts: artifacts,
		Lanes: db.Map(lanes, func(lane store.LanesRow) wire.LogLane { return wire.LogLane{Lane: lane.Lane, Events: int(lane.Events)} }),
	}
	if err := cmp.Or(lanesErr, artifactsErr); err != nil {
		return job, err
	}
	if !r.Status.Ended() {
		if job.Waiting, err = s.config.Gate.Waiting(ctx, tx); err != nil {
			return job, err
		}
		// The runs that a job began report to its conversation.
		job.Waiting = slices.DeleteFunc(job.Waiting, func(w wire.Waiting) bool { return w.TaskID != runID && w.ConversationID != r.ConversationID })
		slices.Reverse(job.Waiting)
	}
	if detail := s.details[r.Kind]; detail != nil {
		return job, detail(ctx, tx, &job)
	}
	return job, nil
}

// Artifacts lists a run's artifacts, or returns one with its content.
func (s *Service) Artifacts(ctx context.Context, caller auth.Caller, in wire.ReadJobArtifacts) (wire.JobArtifacts, error) {
	q := s.config.DB.As(caller.UserID)
	if _, err := run.Get(ctx, q, in.TaskID); err != nil {
		return wire.JobArtifacts{}, err
	}
	artifacts, err := artifactsOf(ctx, q, in.TaskID, in.Name)
	if err == nil && in.Name != "" && len(artifacts) == 0 {
		err = wire.NotFound("artifact")
	}
	return wire.JobArtifacts{Artifacts: artifacts}, err
}

// AllArtifacts lists the runs that left artifacts, newest first.
func (s *Service) AllArtifacts(ctx context.Context, caller auth.Caller, in wire.ListTaskArtifacts) (wire.TaskArtifactsPage, error) {
	type row = store.RunsWithArtifactsRow
	rows, next, err := db.List(in.Page, func(after db.Cursor, size int32) ([]row, error) {
		return store.New(s.config.DB.As(caller.UserID)).RunsWithArtifacts(ctx, store.RunsWithArtifactsParams{At: after.At, ID: after.ID, Size: size, Text: in.Query})
	}, func(r row) db.Cursor { return db.Cursor{At: r.CreatedAt, ID: r.RunID} })
	return wire.TaskArtifactsPage{NextCursor: next, Tasks: db.Map(rows, func(r row) wire.TaskArtifacts {
		made := wire.TaskArtifacts{TaskID: r.RunID, Kind: r.Kind, Title: r.Title, CreatedAt: r.CreatedAt}
		for i, name := range r.Names {
			made.Artifacts = append(made.Artifacts, wire.JobArtifact{Name: name, Bytes: int(r.Sizes[i])})
		}
		return made
	})}, err
}

func artifactsOf(ctx context.Context, q db.Querier, runID, name string) ([]wire.JobArtifact, error) {
	rows, err := store.New(q).Artifacts(ctx, store.ArtifactsParams{RunID: runID, Name: name})
	return db.Map(rows, func(row store.ArtifactsRow) wire.JobArtifact {
		return wire.JobArtifact{Name: row.Name, Bytes: int(row.Bytes), Content: row.Content}
	}), err
}

// ReadLog returns a page of a run's log.
func (s *Service) ReadLog(ctx context.Context, caller auth.Caller, in wire.ReadLog) (page wire.LogPage, err error) {
	q := s.config.DB.As(caller.UserID)
	err = s.await(ctx, caller, in.Wait, func(bool) (bool, error) {
		// The status first: a run that has ended logs no more.
		r, err := run.Get(ctx, q, in.TaskID)
		if err != nil {
			return false, err
		}
		events, err := eventsOf(ctx, q, in)
		page = wire.LogPage{Events: events[:min(len(events), wire.LogPageSize)], Next: in.After, More: len(events) > wire.LogPageSize, Status: r.Status}
		if len(events) > 0 {
			page.Next = page.Events[len(page.Events)-1].Sequence
		}
		return len(events) > 0 || r.Status.Ended(), err
	})
	return page, err
}

func eventsOf(ctx context.Context, q db.Querier, in wire.ReadLog) ([]wire.LogEvent, error) {
	var kinds []string
	if in.View == wire.ViewConversation {
		kinds = []string{wire.LogPrompt, wire.LogMessage, wire.LogOutput}
	}
	eventOf := func(row store.EventsRow) wire.LogEvent {
		return wire.LogEvent{Sequence: row.Sequence, At: row.CreatedAt, Lane: row.Lane, Kind: row.Kind, Text: row.Text}
	}
	if in.Lane == "" {
		rows, err := store.New(q).Events(ctx, store.EventsParams{RunID: in.TaskID, After: in.After, Kinds: kinds, Size: wire.LogPageSize + 1})
		return db.Map(rows, eventOf), err
	}
	rows, err := store.New(q).EventsOfLane(ctx, store.EventsOfLaneParams{RunID: in.TaskID, Lane: in.Lane, After: in.After, Kinds: kinds, Size: wire.LogPageSize + 1})
	return db.Map(rows, func(row store.EventsOfLaneRow) wire.LogEvent { return eventOf(store.EventsRow(row)) }), err
}
