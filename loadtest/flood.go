package main

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
	"clark/server/wire"
)

// floodPause keeps a refused flooder from simply spending the machine that it shares with the node.
const floodPause = 100 * time.Millisecond

// flood times one person's turns, alone and while another sends all that they can.
type flood struct {
	connections int
}

func (s *flood) flags(set *pflag.FlagSet) {
	set.IntVar(&s.connections, "connections", 200, "connections of the person who floods, each ignoring Retry-After")
}

func (s *flood) run(ctx context.Context, config rig.Config, out *report) error {
	r, stop, err := startRig(ctx, config, 1, func(scripted.Request) scripted.Reply { return twoHundredWords })
	if err != nil {
		return err
	}
	defer stop()
	people, err := r.AddPeople(ctx, 2)
	if err := errors.Join(err, positive(s.connections)); err != nil {
		return err
	}
	quiet, loud := people[0].WithToken(r.Nodes[0].Address), people[1].WithToken(r.Nodes[0].Address)
	timeTurns := func(when string) error {
		var turns []time.Duration
		for range soloTurns {
			began := time.Now()
			if _, err := askAnew(ctx, quiet, "hi", func(string) {}); err != nil {
				return err
			}
			turns = append(turns, time.Since(began))
			_ = rig.Sleep(ctx, floodPause)
		}
		out.latency("The other person's turn, "+when, turns)
		return nil
	}
	if err := timeTurns("alone"); err != nil {
		return err
	}

	flooding, end := context.WithCancel(ctx)
	var served, refused atomic.Int64
	var flooders sync.WaitGroup
	for range s.connections {
		flooders.Go(func() {
			for flooding.Err() == nil {
				_, err := askAnew(flooding, loud, "hi", func(string) {})
				switch refusal, _ := errors.AsType[*wire.Error](err); {
				case err == nil:
					served.Add(1)
				case refusal != nil && refusal.RetryAfter > 0 && (refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusServiceUnavailable):
					refused.Add(1)
					_ = rig.Sleep(flooding, floodPause)
				case flooding.Err() == nil:
					out.broke("the flood got %v", err)
					return
				}
			}
		})
	}
	err = timeTurns("in the flood")
	end()
	flooders.Wait()
	out.count("The flood's turns that were served", int(served.Load()))
	out.count("The flood's requests refused with a time to retry", int(refused.Load()))
	return err
}
