// Package tally limits how many of something each person holds at once on this node.
package tally

import "sync"

// Tally counts what is held, by key. The zero value is ready to use.
type Tally struct {
	mu   sync.Mutex
	held map[string]int
}

// Take counts one more for key, unless it holds most already. Call release once, if ok.
func (t *Tally) Take(key string, most int) (release func(), ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held[key] >= most {
		return nil, false
	}
	if t.held == nil {
		t.held = map[string]int{}
	}
	t.held[key]++
	return func() { t.release(key) }, true
}

func (t *Tally) release(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held[key]--; t.held[key] == 0 {
		delete(t.held, key)
	}
}
