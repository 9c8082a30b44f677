package servertest

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"clark/server/wire"
)

// App is an OAuth client of a node.
type App struct {
	ClientID, RedirectURI, Verifier string

	t    testing.TB
	node *Node
}

// NewApp registers a client, which uses the first of its redirect URIs.
func (n *Node) NewApp(name string, redirectURIs ...string) App {
	n.t.Helper()
	registered := Must[wire.ClientMetadata](n.t, n.Client(""), http.MethodPost, wire.RegisterPath, wire.ClientMetadata{Name: name, RedirectURIs: redirectURIs})
	return n.App(registered.ClientID, redirectURIs[0])
}

// App returns a client that needs no registration.
func (n *Node) App(clientID, redirectURI string) App {
	return App{ClientID: clientID, RedirectURI: redirectURI, Verifier: oauth2.GenerateVerifier(), t: n.t, node: n}
}

func form(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if values.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return values
}

// Query is a valid authorization request, but for the pairs. An empty value removes its name.
func (a App) Query(pairs ...string) string {
	return form(append([]string{
		"response_type", "code", "client_id", a.ClientID, "redirect_uri", a.RedirectURI, "state", "a b&c", "resource", a.node.Origin + wire.MCPPath,
		"code_challenge", oauth2.S256ChallengeFromVerifier(a.Verifier), "code_challenge_method", "S256",
	}, pairs...)...).Encode()
}

// Consent has a person grant Query(pairs), and returns what the app is then told.
func (a App) Consent(person *Browser, pairs ...string) url.Values {
	a.t.Helper()
	consent := wire.AppConsent{Consent: wire.Consent{Decision: "granted"}, Request: a.Query(pairs...)}
	decided := Must[wire.ConsentDecided](a.t, person.Client, http.MethodPost, "/consents", consent)
	address, err := url.Parse(decided.URL)
	if err != nil || !strings.HasPrefix(decided.URL, a.RedirectURI) {
		a.t.Fatalf("the browser is sent to %s", decided.URL)
	}
	return address.Query()
}

// Exchanged is any answer of the token endpoint.
type Exchanged struct {
	Status int
	wire.OAuthTokens
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

// Post sends the app's id and the pairs to an endpoint.
func (a App) Post(path string, pairs ...string) (reply Exchanged) {
	a.t.Helper()
	c := a.node.Client("")
	body := form(append([]string{"client_id", a.ClientID}, pairs...)...).Encode()
	request, _ := http.NewRequestWithContext(a.t.Context(), http.MethodPost, c.URL+path, strings.NewReader(body))
	response, err := c.HTTP.Do(request)
	if err == nil {
		defer response.Body.Close()
		reply.Status, err = response.StatusCode, json.NewDecoder(response.Body).Decode(&reply)
	}
	if err != nil {
		a.t.Error(err)
	}
	return reply
}

// Exchange spends a code.
func (a App) Exchange(code string, pairs ...string) Exchanged {
	a.t.Helper()
	return a.Post(wire.TokenPath, append([]string{
		"grant_type", wire.GrantTypeCode, "code", code, "code_verifier", a.Verifier, "redirect_uri", a.RedirectURI,
	}, pairs...)...)
}

// Refresh spends a refresh token.
func (a App) Refresh(token string, pairs ...string) Exchanged {
	a.t.Helper()
	return a.Post(wire.TokenPath, append([]string{"grant_type", wire.GrantTypeRefresh, "refresh_token", token}, pairs...)...)
}

// Connection is a connected app, and its first tokens.
type Connection struct {
	App
	wire.OAuthTokens
	AppID string
}

// ConnectApp takes a new app through consent to Query(pairs), up to its tokens.
func (n *Node) ConnectApp(person *Browser, pairs ...string) Connection {
	n.t.Helper()
	app := n.NewApp("Editor", "https://editor.example/callback")
	exchanged := app.Exchange(app.Consent(person, pairs...).Get("code"))
	if exchanged.Status != http.StatusOK {
		n.t.Fatalf("spend a code: %+v", exchanged)
	}
	return Connection{app, exchanged.OAuthTokens, Must[wire.ConnectedApps](n.t, person.Client, http.MethodGet, "/connected-apps", nil).Apps[0].AppID}
}
