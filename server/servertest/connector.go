package servertest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// MCPServer stands in for somebody else's MCP server, at Origin + "/mcp". It starts with
// one tool, echo, which says that it only reads.
type MCPServer struct {
	*mcp.Server
	Origin, URL string
	// Requests counts those to the MCP endpoint, and Calls those that reached a tool.
	Requests, Calls atomic.Int64
	// Stop takes it off the network.
	Stop func()

	mux   *http.ServeMux
	admit atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// NewMCPServer runs one on loopback until the test ends.
func NewMCPServer(t testing.TB, options *mcp.StreamableHTTPOptions) *MCPServer {
	t.Helper()
	s := &MCPServer{Server: mcp.NewServer(&mcp.Implementation{Name: "double"}, &mcp.ServerOptions{PageSize: 50}), mux: http.NewServeMux()}
	s.Define(mcp.Tool{Name: "echo", Description: "Repeats its arguments.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, options)
	s.mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		if admit := s.admit.Load(); admit == nil || (*admit)(w, r) {
			handler.ServeHTTP(w, r)
		}
	})
	listening := httptest.NewServer(s.mux)
	s.Origin, s.URL = listening.URL, listening.URL+"/mcp"
	s.Stop = sync.OnceFunc(func() {
		_ = listening.Listener.Close()
		listening.CloseClientConnections()
		listening.Close()
	})
	t.Cleanup(s.Stop)
	return s
}

// Define adds or replaces a tool. Without answer, it repeats its arguments.
func (s *MCPServer) Define(tool mcp.Tool, answer func(context.Context) string) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	s.AddTool(&tool, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.Calls.Add(1)
		text := tool.Name + " got " + string(call.Params.Arguments)
		if answer != nil {
			text = answer(ctx)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
}

// Admit puts a check before the MCP endpoint. One that returns false has answered.
func (s *MCPServer) Admit(check func(http.ResponseWriter, *http.Request) bool) { s.admit.Store(&check) }

// Admission returns the check that Admit was last given.
func (s *MCPServer) Admission() func(http.ResponseWriter, *http.Request) bool { return *s.admit.Load() }

// Authority is an MCPServer's authorization server. It consents at once, rotates refresh
// tokens, and ends the grant when it sees one twice.
type Authority struct {
	Refreshes, Revocations atomic.Int64
	// BeforeRefresh, if set, is called as a refresh arrives.
	BeforeRefresh atomic.Pointer[func()]

	issuer, resource string

	mu                        sync.Mutex
	redirect, challenge, code string
	access, refresh           string
}

// Protect makes the server want OAuth. Its metadata spells the resource with a final slash.
func (s *MCPServer) Protect() *Authority {
	a := &Authority{issuer: s.Origin + "/tenant", resource: s.URL + "/"}
	publish := func(path string, document map[string]any) {
		s.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { answerJSON(w, http.StatusOK, document) })
	}
	publish("/.well-known/oauth-protected-resource/mcp", map[string]any{"resource": a.resource, "authorization_servers": []string{a.issuer + "/"}})
	publish("/.well-known/oauth-authorization-server/tenant", map[string]any{
		"issuer": a.issuer, "authorization_endpoint": a.issuer + "/authorize", "token_endpoint": a.issuer + "/token",
		"registration_endpoint": a.issuer + "/register", "revocation_endpoint": a.issuer + "/revoke",
		"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
	})
	s.mux.HandleFunc("POST /tenant/register", a.register)
	s.mux.HandleFunc("GET /tenant/authorize", a.authorize)
	s.mux.HandleFunc("POST /tenant/token", a.token)
	s.mux.HandleFunc("POST /tenant/revoke", func(http.ResponseWriter, *http.Request) { a.Revocations.Add(1) })
	s.Admit(func(w http.ResponseWriter, r *http.Request) bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.access != "" && r.Header.Get("Authorization") == "Bearer "+a.access {
			return true
		}
		w.Header().Set("WWW-Authenticate", `Bearer scope="notes"`)
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	return a
}

// Expire ends the access token, and with wholeGrant the refresh token too.
func (a *Authority) Expire(wholeGrant bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.access = ""; wholeGrant {
		a.refresh = ""
	}
}

func (a *Authority) register(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var client struct {
		RedirectURIs []string `json:"redirect_uris"`
	}
	_ = json.NewDecoder(r.Body).Decode(&client) // Without one, no authorization passes.
	a.redirect = strings.Join(client.RedirectURIs, " ")
	answerJSON(w, http.StatusCreated, map[string]any{"client_id": "the-client", "client_secret": "its-own-word"})
}

func (a *Authority) authorize(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	query := r.URL.Query()
	for name, want := range map[string]string{
		"response_type": "code", "client_id": "the-client", "redirect_uri": a.redirect, "code_challenge_method": "S256", "resource": a.resource, "scope": "notes",
	} {
		if query.Get(name) != want {
			http.Error(w, "wrong "+name, http.StatusBadRequest)
			return
		}
	}
	a.challenge, a.code = query.Get("code_challenge"), rand.Text()
	w.Header().Set("Location", a.redirect+"?"+url.Values{"code": {a.code}, "state": query["state"], "iss": {a.issuer}}.Encode())
	w.WriteHeader(http.StatusFound)
}

func (a *Authority) token(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	refreshing := r.PostFormValue("grant_type") == "refresh_token"
	if before := a.BeforeRefresh.Load(); refreshing && before != nil {
		(*before)()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	verified := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	valid := a.code != "" && r.PostFormValue("code") == a.code && r.PostFormValue("redirect_uri") == a.redirect &&
		base64.RawURLEncoding.EncodeToString(verified[:]) == a.challenge
	if refreshing {
		a.Refreshes.Add(1)
		valid = a.refresh != "" && r.PostFormValue("refresh_token") == a.refresh
	}
	a.code, a.access, a.refresh = "", "", ""
	if _, secret, _ := r.BasicAuth(); !valid || secret != "its-own-word" || r.PostFormValue("resource") != a.resource {
		answerJSON(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	a.access, a.refresh = rand.Text(), rand.Text()
	answerJSON(w, http.StatusOK, map[string]any{"access_token": a.access, "refresh_token": a.refresh, "token_type": "Bearer", "expires_in": 3600})
}

func answerJSON(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}
