package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"clark/db"
	"clark/server/core/chat/internal/store"
	"clark/server/platform/bus"
	"clark/server/wire"
)

// Version says which draft this is, and how far it has come.
type Version struct {
	RunID     string `json:"run"`
	MessageID string `json:"message"` // The id that it will have once accepted.
	Epoch     int64  `json:"epoch"`   // Of the attempt that writes it.
	Offset    int64  `json:"offset"`  // The number of patches applied in this epoch.
}

func (v Version) sameSeries(other Version) bool {
	return v.MessageID == other.MessageID && v.Epoch == other.Epoch
}

// before reports that v is an earlier state of the same message.
func (v Version) before(other Version) bool {
	return v.MessageID == other.MessageID && (v.Epoch < other.Epoch || v.Epoch == other.Epoch && v.Offset < other.Offset)
}

// Draft is a reply that is being written. Its zero value is none.
type Draft struct {
	Version
	Blocks []wire.Block `json:"blocks"`
	// Firm counts the leading blocks that belong to finished steps. The rest are
	// written again after a fault.
	Firm int `json:"firm"`
}

// patch takes a draft from its version to the next. The patch at offset zero
// builds the draft from nothing.
type patch struct {
	Version
	Edits []edit `json:"edits"`
}

// edit sets the block at an index, or adds text to it, or with neither, cuts the
// draft off before it.
type edit struct {
	At    int         `json:"at"`
	Block *wire.Block `json:"block,omitempty"`
	Text  string      `json:"text,omitempty"`
}

func (d *Draft) apply(e edit) {
	switch {
	case e.At > len(d.Blocks) || e.At < 0:
	case e.Block != nil && e.At == len(d.Blocks):
		d.Blocks = append(d.Blocks, *e.Block)
	case e.Block != nil:
		d.Blocks[e.At] = *e.Block
	case e.Text != "" && e.At < len(d.Blocks):
		d.Blocks[e.At].Content += e.Text
	default:
		d.Blocks = d.Blocks[:e.At]
	}
}

// Streaming presents a draft as a message of the timeline.
func (s *Service) Streaming(conversationID string, draft Draft) wire.Message {
	blocks := append([]wire.Block{}, draft.Blocks...)
	if n := len(blocks); n > 0 && blocks[n-1].Type == wire.BlockText {
		blocks[n-1].Streaming = new(true)
	}
	createdAt := time.Now().UTC()
	if i := slices.IndexFunc(blocks, func(block wire.Block) bool { return !block.StartedAt.IsZero() }); i >= 0 {
		createdAt = blocks[i].StartedAt
	}
	return wire.Message{
		MessageID: draft.MessageID, ConversationID: conversationID, Role: wire.RoleAssistant, Blocks: blocks,
		AuthorNodeID: s.nodeID, CreatedAt: createdAt, Delivery: wire.DeliveryStreaming, TaskID: draft.RunID,
	}
}

// Checkpoint returns a conversation's stored draft, and its cursor.
func Checkpoint(ctx context.Context, q db.Querier, conversationID string) (draft Draft, cursor int64, err error) {
	row, err := store.New(q).Checkpoint(ctx, conversationID)
	if err != nil || row.Draft == nil {
		return Draft{}, row.ChangeCount, db.OrNotFound(err, "conversation")
	}
	if err := json.Unmarshal(row.Draft, &draft); err != nil {
		return Draft{}, 0, fmt.Errorf("read the draft of %s: %w", conversationID, err)
	}
	return draft, row.ChangeCount, nil
}

// news is what a conversation's topic carries: a patch, or word of a stored change.
type news struct {
	Patch   *patch `json:"patch,omitempty"`
	Cursor  int64  `json:"cursor,omitempty"`
	Settled string `json:"settled,omitempty"` // The draft that the change accepted.
}

func (s *Service) publish(userID, conversationID string, n news) {
	// What cannot be encoded cannot be stored either, and fails there.
	if encoded, err := json.Marshal(n); err == nil {
		s.bus.Publish(bus.Topic(userID, conversationID), encoded)
	}
}
