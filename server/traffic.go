package server

import (
	"context"
	"net/http"
	"sync"
)

// traffic is a node's requests and sockets. The HTTP server's own shutdown does not wait
// for sockets, which have left its care.
type traffic struct {
	ctx      context.Context //nolint:containedctx // It is the base of every request's.
	end      context.CancelFunc
	handling sync.RWMutex
	detached sync.WaitGroup
}

func newTraffic() *traffic {
	t := &traffic{}
	t.ctx, t.end = context.WithCancel(context.Background())
	return t
}

func (t *traffic) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.handling.RLock()
		defer t.handling.RUnlock()
		next.ServeHTTP(w, r)
	})
}

// detach lets a handler return while its socket is served on. An idle socket then holds
// neither its request nor the deep stack that signed it in.
func (t *traffic) detach(serve func(context.Context)) {
	t.detached.Go(func() { serve(t.ctx) })
}

// wait returns once nothing is being served.
func (t *traffic) wait() {
	t.handling.Lock()
	defer t.handling.Unlock()
	t.detached.Wait()
}
