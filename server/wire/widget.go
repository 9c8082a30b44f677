package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Refusals about widgets.
const (
	CodeInvalidInput          Code = "INVALID_INPUT"
	CodeInstanceUnknown       Code = "INSTANCE_UNKNOWN"
	CodeWidgetInstanceUnknown Code = "WIDGET_INSTANCE_UNKNOWN" // Of pinning.
	CodeActionUnknown         Code = "ACTION_UNKNOWN"
	CodeActionPending         Code = "ACTION_PENDING"
	CodeBindingStale          Code = "BINDING_STALE"
	CodeInvocationKeyReused   Code = "INVOCATION_KEY_REUSED"
	CodeNotAnIsolatedApp      Code = "NOT_AN_ISOLATED_APP"
)

// View is all that a widget is drawn from.
//
// The tags of props and of events are their schema. A string is one line without
// hidden characters, unless its format is "multiline", or "verbatim" for the content
// of a file. A readOnly prop is the host's to fill.
type View[Props, State, Data any] struct {
	Props Props `json:"props" doc:"What Clark gave it."`
	State State `json:"state" doc:"What the person has done to it."`
	Data  Data  `json:"data" doc:"What the host works out from those two, such as the rows on a table's page."`
}

// RawView is the view of a widget of any kind.
type RawView = View[json.RawMessage, json.RawMessage, json.RawMessage]

// DecodeView gives a view the types of its kind.
func DecodeView[P, S, D any](raw RawView) (view View[P, S, D], err error) {
	read := func(document json.RawMessage, into any) {
		if err == nil && len(document) > 0 {
			err = json.Unmarshal(document, into)
		}
	}
	read(raw.Props, &view.Props)
	read(raw.State, &view.State)
	read(raw.Data, &view.Data)
	return view, err
}

// WidgetID is the definition id of a widget's name.
func WidgetID(name string) string { return "canvas." + name + "@1" }

// WidgetName is the name in a definition id. A name stands for itself.
func WidgetName(id string) string {
	return strings.TrimSuffix(strings.TrimPrefix(id, "canvas."), "@1")
}

// WidgetInstance is a widget in a conversation, as it now stands.
type WidgetInstance struct {
	InstanceID        string `json:"instanceId"`
	ConversationID    string `json:"conversationId"`
	DefinitionID      string `json:"definitionId" doc:"Such as canvas.table@1."`
	DefinitionVersion string `json:"definitionVersion"`
	Lifecycle         string `json:"lifecycle" doc:"ready"`
	Revision          int64  `json:"revision" doc:"Rises with each action, and with new props."`
	PropsRevision     int64  `json:"propsRevision" doc:"The revision that brought these props."`
	StateRevision     int64  `json:"stateRevision"`
	RawView
	Actions []WidgetBinding `json:"actions"`
	PinID   string          `json:"pinId,omitempty"`
	Run     WidgetRun       `json:"run,omitzero" doc:"What its last action began, if anything."`
}

// Version changes whenever the widget has to be drawn again.
func (w WidgetInstance) Version() string {
	return fmt.Sprintf("%d/%s/%s", w.Revision, w.Run.Outcome, w.PinID)
}

// WidgetBinding is an event that a widget takes.
type WidgetBinding struct {
	ActionBindingID string   `json:"actionBindingId" doc:"The event's name, such as tree.select."`
	Label           string   `json:"label"`
	EffectCategory  Category `json:"effectCategory" doc:"read, or external-write if it may begin a run, whose effects the policy then judges one by one."`
	BindingDigest   string   `json:"bindingDigest"`
	ViewOperation   string   `json:"viewOperation,omitempty" doc:"Set if it changes nothing but the widget."`
	Available       bool     `json:"available"`
}

// What becomes of a widget's action.
const (
	OutcomeDone       = "done"
	OutcomeApproval   = "approval-required"
	OutcomeBackground = "background"
	OutcomeFailed     = "failed"
	OutcomeUncertain  = "uncertain"
)

// WidgetRun is the run of a bound action.
type WidgetRun struct {
	TaskID  string `json:"taskId"`
	Part    string `json:"part,omitempty" doc:"Which part of a composed view began it."`
	Outcome string `json:"outcome" doc:"background, approval-required, uncertain, done or failed"`
}

// Pending reports that it is not yet known how the action ends.
func (r WidgetRun) Pending() bool {
	return r.Outcome == OutcomeApproval || r.Outcome == OutcomeBackground || r.Outcome == OutcomeUncertain
}

// The kinds of bound action.
const (
	BoundView     = "view"
	BoundAgent    = "agent"
	BoundInvoke   = "invoke"
	BoundWorkflow = "workflow"
)

// BoundAction is what a button, a form or a move does beyond its widget.
type BoundAction struct {
	Kind      string         `json:"kind" enum:"view,agent,invoke,workflow" doc:"view changes only what is shown. agent sends you prompt with the input. invoke calls tool without you, under the person's policy. workflow calls steps in order until one fails."`
	Operation string         `json:"operation,omitempty" enum:"pin" doc:"For view."`
	Prompt    string         `json:"prompt,omitempty" maxLength:"2000" format:"multiline"`
	Tool      string         `json:"tool,omitempty" maxLength:"64"`
	Args      map[string]any `json:"args,omitempty" doc:"{{name}} in a string stands for that input. In a command, write it outside quotes: it is quoted for you."`
	Steps     []ToolUse      `json:"steps,omitempty" maxItems:"8"`
}

// ToolUse is one call of a tool.
type ToolUse struct {
	Tool string         `json:"tool" maxLength:"64"`
	Args map[string]any `json:"args,omitempty"`
}

// Calls returns what the action calls without a model.
func (a BoundAction) Calls() []ToolUse {
	if a.Kind == BoundInvoke {
		return []ToolUse{{Tool: a.Tool, Args: a.Args}}
	}
	return a.Steps
}

// DefinitionRef names a kind of widget.
type DefinitionRef struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

// WidgetSnapshot is a widget as it was when a message showed it.
type WidgetSnapshot struct {
	SnapshotID       string    `json:"snapshotId"`
	MessageID        string    `json:"messageId,omitempty"`
	InstanceID       string    `json:"instanceId"`
	CapturedRevision int64     `json:"capturedRevision"`
	CapturedAt       time.Time `json:"capturedAt"`
	Stale            bool      `json:"stale" doc:"The widget has changed since."`
	PresentationRef  string    `json:"presentationRef" doc:"Its definition's id."`
	TextAlternative  string    `json:"textAlternative" doc:"At most 4,000 characters."`
}

// How a pinned widget first appears.
const (
	PinCompact  = "compact"
	PinExpanded = "expanded"
)

// Pin keeps a widget above its conversation.
type Pin struct {
	PinID         string `json:"pinId"`
	InstanceID    string `json:"instanceId"`
	DisplayMode   string `json:"displayMode" doc:"compact or expanded"`
	Position      int    `json:"position"`
	RefreshPolicy string `json:"refreshPolicy" doc:"live"`
}

// PinWidget pins a widget, or changes how its pin appears.
type PinWidget struct {
	ConversationRef
	Body struct {
		InstanceID  string `json:"instanceId" maxLength:"100"`
		DisplayMode string `json:"displayMode,omitempty" enum:"compact,expanded"`
	}
}

// Pinned is the reply to pinning.
type Pinned struct {
	PinID    string   `json:"pinId"`
	Timeline Timeline `json:"timeline"`
}

// PinRef names a pin in a request's path.
type PinRef struct {
	ConversationRef
	PinID string `path:"pinId" minLength:"1" maxLength:"100"`
}

// Unpinned is the reply to removing a pin.
type Unpinned struct {
	Removed  bool     `json:"removed"`
	Timeline Timeline `json:"timeline"`
}

// WidgetRef names a widget in a request's path.
type WidgetRef struct {
	ConversationRef
	InstanceID string `path:"instanceId" maxLength:"100"`
}

// WidgetReading is a widget with its two forms in words.
type WidgetReading struct {
	WidgetInstance
	TextAlternative string `json:"textAlternative" doc:"What it shows."`
	Summary         string `json:"summary" doc:"What Clark is told of its state."`
}

// VariantViewState marks a light write.
const VariantViewState = "view-state"

// Invocation is one event for a widget.
type Invocation struct {
	ActionBindingID       string          `json:"actionBindingId" maxLength:"100"`
	ExpectedRevision      int64           `json:"expectedRevision"`
	ExpectedBindingDigest string          `json:"expectedBindingDigest" maxLength:"100"`
	Input                 json.RawMessage `json:"input,omitempty"`
	InvocationID          string          `json:"invocationId" minLength:"1" maxLength:"200" doc:"A repeated id does nothing more."`
	Variant               string          `json:"variant,omitempty" enum:"view-state" doc:"A light write, for state that changes often. It leaves the revision as it is, and tells no other tab."`
	Sequence              int64           `json:"sequence,omitempty" minimum:"0" doc:"Orders light writes: one that does not rise is dropped."`
}

// ActOnWidget sends a widget an event.
type ActOnWidget struct {
	WidgetRef
	Brief bool `query:"brief" doc:"Answer at once, and without the timeline."`
	Body  Invocation
}

// Acted is the outcome of an event.
type Acted struct {
	Duplicate     bool            `json:"duplicate"`
	InstanceID    string          `json:"instanceId"`
	Revision      int64           `json:"revision"`
	StateRevision int64           `json:"stateRevision"`
	State         json.RawMessage `json:"state"`
	PinID         *string         `json:"pinId"`
	Outcome       string          `json:"outcome" doc:"done or failed; with status 202, background, approval-required or uncertain"`
	TaskID        string          `json:"taskId,omitempty"`
	Timeline      *Timeline       `json:"timeline,omitempty"`
}

// Pending reports that the action's run has not ended.
func (a Acted) Pending() bool { return WidgetRun{Outcome: a.Outcome}.Pending() }

// PatchWidgetState is what an isolated app would send. No built-in widget takes it.
type PatchWidgetState struct {
	WidgetRef
	Body struct {
		ExpectedRevision int64           `json:"expectedRevision,omitempty"`
		Patch            json.RawMessage `json:"patch,omitempty"`
	}
}

// WidgetDefinition is an entry of the Widget Library.
type WidgetDefinition struct {
	ID     string                     `json:"id"`
	Name   string                     `json:"name"`
	Family string                     `json:"family" doc:"data, chart, structure, content, media, control or layout"`
	Source string                     `json:"source" doc:"built-in"`
	Status string                     `json:"status" doc:"stable or experimental"`
	Use    string                     `json:"use"`
	Schema json.RawMessage            `json:"schema" doc:"Of its props, in JSON Schema."`
	Events map[string]json.RawMessage `json:"events" doc:"The schema of each event's input."`
	Sample json.RawMessage            `json:"sample" doc:"Props."`
}

// WidgetDefinitions is the Widget Library.
type WidgetDefinitions struct {
	Widgets []WidgetDefinition `json:"widgets"`
}

// Selection is the event and the state of a widget in which one thing can be selected.
type Selection struct {
	SelectedID string `json:"selectedId,omitempty" maxLength:"120" doc:"Empty clears it."`
}

// hiddenRanges are in order, and include their ends.
var hiddenRanges = [][2]rune{
	{0x0000, 0x0008}, {0x000B, 0x001F}, {0x007F, 0x009F}, {0x00AD, 0x00AD}, {0x061C, 0x061C}, {0x115F, 0x1160},
	{0x180E, 0x180E}, {0x200B, 0x200B}, {0x200E, 0x200F}, {0x2028, 0x202E}, {0x2060, 0x2064}, {0x2066, 0x2069},
	{0x3164, 0x3164}, {0xFEFF, 0xFEFF}, {0xFFA0, 0xFFA0}, {0xFFF9, 0xFFFB}, {0xE0000, 0xE007F},
}

// Hidden reports a character that draws nothing or reorders its neighbours. Newline,
// tab, the joiners and the variation selectors are not hidden.
func Hidden(r rune) bool {
	for _, span := range hiddenRanges {
		if r <= span[1] {
			return r >= span[0]
		}
	}
	return false
}

// Reveal writes each hidden character of a text as a marker, such as ⟨U+202E⟩.
func Reveal(text string) string {
	if !strings.ContainsFunc(text, Hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if Hidden(r) {
			fmt.Fprintf(&out, "⟨U+%04X⟩", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
