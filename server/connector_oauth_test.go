package server_test

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

// consent begins a sign-in, and returns what the authorization server sends the browser back with.
func (a *actor) consent(c wire.Connector) wire.ConnectorCallback {
	t := a.t
	t.Helper()
	page := servertest.Must[wire.ConnectorSignIn](t, a.person, "POST", connectorPath(c)+"/sign-in", nil).URL
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, page, nil)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil || back.Path != wire.ConnectorCallbackPath {
		t.Fatalf("%s answered %s, leading to %v", page, response.Status, back)
	}
	return callbackOf(back)
}

func callbackOf(back *url.URL) wire.ConnectorCallback {
	return wire.ConnectorCallback{State: back.Query().Get("state"), Code: back.Query().Get("code"), Issuer: back.Query().Get("iss")}
}

func TestAConnectorSignsInWithOAuth(t *testing.T) {
	t.Parallel()
	const finish = "/connectors/sign-in"
	remote := servertest.NewMCPServer(t, nil)
	authority, a := remote.Protect(), act(t, allowLoopback)
	c := a.addConnector(wire.ConnectorForm{Name: "notes", URL: remote.URL})
	if !c.NeedsSignIn || c.Fault != "" {
		t.Fatalf("added %+v", c)
	}
	for cause, spoil := range map[string]func(*wire.ConnectorCallback){
		"was not begun here": func(answer *wire.ConnectorCallback) { answer.State += "x" },
		"does not come from": func(answer *wire.ConnectorCallback) { answer.Issuer = "" },
		"/tenant":            func(answer *wire.ConnectorCallback) { answer.Issuer = remote.Origin },
		"access_denied":      func(answer *wire.ConnectorCallback) { answer.Error = "access_denied" },
		"invalid_grant":      func(answer *wire.ConnectorCallback) { answer.Code = "other" },
	} {
		answer := a.consent(c)
		spoil(&answer)
		wantRefusal(t, call(t, a.person, "POST", finish, answer), wire.CodeSignInFailed, cause)
	}
	answer := a.consent(c)
	stranger := a.node.Enrol(a.node.AddUser("Stranger").EnrollURL)
	wantRefusal(t, call(t, stranger.Client, "POST", finish, answer), wire.CodeSignInFailed, "was not begun here")
	if c = a.turnOnAll(servertest.Must[wire.Connector](t, a.person, "POST", finish, answer)); !c.SignedIn || c.NeedsSignIn {
		t.Errorf("after the sign-in: %+v", c)
	}
	wantRefusal(t, call(t, a.person, "POST", finish, answer), wire.CodeSignInFailed, "is used")
	a.setPolicy(args{"mode": "autonomous", "machineTurns": "as-person"})
	wantText(t, a.result(echo), echoed)

	// Two nodes find the token expired together: the refresh is held until both have been refused.
	nodes := []*client.Client{a.user.Client, a.node.Peer().Client(a.user.Token)}
	wantText(t, a.ended(ask(t, nodes[1], a.conversation, plan(echo))), echoed)
	authority.Expire(false)
	bothRefused, admit := make(chan struct{}), remote.Admission()
	var arrived atomic.Int64
	remote.Admit(func(w http.ResponseWriter, r *http.Request) bool {
		if arrived.Add(1) == 2 {
			defer close(bothRefused)
		}
		return admit(w, r)
	})
	authority.BeforeRefresh.Store(new(func() { <-bothRefused }))
	var asking sync.WaitGroup
	for _, node := range nodes {
		conversation := servertest.NewConversation(t, node)
		asking.Go(func() {
			reply, err := node.Ask(t.Context(), client.Message(conversation, plan(echo)))
			if wantText(t, reply.Text(), echoed); err != nil {
				t.Error(err)
			}
		})
	}
	asking.Wait()
	wantCount(t, "refreshes", &authority.Refreshes, 1)

	authority.Expire(true)
	for range 2 {
		wantText(t, a.result(echo), "Nothing ran", "needs a sign-in")
	}
	if notices, now := a.notices(), a.onlyConnector(); len(notices) != 1 || notices[0].Subject != wire.NoticeConnectorSignIn || now.SignedIn || !now.NeedsSignIn {
		t.Errorf("the notices are %+v, and the connector %+v", notices, now)
	}
	servertest.Must[any](t, a.person, "POST", finish, a.consent(c))
	wantText(t, a.result(echo), echoed)

	remote.Admit(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
		w.WriteHeader(http.StatusForbidden)
		return false
	})
	wantText(t, a.result(echo), "Nothing ran", "needs a sign-in")
	wantText(t, servertest.Must[wire.ConnectorSignIn](t, a.person, "POST", connectorPath(c)+"/sign-in", nil).URL, "scope=notes+write&")

	servertest.Must[any](t, a.person, "DELETE", connectorPath(c), nil)
	wantCount(t, "revocations", &authority.Revocations, 1)
}

func TestOneClarkIsAConnectorOfAnother(t *testing.T) {
	t.Parallel()
	far, a := act(t), act(t, func(config *server.Config) {
		config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	})
	c := a.addConnector(wire.ConnectorForm{Name: "far", URL: far.node.Origin + "/mcp/"})
	_, request, _ := strings.Cut(servertest.Must[wire.ConnectorSignIn](t, a.person, "POST", connectorPath(c)+"/sign-in", nil).URL, "?")
	back, err := url.Parse(servertest.Must[wire.ConsentDecided](t, far.person, "POST", "/consents", args{"decision": "granted", "request": request}).URL)
	if err != nil {
		t.Fatal(err)
	}
	a.turnOnAll(servertest.Must[wire.Connector](t, a.person, "POST", "/connectors/sign-in", callbackOf(back)))
	a.neverAsk()
	wantText(t, a.result(toolCall{"far__ask_clark", args{"text": "hi"}}), "You said: hi")
}
