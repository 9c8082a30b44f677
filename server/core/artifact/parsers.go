package artifact

import (
	"context"
	"sync"
)

// maxParsers bounds the memory that a node's child processes take together.
const maxParsers = 3

// parsers gives each person one turn at a time, so that nobody's slow files hold up everyone's.
type parsers struct {
	slots chan struct{}
	busy  sync.Map // By person, a channel that is closed when their turn ends.
}

func newParsers() *parsers { return &parsers{slots: make(chan struct{}, maxParsers)} }

func (p *parsers) run(ctx context.Context, userID string, parse func() error) error {
	done := make(chan struct{})
	for {
		earlier, taken := p.busy.LoadOrStore(userID, done)
		if !taken {
			break
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer close(done)
	defer p.busy.Delete(userID)
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
		return parse()
	case <-ctx.Done():
		return ctx.Err()
	}
}
