package runner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
)

const (
	dialTimeout = 20 * time.Second
	// A proxy may pass a hosted runner straight back to the node that froze.
	hostedDialTimeout = 2 * time.Second

	firstRetry = 250 * time.Millisecond
	lastRetry  = 10 * time.Second
	// Hosted runners are few, and everyone's commands wait for them.
	hostedLastRetry = 500 * time.Millisecond
)

// ErrRevoked means that the server does not accept the runner's credential.
var ErrRevoked = errors.New("the server no longer accepts this runner")

// Dial keeps a link to the server until ctx ends or the daemon is closed, and
// then returns nil. onState, if set, hears of every connection, loss and failed try.
// When the credential is refused, it ends every process and returns ErrRevoked.
func (d *Daemon) Dial(ctx context.Context, serverURL, credential string, onState func(connected bool, err error)) error {
	if onState == nil {
		onState = func(bool, error) {}
	}
	timeout, longest := hostedDialTimeout, hostedLastRetry
	if d.info.Own {
		timeout, longest = dialTimeout, lastRetry
	}
	for retry := firstRetry; ; retry = min(2*retry, longest) {
		socket, err := dialLink(ctx, serverURL, credential, timeout)
		if errors.Is(err, ErrRevoked) {
			d.endAll()
			return err
		}
		if err == nil {
			onState(true, nil)
			began := time.Now()
			err = d.Serve(ctx, websocket.NetConn(ctx, socket, websocket.MessageBinary))
			if time.Since(began) > longest {
				retry = firstRetry
			}
		}
		if ctx.Err() != nil || d.closed() {
			return nil
		}
		onState(false, err)
		select {
		case <-ctx.Done():
			return nil
		case <-d.closing:
			return nil
		case <-time.After(retry/2 + rand.N(retry/2)): //nolint:gosec // Jitter needs no secrecy.
		}
	}
}

// Refused reports whether the server is known to refuse a credential.
func Refused(ctx context.Context, serverURL, credential string) bool {
	socket, err := dialLink(ctx, serverURL, credential, dialTimeout)
	if err == nil {
		_ = socket.CloseNow()
	}
	return errors.Is(err, ErrRevoked)
}

func dialLink(ctx context.Context, serverURL, credential string, timeout time.Duration) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, strings.TrimRight(serverURL, "/")+LinkPath, &websocket.DialOptions{ //nolint:bodyclose // The library owns the body.
		HTTPClient: &http.Client{CheckRedirect: refuseRedirect},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + credential}},
	})
	switch {
	case err == nil:
		return socket, nil
	case response == nil:
		return nil, err
	case response.StatusCode == http.StatusUnauthorized:
		return nil, ErrRevoked
	case response.StatusCode == http.StatusForbidden:
		return nil, fmt.Errorf("the server answered %s, as it does while this machine's account is suspended", response.Status)
	default:
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
}
