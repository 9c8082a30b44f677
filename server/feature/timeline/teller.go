package timeline

import (
	"slices"
	"strings"
	"unicode/utf8"

	"clark/server/wire"
)

// teller turns successive states of a reply into events that say each thing once.
// When a fault makes the model start again, it stays silent for as long as the new
// words repeat the old, and takes back only what turns out different.
type teller struct {
	yield func(wire.Event, error) bool
	left  bool
	told  map[string][]wire.Block // By message.
	final []string                // Messages told to their end.
}

func (t *teller) emit(name string, data any) {
	t.left = t.left || !t.yield(wire.Event{Name: name, Data: data}, nil)
}

// tell brings the reader up to date with a message, which is final once accepted.
func (t *teller) tell(messageID string, blocks []wire.Block, final bool) {
	if slices.Contains(t.final, messageID) {
		return
	}
	told := t.told[messageID]
	for i, block := range blocks {
		if i < len(told) && (told[i].Type != block.Type || told[i].ToolCallID != block.ToolCallID) {
			told = t.rewind(told, i, 0)
		}
		if i < len(told) && told[i].Content != block.Content {
			shared := sharedPrefix(told[i].Content, block.Content)
			if shared == len(block.Content) && i == len(blocks)-1 && !final {
				break // Still repeating what the reader has.
			}
			told = t.rewind(told, i, shared)
		}
		if i == len(told) {
			told = append(told, wire.Block{})
		}
		t.advance(told[i], block)
		told[i] = block
	}
	t.told[messageID] = told
	if final {
		t.rewind(told, len(blocks), 0)
		t.final = append(t.final, messageID)
		delete(t.told, messageID)
	}
}

// advance tells what a block has gained since it was old.
func (t *teller) advance(old, block wire.Block) {
	more := wire.Delta{Text: block.Content[len(old.Content):]}
	switch {
	case block.Type == wire.BlockText && more.Text != "":
		t.emit(wire.EventDelta, more)
	case block.Type == wire.BlockReasoning && more.Text != "":
		t.emit(wire.EventReasoning, more)
	case block.Type == wire.BlockTool:
		if old.Type == "" {
			t.emit(wire.EventToolStart, wire.ToolStart{ToolCallID: block.ToolCallID, Name: block.Name, Label: block.Label, Args: block.Args})
		}
		if block.Control != nil && old.Control == nil && block.Status == wire.StatusRunning {
			t.emit(wire.EventHostControl, wire.HostControl{Decision: *block.Control})
		}
		if printed := block.OutputBytes - old.OutputBytes; printed > 0 && block.Status == wire.StatusRunning {
			end := block.Result[max(0, len(block.Result)-int(printed)):]
			t.emit(wire.EventToolOutput, wire.ToolOutput{ToolCallID: block.ToolCallID, Text: strings.ToValidUTF8(end, "")})
		}
		if block.Status != old.Status && (block.Status == wire.StatusDone || block.Status == wire.StatusFailed) {
			t.emit(wire.EventToolEnd, wire.ToolEnd{ToolCallID: block.ToolCallID, Status: block.Status, Result: block.Result})
		}
	}
}

// rewind takes back everything after the first keep bytes of the block at an index.
func (t *teller) rewind(told []wire.Block, at, keep int) []wire.Block {
	if at >= len(told) {
		return told
	}
	var withdrawn wire.Rewind
	for i, block := range told[at:] {
		content := block.Content
		if i == 0 {
			content = content[keep:]
		}
		if block.Type == wire.BlockReasoning {
			withdrawn.Reasoning += content
		} else {
			withdrawn.Text += content
		}
	}
	if withdrawn != (wire.Rewind{}) {
		t.emit(wire.EventRewind, withdrawn)
	}
	if keep == 0 {
		return told[:at]
	}
	told[at].Content = told[at].Content[:keep]
	return told[:at+1]
}

// sharedPrefix returns the length of the whole characters that a and b start with.
func sharedPrefix(a, b string) int {
	if strings.HasPrefix(b, a) {
		return len(a)
	}
	n := 0
	for n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
}
