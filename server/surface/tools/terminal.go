package tools

import (
	"cmp"
	"context"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/terminal"
	"clark/server/wire"
)

// Terminals lets the model open a terminal for the person, type in it and read it.
func Terminals(terminals *terminal.Service) []agent.Tool {
	type openArgs struct {
		Cwd     string `json:"cwd,omitempty" doc:"A folder. The default is the sandbox's /workspace."`
		Title   string `json:"title,omitempty" maxLength:"200"`
		Command string `json:"command,omitempty" doc:"One line to start with."`
	}
	type runArgs struct {
		Command    string `json:"command" doc:"One line."`
		TerminalID string `json:"terminalId,omitempty" doc:"The default is this conversation's newest."`
	}
	type readArgs struct {
		TerminalID string `json:"terminalId,omitempty" doc:"The default is this conversation's newest."`
	}
	return []agent.Tool{
		define(spec[openArgs]{
			name:        "open_terminal",
			description: "Open an interactive shell in the conversation, for the person to use. For your own work, use run_command.",
			scope:       wire.ScopeAct,
			attended:    true,
			label:       func(a openArgs) string { return cmp.Or(a.Command, a.Title, a.Cwd) },
			call: func(ctx context.Context, call *agent.Call, a openArgs) (gate.Outcome, error) {
				return terminals.Offer(ctx, call.Step, a.Cwd, a.Title, a.Command, call.Show)
			},
		}),
		define(spec[runArgs]{
			name:        "run_in_terminal",
			description: "Run a command at an open terminal's empty prompt. One that needs approval is only typed, and the person presses Enter.",
			scope:       wire.ScopeAct,
			attended:    true,
			label:       func(a runArgs) string { return a.Command },
			call: func(ctx context.Context, call *agent.Call, a runArgs) (gate.Outcome, error) {
				return terminals.Type(ctx, call.Step, a.TerminalID, a.Command, call.Show)
			},
		}),
		define(spec[readArgs]{
			name:        "read_terminal",
			description: "Read the end of a terminal's output.",
			scope:       wire.ScopeAct,
			attended:    true,
			label:       func(readArgs) string { return "" },
			call: func(ctx context.Context, call *agent.Call, a readArgs) (gate.Outcome, error) {
				return terminals.Read(ctx, call.Step, a.TerminalID)
			},
		}),
	}
}
