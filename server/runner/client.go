package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"clark/server/wire"
)

const (
	origin = "http://runner"
	// A person's own machine may answer anything, so its replies are bounded.
	maxReply       = 2 * MaxReadFile
	maxRefusal     = 64 << 10
	maxRunnerFrame = 8 << 20
)

// Client calls a runner for one person. A refusal is a *wire.Error; any other
// error means that the runner's answer did not arrive.
type Client struct {
	Transport http.RoundTripper
	UserID    string
}

// Info describes the runner.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return call[Info](ctx, c, "/info", none{})
}

// Start starts a command, unless one with its id was started before.
func (c *Client) Start(ctx context.Context, command Command) error {
	_, err := call[none](ctx, c, "/processes/start", command)
	return err
}

// Output returns what a process printed from offset on, waiting up to wait for some.
func (c *Client) Output(ctx context.Context, id string, offset int64, wait time.Duration) (Output, error) {
	return call[Output](ctx, c, "/processes/output", outputRequest{id, offset, wait})
}

// Kill ends a process with all that it started, and waits for that.
func (c *Client) Kill(ctx context.Context, id string) error {
	_, err := call[none](ctx, c, "/processes/kill", byID{id})
	return err
}

// KillAll ends the person's commands, not their terminals, and counts them.
func (c *Client) KillAll(ctx context.Context) (int, error) {
	return call[int](ctx, c, "/processes/kill-all", none{})
}

// Processes lists the person's running and lately finished commands, oldest first.
func (c *Client) Processes(ctx context.Context) ([]Process, error) {
	return call[[]Process](ctx, c, "/processes/list", none{})
}

// Stat describes a path, which need not exist.
func (c *Client) Stat(ctx context.Context, path string) (FileInfo, error) {
	return call[FileInfo](ctx, c, "/files/stat", byPath{path})
}

// Escape reports whether any of the paths or globs leads out of the roots of an own machine.
func (c *Client) Escape(ctx context.Context, paths []string) (bool, error) {
	return call[bool](ctx, c, "/files/escape", paths)
}

// ReadLines reads count lines from line from, counted from 1. A count of zero
// reads as many as one reply holds.
func (c *Client) ReadLines(ctx context.Context, path string, from, count int) (Lines, error) {
	return call[Lines](ctx, c, "/files/lines", linesRequest{path, from, count})
}

// ReadFile reads a file of up to MaxReadFile bytes.
func (c *Client) ReadFile(ctx context.Context, path string) (File, error) {
	return call[File](ctx, c, "/files/read", byPath{path})
}

// WriteFile replaces a file in one step, keeping its mode and making its
// parents, if it is as expected: of that digest, Absent, or Anything.
func (c *Client) WriteFile(ctx context.Context, path string, content io.Reader, expect string) (digest string, err error) {
	return decode[string](c.send(ctx, "/files/write?"+url.Values{"path": {path}, "expect": {expect}}.Encode(), content))
}

// Download streams a file of any size.
func (c *Client) Download(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.send(ctx, "/files/download?"+url.Values{"path": {path}}.Encode(), nil)
}

// List lists a folder.
func (c *Client) List(ctx context.Context, path string, options ListOptions) (Listing, error) {
	return call[Listing](ctx, c, "/files/list", listRequest{path, options})
}

// Search finds lines in text files, passing over .git and what git ignores.
func (c *Client) Search(ctx context.Context, options SearchOptions) (SearchResult, error) {
	return call[SearchResult](ctx, c, "/files/search", options)
}

// Remove deletes a file, a symlink itself, or a folder with all that it holds.
func (c *Client) Remove(ctx context.Context, path string) error {
	_, err := call[none](ctx, c, "/files/remove", byPath{path})
	return err
}

// OpenTerminal starts a shell.
func (c *Client) OpenTerminal(ctx context.Context, spec TerminalSpec) (wire.Terminal, error) {
	return call[wire.Terminal](ctx, c, "/terminals/open", spec)
}

// Terminals lists the person's open and lately ended terminals, oldest first.
func (c *Client) Terminals(ctx context.Context) ([]wire.Terminal, error) {
	return call[[]wire.Terminal](ctx, c, "/terminals/list", none{})
}

// KillTerminal ends a terminal's shell, and waits for that.
func (c *Client) KillTerminal(ctx context.Context, id string) error {
	_, err := call[none](ctx, c, "/terminals/kill", byID{id})
	return err
}

// TypeInTerminal puts a line at an empty prompt. While a line is being edited or
// a program runs, the code is wire.CodeTerminalBusy.
func (c *Client) TypeInTerminal(ctx context.Context, id string, line TypedLine) error {
	_, err := call[none](ctx, c, "/terminals/type", typeRequest{id, line})
	return err
}

// ReadTerminal returns a terminal's latest commands and output.
func (c *Client) ReadTerminal(ctx context.Context, id string) (TerminalView, error) {
	return call[TerminalView](ctx, c, "/terminals/read", byID{id})
}

// AttachTerminal opens a connection to a terminal, on which the caller first
// sends an attach frame. A detach frame ends it. ctx bounds only the opening.
func (c *Client) AttachTerminal(ctx context.Context, id string) (*TerminalConn, error) {
	socket, err := c.dial(ctx, "/terminals/attach?"+url.Values{"id": {id}}.Encode())
	if err != nil {
		return nil, err
	}
	return &TerminalConn{socket}, nil
}

func (c *Client) dial(ctx context.Context, path string) (*websocket.Conn, error) {
	socket, response, err := websocket.Dial(ctx, origin+path, &websocket.DialOptions{ //nolint:bodyclose // The library owns the body.
		HTTPClient: &http.Client{Transport: c.Transport, CheckRedirect: refuseRedirect},
		HTTPHeader: http.Header{UserHeader: {c.UserID}},
	})
	if err != nil {
		if response != nil && response.Body != nil {
			return nil, refusalIn(response)
		}
		return nil, fmt.Errorf("call the runner: %w", err)
	}
	socket.SetReadLimit(maxRunnerFrame)
	return socket, nil
}

func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// TerminalConn carries a terminal's frames. One goroutine may receive while
// others send. A call whose context ends closes the connection.
type TerminalConn struct{ socket *websocket.Conn }

// Send sends a client's frame.
func (t *TerminalConn) Send(ctx context.Context, frame wire.TerminalFrame) error {
	return wsjson.Write(ctx, t.socket, frame)
}

// Receive waits for the runner's next frame.
func (t *TerminalConn) Receive(ctx context.Context) (wire.TerminalFrame, error) {
	var frame wire.TerminalFrame
	err := wsjson.Read(ctx, t.socket, &frame)
	return frame, err
}

// Close detaches. The terminal goes on.
func (t *TerminalConn) Close() error { return t.socket.CloseNow() }

func call[Reply any](ctx context.Context, c *Client, path string, request any) (Reply, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return *new(Reply), err
	}
	return decode[Reply](c.send(ctx, path, bytes.NewReader(body)))
}

func decode[Reply any](body io.ReadCloser, err error) (Reply, error) {
	var reply Reply
	if err != nil {
		return reply, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxReply))
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("read the runner's reply: %w", err)
	}
	return reply, nil
}

func (c *Client) send(ctx context.Context, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, origin+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set(UserHeader, c.UserID)
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("call the runner: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusalIn(response)
	}
	return response.Body, nil
}

func refusalIn(response *http.Response) error {
	refusal := &wire.Error{Status: response.StatusCode}
	err := json.NewDecoder(io.LimitReader(response.Body, maxRefusal)).Decode(refusal)
	if err != nil || refusal.Code == "" || refusal.Status < http.StatusBadRequest {
		return fmt.Errorf("call the runner: it answered %s", response.Status)
	}
	return refusal
}
