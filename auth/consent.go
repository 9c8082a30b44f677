package auth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const (
	codeLife       = 5 * time.Minute
	maxAuthRequest = 16 << 10
)

func consentInvalid(format string, args ...any) error {
	return wire.Refuse(http.StatusBadRequest, wire.CodeConsentInvalid, format, args...)
}

// authRequest is an authorization request whose client and redirect URI belong together.
// It is never stored: it travels in the consent page, and is checked again with the decision.
type authRequest struct {
	url.Values
	client   wire.ClientMetadata
	redirect string
	fault    *wire.OAuthError // Why it cannot be granted, if it cannot.
}

// Consent describes an authorization request, given as a query, to the person who decides it.
func (a *Apps) Consent(ctx context.Context, caller Caller, query string) (wire.ConsentRequest, error) {
	request, err := a.readRequest(ctx, caller, query)
	if err != nil {
		return wire.ConsentRequest{}, err
	}
	shown := wire.ConsentRequest{
		AppIdentity: identityOf(request.client.ClientID, request.client.Name, request.redirect), Scopes: askedScopes(request.Get("scope")),
	}
	if request.fault != nil {
		shown.Fault, shown.ReturnURL = request.fault.Error(), a.refusalURL(request, request.fault)
	}
	return shown, nil
}

// Decide answers an authorization request. The address in its reply carries a code or the refusal.
func (a *Apps) Decide(ctx context.Context, caller Caller, in wire.DecideConsent) (wire.ConsentDecided, error) {
	request, err := a.readRequest(ctx, caller, in.Body.Request)
	switch {
	case err != nil:
		return wire.ConsentDecided{}, err
	case request.fault != nil:
		return wire.ConsentDecided{URL: a.refusalURL(request, request.fault)}, nil
	case !in.Body.Granted():
		return wire.ConsentDecided{URL: a.refusalURL(request, errDenied)}, nil
	}
	code := newSecret(codePrefix, caller.UserID)
	err = a.accounts.changeAccount(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) error {
		if err := keepClient(ctx, q, request.client.ClientID); err != nil {
			return err
		}
		return createApp(ctx, q, store.CreateAppParams{
			ClientID: request.client.ClientID, Name: request.client.Name, RedirectUri: request.redirect,
			Audience: audienceMCP, Scopes: grantedScopes(askedScopes(request.Get("scope")), in.Body.Consent),
			CodeHash: hash(code), CodeChallenge: request.Get("code_challenge"), ExpiresAt: time.Now().Add(codeLife),
		})
	})
	return wire.ConsentDecided{URL: a.returnURL(request, url.Values{"code": {code}})}, err
}

// readRequest fails where there is no address to which the client may be told why.
func (a *Apps) readRequest(ctx context.Context, caller Caller, query string) (request authRequest, err error) {
	if request.Values, err = url.ParseQuery(query); err != nil || len(query) > maxAuthRequest || Repeats(request.Values) {
		return authRequest{}, consentInvalid("invalid_request: the app's request is malformed, repeats a parameter or is over %d KiB", maxAuthRequest>>10)
	}
	if request.client, err = a.client(ctx, caller, request.Get("client_id")); err != nil {
		return authRequest{}, err
	}
	registered := request.client.RedirectURIs
	if request.redirect = request.Get("redirect_uri"); request.redirect == "" && len(registered) == 1 {
		request.redirect = registered[0]
	}
	if !slices.ContainsFunc(registered, func(uri string) bool { return sameRedirect(uri, request.redirect) }) {
		return authRequest{}, consentInvalid("invalid_request: the redirect_uri is not one that this app registered")
	}
	challenge, err := base64.RawURLEncoding.DecodeString(request.Get("code_challenge"))
	switch {
	case request.Get("response_type") != "code":
		request.fault = oauthError("unsupported_response_type", "response_type must be code")
	case err != nil || len(challenge) != sha256.Size || request.Get("code_challenge_method") != "S256":
		request.fault = oauthError("invalid_request", "PKCE is required: send a code_challenge with the code_challenge_method S256")
	default:
		request.fault = a.CheckResources(request.Values["resource"])
	}
	return request, nil
}

// Repeats reports a parameter that is given twice, which OAuth allows only of resource.
func Repeats(parameters url.Values) bool {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return true
		}
	}
	return false
}

// CheckResources refuses a request for tokens to anything but this server (RFC 8707).
// Clients send the address as a person typed it, so a final slash, a query and the bare
// origin all name the same audience.
func (a *Apps) CheckResources(resources []string) *wire.OAuthError {
	for _, resource := range resources {
		parsed, plain := parsePlainURL(resource)
		origin, _ := egress.Origin(resource)
		if resource != "" && (!plain || origin != a.accounts.origin || !slices.Contains([]string{"", wire.MCPPath}, strings.TrimSuffix(parsed.Path, "/"))) {
			return oauthError("invalid_target", "the resource must be "+a.accounts.origin+wire.MCPPath)
		}
	}
	return nil
}

func (a *Apps) refusalURL(request authRequest, refusal *wire.OAuthError) string {
	return a.returnURL(request, url.Values{"error": {refusal.Code}, "error_description": {refusal.Description}})
}

// returnURL names the issuer (RFC 9207), so that a client of several servers cannot mix them up.
func (a *Apps) returnURL(request authRequest, reply url.Values) string {
	reply.Set("iss", a.accounts.origin)
	if request.Has("state") {
		reply.Set("state", request.Get("state"))
	}
	if strings.Contains(request.redirect, "?") {
		return request.redirect + "&" + reply.Encode()
	}
	return request.redirect + "?" + reply.Encode()
}
