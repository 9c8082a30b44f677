package terminal

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/core/workspace"
	"clark/server/runner"
	"clark/server/wire"
)

const (
	operationKind = "terminal"

	// A command that takes longer, as an editor or a server does, is reported as running.
	resultWait   = 5 * time.Second
	pollInterval = 100 * time.Millisecond
)

// terms is what an operation holds beyond its folder and command.
type terms struct {
	TerminalID string `json:"terminalId"`
	Open       bool   `json:"open,omitempty"`
	Title      string `json:"title,omitempty"`
	Enter      bool   `json:"enter,omitempty"`
}

// Offer opens a terminal for the person, with a command if line is not empty. show gets its card.
func (s *Service) Offer(ctx context.Context, step gate.Step, dir, title, line string, show func(wire.Block)) (gate.Outcome, error) {
	return s.do(ctx, step, show, func(ctx context.Context) (gate.Operation, error) {
		place, err := s.workspace.Locate(ctx, userOf(step), dir)
		if err == nil {
			place.Path, err = s.resolve(ctx, step, place)
		}
		if err != nil {
			return gate.Operation{}, err
		}
		return s.plan(ctx, step, place, line, terms{TerminalID: newID(place.RunnerID), Open: true, Title: title})
	})
}

// Type runs a line in one of the conversation's terminals, or in its newest if terminalID
// is empty. Where the policy would ask, the line is left for the person to run, and show
// gets a card for that.
func (s *Service) Type(ctx context.Context, step gate.Step, terminalID, line string, show func(wire.Block)) (gate.Outcome, error) {
	return s.do(ctx, step, show, func(ctx context.Context) (gate.Operation, error) {
		if err := runner.CheckLine(line); err != nil {
			return gate.Operation{}, err
		}
		terminal, place, err := s.find(ctx, step, terminalID)
		if err != nil {
			return gate.Operation{}, err
		}
		if place.Own {
			// The policy takes a relative path to be within the roots, so the shell must be.
			if _, err := s.resolve(ctx, step, place); err != nil {
				return gate.Operation{}, err
			}
		}
		return s.plan(ctx, step, place, line, terms{TerminalID: terminal.TerminalID})
	})
}

// Read returns the end of what a terminal of the conversation has shown, redacted. On the
// person's own machine that can be of any file, so there it always asks.
func (s *Service) Read(ctx context.Context, step gate.Step, terminalID string) (gate.Outcome, error) {
	if err := requirePerson(step); err != nil {
		return gate.Outcome{}, err
	}
	return s.gate.Do(ctx, step, func(ctx context.Context) (gate.Operation, error) {
		terminal, place, err := s.find(ctx, step, terminalID)
		if err != nil {
			return gate.Operation{}, err
		}
		op, err := operation(place, "Read the terminal "+terminal.Title, terms{TerminalID: terminal.TerminalID})
		op.Parts, op.Repeatable = []policy.Part{{Category: wire.CategoryRead, Ungrantable: true, NeedsConsent: place.Own}}, true
		return op, err
	}, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		var t terms
		if err := json.Unmarshal(effect.Payload, &t); err != nil {
			return gate.Outcome{}, err
		}
		view, err := s.view(ctx, step, t.TerminalID)
		if err != nil {
			return gate.Outcome{}, err
		}
		text, err := s.redact(ctx, userOf(step), view.Tail+"\n"+stateOf(view))
		return gate.Outcome{Text: text}, err
	})
}

func stateOf(view runner.TerminalView) string {
	switch last := len(view.Commands) - 1; {
	case view.Terminal.ExitCode != nil:
		return fmt.Sprintf("[the shell ended with exit code %d]", *view.Terminal.ExitCode)
	case last < 0:
		return "[no command has run]"
	case view.Commands[last].ExitCode == nil:
		return "[a command is still running]"
	default:
		return fmt.Sprintf("[the last command ended with exit code %d]", *view.Commands[last].ExitCode)
	}
}

func userOf(step gate.Step) string { return step.Attempt.Caller.UserID }

// requirePerson keeps a token from reaching a terminal by asking Clark to.
func requirePerson(step gate.Step) error {
	if step.Attempt.Caller.Origin != wire.OriginPerson {
		return wire.Forbidden(wire.CodePersonOnly, "a terminal is only for the person, in the dashboard, and this turn came from a token: use run_command")
	}
	return nil
}

func (s *Service) do(ctx context.Context, step gate.Step, show func(wire.Block), plan gate.Plan) (gate.Outcome, error) {
	if err := requirePerson(step); err != nil {
		return gate.Outcome{}, err
	}
	return s.gate.Do(ctx, step, plan, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		return s.perform(ctx, step, effect, show)
	})
}

// resolve returns the folder that a place really is, which its runner holds to the roots.
func (s *Service) resolve(ctx context.Context, step gate.Step, place workspace.Place) (string, error) {
	client, err := s.workspace.Runner(ctx, userOf(step), place.RunnerID)
	if err != nil {
		return "", err
	}
	info, err := client.Stat(ctx, place.Path)
	if err == nil && !info.Dir {
		err = wire.Invalid("%s is not a folder", place.Path)
	}
	return info.Path, fault(err)
}

// find returns a terminal of the step's conversation, and its runner as a place.
func (s *Service) find(ctx context.Context, step gate.Step, terminalID string) (wire.Terminal, workspace.Place, error) {
	all, err := s.List(ctx, step.Attempt.Caller, wire.None{})
	if err != nil {
		return wire.Terminal{}, workspace.Place{}, err
	}
	runners, err := s.workspace.Runners(ctx, step.Attempt.Caller, wire.None{})
	if err != nil {
		return wire.Terminal{}, workspace.Place{}, err
	}
	for _, terminal := range slices.Backward(all.Terminals) {
		runnerID, _ := runnerOf(terminal.TerminalID)
		on := slices.IndexFunc(runners.Runners, func(r wire.Runner) bool { return r.RunnerID == runnerID })
		wanted := terminal.TerminalID == terminalID || terminalID == "" && terminal.ExitCode == nil
		if wanted && on >= 0 && terminal.ConversationID == step.Attempt.ConversationID {
			r := runners.Runners[on]
			return terminal, workspace.Place{RunnerID: r.RunnerID, RunnerName: r.Name, Own: r.Own, Roots: r.Roots, Path: terminal.Dir}, nil
		}
	}
	return wire.Terminal{}, workspace.Place{}, wire.Refuse(http.StatusNotFound, wire.CodeTerminalGone, "this conversation has no such terminal, or its machine is offline")
}

func (s *Service) view(ctx context.Context, step gate.Step, terminalID string) (view runner.TerminalView, err error) {
	client, err := s.runner(ctx, userOf(step), terminalID)
	if err == nil {
		view, err = client.ReadTerminal(ctx, terminalID)
	}
	return view, fault(err)
}

// plan never leads to an approval card: a shell that waits for the person is the question.
func (s *Service) plan(ctx context.Context, step gate.Step, place workspace.Place, line string, t terms) (gate.Operation, error) {
	if line == "" {
		op, err := operation(place, "Open a terminal in "+place.Path, t)
		op.Instead = new(op)
		return op, err
	}
	if err := runner.CheckLine(line); err != nil {
		return gate.Operation{}, err
	}
	parts := s.workspace.PartsAt(ctx, userOf(step), place, line)
	if !place.Own && policy.Pushes(parts) {
		return gate.Operation{}, wire.Invalid("a terminal in the sandbox cannot push: use run_command")
	}
	prefill, err := operation(place, "Prefill in a terminal, for the person to run: "+line, t)
	if err != nil {
		return prefill, err
	}
	t.Enter, prefill.Command = true, line
	op, err := operation(place, "Run in a terminal: "+line, t)
	op.Command, op.Parts, op.Instead = line, parts, &prefill
	return op, err
}

func operation(place workspace.Place, description string, t terms) (gate.Operation, error) {
	payload, err := json.Marshal(t)
	return gate.Operation{
		Operation:   wire.Operation{Kind: operationKind, RunnerID: place.RunnerID, RunnerName: place.RunnerName, Directory: place.Path},
		Description: fmt.Sprintf("%s (%s)", description, place.RunnerName), OwnMachine: place.Own, Payload: payload,
	}, err
}

func (s *Service) perform(ctx context.Context, step gate.Step, effect gate.Effect, show func(wire.Block)) (gate.Outcome, error) {
	var t terms
	if err := json.Unmarshal(effect.Payload, &t); err != nil {
		return gate.Outcome{}, err
	}
	if effect.Resumed && effect.Command != "" { // A runner opens a terminal once, but types as often as it is told.
		return gate.Outcome{}, gate.ErrOutcomeUnknown
	}
	if t.Open {
		spec := runner.TerminalSpec{ID: t.TerminalID, ConversationID: step.Attempt.ConversationID, Title: t.Title, Dir: effect.Directory}
		if _, err := s.start(ctx, userOf(step), effect.RunnerID, spec); err != nil {
			return gate.Outcome{}, err
		}
	}
	before, err := s.view(ctx, step, t.TerminalID)
	if err != nil {
		return gate.Outcome{}, err
	}
	card := cardOf(before.Terminal, effect.RunnerName)
	if effect.Command == "" {
		show(card)
		return gate.Outcome{Text: fmt.Sprintf("The terminal %s is open in the conversation, in %s.", t.TerminalID, effect.Directory)}, nil
	}

	err = s.press(ctx, step, t.TerminalID, runner.TypedLine{Line: effect.Command, Dir: effect.Directory, Enter: t.Enter})
	switch {
	case err == nil && t.Enter:
		card.Ran = effect.Command
	case err == nil:
		card.Prefill = effect.Command
	}
	if t.Open || card.Prefill != "" {
		show(card)
	}
	if card.Ran == "" {
		return gate.Outcome{Text: "This needs the person's approval, so it has not run. It is typed in the terminal " + t.TerminalID +
			", and runs if they press Enter there. Tell them so, and do not run it another way."}, err
	}
	return s.result(ctx, step, effect.Command, before)
}

func (s *Service) press(ctx context.Context, step gate.Step, terminalID string, line runner.TypedLine) error {
	client, err := s.runner(ctx, userOf(step), terminalID)
	if err != nil {
		return fault(err)
	}
	if err = client.TypeInTerminal(ctx, terminalID, line); workspace.Unreachable(err) {
		return gate.ErrOutcomeUnknown
	}
	return err
}

// result waits a little for the first run of a line that began after an earlier view.
func (s *Service) result(ctx context.Context, step gate.Step, line string, before runner.TerminalView) (gate.Outcome, error) {
	id := before.Terminal.TerminalID
	typed := func(c wire.TerminalCommand) bool {
		earlier := slices.ContainsFunc(before.Commands, func(old wire.TerminalCommand) bool { return old.ID == c.ID })
		return !earlier && strings.TrimSpace(c.Command) == strings.TrimSpace(line)
	}
	var command wire.TerminalCommand
	for giveUp := time.Now().Add(resultWait); command.ExitCode == nil && time.Now().Before(giveUp) && ctx.Err() == nil; {
		time.Sleep(pollInterval)
		view, _ := s.view(ctx, step, id) // The line was run, whatever becomes of a look at it.
		if i := slices.IndexFunc(view.Commands, typed); i >= 0 {
			command = view.Commands[i]
		}
	}
	ending := "[still running in the terminal " + id + "]"
	if command.ExitCode != nil {
		ending = fmt.Sprintf("[exit code %d, in the terminal %s]", *command.ExitCode, id)
	}
	if command.Truncated {
		command.Output = "[earlier output left out]\n" + command.Output
	}
	text, err := s.redact(context.WithoutCancel(ctx), userOf(step), command.Output)
	return gate.Outcome{Text: strings.TrimSpace(text + "\n" + ending), Failed: command.ExitCode != nil && *command.ExitCode != 0}, err
}
