// Package inbox gathers what waits for a person and what has happened meanwhile.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/notice"
	"clark/server/platform/bus"
	"clark/server/platform/locale"
	"clark/server/wire"
)

// Config is what the inbox stands on.
type Config struct {
	DB      *db.DB
	Gate    *gate.Gate
	Notices *notice.Service
	// Retry begins a task again.
	Retry func(context.Context, auth.Caller, wire.TaskRef) (wire.Task, error)
}

// Service reads the inbox and acts on its notices.
type Service struct {
	db      *db.DB
	gate    *gate.Gate
	notices *notice.Service
	retry   func(context.Context, auth.Caller, wire.TaskRef) (wire.Task, error)
}

// New returns the service.
func New(config Config) *Service {
	return &Service{db: config.DB, gate: config.Gate, notices: config.Notices, retry: config.Retry}
}

// Read returns the caller's inbox.
func (s *Service) Read(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Inbox, error) {
	inbox := wire.Inbox{Notices: []wire.Notice{}, Snoozed: []wire.Notice{}, Dismissed: []wire.Notice{}, ReadAt: time.Now().UTC()}
	var notices []wire.Notice
	err := s.db.Snapshot(ctx, caller.UserID, func(tx *db.Tx) (err error) {
		if inbox.Waiting, err = s.gate.Waiting(ctx, tx); err == nil {
			notices, err = notice.List(ctx, tx)
		}
		return err
	})
	for _, n := range notices {
		switch {
		case n.DismissedAt == nil && n.SnoozedUntil == nil:
			inbox.Notices = append(inbox.Notices, n)
		case n.DismissedAt == nil:
			inbox.Snoozed = append(inbox.Snoozed, n)
		case slices.Contains(n.Actions, wire.ActionRestore):
			inbox.Dismissed = append(inbox.Dismissed, n)
		}
		if n.Unread() {
			inbox.Unread++
		}
	}
	return inbox, err
}

// Summary counts what waits and what is unread.
func (s *Service) Summary(ctx context.Context, caller auth.Caller, _ wire.None) (summary wire.InboxSummary, err error) {
	q := s.db.As(caller.UserID)
	if summary.Waiting, err = gate.CountWaiting(ctx, q); err == nil {
		summary.Unread, err = notice.CountUnread(ctx, q)
	}
	return summary, err
}

// Item returns what a link or a notification is about.
func (s *Service) Item(ctx context.Context, userID, itemID string) (wire.InboxItem, error) {
	if !db.ValidID(itemID) {
		return wire.InboxItem{}, wire.NotFound("item")
	}
	n, err := notice.Get(ctx, s.db.As(userID), itemID)
	if wire.CodeOf(err) != wire.CodeNotFound {
		return wire.InboxItem{Notice: &n}, err
	}
	waiting, err := s.gate.Item(ctx, s.db.As(userID), itemID)
	return wire.InboxItem{Waiting: &waiting}, err
}

// Watch is ready whenever the person's inbox may have changed. Notifications reads its messages.
func (s *Service) Watch(ctx context.Context, userID string) *bus.Subscription {
	return s.notices.Watch(ctx, userID)
}

// Notifications words for an open tab those of a watch's messages that the person wants.
func (s *Service) Notifications(ctx context.Context, userID string, messages [][]byte) (notifications []wire.Notification, err error) {
	arrivals := notice.Arrivals(messages)
	if len(arrivals) == 0 {
		return nil, nil
	}
	settings, err := notice.ReadSettings(ctx, s.db.As(userID))
	if err != nil {
		return nil, err
	}
	for _, arrival := range arrivals {
		if settings.Wants(arrival.Subject, time.Now()) {
			notification := arrival.Notification(locale.From(ctx))
			notification.Withheld = !settings.Web
			notifications = append(notifications, notification)
		}
	}
	return notifications, nil
}

// Settings returns what the caller is notified of, and when.
func (s *Service) Settings(ctx context.Context, caller auth.Caller) (notice.Settings, error) {
	return notice.ReadSettings(ctx, s.db.As(caller.UserID))
}

// MarkRead marks notices as read.
func (s *Service) MarkRead(ctx context.Context, caller auth.Caller, in wire.MarkRead) (marked wire.Marked, err error) {
	err = s.change(ctx, caller, func(tx *db.Tx) (err error) {
		marked.Marked, err = s.notices.MarkRead(ctx, tx, in.Body.NoticeIDs)
		return err
	})
	return marked, err
}

// ClarkCant's notices of new versions have these actions. No notice here offers them.
const (
	actionUpdate      = "update"
	actionSkipVersion = "skip-version"
)

var actions = []string{
	wire.ActionMarkRead, wire.ActionMarkUnread, wire.ActionDismiss, wire.ActionRestore, wire.ActionSnooze, wire.ActionUnsnooze,
	wire.ActionSuppress, wire.ActionUnsuppress, wire.ActionRetry, wire.ActionAskAgain,
}

// Act takes one of a notice's actions. Retry and ask-again work once.
func (s *Service) Act(ctx context.Context, caller auth.Caller, in wire.ActOnNotice) (wire.NoticeActedOn, error) {
	switch {
	case in.Action == actionUpdate && caller.Kind != auth.Person:
		return wire.NoticeActedOn{}, wire.Forbidden(wire.CodePersonOnly, "only the person can install an update")
	case in.Action != actionUpdate && in.Action != actionSkipVersion && !slices.Contains(actions, in.Action):
		return wire.NoticeActedOn{}, wire.Refuse(http.StatusBadRequest, wire.CodeUnknownAction, "the action must be one of %s", strings.Join(actions, ", "))
	}
	var n wire.Notice
	err := s.change(ctx, caller, func(tx *db.Tx) (err error) {
		n, err = s.notices.Act(ctx, tx, in)
		return err
	})
	if err != nil {
		return wire.NoticeActedOn{}, err
	}
	done := wire.NoticeActedOn{NoticeID: in.NoticeID, Action: in.Action, Outcome: "done"}
	if done.TaskID, err = s.followUp(ctx, caller, n, in.Action); err == nil {
		return done, nil
	}
	refusal, refused := errors.AsType[*wire.Error](err)
	if refused {
		err = wire.Conflict(wire.CodeActionUnavailable, "%s", refusal.Message)
	}
	if refused && in.Action == wire.ActionAskAgain { // The question is closed for good.
		return wire.NoticeActedOn{}, err
	}
	ctx = context.WithoutCancel(ctx)
	return wire.NoticeActedOn{}, cmp.Or(s.change(ctx, caller, func(tx *db.Tx) error { return s.notices.Reoffer(ctx, tx, n.NoticeID) }), err)
}

// followUp takes a notice's work up again, if the action is one that does.
func (s *Service) followUp(ctx context.Context, caller auth.Caller, n wire.Notice, action string) (newTaskID string, err error) {
	switch action {
	case wire.ActionRetry:
		task, err := s.retry(ctx, caller, wire.TaskRef{TaskID: n.TaskID})
		return task.TaskID, err
	case wire.ActionAskAgain:
		_, err = s.gate.AskAgain(ctx, caller, wire.QuestionRef{ConversationRef: wire.ConversationRef{ConversationID: n.ConversationID}, QuestionID: n.QuestionID})
	}
	return "", err
}

func (s *Service) change(ctx context.Context, caller auth.Caller, fn func(*db.Tx) error) error {
	return s.db.LockedTx(ctx, caller.UserID, "inbox", fn)
}
