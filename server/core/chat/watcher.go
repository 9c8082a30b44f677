package chat

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"clark/db"
	"clark/server/platform/bus"
)

const (
	// refillInterval is how often the checkpoint is read while there is a gap.
	refillInterval = 200 * time.Millisecond
	// maxEarlyPatches is several checkpoints' worth. Patches that no checkpoint
	// reaches in refillPatience came from a node that had lost the run.
	maxEarlyPatches = 256
	refillPatience  = 3 * checkpointInterval
)

// Change is what a Watcher saw.
type Change int

// The changes, each of which includes those before it.
const (
	Nothing Change = iota // Time passed.
	Drafted               // The draft is different.
	Stored                // Messages or the title are different: read them again.
)

// Watcher follows one conversation, for one goroutine.
type Watcher struct {
	subscription   *bus.Subscription
	querier        db.Querier
	conversationID string

	cursor  int64
	draft   Draft
	settled string // The last draft known to be a message by now.

	early    []patch // Received after a gap.
	refillAt time.Time
	giveUpAt time.Time
}

// Watch follows a conversation from now on. It reads nothing: call Refresh to pick
// up a reply that has already begun. The watcher must be closed.
func (s *Service) Watch(ctx context.Context, userID, conversationID string) *Watcher {
	return &Watcher{
		subscription: s.bus.Subscribe(ctx, bus.Topic(userID, conversationID)),
		querier:      s.db.As(userID), conversationID: conversationID,
	}
}

// Close ends the watch.
func (w *Watcher) Close() { w.subscription.Close() }

// Seen says that the caller knows the conversation as it was at a cursor.
func (w *Watcher) Seen(cursor int64) { w.cursor = max(w.cursor, cursor) }

// Draft returns the reply being written. It is valid until the next Wait or Refresh.
func (w *Watcher) Draft() Draft { return w.draft }

// Wait returns the next change. The bus can lose the last word unnoticed, so after
// patience of silence it asks Postgres, and may then return Nothing.
func (w *Watcher) Wait(ctx context.Context, patience time.Duration) (Change, error) {
	quietAt := time.Now().Add(patience)
	for {
		refreshAt := quietAt
		if len(w.early) > 0 && w.refillAt.Before(quietAt) {
			refreshAt = w.refillAt
		}
		select {
		case <-ctx.Done():
			return Nothing, context.Cause(ctx)
		case <-time.After(time.Until(refreshAt)):
			return w.Refresh(ctx)
		case <-w.subscription.Ready():
		}
		if change, refreshed, err := w.take(ctx); change != Nothing || refreshed {
			return change, err
		}
	}
}

// Subscription is what a bus.Reactor waits on, for a watcher that has no goroutine.
func (w *Watcher) Subscription() *bus.Subscription { return w.subscription }

// Poll is Wait for such a reactor's step: it never waits.
func (w *Watcher) Poll(ctx context.Context) (Change, error) {
	select {
	case <-w.subscription.Ready():
		change, _, err := w.take(ctx)
		return change, err
	default:
		return w.Refresh(ctx)
	}
}

// Behind reports a gap in the draft, which only Wait goes on to fill.
func (w *Watcher) Behind() bool { return len(w.early) > 0 }

func (w *Watcher) take(ctx context.Context) (change Change, refreshed bool, _ error) {
	messages, missed := w.subscription.Take()
	for _, message := range messages {
		change = max(change, w.hear(message))
	}
	if !missed {
		return change, false, nil
	}
	stored, err := w.Refresh(ctx)
	return max(change, stored), true, err
}

// Refresh catches up with what Postgres holds.
func (w *Watcher) Refresh(ctx context.Context) (Change, error) {
	w.refillAt = time.Now().Add(refillInterval)
	stored, cursor, err := Checkpoint(ctx, w.querier, w.conversationID)
	if err != nil {
		return Nothing, err
	}
	change := Nothing
	if cursor > w.cursor {
		// The change may have been this draft's end. If not, the checkpoint brings it back.
		if w.cursor, change = cursor, Stored; stored.MessageID != w.draft.MessageID {
			w.draft = Draft{}
		}
	}
	if stored.MessageID != "" && (stored.MessageID != w.draft.MessageID || w.draft.before(stored.Version)) {
		w.draft, change = stored, max(change, Drafted)
	}
	early := w.early
	w.early = nil
	for _, p := range early {
		if applied, premature := w.apply(p); applied {
			change = max(change, Drafted)
		} else if premature && time.Now().Before(w.giveUpAt) {
			w.early = append(w.early, p)
		}
	}
	return change, nil
}

func (w *Watcher) hear(message []byte) Change {
	var n news
	if json.Unmarshal(message, &n) != nil {
		return Nothing
	}
	if n.Patch != nil {
		return w.hearPatch(*n.Patch)
	}
	if n.Settled != "" {
		if w.settled = n.Settled; w.draft.MessageID == n.Settled {
			w.draft = Draft{}
		}
		w.early = slices.DeleteFunc(w.early, func(p patch) bool { return p.MessageID == n.Settled })
	} else if n.Cursor <= w.cursor {
		return Nothing
	}
	w.Seen(n.Cursor)
	return Stored
}

func (w *Watcher) hearPatch(p patch) Change {
	applied, premature := w.apply(p)
	if applied {
		return Drafted
	}
	if premature {
		if len(w.early) == 0 {
			w.giveUpAt = time.Now().Add(refillPatience)
		}
		w.early = append(w.early[max(0, len(w.early)-maxEarlyPatches):], p)
	}
	return Nothing
}

// apply makes a patch's edits if it is the next one. If not, it is either old, or
// premature because some before it are missing.
func (w *Watcher) apply(p patch) (applied, premature bool) {
	switch {
	case p.MessageID == w.settled || p.before(w.draft.Version):
		return false, false
	case p.Offset == 0:
		w.draft = Draft{Version: p.Version}
	case !p.sameSeries(w.draft.Version) || p.Offset != w.draft.Offset:
		return false, true
	}
	for _, e := range p.Edits {
		w.draft.apply(e)
	}
	w.draft.Offset++
	return true, false
}
