package api

import (
	"net/http"

	"clark/server/platform/bus"
	"clark/server/wire"
)

// dialThrottle counts the requests that make Clark dial a connector, or start one.
var dialThrottle = throttle{"connector", bus.Limit{PerMinute: 30, Burst: 60}}

func (a *API) connectorRoutes() {
	g, s := a.group("Extensions", "Clark's own tools, and the MCP servers that add to them. An address or a command can hold a key, so no token may read connectors."), a.config.Connectors
	route(g, operation{method: http.MethodGet, path: "/tools", id: "listBuiltInTools", summary: "List Clark's own tools, as a model is told of them", access: canRead}, a.config.Agent.BuiltIn)
	route(g, operation{method: http.MethodGet, path: "/connectors", id: "listConnectors", summary: "List your connectors and their tools", access: person}, s.List)
	route(g, operation{method: http.MethodPost, path: "/connectors", id: "addConnector", summary: "Add a connector, and ask it for its tools", access: person, status: http.StatusCreated, throttle: dialThrottle}, s.Add)
	route(g, operation{method: http.MethodPatch, path: "/connectors/{connectorId}", id: "updateConnector", summary: "Change a connector's trust, time limit or key", access: person, throttle: dialThrottle}, s.Update)
	route(g, operation{method: http.MethodDelete, path: "/connectors/{connectorId}", id: "removeConnector", summary: "Remove a connector, and end its program", access: person}, s.Remove)
	route(g, operation{method: http.MethodPost, path: "/connectors/{connectorId}/refresh", id: "refreshConnector", summary: "Connect anew, and ask for the tools again", access: person, throttle: dialThrottle}, s.Refresh)
	route(g, operation{method: http.MethodPut, path: "/connectors/{connectorId}/tools", id: "chooseConnectorTools", summary: "Say which of a connector's tools are on", access: person}, s.Choose)
	route(g, operation{method: http.MethodPost, path: "/connectors/{connectorId}/sign-in", id: "beginConnectorSignIn", summary: "Begin to sign in to a connector with OAuth", access: person, throttle: dialThrottle}, s.BeginSignIn)
	route(g, operation{method: http.MethodPost, path: "/connectors/sign-in", id: "finishConnectorSignIn", summary: "Finish signing in to a connector", access: person, throttle: dialThrottle}, s.FinishSignIn)
	route(g, operation{method: http.MethodGet, path: wire.ConnectorClientPath, id: "getConnectorClient", summary: "Read Clark's OAuth client ID metadata document", access: public}, s.Client)
}
