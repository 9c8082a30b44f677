package script

import (
	"context"
	"net/http"
	"sync"
	"time"

	"clark/server/platform/sandbox"
	"clark/server/wire"
)

const (
	// These bound the memory of a node's children, and one person's share of them.
	maxChildren     = 8
	maxChildrenEach = 2
	maxWait         = 30 * time.Second
	// spareLife is how long a child that was started ahead waits for a program.
	spareLife = 5 * time.Minute
	// maxSpares start side by side, so runs that come back to back each wait for half a start.
	maxSpares = 2
)

// Pool runs programs. After each it keeps unused children ready for a while, since
// starting one takes longer than most routines do. No child is ever used twice.
type Pool struct {
	slots    chan struct{}
	children sync.WaitGroup

	mu     sync.Mutex
	shares map[string]*share
	spares []spare // The oldest first.
	closed bool
}

// spare is a child that was started ahead, and the timer that ends it.
type spare struct {
	child  *sandbox.Child
	expiry *time.Timer
}

// share is one person's slots, kept while any of their programs runs or waits.
type share struct {
	slots chan struct{}
	users int
}

// NewPool returns a pool that has no child yet.
func NewPool() *Pool {
	return &Pool{slots: make(chan struct{}, maxChildren), shares: map[string]*share{}}
}

// Run runs a person's program. An error is never the program's doing.
func (p *Pool) Run(ctx context.Context, userID string, program Program, host Host) (Result, error) {
	own, leave := p.shareOf(userID)
	defer leave()
	patience := time.NewTimer(maxWait)
	defer patience.Stop()
	for _, slots := range []chan struct{}{own, p.slots} {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return Result{}, ctx.Err()
		case <-patience.C:
			return Result{}, wire.Refuse(http.StatusTooManyRequests, wire.CodeRateLimited,
				"a person runs %d routines at once, and this one waited %v for its turn", maxChildrenEach, maxWait).After(time.Second)
		}
	}
	child, err := p.take()
	if err != nil {
		return Result{}, err
	}
	defer child.Kill()
	return converse(ctx, child, program, host)
}

func (p *Pool) shareOf(userID string) (slots chan struct{}, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shares[userID]
	if s == nil {
		s = &share{slots: make(chan struct{}, maxChildrenEach)}
		p.shares[userID] = s
	}
	s.users++
	return s.slots, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.users--; s.users == 0 {
			delete(p.shares, userID)
		}
	}
}

// take returns a spare or a new child, and starts the next spares.
func (p *Pool) take() (child *sandbox.Child, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable, "this node is stopping").After(time.Second)
	}
	for ; child == nil && len(p.spares) > 0; p.spares = p.spares[1:] {
		if oldest := p.spares[0]; oldest.expiry.Stop() && !oldest.child.Ended() {
			child = oldest.child
		} else {
			oldest.child.Kill()
		}
	}
	if child == nil {
		if child, err = p.start(); err != nil {
			return nil, err
		}
	}
	for range maxSpares - len(p.spares) {
		if next, err := p.start(); err == nil { // Without one, a later run starts its own.
			p.spares = append(p.spares, spare{next, time.AfterFunc(spareLife, next.Kill)})
		}
	}
	return child, nil
}

func (p *Pool) start() (*sandbox.Child, error) {
	child, err := job.Start()
	if err == nil {
		p.children.Go(func() { _ = child.Wait() })
	}
	return child, err
}

// Close refuses further programs, and waits for every child to end.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, unused := range p.spares {
		unused.expiry.Stop()
		unused.child.Kill()
	}
	p.spares = nil
	p.mu.Unlock()
	p.children.Wait()
}
