// Package terminal puts a shell in the conversation, in the person's sandbox or on
// their own machine. Nothing is stored here: a runner keeps each terminal with its
// replay, and a terminal's id names that runner, so any node can reach it.
package terminal

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/chat"
	"clark/server/core/gate"
	"clark/server/core/run"
	"clark/server/core/workspace"
	"clark/server/platform/redact"
	"clark/server/runner"
	"clark/server/wire"
)

// listTime keeps a runner that has gone silent from holding up a list.
const listTime = 5 * time.Second

// Config is what the service stands on.
type Config struct {
	DB        *db.DB
	Chat      *chat.Service
	Gate      *gate.Gate
	Runs      *run.Engine
	Workspace *workspace.Service
}

// Service opens terminals and finds them again.
type Service struct {
	db        *db.DB
	chat      *chat.Service
	gate      *gate.Gate
	runs      *run.Engine
	workspace *workspace.Service
}

// New returns the service.
func New(config Config) *Service {
	return &Service{db: config.DB, chat: config.Chat, gate: config.Gate, runs: config.Runs, workspace: config.Workspace}
}

func newID(runnerID string) string { return db.NewID("term") + "-" + runnerID }

func runnerOf(terminalID string) (runnerID string, ok bool) {
	id, runnerID, _ := strings.Cut(terminalID, "-")
	return runnerID, db.ValidID(id) && (runnerID == wire.SandboxRunnerID || db.ValidID(runnerID))
}

// Open starts a shell for the person, and adds its card to a conversation if one is named.
func (s *Service) Open(ctx context.Context, caller auth.Caller, in wire.OpenTerminal) (wire.OpenedTerminal, error) {
	asked := in.Body
	if asked.ConversationID != "" {
		if _, err := s.chat.Get(ctx, caller, wire.ConversationRef{ConversationID: asked.ConversationID}); err != nil {
			return wire.OpenedTerminal{}, err
		}
	}
	place, err := s.workspace.Locate(ctx, caller.UserID, asked.Cwd)
	if err != nil {
		return wire.OpenedTerminal{}, err
	}
	terminal, err := s.start(ctx, caller.UserID, place.RunnerID, runner.TerminalSpec{
		ID: newID(place.RunnerID), ConversationID: asked.ConversationID, Title: asked.Title, Dir: place.Path, Cols: asked.Cols, Rows: asked.Rows,
	})
	opened := wire.OpenedTerminal{Terminal: terminal, Card: cardOf(terminal, place.RunnerName)}
	if err != nil || asked.ConversationID == "" {
		return opened, err
	}
	return opened, s.db.LockedTx(ctx, caller.UserID, asked.ConversationID, func(tx *db.Tx) error {
		return s.chat.AddCard(ctx, tx, asked.ConversationID, "", opened.Card)
	})
}

func (s *Service) start(ctx context.Context, userID, runnerID string, spec runner.TerminalSpec) (terminal wire.Terminal, err error) {
	if runnerID == wire.SandboxRunnerID {
		spec.Env, spec.Network = workspace.SandboxEnvironment(), true
	}
	client, err := s.workspace.Runner(ctx, userID, runnerID)
	if err == nil {
		terminal, err = client.OpenTerminal(ctx, spec)
	}
	if refusal, ok := errors.AsType[*wire.Error](fault(err)); ok && refusal.Code == wire.CodeRunnerUnavailable {
		return terminal, wire.Conflict(wire.CodeTerminalUnavailable, "%s", refusal.Message)
	}
	return terminal, err
}

func cardOf(terminal wire.Terminal, runnerName string) wire.Block {
	return wire.Block{
		Type: wire.BlockTerminal, Owner: "host", CardID: db.NewID("card"), TerminalID: terminal.TerminalID,
		Title: terminal.Title, Cwd: terminal.Dir, Detail: runnerName, CreatedAt: time.Now().UTC(),
	}
}

// List returns the caller's terminals on every runner that answers.
func (s *Service) List(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Terminals, error) {
	all, err := s.workspace.Runners(ctx, caller, wire.None{})
	if err != nil {
		return wire.Terminals{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, listTime)
	defer cancel()
	lists := make([][]wire.Terminal, len(all.Runners))
	var asking sync.WaitGroup
	for i, r := range all.Runners {
		asking.Go(func() {
			if client, err := s.workspace.Runner(ctx, caller.UserID, r.RunnerID); err == nil {
				lists[i], _ = client.Terminals(ctx) // A runner that is away has none to show.
			}
		})
	}
	asking.Wait()
	terminals := append([]wire.Terminal{}, slices.Concat(lists...)...)
	slices.SortFunc(terminals, func(a, b wire.Terminal) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return wire.Terminals{Terminals: terminals}, nil
}

// Kill ends a terminal's shell, with all that runs in it.
func (s *Service) Kill(ctx context.Context, caller auth.Caller, in wire.TerminalRef) (wire.KilledTerminal, error) {
	client, err := s.runner(ctx, caller.UserID, in.TerminalID)
	if err == nil {
		err = client.KillTerminal(ctx, in.TerminalID)
	}
	return wire.KilledTerminal{Killed: true}, orNotFound(err)
}

// Attach opens a connection to one of the caller's terminals. wire.CodeTerminalGone is
// final, whereas after wire.CodeRunnerUnavailable the terminal may come back.
func (s *Service) Attach(ctx context.Context, caller auth.Caller, terminalID string) (*runner.TerminalConn, error) {
	client, err := s.runner(ctx, caller.UserID, terminalID)
	if err != nil {
		return nil, fault(err)
	}
	conn, err := client.AttachTerminal(ctx, terminalID)
	return conn, fault(err)
}

// Redact hides the caller's secrets, and whatever looks like a credential, in a terminal's text.
func (s *Service) Redact(ctx context.Context, caller auth.Caller, in wire.RedactTerminalText) (wire.TerminalText, error) {
	text, err := s.redact(ctx, caller.UserID, in.Body.Text)
	return wire.TerminalText{Text: text}, err
}

func (s *Service) redact(ctx context.Context, userID, text string) (string, error) {
	text, err := s.workspace.Mask(ctx, userID, text)
	return redact.Credentials(text), err
}

// runner returns a client of the runner that keeps a terminal.
func (s *Service) runner(ctx context.Context, userID, terminalID string) (*runner.Client, error) {
	gone := wire.Refuse(http.StatusNotFound, wire.CodeTerminalGone, "there is no such terminal: open a new one")
	runnerID, ok := runnerOf(terminalID)
	if !ok {
		return nil, gone
	}
	client, err := s.workspace.Runner(ctx, userID, runnerID)
	switch refusal, refused := errors.AsType[*wire.Error](err); {
	case !refused || workspace.Unreachable(err):
		return client, err
	case runnerID == wire.SandboxRunnerID:
		return nil, wire.Conflict(wire.CodeTerminalUnavailable, "%s", refusal.Message)
	default: // The machine was revoked, or is another person's.
		return nil, gone
	}
}

// fault words the loss of a runner as a refusal.
func fault(err error) error {
	if workspace.Unreachable(err) && wire.CodeOf(err) == "" {
		return wire.Refuse(http.StatusServiceUnavailable, wire.CodeRunnerUnavailable, "the connection to the terminal's machine broke")
	}
	return err
}

func orNotFound(err error) error {
	if wire.CodeOf(err) == wire.CodeTerminalGone {
		return wire.NotFound("terminal")
	}
	return fault(err)
}
