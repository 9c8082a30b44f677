package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate/internal/store"
	"clark/server/core/policy"
	"clark/server/core/run"
	"clark/server/wire"
)

const (
	approvalNote = "This waits for the person's approval, and has not run. Do not make the call again: it runs by itself if they approve."
	// approved is the audit trail's reason for what ran after a card.
	approved policy.Reason = "approved"
)

func (g *Gate) ask(step Step, op Operation, ruling policy.Ruling, remark string, hours int) error {
	encoded, err := encode(op)
	if err != nil {
		return err
	}
	r, id, now := step.Attempt.Run, db.NewID("appr"), time.Now().UTC()
	card := wire.Block{
		Type: wire.BlockApproval, Owner: "host", ApprovalID: id, TaskID: r.ID, Decider: "user", Decision: wire.ApprovalPending,
		OperationDescription: op.Description, OperationDigest: digestOf(encoded), Operation: &op.Operation,
		EffectCategory: ruling.Category, Reason: string(ruling.Reason), Offers: ruling.Offers,
		URL: g.link(id), CreatedAt: now, ExpiresAt: now.Add(time.Duration(hours) * time.Hour),
	}
	if remark != "" {
		card.Fields = []wire.Field{{Label: "guardrail", Value: remark}}
	}
	encodedCard, err := json.Marshal(card)
	if err != nil {
		return err
	}
	return &Wait{Card: &card, Note: approvalNote, Until: card.ExpiresAt, Commit: func(ctx context.Context, tx *db.Tx) error {
		err := store.New(tx).InsertApproval(ctx, store.InsertApprovalParams{
			ApprovalID: id, RunID: r.ID, Step: step.Key, Operation: encoded, Card: encodedCard, ExpiresAt: card.ExpiresAt,
		})
		if err != nil {
			return err
		}
		if err := audit(ctx, tx, r, "asked", card.Reason, op.Description, ruling.Category); err != nil {
			return err
		}
		return g.arrived(ctx, tx, r, id, approvalKind(r))
	}}
}

func approvalKind(r run.Run) string {
	if r.Background() {
		return wire.WaitingTaskApproval
	}
	return wire.WaitingCommandApproval
}

func (g *Gate) afterAsking(ctx context.Context, step Step, approval store.Approval, perform Perform) (Outcome, error) {
	switch {
	case approval.Status == wire.ApprovalGranted:
		return g.beginApproved(ctx, step, approval, perform)
	case approval.Status == wire.ApprovalDenied:
		message := "Nothing ran: the person denied it. Do not try another way to do the same."
		if approval.Reason != "" {
			message = "Nothing ran: the person denied it, and said: " + approval.Reason
		}
		if step.Attempt.Background() {
			return Outcome{}, &End{Result: message}
		}
		return Outcome{}, wire.Forbidden(wire.CodePolicyRefused, "%s", message)
	case approval.Status == wire.ApprovalPending && time.Now().Before(approval.ExpiresAt):
		return Outcome{}, &Wait{Note: approvalNote, Until: approval.ExpiresAt, Commit: nothingToCommit}
	default:
		return Outcome{}, g.expire(ctx, step, approval)
	}
}

// beginApproved checks again that the operation is the one that was shown, and that
// the policy has not come to deny it meanwhile.
func (g *Gate) beginApproved(ctx context.Context, step Step, approval store.Approval, perform Perform) (Outcome, error) {
	var (
		op   Operation
		card wire.Block
	)
	if errors.Join(json.Unmarshal(approval.Operation, &op), json.Unmarshal(approval.Card, &card)) != nil || digestOf(approval.Operation) != card.OperationDigest {
		return Outcome{}, wire.Conflict(wire.CodeApprovalForged, "Nothing ran: the stored operation is not the one that was approved.")
	}
	_, ruling, err := g.judge(ctx, step, op)
	switch {
	case err != nil:
		return Outcome{}, err
	case ruling.Decision == wire.DecisionDeny:
		return Outcome{}, g.refuse(ctx, step, op, ruling, "")
	}
	ruling.Reason = approved
	return g.begin(ctx, step, op, ruling, perform)
}

func (g *Gate) expire(ctx context.Context, step Step, approval store.Approval) error {
	r, decided := step.Attempt.Run, false
	err := step.Attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error {
		closed, err := store.New(tx).CloseApproval(ctx, store.CloseApprovalParams{ApprovalID: approval.ApprovalID, Status: wire.ApprovalExpired})
		if err != nil || closed == 0 {
			decided = approval.Status == wire.ApprovalPending
			return err
		}
		if err := auditCard(ctx, tx, r, wire.ApprovalExpired, "", approval.Card); err != nil {
			return err
		}
		return g.notices.Post(ctx, tx, wire.Notice{
			Subject: wire.NoticeApprovalExpired, SourceKind: "system", Category: "alert", Severity: "warning",
			Title: r.Title, Body: "An approval expired, and nothing ran.", ConversationID: r.Home(), TaskID: r.ID,
		})
	})
	switch {
	case err != nil:
		return err
	case decided: // In the last moment. That decision has asked for a waking.
		return &Wait{Note: approvalNote, Until: time.Now(), Commit: nothingToCommit}
	}
	return &End{Result: "Nothing ran: the approval expired."}
}

// Decide commits the person's decision and the waking of its run together, and returns
// the run. owner is the id of the run, or of its conversation.
func (g *Gate) Decide(ctx context.Context, caller auth.Caller, owner, approvalID string, verdict wire.Verdict) (run.Run, error) {
	if caller.Kind != auth.Person { // The gateway checks too. This promise deserves both.
		return run.Run{}, wire.Forbidden(wire.CodePersonOnly, "only the person can decide an approval")
	}
	found, err := store.New(g.db.As(caller.UserID)).Approval(ctx, approvalID)
	if err != nil {
		return run.Run{}, db.OrNotFound(err, "approval")
	}
	return g.withRun(ctx, caller.UserID, found.RunID, func(tx *db.Tx, r run.Run) error {
		approval, err := store.New(tx).Approval(ctx, approvalID)
		if err != nil || owner != r.ID && !inConversation(r, owner) {
			return wire.NotFound("approval")
		}
		grants, err := checkVerdict(r, approval, verdict)
		if err != nil {
			return err
		}
		for _, terms := range grants {
			if _, err := addGrant(ctx, tx, caller, terms); err != nil {
				return err
			}
		}
		reason := strings.TrimSpace(verdict.Reason)
		if _, err := store.New(tx).CloseApproval(ctx, store.CloseApprovalParams{ApprovalID: approvalID, Status: verdict.Decision, Reason: reason}); err != nil {
			return err
		}
		if err := auditCard(ctx, tx, by(caller, r), verdict.Decision, reason, approval.Card); err != nil {
			return err
		}
		return g.wake(ctx, tx, r)
	})
}

// checkVerdict returns the standing grants that a valid verdict also makes.
func checkVerdict(r run.Run, approval store.Approval, verdict wire.Verdict) ([]wire.GrantTerms, error) {
	var card wire.Block
	if err := json.Unmarshal(approval.Card, &card); err != nil {
		return nil, fmt.Errorf("read approval %s: %w", approval.ApprovalID, err)
	}
	pending := approval.Status == wire.ApprovalPending
	switch {
	case approval.Status == wire.ApprovalGranted || approval.Status == wire.ApprovalDenied:
		return nil, wire.Conflict(wire.CodeApprovalDecided, "this was already %s", approval.Status)
	case approval.Status == wire.ApprovalExpired || pending && time.Now().After(approval.ExpiresAt):
		return nil, wire.Conflict(wire.CodeApprovalExpired, "this approval has expired, and nothing ran: ask Clark again")
	case !pending || r.StopRequested || r.Status.Ended():
		return nil, wire.Conflict(wire.CodeApprovalDecided, "the work that asked for this has ended, and nothing ran: ask Clark again")
	case verdict.Digest != card.OperationDigest:
		return nil, wire.Conflict(wire.CodeApprovalForged, "the digest is not that of this approval's operation")
	case verdict.Remember == "":
		return nil, nil
	}
	i := slices.IndexFunc(card.Offers, func(offer wire.Offer) bool { return offer.Remember == verdict.Remember })
	if i < 0 || verdict.Decision != wire.ApprovalGranted {
		return nil, wire.Invalid("remember must name one of this approval's offers, and goes only with granted")
	}
	return card.Offers[i].Grants, nil
}
