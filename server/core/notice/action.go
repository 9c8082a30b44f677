package notice

import (
	"context"
	"slices"
	"time"

	"clark/db"
	"clark/server/core/notice/internal/store"
	"clark/server/wire"
)

const (
	// restoreWindow is how long a dismissal can be taken back.
	restoreWindow = 5 * time.Minute
	maxSnoozeDays = 30
)

// followUps are the actions that take a notice's work up again, by subject.
var followUps = map[string]string{
	wire.NoticeTaskFailed: wire.ActionRetry, wire.NoticeTaskStopped: wire.ActionRetry,
	wire.NoticeApprovalExpired: wire.ActionRetry, wire.NoticeQuestionExpired: wire.ActionAskAgain,
}

// List returns all of a person's notices, newest first, each with what it offers.
func List(ctx context.Context, q db.Querier) ([]wire.Notice, error) {
	rows, err := store.New(q).List(ctx, "")
	return db.Map(rows, noticeOf), err
}

// Get returns one notice.
func Get(ctx context.Context, q db.Querier, noticeID string) (wire.Notice, error) {
	if !db.ValidID(noticeID) {
		return wire.Notice{}, wire.NotFound("notice")
	}
	rows, err := store.New(q).List(ctx, noticeID)
	switch {
	case err != nil:
		return wire.Notice{}, err
	case len(rows) == 0:
		return wire.Notice{}, wire.NotFound("notice")
	}
	return noticeOf(rows[0]), nil
}

// CountUnread counts the notices that want a person's attention.
func CountUnread(ctx context.Context, q db.Querier) (int, error) {
	count, err := store.New(q).CountUnread(ctx)
	return int(count), err
}

func noticeOf(listed store.ListRow) wire.Notice {
	row := listed.Notice
	n := wire.Notice{
		NoticeID: row.NoticeID, Subject: row.Subject, SourceKind: row.SourceKind, Category: row.Category, Severity: row.Severity,
		Title: row.Title, Body: row.Body, TaskID: row.RunID, QuestionID: row.QuestionID,
		CreatedAt: row.CreatedAt, ReadAt: row.ReadAt, DismissedAt: row.DismissedAt, Actions: []string{},
	}
	if row.ConversationID != nil {
		n.ConversationID = *row.ConversationID
	}
	if row.SnoozedUntil != nil && row.SnoozedUntil.After(time.Now()) {
		n.SnoozedUntil = row.SnoozedUntil
	}
	if n.DismissedAt != nil {
		if time.Since(*n.DismissedAt) < restoreWindow {
			n.Actions = append(n.Actions, wire.ActionRestore)
		}
		return n
	}
	if followUp := followUps[n.Subject]; followUp != "" && !row.FollowedUp {
		n.Actions = append(n.Actions, followUp)
	}
	n.Actions = append(n.Actions,
		toggle(n.ReadAt != nil, wire.ActionMarkRead, wire.ActionMarkUnread),
		toggle(n.SnoozedUntil != nil, wire.ActionSnooze, wire.ActionUnsnooze),
		toggle(listed.Suppressed, wire.ActionSuppress, wire.ActionUnsuppress),
		wire.ActionDismiss)
	return n
}

func toggle(done bool, do, undo string) string {
	if done {
		return undo
	}
	return do
}

// MarkRead marks notices as read, or for nil, all that are in view. It counts those that were not.
func (s *Service) MarkRead(ctx context.Context, tx *db.Tx, noticeIDs []string) (int, error) {
	s.Changed(tx)
	marked, err := store.New(tx).MarkRead(ctx, store.MarkReadParams{Every: noticeIDs == nil, Ids: noticeIDs})
	return int(marked), err
}

// Act takes an action that a notice offers, and returns the notice as it was. Of retry
// and ask-again it only uses up the offer: the caller does the rest, or calls Reoffer.
func (s *Service) Act(ctx context.Context, tx *db.Tx, in wire.ActOnNotice) (wire.Notice, error) {
	n, err := Get(ctx, tx, in.NoticeID)
	if err != nil {
		return n, err
	}
	if err := checkOffered(n, in.Action); err != nil {
		return n, err
	}
	s.Changed(tx)
	queries, now := store.New(tx), time.Now()
	next := store.UpdateParams{NoticeID: n.NoticeID, ReadAt: n.ReadAt, SnoozedUntil: n.SnoozedUntil, DismissedAt: n.DismissedAt}
	switch in.Action {
	case wire.ActionRetry, wire.ActionAskAgain:
		return n, queries.SetFollowedUp(ctx, store.SetFollowedUpParams{NoticeID: n.NoticeID, FollowedUp: true})
	case wire.ActionSuppress:
		return n, queries.Suppress(ctx, n.Subject)
	case wire.ActionUnsuppress:
		return n, queries.Unsuppress(ctx, n.Subject)
	case wire.ActionMarkRead:
		next.ReadAt = &now
	case wire.ActionMarkUnread:
		next.ReadAt = nil
	case wire.ActionDismiss:
		next.DismissedAt = &now
	case wire.ActionRestore:
		next.DismissedAt = nil
	case wire.ActionUnsnooze:
		next.SnoozedUntil = nil
		if err := queries.DropPushes(ctx, n.NoticeID); err != nil {
			return n, err
		}
	case wire.ActionSnooze:
		until := in.Body.Until
		if !until.After(now) || until.After(now.AddDate(0, 0, maxSnoozeDays)) {
			return n, wire.Invalid("snooze needs until: a time within the next %d days", maxSnoozeDays)
		}
		next.SnoozedUntil, next.ReadAt = &until, nil
		if err := queuePushes(ctx, tx, Arrival{ItemID: n.NoticeID, Subject: n.Subject}, until.Add(pushDelay)); err != nil {
			return n, err
		}
	}
	return n, queries.Update(ctx, next)
}

func checkOffered(n wire.Notice, action string) error {
	switch {
	case slices.Contains(n.Actions, action):
		return nil
	case n.DismissedAt == nil && (action == wire.ActionMarkRead || action == wire.ActionMarkUnread):
		return nil // Another tab may have done it first.
	case n.DismissedAt != nil && action == wire.ActionRestore:
		return wire.Conflict(wire.CodeUndoExpired, "a dismissed notice can be restored for only %.0f minutes", restoreWindow.Minutes())
	}
	return wire.Conflict(wire.CodeActionNotOffered, "this notice does not offer %s now; it offers %v", action, n.Actions)
}

// Reoffer gives a notice back its retry or ask-again, which could not be carried out.
func (s *Service) Reoffer(ctx context.Context, tx *db.Tx, noticeID string) error {
	s.Changed(tx)
	return store.New(tx).SetFollowedUp(ctx, store.SetFollowedUpParams{NoticeID: noticeID})
}
