package server_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/wire"
)

func TestANodeThatWaitsForPostgresTurnsWorkAwayAndRecovers(t *testing.T) {
	t.Parallel()
	var url string
	_, user, _ := talk(t, scripted.Echo, func(config *server.Config) {
		url = config.DatabaseURL
		config.DatabaseURL += "&pool_max_conns=4"
	})
	blocker := dbtest.Superuser(t, url)
	if _, err := blocker.Exec(t.Context(), "BEGIN; LOCK conversations"); err != nil {
		t.Fatal(err)
	}
	list := func(ctx context.Context) error {
		_, err := client.Call[any](ctx, user.Client, client.Request{Method: http.MethodGet, Path: "/conversations"})
		return err
	}
	var waiting sync.WaitGroup
	for range 12 {
		waiting.Go(func() {
			if err := list(t.Context()); err != nil {
				t.Errorf("a request that was admitted got %v", err)
			}
		})
	}
	var refusal *wire.Error
	for try := 0; refusal == nil && try < 5; try++ { // Each that gives up shows the node how long the queue is.
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		refusal, _ = errors.AsType[*wire.Error](list(ctx))
		cancel()
	}
	if refusal == nil || refusal.Status != http.StatusServiceUnavailable || refusal.RetryAfter <= 0 {
		t.Errorf("got %+v, want 503 with a time to retry", refusal)
	}
	if _, err := blocker.Exec(t.Context(), "COMMIT"); err != nil {
		t.Fatal(err)
	}
	waiting.Wait()
	for err := list(t.Context()); err != nil; err = list(t.Context()) { // The node's own work may still be in the queue.
		wantRefusal(t, err, wire.CodeUnavailable)
	}
}
