// Package notice tells a person that something happened or waits for them.
package notice

import (
	"context"
	"encoding/json"

	"clark/db"
	"clark/server/core/notice/internal/store"
	"clark/server/platform/bus"
	"clark/server/platform/redact"
	"clark/server/wire"
)

const (
	maxTitleLength = 120
	maxBodyLength  = 500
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

// Post stores a notice with tx.
func (s *Service) Post(ctx context.Context, tx *db.Tx, n wire.Notice) error {
	id := db.NewID("note")
	err := store.New(tx).Insert(ctx, store.InsertParams{
		NoticeID: id, Subject: n.Subject, SourceKind: n.SourceKind, Category: n.Category, Severity: n.Severity,
		Title: wire.Cut(redact.Credentials(n.Title), maxTitleLength), Body: wire.Cut(redact.Credentials(n.Body), maxBodyLength),
		ConversationID: n.ConversationID, RunID: n.TaskID, QuestionID: n.QuestionID,
	})
	if err != nil {
		return err
	}
	return s.Announce(ctx, tx, Arrival{ItemID: id, Subject: n.Subject})
}

// Announce tells the person of a new item, once tx commits.
func (s *Service) Announce(_ context.Context, tx *db.Tx, arrival Arrival) error {
	message, err := json.Marshal(arrival)
	tx.AfterCommit(func() { s.bus.Publish(topic(tx.UserID), message) })
	return err
}

// Changed tells open pages to read the inbox again, once tx commits.
func (s *Service) Changed(tx *db.Tx) {
	tx.AfterCommit(func() { s.bus.Publish(topic(tx.UserID), nil) })
}

// Watch is ready whenever the person's inbox may have changed. A message that is not
// empty is an Arrival in JSON.
func (s *Service) Watch(ctx context.Context, userID string) *bus.Subscription {
	return s.bus.Subscribe(ctx, topic(userID))
}

func topic(userID string) string { return bus.Topic(userID, "inbox") }
