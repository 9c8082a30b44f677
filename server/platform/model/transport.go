package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"

	"clark/server/wire"
)

const (
	// MaxEvent bounds one event of a stream, and a response that is not streamed.
	MaxEvent = 8 << 20

	maxErrorBody = 64 << 10
	drainTime    = 100 * time.Millisecond
)

// Checked returns the endpoint's client for an SDK to use. It turns a refusal into
// an *Error before the SDK can lose its details, bounds events, and keeps
// connections reusable.
func (e Endpoint) Checked() *http.Client {
	client := *e.HTTP
	if client.Transport == nil {
		client.Transport = http.DefaultTransport
	}
	client.Transport = checked{client.Transport}
	return &client
}

// Root returns the base URL without the endings, which are removed in order.
// People paste the address of an operation as often as that of the API.
func (e Endpoint) Root(endings ...string) string {
	root := strings.TrimRight(e.BaseURL, "/")
	for _, ending := range endings {
		if rest, found := strings.CutSuffix(root, ending); found && !strings.HasSuffix(rest, ":/") {
			root = rest
		}
	}
	return root
}

type checked struct{ next http.RoundTripper }

func (c checked) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = &eventBody{ReadCloser: response.Body}
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status alone says enough.
		return nil, refused(response.StatusCode, response.Header, body)
	case response.StatusCode == http.StatusOK && MediaType(response) == "text/html":
		defer response.Body.Close()
		return nil, &Error{Fault: wire.FaultNoModel, Message: "It answered with a web page."}
	}
	return response, nil
}

// MediaType returns a response's content type without its parameters.
func MediaType(response *http.Response) string {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return mediaType
}

var errEventTooLarge = &Error{Fault: wire.FaultMalformed, Message: fmt.Sprintf("One piece of it is over %d MB.", MaxEvent>>20)}

// eventBody fails once MaxEvent bytes have passed without a blank line.
type eventBody struct {
	io.ReadCloser
	size    int
	midLine bool
}

func (b *eventBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	for line := range bytes.Lines(p[:n]) {
		if b.size += len(line); b.size > MaxEvent {
			return 0, errEventTooLarge
		}
		b.midLine = b.midLine || len(bytes.TrimRight(line, "\r\n")) > 0
		if line[len(line)-1] == '\n' {
			if !b.midLine && len(line) <= len("\r\n") {
				b.size = 0
			}
			b.midLine = false
		}
	}
	return n, err
}

// Close reads what follows the last event, since a connection with unread bytes
// is not used again. It does not wait long for a server that holds on.
func (b *eventBody) Close() error {
	giveUp := time.AfterFunc(drainTime, func() { _ = b.ReadCloser.Close() })
	defer giveUp.Stop()
	_, _ = io.Copy(io.Discard, b.ReadCloser)
	return b.ReadCloser.Close()
}

// withoutAddress words a network error without naming the hosts involved.
func withoutAddress(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err.Error()
	}
	return err.Error()
}
