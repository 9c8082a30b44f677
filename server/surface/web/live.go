package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/a-h/templ"
	"github.com/coder/websocket"

	"clark/auth"
	"clark/server/surface/api"
	"clark/server/wire"
	"clark/views"
)

const (
	maxSockets      = 256 // Of one person, on one node.
	maxRequestBytes = 16 << 10
	// A tab that takes nothing for this long is dropped, and catches up when it reconnects.
	writeTimeout = 15 * time.Second
	// beatInterval keeps proxies from cutting a quiet socket, and lets both ends notice a dead one.
	beatInterval = 30 * time.Second
	// listPause gathers a burst of changes to the list into one read.
	listPause = 100 * time.Millisecond
)

// frame is what the server sends. A tab ignores the types that it does not know.
type frame struct {
	Type string `json:"type"`
	Data any    `json:"data,omitempty"`
}

// request is what a tab sends.
type request struct {
	Type string `json:"type"`

	// For watch: the conversation to follow instead of any other, and its accepted
	// messages that the tab has already drawn.
	ConversationID string   `json:"conversationId"`
	Drawn          []string `json:"drawn"`
}

// tab is one open socket.
type tab struct {
	*dashboard
	conn   *websocket.Conn
	caller auth.Caller
}

// live keeps a tab up to date until it closes or its sign-in ends. On any fault the
// socket just closes, because reconnecting is how a tab catches up.
func (d *dashboard) live(w http.ResponseWriter, r *http.Request) {
	caller, err := d.identify(r)
	if err == nil && !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		err = wire.Invalid("this address takes only WebSocket connections")
	}
	if err == nil {
		err = d.sockets.add(caller.UserID)
	}
	if err != nil {
		api.WriteError(w, d.refusal(r.Context(), err))
		return
	}
	defer d.sockets.remove(caller.UserID)
	// Identify checked the origin against the public URL, which unlike Host survives a proxy.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // It may be closed already.
	conn.SetReadLimit(maxRequestBytes)
	ctx, stop := d.Auth.WhileValid(inLanguage(r), caller)
	defer stop()
	(&tab{dashboard: d, conn: conn, caller: caller}).serve(ctx)
}

func (t *tab) serve(ctx context.Context) {
	defer t.start(ctx, t.followList)()
	defer t.start(ctx, t.followInbox)()
	stopWatching := func() {}
	defer func() { stopWatching() }()
	for {
		_, data, err := t.conn.Read(ctx)
		if err != nil {
			return
		}
		var in request
		if json.Unmarshal(data, &in) != nil {
			_ = t.conn.Close(websocket.StatusUnsupportedData, "a frame must be a JSON object with a type")
			return
		}
		switch in.Type {
		case "watch":
			stopWatching()
			stopWatching = t.start(ctx, func(ctx context.Context) error { return t.followConversation(ctx, in) })
		case "watch-runs":
			stopWatching()
			stopWatching = t.start(ctx, t.followRuns)
		}
	}
}

// start runs a feed until stop. A feed that fails takes the socket with it.
func (t *tab) start(ctx context.Context, feed func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := feed(ctx); err != nil && ctx.Err() == nil {
			if !errors.Is(err, errTabGone) {
				t.Log.WarnContext(ctx, "a live feed failed", "error", err)
			}
			_ = t.conn.CloseNow()
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

var errTabGone = errors.New("the tab has gone or is too slow")

// push returns the size of what it sent. Ending a feed does not interrupt a frame,
// which would break the socket for the others.
func (t *tab) push(ctx context.Context, frameType string, data any) (int, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(frame{frameType, data}); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if t.conn.Write(ctx, websocket.MessageText, encoded.Bytes()) != nil {
		return 0, errTabGone
	}
	return encoded.Len(), nil
}

// followList sends the sidebar's first page whenever it changes, and the beat.
func (t *tab) followList(ctx context.Context) error {
	changes := t.Chat.WatchList(ctx, t.caller.UserID)
	defer changes.Close()
	beat := time.NewTicker(beatInterval)
	defer beat.Stop()
	err := t.pushList(ctx)
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-beat.C:
			err = t.beat(ctx)
		case <-changes.Ready():
			pause(ctx, listPause)
			changes.Take()
			err = t.pushList(ctx)
		}
	}
	return err
}

func (t *tab) pushList(ctx context.Context) error {
	list, err := t.Chat.List(ctx, t.caller, wire.Page{Limit: listSize})
	if err != nil {
		return err
	}
	html, err := templ.ToGoHTML(ctx, views.Conversations(list))
	if err == nil {
		_, err = t.push(ctx, "conversations", html)
	}
	return err
}

// beat sends a frame as well as a ping, which scripts cannot see.
func (t *tab) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if t.conn.Ping(ctx) != nil {
		return errTabGone
	}
	_, err := t.push(ctx, "beat", nil)
	return err
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// socketCount counts each person's open sockets.
type socketCount struct {
	mu   sync.Mutex
	open map[string]int
}

func (c *socketCount) add(userID string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[userID] >= maxSockets {
		return wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "a person can have at most %d tabs open: close some", maxSockets)
	}
	if c.open == nil {
		c.open = map[string]int{}
	}
	c.open[userID]++
	return nil
}

func (c *socketCount) remove(userID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[userID]--; c.open[userID] == 0 {
		delete(c.open, userID)
	}
}
