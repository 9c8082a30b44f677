package tools

import (
	"context"
	"time"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/action"
	"clark/server/wire"
)

// Commands lets the model run commands, follow long ones, and learn where it can.
func Commands(actions *action.Service) []agent.Tool {
	type runArgs struct {
		Command        string   `json:"command"`
		Cwd            string   `json:"cwd,omitempty" doc:"A folder. The default is the sandbox's /workspace."`
		TimeoutSeconds int      `json:"timeoutSeconds,omitempty" minimum:"1" maximum:"28800" doc:"The default is 300."`
		Background     bool     `json:"background,omitempty" doc:"Return at once with a process id, for servers and long jobs."`
		Secrets        []string `json:"secrets,omitempty" maxItems:"16" doc:"Names of the person's secrets to set as variables. You never see their values."`
	}
	type pollArgs struct {
		ProcessID   string `json:"processId"`
		Offset      int64  `json:"offset,omitempty" minimum:"0" doc:"The next offset of the last result."`
		WaitSeconds int    `json:"waitSeconds,omitempty" minimum:"0" maximum:"600" doc:"Wait this long for it to end."`
	}
	type killArgs struct {
		ProcessID string `json:"processId"`
	}
	return []agent.Tool{
		define(spec[runArgs]{
			name:        "run_command",
			description: "Run a bash command line, without input, and get its output and exit code. Each call is a new shell, and what it leaves running ends with it.",
			scope:       wire.ScopeAct,
			label:       func(a runArgs) string { return a.Command },
			call: func(ctx context.Context, call *agent.Call, a runArgs) (gate.Outcome, error) {
				return actions.Run(ctx, call.Step, action.Command{
					Line: a.Command, Dir: a.Cwd, Timeout: seconds(a.TimeoutSeconds), Background: a.Background, Secrets: a.Secrets,
				}, call.Print)
			},
		}),
		define(spec[pollArgs]{
			name:        "read_process",
			description: "Read more of a background command's output.",
			scope:       wire.ScopeAct,
			label:       func(a pollArgs) string { return a.ProcessID },
			call: func(ctx context.Context, call *agent.Call, a pollArgs) (gate.Outcome, error) {
				return actions.Poll(ctx, call.Step, a.ProcessID, a.Offset, seconds(a.WaitSeconds))
			},
		}),
		define(spec[killArgs]{
			name:        "kill_process",
			description: "End a background command.",
			scope:       wire.ScopeAct,
			label:       func(a killArgs) string { return a.ProcessID },
			call: func(ctx context.Context, call *agent.Call, a killArgs) (gate.Outcome, error) {
				return actions.Kill(ctx, call.Step, a.ProcessID)
			},
		}),
		define(spec[struct{}]{
			name:        "list_places",
			description: "List the person's projects, connected machines, secret names and the hosts that the sandbox may reach.",
			scope:       wire.ScopeAct,
			label:       func(struct{}) string { return "" },
			call: func(ctx context.Context, call *agent.Call, _ struct{}) (gate.Outcome, error) {
				return actions.Places(ctx, call.Step)
			},
		}),
	}
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
