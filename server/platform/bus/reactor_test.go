package bus_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"clark/server/platform/bus"
)

func TestAReactorStepsOnNewsAndOnSilenceButNeverTwiceAtOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { // Its clock is not the real one.
		b, began := bus.New(), time.Now()
		news := b.Subscribe(t.Context(), "topic")
		defer news.Close()
		b.Publish("topic", []byte("early"))
		var steps []string
		reactor := bus.React(time.Hour, func() time.Duration {
			messages, _ := news.Take()
			steps = append(steps, fmt.Sprintf("%v%s", time.Since(began), messages))
			time.Sleep(2 * time.Second)
			return time.Minute
		}, news)
		time.Sleep(time.Second)
		b.Publish("topic", []byte("a"))
		b.Publish("topic", []byte("b"))
		time.Sleep(90 * time.Second)
		reactor.Stop()
		b.Publish("topic", []byte("late"))
		time.Sleep(time.Hour)
		if got, want := fmt.Sprint(steps), "[0s[early] 2s[a b] 1m4s[]]"; got != want {
			t.Errorf("the steps were %s, want %s", got, want)
		}
	})
}
