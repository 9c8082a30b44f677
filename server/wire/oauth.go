package wire

import "time"

// Where OAuth is spoken, and what it guards.
const (
	MCPPath = "/mcp"

	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	ServerMetadataPath   = "/.well-known/oauth-authorization-server"
	AuthorizePath        = "/oauth/authorize"
	TokenPath            = "/oauth/token" //nolint:gosec // A path.
	RegisterPath         = "/oauth/register"
	RevokePath           = "/oauth/revoke"
	DeviceCodePath       = "/oauth/device"

	ConsentPath = "/app/consent"
	DevicePath  = "/app/device"
)

// CLIClientID is the client that `clark login` is, and the only one that may use the device flow.
const CLIClientID = "clark-cli"

// AccessTokenPrefix begins every access token that OAuth issues.
const AccessTokenPrefix = "clarkapp"

// The grant types of the token endpoint.
const (
	GrantTypeCode    = "authorization_code"
	GrantTypeRefresh = "refresh_token"
	GrantTypeDevice  = "urn:ietf:params:oauth:grant-type:device_code"
)

// Codes of the operations with which a person consents.
const (
	CodeConsentInvalid    Code = "CONSENT_INVALID"
	CodeDeviceCodeInvalid Code = "DEVICE_CODE_INVALID"
)

// OAuthError is a refusal in OAuth's own form. Its description is ASCII, and never
// repeats what the client sent.
type OAuthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *OAuthError) Error() string { return e.Code + ": " + e.Description }

// ClientMetadata is what a client says of itself, in a registration (RFC 7591) or in
// the document that its id names.
type ClientMetadata struct {
	ClientID      string   `json:"client_id,omitempty"`
	IssuedAt      int64    `json:"client_id_issued_at,omitempty"`
	Name          string   `json:"client_name,omitempty"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types,omitempty"`
	ResponseTypes []string `json:"response_types,omitempty"`
	AuthMethod    string   `json:"token_endpoint_auth_method,omitempty"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported,omitempty"`
}

// OAuthTokens is the token endpoint's reply.
type OAuthTokens struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Scope        string `json:"scope"`
}

// DeviceCodes begins the device flow (RFC 8628).
type DeviceCodes struct {
	DeviceCode      string `json:"device_code"`
	UserCode        string `json:"user_code"`
	VerificationURI string `json:"verification_uri"`
	ExpiresIn       int    `json:"expires_in"`
	Interval        int    `json:"interval"`
}

// AppIdentity is what a person can know of a client.
type AppIdentity struct {
	Name        string `json:"name" doc:"The app's own claim."`
	Publisher   string `json:"publisher,omitempty" doc:"The host that serves its metadata document, if it has one."`
	Destination string `json:"destination,omitempty" doc:"The host that receives its code, or an installed program's scheme and host. The CLI has none."`
	Local       bool   `json:"local" doc:"The destination is a program on the person's device, which any other there could pose as."`
}

// ConsentRequest is a client's request, as the consent page shows it.
type ConsentRequest struct {
	AppIdentity
	Scopes []Scope // Weakest first.
	// Fault is set if the request cannot be granted, and ReturnURL then tells the client so.
	Fault, ReturnURL string
}

// Consent is a person's answer to a client.
type Consent struct {
	Decision string `json:"decision" enum:"granted,denied"`
	Scope    Scope  `json:"scope,omitempty" enum:"read,chat,act" doc:"The strongest to grant. The default is all that were asked for."`
}

// Granted reports a yes.
func (c Consent) Granted() bool { return c.Decision == "granted" }

// AppConsent answers an authorization request.
type AppConsent struct {
	Consent
	Request string `json:"request" maxLength:"16384" doc:"The query that the app sent to /oauth/authorize."`
}

// DecideConsent lets an app in, or turns it away.
type DecideConsent struct {
	Body AppConsent
}

// ConsentDecided says how the app learns of a decision.
type ConsentDecided struct {
	URL string `json:"url" doc:"Where the browser goes next."`
}

// DeviceCode is what `clark login` prints.
type DeviceCode struct {
	Code string `json:"code" maxLength:"40"`
}

// PreviewDevice asks which terminal a code stands for.
type PreviewDevice struct {
	Body DeviceCode
}

// DeviceConsent answers a terminal.
type DeviceConsent struct {
	DeviceCode
	Consent
}

// DecideDevice lets a terminal in, or turns it away.
type DecideDevice struct {
	Body DeviceConsent
}

// Device is a terminal that asked to log in.
type Device struct {
	Name    string  `json:"name" doc:"Its own claim."`
	Address string  `json:"address"`
	Scopes  []Scope `json:"scopes"`
}

// ConnectedApp is a client that a person has let in.
type ConnectedApp struct {
	AppID string `json:"appId"`
	AppIdentity
	ClientID   string     `json:"clientId"`
	Scopes     []Scope    `json:"scopes"`
	CreatedAt  time.Time  `json:"createdAt"`
	LastUsedAt *time.Time `json:"lastUsedAt,omitempty"`
}

// ConnectedApps is a page of them, newest first.
type ConnectedApps struct {
	Apps       []ConnectedApp `json:"apps"`
	NextCursor string         `json:"nextCursor,omitempty"`
}

// AppRef names a connected app in a request's path.
type AppRef struct {
	AppID string `path:"appId"`
}
