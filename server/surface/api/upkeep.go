package api

import "net/http"

func (a *API) upkeepRoutes() {
	g, s := a.group("Retention", "How long the server keeps records."), a.config.Upkeep
	route(g, operation{method: http.MethodGet, path: "/admin/retention", id: "getRetention", summary: "Read how many days each kind is kept", access: admin}, s.Retention)
	route(g, operation{method: http.MethodPut, path: "/admin/retention", id: "setRetention", summary: "Replace those settings", access: admin}, s.SetRetention)
}
