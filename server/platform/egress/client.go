package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const maxRedirects = 3

// Bounds limit one request.
type Bounds struct {
	Time    time.Duration // In all.
	Silence time.Duration // Without a byte from the server.
	Bytes   int64
}

// Client returns a client that dials through the guard and follows redirects only
// within an origin, so a key never travels to another. It ignores proxy variables,
// since a proxy would do the dialling unchecked.
func (g Guard) Client(bounds Bounds) *http.Client {
	transport := Transport()
	transport.DialContext, transport.Proxy = g.Dial, nil
	return Bounded(transport, bounds)
}

// Transport returns an unguarded transport, for addresses that the operator configured.
func Transport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConns:        512,
		MaxIdleConnsPerHost: 128,
	}
}

// Bounded returns a client over transport that keeps to the bounds and to one origin.
func Bounded(transport http.RoundTripper, bounds Bounds) *http.Client {
	return &http.Client{Transport: bounded{transport, bounds}, Timeout: bounds.Time, CheckRedirect: sameOrigin}
}

func sameOrigin(next *http.Request, via []*http.Request) error {
	from, _ := Origin(via[0].URL.String())
	if to, err := Origin(next.URL.String()); err != nil || to != from || len(via) > maxRedirects {
		return ErrRedirect
	}
	return nil
}

type bounded struct {
	next   http.RoundTripper
	bounds Bounds
}

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &boundedBody{bounds: b.bounds, cancel: cancel}
	body.silence = time.AfterFunc(b.bounds.Silence, func() { cancel(ErrSilent) })
	response, err := b.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		body.release()
		return nil, err
	}
	body.ReadCloser, response.Body = http.MaxBytesReader(nil, response.Body, b.bounds.Bytes), body
	return response, nil
}

type boundedBody struct {
	io.ReadCloser
	bounds  Bounds
	silence *time.Timer
	cancel  context.CancelCauseFunc
}

func (b *boundedBody) Read(p []byte) (int, error) {
	b.silence.Reset(b.bounds.Silence)
	n, err := b.ReadCloser.Read(p)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("%w: over %d bytes", ErrTooLarge, b.bounds.Bytes)
	}
	return n, err
}

func (b *boundedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (b *boundedBody) release() {
	b.silence.Stop()
	b.cancel(nil)
}
