package main

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
)

const (
	repliesEach    = 5
	wordInterval   = 250 * time.Millisecond
	sampleInterval = 250 * time.Millisecond
)

// streams has one node write many slow replies at once, and watches its connections to Postgres.
type streams struct {
	replies, words int
}

func (s *streams) flags(set *pflag.FlagSet) {
	set.IntVar(&s.replies, "replies", 1000, "replies at once")
	set.IntVar(&s.words, "words", 120, "words in each, at four a second")
}

func (s *streams) run(ctx context.Context, config rig.Config, out *report) error {
	if err := positive(s.replies, s.words); err != nil {
		return err
	}
	var writing, mostWriting, completed atomic.Int64
	slow := scripted.Reply{scripted.Do(func() { raise(&mostWriting, writing.Add(1)) })}
	for i := range s.words {
		slow = append(slow, scripted.Words(i, i+1), scripted.Pause(wordInterval))
	}
	slow = append(slow, scripted.Do(func() { writing.Add(-1) }))
	r, stop, err := startRig(ctx, config, 1, func(scripted.Request) scripted.Reply { return slow })
	if err != nil {
		return err
	}
	defer stop()
	people, err := r.AddPeople(ctx, (s.replies+repliesEach-1)/repliesEach)
	if err != nil {
		return err
	}

	began, want := time.Now(), words(s.words)
	sampling, done := context.WithCancel(ctx)
	var asking sync.WaitGroup
	for i := range s.replies {
		asking.Go(func() {
			var text strings.Builder
			_, err := askAnew(ctx, people[i/repliesEach].WithToken(r.Nodes[0].Address), "hi", func(more string) { text.WriteString(more) })
			if err != nil || strings.TrimSpace(text.String()) != want {
				out.broke("reply %d has %d of %d bytes: %v", i, text.Len(), len(want), err)
				return
			}
			completed.Add(1)
		})
	}
	go func() {
		asking.Wait()
		done()
	}()

	var mostConnections, mostRSS int64
	var longest time.Duration
	for rig.Sleep(sampling, sampleInterval) == nil {
		var connections int64
		var oldest time.Duration
		if err := r.SQL.QueryRow(ctx, `SELECT count(*), coalesce(max(clock_timestamp() - xact_start), '0')
			FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name <> 'rig'`).Scan(&connections, &oldest); err != nil {
			return err
		}
		node, _ := rig.UsageOf(r.Nodes[0].PID())
		mostConnections, longest, mostRSS = max(mostConnections, connections), max(longest, oldest), max(mostRSS, node.RSS)
	}
	asking.Wait()
	out.count("Replies streaming at once", int(mostWriting.Load()))
	out.count("Replies complete", int(completed.Load()))
	out.duration("One reply's time at the model", time.Duration(s.words)*wordInterval)
	out.duration("Time for all", time.Since(began))
	out.count("Most connections to Postgres", int(mostConnections))
	out.duration("Oldest transaction seen", longest)
	out.memory("The node's most memory", mostRSS)
	return ctx.Err()
}

func raise(most *atomic.Int64, to int64) {
	for seen := most.Load(); seen < to && !most.CompareAndSwap(seen, to); seen = most.Load() { //nolint:revive // The condition does the work.
	}
}
