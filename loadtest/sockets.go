package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
	"clark/server/wire"
)

const (
	dialsAtOnce      = 16
	approvalInterval = 50 * time.Millisecond
	approvalPatience = 10 * time.Second
)

// sockets holds dashboard tabs open on two nodes, each following a conversation, and
// times approvals from their creation to each of their owner's tabs.
type sockets struct {
	sockets, people, approvals int
	hold                       time.Duration

	dropped atomic.Int64
}

// owner is a person with open tabs.
type owner struct {
	rig.Person
	tabs int
	told chan time.Time // When a tab heard of an approval.
}

func (s *sockets) flags(set *pflag.FlagSet) {
	set.IntVar(&s.sockets, "sockets", s.sockets, "tabs to open")
	set.IntVar(&s.people, "people", s.people, "people who own them")
	set.IntVar(&s.approvals, "approvals", 400, "approvals to time")
	set.DurationVar(&s.hold, "hold", 70*time.Second, "how long the tabs rest before memory is read")
}

func (s *sockets) run(ctx context.Context, config rig.Config, out *report) error {
	if err := positive(s.sockets, s.people, s.approvals); err != nil {
		return err
	}
	r, stop, err := startRig(ctx, config, 2, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Call("run_command", `{"command":"rm -rf build"}`)}
	})
	if err != nil {
		return err
	}
	defer stop()
	people, err := r.AddPeople(ctx, min(s.people, s.sockets))
	if err != nil {
		return err
	}
	nodes := r.PIDs()[:len(r.Nodes)]
	before, err := rig.UsageOf(nodes...)
	if err != nil {
		return err
	}

	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	owners := make([]*owner, len(people))
	var dialling errgroup.Group
	dialling.SetLimit(dialsAtOnce)
	for i, person := range people {
		tabs := (s.sockets + len(people) - 1 - i) / len(people)
		owners[i] = &owner{Person: person, tabs: tabs, told: make(chan time.Time, tabs)}
		dialling.Go(func() error { return s.openTabs(ctx, r.Nodes, i, owners[i]) })
	}
	if err := dialling.Wait(); err != nil {
		return err
	}
	opened, _ := rig.UsageOf(nodes...)
	if err := rig.Sleep(ctx, s.hold); err != nil {
		return err
	}
	rested, _ := rig.UsageOf(nodes...)
	out.count("Sockets", s.sockets)
	out.memory("Both nodes' memory before", before.RSS)
	out.memory("Both nodes' memory with the sockets", rested.RSS)
	out.add("Memory of a socket", float64(rested.RSS-before.RSS)/1000/float64(s.sockets), "KB")
	out.add("Both nodes' CPU at rest", 100*(rested.CPU-opened.CPU).Seconds()/s.hold.Seconds(), "% of a core")

	var delays []time.Duration
	for i := range s.approvals {
		more, err := timeApproval(ctx, r.Nodes[i%len(r.Nodes)], owners[i%len(owners)])
		if err := errors.Join(err, rig.Sleep(ctx, approvalInterval)); err != nil {
			return err
		}
		delays = append(delays, more...)
	}
	out.latency("From an approval to each of its owner's tabs", delays)
	if out.count("Sockets dropped", int(s.dropped.Load())); s.dropped.Load() > 0 {
		out.broke("sockets were dropped")
	}
	return nil
}

func (s *sockets) openTabs(ctx context.Context, nodes []*rig.Node, firstNode int, o *owner) error {
	conversation, err := o.InBrowser(nodes[0].Address).CreateConversation(ctx, "")
	if err != nil {
		return err
	}
	for i := range o.tabs {
		browser := o.InBrowser(nodes[(firstNode+i)%len(nodes)].Address)
		conn, _, err := websocket.Dial(ctx, browser.URL+"/app/live", &websocket.DialOptions{HTTPClient: browser.HTTP}) //nolint:bodyclose // The library owns it.
		if err != nil {
			return err
		}
		conn.SetReadLimit(-1)
		if err := conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"watch","conversationId":%q}`, conversation.ConversationID)); err != nil {
			return err
		}
		for frame := []byte{}; !bytes.HasPrefix(frame, []byte(`{"type":"timeline"`)); {
			if _, frame, err = conn.Read(ctx); err != nil {
				return err
			}
		}
		go s.listen(ctx, conn, o)
	}
	return nil
}

func (s *sockets) listen(ctx context.Context, conn *websocket.Conn, o *owner) {
	for {
		_, frame, err := conn.Read(ctx)
		if err != nil {
			s.dropped.Add(1)
			return
		}
		if bytes.HasPrefix(frame, []byte(`{"type":"inbox"`)) && bytes.Contains(frame, []byte(`"notifications"`)) {
			o.told <- time.Now()
		}
	}
}

// timeApproval counts from the start of the transaction that stores the approval.
func timeApproval(ctx context.Context, node *rig.Node, o *owner) (delays []time.Duration, _ error) {
	reply, err := askAnew(ctx, o.WithToken(node.Address), "Clean up", func(string) {})
	if err != nil {
		return nil, err
	}
	card, ok := lastCard(reply, wire.BlockApproval)
	if !ok {
		return nil, fmt.Errorf("no approval was asked for: %s", reply.Text())
	}
	for range o.tabs {
		select {
		case at := <-o.told:
			delays = append(delays, at.Sub(card.CreatedAt))
		case <-time.After(approvalPatience):
			return nil, errors.New("a tab never heard of an approval")
		}
	}
	return delays, nil
}

func lastCard(reply wire.Reply, blockType wire.BlockType) (card wire.Block, found bool) {
	for _, message := range reply.Timeline.Messages {
		for _, block := range message.Blocks {
			if message.TaskID == reply.TaskID && block.Type == blockType {
				card, found = block, true
			}
		}
	}
	return card, found
}
