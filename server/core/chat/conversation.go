// Package chat stores conversations and their messages, and carries a reply from
// the run that writes it to everyone who is watching.
//
// An accepted message never changes. Until then a reply is a Draft: a Writer
// publishes edits to it and checkpoints it each second, and a Watcher that sees a
// gap in the edits refills it from the checkpoint.
package chat

import (
	"context"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/chat/internal/store"
	"clark/server/platform/bus"
	"clark/server/platform/redact"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const (
	maxTitleLength     = 200
	derivedTitleLength = 60
)

// Config is what the service stands on.
type Config struct {
	DB    *db.DB
	Bus   *bus.Bus
	Vault *vault.Vault
	// NodeID is the installation's id, which clients see as each message's author node.
	NodeID string
}

// Service holds conversations. A conversation's id is also the lane of its turns,
// and the lock under which its messages change.
type Service struct {
	db     *db.DB
	bus    *bus.Bus
	vault  *vault.Vault
	nodeID string
}

// New returns the service.
func New(config Config) *Service {
	return &Service{db: config.DB, bus: config.Bus, vault: config.Vault, nodeID: config.NodeID}
}

// Create starts an empty conversation.
func (s *Service) Create(ctx context.Context, caller auth.Caller, in wire.CreateConversation) (wire.Conversation, error) {
	row, err := store.New(s.db.As(caller.UserID)).CreateConversation(ctx, store.CreateConversationParams{
		ConversationID: db.NewID("conv"), Title: titleOf(in.Body.Title, maxTitleLength),
	})
	if err != nil {
		return wire.Conversation{}, err
	}
	s.announceList(caller.UserID)
	conversation := s.conversationOf(row)
	if in.Provisional {
		conversation.DiscardPermit, err = s.vault.Ticket(discardPurpose(caller.UserID), discardLife, row.ConversationID)
	}
	return conversation, err
}

// CreateBeneath starts the unlisted conversation of a background run, and returns its id.
func CreateBeneath(ctx context.Context, tx *db.Tx, parentID, title string) (string, error) {
	row, err := store.New(tx).CreateConversation(ctx, store.CreateConversationParams{
		ConversationID: db.NewID("conv"), Title: titleOf(title, maxTitleLength), ParentID: &parentID,
	})
	return row.ConversationID, err
}

// Title is the name that a message's text gives to a conversation or a run. A long one ends
// in an ellipsis. Credentials are taken out first, since a cut one may no longer look like one.
func Title(text string) string {
	whole := redact.Credentials(titleOf(text, 4*maxTitleLength))
	if wire.Cut(whole, derivedTitleLength) == whole {
		return whole
	}
	start := wire.Cut(whole, derivedTitleLength-1)
	if space := strings.LastIndexByte(whole[:len(start)+1], ' '); space > len(start)*2/3 {
		start = start[:space]
	}
	return start + "…"
}

// List returns the caller's conversations, last updated first.
func (s *Service) List(ctx context.Context, caller auth.Caller, page wire.Page) (wire.Conversations, error) {
	rows, next, err := db.List(page, func(after db.Cursor, size int32) ([]store.Conversation, error) {
		return store.New(s.db.As(caller.UserID)).Conversations(ctx, store.ConversationsParams{At: after.At, ID: after.ID, Size: size})
	}, func(row store.Conversation) db.Cursor { return db.Cursor{At: row.UpdatedAt, ID: row.ConversationID} })
	return wire.Conversations{Conversations: db.Map(rows, s.conversationOf), NextCursor: next}, err
}

// Get returns one of the caller's conversations.
func (s *Service) Get(ctx context.Context, caller auth.Caller, in wire.ConversationRef) (wire.Conversation, error) {
	row, err := store.New(s.db.As(caller.UserID)).Conversation(ctx, in.ConversationID)
	return s.conversationOf(row), db.OrNotFound(err, "conversation")
}

// Rename gives a conversation another title, without moving it in the list.
func (s *Service) Rename(ctx context.Context, caller auth.Caller, in wire.RenameConversation) (wire.Conversation, error) {
	title := titleOf(in.Body.Title, maxTitleLength)
	if title == "" {
		return wire.Conversation{}, wire.Invalid("title must not be blank")
	}
	row, err := store.New(s.db.As(caller.UserID)).RenameConversation(ctx, store.RenameConversationParams{ConversationID: in.ConversationID, Title: title})
	if err != nil {
		return wire.Conversation{}, db.OrNotFound(err, "conversation")
	}
	s.publish(caller.UserID, in.ConversationID, news{Cursor: row.ChangeCount})
	s.announceList(caller.UserID)
	return s.conversationOf(row), nil
}

// Header is what a timeline says of its conversation as a whole.
type Header struct {
	Title               string
	Cursor              int64 // Rises with each change.
	LastSequence        int64
	MessageCount, Turns int64
	Pins                int
	Unlisted            bool // It is a run's own.
	UpdatedAt           time.Time
}

// ReadHeader returns a conversation's header, or the refusal for a missing one.
func ReadHeader(ctx context.Context, q db.Querier, conversationID string) (Header, error) {
	row, err := store.New(q).Conversation(ctx, conversationID)
	return Header{Title: row.Title, Cursor: row.ChangeCount, LastSequence: row.LastSequence, MessageCount: row.MessageCount, Turns: row.TurnCount, Pins: int(row.PinCount), Unlisted: row.ParentID != nil, UpdatedAt: row.UpdatedAt},
		db.OrNotFound(err, "conversation")
}

// WatchList is ready whenever the person's list of conversations may have changed.
func (s *Service) WatchList(ctx context.Context, userID string) *bus.Subscription {
	return s.bus.Subscribe(ctx, bus.Topic(userID, "conversations"))
}

func (s *Service) announceList(userID string) { s.bus.Publish(bus.Topic(userID, "conversations"), nil) }

func (s *Service) conversationOf(row store.Conversation) wire.Conversation {
	return wire.Conversation{
		ConversationID: row.ConversationID, HomeNodeID: s.nodeID, Title: row.Title, CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt,
	}
}

// titleOf returns the start of text as one line.
func titleOf(text string, length int) string {
	return strings.Join(strings.Fields(wire.Cut(strings.TrimSpace(text), length)), " ")
}

// StoredBytes returns the size of all of a person's messages, replaced ones included, and of what Tally has added.
func StoredBytes(ctx context.Context, q db.Querier) (int64, error) {
	return store.New(q).StoredBytes(ctx)
}

// Tally adds to what a conversation holds beside its messages: bytes, and pins.
func Tally(ctx context.Context, tx *db.Tx, conversationID string, bytes, pins int) error {
	rows, err := store.New(tx).Tally(ctx, store.TallyParams{ConversationID: conversationID, Bytes: int64(bytes), Pins: int32(pins)})
	if err == nil && rows == 0 {
		return wire.NotFound("conversation")
	}
	return err
}
