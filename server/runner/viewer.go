package runner

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"clark/server/wire"
)

const (
	maxViewers = 16
	// A viewer is dropped when it is this many bytes behind. It can attach again.
	maxBacklog = 2 << 20
	// The shell waits for its driver, so that a flood leaves Ctrl-C working, but not for long.
	driverBacklog, driverPatience = 128 << 10, 2 * time.Second
	// frameCost is what a frame counts for in a backlog, beside its text.
	frameCost = 64
	// A client's frame can grow sixfold when a node encodes it again.
	maxRelayedFrame = 6 * wire.MaxTerminalFrame
)

// viewer is one connection to a terminal.
type viewer struct {
	ctx  context.Context
	drop context.CancelFunc

	mu      sync.Mutex
	queue   []wire.TerminalFrame
	backlog int
	changed wakeup
}

func (p *person) serveAttach(w http.ResponseWriter, r *http.Request) error {
	t, err := p.terminal(r.URL.Query().Get("id"))
	if err != nil {
		return err
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil // Accept has answered.
	}
	defer socket.CloseNow() //nolint:errcheck // It may be closed already.
	socket.SetReadLimit(maxRelayedFrame)

	v := &viewer{}
	v.ctx, v.drop = context.WithCancel(r.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer v.drop()
	defer t.detach(v)
	writing.Go(func() { v.write(socket) })
	for {
		_, data, err := socket.Read(v.ctx)
		if err != nil {
			return nil // The viewer has left, or was dropped.
		}
		var frame wire.TerminalFrame
		switch {
		case json.Unmarshal(data, &frame) != nil:
			err = wire.Refuse(http.StatusBadRequest, wire.CodeInvalidFrame, "a frame must be a JSON object with a type")
		case frame.Type == wire.FrameDetach:
			return nil
		default:
			err = t.handle(v, frame)
		}
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			v.send(wire.TerminalFrame{Type: wire.FrameError, Code: refusal.Code, Message: refusal.Message})
		}
	}
}

// send queues a frame, and never waits.
func (v *viewer) send(frame wire.TerminalFrame) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.backlog += cost(frame); v.backlog > maxBacklog {
		v.drop()
		return
	}
	v.queue = append(v.queue, frame)
	v.changed.raise()
}

func cost(frame wire.TerminalFrame) int {
	if frame.Record != nil {
		return frameCost + len(frame.Record.Command) + len(frame.Record.Output)
	}
	if frame.Replay != nil {
		return frameCost + len(*frame.Replay)
	}
	return frameCost + len(frame.Data)
}

func (v *viewer) write(socket *websocket.Conn) {
	defer v.drop()
	for {
		v.mu.Lock()
		frames, changed := v.queue, v.changed.next()
		v.queue = nil
		v.mu.Unlock()
		for _, frame := range frames {
			if wsjson.Write(v.ctx, socket, frame) != nil {
				return
			}
			v.mu.Lock()
			v.backlog -= cost(frame)
			v.changed.raise()
			v.mu.Unlock()
		}
		if await(v.ctx, changed) != nil {
			return
		}
	}
}

// catchUp waits until the viewer is not far behind, and drops it if it stops reading.
func (v *viewer) catchUp() {
	for v.ctx.Err() == nil {
		v.mu.Lock()
		behind, changed := v.backlog > driverBacklog, v.changed.next()
		v.mu.Unlock()
		if !behind {
			return
		}
		select {
		case <-changed:
		case <-v.ctx.Done():
		case <-time.After(driverPatience):
			v.drop()
		}
	}
}

// handle acts on a viewer's frame.
func (t *terminal) handle(v *viewer, frame wire.TerminalFrame) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case frame.Type == wire.FrameAttach:
		return t.attach(v, frame)
	case frame.Type != wire.FrameInput && frame.Type != wire.FrameResize && frame.Type != wire.FrameTake:
		return wire.Refuse(http.StatusBadRequest, wire.CodeUnknownFrame, "a terminal takes attach, input, resize, take and detach")
	case !slices.Contains(t.viewers, v):
		return wire.Refuse(http.StatusBadRequest, wire.CodeInvalidFrame, "attach to the terminal first")
	case t.info.ExitCode != nil:
		return exited()
	case frame.Type == wire.FrameTake:
		t.handOver(v)
		return nil
	case t.driver != v:
		return wire.Conflict(wire.CodeNotDriver, "another window drives this terminal")
	case frame.Type == wire.FrameResize:
		return t.resize(frame.Cols, frame.Rows)
	default:
		return t.press(frame.Data)
	}
}

func (t *terminal) attach(v *viewer, frame wire.TerminalFrame) error {
	sized := frame.Cols != 0 || frame.Rows != 0
	switch {
	case frame.TerminalID != "" && frame.TerminalID != t.info.TerminalID, slices.Contains(t.viewers, v):
		return wire.Refuse(http.StatusBadRequest, wire.CodeInvalidFrame, "a connection attaches once, to the terminal that it was opened for")
	case sized && !validSize(frame.Cols, frame.Rows):
		return sizeRefusal()
	case len(t.viewers) >= maxViewers:
		return wire.Conflict(wire.CodeLimitReached, "a terminal shows in at most %d windows", maxViewers)
	}
	if t.driver == nil {
		t.driver = v
		if sized {
			_ = t.resize(frame.Cols, frame.Rows) // An ended terminal keeps its size, and is still shown.
		}
	}
	t.viewers = append(t.viewers, v)
	v.send(wire.TerminalFrame{
		Type: wire.FrameAttached, Info: new(t.info), Replay: new(t.replayed()), Driver: new(t.driver == v), Commands: t.records(),
	})
	if t.info.ExitCode != nil {
		v.send(wire.TerminalFrame{Type: wire.FrameExit, ExitCode: t.info.ExitCode})
	}
	return nil
}

func (t *terminal) handOver(to *viewer) {
	if t.driver != nil && t.driver != to {
		t.driver.send(wire.TerminalFrame{Type: wire.FrameDriver, Driver: new(false)})
	}
	t.driver = to
	to.send(wire.TerminalFrame{Type: wire.FrameDriver, Driver: new(true)})
}

func (t *terminal) resize(cols, rows int) error {
	if !validSize(cols, rows) {
		return sizeRefusal()
	}
	if setSize(t.pty, cols, rows) != nil {
		return exited()
	}
	t.resized = true
	t.info.Cols, t.info.Rows = cols, rows
	t.broadcast(wire.TerminalFrame{Type: wire.FrameSize, Cols: cols, Rows: rows})
	return nil
}

// detach removes a viewer. If it drove, the one that attached last takes over:
// after a reload, that is the same window.
func (t *terminal) detach(v *viewer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.viewers = slices.DeleteFunc(t.viewers, func(other *viewer) bool { return other == v })
	t.used = time.Now()
	if t.driver == v {
		t.driver = nil
		if len(t.viewers) > 0 {
			t.handOver(t.viewers[len(t.viewers)-1])
		}
	}
}
