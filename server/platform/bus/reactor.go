package bus

import (
	"sync"
	"time"
)

// Reactor runs a step whenever a subscription is ready, and otherwise when the
// patience that the step last returned has passed. Steps never overlap, and no
// goroutine waits between them, so an idle reader costs little more than a timer.
type Reactor struct {
	step    func() (patience time.Duration)
	running sync.WaitGroup

	mu            sync.Mutex
	timer         *time.Timer
	due           time.Time // Zero from the start of a step until something asks for the next.
	busy, stopped bool
}

// React runs step after first, and from then on as a Reactor does, until Stop. The
// step must Take from the subscriptions, which are closed by whoever made them.
func React(first time.Duration, step func() (patience time.Duration), subscriptions ...*Subscription) *Reactor {
	r := &Reactor{step: step, due: time.Now().Add(first)}
	r.mu.Lock()
	r.timer = time.AfterFunc(first, r.run)
	r.mu.Unlock()
	for _, s := range subscriptions {
		s.bus.mu.Lock()
		if s.reactor = r; len(s.queue) > 0 || s.missed {
			r.wake(0)
		}
		s.bus.mu.Unlock()
	}
	return r
}

// Stop waits for a step that is running, and lets no other begin. A step must not call it.
func (r *Reactor) Stop() {
	r.mu.Lock()
	r.stopped = true
	r.timer.Stop()
	r.mu.Unlock()
	r.running.Wait()
}

// wake asks for a step no later than after a delay.
func (r *Reactor) wake(delay time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.schedule(delay)
}

func (r *Reactor) schedule(delay time.Duration) {
	if due := time.Now().Add(delay); r.due.IsZero() || due.Before(r.due) {
		r.due = due
	}
	if !r.busy && !r.stopped {
		r.timer.Reset(time.Until(r.due))
	}
}

func (r *Reactor) run() {
	r.mu.Lock()
	if r.busy || r.stopped {
		r.mu.Unlock()
		return
	}
	r.busy, r.due = true, time.Time{}
	r.running.Add(1)
	r.mu.Unlock()
	defer r.running.Done()

	patience := r.step()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy = false
	r.schedule(patience)
}
