// Package oauth speaks OAuth 2.1 to clients: discovery, registration, tokens and
// revocation. The rules are auth's, and the person's part is the dashboard's. No
// endpoint here reads a cookie.
package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"clark/auth"
	"clark/server/platform/bus"
	"clark/server/surface/api"
	"clark/server/wire"
)

const (
	maxBody     = 16 << 10
	bodyTimeout = 30 * time.Second
)

// Each counts by network. A hosted client asks for all its users from a few addresses.
var (
	registerLimit = bus.Limit{PerMinute: 30, Burst: 100}
	tokenLimit    = bus.Limit{PerMinute: 1200, Burst: 600}
	deviceLimit   = bus.Limit{PerMinute: 5, Burst: 20}
)

// Config is what the surface stands on.
type Config struct {
	Log     *slog.Logger
	Apps    *auth.Apps
	Gateway *api.API
	Origin  string
}

type server struct{ Config }

// Register adds the endpoints to mux.
func Register(mux *http.ServeMux, config Config) {
	s := server{config}
	for _, suffix := range []string{"", "/{$}", wire.MCPPath, wire.MCPPath + "/{$}"} {
		mux.Handle(wire.ResourceMetadataPath+suffix, document(s.resourceMetadata))
		mux.Handle(wire.ServerMetadataPath+suffix, document(s.serverMetadata))
	}
	mux.HandleFunc("GET "+wire.AuthorizePath, s.authorize)
	mux.Handle(wire.RegisterPath, s.endpoint(registerLimit, http.StatusCreated, s.register))
	mux.Handle(wire.TokenPath, s.endpoint(tokenLimit, http.StatusOK, withForm(s.token)))
	mux.Handle(wire.RevokePath, s.endpoint(tokenLimit, http.StatusOK, withForm(s.revoke)))
	mux.Handle(wire.DeviceCodePath, s.endpoint(deviceLimit, http.StatusOK, withForm(s.beginDevice)))
}

// authorize leaves everything to the consent page, which signs the person in first. So no
// stranger can have Clark fetch a document, or send a browser to a client's address.
func (s server) authorize(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, s.Origin+wire.ConsentPath+"?"+r.URL.RawQuery, http.StatusFound) //nolint:gosec // Only the query is the client's.
}

// action answers a POST, given its body.
type action func(ctx context.Context, r *http.Request, body []byte) (reply any, err error)

func (s server) endpoint(limit bus.Limit, success int, act action) http.Handler {
	return api.AnyOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if r.Method != http.MethodPost {
			refuseMethod(w, http.MethodPost)
			return
		}
		var reply any
		var body []byte
		err := s.Gateway.Throttle(r, strings.TrimPrefix(r.Pattern, "/"), limit)
		if err == nil {
			body, err = api.ReadBody(w, r, maxBody, bodyTimeout)
		}
		if err == nil {
			reply, err = act(r.Context(), r, body)
		}
		if err != nil {
			s.refuse(r.Context(), w, err)
			return
		}
		writeJSON(w, success, reply)
	}))
}

// refuse words any error as OAuth does.
func (s server) refuse(ctx context.Context, w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[*wire.OAuthError](err); ok {
		writeJSON(w, http.StatusBadRequest, refusal)
		return
	}
	refusal, internal := api.Refusal(ctx, err)
	if internal {
		s.Log.ErrorContext(ctx, "an OAuth request failed", "error", err)
	}
	code := "invalid_request"
	if refusal.Code == wire.CodeSuspended {
		code = "access_denied"
	}
	if refusal.RetryAfter > 0 {
		code = "temporarily_unavailable"
		w.Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
	} else if internal {
		code = "server_error"
	}
	writeJSON(w, refusal.Status, wire.OAuthError{Code: code, Description: refusal.Message})
}

func refuseMethod(w http.ResponseWriter, allowed string) {
	w.Header().Set("Allow", allowed)
	writeJSON(w, http.StatusMethodNotAllowed, invalidRequest("this endpoint takes only "+allowed))
}

func invalidRequest(description string) *wire.OAuthError {
	return &wire.OAuthError{Code: "invalid_request", Description: description}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}
