// Package proxy is a sandbox's only way out: an HTTP proxy to the hosts that its
// person allowed, which also signs git's requests with tokens that the sandbox never holds.
package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"clark/server/platform/egress"
	"clark/server/wire"
)

// The bounds of one connection.
const (
	maxTime    = time.Hour
	maxSilence = 5 * time.Minute
	maxBytes   = 4 << 30 // In each direction.
	maxHeader  = 64 << 10
	headerTime = 30 * time.Second
)

// Rules answer for one process. Each records what it refuses before it returns.
type Rules interface {
	// Reach reports whether the host is allowed, and returns the git token for
	// origin if there is one.
	Reach(ctx context.Context, host Host, origin string) (Token, bool, error)
	// Push reports whether the process may push.
	Push(ctx context.Context) (bool, error)
}

// Proxy serves the connections of sandboxed processes.
type Proxy struct {
	guard     egress.Guard
	log       *slog.Logger
	transport *http.Transport
}

// New returns a proxy that dials through guard.
func New(guard egress.Guard, log *slog.Logger) *Proxy {
	transport := egress.Transport()
	transport.DialContext, transport.Proxy, transport.DisableCompression = guard.Dial, nil, true
	return &Proxy{guard: guard, log: log, transport: transport}
}

// Close drops the connections that are kept for reuse.
func (p *Proxy) Close() { p.transport.CloseIdleConnections() }

// Serve speaks the proxy protocol on conn until it or ctx ends, and closes it.
func (p *Proxy) Serve(ctx context.Context, conn net.Conn, rules Rules) {
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer conn.Close()

	only := &oneConn{conn: conn, served: make(chan struct{})}
	server := &http.Server{
		ReadHeaderTimeout: headerTime, IdleTimeout: headerTime, MaxHeaderBytes: maxHeader,
		ErrorLog:    slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				only.finish()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serve := p.forward
			if r.Method == http.MethodConnect {
				serve = func(w http.ResponseWriter, r *http.Request, rules Rules) error {
					return p.tunnel(w, r, rules, only.finish)
				}
			}
			if err := serve(w, r, rules); err != nil {
				p.refuse(w, r, err)
			}
		}),
	}
	_ = server.Serve(only)
}

// oneConn is a listener of one connection, which ends once that has been served.
type oneConn struct {
	conn     net.Conn
	accepted bool
	served   chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.conn, nil
	}
	<-l.served
	return nil, net.ErrClosed
}

func (l *oneConn) finish()        { close(l.served) }
func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }

func (p *Proxy) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok {
		refusal = wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable, "the allowed hosts could not be read: try again")
		if r.Context().Err() == nil {
			p.log.ErrorContext(r.Context(), "the sandbox's proxy failed", "error", err)
		}
	}
	http.Error(w, "Clark's proxy: "+refusal.Message+".", refusal.Status)
}

// admit returns the token for a target that the rules allow.
func admit(ctx context.Context, rules Rules, target *url.URL) (Token, error) {
	address := target.Scheme + "://" + target.Host
	host, err := ParseHost(address)
	origin, originErr := egress.Origin(address)
	if err != nil || originErr != nil || host.Wild() {
		return Token{}, wire.Invalid("the request names no http or https host")
	}
	token, allowed, err := rules.Reach(ctx, host, origin)
	if err == nil && !allowed {
		err = wire.Forbidden(wire.CodeAddressNotAllowed, "%s is not among the hosts that the person allowed", host)
	}
	return token, err
}

func dialFailure(host string, err error) error {
	if errors.Is(err, egress.ErrNotAllowed) {
		return wire.Forbidden(wire.CodeAddressNotAllowed, "%s has a private address, which only the operator can open, with --allow-private", host)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok { // Its text names the server's resolver.
		err = errors.New("the name was not found")
	}
	return wire.Refuse(http.StatusBadGateway, wire.CodeUnavailable, "%s could not be reached: %v", host, err)
}

// forward passes on a plain request, or one of git's.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, rules Rules) (err error) {
	target, git := r.URL, r.URL.Host == gitHost
	if git {
		if target, err = remoteOf(r.URL); err != nil {
			return wire.Invalid("the git remote is not a valid address")
		}
	}
	token, err := admit(r.Context(), rules, target)
	if err != nil {
		return err
	}
	if pushes(target) {
		if allowed, err := rules.Push(r.Context()); err != nil || !allowed {
			return errors.Join(err, wire.Forbidden(wire.CodePolicyRefused, "this command was not allowed to push: run git push as a command of its own"))
		}
	}
	// A remote that names its own password is not given the person's.
	password, own := target.User.Password()
	signed := git && token.Secret != "" && !own && speaksGit(r, target)

	r.Body = http.MaxBytesReader(w, r.Body, maxBytes)
	(&httputil.ReverseProxy{
		Transport:     egress.Bounded(p.transport, egress.Bounds{Silence: maxSilence, Bytes: maxBytes}).Transport,
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out
			out.URL, out.Host = new(*target), ""
			out.Header.Del("Upgrade") // Those go through CONNECT.
			out.Header.Del("Connection")
			if signed {
				token.sign(out)
			} else if target.User != nil {
				out.SetBasicAuth(target.User.Username(), password)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if git {
				keepInProxy(response)
			}
			if signed {
				token.screen(response)
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, failure error) { err = dialFailure(target.Host, failure) },
	}).ServeHTTP(w, r)
	return err
}

// tunnel answers CONNECT. If it takes the connection over, it calls finished when done with it.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, rules Rules, finished func()) error {
	if _, err := admit(r.Context(), rules, &url.URL{Scheme: "https", Host: r.URL.Host}); err != nil {
		return err
	}
	far, err := p.guard.Dial(r.Context(), "tcp", r.URL.Host)
	if err != nil {
		return dialFailure(r.URL.Host, err)
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return fmt.Errorf("take over the connection: %w", err)
	}
	defer finished()
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		splice(r.Context(), near, buffered.Reader, far)
	}
	return nil
}

// splice copies both ways until the far end is done, a bound is passed or ctx ends.
func splice(ctx context.Context, near net.Conn, fromNear *bufio.Reader, far net.Conn) {
	end := func() {
		_ = far.Close()
		_ = near.SetDeadline(time.Now()) // Closing a stream does not wake its reader.
		_ = near.Close()
	}
	defer context.AfterFunc(ctx, end)()
	silence := time.AfterFunc(maxSilence, end)
	defer silence.Stop()

	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = io.Copy(far, heard{io.LimitReader(fromNear, maxBytes), silence})
		if tcp, ok := far.(*net.TCPConn); ok {
			_ = tcp.CloseWrite()
		}
	})
	_, _ = io.Copy(near, heard{io.LimitReader(far, maxBytes), silence})
	end()
	sending.Wait()
}

// heard puts off a timer whenever something is read.
type heard struct {
	io.Reader
	silence *time.Timer
}

func (h heard) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	if n > 0 {
		h.silence.Reset(maxSilence)
	}
	return n, err
}
