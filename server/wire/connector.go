package wire

import (
	"encoding/json"
	"time"
)

// Refusals about connectors.
const (
	CodeConnectorExists Code = "CONNECTOR_EXISTS"
	CodeConnectorFailed Code = "CONNECTOR_FAILED"
	CodeToolChanged     Code = "TOOL_CHANGED"
	CodeSignInFailed    Code = "CONNECTOR_SIGN_IN_FAILED"
)

// Subjects of notices about connectors.
const (
	NoticeConnectorChanged = "connector-changed"
	NoticeConnectorSignIn  = "connector-sign-in"
)

// Addresses that other servers are given.
const (
	// ExtensionsPath is the dashboard's page of connectors and tools.
	ExtensionsPath = "/app/settings/extensions"
	// ConnectorCallbackPath is where an authorization server sends the person back.
	ConnectorCallbackPath = ExtensionsPath + "/callback"
	// ConnectorClientPath is Clark's client ID metadata document.
	ConnectorClientPath = "/connectors/client.json"
)

// ToolDescription is all that a model is told of a tool.
type ToolDescription struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema" doc:"Of its arguments."`
}

// BuiltInTools are the tools that every person's Clark has.
type BuiltInTools struct {
	Tools []ToolDescription `json:"tools"`
}

// Where a connector's tool stands. Only one that is on can be called.
const (
	ToolOn      = "on"
	ToolOff     = "off"
	ToolNew     = "new"
	ToolChanged = "changed"
)

// ConnectorTool is a tool as its server now defines it.
type ConnectorTool struct {
	ToolDescription
	Title       string `json:"title" doc:"The server's title for it, or else its name there."`
	Digest      string `json:"digest" doc:"Of the definition."`
	Status      string `json:"status" doc:"on, off, new or changed"`
	ReadOnly    bool   `json:"readOnly" doc:"The server's own claim."`
	Destructive bool   `json:"destructive" doc:"The server's own claim."`
	Change      string `json:"change,omitempty" doc:"From the definition that was accepted, as a unified diff."`
	Unusable    string `json:"unusable,omitempty" doc:"Why it cannot be turned on."`
}

// Connector is an MCP server that a person uses. Its key and tokens are never shown.
type Connector struct {
	ConnectorID string `json:"connectorId"`
	Name        string `json:"name"`

	URL         string `json:"url,omitempty" doc:"Without its query, which may hold a key."`
	Header      string `json:"header,omitempty" doc:"The header in which a stored key is sent."`
	SignedIn    bool   `json:"signedIn"`
	NeedsSignIn bool   `json:"needsSignIn"`

	RunnerID  string   `json:"runnerId,omitempty"`
	Command   string   `json:"command,omitempty"`
	Directory string   `json:"directory,omitempty"`
	Secrets   []string `json:"secrets,omitempty"`

	TrustHints     bool            `json:"trustHints"`
	TimeoutSeconds int             `json:"timeoutSeconds"`
	Fault          string          `json:"fault,omitempty" doc:"Why the server could not be used, when it was last tried."`
	ListedAt       *time.Time      `json:"listedAt,omitempty" doc:"When it last listed its tools."`
	CreatedAt      time.Time       `json:"createdAt"`
	Tools          []ConnectorTool `json:"tools"`
}

// Connectors are all of a person's connectors, by name.
type Connectors struct {
	Connectors []Connector `json:"connectors"`
}

// ConnectorForm is a connector as a person enters it, with either a URL or a command.
type ConnectorForm struct {
	Name string `json:"name" minLength:"1" maxLength:"24" doc:"Letters, digits and hyphens. Its tools' names start with it."`

	URL    string `json:"url,omitempty" maxLength:"2000" doc:"A server that speaks streamable HTTP, or the older HTTP with SSE."`
	Key    string `json:"key,omitempty" maxLength:"8000" doc:"In Authorization, one without a scheme is sent as a bearer token."`
	Header string `json:"header,omitempty" maxLength:"100" doc:"The header for the key. The default is Authorization."`

	Command   string   `json:"command,omitempty" maxLength:"4000" doc:"A shell line that starts a stdio server."`
	RunnerID  string   `json:"runnerId,omitempty" maxLength:"100" doc:"A machine's id. The default is the sandbox."`
	Directory string   `json:"directory,omitempty" maxLength:"4096" doc:"The default is the runner's first root."`
	Secrets   []string `json:"secrets,omitempty" maxItems:"16" doc:"Names of stored secrets, to set as variables."`

	TimeoutSeconds int `json:"timeoutSeconds,omitempty" minimum:"1" maximum:"600" doc:"For one call. The default is 120."`
}

// AddConnector stores a connector, and asks it for its tools.
type AddConnector struct {
	Body ConnectorForm
}

// ConnectorRef names a connector in a request's path.
type ConnectorRef struct {
	ConnectorID string `path:"connectorId"`
}

// ConnectorChange holds what can change about a connector. What is absent stays.
type ConnectorChange struct {
	TrustHints     *bool   `json:"trustHints,omitempty" doc:"Count a tool that the server calls read-only as a read."`
	TimeoutSeconds *int    `json:"timeoutSeconds,omitempty" minimum:"1" maximum:"600"`
	Key            *string `json:"key,omitempty" maxLength:"8000" doc:"Replaces the key or the sign-in. Empty removes them."`
	Header         string  `json:"header,omitempty" maxLength:"100" doc:"The header for a new key. The default is the present one."`
}

// UpdateConnector changes a connector.
type UpdateConnector struct {
	ConnectorRef
	Body ConnectorChange
}

// ChooseTools turns on exactly these definitions of a connector's tools.
type ChooseTools struct {
	ConnectorRef
	Body struct {
		Digests []string `json:"digests,omitempty" maxItems:"500" doc:"Of the definitions that were shown."`
	}
}

// ConnectorSignIn is a sign-in that has begun.
type ConnectorSignIn struct {
	URL string `json:"url" doc:"The authorization server's page, for the person's browser."`
}

// ConnectorCallback is the query with which an authorization server sent the person back.
type ConnectorCallback struct {
	State            string `json:"state" maxLength:"200"`
	Code             string `json:"code,omitempty" maxLength:"8000"`
	Issuer           string `json:"iss,omitempty" maxLength:"2000"`
	Error            string `json:"error,omitempty" maxLength:"200"`
	ErrorDescription string `json:"errorDescription,omitempty" maxLength:"4000"`
}

// FinishConnectorSignIn ends a sign-in.
type FinishConnectorSignIn struct {
	Body ConnectorCallback
}

// ConnectorClient describes Clark to authorization servers, in the terms of RFC 7591.
type ConnectorClient struct {
	ClientID      string   `json:"client_id"`
	Name          string   `json:"client_name"`
	URI           string   `json:"client_uri"`
	RedirectURIs  []string `json:"redirect_uris"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
}
