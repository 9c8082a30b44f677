package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/wire"
)

const (
	warmUpTurns = 20
	soloTurns   = 100
	chunks      = 200
)

// turns measures what a server adds to a turn, against a model that answers at once.
type turns struct {
	concurrency        int
	idle, busy         time.Duration
	opencode, openclaw string

	requestBytes atomic.Int64
}

// agentServer is a running product that can be asked for a turn.
type agentServer struct {
	// turn says "hi" in a new conversation, and passes the reply's text to heard as it comes.
	turn func(ctx context.Context, worker int, heard func(string)) error
	// pids are its processes, the main one first.
	pids []int
	stop func()
}

// standing is what servers are compared by.
type standing struct {
	perSecond, firstToken, idleRSS, request float64
}

func (s *turns) flags(set *pflag.FlagSet) {
	set.IntVar(&s.concurrency, "concurrency", 16, "turns at once")
	set.DurationVar(&s.idle, "idle", 30*time.Second, "how long a server rests before its memory is read")
	set.DurationVar(&s.busy, "busy", 20*time.Second, "how long turns run at once")
	set.StringVar(&s.opencode, "opencode", "", "an opencode `program` to measure in the same run")
	set.StringVar(&s.openclaw, "openclaw", "", "an OpenClaw `program` to measure in the same run")
}

func (s *turns) run(ctx context.Context, config rig.Config, out *report) error {
	modelURL, stop, err := rig.ServeModel(ctx, func(r scripted.Request) scripted.Reply {
		s.requestBytes.Store(int64(len(r.Raw)))
		return twoHundredWords
	})
	if err := errors.Join(err, positive(s.concurrency)); err != nil {
		return err
	}
	defer stop()
	config.ModelURL, config.Nodes = modelURL, 1
	clark, err := s.measure(ctx, "Clark", out, func() (agentServer, error) { return startClark(ctx, config, s.concurrency) })
	if err != nil {
		return err
	}
	for _, peer := range []struct {
		name, program string
		start         func(ctx context.Context, program, modelURL string) (agentServer, error)
	}{{"opencode", s.opencode, startOpencode}, {"OpenClaw", s.openclaw, startOpenClaw}} {
		if peer.program == "" {
			continue
		}
		other, err := s.measure(ctx, peer.name, out, func() (agentServer, error) { return peer.start(ctx, peer.program, modelURL) })
		if err != nil {
			return fmt.Errorf("%s: %w", peer.name, err)
		}
		out.add("Turns/s, Clark ÷ "+peer.name, clark.perSecond/other.perSecond, "×")
		out.add("First token p50, "+peer.name+" ÷ Clark", other.firstToken/clark.firstToken, "×")
		out.add("Request, "+peer.name+" ÷ Clark", other.request/clark.request, "×")
		out.add("Idle memory, "+peer.name+" ÷ Clark", other.idleRSS/clark.idleRSS, "×")
	}
	return nil
}

func (s *turns) measure(ctx context.Context, name string, out *report, start func() (agentServer, error)) (standing, error) {
	server, err := start()
	if err != nil {
		return standing{}, err
	}
	defer server.stop()
	if err := rig.Sleep(ctx, s.idle); err != nil {
		return standing{}, err
	}
	idle, err := rig.UsageOf(server.pids[0])
	if err != nil {
		return standing{}, err
	}
	out.memory(name+": idle memory", idle.RSS)
	if len(server.pids) > 1 {
		all, _ := rig.UsageOf(server.pids...)
		out.memory(name+": idle memory with Postgres and Redis", all.RSS)
	}

	var firstTokens []time.Duration
	for range warmUpTurns + soloTurns {
		first, err := checkedTurn(ctx, server, 0)
		if err != nil {
			return standing{}, err
		}
		firstTokens = append(firstTokens, first)
	}
	firstTokens = firstTokens[warmUpTurns:]
	out.latency(name+": first token at concurrency 1", firstTokens)
	out.add(name+`: request for "hi"`, float64(s.requestBytes.Load()), "bytes")

	perSecond, err := s.saturate(ctx, name, server, out)
	return standing{perSecond, percentile(firstTokens, 50).Seconds(), float64(idle.RSS), float64(s.requestBytes.Load())}, err
}

func (s *turns) saturate(ctx context.Context, name string, server agentServer, out *report) (perSecond float64, err error) {
	cpu := func() (spent []time.Duration) {
		for _, pid := range server.pids {
			usage, _ := rig.UsageOf(pid)
			spent = append(spent, usage.CPU)
		}
		return spent
	}
	var (
		mu          sync.Mutex
		firstTokens []time.Duration
	)
	before, began := cpu(), time.Now()
	workers, ctx := errgroup.WithContext(ctx)
	for worker := range s.concurrency {
		workers.Go(func() error {
			for time.Since(began) < s.busy {
				first, err := checkedTurn(ctx, server, worker)
				if err != nil {
					return err
				}
				mu.Lock()
				firstTokens = append(firstTokens, first)
				mu.Unlock()
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return 0, err
	}
	perSecond = float64(len(firstTokens)) / time.Since(began).Seconds()
	at := fmt.Sprintf(" at concurrency %d", s.concurrency)
	out.add(name+": turns"+at, perSecond, "a second")
	out.latency(name+": first token"+at, firstTokens)
	for i, spent := range cpu() {
		out.duration(name+": CPU a turn"+[]string{"", " in Postgres", " in Redis"}[i], (spent-before[i])/time.Duration(max(1, len(firstTokens))))
	}
	busy, err := rig.UsageOf(server.pids...)
	out.memory(name+": memory of all its processes afterwards", busy.RSS)
	return perSecond, err
}

// words is what scripted.Words sends.
func words(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "w%03d ", i)
	}
	return strings.TrimSpace(text.String())
}

var allWords = words(chunks)

// checkedTurn returns how long the first token took, in a turn that gave every word.
func checkedTurn(ctx context.Context, server agentServer, worker int) (firstToken time.Duration, err error) {
	var text strings.Builder
	began := time.Now()
	err = server.turn(ctx, worker, func(more string) {
		if text.Len() == 0 {
			firstToken = time.Since(began)
		}
		text.WriteString(more)
	})
	if err == nil && strings.TrimSpace(text.String()) != allWords {
		err = fmt.Errorf("a reply was %q", wire.Cut(text.String(), 200))
	}
	return firstToken, err
}

// startClark gives each worker an account of its own.
func startClark(ctx context.Context, config rig.Config, workers int) (agentServer, error) {
	r, err := rig.Start(ctx, config)
	if err != nil {
		return agentServer{}, err
	}
	people, err := r.AddPeople(ctx, workers)
	if err == nil {
		err = r.RaiseRequestRate(ctx)
	}
	if err != nil {
		r.Close()
		return agentServer{}, err
	}
	return agentServer{pids: r.PIDs(), stop: r.Close, turn: func(ctx context.Context, worker int, heard func(string)) error {
		_, err := askAnew(ctx, people[worker].WithToken(r.Nodes[0].Address), "hi", heard)
		return err
	}}, nil
}

// askAnew streams the reply to the first message of a new conversation.
func askAnew(ctx context.Context, c *client.Client, text string, heard func(string)) (wire.Reply, error) {
	conversation, err := c.CreateConversation(ctx, "")
	if err != nil {
		return wire.Reply{}, err
	}
	return ask(ctx, c, conversation.ConversationID, text, heard)
}

func ask(ctx context.Context, c *client.Client, conversationID, text string, heard func(string)) (reply wire.Reply, _ error) {
	for event, err := range c.AskStream(ctx, client.Message(conversationID, text)) {
		if err != nil {
			return reply, err
		}
		switch data := event.Data.(type) {
		case wire.Delta:
			heard(data.Text)
		case wire.Reply:
			reply = data
		}
	}
	return reply, nil
}
