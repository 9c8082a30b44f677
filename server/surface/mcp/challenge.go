package mcp

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"clark/auth"
	"clark/server/surface/api"
	"clark/server/wire"
)

// refuse answers with an error, and tells a client that lacks the right token how to get one.
func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal, internal := api.Refusal(r.Context(), err)
	if internal {
		h.config.Log.ErrorContext(r.Context(), "an MCP request failed", "error", err)
	}
	// The scopes are all of them, since the person chooses among those that are asked for.
	challenge := fmt.Sprintf("resource_metadata=%q, scope=%q",
		h.config.Auth.Origin()+wire.ResourceMetadataPath+r.URL.RequestURI(), strings.Join(auth.AppScopes(), " "))
	switch {
	case refusal.Code == wire.CodeScopeMissing:
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", `+challenge)
	case refusal.Code == wire.CodeUnauthenticated && bearerToken(r) != "":
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token", `+challenge)
	case refusal.Code == wire.CodeUnauthenticated:
		w.Header().Set("WWW-Authenticate", "Bearer "+challenge)
	}
	api.WriteError(w, refusal)
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// checkScope refuses an OAuth client's call of a tool beyond its scopes with the status
// that makes it ask its person for more. An API token cannot grow, so its holder gets the
// gateway's refusal as the tool's result, as does a call within a batch.
func (c catalogue) checkScope(from caller, body []byte) error {
	if !strings.HasPrefix(from.gateway.Token, wire.AccessTokenPrefix) || from.Can(wire.ScopeAct) {
		return nil
	}
	var call struct {
		Method string
		Params struct{ Name string }
	}
	_ = json.Unmarshal(body, &call) // A faulty message is reported when it is answered.
	if tool, known := c[call.Params.Name]; known && call.Method == "tools/call" && !from.Can(tool.scope) {
		return wire.Forbidden(wire.CodeScopeMissing, "%s needs the scope %q: connect again, and grant it", call.Params.Name, tool.scope)
	}
	return nil
}
