package workspace

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"clark/server/core/workspace/proxy"
	"clark/server/runner"
	"clark/server/wire"
)

// killTime keeps a runner that has gone silent from holding up a stop.
const killTime = 5 * time.Second

// StartOptions are what the gate allowed a command beyond running.
type StartOptions struct {
	Secrets []string // By name.
	Push    bool
}

// SandboxEnvironment returns the variables of a sandboxed command or terminal, with
// which git reaches the proxy and can commit.
func SandboxEnvironment() map[string]string {
	env := proxy.GitEnvironment()
	env["EMAIL"] = "clark@localhost" // Unlike git's own variables, this yields to a configured user.email.
	return env
}

// Start starts a command with its secrets, and in the sandbox with the proxy.
func (s *Service) Start(ctx context.Context, userID, runnerID string, command runner.Command, options StartOptions) error {
	client, err := s.Runner(ctx, userID, runnerID)
	if err != nil {
		return err
	}
	if command.Secrets, err = s.openSecrets(ctx, userID, options.Secrets); err != nil {
		return err
	}
	if runnerID == wire.SandboxRunnerID {
		env := SandboxEnvironment()
		env["GIT_TERMINAL_PROMPT"] = "0"
		maps.Copy(env, command.Env)
		command.Env, command.Network = env, true
		if options.Push {
			if err := s.AllowPush(ctx, userID, command.ID); err != nil {
				return err
			}
		}
	}
	return client.Start(ctx, command)
}

// KillAll ends the person's commands on every runner that answers, and counts them.
func (s *Service) KillAll(ctx context.Context, userID string) (int, error) {
	machines, err := s.queries(userID).Machines(ctx)
	if err != nil {
		return 0, err
	}
	ids := []string{wire.SandboxRunnerID}
	for _, machine := range machines {
		ids = append(ids, machine.RunnerID)
	}
	ctx, cancel := context.WithTimeout(ctx, killTime)
	defer cancel()
	var killed atomic.Int64
	var killing sync.WaitGroup
	for _, id := range ids {
		killing.Go(func() {
			count, err := s.client(userID, id).KillAll(ctx)
			if killed.Add(int64(count)); err != nil && wire.CodeOf(err) != wire.CodeRunnerUnavailable {
				s.log.WarnContext(ctx, "a runner did not confirm a stop", "runner", id, "error", err)
			}
		})
	}
	killing.Wait()
	return int(killed.Load()), nil
}
