package api

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"clark/server/wire"
)

func TestASilentStreamIsKeptAlive(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		response := httptest.NewRecorder()
		writeEvents(response, func(yield func(wire.Event, error) bool) {
			<-time.After(121 * time.Second)
			yield(wire.Event{Name: wire.EventDelta, Data: wire.Delta{Text: "a\n\nb"}}, nil)
		}, nil)
		want := strings.Repeat(": keep-alive\n\n", 8) + "event: delta\ndata: {\"text\":\"a\\n\\nb\"}\n\n"
		if got := response.Body.String(); got != want || !response.Flushed {
			t.Errorf("wrote %q, want %q, flushed", got, want)
		}
	})
}

func TestAnOperationMustDeclareItsAccess(t *testing.T) {
	t.Parallel()
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "does not declare its access") {
			t.Errorf("registering panicked with %q", message)
		}
	}()
	route(group{}, operation{method: "GET", path: "/open", id: "open"}, health)
}

func TestAStreamDropsAReaderThatTakesNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		began := time.Now()
		writeEvents(overPipe{near}, func(yield func(wire.Event, error) bool) {
			for yield(wire.Event{Name: wire.EventDelta, Data: wire.Delta{Text: "word"}}, nil) {
			}
		}, nil)
		if waited := time.Since(began); waited != writeTimeout {
			t.Errorf("dropped after %v", waited)
		}
	})
}

// overPipe is a response with no buffer between it and its reader.
type overPipe struct{ net.Conn }

// Write fails for good once it has failed, as a real response's does.
func (p overPipe) Write(data []byte) (int, error) {
	n, err := p.Conn.Write(data)
	if err != nil {
		p.Close()
	}
	return n, err
}

func (overPipe) Header() http.Header { return http.Header{} }
func (overPipe) WriteHeader(int)     {}
func (overPipe) Flush()              {}
