// Package timeline shows a conversation as it stands, and follows a turn to its end.
// It joins stored messages with the reply being written, the runs at work and what
// has become of each card and widget.
package timeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"clark/auth"
	"clark/db"
	"clark/server/core/agent"
	"clark/server/core/chat"
	"clark/server/core/gate"
	"clark/server/core/run"
	"clark/server/feature/widget"
	"clark/server/wire"
)

const defaultLimit = 200

// Service reads conversations and talks in them.
type Service struct {
	db    *db.DB
	chat  *chat.Service
	agent *agent.Agent
	gate  *gate.Gate
	runs  *run.Engine

	widgets  *widget.Actions
	retriers map[string]Retrier // By kind.
}

// New returns the service.
func New(database *db.DB, chats *chat.Service, clark *agent.Agent, effects *gate.Gate, runs *run.Engine, widgets *widget.Actions) *Service {
	return &Service{db: database, chat: chats, agent: clark, gate: effects, runs: runs, widgets: widgets, retriers: map[string]Retrier{}}
}

// Read returns a page of one of the caller's conversations.
func (s *Service) Read(ctx context.Context, caller auth.Caller, in wire.ReadTimeline) (page wire.Timeline, err error) {
	if in.After > 0 && (in.Before > 0 || in.Window != "") || in.Before > 0 && in.Window != "" {
		return page, wire.Invalid("give only one of after, before and window")
	}
	err = s.db.Snapshot(ctx, caller.UserID, func(tx *db.Tx) error {
		page, err = s.read(ctx, tx, in)
		return err
	})
	return page, err
}

// read makes the statements of also in its first round trip.
func (s *Service) read(ctx context.Context, tx *db.Tx, in wire.ReadTimeline, also ...func(db.Querier) error) (wire.Timeline, error) {
	var (
		header     chat.Header
		unfinished []run.Run
	)
	page := wire.Timeline{ConversationID: in.ConversationID, Pins: []wire.Pin{}, Instances: []wire.WidgetInstance{}, Snapshots: []wire.WidgetSnapshot{}}
	err := tx.Together(append([]func(db.Querier) error{
		func(q db.Querier) (err error) {
			unfinished, err = run.Unfinished(ctx, q, in.ConversationID)
			return err
		},
		func(q db.Querier) error { return s.addAccepted(ctx, q, in, &page) },
		func(q db.Querier) (err error) { header, err = chat.ReadHeader(ctx, q, in.ConversationID); return err },
	}, also...)...)
	if err != nil {
		return wire.Timeline{}, err
	}
	page.Title, page.Cursor = header.Title, header.Cursor
	page.Metadata = wire.TimelineMetadata{MessageCount: header.MessageCount, TaskCount: header.Turns, UpdatedAt: header.UpdatedAt}
	page.HasNewer = page.HasNewer || in.Before > 0 && in.Before <= header.LastSequence
	page.ActiveTaskIDs = db.Map(unfinished, func(r run.Run) string { return r.ID })
	page.Replying = slices.ContainsFunc(unfinished, func(r run.Run) bool { return r.ConversationID == in.ConversationID && r.Status != wire.TaskParked })
	if page.Replying && !page.HasNewer {
		err = s.addUnaccepted(ctx, tx, &page)
	}
	if err == nil {
		err = widget.Join(ctx, tx, &page, header.Pins > 0)
	}
	if err != nil {
		return wire.Timeline{}, err
	}
	return page, updateCards(ctx, tx, page.Messages)
}

func updateCards(ctx context.Context, tx *db.Tx, messages []wire.Message) error {
	for _, message := range messages {
		for i, block := range message.Blocks {
			if block.Type == wire.BlockTask && !wire.TaskStatus(block.Status).Ended() {
				task, err := run.Get(ctx, tx, block.TaskID)
				if err != nil && wire.CodeOf(err) != wire.CodeNotFound {
					return err
				}
				message.Blocks[i].Status = string(cmp.Or(task.Status, wire.TaskStopped))
			}
		}
	}
	return gate.Update(ctx, tx, messages)
}

func (s *Service) addAccepted(ctx context.Context, q db.Querier, in wire.ReadTimeline, page *wire.Timeline) (err error) {
	limit := cmp.Or(in.Limit, defaultLimit)
	if in.Before == 0 && in.Window == "" {
		page.Messages, err = s.chat.After(ctx, q, in.ConversationID, in.After, limit+1)
		page.HasOlder, page.HasNewer = in.After > 0, len(page.Messages) > limit
		page.Messages = page.Messages[:min(limit, len(page.Messages))]
		return err
	}
	page.Messages, err = s.chat.Before(ctx, q, in.ConversationID, cmp.Or(in.Before, math.MaxInt64), limit+1)
	page.HasOlder = len(page.Messages) > limit
	page.Messages = page.Messages[max(0, len(page.Messages)-limit):]
	return err
}

func (s *Service) addUnaccepted(ctx context.Context, tx *db.Tx, page *wire.Timeline) error {
	draft, _, err := chat.Checkpoint(ctx, tx, page.ConversationID)
	if err != nil {
		return err
	}
	if len(draft.Blocks) > 0 {
		page.Messages = append(page.Messages, s.chat.Streaming(page.ConversationID, draft))
	}
	queued, err := s.chat.Queued(ctx, tx, page.ConversationID)
	page.Messages = append(page.Messages, queued...)
	return err
}
