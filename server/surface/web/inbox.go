package web

import (
	"context"
	"net/http"
	"time"

	"github.com/a-h/templ"

	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) inbox(ctx context.Context, v visit) (templ.Component, error) {
	inbox, err := d.Inbox.Read(ctx, v.caller, wire.None{})
	return views.Inbox(v.page, inbox), err
}

func (d *dashboard) inboxItem(ctx context.Context, v visit) (templ.Component, error) {
	if v.PathValue("id") == "" {
		return nil, elsewhere(views.InboxPath)
	}
	item, err := d.Inbox.Item(ctx, v.caller.UserID, v.PathValue("id"))
	return views.InboxItem(v.page, item), err
}

func (d *dashboard) notifications(ctx context.Context, v visit) (templ.Component, error) {
	settings, err := d.Inbox.Settings(ctx, v.caller)
	if err != nil {
		return nil, err
	}
	return views.Notifications(v.page, settings.NotificationSettings, settings.Zone.String()), nil
}

// serveWorker serves the service worker at an address that outlasts releases, and
// lets it have the whole dashboard.
func serveWorker(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Service-Worker-Allowed", views.HomePath)
	w.Header().Set("Content-Security-Policy", "default-src 'none'; img-src 'self'")
	r.SetPathValue("name", "worker/worker.js")
	serveStatic(w, r)
}

// inboxFrame says that the inbox may have changed.
type inboxFrame struct {
	Badge         string              `json:"badge"`
	Notifications []wire.Notification `json:"notifications,omitempty"`
}

// followInbox keeps the badge true. Besides hearing of changes it looks now and then,
// for the end of a snooze and for what a broken bus has lost.
func (t *tab) followInbox(ctx context.Context) error {
	changes, conversations := t.Inbox.Watch(ctx, t.caller.UserID), t.Chat.WatchList(ctx, t.caller.UserID)
	defer changes.Close()
	defer conversations.Close()
	var shown wire.InboxSummary
	push := func(changed bool) error {
		notifications, err := t.Inbox.Notifications(ctx, t.caller.UserID, changes)
		if err != nil {
			return err
		}
		summary, err := t.Inbox.Summary(ctx, t.caller, wire.None{})
		if err != nil || !changed && summary == shown && notifications == nil {
			return err
		}
		shown = summary
		badge, err := templ.ToGoHTML(ctx, views.InboxBadge(summary))
		if err == nil {
			_, err = t.push(ctx, "inbox", inboxFrame{Badge: string(badge), Notifications: notifications})
		}
		return err
	}
	err := push(true)
	for tick := time.Tick(idlePatience); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
			err = push(false)
		case <-changes.Ready():
			pause(ctx, listPause)
			err = push(true)
		case <-conversations.Ready(): // A deleted conversation takes its items with it.
			if conversations.Take(); shown != (wire.InboxSummary{}) {
				err = push(false)
			}
		}
	}
	return err
}
