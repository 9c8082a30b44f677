// Package notice tells a person that something happened or waits for them.
//
// A new item reaches open tabs over the bus, and other browsers through an outbox of
// pushes that is committed with it. Neither way carries any of the item's text.
package notice

import (
	"context"
	"encoding/json"
	"time"

	"clark/db"
	"clark/server/core/notice/internal/store"
	"clark/server/platform/bus"
	"clark/server/platform/redact"
	"clark/server/wire"
)

const (
	maxTitleLength = 120
	maxBodyLength  = 500
	maxKept        = 200
	// pushDelay lets an open tab say that it has told the person already.
	pushDelay = 3 * time.Second
)

// Service stores notices and announces changes to the inbox.
type Service struct {
	bus *bus.Bus
}

// New returns the service.
func New(messages *bus.Bus) *Service { return &Service{bus: messages} }

// Arrival is a new item of the inbox. It holds no text, so no command line can
// reach a notification through it.
type Arrival struct {
	ItemID string `json:"itemId"`
	// Subject is a notice's subject, or the kind of a waiting item.
	Subject string `json:"subject"`
}

// Post stores a notice with tx, and forgets the oldest beyond the limit.
func (s *Service) Post(ctx context.Context, tx *db.Tx, n wire.Notice) error {
	id, queries := db.NewID("note"), store.New(tx)
	readAt, err := queries.Insert(ctx, store.InsertParams{
		NoticeID: id, Subject: n.Subject, SourceKind: n.SourceKind, Category: n.Category, Severity: n.Severity,
		Title: wire.Cut(redact.Credentials(n.Title), maxTitleLength), Body: wire.Cut(redact.Credentials(n.Body), maxBodyLength),
		ConversationID: n.ConversationID, RunID: n.TaskID, QuestionID: n.QuestionID,
	})
	if err == nil {
		err = queries.Prune(ctx, maxKept)
	}
	if suppressed := readAt != nil; err != nil || suppressed {
		s.Changed(tx)
		return err
	}
	return s.Announce(ctx, tx, Arrival{ItemID: id, Subject: n.Subject})
}

// Announce tells the person of a new item, once tx commits.
func (s *Service) Announce(ctx context.Context, tx *db.Tx, arrival Arrival) error {
	message, err := json.Marshal(arrival)
	if err != nil {
		return err
	}
	tx.AfterCommit(func() { s.bus.Publish(topic(tx.UserID), message) })
	return queuePushes(ctx, tx, arrival, time.Now().Add(pushDelay))
}

func queuePushes(ctx context.Context, tx *db.Tx, arrival Arrival, due time.Time) error {
	return store.New(tx).QueuePushes(ctx, store.QueuePushesParams{ItemID: arrival.ItemID, Subject: arrival.Subject, DueAt: due})
}

// Changed tells open pages to read the inbox again, once tx commits.
func (s *Service) Changed(tx *db.Tx) {
	tx.AfterCommit(func() { s.bus.Publish(topic(tx.UserID), nil) })
}

// Watch is ready whenever the person's inbox may have changed. Arrivals reads its messages.
func (s *Service) Watch(ctx context.Context, userID string) *bus.Subscription {
	return s.bus.Subscribe(ctx, topic(userID))
}

// Arrivals returns those of a watch's messages that announce an item.
func Arrivals(messages [][]byte) (arrivals []Arrival) {
	for _, message := range messages {
		var arrival Arrival
		if json.Unmarshal(message, &arrival) == nil {
			arrivals = append(arrivals, arrival)
		}
	}
	return arrivals
}

func topic(userID string) string { return bus.Topic(userID, "inbox") }
