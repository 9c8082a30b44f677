package gate

import (
	"context"
	"encoding/json"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate/internal/store"
	"clark/server/core/run"
	"clark/server/wire"
)

const unknownNote = "This was interrupted, and whether it took effect is not known. It was not run again, and must not be: the person has been asked to check."

func (g *Gate) unknown(step Step, effect Effect) *Wait {
	card := g.effectCard(effect.ID, step.Attempt.ID, effect.Operation, time.Now().UTC())
	return &Wait{Card: &card, Note: unknownNote, Commit: func(ctx context.Context, tx *db.Tx) error {
		if _, err := moveEffect(ctx, tx, effect.ID, effectBegun, effectUnknown, Outcome{}); err != nil {
			return err
		}
		if err := audit(ctx, tx, step.Attempt.Run, "unknown", "", effect.Description, ""); err != nil {
			return err
		}
		return g.arrived(ctx, tx, step.Attempt.Run, effect.ID, wire.WaitingUnknownOutcome)
	}}
}

func (g *Gate) effectCard(effectID, runID string, op Operation, since time.Time) wire.Block {
	return wire.Block{
		Type: wire.BlockEffect, Owner: "host", EffectID: effectID, TaskID: runID, OperationDescription: op.Description, Operation: &op.Operation,
		Status: wire.EffectUnknown, URL: g.link(effectID), CreatedAt: since,
	}
}

// Reconcile records what the person found had become of an effect, and lets its run go on.
func (g *Gate) Reconcile(ctx context.Context, caller auth.Caller, in wire.ReconcileEffect) (wire.Reconciled, error) {
	row, err := store.New(g.db.As(caller.UserID)).Effect(ctx, in.EffectID)
	if err != nil {
		return wire.Reconciled{}, db.OrNotFound(err, "effect")
	}
	var op Operation
	if err := json.Unmarshal(row.Operation, &op); err != nil {
		return wire.Reconciled{}, err
	}
	outcome := Outcome{Text: "This was interrupted and its output is lost. The person checked, and says that it took effect."}
	if in.Body.Outcome != wire.EffectConfirmed {
		outcome = Outcome{Text: "This was interrupted. The person checked, and says that it did not take effect.", Failed: true}
	}
	_, err = g.withRun(ctx, caller.UserID, row.RunID, func(tx *db.Tx, r run.Run) error {
		if moved, err := moveEffect(ctx, tx, row.EffectID, effectUnknown, effectReconciled, outcome); err != nil {
			return err
		} else if !moved {
			return wire.Conflict(wire.CodeEffectNotUnknown, "the outcome of this effect is already known")
		}
		if err := audit(ctx, tx, by(caller, r), "reconciled", in.Body.Outcome, op.Description, ""); err != nil {
			return err
		}
		return g.wake(ctx, tx, r)
	})
	return wire.Reconciled{EffectID: in.EffectID, Outcome: in.Body.Outcome}, err
}

// Began returns the operation of an effect in the person's ledger.
func (g *Gate) Began(ctx context.Context, userID, effectID string) (op Operation, err error) {
	row, err := store.New(g.db.As(userID)).Effect(ctx, effectID)
	if err != nil {
		return op, err
	}
	return op, json.Unmarshal(row.Operation, &op)
}

// UnknownEffect is one whose outcome the person has yet to check.
type UnknownEffect struct {
	Effect
	URL string // Of its card.
}

// UnknownEffects lists a person's of one kind of operation, newest first.
func (g *Gate) UnknownEffects(ctx context.Context, userID, kind string) (unknown []UnknownEffect, _ error) {
	rows, err := store.New(g.db.As(userID)).UnknownEffects(ctx, maxListed)
	for _, row := range rows {
		effect := Effect{ID: row.EffectID}
		if err := json.Unmarshal(row.Operation, &effect.Operation); err != nil {
			return nil, err
		}
		if effect.Kind == kind {
			unknown = append(unknown, UnknownEffect{effect, g.link(effect.ID)})
		}
	}
	return unknown, err
}

// Evidence counts a run's effects.
func Evidence(ctx context.Context, q db.Querier, runID string) (wire.Evidence, error) {
	row, err := store.New(q).Evidence(ctx, runID)
	return wire.Evidence{Commands: int(row.Commands), Edits: int(row.Edits), Failed: int(row.Failed), Unknown: int(row.Unknown)}, err
}

// Close withdraws what a run still asks of the person, as it ends in the middle of a
// step. An unknown outcome stays, since the person still needs to know of it.
func (g *Gate) Close(ctx context.Context, tx *db.Tx, r run.Run) error {
	queries := store.New(tx)
	cancelled, err := queries.CancelApprovals(ctx, r.ID)
	if err != nil {
		return err
	}
	for _, encoded := range cancelled {
		if err := auditCard(ctx, tx, r, wire.ApprovalCancelled, "", encoded); err != nil {
			return err
		}
	}
	if err := queries.CancelQuestions(ctx, r.ID); err != nil {
		return err
	}
	g.notices.Changed(tx)
	return queries.AbandonEffects(ctx, r.ID)
}
