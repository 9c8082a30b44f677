package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"clark/db"
	"clark/server/core/chat/internal/store"
	"clark/server/core/run"
	"clark/server/platform/model"
	"clark/server/wire"
)

const (
	batchInterval      = 25 * time.Millisecond
	checkpointInterval = time.Second

	// A message holds at most 64 blocks. A draft is Full well before that, and past
	// mergeAt a model that keeps switching between text and reasoning gets no new ones.
	fullBlocks = 40
	mergeAt    = 56
	// fullBytes keeps checkpoints, which rewrite the whole draft, small.
	fullBytes = 128 << 10
)

// Writer is the reply of one attempt at a run. The first edit is published at
// once and later ones in batches.
type Writer struct {
	service *Service
	attempt *run.Attempt
	stop    func()
	wake    chan struct{}

	saving sync.Mutex // Held for a whole transaction, so a checkpoint cannot follow its own Settle.

	mu          sync.Mutex
	part        int   // How many messages the run has settled.
	draft       Draft // With edits applied, but not text.
	edits       []edit
	text        strings.Builder // Waiting to join a block of textType.
	textType    wire.BlockType
	publishedAt time.Time
	unsaved     bool
}

// Write returns the writer of an attempt's reply, which must be closed. part counts
// the messages that the run has settled, and from is the stored draft, if any.
func (s *Service) Write(ctx context.Context, attempt *run.Attempt, part int, from Draft) *Writer {
	w := &Writer{service: s, attempt: attempt, wake: make(chan struct{}, 1)}
	w.begin(part)
	if from.MessageID == w.draft.MessageID {
		for i, block := range from.Blocks {
			w.edit(edit{At: i, Block: &block})
		}
		w.draft.Firm = from.Firm
	}
	ctx, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	loops.Go(func() { w.keepPublishing(ctx) })
	loops.Go(func() { w.keepSaving(ctx) })
	w.stop = func() {
		cancel()
		loops.Wait()
	}
	return w
}

// Close ends publishing and checkpointing.
func (w *Writer) Close() { w.stop() }

// begin derives the message's id, so that every attempt writes the same message.
func (w *Writer) begin(part int) {
	_, runID, _ := strings.Cut(w.attempt.ID, "_")
	w.part, w.edits, w.unsaved = part, nil, false
	w.draft = Draft{Version: Version{RunID: w.attempt.ID, MessageID: fmt.Sprintf("msg_%sr%d", runID, part), Epoch: w.attempt.Epoch}}
}

// Say adds text or reasoning.
func (w *Writer) Say(blockType wire.BlockType, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if blockType != w.textType {
		w.endText()
	}
	w.textType = blockType
	w.text.WriteString(text)
	w.changed()
}

// Put adds a block, or replaces the one for the same tool call.
func (w *Writer) Put(block wire.Block) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endText()
	at := len(w.draft.Blocks)
	if i := slices.IndexFunc(w.draft.Blocks, func(b wire.Block) bool { return b.ToolCallID != "" && b.ToolCallID == block.ToolCallID }); i >= 0 {
		at = i
	}
	w.edit(edit{At: at, Block: &block})
	w.changed()
}

// Rewind drops what was said since the last Commit, before a model is asked again.
func (w *Writer) Rewind() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text.Reset()
	if len(w.draft.Blocks) > w.draft.Firm {
		w.edit(edit{At: w.draft.Firm})
		w.changed()
	}
}

// Draft returns the reply as it stands.
func (w *Writer) Draft() Draft {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.placeText()
	draft := w.draft
	draft.Blocks = slices.Clone(draft.Blocks)
	return draft
}

// Full reports that the reply should be settled and go on in another message.
func (w *Writer) Full() bool {
	blocks, size := w.Draft().Blocks, 0
	for _, block := range blocks {
		size += len(block.Content) + len(block.Args) + len(block.Result)
	}
	return len(blocks) >= fullBlocks || size >= fullBytes
}

// Commit runs fn in the run's transaction, and makes the reply so far firm with it.
func (w *Writer) Commit(ctx context.Context, fn func(context.Context, *db.Tx) error) error {
	w.saving.Lock()
	defer w.saving.Unlock()
	draft := w.firmDraft()
	err := w.attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error {
		if err := fn(ctx, tx); err != nil {
			return err
		}
		return w.save(ctx, tx, draft)
	})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.draft.Firm = draft.Firm
	}
	return err
}

// Settle accepts the reply as a message, in one transaction with fn. transcript is
// what a model is to read of it. Anything written afterwards begins another message.
// A reply without blocks leaves none.
func (w *Writer) Settle(ctx context.Context, transcript []model.Message, fn func(context.Context, *db.Tx) error) error {
	encoded, err := json.Marshal(append([]model.Message{}, transcript...))
	if err != nil {
		return err
	}
	w.saving.Lock()
	defer w.saving.Unlock()
	draft := w.firmDraft()
	err = w.attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error {
		var err error
		if len(draft.Blocks) == 0 {
			err = w.service.touch(ctx, tx, w.attempt.ConversationID, draft.MessageID)
		} else {
			_, err = w.service.append(ctx, tx, draft.Blocks, store.AppendMessageParams{
				ConversationID: w.attempt.ConversationID, MessageID: draft.MessageID, Role: string(wire.RoleAssistant),
				RunID: draft.RunID, Transcript: encoded, EndsDraft: true,
			})
		}
		if err != nil {
			return err
		}
		return fn(ctx, tx)
	})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.begin(w.part + 1)
	}
	return err
}

func (w *Writer) firmDraft() Draft {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endText()
	draft := w.snapshot()
	draft.Firm = len(draft.Blocks)
	return draft
}

// snapshot publishes first, so that the draft's blocks are exactly those of its offset.
func (w *Writer) snapshot() Draft {
	w.publish()
	w.unsaved = false
	draft := w.draft
	draft.Blocks = slices.Clone(draft.Blocks)
	return draft
}

func (w *Writer) save(ctx context.Context, tx *db.Tx, draft Draft) error {
	encoded, err := json.Marshal(draft)
	if err != nil {
		return err
	}
	return store.New(tx).SaveDraft(ctx, store.SaveDraftParams{ConversationID: w.attempt.ConversationID, Draft: encoded})
}

func (w *Writer) keepSaving(ctx context.Context) {
	ticker := time.NewTicker(checkpointInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.checkpoint(ctx)
		}
	}
}

func (w *Writer) checkpoint(ctx context.Context) {
	w.saving.Lock()
	defer w.saving.Unlock()
	w.mu.Lock()
	unsaved := w.unsaved // Before snapshot clears it.
	draft := w.snapshot()
	w.mu.Unlock()
	if unsaved && w.attempt.Tx(ctx, func(ctx context.Context, tx *db.Tx) error { return w.save(ctx, tx, draft) }) != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.unsaved = true // A failed checkpoint is no reason to end the reply.
	}
}

func (w *Writer) keepPublishing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(batchInterval):
		}
		w.mu.Lock()
		w.publish()
		w.mu.Unlock()
	}
}

// The rest of the methods need w.mu.

func (w *Writer) changed() {
	w.unsaved = true
	if time.Since(w.publishedAt) >= batchInterval {
		w.publish()
		return
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) publish() {
	if w.placeText(); len(w.edits) == 0 {
		return
	}
	w.service.publish(w.attempt.Caller.UserID, w.attempt.ConversationID, news{Patch: &patch{Version: w.draft.Version, Edits: w.edits}})
	w.draft.Offset++
	w.edits, w.publishedAt = nil, time.Now()
}

func (w *Writer) edit(e edit) {
	w.draft.apply(e)
	// A command's output replaces its block many times in one batch.
	if n := len(w.edits); n > 0 && e.Block != nil && w.edits[n-1].At == e.At && w.edits[n-1].Block != nil {
		w.edits = w.edits[:n-1]
	}
	w.edits = append(w.edits, e)
}

// placeText moves waiting text into its block. White space alone opens none.
func (w *Writer) placeText() {
	text := w.text.String()
	at := w.openBlock(w.textType)
	switch {
	case text == "" || at < 0 && strings.TrimSpace(text) == "":
		return
	case at >= 0:
		w.edit(edit{At: at, Text: text})
	default:
		block := wire.Block{Type: w.textType, Content: text}
		if w.textType == wire.BlockText {
			block = wire.TextBlock(wire.FormatMarkdown, text)
		}
		block.StartedAt = time.Now().UTC()
		w.edit(edit{At: len(w.draft.Blocks), Block: &block})
	}
	w.text.Reset()
}

// openBlock returns the index of the block that more text of a type joins, or -1.
func (w *Writer) openBlock(blockType wire.BlockType) int {
	for i, block := range slices.Backward(w.draft.Blocks) {
		if i >= w.draft.Firm && block.Type == blockType {
			return i
		}
		if len(w.draft.Blocks) < mergeAt {
			break
		}
	}
	return -1
}

func (w *Writer) endText() {
	w.placeText()
	w.text.Reset()
	if at := w.openBlock(wire.BlockReasoning); at >= 0 && w.draft.Blocks[at].EndedAt.IsZero() {
		ended := w.draft.Blocks[at]
		ended.EndedAt = time.Now().UTC()
		w.edit(edit{At: at, Block: &ended})
	}
}
