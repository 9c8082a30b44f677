package action

import (
	"context"
	"fmt"
	"strings"
	"time"

	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/core/workspace"
	"clark/server/runner"
	"clark/server/wire"
)

// Poll returns what a background command has printed from an offset on. It waits for
// the command to end, but no longer than wait.
func (s *Service) Poll(ctx context.Context, step gate.Step, processID string, offset int64, wait time.Duration) (gate.Outcome, error) {
	return s.withProcess(ctx, step, processID, "Read the output of %s", func(ctx context.Context, runnerID string) (gate.Outcome, error) {
		client, err := s.workspace.Runner(ctx, userOf(step), runnerID)
		if err != nil {
			return gate.Outcome{}, err
		}
		var printed excerpt
		for until := time.Now().Add(wait); ; {
			output, err := client.Output(ctx, processID, offset, max(0, min(pollWait, time.Until(until))))
			if err != nil {
				return gate.Outcome{}, workspace.Harmless(err)
			}
			printed.add(output)
			if offset = output.Next; output.Exit != nil || time.Now().After(until) && (output.Text == "" || time.Since(until) > time.Second) {
				return s.conclude(ctx, step, processID, printed.String(), output)
			}
		}
	})
}

// Kill ends a background command, with all that it started.
func (s *Service) Kill(ctx context.Context, step gate.Step, processID string) (gate.Outcome, error) {
	return s.withProcess(ctx, step, processID, "End %s", func(ctx context.Context, runnerID string) (gate.Outcome, error) {
		return gate.Outcome{Text: "It has ended."}, workspace.Harmless(s.kill(ctx, step, runnerID, processID))
	})
}

func (s *Service) kill(ctx context.Context, step gate.Step, runnerID, processID string) error {
	client, err := s.workspace.Runner(ctx, userOf(step), runnerID)
	if err != nil {
		return err
	}
	return client.Kill(ctx, processID)
}

// withProcess passes the gate as a read: the command itself was judged when it began.
func (s *Service) withProcess(ctx context.Context, step gate.Step, processID, format string, act func(ctx context.Context, runnerID string) (gate.Outcome, error)) (gate.Outcome, error) {
	return s.gate.Do(ctx, step, func(ctx context.Context) (gate.Operation, error) {
		began, err := s.gate.Began(ctx, userOf(step), processID)
		if db.NoRows(err) || err == nil && began.Kind != kindCommand {
			return gate.Operation{}, wire.NotFound("process")
		}
		op := gate.Operation{
			Operation: began.Operation, Description: fmt.Sprintf(format, wire.Cut(began.Command, 200)), OwnMachine: began.OwnMachine,
			Parts: []policy.Part{policy.Reading(began.Directory, began.Directory)}, Repeatable: true,
		}
		op.Kind = kindRead
		return op, err
	}, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		if effect.Kind == kindAllowHost {
			return s.allowHosts(ctx, step, effect)
		}
		return act(ctx, effect.RunnerID)
	})
}

func (s *Service) allowHosts(ctx context.Context, step gate.Step, effect gate.Effect) (gate.Outcome, error) {
	return gate.Outcome{Text: "The person has now allowed that. Run the command again if it is still needed."},
		s.workspace.AllowHosts(ctx, userOf(step), effect.Hosts)
}

// excerptBytes is how much of each end of a command's output is kept for the model.
const excerptBytes = 15 << 10

// excerpt keeps the start and the end of output of any length.
type excerpt struct {
	head, tail string
	omitted    int64
}

func (e *excerpt) add(output runner.Output) {
	text := output.Text
	if output.Dropped > 0 {
		e.omitted, e.tail = e.omitted+int64(len(e.tail))+output.Dropped, ""
	}
	if room := excerptBytes - len(e.head); e.omitted == 0 && e.tail == "" && room > 0 {
		e.head, text = e.head+text[:min(room, len(text))], text[min(room, len(text)):]
	}
	e.tail += text
	if excess := len(e.tail) - excerptBytes; excess > 0 {
		e.omitted, e.tail = e.omitted+int64(excess), e.tail[excess:]
	}
}

func (e *excerpt) String() string {
	if e.omitted == 0 {
		return e.head + e.tail
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", strings.ToValidUTF8(e.head, ""), e.omitted, strings.ToValidUTF8(e.tail, ""))
}
