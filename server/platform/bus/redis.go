package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
)

const (
	// poolSize and the one subscribing connection are all that a node holds.
	poolSize       = 4
	outboxSize     = 8192
	maxPipeline    = 256
	redisTimeout   = time.Second
	confirmTimeout = 250 * time.Millisecond
	// While Redis is down, subscribers are sent to Postgres at this interval.
	retryInterval = time.Second
	pingInterval  = 5 * time.Second
)

// redisLink is a link through Redis.
type redisLink struct {
	bus     *Bus
	client  *redis.Client
	limiter *redis_rate.Limiter
	log     *slog.Logger
	prefix  string
	sender  []byte // Leads each message, so that a node skips its own.
	outbox  chan outgoing
	down    atomic.Bool

	changed     map[string]struct{} // Topics to subscribe or unsubscribe; guarded by bus.mu.
	changeReady chan struct{}
}

type outgoing struct {
	topic   string
	message []byte
}

// Connect returns a bus shared by the nodes that name the same Redis and
// namespace. Redis must answer now; later outages are ridden out.
func Connect(ctx context.Context, url, namespace string, log *slog.Logger) (*Bus, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, errors.New("the Redis URL is not of the form redis://[USER:PASSWORD@]HOST:PORT[/DB]")
	}
	options.PoolSize, options.MaxActiveConns, options.MaxRetries = poolSize, poolSize, -1
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout = redisTimeout, redisTimeout, redisTimeout
	options.DialerRetries = 1
	quietRedis()
	client := redis.NewClient(options)
	if err := client.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to Redis at %s: %w", options.Addr, err), client.Close())
	}
	b := New()
	b.link = &redisLink{
		bus: b, client: client, limiter: redis_rate.NewLimiter(client), log: log,
		prefix: "clark:" + namespace + ":", sender: []byte(rand.Text()),
		outbox: make(chan outgoing, outboxSize), changed: map[string]struct{}{}, changeReady: make(chan struct{}, 1),
	}
	return b, nil
}

// The driver's own log would repeat, unstructured, the outages that the link reports.
var quietRedis = sync.OnceFunc(func() { redis.SetLogger(silentLog{}) })

type silentLog struct{}

func (silentLog) Printf(context.Context, string, ...any) {}

func (l *redisLink) run(ctx context.Context) {
	defer l.client.Close()
	var publishing sync.WaitGroup
	defer publishing.Wait()
	publishing.Go(func() { l.publish(ctx) })
	for {
		err := l.listen(ctx)
		if ctx.Err() != nil {
			return
		}
		if !l.down.Swap(true) {
			l.log.Warn("Redis is unreachable; following Postgres until it returns", "error", err)
		}
		l.eachTopic(func(_ string, t *topic) { l.bus.markMissed(t) })
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryInterval):
		}
	}
}

func (l *redisLink) send(topic string, message []byte) {
	select {
	case l.outbox <- outgoing{topic, message}:
	default: // Readers notice the gap and refill it.
	}
}

func (l *redisLink) publish(ctx context.Context) {
	for ctx.Err() == nil || len(l.outbox) > 0 {
		pipeline := l.client.Pipeline()
		add := func(out outgoing) {
			pipeline.Publish(ctx, l.prefix+out.topic, slices.Concat(l.sender, out.message))
		}
		select {
		case <-ctx.Done():
		case out := <-l.outbox:
			add(out)
		}
		for range min(len(l.outbox), maxPipeline) {
			add(<-l.outbox)
		}
		// A node that is stopping still sends what it has, for as long as Redis takes it.
		if _, err := pipeline.Exec(context.WithoutCancel(ctx)); err != nil && ctx.Err() != nil {
			return
		}
	}
}

// listen serves one subscribing connection until it fails.
func (l *redisLink) listen(ctx context.Context) error {
	var subscribing sync.WaitGroup
	defer subscribing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pubsub := l.client.Subscribe(ctx)
	context.AfterFunc(ctx, func() { _ = pubsub.Close() })
	if err := pubsub.Ping(ctx); err != nil {
		return err
	}
	l.eachTopic(func(name string, _ *topic) { l.topicChanged(name) })
	subscribing.Go(func() {
		defer cancel()
		l.keepSubscribed(ctx, pubsub)
	})

	for pinged := true; ; {
		received, err := pubsub.ReceiveTimeout(ctx, pingInterval)
		if errors.Is(err, os.ErrDeadlineExceeded) && !pinged {
			pinged, err = true, pubsub.Ping(ctx)
		} else if err == nil {
			pinged = false
			l.receive(received)
		}
		if err != nil {
			return err
		}
	}
}

func (l *redisLink) receive(received any) {
	if l.down.Swap(false) {
		l.log.Info("Redis is reachable again")
	}
	switch received := received.(type) {
	case *redis.Message:
		if payload := []byte(received.Payload); len(payload) >= len(l.sender) && !bytes.HasPrefix(payload, l.sender) {
			l.bus.deliver(strings.TrimPrefix(received.Channel, l.prefix), payload[len(l.sender):])
		}
	case *redis.Subscription:
		if received.Kind == "subscribe" {
			l.confirm(strings.TrimPrefix(received.Channel, l.prefix))
		}
	}
}

func (l *redisLink) topicChanged(name string) {
	l.changed[name] = struct{}{}
	signal(l.changeReady)
}

func (l *redisLink) allow(ctx context.Context, key string, limit Limit) (wait time.Duration, counted bool) {
	if l.down.Load() {
		return 0, false
	}
	result, err := l.limiter.Allow(ctx, l.prefix+key, redis_rate.Limit{Rate: limit.PerMinute, Burst: limit.Burst, Period: time.Minute})
	if err != nil {
		return 0, false
	}
	return max(0, result.RetryAfter), true
}

func (l *redisLink) keepSubscribed(ctx context.Context, pubsub *redis.PubSub) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.changeReady:
		}
		var wanted, unwanted []string
		l.bus.mu.Lock()
		for name := range l.changed {
			if l.bus.topics[name] != nil {
				wanted = append(wanted, l.prefix+name)
			} else {
				unwanted = append(unwanted, l.prefix+name)
			}
		}
		clear(l.changed)
		l.bus.mu.Unlock()
		if len(wanted) > 0 && pubsub.Subscribe(ctx, wanted...) != nil ||
			len(unwanted) > 0 && pubsub.Unsubscribe(ctx, unwanted...) != nil {
			return
		}
	}
}

func (l *redisLink) awaitConfirmation(ctx context.Context, t *topic) {
	if !l.down.Load() {
		select {
		case <-t.confirmed:
			return
		case <-ctx.Done():
		case <-time.After(confirmTimeout):
		}
	}
	l.bus.mu.Lock()
	defer l.bus.mu.Unlock()
	t.release()
}

// confirm handles Redis's word that it forwards a topic. If the subscribers are no
// longer waiting for that word, there was a time when it did not.
func (l *redisLink) confirm(name string) {
	l.bus.mu.Lock()
	defer l.bus.mu.Unlock()
	if t := l.bus.topics[name]; t != nil && !t.release() {
		l.bus.markMissed(t)
	}
}

// release lets the topic's waiting subscribers go on, and reports whether any still waited.
func (t *topic) release() bool {
	select {
	case <-t.confirmed:
		return false
	default:
		close(t.confirmed)
		return true
	}
}

func (l *redisLink) eachTopic(fn func(name string, t *topic)) {
	l.bus.mu.Lock()
	defer l.bus.mu.Unlock()
	for name, t := range l.bus.topics {
		fn(name, t)
	}
}
