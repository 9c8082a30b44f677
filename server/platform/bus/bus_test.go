package bus_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"

	"clark/server/platform/bus"
	"clark/server/platform/bus/bustest"
)

func connect(t *testing.T, redis *bustest.Redis) *bus.Bus {
	t.Helper()
	b, err := bus.Connect(t.Context(), redis.URL, "test", slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return b
}

// onEachBus runs a test with the two ends of each kind of bus.
func onEachBus(t *testing.T, test func(t *testing.T, from, to *bus.Bus)) {
	t.Helper()
	t.Run("in process", func(t *testing.T) {
		t.Parallel()
		b := bus.New()
		test(t, b, b)
	})
	t.Run("one node with Redis", func(t *testing.T) {
		t.Parallel()
		b := connect(t, bustest.Start(t))
		test(t, b, b)
	})
	t.Run("two nodes", func(t *testing.T) {
		t.Parallel()
		redis := bustest.Start(t)
		test(t, connect(t, redis), connect(t, redis))
	})
}

// subscribe returns once messages are known to arrive, which on a busy machine can
// be later than Subscribe waits.
func subscribe(t *testing.T, from, to *bus.Bus, topic string) *bus.Subscription {
	t.Helper()
	subscription := to.Subscribe(t.Context(), topic)
	t.Cleanup(subscription.Close)
	for attempt := 0; ; attempt++ {
		probe := "probe" + strconv.Itoa(attempt)
		from.Publish(topic, []byte(probe))
		if _, missed := receiveUntil(subscription, probe); !missed {
			return subscription
		}
	}
}

func receiveUntil(subscription *bus.Subscription, last string) (received []string, missed bool) {
	for !missed && !slices.Contains(received, last) {
		<-subscription.Ready()
		var messages [][]byte
		messages, missed = subscription.Take()
		for _, message := range messages {
			received = append(received, string(message))
		}
	}
	return received, missed
}

func TestMessagesArriveOnceInOrderOnTheirTopic(t *testing.T) {
	t.Parallel()
	onEachBus(t, func(t *testing.T, from, to *bus.Bus) {
		t.Helper()
		subscription := subscribe(t, from, to, "mine")
		to.Subscribe(t.Context(), "mine").Close()
		var want []string
		for i := range 500 {
			want = append(want, strconv.Itoa(i))
			from.Publish("theirs", []byte("not for this reader"))
			from.Publish("mine", []byte(want[i]))
		}
		if got, missed := receiveUntil(subscription, "499"); missed || !slices.Equal(got, want) {
			t.Errorf("received %v, missed %t", got, missed)
		}
	})
}

func TestASlowReaderIsToldAndStallsNobody(t *testing.T) {
	t.Parallel()
	onEachBus(t, func(t *testing.T, from, to *bus.Bus) {
		t.Helper()
		slow, quick := subscribe(t, from, to, "topic"), subscribe(t, from, to, "topic")
		large := string(make([]byte, 100<<10))
		for range 30 {
			from.Publish("topic", []byte(large))
			if _, missed := receiveUntil(quick, large); missed {
				t.Fatal("the quick reader missed a message")
			}
		}
		if kept, missed := slow.Take(); !missed || len(kept) > 12 {
			t.Errorf("the slow reader has %d messages, missed %t; want few, and told", len(kept), missed)
		}
	})
}

func TestLimitsAreSharedAndKeyed(t *testing.T) {
	t.Parallel()
	onEachBus(t, func(t *testing.T, one, other *bus.Bus) {
		t.Helper()
		limit := bus.Limit{PerMinute: 1, Burst: 2}
		var refused []bool
		for _, use := range []struct {
			bus *bus.Bus
			key string
		}{{one, "a"}, {other, "a"}, {one, "a"}, {other, "b"}} {
			refused = append(refused, use.bus.Allow(t.Context(), use.key, limit) > 0)
		}
		if want := []bool{false, false, true, false}; !slices.Equal(refused, want) {
			t.Errorf("refused = %v, want %v", refused, want)
		}
	})
}

func TestSubscribersAreToldOfAnOutageAndRecover(t *testing.T) {
	t.Parallel()
	redis := bustest.Start(t)
	from, to := connect(t, redis), connect(t, redis)
	subscription := subscribe(t, from, to, "topic")
	redis.Kill()
	if _, missed := receiveUntil(subscription, "nothing is sent"); !missed {
		t.Error("the reader was not told")
	}
	if limit := (bus.Limit{PerMinute: 1, Burst: 1}); to.Allow(t.Context(), "a", limit) > 0 || to.Allow(t.Context(), "a", limit) == 0 {
		t.Error("limits are not counted without Redis")
	}
	redis.Restart()
	for received := []string(nil); !slices.Contains(received, "again"); {
		from.Publish("topic", []byte("again"))
		received, _ = receiveUntil(subscription, "again")
	}
}
