package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"clark/loadtest/rig"
)

const (
	// pauseFor is past a node's lease, and past the time for which Postgres lets it hold a lock.
	pauseFor  = 6 * time.Second
	outageFor = time.Second
	// A run that has not moved on after stuckAfter counts as stuck.
	stuckAfter = time.Minute
)

// faults keeps people talking to two nodes and a runner while those, Postgres and Redis
// fail in turn, and then compares what the people were told with what is stored.
type faults struct {
	count, people int
	seed          uint64

	rig        *rig.Rig
	runnerLink *rig.Balancer
}

// fault breaks something. It returns once Postgres is reachable, with a func that
// mends the rest and is called when the runs have moved on.
type fault struct {
	name string
	// awaited is SQL that yields a row while the fault would catch what it is meant to.
	awaited string
	inject  func(ctx context.Context, victim *rig.Node) (mend func() error, err error)
}

const (
	midReply   = "SELECT FROM drafts LIMIT 1"
	midCommand = "SELECT FROM effects JOIN runs USING (user_id, run_id) WHERE effects.status = 'begun' AND runs.status = 'running' LIMIT 1"
)

func (s *faults) flags(set *pflag.FlagSet) {
	set.IntVar(&s.count, "faults", 104, "faults to inject, taking every kind in turn")
	set.IntVar(&s.people, "people", 8, "people who talk at once")
	set.Uint64Var(&s.seed, "seed", 1, "seeds the order of faults, their victims and their timing")
}

func (s *faults) kinds() []fault {
	nothing := func() error { return nil }
	kill := func(ctx context.Context, victim *rig.Node) (func() error, error) {
		victim.End(syscall.SIGKILL)
		return func() error { return victim.Start(ctx) }, nil
	}
	pause := func(ctx context.Context, victim *rig.Node) (func() error, error) {
		victim.Signal(syscall.SIGSTOP)
		until := time.Now().Add(pauseFor)
		return func() error {
			defer victim.Signal(syscall.SIGCONT)
			return rig.Sleep(ctx, time.Until(until))
		}, nil
	}
	return []fault{
		{"kill -9 mid-reply", midReply, kill},
		{"kill -9 mid-command", midCommand, kill},
		{"pause past the lease", midReply, pause},
		{"pause the runner's node", midCommand, func(ctx context.Context, victim *rig.Node) (func() error, error) {
			var linkedTo string
			if err := s.rig.SQL.QueryRow(ctx, "SELECT node_url FROM hosted_runners WHERE name = 'rig'").Scan(&linkedTo); err != nil {
				return nil, err
			}
			for _, node := range s.rig.Nodes {
				if linkedTo == "http://"+node.Address {
					victim = node
				}
			}
			return pause(ctx, victim)
		}},
		{"restart Redis", midReply, func(ctx context.Context, _ *rig.Node) (func() error, error) {
			s.rig.Redis.End(syscall.SIGKILL)
			return func() error { return s.rig.StartRedis(ctx) }, nil
		}},
		{"crash Postgres", midCommand, func(ctx context.Context, _ *rig.Node) (func() error, error) {
			return nothing, s.rig.CrashPostgres(ctx, outageFor)
		}},
		{"cut the runner", midCommand, func(ctx context.Context, _ *rig.Node) (func() error, error) {
			s.runnerLink.Cut(true)
			defer s.runnerLink.Cut(false)
			return nothing, rig.Sleep(ctx, outageFor)
		}},
		{"roll both nodes", midCommand, func(ctx context.Context, _ *rig.Node) (func() error, error) {
			for _, node := range s.rig.Nodes {
				node.End(syscall.SIGTERM)
				if err := node.Start(ctx); err != nil {
					return nil, err
				}
			}
			return nothing, nil
		}},
	}
}

func (s *faults) run(ctx context.Context, config rig.Config, out *report) error {
	if err := positive(s.count, s.people); err != nil {
		return err
	}
	config.Env = append(config.Env, "CLARK_NO_RUNNER=true")
	r, stop, err := startRig(ctx, config, 2, obeying)
	if err != nil {
		return err
	}
	defer stop()
	s.rig = r
	if s.runnerLink, err = r.Balance(ctx); err != nil {
		return err
	}
	workspaces, err := r.StartRunner(ctx, s.runnerLink.Address)
	if err != nil {
		return err
	}
	front, err := r.Balance(ctx)
	if err != nil {
		return err
	}
	people, err := r.AddPeople(ctx, s.people)
	if err != nil {
		return err
	}

	talking, hush := context.WithCancel(ctx)
	witnesses := make([]*witness, len(people))
	var talkers sync.WaitGroup
	for i, person := range people {
		witnesses[i] = &witness{person: person, client: person.InBrowser(front.Address), out: out}
		talkers.Go(func() { witnesses[i].talk(ctx, talking.Done()) })
	}
	err = s.injectAll(ctx, out)
	hush()
	talkers.Wait()
	if err != nil {
		return err
	}
	return check(ctx, r, witnesses, workspaces, out)
}

func (s *faults) injectAll(ctx context.Context, out *report) error {
	random, kinds := rand.New(rand.NewPCG(s.seed, 0)), s.kinds() //nolint:gosec // It has to be repeatable.
	slowest := map[string]time.Duration{}
	for i := range s.count {
		if i%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind, victim := kinds[i%len(kinds)], s.rig.Nodes[random.IntN(len(s.rig.Nodes))]
		if err := rig.Sleep(ctx, time.Duration(random.Int64N(int64(time.Second)))); err != nil {
			return err
		}
		took, err := s.inject(ctx, kind, victim)
		if err != nil {
			return fmt.Errorf("fault %d, %s: %w\n%s", i+1, kind.name, err, s.rig.Nodes[0].LogTail())
		}
		slowest[kind.name] = max(slowest[kind.name], took)
	}
	out.count("Faults", s.count)
	for _, kind := range s.kinds() {
		if took, injected := slowest[kind.name]; injected {
			out.duration("Slowest recovery: "+kind.name, took)
		}
	}
	return nil
}

// inject returns how long it took, once Postgres was reachable, until each run that
// was under way had come to rest or been claimed anew.
func (s *faults) inject(ctx context.Context, kind fault, victim *rig.Node) (time.Duration, error) {
	if err := rig.Await(ctx, stuckAfter, func(ctx context.Context) error { return s.rig.SQL.QueryRow(ctx, kind.awaited).Scan() }); err != nil {
		return 0, fmt.Errorf("no work was under way: %w", err)
	}
	mend, err := kind.inject(ctx, victim)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	underWay := func(ctx context.Context) (attempts []string, err error) {
		err = s.rig.SQL.QueryRow(ctx, "SELECT array(SELECT run_id || '/' || epoch FROM runs WHERE status IN ('ready', 'running'))").Scan(&attempts)
		return attempts, err
	}
	caught, err := underWay(ctx)
	if err == nil {
		err = rig.Await(ctx, stuckAfter, func(ctx context.Context) error {
			now, err := underWay(ctx)
			if now = slices.DeleteFunc(now, func(attempt string) bool { return !slices.Contains(caught, attempt) }); len(now) > 0 {
				return fmt.Errorf("stuck: %v", now)
			}
			return err
		})
	}
	return time.Since(began), errors.Join(err, mend())
}
