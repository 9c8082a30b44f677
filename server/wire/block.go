package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// BlockType says which fields of a block are set.
type BlockType string

// The types of block. A client shows a type it does not know by its text form.
const (
	BlockText       BlockType = "text"
	BlockReasoning  BlockType = "reasoning"
	BlockTool       BlockType = "tool-activity"
	BlockSystemCard BlockType = "system-card"
)

// Formats of a text block.
const (
	FormatPlain    = "plain"
	FormatMarkdown = "markdown"
)

// Statuses of a tool call or a system card.
const (
	StatusRunning = "running"
	StatusDone    = "done"
	StatusFailed  = "failed"
)

// Subjects of system cards.
const (
	SubjectModelFailed = "model-failed" // Reason is a ModelFault.
	SubjectNoModel     = "no-model"     // Reason is "passage" or "no-passage".
	SubjectBudget      = "budget"       // Reason is "steps", "tokens", "cost", "length" or "repetition".
	SubjectStopped     = "stopped"
)

// Actions that a system card can offer.
const (
	ActionRetry      = "retry"
	ActionContinue   = "continue"
	ActionSetUpModel = "set-up-model"
)

// Block is one part of a message.
type Block struct {
	Type BlockType `json:"type" doc:"text, reasoning, tool-activity or system-card"`

	// Text and reasoning.
	Format    string `json:"format,omitempty" doc:"plain or markdown"`
	Content   string `json:"content,omitempty"`
	Streaming *bool  `json:"streaming,omitempty"`

	// Tool activity.
	ToolCallID string          `json:"toolCallId,omitempty"`
	Name       string          `json:"name,omitempty"`
	Label      string          `json:"label,omitempty"`
	Args       json.RawMessage `json:"args,omitempty"`
	Result     string          `json:"result,omitempty"`

	// Cards, which the host writes and a model never does.
	Owner       string    `json:"owner,omitempty"`
	CardID      string    `json:"cardId,omitempty"`
	Subject     string    `json:"subject,omitempty"`
	Reason      string    `json:"reason,omitempty" doc:"Narrows the subject, for programs and translations."`
	Title       string    `json:"title,omitempty"`
	Detail      string    `json:"detail,omitempty"`
	Fields      []Field   `json:"fields,omitzero"`
	Actions     []string  `json:"actions,omitempty" doc:"What the person can do next: retry, continue or set-up-model."`
	Cancellable *bool     `json:"cancellable,omitempty"`
	UpdatedAt   time.Time `json:"updatedAt,omitzero"`

	Status    string    `json:"status,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

// Field is a labelled value on a card.
type Field struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// TextBlock returns a finished block of text.
func TextBlock(format, content string) Block {
	return Block{Type: BlockText, Format: format, Content: content, Streaming: new(false)}
}

// Text is the form of the block for a terminal or another model. Reasoning has none.
func (b Block) Text() string {
	switch b.Type {
	case BlockText:
		return b.Content
	case BlockReasoning:
		return ""
	case BlockTool:
		return fmt.Sprintf("[tool %s: %s — %s]", b.Name, b.Label, b.Status)
	default:
		return strings.TrimSpace(fmt.Sprintf("[%s] %s\n%s", b.Type, cmp.Or(b.Title, b.Label), b.Detail))
	}
}
