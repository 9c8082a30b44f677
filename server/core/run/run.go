// Package run makes work durable: it survives its request, its process and its node.
//
// A run is a row and a journal of finished steps. It starts on the node that stored
// it, and a River job brings it to a node whenever it has had to wait. A node claims a run
// by raising its epoch, and every transaction of the run first locks the row at
// that epoch, so a node that lost the run can write nothing more. Each node renews
// one lease; when that lapses, the others put its runs back in the queue.
//
//	queued  → ready     the run before it in its lane left
//	ready   → running   a node claimed it
//	running → ready     its node stopped, died or failed
//	running → parked    it waits, and frees its worker and its lane
//	parked  → ready     it was woken, or queued if the lane is taken
//	running → done, failed, stopped
//
// A transaction that takes or frees a lane holds that lane's lock (db.LockedTx).
package run

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/run/internal/store"
	"clark/server/platform/bus"
	"clark/server/wire"
)

// Run is one piece of work.
type Run struct {
	ID             string
	Kind           string
	Lane           string
	ConversationID string
	Status         wire.TaskStatus
	Outcome        string
	Title          string
	// ParentConversationID is where a background run reports.
	ParentConversationID string
	StopRequested        bool
	// Caller is what the run may act as: the scopes of whoever started it, and never a person.
	Caller               auth.Caller
	CreatedAt, UpdatedAt time.Time
}

func runOf(row store.Run) Run {
	run := Run{
		ID: row.RunID, Kind: row.Kind, Lane: row.Lane, Status: wire.TaskStatus(row.Status), Outcome: row.Outcome,
		Title: row.Title, StopRequested: row.StopRequested, CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt,
		Caller: auth.Caller{
			Kind: auth.Model, UserID: row.UserID, Origin: wire.Origin(row.Origin),
			Scopes: auth.ParseScopes(row.Scopes), TokenID: row.TokenID,
		},
	}
	if row.ConversationID != nil {
		run.ConversationID = *row.ConversationID
	}
	if row.ParentConversationID != nil {
		run.ParentConversationID = *row.ParentConversationID
	}
	return run
}

// Home is the conversation in which the person knows the run.
func (r Run) Home() string { return cmp.Or(r.ParentConversationID, r.ConversationID) }

// Background reports that the run works away from the conversation that began it.
func (r Run) Background() bool { return r.ParentConversationID != "" }

// Task is the run as clients see it.
func (r Run) Task() wire.Task {
	return wire.Task{
		TaskID: r.ID, Kind: r.Kind, ConversationID: r.ConversationID, Status: r.Status, Outcome: r.Outcome,
		Title: r.Title, ParentConversationID: r.ParentConversationID, Origin: r.Caller.Origin, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt,
	}
}

// Spec describes a run to begin.
type Spec struct {
	Kind                 string
	Lane                 string // Runs of one lane work one at a time, in order.
	ConversationID       string // Optional. The run is deleted with it.
	Request              Request
	Title                string
	ParentConversationID string // Set for a background run.
}

// Request identifies what asked for a run, so that asking twice begins it once.
type Request struct {
	Key    string // The client's idempotency key, or empty.
	Digest []byte // Of what was asked.
}

// Begin stores a run, which starts when tx commits and its lane is free.
func (e *Engine) Begin(ctx context.Context, tx *db.Tx, caller auth.Caller, spec Spec) (Run, error) {
	insert := store.InsertParams{
		RunID: db.NewID("task"), Kind: spec.Kind, Lane: spec.Lane, ConversationID: optional(spec.ConversationID),
		Origin: string(caller.Origin), Scopes: auth.ScopeNames(caller.Scopes), TokenID: caller.TokenID,
		RequestKey: optional(spec.Request.Key), RequestDigest: spec.Request.Digest,
		Title: spec.Title, ParentConversationID: optional(spec.ParentConversationID),
	}
	seat, err := e.seatFor(insert.RunID)
	if err != nil {
		return Run{}, err
	}
	if seat != nil {
		insert.Owner = e.nodeID
		tx.AfterFail(seat.leave)
	}
	row, err := store.New(tx).Insert(ctx, insert)
	if seat != nil {
		tx.AfterCommit(func() { seat.start(row) })
	}
	if err == nil {
		err = e.admit(ctx, tx, row)
	}
	if err != nil {
		return Run{}, err
	}
	run := runOf(row)
	e.announce(tx)
	if run.Status == wire.TaskReady {
		err = e.enqueue(ctx, tx, run.ID, run.Lane)
	}
	return run, err
}

// Earlier returns the run that the same request already began in the lane, if any.
func Earlier(ctx context.Context, tx *db.Tx, lane string, request Request) (_ Run, found bool, _ error) {
	if request.Key == "" {
		return Run{}, false, nil
	}
	row, err := store.New(tx).ByRequestKey(ctx, store.ByRequestKeyParams{Lane: lane, RequestKey: &request.Key})
	switch {
	case db.NoRows(err):
		return Run{}, false, nil
	case err == nil && !bytes.Equal(row.RequestDigest, request.Digest):
		err = wire.Refuse(http.StatusConflict, wire.CodeIdempotencyKeyReused, "this Idempotency-Key was already used for a different request")
	}
	return runOf(row), err == nil, err
}

// Get returns a run.
func Get(ctx context.Context, q db.Querier, runID string) (Run, error) {
	row, err := store.New(q).Get(ctx, runID)
	return runOf(row), db.OrNotFound(err, "task")
}

// Unfinished returns the runs in or beneath a conversation that have not ended, oldest first.
func Unfinished(ctx context.Context, q db.Querier, conversationID string) ([]Run, error) {
	rows, err := store.New(q).UnfinishedInConversation(ctx, &conversationID)
	return db.Map(rows, runOf), err
}

// List returns a page of the caller's runs.
func (e *Engine) List(ctx context.Context, caller auth.Caller, in wire.ListTasks) (wire.Tasks, error) {
	statuses := strings.Fields(in.Status)
	if in.Status == "active" {
		statuses = unfinished
	}
	rows, next, err := db.List(in.Page, func(after db.Cursor, size int32) ([]store.Run, error) {
		return store.New(e.db.As(caller.UserID)).List(ctx, store.ListParams{Kind: in.Kind, Statuses: statuses, At: after.At, ID: after.ID, Size: size})
	}, func(row store.Run) db.Cursor { return db.Cursor{At: row.CreatedAt, ID: row.RunID} })
	return wire.Tasks{Tasks: db.Map(rows, func(row store.Run) wire.Task { return runOf(row).Task() }), NextCursor: next}, err
}

// Watch is ready whenever one of the person's runs may have changed its status.
func (e *Engine) Watch(ctx context.Context, userID string) *bus.Subscription {
	return e.bus.Subscribe(ctx, runsTopic(userID))
}

func (e *Engine) announce(tx *db.Tx) {
	tx.AfterCommit(func() { e.bus.Publish(runsTopic(tx.UserID), nil) })
}

func runsTopic(userID string) string { return bus.Topic(userID, "runs") }

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
