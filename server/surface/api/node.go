package api

import (
	"context"
	"net/http"
	"net/url"
	"runtime"
	"time"

	"clark/auth"
	"clark/server/wire"
)

const readyTimeout = 2 * time.Second

func (a *API) nodeRoutes() {
	g := a.group("Node", "What this server is, and whether it is up.")
	route(g, operation{method: http.MethodGet, path: "/health", id: "getHealth", summary: "Check that the process is alive", access: public}, health)
	route(g, operation{method: http.MethodGet, path: "/ready", id: "getReadiness", summary: "Check that the node can serve requests", access: public}, a.ready)
	route(g, operation{method: http.MethodGet, path: "/.well-known/clarkcant.json", id: "discover", summary: "List the surfaces", access: public}, discover)
	route(g, operation{method: http.MethodGet, path: "/node", id: "getNode", summary: "Describe the server and the model that answers you", access: signedIn}, a.node)
}

func health(context.Context, auth.Caller, wire.None) (wire.Health, error) {
	h := wire.Health{Status: "ok", CheckedAt: time.Now().UTC()}
	h.Runtime.Node, h.Runtime.Platform, h.Runtime.Arch = runtime.Version(), runtime.GOOS, runtime.GOARCH
	h.NegotiatedProtocol.Name, h.NegotiatedProtocol.Min, h.NegotiatedProtocol.Max = "agent.nodelink", 1, 2
	return h, nil
}

// ready does not ask Redis: a node works without it.
func (a *API) ready(ctx context.Context, _ auth.Caller, _ wire.None) (wire.Readiness, error) {
	select {
	case <-a.config.Stopping:
		return wire.Readiness{}, unavailable("this node is stopping")
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if a.config.DB.Ping(ctx) != nil {
		return wire.Readiness{}, unavailable("the database is not reachable")
	}
	return wire.Readiness{Status: "ready"}, nil
}

func discover(context.Context, auth.Caller, wire.None) (wire.Discovery, error) {
	d := wire.Discovery{Name: "clarkcant", APIVersion: "v1"}
	d.Auth.Scheme, d.Auth.Header = "bearer", "Authorization"
	d.Auth.TokenSource = "Settings → API tokens, or localToken in identity.json in the data directory"
	d.PersonDecisions.RefusedOn = []string{"websocket", "mcp", "cli api", "http with a token"}
	d.PersonDecisions.Refusal.Status, d.PersonDecisions.Refusal.Code = http.StatusForbidden, wire.CodePersonOnly
	api, mcp, socket, cli := &d.Surfaces.API, &d.Surfaces.MCP, &d.Surfaces.WebSocket, &d.Surfaces.CLI
	api.Transport, api.OpenAPI, api.Health, api.Streaming = "http", "/openapi.json", "/health", "text/event-stream"
	mcp.Endpoint, mcp.Transport = "/mcp", "streamable-http"
	mcp.ProtocolVersions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
	socket.Endpoint, socket.Protocol, socket.Auth = "/ws", wire.SocketProtocol, `first frame: {"type":"auth","token":"TOKEN"}`
	cli.Command, cli.Package, cli.MCPStdio = "clark", "clark/cmd/clark", "clark mcp"
	return d, nil
}

func (a *API) node(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Node, error) {
	origin, err := url.Parse(a.config.Auth.Origin())
	if err != nil {
		return wire.Node{}, err
	}
	node := wire.Node{
		NodeID: a.config.Installation.ID, Label: "Clark at " + origin.Host, CreatedAt: a.config.Installation.CreatedAt,
		Fingerprint: a.config.Installation.Fingerprint, ClarkVersion: a.config.Version,
	}
	choice, err := a.config.Pool.Choose(ctx, caller.UserID)
	if choice != nil {
		node.Model = &wire.ModelName{Provider: choice.Settings.Provider, ID: choice.Settings.Model}
	}
	return node, err
}
