package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/platform/bus"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const (
	maxRedirectURIs  = 10
	maxUnusedClients = 10_000
	unusedClientLife = 7 * 24 * time.Hour
	// A client keeps its id long after its tokens, and few register again when it is refused.
	usedClientLife = 400 * 24 * time.Hour

	maxDocument     = 16 << 10
	documentTimeout = 5 * time.Second

	noSecret = "none"
)

var documentLimit = bus.Limit{PerMinute: 10, Burst: 30}

// Register stores a client (RFC 7591), and replies with what holds for it: whatever it
// asked for, it has no secret and uses the code flow.
func (a *Apps) Register(ctx context.Context, asked wire.ClientMetadata) (wire.ClientMetadata, error) {
	if len(asked.RedirectURIs) == 0 || len(asked.RedirectURIs) > maxRedirectURIs {
		return wire.ClientMetadata{}, oauthError("invalid_redirect_uri", fmt.Sprintf("redirect_uris must hold 1 to %d addresses", maxRedirectURIs))
	}
	for i, uri := range asked.RedirectURIs {
		if _, ok := parseRedirect(uri); !ok {
			return wire.ClientMetadata{}, oauthError("invalid_redirect_uri", fmt.Sprintf(
				"redirect_uris[%d] must be https, http on loopback or an app's own scheme, in up to %d ASCII characters, with no user name or fragment", i, maxURILength))
		}
	}
	if len(asked.GrantTypes) > 0 && !slices.Contains(asked.GrantTypes, wire.GrantTypeCode) {
		return wire.ClientMetadata{}, oauthError("invalid_client_metadata", "grant_types must include authorization_code: a program with no person to consent uses an API token")
	}
	client := wire.ClientMetadata{
		ClientID: db.NewID("client"), IssuedAt: time.Now().Unix(), Name: claimedName(asked.Name), RedirectURIs: asked.RedirectURIs,
		GrantTypes: []string{wire.GrantTypeCode, wire.GrantTypeRefresh}, ResponseTypes: []string{"code"}, AuthMethod: noSecret,
	}
	return client, a.shared().RegisterClient(ctx, store.RegisterClientParams{
		ClientID: client.ClientID, Name: client.Name, RedirectUris: client.RedirectURIs,
		ExpiresAt: time.Now().Add(unusedClientLife), Keep: maxUnusedClients - 1,
	})
}

func (a *Apps) shared() *store.Queries { return store.New(a.accounts.db.Shared()) }

// claimedName makes a stranger's text one short line, with nothing that hides or reorders it.
func claimedName(name string) string {
	return wire.Cut(oneLine(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)), maxNameLength)
}

func keepClient(ctx context.Context, q *store.Queries, clientID string) error {
	return q.KeepClient(ctx, store.KeepClientParams{ClientID: clientID, Until: time.Now().Add(usedClientLife)})
}

// client looks up the client that a person is asked to let in.
func (a *Apps) client(ctx context.Context, caller Caller, clientID string) (wire.ClientMetadata, error) {
	if _, ok := parseDocumentURL(clientID); ok {
		if wait := a.accounts.bus.Allow(ctx, bus.Topic(caller.UserID, "client-document"), documentLimit); wait > 0 {
			return wire.ClientMetadata{}, wire.Refuse(http.StatusTooManyRequests, wire.CodeRateLimited,
				"Clark fetches at most %d descriptions of apps a minute for you", documentLimit.PerMinute).After(wait)
		}
		client, err := a.fetchDocument(ctx, clientID)
		if err != nil {
			return wire.ClientMetadata{}, consentInvalid("invalid_client: the app's description at %s cannot be used: %v. An API token works without one", clientID, err)
		}
		return client, nil
	}
	row, err := a.shared().RegisteredClient(ctx, clientID)
	if db.NoRows(err) {
		err = consentInvalid("invalid_client: this app is not registered here, or no longer. Remove Clark from the app, and add it again")
	}
	return wire.ClientMetadata{ClientID: clientID, Name: row.Name, RedirectURIs: row.RedirectUris}, err
}

// parseDocumentURL reads a client id that is the address of the client's metadata document.
func parseDocumentURL(clientID string) (*url.URL, bool) {
	parsed, ok := parsePlainURL(clientID)
	return parsed, ok && parsed.Scheme == "https" && parsed.Hostname() != "" && len(parsed.Path) > 1 &&
		path.Clean(parsed.Path) == strings.TrimSuffix(parsed.Path, "/")
}

func documentClient(guard egress.Guard) *http.Client {
	client := guard.Client(egress.Bounds{Time: documentTimeout, Silence: documentTimeout, Bytes: maxDocument})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

// fetchDocument keeps nothing: a document is read only while a person consents.
func (a *Apps) fetchDocument(ctx context.Context, address string) (client wire.ClientMetadata, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return client, err
	}
	request.Header.Set("Accept", "application/json")
	request.Close = true
	response, err := a.documents.Do(request)
	if errors.Is(err, egress.ErrNotAllowed) {
		return client, egress.ErrNotAllowed
	} else if err != nil { // Its details would describe the server's own network.
		return client, fmt.Errorf("its host gave no answer over trusted TLS within %v", documentTimeout)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return client, fmt.Errorf("its host answered with the status %d", response.StatusCode)
	}
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil || json.Unmarshal(body, &client) != nil:
		return client, fmt.Errorf("it is not a JSON object of at most %d KiB", maxDocument>>10)
	case client.ClientID != address:
		return client, errors.New("its client_id is not its own address")
	case client.AuthMethod != "" && client.AuthMethod != noSecret && !slices.Contains(client.AuthMethods, noSecret):
		return client, errors.New("it does not offer the token_endpoint_auth_method none")
	}
	client.Name = claimedName(client.Name)
	return client, nil
}
