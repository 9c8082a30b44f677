package servertest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"path"

	"github.com/descope/virtualwebauthn"

	"clark/server/client"
	"clark/server/wire"
)

// Browser is what the API sees of a browser: cookies, an Origin header and an
// authenticator. It draws nothing; the dashboard's tests use Chromium.
type Browser struct {
	*client.Client
	Authenticator virtualwebauthn.Authenticator
	Passkey       virtualwebauthn.Credential
	SignedIn      wire.SignedIn // From the last enrolment.

	ctx    context.Context //nolint:containedctx // It is the test's, or the load run's.
	origin string
}

// NewBrowser returns a browser that is not signed in, with a passkey not yet enrolled.
func (n *Node) NewBrowser() *Browser { return BrowserFor(n.t.Context(), n.Client(""), n.Origin) }

// BrowserFor makes such a browser of a client, for a server with that public origin.
func BrowserFor(ctx context.Context, c *client.Client, origin string) *Browser {
	c.HTTP.Jar, _ = cookiejar.New(nil)
	c.HTTP.Transport = fromOrigin{origin, c.HTTP.Transport}
	return &Browser{
		Client: c, ctx: ctx, origin: origin,
		Authenticator: virtualwebauthn.NewAuthenticator(), Passkey: NewPasskey(),
	}
}

// NewPasskey returns a credential that is not enrolled anywhere.
func NewPasskey() virtualwebauthn.Credential {
	for {
		// The library drops a coordinate's leading zero byte, which makes the key invalid.
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if point, _ := key.PublicKey.Bytes(); point[1] != 0 && point[33] != 0 {
			encoded, _ := x509.MarshalPKCS8PrivateKey(key)
			return virtualwebauthn.NewCredentialWithImportedKey(virtualwebauthn.KeyTypeEC2, encoded)
		}
	}
}

// Enrol creates a passkey at an enrolment link, and returns the signed-in browser.
func (n *Node) Enrol(link string) *Browser {
	n.t.Helper()
	b := n.NewBrowser()
	if err := b.Enrol(map[string]string{"link": path.Base(link)}); err != nil {
		n.t.Fatalf("enrol: %v", err)
	}
	return b
}

// Enrol creates the browser's passkey, beginning with the given body.
func (b *Browser) Enrol(begin any) error {
	finish, err := b.Create("/auth/enroll/begin", begin)
	if err == nil {
		b.SignedIn, err = post[wire.SignedIn](b, "/auth/enroll/finish", finish)
	}
	return err
}

// Create begins a registration at a route, and returns the body that finishes it.
func (b *Browser) Create(route string, begin any) (map[string]any, error) {
	ceremony, err := post[wire.Ceremony](b, route, begin)
	if err != nil {
		return nil, err
	}
	options, err := virtualwebauthn.ParseAttestationOptions(string(ceremony.Options))
	if err != nil {
		return nil, err
	}
	b.Authenticator.Options.UserHandle = []byte(options.UserID)
	return finishing(ceremony, virtualwebauthn.CreateAttestationResponse(b.relyingParty(), b.Authenticator, b.Passkey, *options)), nil
}

// Assert begins signing in, and returns the body that finishes it.
func (b *Browser) Assert() (map[string]any, error) {
	ceremony, err := post[wire.Ceremony](b, "/auth/sign-in/begin", nil)
	if err != nil {
		return nil, err
	}
	options, err := virtualwebauthn.ParseAssertionOptions(string(ceremony.Options))
	if err != nil {
		return nil, err
	}
	return finishing(ceremony, virtualwebauthn.CreateAssertionResponse(b.relyingParty(), b.Authenticator, b.Passkey, *options)), nil
}

// SignIn signs in with the browser's passkey.
func (b *Browser) SignIn() error {
	finish, err := b.Assert()
	if err == nil {
		_, err = post[wire.SignedIn](b, "/auth/sign-in/finish", finish)
	}
	return err
}

func (b *Browser) relyingParty() virtualwebauthn.RelyingParty {
	return virtualwebauthn.RelyingParty{Name: "Clark", ID: "localhost", Origin: b.origin}
}

func finishing(ceremony wire.Ceremony, credential string) map[string]any {
	return map[string]any{"ceremony": ceremony.Ceremony, "credential": json.RawMessage(credential)}
}

func post[Reply any](b *Browser, route string, body any) (Reply, error) {
	return client.Call[Reply](b.ctx, b.Client, client.Request{Method: http.MethodPost, Path: route, Body: body})
}

// fromOrigin adds the Origin header, unless the test has set its own.
type fromOrigin struct {
	origin string
	next   http.RoundTripper
}

func (f fromOrigin) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, set := r.Header["Origin"]; !set {
		r = r.Clone(r.Context())
		r.Header.Set("Origin", f.origin)
	}
	return f.next.RoundTrip(r)
}
