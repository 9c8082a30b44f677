package timeline

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/chat"
	"clark/server/core/run"
	"clark/server/wire"
)

const (
	// replyWindow is the page that comes with a reply. It is short, so that a turn
	// costs the same in a long conversation.
	replyWindow = 50
	// followPatience is how long a follower trusts a silent bus.
	followPatience = 2 * time.Second
	// awaitPatience is how long a stop or a decision waits to show its result.
	awaitPatience = 3 * time.Second
)

// Ask sends a message and returns when its turn has ended or parked, or at once if it queued.
func (s *Service) Ask(ctx context.Context, caller auth.Caller, in wire.SendMessage) (wire.Reply, error) {
	f, err := s.send(ctx, caller, in)
	if err != nil {
		return wire.Reply{}, err
	}
	defer f.watcher.Close()
	if f.turn.Status == wire.TaskQueued {
		reply, _, err := f.reply(ctx)
		return reply, err
	}
	return f.follow(ctx, nil)
}

// AskStream sends a message and streams its turn, through any wait in the queue.
// The stream must be read. Leaving it does not stop the turn.
func (s *Service) AskStream(ctx context.Context, caller auth.Caller, in wire.SendMessage) (wire.Stream, error) {
	f, err := s.send(ctx, caller, in)
	if err != nil {
		return nil, err
	}
	return f.stream(ctx), nil
}

// Follow streams a turn from its start, however far it has come. The stream must be read.
func (s *Service) Follow(ctx context.Context, caller auth.Caller, in wire.TaskRef) (wire.Stream, error) {
	turn, err := run.Get(ctx, s.db.As(caller.UserID), in.TaskID)
	if err != nil {
		return nil, err
	}
	return s.join(ctx, turn).stream(ctx), nil
}

// Stop ends the reply that a conversation is writing, and waits briefly until what
// it had written is stored.
func (s *Service) Stop(ctx context.Context, caller auth.Caller, in wire.StopReply) (wire.Stopped, error) {
	stopped, err := s.agent.Stop(ctx, caller, in.ConversationID)
	if err != nil || len(stopped) == 0 {
		return wire.Stopped{}, err
	}
	s.await(ctx, stopped[0], true)
	return wire.Stopped{Stopped: true}, nil
}

// await gives a run a moment to come to rest, or to end, after a change that is
// committed whether or not it does.
func (s *Service) await(ctx context.Context, turn run.Run, toEnd bool) {
	ctx, cancel := context.WithTimeout(ctx, awaitPatience)
	defer cancel()
	f := s.join(ctx, turn)
	defer f.watcher.Close()
	f.toEnd = toEnd
	_, _ = f.follow(ctx, nil)
}

// follower follows one turn.
type follower struct {
	*Service
	watcher *chat.Watcher
	turn    run.Run
	late    bool // The turn may have begun before the watch did.
	toEnd   bool // Parking is not far enough.
}

// send watches first, so that the first words need no query.
func (s *Service) send(ctx context.Context, caller auth.Caller, in wire.SendMessage) (*follower, error) {
	if !db.ValidID(in.ConversationID) {
		return nil, wire.NotFound("conversation")
	}
	watcher := s.chat.Watch(ctx, caller.UserID, in.ConversationID)
	sent, err := s.agent.Send(ctx, caller, in)
	if err != nil {
		watcher.Close()
		return nil, err
	}
	watcher.Seen(sent.Cursor)
	return &follower{Service: s, watcher: watcher, turn: sent.Turn, late: sent.Cursor == 0}, nil
}

func (s *Service) join(ctx context.Context, turn run.Run) *follower {
	return &follower{Service: s, watcher: s.chat.Watch(ctx, turn.Caller.UserID, turn.ConversationID), turn: turn, late: true}
}

var errReaderLeft = errors.New("the reader left")

func (f *follower) stream(ctx context.Context) wire.Stream {
	return func(yield func(wire.Event, error) bool) {
		defer f.watcher.Close()
		teller := teller{yield: yield, told: map[string][]wire.Block{}}
		teller.emit(wire.EventAccepted, wire.Accepted{TaskID: f.turn.ID, Status: f.turn.Status})
		reply, err := f.follow(ctx, &teller)
		switch {
		case teller.left:
		case err != nil:
			yield(wire.Event{}, err)
		default:
			teller.emit(wire.EventDone, reply)
		}
	}
}

// follow returns the turn's reply once it is at rest, and meanwhile tells what it
// writes, if there is anyone to tell.
func (f *follower) follow(ctx context.Context, teller *teller) (wire.Reply, error) {
	check := f.late
	if f.late {
		if _, err := f.watcher.Refresh(ctx); err != nil {
			return wire.Reply{}, err
		}
	}
	for {
		var err error
		if check {
			var reply wire.Reply
			if reply, err = f.catchUp(ctx, teller); err == nil && (reply.Status.Ended() || reply.AtRest() && !f.toEnd) {
				return reply, nil
			}
		}
		if err == nil {
			if draft := f.watcher.Draft(); teller != nil && draft.RunID == f.turn.ID {
				teller.tell(draft.MessageID, draft.Blocks, false)
			}
			check = false
		} else if !db.Unavailable(err) {
			return wire.Reply{}, err
		}
		if teller != nil && teller.left {
			return wire.Reply{}, errReaderLeft
		}

		// The run outlives an outage of Postgres, so its follower does too.
		change, err := f.watcher.Wait(ctx, followPatience)
		if err != nil && !db.Unavailable(err) {
			return wire.Reply{}, err
		}
		check = check || err != nil || change == chat.Stored || change == chat.Nothing && f.endedSilently(ctx)
	}
}

// endedSilently notices a run that failed without being able to store a message.
func (f *follower) endedSilently(ctx context.Context) bool {
	turn, err := run.Get(ctx, f.db.As(f.turn.Caller.UserID), f.turn.ID)
	return err == nil && turn.Status.Ended()
}

func (f *follower) catchUp(ctx context.Context, teller *teller) (wire.Reply, error) {
	reply, own, err := f.reply(ctx)
	if err != nil {
		return wire.Reply{}, err
	}
	for _, message := range own {
		if teller != nil && message.Role == wire.RoleAssistant && message.Delivery == wire.DeliveryAccepted {
			teller.tell(message.MessageID, message.Blocks, true)
		}
	}
	if reply.Status.Ended() && reply.Resolution == "" {
		return wire.Reply{}, wire.Refuse(http.StatusInternalServerError, wire.CodeTurnFailed, "the turn failed and left no answer; your message is saved")
	}
	return reply, nil
}

// reply returns the turn as it stands, and its own messages.
func (f *follower) reply(ctx context.Context) (reply wire.Reply, own []wire.Message, err error) {
	var (
		turn run.Run
		page wire.Timeline
	)
	err = f.db.Snapshot(ctx, f.turn.Caller.UserID, func(tx *db.Tx) error {
		newest := wire.ReadTimeline{ConversationRef: wire.ConversationRef{ConversationID: f.turn.ConversationID}, Window: wire.WindowLatest, Limit: replyWindow}
		page, err = f.read(ctx, tx, newest, func(q db.Querier) (err error) { turn, err = run.Get(ctx, q, f.turn.ID); return err })
		if err == nil {
			page, own, err = f.pageAround(ctx, tx, turn, page)
		}
		return err
	})
	if err != nil {
		return wire.Reply{}, nil, err
	}
	reply = wire.Reply{
		Accepted: true, TaskID: turn.ID, Status: turn.Status, Resolution: wire.Resolution(turn.Outcome),
		Timeline: page, MessageIDs: db.Map(own, func(message wire.Message) string { return message.MessageID }),
	}
	if turn.Status == wire.TaskParked {
		reply.Resolution = wire.ResolutionParked
	} else if reply.Pending() {
		reply.Resolution = wire.ResolutionQueued
	}
	return reply, own, nil
}

// pageAround returns the newest page, unless the turn began before that.
func (f *follower) pageAround(ctx context.Context, tx *db.Tx, turn run.Run, page wire.Timeline) (_ wire.Timeline, own []wire.Message, err error) {
	own = slices.DeleteFunc(slices.Clone(page.Messages), func(message wire.Message) bool { return message.TaskID != turn.ID })
	if len(own) > 0 && (own[0].Role == wire.RoleUser || !page.HasOlder) {
		return page, own, nil
	}
	if own, err = f.chat.OfRun(ctx, tx, turn); err != nil || len(own) == 0 {
		return page, own, err
	}
	first, last := own[0].Sequence, own[len(own)-1].Sequence
	page, err = f.read(ctx, tx, wire.ReadTimeline{ConversationRef: wire.ConversationRef{ConversationID: turn.ConversationID}, After: first - 1, Limit: int(max(last-first, 0)) + 1})
	return page, own, err
}
