// Package gate stands between a run and every effect, and holds all that a run can
// wait on the person for: approvals, questions and outcomes that are unknown.
//
// An operation is planned once. If it needs approval it is stored, and what runs
// later is that stored operation, bound by its digest. A ledger row is committed
// before the effect begins, so a takeover finds it and never starts it again.
//
// Nothing here blocks. To wait, a call returns a *Wait; the run parks, and makes the
// same call again when it is woken.
package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"clark/db"
	"clark/server/core/chat"
	"clark/server/core/notice"
	"clark/server/core/policy"
	"clark/server/core/pool"
	"clark/server/core/run"
	"clark/server/wire"
)

// Config is what the gate stands on.
type Config struct {
	DB      *db.DB
	Runs    *run.Engine
	Chat    *chat.Service
	Notices *notice.Service
	Pool    *pool.Pool
	Origin  string // The server's public address, for links to cards.
}

// Gate decides, records and resumes effects.
type Gate struct {
	db      *db.DB
	runs    *run.Engine
	chat    *chat.Service
	notices *notice.Service
	pool    *pool.Pool
	origin  string
}

// New returns the gate.
func New(config Config) *Gate {
	return &Gate{db: config.DB, runs: config.Runs, chat: config.Chat, notices: config.Notices, pool: config.Pool, origin: config.Origin}
}

// Step is one place in a run. Its key is the same in every attempt.
type Step struct {
	Attempt *run.Attempt
	Key     string
}

// Operation is something that a run would do. All of it is under the digest.
type Operation struct {
	wire.Operation
	Description string        `json:"description"`
	OwnMachine  bool          `json:"ownMachine,omitempty"`
	Parts       []policy.Part `json:"parts"`
	// Repeatable operations only read. They are audited, but kept out of the ledger.
	Repeatable bool `json:"repeatable,omitempty"`
	// Payload is what else the performer needs.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Instead, if set, happens in the place of asking. It must do nothing that the person
	// has to approve, as typing a command for them to run does not.
	Instead *Operation `json:"-"`
}

// Effect is an operation that may now happen.
type Effect struct {
	Operation
	ID string
	// Resumed means that an earlier attempt may have begun it. The performer must
	// reattach or find out, and otherwise return ErrOutcomeUnknown.
	Resumed bool
}

// Outcome is what became of an effect, in words for the model.
type Outcome struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	// Next is an operation that this one turned out to need. It passes the gate too.
	Next *Operation `json:"next,omitempty"`
}

// ErrOutcomeUnknown means that an effect may or may not have happened.
var ErrOutcomeUnknown = errors.New("the outcome is unknown")

// Wait asks the run to park.
type Wait struct { //nolint:errname // It is a signal, as io.EOF is.
	Card   *wire.Block // Nil if the person already has one.
	Output string      // Of what the step has done so far.
	Note   string      // What a model reads of the step meanwhile.
	Until  time.Time   // When to go on regardless, or zero for never.
	// Commit must run in the transaction that parks.
	Commit func(ctx context.Context, tx *db.Tx) error
}

func (*Wait) Error() string { return "waiting for the person" }

// End asks the run to end without asking its model again.
type End struct { //nolint:errname // As Wait.
	Result string // For the step, or empty to add nothing to the conversation.
}

func (*End) Error() string { return "the person did not allow it to go on" }

func nothingToCommit(context.Context, *db.Tx) error { return nil }

func encode(op Operation) (json.RawMessage, error) {
	encoded, err := json.Marshal(op)
	return db.StorableJSON(encoded), err
}

func digestOf(encoded json.RawMessage) string {
	sum := sha256.Sum256(encoded)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func (g *Gate) link(itemID string) string { return g.origin + wire.InboxItemPath + itemID }

// changed tells whoever is looking that something of a run's was asked for or dealt with.
func (g *Gate) changed(ctx context.Context, tx *db.Tx, r run.Run) error {
	g.notices.Changed(tx)
	if r.Background() {
		if err := g.chat.Touch(ctx, tx, r.ConversationID); err != nil {
			return err
		}
	}
	return g.chat.Touch(ctx, tx, r.Home())
}

func (g *Gate) arrived(ctx context.Context, tx *db.Tx, r run.Run, itemID, kind string) error {
	if err := g.changed(ctx, tx, r); err != nil {
		return err
	}
	return g.notices.Announce(ctx, tx, notice.Arrival{ItemID: itemID, Subject: kind})
}

// withRun runs fn under the lock of a run's lane, with the run as it is then.
func (g *Gate) withRun(ctx context.Context, userID, runID string, fn func(*db.Tx, run.Run) error) (r run.Run, err error) {
	if r, err = run.Get(ctx, g.db.As(userID), runID); err != nil {
		return r, err
	}
	err = g.db.LockedTx(ctx, userID, r.Lane, func(tx *db.Tx) error {
		if r, err = run.Get(ctx, tx, runID); err != nil {
			return err
		}
		return fn(tx, r)
	})
	return r, err
}

func (g *Gate) wake(ctx context.Context, tx *db.Tx, r run.Run) error {
	if err := g.runs.Wake(ctx, tx, r.ID); err != nil {
		return err
	}
	return g.changed(ctx, tx, r)
}

func inConversation(r run.Run, conversationID string) bool {
	return conversationID == r.ConversationID || conversationID == r.Home()
}
