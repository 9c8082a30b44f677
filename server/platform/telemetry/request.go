package telemetry

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	requestIDHeader = "X-Request-Id"
	maxRequestID    = 64
	requestIDRunes  = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."
)

// Requests gives each request an id, a line in the log and its place in the metrics.
// A request is known by its route's pattern, since a path can hold a secret.
type Requests struct {
	Log     *slog.Logger
	Metrics *Metrics
	// Proxies may choose a request's id.
	Proxies []netip.Prefix
	// Quiet routes are logged at debug level while they succeed.
	Quiet []string
	// Next must hand its request, not a copy, to the ServeMux that routes it.
	Next http.Handler
}

func (o *Requests) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := o.idOf(r)
	w.Header().Set(requestIDHeader, id)
	r = r.WithContext(context.WithValue(r.Context(), requestIDKey{}, id))
	e := &exchange{ResponseWriter: w, observer: o, request: r, began: time.Now()}
	unsaid := http.StatusInternalServerError // What a panic amounts to.
	defer func() { e.report(unsaid) }()
	o.Next.ServeHTTP(e, r)
	unsaid = http.StatusOK
}

func (o *Requests) idOf(r *http.Request) string {
	if id := r.Header.Get(requestIDHeader); id != "" && len(id) <= maxRequestID && strings.Trim(id, requestIDRunes) == "" {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr)
		if slices.ContainsFunc(o.Proxies, func(proxy netip.Prefix) bool { return proxy.Contains(peer.Addr().Unmap()) }) {
			return id
		}
	}
	return rand.Text()
}

// exchange notes what a handler answers.
type exchange struct {
	http.ResponseWriter
	observer *Requests
	request  *http.Request // Nil once reported.
	began    time.Time
	status   int
	bytes    int
}

// Unwrap lets http.ResponseController set deadlines.
func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

func (e *exchange) WriteHeader(status int) {
	if e.status < http.StatusOK {
		e.status = status
	}
	e.ResponseWriter.WriteHeader(status)
}

func (e *exchange) Write(data []byte) (int, error) {
	n, err := e.ResponseWriter.Write(data)
	e.status, e.bytes = max(e.status, http.StatusOK), e.bytes+n
	return n, err
}

func (e *exchange) Flush() { _ = e.FlushError() }

func (e *exchange) FlushError() error { return http.NewResponseController(e.ResponseWriter).Flush() }

// Hijack reports the request at once, and leaves nothing of it with the socket.
func (e *exchange) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(e.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if metrics := e.observer.Metrics; metrics != nil {
		conn = &socket{Conn: conn, release: metrics.Hold("clark_sockets_open", "route", routeOf(e.request))}
	}
	e.report(http.StatusSwitchingProtocols)
	return conn, buffers, nil
}

// report writes the request's line, once. unsaid is the status if the handler gave none.
func (e *exchange) report(unsaid int) {
	r, o := e.request, e.observer
	if r == nil {
		return
	}
	e.request = nil
	route, status, took := routeOf(r), cmp.Or(e.status, unsaid), time.Since(e.began)
	o.Metrics.Count("clark_http_requests_total", 1, "route", route, "status", strconv.Itoa(status))
	o.Metrics.Time("clark_http_request_duration_seconds", took, "route", route)
	level := slog.LevelInfo
	if status < http.StatusBadRequest && slices.Contains(o.Quiet, route) {
		level = slog.LevelDebug
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	o.Log.LogAttrs(r.Context(), level, "request", slog.String("route", route), slog.Int("status", status),
		slog.Int64("ms", took.Milliseconds()), slog.Int("bytes", e.bytes), slog.String("address", address))
}

func routeOf(r *http.Request) string {
	if r.Pattern == "" || r.Pattern == "/" {
		return "unmatched"
	}
	return r.Pattern
}

// socket is counted until it is closed, which may be long after its handler has returned.
type socket struct {
	net.Conn
	closing sync.Once
	release func()
}

func (s *socket) Close() error {
	s.closing.Do(s.release)
	return s.Conn.Close()
}
