package workspace

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/runner"
	"clark/server/wire"
)

const sandboxName = "Sandbox"

// peer is a runner of either kind, as its row last described it.
type peer struct {
	id, name        string
	owner           string // Empty for a hosted runner.
	secretHash      []byte
	confirmedRoots  []string
	linkID, nodeURL string
	seenAt          *time.Time
}

func hostedPeer(row store.HostedRunner) peer {
	return peer{id: row.RunnerID, name: row.Name, secretHash: row.SecretHash, linkID: row.LinkID, nodeURL: row.NodeUrl, seenAt: row.SeenAt}
}

func machinePeer(row store.Machine) peer {
	return peer{
		id: row.RunnerID, name: row.Name, owner: row.UserID, secretHash: row.SecretHash, confirmedRoots: row.ConfirmedRoots,
		linkID: row.LinkID, nodeURL: row.NodeUrl, seenAt: row.SeenAt,
	}
}

func (p peer) online() bool { return p.linkID != "" && time.Since(*p.seenAt) < linkLife }

func (p peer) offline() *wire.Error {
	if p.owner != "" {
		return unavailable("the machine %q is offline: run clark connect on it", p.name)
	}
	return unavailable("the runner %q, which keeps this workspace, is offline: the operator can start it again", p.name)
}

func unavailable(format string, args ...any) *wire.Error {
	return wire.Conflict(wire.CodeRunnerUnavailable, format, args...)
}

// unreachableError is a refusal that may pass by itself, once the runner has linked again.
type unreachableError struct{ refusal *wire.Error }

func (e unreachableError) Error() string { return e.refusal.Error() }
func (e unreachableError) Unwrap() error { return e.refusal }

// Unreachable reports that a runner is offline, or that its answer was lost. The call
// may have taken effect, and the same client works again once the runner is back.
func Unreachable(err error) bool {
	_, ok := errors.AsType[unreachableError](err)
	return ok
}

// Runner returns a client of the person's sandbox or machine. The first use of a
// sandbox settles which hosted runner keeps it.
func (s *Service) Runner(ctx context.Context, userID, runnerID string) (*runner.Client, error) {
	if runnerID == wire.SandboxRunnerID {
		if err := s.ensureWorkspace(ctx, userID); err != nil {
			return nil, err
		}
	} else if _, err := s.find(ctx, userID, runnerID); err != nil {
		return nil, err
	}
	return s.client(userID, runnerID), nil
}

func (s *Service) client(userID, runnerID string) *runner.Client {
	return &runner.Client{UserID: userID, Transport: transport{s, userID, runnerID}}
}

// find returns the runner behind a person's name for it, if it is online.
func (s *Service) find(ctx context.Context, userID, runnerID string) (peer, error) {
	if runnerID == wire.SandboxRunnerID {
		row, err := s.queries(userID).WorkspaceRunner(ctx)
		if db.NoRows(err) {
			return peer{}, unavailable("the operator removed the runner that kept this workspace")
		} else if err != nil {
			return peer{}, err
		}
		return hostedPeer(row), sandboxFault(row)
	}
	row, err := s.queries(userID).Machine(ctx, runnerID)
	switch found := machinePeer(row); {
	case db.NoRows(err):
		return peer{}, unavailable("that machine was revoked, or never connected: clark connect joins one")
	case err == nil && !found.online():
		return peer{}, unreachableError{found.offline()}
	default:
		return found, err
	}
}

func revoked(row store.HostedRunner) bool { return !row.BuiltIn && row.SecretHash == nil }

// sandboxFault says why a hosted runner cannot serve now, if it cannot.
func sandboxFault(row store.HostedRunner) error {
	switch hosted := hostedPeer(row); {
	case revoked(row):
		return unavailable("the runner %q, which keeps this workspace, was revoked: the operator can restore or remove it with clark admin runner", row.Name)
	case !hosted.online():
		return unreachableError{hosted.offline()}
	case row.Unavailable != "":
		return unavailable("%s", row.Unavailable)
	}
	return nil
}

func (s *Service) ensureWorkspace(ctx context.Context, userID string) error {
	row, err := s.queries(userID).WorkspaceRunner(ctx)
	if db.NoRows(err) {
		err = s.change(ctx, userID, func(q *store.Queries) error {
			if row, err = s.home(ctx, q); err != nil {
				return err
			}
			return q.AssignWorkspace(ctx, row.RunnerID)
		})
	}
	if err != nil {
		return err
	}
	return sandboxFault(row)
}

// home returns the runner that keeps a person's workspace, or else one that could:
// by preference one that is linked to this node, which saves the relay.
func (s *Service) home(ctx context.Context, q *store.Queries) (store.HostedRunner, error) {
	if row, err := q.WorkspaceRunner(ctx); !db.NoRows(err) {
		return row, err
	}
	rows, err := q.HostedRunners(ctx)
	if err != nil {
		return store.HostedRunner{}, err
	}
	var near, far []store.HostedRunner
	reason := "no runner of sandboxes is connected: the operator can start the server without --no-runner, or run clark runner"
	for _, row := range rows {
		switch {
		case !hostedPeer(row).online():
		case row.Unavailable != "":
			reason = row.Unavailable
		case row.NodeUrl == s.nodeURL:
			near = append(near, row)
		default:
			far = append(far, row)
		}
	}
	for _, able := range [][]store.HostedRunner{near, far} {
		if len(able) > 0 {
			return able[rand.IntN(len(able))], nil //nolint:gosec // It only spreads the load.
		}
	}
	return store.HostedRunner{}, unavailable("%s", reason)
}

// Runners lists the caller's sandbox and machines.
func (s *Service) Runners(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Runners, error) {
	q := s.queries(caller.UserID)
	sandbox := wire.Runner{RunnerID: wire.SandboxRunnerID, Name: sandboxName, Roots: []string{runner.WorkspaceDir}, Warnings: []string{}}
	row, err := s.home(ctx, q)
	if err == nil {
		sandbox.Online, sandbox.Warnings, err = hostedPeer(row).online(), row.Warnings, sandboxFault(row)
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		sandbox.Unavailable = refusal.Message
	} else if err != nil {
		return wire.Runners{}, err
	}
	machines, err := q.Machines(ctx)
	return wire.Runners{Runners: slices.Insert(db.Map(machines, machineOf), 0, sandbox)}, err
}

func machineOf(row store.Machine) wire.Runner {
	return wire.Runner{
		RunnerID: row.RunnerID, Name: row.Name, Own: true, Online: machinePeer(row).online(), Roots: row.Roots, Hostname: row.Hostname, OS: row.Os,
		Unavailable: row.Unavailable, Warnings: row.Warnings, LastSeenAt: row.SeenAt, CreatedAt: row.CreatedAt,
	}
}

// RevokeMachine forgets a machine and its projects, and closes its link on whichever node.
func (s *Service) RevokeMachine(ctx context.Context, caller auth.Caller, in wire.RunnerRef) (wire.Removed, error) {
	if in.RunnerID == wire.SandboxRunnerID {
		return wire.Removed{}, wire.Invalid("the sandbox is not a machine, and cannot be revoked")
	}
	var machine store.Machine
	err := s.change(ctx, caller.UserID, func(q *store.Queries) (err error) {
		machine, err = q.DeleteMachine(ctx, in.RunnerID)
		return cmp.Or(db.OrNotFound(err, "machine"), q.DeleteProjectsOn(ctx, in.RunnerID))
	})
	if err != nil {
		return wire.Removed{}, err
	}
	s.relay.recheck(ctx, machinePeer(machine))
	return wire.Removed{Removed: true}, nil
}
