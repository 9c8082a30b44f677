package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/server/feature/connector/internal/store"
	"clark/server/platform/egress"
	"clark/server/platform/redact"
)

const (
	maxMessageBytes = 8 << 20
	// Masking a shorter value would garble results.
	minHidden = 8
)

var (
	// A call's own time limit ends it before these do.
	requestBounds = egress.Bounds{Silence: 11 * time.Minute, Bytes: maxMessageBytes}
	// An older server sends every reply of a session in one stream.
	streamBounds = egress.Bounds{Silence: 11 * time.Minute, Bytes: 1 << 30}

	namesKey = regexp.MustCompile(`(?i)key|token|secret|auth|pass|sig`)

	errTooLarge = fmt.Errorf("its answer is over the limit of %d MiB", maxMessageBytes>>20)
)

// unauthorizedError means that the server wants a key or a sign-in, or another than it was given.
type unauthorizedError struct {
	scope string // That it says is missing.
}

func (unauthorizedError) Error() string { return "it needs a sign-in or a key" }

// remote is a server at a URL. As an http.RoundTripper it adds the person's key or
// token, and so it goes to the connector's origin and nowhere else.
type remote struct {
	service *Service
	row     store.Connector
	access  access
	end     context.CancelCauseFunc
	status  atomic.Int32 // Of the last answer.

	mu     sync.Mutex
	grant  *grant // Nil without a sign-in.
	hidden []string
}

func (s *Service) remoteOf(row store.Connector) (_ *remote, err error) {
	r := &remote{service: s, row: row}
	if r.access, err = s.accessOf(row); err != nil {
		return nil, err
	}
	address, _ := url.Parse(r.access.URL) // It was read before it was stored.
	r.hidden = []string{address.RawQuery, r.access.Value[strings.LastIndex(r.access.Value, " ")+1:]}
	for name, values := range address.Query() {
		if namesKey.MatchString(name) {
			r.hidden = append(r.hidden, values...)
		}
	}
	held, err := s.grantOf(row)
	r.hold(held)
	return r, err
}

func (r *remote) hold(held *grant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.grant = held; held != nil {
		r.hidden = append(r.hidden, held.AccessToken)
	}
}

func (r *remote) held() *grant {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.grant
}

func (r *remote) hide(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range r.hidden {
		if len(secret) >= minHidden {
			text = strings.ReplaceAll(text, secret, redact.Mask)
		}
	}
	return text
}

func (*remote) explain(context.Context) string { return "" }

// connect tries streamable HTTP, and where that is refused as the protocol describes, the older transport.
func (r *remote) connect(life context.Context, end context.CancelCauseFunc, client *mcp.Client) (*mcp.ClientSession, error) {
	r.end = end
	web := &http.Client{Transport: r, CheckRedirect: r.service.requests.CheckRedirect}
	peer, err := client.Connect(life, &mcp.StreamableClientTransport{
		Endpoint: r.access.URL, HTTPClient: web, DisableStandaloneSSE: true, MaxRetries: 2, MaxEventSize: 2 * maxMessageBytes,
	}, nil)
	status := int(r.status.Load())
	if err == nil || !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status) {
		return peer, err
	}
	older := &mcp.SSEClientTransport{Endpoint: r.access.URL, HTTPClient: web, MaxEventSize: maxMessageBytes}
	if peer, olderErr := client.Connect(life, older, &mcp.ClientSessionOptions{ProtocolVersion: lastWithHandshake}); olderErr == nil {
		return peer, nil
	} else if errors.Is(olderErr, egress.ErrRedirect) {
		return nil, olderErr
	}
	return nil, fmt.Errorf("no MCP server answers at that address (HTTP %d)", status)
}

func (r *remote) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if request.Body != nil {
		defer request.Body.Close() // Each try takes its own copy.
	}
	if origin, _ := egress.Origin(request.URL.String()); origin != r.row.Origin {
		return nil, egress.ErrRedirect
	}
	held := r.held()
	renewed := held != nil && held.expiring()
	if renewed {
		held, err = r.renew(request.Context(), held)
	}
	if err == nil {
		response, err = r.send(request, held)
	}
	if err == nil && response.StatusCode == http.StatusUnauthorized && held != nil && !renewed {
		_ = response.Body.Close()
		if held, err = r.renew(request.Context(), held); err == nil {
			response, err = r.send(request, held)
		}
	}
	if err == nil {
		if err = refusalOf(response); err != nil {
			_ = response.Body.Close()
		}
	}
	if _, unauthorized := errors.AsType[unauthorizedError](err); unauthorized {
		r.end(err)
	}
	if err != nil {
		return nil, err
	}
	r.status.Store(int32(response.StatusCode))
	response.Body = watchedBody{response.Body, r.end}
	return response, nil
}

func (r *remote) renew(ctx context.Context, stale *grant) (*grant, error) {
	fresh, err := r.service.renew(ctx, r.row, stale)
	if err == nil {
		r.hold(fresh)
	}
	return fresh, err
}

func (r *remote) send(request *http.Request, held *grant) (_ *http.Response, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	request.Header.Set("User-Agent", "Clark")
	if held != nil {
		request.Header.Set(authorization, "Bearer "+held.AccessToken)
	} else if r.row.Header != "" {
		request.Header.Set(r.row.Header, r.access.Value)
	}
	if request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") == "" {
		return r.service.streams.Transport.RoundTrip(request)
	}
	return r.service.requests.Transport.RoundTrip(request)
}

func refusalOf(response *http.Response) error {
	switch terms := challengeOf(response); {
	case response.StatusCode == http.StatusUnauthorized:
		return unauthorizedError{}
	case response.StatusCode == http.StatusForbidden && terms["error"] == "insufficient_scope":
		return unauthorizedError{scope: terms["scope"]}
	}
	return nil
}

// watchedBody ends the session at an answer that is too large, which the SDK would try to resume.
type watchedBody struct {
	io.ReadCloser
	end context.CancelCauseFunc
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, egress.ErrTooLarge) {
		b.end(errTooLarge)
	}
	return n, err
}
