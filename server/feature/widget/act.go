package widget

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"slices"

	"clark/auth"
	"clark/db"
	"clark/server/core/agent"
	"clark/server/core/run"
	"clark/server/feature/widget/internal/store"
	"clark/server/wire"
)

// RunKind is the kind of run that Work carries out.
const RunKind = "action"

// keptInvocations are remembered for each widget. An older one fails on its revision.
const keptInvocations = 100

// Actions gives widgets their events. It is apart from Service, which the agent's tools stand on.
type Actions struct {
	*Service
	agent *agent.Agent
}

// NewActions returns the actions. Their Work must be given to the run engine under RunKind.
func NewActions(widgets *Service, clark *agent.Agent) *Actions { return &Actions{widgets, clark} }

// Act gives a widget an event. The new state, and any run that the event begins, commit together.
func (a *Actions) Act(ctx context.Context, caller auth.Caller, in wire.ActOnWidget) (acted wire.Acted, err error) {
	h := a.holdings(caller, in.ConversationID)
	defer h.close()
	err = untilSaved(func() error {
		w, err := load(ctx, h.querier, in.ConversationID, in.InstanceID)
		if err != nil {
			return err
		}
		if in.Body.Variant == wire.VariantViewState {
			acted, err = w.actLightly(ctx, h, in.Body)
		} else {
			acted, err = a.act(ctx, h, &w, in.Body)
		}
		acted.InstanceID, acted.Revision, acted.StateRevision, acted.State = w.InstanceID, w.Revision, w.StateRevision, w.State
		if w.PinID != "" {
			acted.PinID = &w.PinID
		}
		return err
	})
	return acted, err
}

func (w *instance) checkBinding(in wire.Invocation) error {
	i := slices.IndexFunc(w.Actions, func(b wire.WidgetBinding) bool { return b.ActionBindingID == in.ActionBindingID })
	switch {
	case i < 0:
		return wire.Refuse(http.StatusNotFound, wire.CodeActionUnknown, "this widget has no action %s", quoted(in.ActionBindingID))
	case w.Actions[i].BindingDigest != in.ExpectedBindingDigest:
		return wire.Conflict(wire.CodeBindingStale, "Clark has changed this widget since you read it, so nothing was done")
	}
	return nil
}

// actLightly is one statement: it takes no lock, keeps no invocation and tells nobody.
func (w *instance) actLightly(ctx context.Context, h *holdings, in wire.Invocation) (wire.Acted, error) {
	if err := w.checkBinding(in); err != nil {
		return wire.Acted{}, err
	}
	if in.Sequence == 0 {
		return wire.Acted{}, refuse("a light write needs a sequence, from 1")
	}
	if in.Sequence <= w.row.ViewSequence {
		return wire.Acted{Duplicate: true, Outcome: wire.OutcomeDone}, nil
	}
	result, err := react(ctx, h, w.kind, &w.RawView, in.ActionBindingID, in.Input)
	if err != nil {
		return wire.Acted{}, err
	}
	if result.heavy {
		return wire.Acted{}, refuse("this event is more than view state: send it without a variant")
	}
	rows, err := store.New(h.querier).SaveViewState(ctx, store.SaveViewStateParams{
		InstanceID: w.InstanceID, State: w.State, ViewSequence: in.Sequence, StateRevision: w.StateRevision,
	})
	w.StateRevision++
	return wire.Acted{Outcome: wire.OutcomeDone}, saved(rows, err)
}

func saved(rows int64, err error) error {
	if err == nil && rows == 0 {
		return errOvertaken
	}
	return err
}

func (a *Actions) act(ctx context.Context, h *holdings, w *instance, in wire.Invocation) (wire.Acted, error) {
	input, err := decodeObject("input", in.Input)
	if err != nil {
		return wire.Acted{}, err
	}
	digest := sha256.Sum256(append(encode(input), in.ActionBindingID...))
	earlier, err := store.New(h.querier).Invocation(ctx, store.InvocationParams{InstanceID: w.InstanceID, InvocationID: in.InvocationID})
	switch {
	case err == nil && !bytes.Equal(earlier.Digest, digest[:]):
		return wire.Acted{}, wire.Conflict(wire.CodeInvocationKeyReused, "this invocationId was already used for a different action")
	case err == nil:
		// It may have committed, or its run ended, since the widget was read.
		*w, err = load(ctx, h.querier, w.ConversationID, w.InstanceID)
		return wire.Acted{Duplicate: true, Outcome: earlier.Outcome, TaskID: earlier.RunID}, err
	case !db.NoRows(err):
		return wire.Acted{}, err
	}
	if err := w.checkBinding(in); err != nil {
		return wire.Acted{}, err
	}
	if in.ExpectedRevision != w.Revision {
		mismatch := wire.Conflict(wire.CodeRevisionMismatch, "the widget is at revision %d, not %d, so nothing was done", w.Revision, in.ExpectedRevision)
		mismatch.CurrentRevision = w.Revision
		return wire.Acted{}, mismatch
	}
	result, err := react(ctx, h, w.kind, &w.RawView, in.ActionBindingID, in.Input)
	if err != nil {
		return wire.Acted{}, err
	}
	if beginsRun(result.action) && w.Run.Pending() {
		return wire.Acted{}, wire.Conflict(wire.CodeActionPending, "this widget's last action has not ended: wait for it, or decide it")
	}
	return a.commit(ctx, h.caller, w, result, store.InsertInvocationParams{InvocationID: in.InvocationID, Digest: digest[:]})
}

func (a *Actions) commit(ctx context.Context, caller auth.Caller, w *instance, result effect, record store.InsertInvocationParams) (wire.Acted, error) {
	acted := wire.Acted{Outcome: wire.OutcomeDone}
	save := store.SaveActionParams{InstanceID: w.InstanceID, State: w.State, Data: w.Data, StateRevision: w.StateRevision, RunCalls: json.RawMessage("[]")}
	if w.Run.Pending() {
		save.RunID, save.RunCalls, save.RunPart = w.row.RunID, w.row.RunCalls, w.row.RunPart
	}
	err := a.config.DB.LockedTx(ctx, caller.UserID, w.ConversationID, func(tx *db.Tx) (err error) {
		switch {
		case beginsRun(result.action):
			if save.RunID, save.RunCalls, err = a.begin(ctx, tx, caller, w, result); err != nil {
				return err
			}
			save.RunPart, acted = result.part, wire.Acted{Outcome: wire.OutcomeBackground, TaskID: save.RunID}
		case result.action != nil && result.action.Operation == "pin":
			if w.PinID, err = pin(ctx, tx, w.ConversationID, w.InstanceID, w.row.PinMode); err != nil {
				return err
			}
		}
		if err := saved(store.New(tx).SaveAction(ctx, save)); err != nil {
			return err
		}
		w.Revision++
		w.StateRevision++
		record.InstanceID, record.Revision, record.RunID, record.ForgetUntil = w.InstanceID, w.Revision, acted.TaskID, w.Revision-keptInvocations
		if err := store.New(tx).InsertInvocation(ctx, record); err != nil {
			return err
		}
		return a.config.Chat.Touch(ctx, tx, w.ConversationID)
	})
	return acted, err
}

// begin starts an action's run, which is no stronger than the turn that bound the action.
func (a *Actions) begin(ctx context.Context, tx *db.Tx, caller auth.Caller, w *instance, result effect) (runID string, _ json.RawMessage, _ error) {
	calls, err := fillCalls(result.action.Calls(), result.inputs)
	if err != nil {
		return "", nil, err
	}
	kind, text := RunKind, result.says
	if result.action.Kind == wire.BoundAgent {
		kind, text = agent.Kind, joined("\n\n", result.action.Prompt, result.says)
	}
	author := auth.Caller{UserID: caller.UserID, Origin: wire.Origin(w.row.Origin), Scopes: auth.ParseScopes(w.row.Scopes), TokenID: w.row.TokenID}
	begun, err := a.agent.Relay(ctx, tx, auth.Weaker(author, caller), kind, w.ConversationID, text)
	return begun.ID, encode(calls), err
}

// Work carries out one attempt at the run of an action that calls tools.
func (a *Actions) Work(ctx context.Context, attempt *run.Attempt) error {
	// A stopped run still has to end properly.
	encoded, err := store.New(a.config.DB.As(attempt.Caller.UserID)).CallsOfRun(context.WithoutCancel(ctx), store.CallsOfRunParams{
		ConversationID: attempt.ConversationID, RunID: attempt.ID,
	})
	if err != nil {
		return err
	}
	var calls []wire.ToolUse
	if err := json.Unmarshal(encoded, &calls); err != nil {
		return err
	}
	return a.agent.Perform(ctx, attempt, calls)
}
