package web

import (
	"context"
	"html/template"
	"reflect"
	"slices"
	"time"

	"github.com/a-h/templ"

	"clark/db"
	"clark/server/core/chat"
	"clark/server/platform/bus"
	"clark/server/wire"
	"clark/views"
)

const (
	// How long a silent bus is trusted before Postgres is asked.
	idlePatience = 2 * time.Minute
	busyPatience = 2 * time.Second

	// After a redraw a tab waits long enough that drawing takes a fifth of the time at
	// most, and that it is sent no more than draftBytesPerSecond.
	restFactor          = 4
	draftBytesPerSecond = 256 << 10
	maxRest             = 2 * time.Second
)

// timelineFrame lists a conversation's newest messages in order.
type timelineFrame struct {
	Title    string         `json:"title"`
	Busy     bool           `json:"busy"`
	HasOlder bool           `json:"hasOlder"`
	Messages []drawnMessage `json:"messages"`

	Widgets map[string]string `json:"widgets,omitempty"` // Their versions.
	Pins    template.HTML     `json:"pins,omitempty"`
}

// drawnMessage has no HTML if the tab already shows the message as it is.
type drawnMessage struct {
	ID   string        `json:"id"`
	HTML template.HTML `json:"html,omitempty"`
}

// blocksFrame redraws some blocks of the reply being written, which has Count in all.
type blocksFrame struct {
	ID     string                `json:"id"`
	Count  int                   `json:"count"`
	Blocks map[int]template.HTML `json:"blocks"`
}

// thread is what the server knows of the conversation that a tab shows. It keeps
// only ids while nothing is being written.
type thread struct {
	*tab
	conversationID string
	watcher        *chat.Watcher

	drawn   map[string]wire.Delivery
	cards   map[string]string // The states of each message's cards, as last drawn.
	turns   []string          // The runs that may be writing.
	writing wire.Message      // The draft as it was last drawn.
}

func (t *tab) conversationFeed(ctx context.Context, in request) feed {
	gone := func(ctx context.Context) (time.Duration, error) {
		_, err := t.push(ctx, "gone", in.ConversationID)
		return never, err
	}
	if !db.ValidID(in.ConversationID) {
		return feed{step: gone}
	}
	th := &thread{tab: t, conversationID: in.ConversationID, watcher: t.Chat.Watch(ctx, t.caller.UserID, in.ConversationID), drawn: map[string]wire.Delivery{}}
	for _, id := range in.Drawn {
		th.drawn[id] = wire.DeliveryAccepted
	}
	return feed{watches: []*bus.Subscription{th.watcher.Subscription()}, step: func(ctx context.Context) (time.Duration, error) {
		err := th.follow(ctx)
		if wire.CodeOf(err) == wire.CodeNotFound {
			return gone(ctx)
		}
		return idlePatience, err
	}}
}

// follow returns once nothing is being written.
func (t *thread) follow(ctx context.Context) error {
	var err error
	change := chat.Stored
	if first := t.cards == nil; first {
		_, err = t.watcher.Refresh(ctx)
	} else {
		change, err = t.watcher.Poll(ctx)
	}
	for ; err == nil; change, err = t.watcher.Wait(ctx, busyPatience) {
		switch {
		case change == chat.Drafted && slices.Contains(t.turns, t.watcher.Draft().RunID):
			err = t.pushDraft(ctx)
		// A run can also end without a word.
		case change != chat.Nothing || len(t.turns) > 0:
			err = t.pushTimeline(ctx)
		}
		if err != nil || len(t.turns) == 0 && !t.watcher.Behind() {
			break
		}
	}
	return err
}

func (t *thread) pushTimeline(ctx context.Context) error {
	timeline, err := t.readTimeline(ctx, t.caller, t.conversationID, 0)
	if err != nil {
		return err
	}
	if t.turns = nil; timeline.Replying {
		t.turns = timeline.ActiveTaskIDs
	}
	out := timelineFrame{Title: timeline.Title, Busy: timeline.Replying, HasOlder: timeline.HasOlder, Messages: []drawnMessage{}}
	drawn, cards, written := map[string]wire.Delivery{}, map[string]string{}, t.writing
	t.writing = wire.Message{}
	for _, message := range t.withDraft(timeline.Messages) {
		cards[message.MessageID] = views.CardStates(message)
		stale := t.drawn[message.MessageID] != message.Delivery || t.cards[message.MessageID] != cards[message.MessageID]
		if message.Delivery == wire.DeliveryStreaming {
			t.writing, stale = message, stale || !reflect.DeepEqual(message.Blocks, written.Blocks)
		}
		entry := drawnMessage{ID: message.MessageID}
		if stale {
			if entry.HTML, err = templ.ToGoHTML(ctx, views.Message(message)); err != nil {
				return err
			}
		}
		out.Messages, drawn[message.MessageID] = append(out.Messages, entry), message.Delivery
	}
	t.drawn, t.cards = drawn, cards
	if err := out.addWidgets(ctx, timeline); err != nil {
		return err
	}
	_, err = t.push(ctx, "timeline", out)
	return err
}

// withDraft puts the watcher's draft in the place of the checkpoint, which lags it.
func (t *thread) withDraft(messages []wire.Message) []wire.Message {
	draft := t.watcher.Draft()
	if !slices.Contains(t.turns, draft.RunID) {
		return messages
	}
	live := t.Chat.Streaming(t.conversationID, draft)
	for i, message := range messages {
		switch {
		case message.Delivery == wire.DeliveryQueued:
			return slices.Insert(messages, i, live)
		case message.MessageID == live.MessageID && message.Delivery == wire.DeliveryStreaming:
			messages[i] = live
			return messages
		case message.MessageID == live.MessageID || message.Delivery == wire.DeliveryStreaming:
			return messages // The draft has been accepted since.
		}
	}
	return append(messages, live)
}

// pushDraft sends a new draft whole, and after that only the blocks that changed.
func (t *thread) pushDraft(ctx context.Context) error {
	began := time.Now()
	message := t.Chat.Streaming(t.conversationID, t.watcher.Draft())
	if t.drawn[message.MessageID] == wire.DeliveryAccepted {
		return nil
	}
	written := t.writing
	t.writing, t.drawn[message.MessageID] = message, wire.DeliveryStreaming
	if message.MessageID != written.MessageID {
		html, err := templ.ToGoHTML(ctx, views.Message(message))
		if err == nil {
			_, err = t.push(ctx, "draft", drawnMessage{ID: message.MessageID, HTML: html})
		}
		return err
	}
	out := blocksFrame{ID: message.MessageID, Count: len(message.Blocks), Blocks: map[int]template.HTML{}}
	for i, block := range message.Blocks {
		if i >= len(written.Blocks) || !reflect.DeepEqual(block, written.Blocks[i]) {
			html, err := templ.ToGoHTML(ctx, views.Block(block))
			if err != nil {
				return err
			}
			out.Blocks[i] = html
		}
	}
	drawing := time.Since(began)
	size, err := t.push(ctx, "blocks", out)
	pause(ctx, min(maxRest, max(restFactor*drawing, time.Duration(size)*time.Second/draftBytesPerSecond)))
	return err
}
