// Package mcp serves Clark's tools to AI clients. It keeps no session, so any node
// answers any request, and each tool calls the gateway with the caller's own token.
package mcp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/auth"
	"clark/server/client"
	"clark/server/surface/api"
	"clark/server/wire"
)

const (
	maxBody     = 4 << 20
	bodyTimeout = time.Minute
	// fallbackVersion is offered to a client that asks for one that is not supported.
	fallbackVersion = "2025-06-18"

	instructions = "Clark is the user's personal agent. Talk to it with ask_clark, and pass the conversationId back to go on in the same conversation."
)

// Config is what the surface stands on.
type Config struct {
	Log     *slog.Logger
	Auth    *auth.Service
	Gateway http.Handler
	Version string
}

// Handler serves /mcp.
type Handler struct {
	config Config
	sdk    http.Handler
}

// New registers every tool.
func New(config Config) *Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "clarkcant", Title: "Clark", Version: config.Version}, &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(offerFallback, codeArgumentFaults)
	addAskTool(server)
	addConversationTools(server)
	addInboxTools(server)
	addNodeTools(server)
	return &Handler{config: config, sdk: sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxBody,
		// That check would refuse a proxy on the same host. A rebound page has no token.
		DisableLocalhostProtection: true,
	})}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		api.WriteError(w, wire.Refuse(http.StatusMethodNotAllowed, wire.CodeMethodNotAllowed, "/mcp takes only POST"))
		return
	}
	token, err := h.authenticate(r)
	var body []byte
	if err == nil {
		body, err = readBody(w, r)
	}
	if err != nil {
		refusal, internal := api.Refusal(r.Context(), err)
		if internal {
			h.config.Log.ErrorContext(r.Context(), "an MCP request failed", "error", err)
		}
		api.WriteError(w, refusal)
		return
	}
	caller := caller{request: auth.ViaSurface(r.Context(), wire.OriginMCP), gateway: client.InProcess(h.config.Gateway, h.config.Log, token, r.RemoteAddr)}
	status, reply := h.answer(r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)), body)
	if len(reply) > 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_, _ = w.Write(reply) // The caller may have gone.
}

// authenticate returns the request's token, if it is good. It never reads a cookie.
func (h *Handler) authenticate(r *http.Request) (string, error) {
	if err := h.config.Auth.CheckOrigin(r); err != nil {
		return "", err
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", wire.Refuse(http.StatusUnauthorized, wire.CodeUnauthenticated,
			"send the header Authorization: Bearer TOKEN, with a token from %s/app/settings/tokens", h.config.Auth.Origin())
	}
	token = strings.TrimSpace(token)
	_, err := h.config.Auth.IdentifyToken(r.Context(), token)
	return token, err
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // Not every writer has deadlines.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "the body is over the limit of %d MiB", maxBody>>20)
	}
	if err != nil {
		return nil, wire.Refuse(http.StatusRequestTimeout, wire.CodeTimeout, "the request's body did not arrive within %v", bodyTimeout)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, nil
}

func offerFallback(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if params, ok := request.GetParams().(*sdk.InitializeParams); ok && params != nil && !slices.Contains(sdk.SupportedProtocolVersions(), params.ProtocolVersion) {
			params.ProtocolVersion = fallbackVersion
		}
		return next(ctx, method, request)
	}
}
