package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/coder/websocket"

	"clark/auth"
	"clark/server/platform/bus"
	"clark/server/platform/locale"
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
	// never is the patience of a feed that steps only on news.
	never = 365 * 24 * time.Hour
)

var errTooManyTabs = wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "a person can have at most %d tabs open: close some", maxSockets)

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
	if err != nil {
		api.WriteError(w, d.refusal(r.Context(), err))
		return
	}
	release, ok := d.sockets.Take(caller.UserID, maxSockets)
	if !ok {
		api.WriteError(w, d.refusal(r.Context(), errTooManyTabs))
		return
	}
	// Identify checked the origin against the public URL, which unlike Host survives a proxy.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		release()
		return
	}
	conn.SetReadLimit(maxRequestBytes)
	t, language := &tab{dashboard: d, conn: conn, caller: caller}, locale.From(inLanguage(r))
	d.Detach(func(ctx context.Context) {
		defer release()
		defer conn.CloseNow() //nolint:errcheck // It may be closed already.
		ctx, stop := d.Auth.WhileValid(locale.With(ctx, language), t.caller)
		defer stop()
		t.serve(ctx)
	})
}

func (t *tab) serve(ctx context.Context) {
	defer t.start(ctx, t.beats())()
	defer t.start(ctx, t.listFeed(ctx))()
	defer t.start(ctx, t.inboxFeed(ctx))()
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
			stopWatching = t.start(ctx, t.conversationFeed(ctx, in))
		case "watch-runs":
			stopWatching()
			stopWatching = t.start(ctx, t.runsFeed(ctx))
		}
	}
}

// feed keeps one part of a tab current. A node holds thousands of idle tabs, so a
// feed has no goroutine between its steps.
type feed struct {
	first   time.Duration // Before the first step.
	watches []*bus.Subscription
	// step runs when a watch is ready, or after the patience that it last returned.
	step func(context.Context) (patience time.Duration, err error)
}

// start runs a feed until stop. A feed that fails takes the socket with it.
func (t *tab) start(ctx context.Context, f feed) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	reactor := bus.React(f.first, func() time.Duration {
		patience, err := f.step(ctx)
		if err != nil && ctx.Err() == nil {
			if !errors.Is(err, errTabGone) {
				t.Log.WarnContext(ctx, "a live feed failed", "error", err)
			}
			_ = t.conn.CloseNow()
		}
		return patience
	}, f.watches...)
	return func() {
		cancel()
		reactor.Stop()
		for _, watch := range f.watches {
			watch.Close()
		}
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

// listFeed sends the sidebar's first page whenever it changes.
func (t *tab) listFeed(ctx context.Context) feed {
	changes := t.Chat.WatchList(ctx, t.caller.UserID)
	return feed{watches: []*bus.Subscription{changes}, step: func(ctx context.Context) (time.Duration, error) {
		if messages, _ := changes.Take(); len(messages) > 0 {
			pause(ctx, listPause)
		}
		return never, t.pushList(ctx)
	}}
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

// beats sends a frame as well as a ping, which scripts cannot see.
func (t *tab) beats() feed {
	return feed{first: beatInterval, step: func(ctx context.Context) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		if t.conn.Ping(ctx) != nil {
			return never, errTabGone
		}
		_, err := t.push(ctx, "beat", nil)
		return beatInterval, err
	}}
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
