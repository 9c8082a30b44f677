// Package bus fans messages out to subscribers, and counts rate limits.
//
// A message reaches this node's subscribers at once, and other nodes' through
// Redis when there is one. Delivery is best effort: Postgres holds the truth, and
// a subscriber that may have missed something is told to read it again. So
// publishing never blocks or fails, and a slow subscriber stalls nobody.
package bus

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// maxBacklog is how many bytes a subscriber may leave unread before it loses them.
	maxBacklog     = 1 << 20
	spreadPerTopic = 10 * time.Millisecond
)

// Bus is one node's end of the bus.
type Bus struct {
	link   link // Nil on a single node.
	limits localLimits

	mu     sync.Mutex
	topics map[string]*topic
}

// link joins a bus to the other nodes'. Naming the driver's types here instead would
// have every package above this one compile thousands of its methods again.
type link interface {
	run(ctx context.Context)
	send(topic string, message []byte)
	// topicChanged notes that a topic gained its first or lost its last subscriber.
	// The caller holds Bus.mu.
	topicChanged(name string)
	awaitConfirmation(ctx context.Context, t *topic)
	allow(ctx context.Context, key string, limit Limit) (wait time.Duration, counted bool)
}

type topic struct {
	subscribers map[*Subscription]struct{}
	confirmed   chan struct{} // Closed once Redis forwards the topic.
}

// New returns a bus within this process.
func New() *Bus { return &Bus{topics: map[string]*topic{}} }

// Topic names a channel that belongs to one person.
func Topic(userID, name string) string { return userID + "/" + name }

// Run carries messages to and from Redis until ctx ends.
func (b *Bus) Run(ctx context.Context) {
	if b.link != nil {
		b.link.run(ctx)
	}
}

// Publish sends a message, which must not be changed afterwards.
func (b *Bus) Publish(name string, message []byte) {
	b.deliver(name, message)
	if b.link != nil {
		b.link.send(name, message)
	}
}

func (b *Bus) deliver(name string, message []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if topic := b.topics[name]; topic != nil {
		for subscriber := range topic.subscribers {
			subscriber.push(message)
		}
	}
}

// Subscribe receives what is published on the topic from now until Close.
func (b *Bus) Subscribe(ctx context.Context, name string) *Subscription {
	subscription := &Subscription{bus: b, topic: name, ready: make(chan struct{}, 1)}
	b.mu.Lock()
	subscribed := b.topics[name]
	if subscribed == nil {
		subscribed = &topic{subscribers: map[*Subscription]struct{}{}, confirmed: make(chan struct{})}
		b.topics[name] = subscribed
		b.topicChanged(name)
	}
	subscribed.subscribers[subscription] = struct{}{}
	b.mu.Unlock()

	if b.link != nil {
		b.link.awaitConfirmation(ctx, subscribed)
	}
	return subscription
}

func (b *Bus) topicChanged(name string) {
	if b.link != nil {
		b.link.topicChanged(name)
	}
}

// Subscription queues one topic's messages for one reader.
type Subscription struct {
	bus   *Bus
	topic string
	ready chan struct{}

	// Guarded by bus.mu.
	queue   [][]byte
	backlog int
	missed  bool
	reactor *Reactor // Nil if a goroutine waits on Ready.
}

// Ready receives when Take has something to return.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Take returns the queued messages in order. missed reports that others may have
// been lost, and the reader should go back to Postgres.
func (s *Subscription) Take() (messages [][]byte, missed bool) {
	s.bus.mu.Lock()
	defer s.bus.mu.Unlock()
	messages, missed = s.queue, s.missed
	s.queue, s.backlog, s.missed = nil, 0, false
	return messages, missed
}

// Close ends the subscription. It may be called more than once.
func (s *Subscription) Close() {
	b := s.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if topic := b.topics[s.topic]; topic != nil {
		if delete(topic.subscribers, s); len(topic.subscribers) == 0 {
			delete(b.topics, s.topic)
			b.topicChanged(s.topic)
		}
	}
}

func (s *Subscription) push(message []byte) {
	if s.backlog > maxBacklog {
		s.queue, s.backlog, s.missed = nil, 0, true
	}
	s.queue = append(s.queue, message)
	s.backlog += len(message) + 24 // The slice header counts, or empty messages would be free.
	s.alert(0)
}

// alert wakes a waiting goroutine at once, and a reactor after a delay.
func (s *Subscription) alert(delay time.Duration) {
	signal(s.ready)
	if s.reactor != nil {
		s.reactor.wake(delay)
	}
}

// markMissed sends a topic's readers back to Postgres. An outage does that to every
// topic at once, so reactors, which are the idle many, go over a time that grows with them.
func (b *Bus) markMissed(t *topic) {
	for subscriber := range t.subscribers {
		if !subscriber.missed {
			subscriber.missed = true
			subscriber.alert(rand.N(time.Duration(len(b.topics)) * spreadPerTopic)) //nolint:gosec // Jitter.
		}
	}
}

func signal(ready chan struct{}) {
	select {
	case ready <- struct{}{}:
	default:
	}
}
