// Package server wires Clark together, and starts and stops a node.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"clark/server/platform/bus"
	"clark/server/runner"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	maxHeader     = 64 << 10
	// farewell is how long requests get to take their last event once the runs have left.
	farewell = 250 * time.Millisecond
)

// Started describes a node that has begun to serve.
type Started struct {
	Address  string // Where it listens.
	Origin   string // The public URL.
	EnrolURL string // Set while the operator has no passkey.
	// MetricsAddress is where metrics are served, if they are.
	MetricsAddress string
	// Sandbox is what the built-in runner found when it tried one.
	Sandbox runner.Info
}

// Serve runs a node until ctx ends, and calls started once it answers requests.
func Serve(ctx context.Context, config Config, started func(Started)) (err error) {
	config = config.withDefaults()
	dir := dataDir(config.DataDir)
	unlock, err := dir.lock()
	if err != nil {
		return err
	}
	s := &stores{closers: []func() error{unlock}}
	defer func() { err = errors.Join(err, s.close()) }()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	defer listener.Close()
	info := Started{Address: listener.Addr().String()}
	if info.Origin, err = config.origin(info.Address); err != nil {
		return err
	}
	if config.AdvertiseURL, err = config.advertiseURL(info.Address); err != nil {
		return err
	}
	if err := s.openOrCreate(ctx, config); err != nil {
		return err
	}
	messages, stopBus, err := startBus(ctx, config, s.installation.ID)
	if err != nil {
		return err
	}
	defer stopBus()

	group, ctx := errgroup.WithContext(ctx)
	n, err := assemble(config, s, messages, info.Origin, ctx.Done())
	if err != nil {
		return err
	}
	defer n.workspaces.Close()
	defer n.searches.Close()
	defer n.planner.Close()
	defer n.decisions.Close()
	n.observe()
	var stopMetrics func()
	if info.MetricsAddress, stopMetrics, err = serveMetrics(ctx, config); err != nil {
		return err
	}
	defer stopMetrics()
	stopUpkeep, err := n.caretaker.Start(ctx, config.Log)
	if err != nil {
		return err
	}
	defer stopUpkeep()
	if !config.NoRunner {
		var stopRunner func() error
		if info.Sandbox, stopRunner, err = startRunner(ctx, config, n.workspaces); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stopRunner()) }()
	}
	defer n.connectors.Close()
	defer n.routines.Close()
	defer n.ownData.Close()
	if info.EnrolURL, err = n.accounts.EnsureOperator(ctx, dir.saveIdentity); err != nil {
		return err
	}
	if err := dir.write(addressFile, []byte(info.Origin+"\n")); err != nil {
		return err
	}
	if s.postgres != nil {
		group.Go(func() error {
			select {
			case <-ctx.Done():
				return nil
			case <-s.postgres.Exited():
				return fmt.Errorf("the private Postgres exited: see the log in %s", dir.path(postgresDir))
			}
		})
	}
	n.run(ctx, group, listener, config.Log, func() { started(info) })
	return group.Wait()
}

// startBus keeps the bus running until stop, so that draining runs can still publish.
func startBus(ctx context.Context, config Config, namespace string) (_ *bus.Bus, stop func(), err error) {
	messages := bus.New()
	if config.RedisURL != "" {
		if messages, err = bus.Connect(ctx, config.RedisURL, namespace, config.Log); err != nil {
			return nil, nil, err
		}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { messages.Run(ctx) })
	return messages, func() {
		cancel()
		running.Wait()
	}, nil
}

// run serves until ctx ends. Then runs drain while their readers still listen, and
// only after that are the remaining requests and sockets ended.
func (n *node) run(ctx context.Context, group *errgroup.Group, listener net.Listener, log *slog.Logger, started func()) {
	web := &http.Server{
		Handler:           n.traffic.count(n.handler),
		BaseContext:       func(net.Listener) context.Context { return n.traffic.ctx },
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeader,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	group.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		n.administration.Watch(ctx)
		return nil
	})
	group.Go(func() error {
		n.routines.LearnInBackground(ctx)
		return nil
	})
	group.Go(func() error {
		n.schedules.Run(ctx, n.config.ScheduleTicks)
		return nil
	})
	group.Go(func() error {
		n.pushes.Run(ctx)
		return nil
	})
	group.Go(func() error {
		err := n.runs.Run(ctx, n.kinds, started)
		for range 2 { // First for requests to end by themselves, then for them to say why they could not.
			wait, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
			_ = web.Shutdown(wait)
			cancel()
			n.traffic.end()
		}
		_ = web.Close()
		n.traffic.wait()
		return err
	})
}
