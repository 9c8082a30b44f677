package oauth

import (
	"net/http"
	"strings"

	"clark/auth"
	"clark/server/surface/api"
	"clark/server/wire"
)

func document(describe func(*http.Request) map[string]any) http.Handler {
	return api.AnyOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			refuseMethod(w, http.MethodGet)
			return
		}
		w.Header().Set("Cache-Control", "max-age=300")
		writeJSON(w, http.StatusOK, describe(r))
	}))
}

// resourceMetadata (RFC 9728) spells the resource as the client did, because strict ones
// compare the two letter by letter.
func (s server) resourceMetadata(r *http.Request) map[string]any {
	spelled := strings.TrimPrefix(r.URL.RequestURI(), wire.ResourceMetadataPath)
	if !strings.HasPrefix(spelled, wire.MCPPath) {
		spelled = wire.MCPPath
	}
	return map[string]any{
		"resource":                 s.Origin + spelled,
		"resource_name":            "Clark",
		"resource_documentation":   s.Origin + "/app/manual/mcp",
		"authorization_servers":    []string{s.Origin},
		"scopes_supported":         auth.AppScopes(),
		"bearer_methods_supported": []string{"header"},
	}
}

// serverMetadata is that of RFC 8414.
func (s server) serverMetadata(*http.Request) map[string]any {
	return map[string]any{
		"issuer":                        s.Origin,
		"authorization_endpoint":        s.Origin + wire.AuthorizePath,
		"token_endpoint":                s.Origin + wire.TokenPath,
		"registration_endpoint":         s.Origin + wire.RegisterPath,
		"revocation_endpoint":           s.Origin + wire.RevokePath,
		"device_authorization_endpoint": s.Origin + wire.DeviceCodePath,

		"scopes_supported":                           auth.AppScopes(),
		"response_types_supported":                   []string{"code"},
		"response_modes_supported":                   []string{"query"},
		"grant_types_supported":                      []string{wire.GrantTypeCode, wire.GrantTypeRefresh, wire.GrantTypeDevice},
		"code_challenge_methods_supported":           []string{"S256"},
		"token_endpoint_auth_methods_supported":      []string{"none"},
		"revocation_endpoint_auth_methods_supported": []string{"none"},

		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	}
}
