package wire

import "time"

// Faults of a terminal.
const (
	CodeTerminalGone        Code = "TERMINAL_GONE"
	CodeTerminalExited      Code = "TERMINAL_EXITED"
	CodeTerminalUnavailable Code = "TERMINAL_UNAVAILABLE"
	CodeTerminalBusy        Code = "TERMINAL_BUSY"
	CodeNotDriver           Code = "NOT_DRIVER"
)

// MaxTerminalFrame bounds, in bytes, what a client sends in one frame on /terminal.
const MaxTerminalFrame = 64 << 10

// The types of frame that a client sends on /terminal.
const (
	FrameAttach = "attach"
	FrameInput  = "input"
	FrameResize = "resize"
	FrameTake   = "take"
	FrameDetach = "detach"
)

// The types of frame that the server sends on /terminal, beside FrameError.
const (
	FrameAttached = "attached"
	FrameOutput   = "output"
	FrameCommand  = "command"
	FrameExit     = "exit"
	FrameDriver   = "driver"
	FrameSize     = "size"
)

// The phases of a command frame.
const (
	CommandStarted  = "started"
	CommandFinished = "finished"
)

// Terminal is a shell on a runner.
type Terminal struct {
	TerminalID     string    `json:"terminalId"`
	ConversationID string    `json:"conversationId,omitempty"`
	Title          string    `json:"title"`
	Cwd            string    `json:"cwd" doc:"The folder that the shell started in."`
	Dir            string    `json:"dir" doc:"The folder of its latest prompt."`
	Cols           int       `json:"cols"`
	Rows           int       `json:"rows"`
	CreatedAt      time.Time `json:"createdAt"`
	Running        string    `json:"running,omitempty" doc:"The command that is running now."`
	ExitCode       *int      `json:"exitCode,omitempty" doc:"Set once the shell has ended."`
}

// TerminalCommand records one command line that a terminal's shell ran.
type TerminalCommand struct {
	ID        string    `json:"id"`
	Command   string    `json:"command"`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	ExitCode  *int      `json:"exitCode" doc:"Null while the command runs."`
	Output    string    `json:"output" doc:"The end of what it printed, as plain text."`
	Truncated bool      `json:"truncated"`
}

// TerminalFrame is one message on /terminal. Its type says which fields are set.
type TerminalFrame struct {
	Type string `json:"type"`

	TerminalID string `json:"terminalId,omitempty"`
	Cols       int    `json:"cols,omitempty"`
	Rows       int    `json:"rows,omitempty"`
	Data       string `json:"data,omitempty"`

	Info     *Terminal         `json:"info,omitempty"`
	Replay   *string           `json:"replay,omitempty"`
	Driver   *bool             `json:"driver,omitempty"`
	Commands []TerminalCommand `json:"commands,omitzero"`

	Phase    string           `json:"phase,omitempty"`
	Record   *TerminalCommand `json:"record,omitempty"`
	ExitCode *int             `json:"exitCode,omitempty"`

	Code    Code   `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
}
