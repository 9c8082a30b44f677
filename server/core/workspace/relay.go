package workspace

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"clark/server/platform/egress"
	"clark/server/platform/vault"
	"clark/server/runner"
	"clark/server/wire"
)

const (
	// RelayPath is where other nodes reach this one's links. A runner's own path follows.
	RelayPath = "/runners/relay"
	// RecheckPath is where they say that a runner's row has changed.
	RecheckPath = "/runners/recheck"

	ticketHeader = "Clark-Ticket"
	// relayedHeader tells a runner's answer from that of a node, or of something between.
	relayedHeader = "Clark-Relayed"
	ticketLife    = time.Minute
	recheckTime   = 3 * time.Second
	watchInterval = time.Second
)

var errBadTicket = wire.Refuse(http.StatusUnauthorized, wire.CodeUnauthenticated, "only this server's nodes may call this")

// ticket lets a node use one runner for one person.
type ticket struct {
	UserID, RunnerID, LinkID string
}

// relay calls other nodes.
type relay struct {
	vault     *vault.Vault
	transport *http.Transport
}

func newRelay(keys *vault.Vault) relay {
	transport := egress.Transport()
	// Upgrades need HTTP/1.
	transport.Proxy, transport.ForceAttemptHTTP2, transport.DisableCompression = nil, false, true
	return relay{keys, transport}
}

// send makes a request of the node that holds a runner's link, with a ticket for that path.
func (r relay) send(request *http.Request, to peer, userID, path string) (*http.Response, error) {
	sealed, err := r.vault.Ticket(path, ticketLife, ticket{UserID: userID, RunnerID: to.id, LinkID: to.linkID})
	if err != nil {
		return nil, err
	}
	node, err := url.Parse(to.nodeURL)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Host, request.URL.Scheme, request.URL.Host, request.URL.Path = "", node.Scheme, node.Host, path+request.URL.Path
	request.Header.Set(ticketHeader, sealed)
	return r.transport.RoundTrip(request)
}

// recheck has a runner's last node close the link if it no longer stands. Should the node
// not hear, it finds out at its next renewal, and meanwhile no new call is routed to it.
func (r relay) recheck(ctx context.Context, of peer) {
	if of.nodeURL == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recheckTime)
	defer cancel()
	request := (&http.Request{Method: http.MethodPost, URL: &url.URL{}, Header: http.Header{}, Close: true}).WithContext(ctx)
	if response, err := r.send(request, of, of.owner, RecheckPath); err == nil {
		_ = response.Body.Close()
	}
}

// ServeRecheck serves RecheckPath. A refusal is the caller's to write.
func (s *Service) ServeRecheck(w http.ResponseWriter, r *http.Request) error {
	var t ticket
	if s.vault.Redeem(RecheckPath, r.Header.Get(ticketHeader), &t) != nil {
		return errBadTicket
	}
	var links []*link
	s.mu.Lock()
	for _, l := range s.links {
		if l.peer.id == t.RunnerID && l.claimed.Load() {
			links = append(links, l)
		}
	}
	s.mu.Unlock()
	for _, l := range links {
		s.renew(r.Context(), l)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// ServeRelay serves what is under RelayPath. A refusal is the caller's to write.
func (s *Service) ServeRelay(w http.ResponseWriter, r *http.Request) (err error) {
	var t ticket
	if s.vault.Redeem(RelayPath, r.Header.Get(ticketHeader), &t) != nil {
		return errBadTicket
	}
	gone := unavailable("this node does not hold that runner's link")
	l := s.held(t.LinkID)
	if l == nil {
		return gone
	}
	if r.ContentLength != 0 {
		// A runner may refuse an upload before it has all arrived. net/http panics if it
		// then reuses the connection.
		_ = http.NewResponseController(w).EnableFullDuplex()
		w.Header().Set("Connection", "close")
	}
	(&httputil.ReverseProxy{
		Transport: l.Transport(), FlushInterval: -1, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out
			out.Host, out.URL.Scheme, out.URL.Host, out.URL.Path = "", "http", "runner", strings.TrimPrefix(out.URL.Path, RelayPath)
			out.Header.Del(ticketHeader)
			out.Header.Set(runner.UserHeader, t.UserID)
		},
		ModifyResponse: func(response *http.Response) error {
			response.Header.Set(relayedHeader, "true")
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { err = gone },
	}).ServeHTTP(w, r)
	return err
}

// transport finds a runner anew for each request, so a client outlives a reconnection
// to another node, and does not outlive a revocation.
type transport struct {
	*Service
	userID, runnerID string
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := t.find(r.Context(), t.userID, t.runnerID)
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	lost := func(cause error) error {
		if r.Context().Err() != nil {
			return cause
		}
		t.log.DebugContext(r.Context(), "a runner's answer was lost", "runner", to.id, "node", to.nodeURL, "error", cause)
		return unreachableError{unavailable("the connection to %q was lost: try again once it is back", to.name)}
	}
	response, err := t.reach(r, to)
	if err != nil {
		return nil, lost(err)
	}
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = watchedBody{response.Body, lost}
	}
	return response, nil
}

func (t transport) reach(r *http.Request, to peer) (*http.Response, error) {
	if l := t.held(to.linkID); l != nil {
		return l.Transport().RoundTrip(r)
	}
	ctx, end := context.WithCancel(r.Context())
	go t.endWhenMoved(ctx, to, end)
	response, err := t.relay.send(r.WithContext(ctx), to, t.userID, RelayPath)
	if err == nil && response.Header.Get(relayedHeader) == "" {
		_ = response.Body.Close()
		err = errors.New("it answered " + response.Status)
	}
	if err != nil && ctx.Err() == nil {
		t.log.WarnContext(ctx, "the node that holds a runner's link did not relay: check its --advertise-url", "node", to.nodeURL, "error", err)
	}
	if err != nil {
		end()
		return nil, err
	}
	socket, upgraded := response.Body.(io.ReadWriteCloser)
	if !upgraded {
		response.Body = endingBody{response.Body, nil, end}
		return response, nil
	}
	// A socket outlives the request that opened it.
	end()
	ctx, end = context.WithCancel(context.WithoutCancel(ctx))
	go t.endWhenMoved(ctx, to, func() { _ = socket.Close() })
	response.Body = endingBody{socket, socket, end}
	return response, nil
}

// endWhenMoved gives up on a node that no longer holds the link. One that is frozen or
// cut off would otherwise keep its callers waiting, since it closes nothing.
func (t transport) endWhenMoved(ctx context.Context, from peer, end func()) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// An outage of Postgres has no code, and ends nothing.
		if now, err := t.find(ctx, t.userID, t.runnerID); err == nil && now.linkID != from.linkID || wire.CodeOf(err) != "" {
			end()
			return
		}
	}
}

// endingBody ends a watch when it is closed. Only a socket has a Writer.
type endingBody struct {
	io.ReadCloser
	io.Writer
	end func()
}

func (b endingBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}

// watchedBody words a failure in the middle of an answer as one before it.
type watchedBody struct {
	io.ReadCloser
	lost func(error) error
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.lost(err)
	}
	return n, err
}
