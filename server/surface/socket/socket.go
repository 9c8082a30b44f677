// Package socket serves Clark's WebSockets. /ws relays requests to the gateway, as
// the machine whose token opened it. Cookies count for nothing there. /terminal is the
// reverse: it carries a terminal, and only for a passkey sign-in.
package socket

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"sync"

	"clark/auth"
	"clark/server/client"
	"clark/server/platform/tally"
	"clark/server/surface/api"
	"clark/server/wire"
)

const (
	maxRelayFrame = 256 << 10
	maxInFlight   = 16
	maxRelays     = 256 // Of one person, on one node.
)

var errTooManyRelays = wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "a person can have at most %d sockets open: close some", maxRelays)

// Config is what the sockets stand on.
type Config struct {
	Log     *slog.Logger
	Auth    *auth.Service
	Gateway http.Handler
}

// Relay returns the handler of /ws.
func Relay(config Config) http.Handler {
	var open tally.Tally
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accept(config, w, r, maxRelayFrame, tokenInFirstFrame(config.Auth), func(ctx context.Context, c *conn) {
			release, ok := open.Take(c.caller.UserID, maxRelays)
			if !ok {
				c.end(errTooManyRelays)
				return
			}
			defer release()
			relay := &relay{conn: c, gateway: client.InProcess(config.Gateway, config.Log, c.token, r.RemoteAddr), slots: make(chan struct{}, maxInFlight)}
			relay.run(auth.ViaSurface(ctx, wire.OriginRelay))
		})
	})
}

type relay struct {
	*conn
	gateway    *client.Client
	slots      chan struct{} // One is held by each request in flight.
	responding sync.Mutex
}

func (r *relay) run(ctx context.Context) {
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r.send(wire.Frame{Type: wire.FrameReady, Protocol: wire.SocketProtocol})
	for {
		data, err := r.read()
		if err != nil {
			return
		}
		switch frame, err := parseFrame(data); {
		case err != nil:
			r.refuse(frame.ID, wire.CodeInvalidFrame, err.Error())
		case frame.Type == wire.FramePing:
			r.send(wire.Frame{Type: wire.FramePong, ID: frame.ID})
		case frame.Type == wire.FrameRequest:
			r.start(ctx, &requests, frame)
		default:
			r.refuse(frame.ID, wire.CodeUnknownFrame, fmt.Sprintf("the type must be request or ping, not %q", wire.Cut(frame.Type, 50)))
		}
	}
}

func (r *relay) start(ctx context.Context, requests *sync.WaitGroup, frame wire.Frame) {
	request, err := requestOf(frame)
	if err != nil {
		r.refuse(frame.ID, wire.CodeInvalidFrame, err.Error())
		return
	}
	select {
	case r.slots <- struct{}{}:
	default:
		r.refuse(frame.ID, wire.CodeTooManyRequests, fmt.Sprintf("a socket has at most %d requests in flight", maxInFlight))
		return
	}
	requests.Go(func() {
		status, body, err := r.forward(ctx, frame.ID, request)
		if err != nil {
			refusal, _ := api.Refusal(ctx, err) // The gateway has logged its own faults.
			status = refusal.Status
			body, _ = json.Marshal(refusal)
		}
		// The slot is free before the client can see the response, but not while
		// responses pile up behind a client that does not read.
		r.responding.Lock()
		defer r.responding.Unlock()
		<-r.slots
		r.send(wire.Frame{Type: wire.FrameResponse, ID: frame.ID, Status: status, Body: body})
	})
}

// forward calls the gateway, and passes on its events if it streams.
func (r *relay) forward(ctx context.Context, id json.RawMessage, request client.Request) (status int, body json.RawMessage, err error) {
	response, err := r.gateway.Send(ctx, request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	switch mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case mediaType == "application/json" || mediaType == "application/openapi+json":
		body, err = io.ReadAll(response.Body)
		return response.StatusCode, body, err
	case mediaType == "text/event-stream":
		for event, err := range client.ReadEvents(response.Body) {
			if err != nil {
				return 0, nil, err
			}
			r.send(wire.Frame{Type: wire.FrameEvent, ID: id, Event: event.Name, Data: event.Data})
		}
	case response.StatusCode != http.StatusNoContent:
		return 0, nil, wire.Refuse(http.StatusUnsupportedMediaType, wire.CodeUseHTTP, "this route does not answer with JSON: call it over HTTP")
	}
	return response.StatusCode, json.RawMessage("null"), nil
}
