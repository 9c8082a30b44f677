package api

import (
	"net/http"

	"clark/server/feature/widget"
	"clark/server/platform/bus"
)

var (
	// A held key moves through a tree faster than this only for a moment.
	widgetThrottle = throttle{"widget", bus.Limit{PerMinute: 600, Burst: 200}}
	// These two handle a whole dataset.
	datasetThrottle = throttle{"dataset", bus.Limit{PerMinute: 30, Burst: 60}}
)

func (a *API) widgetRoutes() {
	const (
		conversation = "/conversations/{conversationId}"
		one          = conversation + "/widgets/{instanceId}"
	)
	g, widgets, timeline := a.group("Widgets", "Tables, charts, boards and forms in a conversation, and the rows behind them."), a.config.Widgets, a.config.Timeline
	route(g, operation{method: http.MethodGet, path: "/widgets", id: "listWidgets", summary: "List the kinds of widget, with their schemas", access: canRead}, widget.Library)
	route(g, operation{method: http.MethodGet, path: one, id: "getWidget", summary: "Read a widget as it now stands", access: canRead}, widgets.Get)
	route(g, operation{method: http.MethodPost, path: one + "/actions", id: "actOnWidget", summary: "Send a widget an event", access: canChat, maxBody: 256 << 10, throttle: widgetThrottle}, timeline.Act)
	route(g, operation{method: http.MethodPost, path: one + "/state", id: "patchWidgetState", summary: "Refused for built-in widgets, whose state only their events change", access: canChat}, widgets.PatchState)
	downloadRoute(g, operation{method: http.MethodPost, path: one + "/export", id: "exportTable", summary: "Download a table's rows as CSV", access: person, throttle: datasetThrottle}, widgets.Export)
	route(g, operation{method: http.MethodPost, path: conversation + "/pins", id: "pinWidget", summary: "Pin a widget above its conversation", access: canChat, status: http.StatusCreated}, timeline.Pin)
	route(g, operation{method: http.MethodDelete, path: conversation + "/pins/{pinId}", id: "unpinWidget", summary: "Remove a pin", access: canChat}, timeline.Unpin)
	route(g, operation{method: http.MethodPost, path: conversation + "/datasets", id: "createDataset", summary: "Store rows for widgets to show", access: canChat, status: http.StatusCreated, maxBody: 2 * widget.MaxDatasetBytes, throttle: datasetThrottle}, widgets.CreateDataset)
	route(g, operation{method: http.MethodGet, path: conversation + "/datasets", id: "listDatasets", summary: "List a conversation's datasets", access: canRead}, widgets.Datasets)
}
