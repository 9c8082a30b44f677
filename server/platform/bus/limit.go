package bus

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxLocalKeys bounds the memory that a flood of distinct keys can take.
const maxLocalKeys = 100_000

// Limit allows a burst, refilled at a steady rate.
type Limit struct {
	PerMinute, Burst int
}

// Allow counts one use of key. It returns zero, or how long to wait if the limit
// is spent. Without Redis each node counts for itself.
func (b *Bus) Allow(ctx context.Context, key string, limit Limit) (wait time.Duration) {
	if b.link != nil {
		if wait, counted := b.link.allow(ctx, key, limit); counted {
			return wait
		}
	}
	return b.limits.allow(key, limit)
}

// localLimits keeps two generations of keys. When the newer fills, the older is
// forgotten, which drops only keys that have not been used since.
type localLimits struct {
	mu           sync.Mutex
	newer, older map[string]*rate.Limiter
}

func (l *localLimits) allow(key string, limit Limit) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter := l.newer[key]
	if limiter == nil {
		if limiter = l.older[key]; limiter == nil {
			limiter = rate.NewLimiter(rate.Limit(limit.PerMinute)/60, limit.Burst)
		}
		if l.newer == nil || len(l.newer) >= maxLocalKeys/2 {
			l.older, l.newer = l.newer, map[string]*rate.Limiter{}
		}
		l.newer[key] = limiter
	}
	now := time.Now()
	reservation := limiter.ReserveN(now, 1)
	wait := reservation.DelayFrom(now)
	if wait > 0 {
		reservation.CancelAt(now)
	}
	return wait
}
