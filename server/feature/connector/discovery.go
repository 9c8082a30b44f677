package connector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	mcpauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"clark/auth"
	"clark/server/platform/egress"
	"clark/server/wire"
)

// How a client proves itself at a token endpoint.
const (
	authNone  = "none"
	authPost  = "client_secret_post"
	authBasic = "client_secret_basic"
)

var oauthBounds = egress.Bounds{Time: 15 * time.Second, Silence: 15 * time.Second, Bytes: 1 << 20}

// authority is who issues a connector's tokens, and for what.
type authority struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string
}

// challengeOf returns the parameters of an answer's Bearer challenge.
func challengeOf(response *http.Response) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // A faulty one names nothing.
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

// discover finds the authorization server of the MCP server at an address.
func (s *Service) discover(ctx context.Context, address string) (found authority, err error) {
	challenge, err := s.challenge(ctx, address)
	if err != nil {
		return found, err
	}
	endpoint, _ := url.Parse(address) // It was read before it was stored.
	origin, _ := egress.Origin(address)
	path := strings.TrimSuffix(endpoint.EscapedPath(), "/")
	// A server from before resource metadata is its own authorization server.
	metadata := oauthex.ProtectedResourceMetadata{Resource: origin + path, AuthorizationServers: []string{origin}}
	const wellKnown = "/.well-known/oauth-protected-resource"
	for _, place := range []string{challenge["resource_metadata"], origin + wellKnown + path, origin + wellKnown} {
		if published, ok := s.resourceMetadata(ctx, place); ok {
			metadata = published
			break
		}
	}
	if !covers(metadata.Resource, origin, path) {
		return found, fmt.Errorf("its metadata is for another resource, %s", metadata.Resource)
	}

	issuer := strings.TrimSuffix(metadata.AuthorizationServers[0], "/")
	switch found.AuthServerMeta, err = mcpauth.GetAuthServerMetadata(ctx, issuer, s.oauth); {
	case err != nil:
		return found, err
	case found.AuthServerMeta == nil:
		return found, errors.New("it does not say how to sign in with OAuth; give it a key instead")
	case !slices.Contains(found.CodeChallengeMethodsSupported, "S256"):
		return found, errors.New("its authorization server does not offer PKCE with S256")
	}
	for _, endpoint := range []string{found.AuthorizationEndpoint, found.TokenEndpoint} {
		if _, err := egress.Origin(endpoint); err != nil {
			return found, fmt.Errorf("its authorization server names an endpoint that is not usable: %w", err)
		}
	}
	if found.resource, found.scopes = metadata.Resource, strings.Fields(challenge["scope"]); len(found.scopes) == 0 {
		found.scopes = metadata.ScopesSupported
	}
	return found, nil
}

// challenge makes a request without credentials, to hear what the server asks for.
func (s *Service) challenge(ctx context.Context, address string) (map[string]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := s.oauth.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return challengeOf(response), nil
}

// resourceMetadata is read here, since the SDK refuses a resource that differs by a final slash.
func (s *Service) resourceMetadata(ctx context.Context, address string) (metadata oauthex.ProtectedResourceMetadata, ok bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return metadata, false
	}
	response, err := s.oauth.Do(request)
	if err != nil {
		return metadata, false
	}
	defer response.Body.Close()
	ok = response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(&metadata) == nil
	return metadata, ok && len(metadata.AuthorizationServers) > 0
}

// covers reports whether a resource is the server at origin and path, or lies above it.
// Otherwise a server could have itself given a token that is meant for another.
func covers(resource, origin, path string) bool {
	if its, err := egress.Origin(resource); err != nil || its != origin {
		return false
	}
	parsed, _ := url.Parse(resource) // Origin has read it.
	return strings.HasPrefix(path+"/", strings.TrimSuffix(parsed.EscapedPath(), "/")+"/")
}

// Client returns the document that describes Clark to authorization servers.
func (s *Service) Client(context.Context, auth.Caller, wire.None) (wire.ConnectorClient, error) {
	return s.client(), nil
}

func (s *Service) client() wire.ConnectorClient {
	origin := s.config.Origin
	return wire.ConnectorClient{
		ClientID: origin + wire.ConnectorClientPath, Name: "Clark", URI: origin, RedirectURIs: []string{origin + wire.ConnectorCallbackPath},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, AuthMethod: authNone,
	}
}

// register returns a grant without tokens: who Clark is to an authorization server.
func (s *Service) register(ctx context.Context, at authority) (grant, error) {
	self := s.client()
	registered := grant{Issuer: at.Issuer, TokenURL: at.TokenEndpoint, RevocationURL: at.RevocationEndpoint, Resource: at.resource}
	secure := strings.HasPrefix(self.ClientID, "https:")
	if at.ClientIDMetadataDocumentSupported && secure {
		registered.ClientID, registered.AuthMethod = self.ClientID, authNone
		return registered, nil
	}
	if at.RegistrationEndpoint == "" {
		return grant{}, errors.New("its authorization server lets no new client register; give it a key instead")
	}
	terms := oauthex.ClientRegistrationMetadata{
		ClientName: self.Name, ClientURI: self.URI, RedirectURIs: self.RedirectURIs, GrantTypes: self.GrantTypes, ResponseTypes: self.ResponseTypes,
		TokenEndpointAuthMethod: authBasic, Scope: strings.Join(at.scopes, " "), ApplicationType: "web",
	}
	for _, method := range []string{authPost, authNone} { // The last that it takes.
		if slices.Contains(at.TokenEndpointAuthMethodsSupported, method) {
			terms.TokenEndpointAuthMethod = method
		}
	}
	if !secure {
		terms.ApplicationType = "native" // Only such a client may be sent back to localhost.
	}
	reply, err := oauthex.RegisterClient(ctx, at.RegistrationEndpoint, &terms, s.oauth)
	if err != nil {
		return grant{}, err
	}
	registered.ClientID, registered.ClientSecret, registered.AuthMethod = reply.ClientID, reply.ClientSecret, reply.TokenEndpointAuthMethod
	if registered.AuthMethod == "" {
		registered.AuthMethod = terms.TokenEndpointAuthMethod
	}
	return registered, nil
}
