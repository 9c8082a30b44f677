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
	BlockApproval   BlockType = "approval-card"
	BlockQuestion   BlockType = "question-card"
	BlockEffect     BlockType = "effect-card" // An effect whose outcome is unknown.
	BlockAttachment BlockType = "attachment"
	BlockReference  BlockType = "reference"
	BlockTask       BlockType = "task-card"
	BlockTerminal   BlockType = "terminal-session-card"
	BlockSurface    BlockType = "surface" // A widget.
)

// Formats of a text block.
const (
	FormatPlain    = "plain"
	FormatMarkdown = "markdown"
)

// Statuses of a tool call or a system card.
const (
	StatusRunning = "running"
	StatusWaiting = "waiting" // For the person. The call goes on in a later message.
	StatusDone    = "done"
	StatusFailed  = "failed"
)

// CallInterrupted is the result given to a tool call that has none.
const CallInterrupted = "The call was interrupted before it returned. It may or may not have taken effect, and it was not run again."

// Subjects of system cards.
const (
	SubjectModelFailed = "model-failed"  // Reason is a ModelFault.
	SubjectNoModel     = "no-model"      // Reason is "passage" or "no-passage".
	SubjectBudget      = "budget"        // Reason is "steps", "tokens", "cost", "length" or "repetition".
	SubjectQuota       = "quota"         // Reason is "used-up" or "unpriced".
	SubjectHeld        = "held"          // Reason is the message's DataClass.
	SubjectMasked      = "masked"        // A program's message was sent without what is above the ceiling. Reason is its DataClass.
	SubjectNoRoute     = "no-route"      // No model may have a background task. Reason is its DataClass.
	SubjectSwitch      = "switch-failed" // The first request to another model failed. Reason is a ModelFault.
	SubjectNotReady    = "not-ready"     // Gathering tools and context took too long. Reason is "time".
	SubjectCrowded     = "crowded"       // An attachment did not fit the model.
	SubjectFallback    = "fallback"      // Another model answered.
	SubjectBranch      = "branch"        // Imported messages do not follow the one above. Reason is "start" or "earlier".
	SubjectStopped     = "stopped"
)

// Actions that a system card can offer.
const (
	ActionRetry       = "retry"
	ActionContinue    = "continue"
	ActionSetUpModel  = "set-up-model"
	ActionRedact      = "send-redacted"
	ActionSwitchModel = "switch-model"
	ActionSendAnyway  = "send-anyway"
)

// Block is one part of a message.
type Block struct {
	Type BlockType `json:"type" doc:"text, reasoning, tool-activity, attachment, reference, system-card, approval-card, question-card, effect-card, task-card, terminal-session-card or surface"`

	// Text and reasoning.
	Format     string `json:"format,omitempty" doc:"plain or markdown"`
	Content    string `json:"content,omitempty"`
	Streaming  *bool  `json:"streaming,omitempty"`
	Sensitive  string `json:"sensitive,omitempty" doc:"What the sender chose for text above the model's ceiling: hold, redact or send."`
	ReleasedTo string `json:"releasedTo,omitempty" doc:"Stands for the one model that may have the text unmasked."`

	// Tool activity.
	ToolCallID string          `json:"toolCallId,omitempty"`
	Name       string          `json:"name,omitempty"`
	Label      string          `json:"label,omitempty"`
	Args       json.RawMessage `json:"args,omitempty"`
	Result     string          `json:"result,omitempty"`
	// OutputBytes counts all that a running call has printed. Result holds its end.
	OutputBytes int64 `json:"outputBytes,omitempty"`
	// Control is what a running call asks of the app.
	Control *IntentDecision `json:"control,omitempty"`

	Attachment *AttachmentRef `json:"attachment,omitempty"`
	Reference  *Reference     `json:"reference,omitempty"`

	// Cards, which the host writes and a model never does.
	Owner       string    `json:"owner,omitempty"`
	CardID      string    `json:"cardId,omitempty"`
	Subject     string    `json:"subject,omitempty"`
	Reason      string    `json:"reason,omitempty" doc:"Narrows the subject, for programs and translations."`
	Title       string    `json:"title,omitempty"`
	Detail      string    `json:"detail,omitempty"`
	Fields      []Field   `json:"fields,omitzero"`
	Actions     []string  `json:"actions,omitempty" doc:"What the person can do next: retry, continue, set-up-model, send-redacted, switch-model or send-anyway."`
	Cancellable *bool     `json:"cancellable,omitempty"`
	UpdatedAt   time.Time `json:"updatedAt,omitzero"`

	// Approval and effect cards. Reason is why the policy asks, and Detail why the person denied.
	ApprovalID           string     `json:"approvalId,omitempty"`
	EffectID             string     `json:"effectId,omitempty"`
	OperationDescription string     `json:"operationDescription,omitempty"`
	OperationDigest      string     `json:"operationDigest,omitempty"`
	Operation            *Operation `json:"operation,omitempty"`
	EffectCategory       Category   `json:"effectCategory,omitempty"`
	Offers               []Offer    `json:"offers,omitempty"`
	Decider              string     `json:"decider,omitempty"`
	Decision             string     `json:"decision,omitempty" doc:"pending, granted, denied, expired or cancelled"`

	// Question cards.
	QuestionID   string   `json:"questionId,omitempty"`
	Prompt       string   `json:"prompt,omitempty"`
	VoicePrompt  string   `json:"voicePrompt,omitempty"`
	QuestionType string   `json:"questionType,omitempty"`
	Options      []Option `json:"options,omitzero"`
	AllowOther   *bool    `json:"allowOther,omitempty"`
	Answer       *Answer  `json:"answer,omitempty"`
	AskedAgain   bool     `json:"askedAgain,omitempty"`

	// Task cards. Detail is the task's report.
	TaskID   string    `json:"taskId,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`

	// Terminal cards. Detail names the runner.
	TerminalID string `json:"terminalId,omitempty"`
	Cwd        string `json:"cwd,omitempty"`
	Prefill    string `json:"prefill,omitempty" doc:"A command that Clark typed, and left for the person to run."`
	Ran        string `json:"ran,omitempty" doc:"A command that Clark ran."`

	// Widgets. Instance is joined when a timeline is read, which sends it among its instances.
	DefinitionRef *DefinitionRef  `json:"definitionRef,omitempty"`
	Snapshot      *WidgetSnapshot `json:"snapshot,omitempty"`
	Instance      *WidgetInstance `json:"-"`

	URL       string    `json:"url,omitempty" doc:"Where the person deals with the card."`
	CreatedAt time.Time `json:"createdAt,omitzero"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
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

// ItemID is the id by which the inbox knows an approval, question or effect card.
func (b Block) ItemID() string { return cmp.Or(b.ApprovalID, b.QuestionID, b.EffectID) }

// Open reports that the block is a card that waits for the person.
func (b Block) Open() bool {
	return b.Type == BlockApproval && b.Decision == ApprovalPending || b.Type == BlockQuestion && b.Status == QuestionWaiting ||
		b.Type == BlockEffect && b.Status == EffectUnknown
}

// Text is the form of the block for a terminal or another model. Reasoning has none.
func (b Block) Text() string {
	switch b.Type {
	case BlockText:
		return b.Content
	case BlockReasoning:
		return ""
	case BlockTool:
		return fmt.Sprintf("[tool %s — %s]", strings.TrimSuffix(b.Name+": "+b.Label, ": "), b.Status)
	case BlockAttachment:
		return "[attachment " + b.Attachment.Filename + "]"
	case BlockReference:
		return "[" + b.Reference.Kind + " " + b.Reference.Label() + "]"
	case BlockApproval:
		text := fmt.Sprintf("[approval %s] %s\n", b.ApprovalID, b.OperationDescription)
		if b.Decision == ApprovalPending {
			return text + "Nothing has run. Only the person can decide, at " + b.URL
		}
		return text + "It was " + b.Decision + "."
	case BlockQuestion:
		lines := []string{fmt.Sprintf("[question %s — %s] %s", b.QuestionID, b.Status, b.Prompt)}
		for _, option := range b.Options {
			lines = append(lines, fmt.Sprintf("  - %s: %s", option.ID, option.Label))
		}
		return strings.Join(lines, "\n")
	case BlockEffect:
		return fmt.Sprintf("[outcome %s] %s\n%s", b.Status, b.OperationDescription, b.URL)
	case BlockTask:
		return strings.TrimSpace(fmt.Sprintf("[task %s — %s] %s\n%s", b.TaskID, b.Status, b.Title, b.Detail))
	case BlockSurface:
		return cmp.Or(b.Snapshot, &WidgetSnapshot{}).TextAlternative
	default:
		return strings.TrimSpace(fmt.Sprintf("[%s] %s\n%s", b.Type, cmp.Or(b.Title, b.Label), b.Detail))
	}
}
