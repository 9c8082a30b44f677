package server

import (
	"context"
	"errors"

	"clark/server/core/workspace"
	"clark/server/runner"
)

// startRunner brings up the node's own runner of sandboxes, and returns what it found
// when it tried one. It serves until stop, so that draining runs can finish their commands.
func startRunner(ctx context.Context, config Config, workspaces *workspace.Service) (_ runner.Info, stop func() error, err error) {
	dir := dataDir(config.DataDir)
	id, err := dir.runnerID()
	if err != nil {
		return runner.Info{}, nil, err
	}
	daemon, err := runner.New(ctx, runner.Config{StateDir: config.DataDir, Limits: config.Sandbox, Log: config.Log})
	if err != nil {
		return runner.Info{}, nil, err
	}
	unlink, err := workspaces.Host(ctx, id, daemon.Serve)
	if err != nil {
		return runner.Info{}, nil, errors.Join(err, daemon.Close())
	}
	return daemon.Info(), func() error {
		unlink()
		return daemon.Close()
	}, nil
}
