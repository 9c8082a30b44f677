package server_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image/png"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func signIn(t *testing.T, b *servertest.Browser) {
	t.Helper()
	if err := b.SignIn(); err != nil {
		t.Fatalf("sign in: %v", err)
	}
}

// samePasskey returns a signed-out browser that holds another's passkey.
func samePasskey(node *servertest.Node, other *servertest.Browser) *servertest.Browser {
	b := node.NewBrowser()
	b.Authenticator, b.Passkey = other.Authenticator, other.Passkey
	return b
}

func TestOperatorEnrolsOnce(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t)
	node := first.Restart()
	if node.EnrolURL == "" {
		t.Fatal("the second start gave no link, though the first was not used")
	}
	operator := node.Enrol(first.EnrolURL)
	if account := servertest.Must[wire.Account](t, operator.Client, "GET", "/account", nil); !account.Admin || !account.Person || account.RecoveryCodesLeft != 10 {
		t.Errorf("account = %+v, want a person who administers and has 10 codes", account)
	}
	for _, link := range []string{first.EnrolURL, node.EnrolURL} {
		wantRefusal(t, node.NewBrowser().Enrol(map[string]string{"link": path.Base(link)}), wire.CodeLinkInvalid)
	}
	if link := node.Restart().EnrolURL; link != "" {
		t.Errorf("a start after enrolment printed %s", link)
	}
}

func TestAnAnsweredChallengeCannotBeReplayed(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	b := node.Enrol(node.EnrolURL)
	finish, err := b.Assert()
	if err != nil {
		t.Fatal(err)
	}
	servertest.Must[wire.SignedIn](t, b.Client, "POST", "/auth/sign-in/finish", finish)
	wantRefusal(t, call(t, node.NewBrowser().Client, "POST", "/auth/sign-in/finish", finish), wire.CodeCeremonyInvalid)
	wantRefusal(t, call(t, node.NewBrowser().Client, "POST", "/auth/enroll/finish", finish), wire.CodeCeremonyInvalid)
}

func TestSignInRefusesWhatItShould(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	enrolled, other := node.Enrol(node.EnrolURL), node.Enrol(node.AddUser("Other").EnrollURL)
	for name, spoil := range map[string]func(*servertest.Browser){
		"an unknown passkey": func(b *servertest.Browser) { b.Passkey = servertest.NewPasskey() },
		"another key under the same id": func(b *servertest.Browser) {
			b.Passkey.Key = servertest.NewPasskey().Key
		},
		"another person's handle": func(b *servertest.Browser) { b.Authenticator = other.Authenticator },
		"a handle that is no id":  func(b *servertest.Browser) { b.Authenticator.Options.UserHandle = []byte("'; --") },
		"no PIN or biometric":     func(b *servertest.Browser) { b.Authenticator.Options.UserNotVerified = true },
	} {
		b := samePasskey(node, enrolled)
		spoil(b)
		if err := b.SignIn(); wire.CodeOf(err) != wire.CodePasskeyRefused {
			t.Errorf("%s: got %v, want PASSKEY_REFUSED", name, err)
		}
	}

	enrolled.Passkey.Counter = 7
	signIn(t, enrolled)
	enrolled.Passkey.Counter = 3
	wantRefusal(t, enrolled.SignIn(), wire.CodePasskeyRefused, "counter", "recovery code")
}

func TestBackupEligibility(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	synced := node.NewBrowser()
	synced.Authenticator.Options.BackupEligible = true
	if err := synced.Enrol(map[string]string{"link": path.Base(node.EnrolURL)}); err != nil {
		t.Fatal(err)
	}
	deviceBound := node.Enrol(node.AddUser("Other").EnrollURL)
	node = node.Restart()

	signIn(t, samePasskey(node, synced))

	nowSynced := samePasskey(node, deviceBound)
	nowSynced.Authenticator.Options.BackupEligible, nowSynced.Authenticator.Options.BackupState = true, true
	signIn(t, nowSynced)
	if passkeys := servertest.Must[wire.Passkeys](t, nowSynced.Client, "GET", "/passkeys", nil); !passkeys.Passkeys[0].Synced {
		t.Error("the passkey is not shown as synced")
	}
	wantRefusal(t, samePasskey(node, deviceBound).SignIn(), wire.CodePasskeyRefused, "recovery code")
}

func TestOriginMismatchNamesBothBeforeAKeyIsMade(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) { c.PublicURL = "http://clark.example" })
	_, err := client.Call[wire.Ceremony](t.Context(), node.Client(""), client.Request{
		Method: "POST", Path: "/auth/enroll/begin", Header: http.Header{"Origin": {"https://clark.example"}},
		Body: map[string]string{"link": path.Base(node.EnrolURL)},
	})
	wantRefusal(t, err, wire.CodeOriginMismatch, "https://clark.example", "http://clark.example", "--public-url")
}

func TestCookiesCountOnlyFromClarksOwnPages(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	user := node.AddUser("Tester")
	b := node.Enrol(user.EnrollURL)
	for _, tc := range []struct {
		method string
		header http.Header
		want   wire.Code
	}{
		{"POST", http.Header{"Origin": {"https://elsewhere.example"}}, wire.CodeOriginMismatch},
		{"POST", http.Header{"Origin": {"http://localhost:1"}}, wire.CodeOriginMismatch},
		{"POST", http.Header{"Origin": {"null"}}, wire.CodeOriginMismatch},
		{"POST", http.Header{"Origin": nil}, wire.CodeOriginMismatch},
		{"GET", http.Header{"Origin": {"https://elsewhere.example"}}, wire.CodeOriginMismatch},
		{"GET", http.Header{"Origin": nil}, ""},
		{"GET", http.Header{"Authorization": {"Bearer " + user.Token}}, wire.CodePersonOnly},
	} {
		_, err := client.Call[any](t.Context(), b.Client, client.Request{Method: tc.method, Path: "/tokens", Header: tc.header})
		if wire.CodeOf(err) != tc.want {
			t.Errorf("%s with %v: got %v, want %q", tc.method, tc.header, err, tc.want)
		}
	}
}

func TestRecoveryCodeLeadsToANewPasskey(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	lost := node.Enrol(node.EnrolURL)
	b := node.NewBrowser()
	asTyped := map[string]string{"code": " " + strings.ToLower(strings.ReplaceAll(lost.SignedIn.RecoveryCodes[0], "-", " "))}
	link := servertest.Must[wire.Link](t, b.Client, "POST", "/auth/recover", asTyped)
	wantRefusal(t, call(t, b.Client, "GET", "/account", nil), wire.CodeUnauthenticated)
	wantRefusal(t, call(t, b.Client, "POST", "/auth/recover", asTyped), wire.CodeRecoveryInvalid)

	found := node.Enrol(link.URL)
	if found.SignedIn.UserID != lost.SignedIn.UserID {
		t.Errorf("recovered %s, want %s", found.SignedIn.UserID, lost.SignedIn.UserID)
	}
	servertest.Must[wire.RecoveryCodes](t, found.Client, "POST", "/account/recovery-codes", nil)
	wantRefusal(t, call(t, b.Client, "POST", "/auth/recover", map[string]string{"code": lost.SignedIn.RecoveryCodes[1]}), wire.CodeRecoveryInvalid)
}

func TestSeveralPasskeysAndSignIns(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	laptop := node.Enrol(node.EnrolURL)
	first := servertest.Must[wire.Passkeys](t, laptop.Client, "GET", "/passkeys", nil).Passkeys[0]
	wantRefusal(t, call(t, laptop.Client, "DELETE", "/passkeys/"+first.PasskeyID, nil), wire.CodeLastPasskey)

	link := servertest.Must[wire.Link](t, laptop.Client, "POST", "/account/device-links", nil)
	image, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(link.QRCode, "data:image/png;base64,"))
	if _, err := png.Decode(bytes.NewReader(image)); err != nil {
		t.Errorf("the QR code is no PNG: %v", err)
	}
	phone := node.Enrol(link.URL)

	laptop.Passkey = servertest.NewPasskey()
	finish, err := laptop.Create("/passkeys/begin", nil)
	if err != nil {
		t.Fatal(err)
	}
	finish["passkeyName"] = "Blue key"
	if all := servertest.Must[wire.Passkeys](t, laptop.Client, "POST", "/passkeys", finish).Passkeys; len(all) != 3 || all[2].Name != "Blue key" {
		t.Fatalf("passkeys = %+v, want three, the last named", all)
	}

	tablet := samePasskey(node, laptop)
	signIn(t, tablet)
	page := servertest.Must[wire.SignIns](t, phone.Client, "GET", "/sign-ins?limit=2", nil)
	if len(page.SignIns) != 2 || page.NextCursor == "" || page.SignIns[0].Current || !page.SignIns[1].Current {
		t.Fatalf("sign-ins = %+v, want the tablet's, the phone's own, and more", page)
	}
	servertest.Must[wire.Removed](t, phone.Client, "DELETE", "/sign-ins/"+page.SignIns[0].SignInID, nil)
	servertest.Must[wire.Removed](t, phone.Client, "DELETE", "/passkeys/"+first.PasskeyID, nil)
	servertest.Must[wire.Removed](t, phone.Client, "POST", "/auth/sign-out", nil)
	for _, b := range []*servertest.Browser{tablet, laptop, phone} {
		wantRefusal(t, call(t, b.Client, "GET", "/account", nil), wire.CodeUnauthenticated)
	}
}

func TestSignUpModes(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	operator := node.Enrol(node.EnrolURL)
	invite := func() string {
		return path.Base(servertest.Must[wire.Link](t, operator.Client, "POST", "/admin/invitations", nil).URL)
	}
	join := func(invitation string) error {
		return node.NewBrowser().Enrol(map[string]string{"name": "Newcomer", "invitation": invitation})
	}
	setMode := func(mode wire.SignUpMode) {
		servertest.Must[wire.SignUpSetting](t, operator.Client, "PUT", "/admin/sign-up", wire.SignUpSetting{Mode: mode})
	}

	wantRefusal(t, join(""), wire.CodeSignUpClosed, "invitation")
	invitation, unused := invite(), invite()
	late, err := node.NewBrowser().Create("/auth/enroll/begin", map[string]string{"name": "Late", "invitation": invitation})
	if err := errors.Join(err, join(invitation)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, call(t, node.NewBrowser().Client, "POST", "/auth/enroll/finish", late), wire.CodeLinkInvalid)

	setMode(wire.SignUpOpen)
	newcomer := node.NewBrowser()
	if err := newcomer.Enrol(map[string]string{"name": "Newcomer"}); err != nil {
		t.Fatal(err)
	}
	if servertest.Must[wire.Account](t, newcomer.Client, "GET", "/account", nil).Admin {
		t.Error("a newcomer administers")
	}
	setMode(wire.SignUpClosed)
	wantRefusal(t, join(""), wire.CodeSignUpClosed)
	wantRefusal(t, join(unused), wire.CodeSignUpClosed)
}

func TestTokensAreHashedAndExpire(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	token := newToken(t, node.Enrol(node.EnrolURL), wire.ScopeRead)
	if days := token.ExpiresAt.Sub(token.CreatedAt).Hours() / 24; days < 89 || days > 91 {
		t.Errorf("the token lasts %.1f days, want 90", days)
	}
	servertest.Must[wire.Conversations](t, node.Client(token.Secret), "GET", "/conversations", nil)

	var stored string
	err := dbtest.Superuser(t, node.Config.DatabaseURL).QueryRow(t.Context(),
		"UPDATE tokens SET expires_at = now() WHERE token_id = $1 RETURNING tokens::text || encode(secret_hash, 'escape')", token.TokenID).Scan(&stored)
	if random := token.Secret[strings.LastIndex(token.Secret, "_")+1:]; err != nil || strings.Contains(stored, random) {
		t.Errorf("stored %q, %v; want no trace of the secret", stored, err)
	}
	wantRefusal(t, call(t, node.Client(token.Secret), "GET", "/conversations", nil), wire.CodeUnauthenticated)
}

func TestRevokingATokenStopsItsRunsAndStreams(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	node, user, conversation := talk(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Text("half"), scripted.Wait(release)}
	})
	person := node.Enrol(user.EnrollURL)
	token := newToken(t, person, wire.ScopeChat)
	revoked := read(t, node.Client(token.Secret).AskStream(t.Context(), client.Message(conversation, "hi"))).until("half")
	kept := read(t, user.AskStream(t.Context(), client.Message(servertest.NewConversation(t, user.Client), "hi"))).until("half")
	watching := read(t, node.Client(token.Secret).Follow(t.Context(), kept.taskID))

	servertest.Must[wire.Removed](t, person.Client, "DELETE", "/tokens/"+token.TokenID, nil)
	_, err := watching.end()
	wantRefusal(t, err, wire.CodeUnauthenticated)
	if status := read(t, user.Follow(t.Context(), revoked.taskID)).finish().Status; status != wire.TaskStopped {
		t.Errorf("the token's run is %s, want stopped", status)
	}
	close(release)
	if status := kept.finish().Status; status != wire.TaskDone {
		t.Errorf("another token's run is %s, want done", status)
	}
}

func TestSignInAttemptsAreLimitedByAddress(t *testing.T) {
	t.Parallel()
	behindProxy := servertest.Start(t, func(c *server.Config) { c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")} })
	direct := behindProxy.Peer(func(c *server.Config) { c.TrustedProxies = nil })
	attempt := func(c *client.Client, route, forwardedFor string) *http.Response {
		response, err := c.Send(t.Context(), client.Request{Method: "POST", Path: route, Header: http.Header{"X-Forwarded-For": {forwardedFor}}})
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		return response
	}
	//nolint:bodyclose // attempt closes them.
	for route, burst := range map[string]int{"/auth/sign-in/begin": 100, "/auth/recover": 10} {
		for _, node := range []*servertest.Node{behindProxy, direct} {
			c, allowed := node.Client(""), 0
			for ; allowed < 2*burst; allowed++ {
				// The part before the proxy's own entry is the client's claim, and must not count.
				if response := attempt(c, route, netip.AddrFrom4([4]byte{192, 0, 2, byte(allowed)}).String()+", 198.51.100.1"); response.StatusCode == http.StatusTooManyRequests {
					if response.Header.Get("Retry-After") == "" {
						t.Error("the refusal has no Retry-After")
					}
					break
				}
			}
			if allowed < burst || allowed == 2*burst {
				t.Errorf("%s allowed %d attempts, want about %d", route, allowed, burst)
			}
		}
	}
	//nolint:bodyclose // As above.
	for node, wantLimited := range map[*servertest.Node]bool{behindProxy: false, direct: true} {
		if limited := attempt(node.Client(""), "/auth/recover", "198.51.100.2").StatusCode == http.StatusTooManyRequests; limited != wantLimited {
			t.Errorf("another forwarded address with proxies %v: limited = %t", node.Config.TrustedProxies, limited)
		}
	}
}
