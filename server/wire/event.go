package wire

import (
	"encoding/json"
	"iter"
)

// CodeTurnFailed ends a stream whose turn left no message.
const CodeTurnFailed Code = "TURN_FAILED"

// The events of a streamed turn, with the type of their data.
const (
	EventAccepted    = "accepted"     // Accepted; always first
	EventDelta       = "delta"        // Delta
	EventReasoning   = "reasoning"    // Delta
	EventToolStart   = "tool-start"   // ToolStart
	EventToolOutput  = "tool-output"  // ToolOutput
	EventToolEnd     = "tool-end"     // ToolEnd
	EventHostControl = "host-control" // HostControl
	EventRewind      = "rewind"       // Rewind
	EventDone        = "done"         // Reply; last
	EventError       = "error"        // Error; last
)

// Event is one named event of a stream.
type Event struct {
	Name string
	Data any
}

// Stream is a sequence of events that can be read once. An error ends it.
type Stream = iter.Seq2[Event, error]

// Accepted says that the message is stored, and which run answers it.
type Accepted struct {
	TaskID string     `json:"taskId"`
	Status TaskStatus `json:"status"`
}

// Delta is more of the reply's text or reasoning.
type Delta struct {
	Text string `json:"text"`
}

// ToolStart announces a tool call.
type ToolStart struct {
	ToolCallID string          `json:"toolCallId"`
	Name       string          `json:"name"`
	Label      string          `json:"label"`
	Args       json.RawMessage `json:"args"`
}

// ToolOutput is more of what a running call has printed. A flood is thinned.
type ToolOutput struct {
	ToolCallID string `json:"toolCallId"`
	Text       string `json:"text"`
}

// ToolEnd carries a tool call's result.
type ToolEnd struct {
	ToolCallID string `json:"toolCallId"`
	Status     string `json:"status" enum:"done,failed"`
	Result     string `json:"result"`
}

// Rewind withdraws the end of what was streamed, because the model was asked
// again after a fault and answered differently.
type Rewind struct {
	Text      string `json:"text" doc:"The end of the text to take back."`
	Reasoning string `json:"reasoning" doc:"The end of the reasoning to take back."`
}
