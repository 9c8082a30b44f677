package terminal

import (
	"cmp"
	"context"
	"slices"

	"clark/auth"
	"clark/server/core/agent"
	"clark/server/wire"
)

const (
	progressEntries   = 20
	shownCommandChars = 300
)

// Progress lists what goes on in and beside one of the caller's terminals.
func (s *Service) Progress(ctx context.Context, caller auth.Caller, in wire.TerminalRef) (wire.TerminalProgress, error) {
	commands, err := s.commands(ctx, caller.UserID, in.TerminalID)
	if err != nil {
		return wire.TerminalProgress{}, orNotFound(err)
	}
	all, listErr := s.List(ctx, caller, wire.None{})
	others := slices.DeleteFunc(all.Terminals, func(t wire.Terminal) bool { return t.TerminalID == in.TerminalID || t.ExitCode != nil })
	slices.Reverse(others)
	tasks, tasksErr := s.runs.List(ctx, caller, wire.ListTasks{Page: wire.Page{Limit: progressEntries}, Kind: agent.BackgroundKind, Status: "active"})
	return wire.TerminalProgress{Others: others, Commands: commands, Tasks: tasks.Tasks}, cmp.Or(listErr, tasksErr)
}

// commands merges a terminal's latest commands with those that Clark ran on its runner.
func (s *Service) commands(ctx context.Context, userID, terminalID string) ([]wire.TerminalCommand, error) {
	client, err := s.runner(ctx, userID, terminalID)
	if err != nil {
		return nil, err
	}
	view, err := client.ReadTerminal(ctx, terminalID)
	if err != nil {
		return nil, err
	}
	processes, err := client.Processes(ctx)
	commands := view.Commands
	for _, process := range processes {
		command := wire.TerminalCommand{ID: process.ID, Command: process.Line, StartedAt: process.Started}
		if process.Exit != nil {
			command.ExitCode = &process.Exit.Code
		}
		commands = append(commands, command)
	}
	slices.SortFunc(commands, func(a, b wire.TerminalCommand) int { return b.StartedAt.Compare(a.StartedAt) })
	commands = commands[:min(len(commands), progressEntries)]
	for i := range commands {
		commands[i].Command, commands[i].Output = wire.Cut(commands[i].Command, shownCommandChars), ""
	}
	return commands, err
}
