package api

import "net/http"

func (a *API) inboxRoutes() {
	g, inbox := a.group("Inbox", "What waits for the person, and notices of what has happened."), a.config.Inbox
	route(g, operation{method: http.MethodGet, path: "/inbox", id: "readInbox", summary: "List what waits, and the notices", access: canRead}, inbox.Read)
	route(g, operation{method: http.MethodGet, path: "/inbox/summary", id: "summariseInbox", summary: "Count what waits and what is unread", access: canRead}, inbox.Summary)
	route(g, operation{method: http.MethodPost, path: "/inbox/read", id: "markRead", summary: "Mark notices as read", access: canChat}, inbox.MarkRead)
	route(g, operation{method: http.MethodPost, path: "/inbox/notices/{noticeId}/actions/{action}", id: "actOnNotice", summary: "Take one of a notice's actions", access: canChat}, inbox.Act)
	route(g, operation{method: http.MethodPost, path: "/app-intents/host-control/{controlId}", id: "answerControl", summary: "Say whether the app opened what a host-control event named", access: person}, a.config.Controls.Answer)

	g, push := a.group("Web Push", "Notifications for the browser that is signed in, while no tab is open."), a.config.Push
	route(g, operation{method: http.MethodGet, path: "/push", id: "getPush", summary: "Read the key to subscribe with, and how the last push went", access: person}, push.Status)
	route(g, operation{method: http.MethodPut, path: "/push/subscription", id: "subscribePush", summary: "Send pushes to this browser until it signs out", access: person, throttle: probeThrottle}, push.Subscribe)
	route(g, operation{method: http.MethodDelete, path: "/push/subscription", id: "unsubscribePush", summary: "End the pushes to this browser", access: person}, push.Unsubscribe)
	route(g, operation{method: http.MethodPost, path: "/push/skip", id: "skipPush", summary: "Withdraw the push of an item that an open tab has shown", access: person}, push.Skip)
	route(g, operation{method: http.MethodPost, path: "/push/test", id: "testPush", summary: "Send this browser a test push", access: person, throttle: probeThrottle}, push.Test)
}
