//go:debug x509usefallbackroots=1

package oauth_test

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"clark/server"
	"clark/server/wire"
)

// trustTestServers makes the certificate that httptest's servers share the only root.
func trustTestServers() {
	sample := httptest.NewTLSServer(nil)
	defer sample.Close()
	roots := x509.NewCertPool()
	roots.AddCert(sample.Certificate())
	x509.SetFallbackRoots(roots)
}

func TestAClientCanBeItsDocument(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	publisher := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		id, more := "https://"+r.Host+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/client.json", http.StatusFound)
		case "/copied":
			id = "https://editor.example/client.json"
		case "/huge":
			more = strings.Repeat(" ", 16<<10)
		case "/signs":
			more = `"token_endpoint_auth_method":"private_key_jwt",`
		case "/signs-or-not":
			more = `"token_endpoint_auth_method":"private_key_jwt","token_endpoint_auth_methods_supported":["none","private_key_jwt"],`
		}
		fmt.Fprintf(w, `{%s"client_id":%q,"client_name":"<Editor>","redirect_uris":["http://localhost/callback","javascript://a"]}`, more, id)
	}))
	defer publisher.Close()
	const redirect = "http://localhost:57470/callback"
	page := func(s site, path, redirect string) reply {
		return s.send(s.person.Client, "GET "+wire.ConsentPath+"?"+s.App(publisher.URL+path, redirect).Query(), "")
	}

	guarded := open(t)
	if got := page(guarded, "/client.json", redirect); !strings.Contains(got.body, "private or reserved") {
		t.Errorf("a private address got %d", got.status)
	}
	s := guarded
	s.Node = guarded.Restart(func(config *server.Config) {
		config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	app := s.App(publisher.URL+"/client.json", redirect)
	if got := s.send(s.Client(""), "GET "+wire.AuthorizePath+"?"+app.Query(), ""); !strings.Contains(got.body, "Sign in with a passkey") || fetches.Load() > 0 {
		t.Errorf("with nobody signed in: %d, after %d fetches", got.status, fetches.Load())
	}

	for path, want := range map[string]string{
		"/client.json": "&lt;Editor&gt;", "/signs-or-not": "Described by", "/signs": "does not offer",
		"/moved": "status 302", "/copied": "not its own address", "/huge": "16 KiB", "/a/../client.json": "not registered", "": "not registered",
	} {
		if got := page(s, path, redirect); !strings.Contains(got.body, want) {
			t.Errorf("%s: got %d, without %q", path, got.status, want)
		}
	}
	for _, uri := range []string{"http://localhost:57470/other", "javascript://a"} {
		if got := page(s, "/client.json", uri); got.status != http.StatusBadRequest {
			t.Errorf("%s: got %d", uri, got.status)
		}
	}
	tokens := s.want(app.Exchange(app.Consent(s.person).Get("code")), "")
	s.wantWorking(s.want(app.Refresh(tokens.RefreshToken), "").AccessToken)
	want := wire.AppIdentity{Name: "<Editor>", Publisher: publisher.Listener.Addr().String(), Destination: "localhost", Local: true}
	if got := s.apps()[0].AppIdentity; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
