package oauth

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"clark/auth"
	"clark/server/surface/api"
	"clark/server/wire"
)

func (s server) register(ctx context.Context, _ *http.Request, body []byte) (any, error) {
	var asked wire.ClientMetadata
	if json.Unmarshal(body, &asked) != nil {
		return nil, &wire.OAuthError{Code: "invalid_client_metadata", Description: "the body must be a JSON object of client metadata"}
	}
	return s.Apps.Register(ctx, asked)
}

// form is the parameters of a client's request.
type form struct {
	url.Values
	clientID, address string
}

func (f form) require(names ...string) error {
	for _, name := range names {
		if f.Get(name) == "" {
			return invalidRequest(name + " is missing")
		}
	}
	return nil
}

func withForm(act func(context.Context, form) (any, error)) action {
	return func(ctx context.Context, r *http.Request, body []byte) (any, error) {
		text := strings.TrimSpace(string(body))
		values, err := url.ParseQuery(text)
		if err != nil || strings.HasPrefix(text, "{") || auth.Repeats(values) {
			return nil, invalidRequest("the body must be application/x-www-form-urlencoded, with no parameter twice")
		}
		// Some libraries name even a client without a secret in the header.
		if user, _, ok := r.BasicAuth(); ok && values.Get("client_id") == "" {
			user, _ = url.QueryUnescape(user)
			values.Set("client_id", user)
		}
		f := form{Values: values, clientID: values.Get("client_id"), address: api.Address(r).String()}
		if err := f.require("client_id"); err != nil {
			return nil, err
		}
		return act(ctx, f)
	}
}

func (s server) token(ctx context.Context, f form) (any, error) {
	if refusal := s.Apps.CheckResources(f.Values["resource"]); refusal != nil {
		return nil, refusal
	}
	switch f.Get("grant_type") {
	case wire.GrantTypeCode:
		if err := f.require("code", "code_verifier"); err != nil {
			return nil, err
		}
		return s.Apps.ExchangeCode(ctx, auth.CodeExchange{
			ClientID: f.clientID, Code: f.Get("code"), Verifier: f.Get("code_verifier"), RedirectURI: f.Get("redirect_uri"),
		})
	case wire.GrantTypeRefresh:
		if err := f.require("refresh_token"); err != nil {
			return nil, err
		}
		return s.Apps.Refresh(ctx, f.clientID, f.Get("refresh_token"), f.Get("scope"))
	case wire.GrantTypeDevice:
		if err := f.require("device_code"); err != nil {
			return nil, err
		}
		return s.Apps.ExchangeDeviceCode(ctx, f.clientID, f.Get("device_code"))
	case "":
		return nil, f.require("grant_type")
	default:
		return nil, &wire.OAuthError{Code: "unsupported_grant_type", Description: "the grant types are listed in " + wire.ServerMetadataPath}
	}
}

func (s server) revoke(ctx context.Context, f form) (any, error) {
	if err := f.require("token"); err != nil {
		return nil, err
	}
	return struct{}{}, s.Apps.Revoke(ctx, f.clientID, f.Get("token"))
}

func (s server) beginDevice(ctx context.Context, f form) (any, error) {
	return s.Apps.BeginDevice(ctx, auth.DeviceRequest{ClientID: f.clientID, Scope: f.Get("scope"), Name: f.Get("device_name"), Address: f.address})
}
