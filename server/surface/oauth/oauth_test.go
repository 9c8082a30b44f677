package oauth_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestMain(m *testing.M) {
	trustTestServers()
	servertest.Main(m)
}

// site is a node, and a person who is signed in to it.
type site struct {
	*servertest.Node
	t      *testing.T
	user   servertest.User
	person *servertest.Browser
}

func open(t *testing.T, options ...servertest.Option) site {
	t.Helper()
	node := servertest.Start(t, append(options, func(config *server.Config) { config.NoRunner = true })...)
	user := node.AddUser("a")
	person := node.NewBrowser()
	person.URL = node.Origin // Pages are served only there.
	if err := person.Enrol(map[string]string{"link": path.Base(user.EnrollURL)}); err != nil {
		t.Fatal(err)
	}
	return site{node, t, user, person}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (s site) send(c *client.Client, route, body string, header ...string) reply {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := client.Request{Method: method, Path: path, Body: json.RawMessage(body), Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := c.Send(s.t.Context(), request)
	if err != nil {
		s.t.Error(err)
		return reply{}
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(content)}
}

func (s site) call(token, tool, arguments string) reply {
	s.t.Helper()
	return s.send(s.Client(token), "POST /mcp", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments))
}

func (s site) wantWorking(token string) {
	s.t.Helper()
	if got := s.call(token, "node_status", "{}"); got.status != http.StatusOK || !strings.Contains(got.body, "clarkVersion") {
		s.t.Errorf("the token does not work: %+v", got)
	}
}

func (s site) wantChallenge(got reply, status int, code string) {
	s.t.Helper()
	if got.status != status || !strings.HasPrefix(got.header.Get("WWW-Authenticate"), `Bearer error="`+code+`"`) {
		s.t.Errorf("got %+v, want %d %s", got, status, code)
	}
}

func (s site) wantEnded(token string) {
	s.t.Helper()
	s.wantChallenge(s.call(token, "node_status", "{}"), http.StatusUnauthorized, "invalid_token")
}

// want checks for a refusal, or with no code, for success.
func (s site) want(got servertest.Exchanged, code string) servertest.Exchanged {
	s.t.Helper()
	if status := map[bool]int{true: http.StatusOK, false: http.StatusBadRequest}[code == ""]; got.Status != status || got.Code != code {
		s.t.Errorf("got %d %s (%s), want %d %s", got.Status, got.Code, got.Description, status, code)
	}
	return got
}

// sql stands in for the passing of time, or for a crowd.
func (s site) sql(statement string) (rows int64) {
	s.t.Helper()
	tag, err := dbtest.Superuser(s.t, s.Config.DatabaseURL).Exec(s.t.Context(), statement)
	if err != nil {
		s.t.Fatal(err)
	}
	return tag.RowsAffected()
}

func (s site) apps() []wire.ConnectedApp {
	s.t.Helper()
	return servertest.Must[wire.ConnectedApps](s.t, s.person.Client, "GET", "/connected-apps", nil).Apps
}

func TestDiscoveryFromEverySpellingAndOrigin(t *testing.T) {
	t.Parallel()
	s := open(t)
	nobody := s.Client("")
	for _, path := range []string{"/mcp", "/mcp/", "/mcp?toolsets=all"} {
		got := s.send(nobody, "POST "+path, "{}")
		if want := `Bearer resource_metadata="` + s.Origin + wire.ResourceMetadataPath + path + `", scope="read chat act"`; got.status != 401 || got.header.Get("WWW-Authenticate") != want {
			t.Errorf("%s: got %+v, want %s", path, got, want)
		}
		if resource := servertest.Must[map[string]any](t, nobody, "GET", wire.ResourceMetadataPath+path, nil)["resource"]; resource != s.Origin+path {
			t.Errorf("%s is described as %v", path, resource)
		}
		s.wantWorking(s.ConnectApp(s.person, "resource", s.Origin+path).AccessToken)
	}
	for _, suffix := range []string{"", "/", "/mcp", "/mcp/"} {
		resource, issuer := s.send(nobody, "GET "+wire.ResourceMetadataPath+suffix, ""), s.send(nobody, "GET "+wire.ServerMetadataPath+suffix, "")
		if !strings.Contains(resource.body, `"authorization_servers":["`+s.Origin+`"]`) || !strings.Contains(issuer.body, `"issuer":"`+s.Origin+`"`) {
			t.Errorf("at %q: %s %s", suffix, resource.body, issuer.body)
		}
	}
	for _, path := range []string{"/mcp", wire.ResourceMetadataPath, wire.ServerMetadataPath, wire.RegisterPath, wire.TokenPath, wire.RevokePath} {
		for _, method := range []string{"OPTIONS ", "POST "} {
			got := s.send(nobody, method+path, "", "Origin", "https://tool.example")
			if got.header.Get("Access-Control-Allow-Origin") != "*" || got.header.Get("Access-Control-Allow-Credentials") != "" || method == "OPTIONS " && got.status != 204 {
				t.Errorf("%s%s: %+v", method, path, got)
			}
		}
	}
	if got := s.send(nobody, "OPTIONS /consents", "", "Origin", "https://tool.example"); got.header.Get("Access-Control-Allow-Origin") != "" {
		t.Error("other origins may consent")
	}
}

func TestRegistration(t *testing.T) {
	t.Parallel()
	s := open(t)
	nobody := s.Client("")
	uris := func(list ...string) string {
		body, _ := json.Marshal(wire.ClientMetadata{RedirectURIs: list})
		return string(body)
	}
	const registered, badURI = `"token_endpoint_auth_method":"none"`, `"invalid_redirect_uri"`
	for _, c := range []struct {
		body   string
		status int
		want   string
	}{
		{uris("cursor://anysphere.cursor-mcp/oauth/callback", "http://localhost:8787/callback", "https://www.cursor.com/agents/mcp/oauth/callback"), 201, registered},
		{uris("com.example.app:/callback", "http://[::1]/", "http://127.0.0.1"), 201, registered},
		{`{"redirect_uris":["https://a.example/"],"token_endpoint_auth_method":"client_secret_post","logo_uri":7}`, 201, registered},
		{`{"redirect_uris":["https://a.example/"],"client_name":" A\u202e\u0000 \nB "}`, 201, `"client_name":"A B"`},
		{uris("http://localhost/", "javascript://a/%0aalert(1)"), 400, "redirect_uris[1]"},
		{uris("JavaScript:alert(1)"), 400, badURI},
		{uris("data:text/html,a"), 400, badURI},
		{uris("file:///etc"), 400, badURI},
		{uris("http://a.example/"), 400, badURI},
		{uris("http://localhost.a.example/"), 400, badURI},
		{uris("https://a.example@b.example/"), 400, badURI},
		{uris(`https://a.example\.b.example/`), 400, badURI},
		{uris("https://\u0430.example/"), 400, badURI},
		{uris("https://%D0%B0.example/"), 400, badURI},
		{uris("https://a.example/#"), 400, badURI},
		{uris("https:///a.example"), 400, badURI},
		{uris("/callback"), 400, badURI},
		{uris("https://a.example/" + strings.Repeat("a", 1000)), 400, badURI},
		{uris(slices.Repeat([]string{"https://a.example/"}, 11)...), 400, "1 to 10"},
		{uris(), 400, badURI},
		{`{"redirect_uris":["https://a.example/"],"grant_types":["client_credentials"]}`, 400, "invalid_client_metadata"},
		{`{"redirect_uris":"https://a.example/"}`, 400, "invalid_client_metadata"},
		{strings.Repeat(" ", 16<<10) + "{}", 413, "16 KiB"},
	} {
		if got := s.send(nobody, "POST "+wire.RegisterPath, c.body); got.status != c.status || !strings.Contains(got.body, c.want) {
			t.Errorf("%.100s: got %d %s, want %d %s", c.body, got.status, got.body, c.status, c.want)
		}
	}

	// Unused registrations are bounded and pruned, and a used one outlives both.
	used := s.ConnectApp(s.person)
	s.sql(`INSERT INTO oauth_clients SELECT n, '', '{}', false, now() + interval '1 day' FROM generate_series(1, 10000) AS n`)
	s.NewApp("Late", "https://a.example/").Consent(s.person)
	if unused := s.sql(`SELECT FROM oauth_clients WHERE NOT used`); unused != 9999 {
		t.Errorf("%d unused registrations are kept", unused)
	}
	s.sql(`UPDATE oauth_clients SET expires_at = expires_at - interval '8 days'; UPDATE connected_apps SET expires_at = expires_at - interval '8 days'`)
	s.Administer(func(console server.Console) error {
		_, err := console.Upkeep.Prune(t.Context())
		return err
	})
	if clients, apps := s.sql(`SELECT FROM oauth_clients`), s.sql(`SELECT FROM connected_apps`); clients != 2 || apps != 1 {
		t.Errorf("after a week, %d clients and %d apps are left, want the 2 that had consent and the 1 that spent its code", clients, apps)
	}
	s.want(used.Exchange(used.Consent(s.person).Get("code")), "")

	for path, most := range map[string]int{wire.RegisterPath: 200, wire.DeviceCodePath: 40, wire.TokenPath: 3000} {
		var got reply
		for i := 0; i < most && got.status != http.StatusTooManyRequests; i++ {
			got = s.send(nobody, "POST "+path, "")
		}
		if got.header.Get("Retry-After") == "" || !strings.Contains(got.body, "temporarily_unavailable") {
			t.Errorf("%s after %d requests: %+v", path, most, got)
		}
	}
}

func TestAuthorizationRequests(t *testing.T) {
	t.Parallel()
	s := open(t)
	const custom = "cursor://anysphere.cursor-mcp/oauth/callback"
	app := s.NewApp("Editor", "http://localhost/callback", "https://editor.example/back?from=clark", custom)
	for uri, allowed := range map[string]bool{
		"http://localhost:57470/callback": true, "https://editor.example/back?from=clark": true, custom: true,
		"http://localhost:57470/other": false, "http://localhost:57470/callback/": false, "http://localhost:57470/callback?a": false,
		"http://localhost:1@a.example/callback": false, "https://editor.example:8443/back?from=clark": false, "https://editor.example/back": false, "": false,
	} {
		at := s.App(app.ClientID, uri)
		if allowed {
			told := at.Consent(s.person)
			if s.want(at.Exchange(told.Get("code")), ""); told.Get("state") != "a b&c" || told.Get("iss") != s.Origin {
				t.Errorf("%s is told %v", uri, told)
			}
		} else if got := s.send(s.person.Client, "POST /consents", `{"decision":"granted","request":"`+at.Query()+`"}`); got.status != 400 || !strings.Contains(got.body, "redirect_uri") {
			t.Errorf("%s: %+v", uri, got)
		}
	}
	for _, query := range []string{app.Query("client_id", "client_unknown"), app.Query("client_id", wire.CLIClientID), app.Query() + "&state=again", app.Query() + "&%zz"} {
		if got := s.send(s.person.Client, "GET "+wire.ConsentPath+"?"+query, ""); got.status != 400 || !strings.Contains(got.body, "cannot be connected") {
			t.Errorf("%s: got %d", query, got.status)
		}
	}

	app = s.App(app.ClientID, custom)
	for _, c := range [][3]string{
		{"code_challenge", "", "invalid_request"},
		{"code_challenge", "short", "invalid_request"},
		{"code_challenge_method", "plain", "invalid_request"},
		{"code_challenge_method", "", "invalid_request"},
		{"response_type", "token", "unsupported_response_type"},
		{"resource", "https://other.example/mcp", "invalid_target"},
		{"resource", s.Origin + "/conversations", "invalid_target"},
		{"resource", "", ""},
		{"scope", "openid offline_access", ""},
	} {
		if told := app.Consent(s.person, c[0], c[1]); told.Get("error") != c[2] || told.Has("code") != (c[2] == "") || told.Get("iss") != s.Origin {
			t.Errorf("%s=%s: got %v, want %s", c[0], c[1], told, c[2])
		}
	}
	for _, c := range []struct{ decision, asked, chosen, want string }{
		{"denied", "chat", "chat", "access_denied"}, {"granted", "act read", "chat", "read chat"}, {"granted", "read", "act", "read"}, {"granted", "all", "", "read chat act"},
	} {
		consent := wire.AppConsent{Consent: wire.Consent{Decision: c.decision, Scope: wire.Scope(c.chosen)}, Request: app.Query("scope", c.asked)}
		address, _ := url.Parse(servertest.Must[wire.ConsentDecided](t, s.person.Client, "POST", "/consents", consent).URL)
		if got := address.Query().Get("error") + app.Exchange(address.Query().Get("code")).Scope; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}

	s.sql(`INSERT INTO connected_apps (user_id, app_id, client_id, name, audience, scopes, code_hash, code_challenge, redirect_uri, expires_at)
		SELECT '` + s.user.UserID + `', n, '', '', 'mcp', '{}', n::text::bytea, '', '', 'infinity' FROM generate_series(1, 200) AS n`)
	if got := s.send(s.person.Client, "POST /consents", `{"decision":"granted","request":"`+app.Query()+`"}`); !strings.Contains(got.body, "at most 200") {
		t.Errorf("with 200 apps: %+v", got)
	}
}

func TestCodesAndTokensAreRefusedByName(t *testing.T) {
	t.Parallel()
	s := open(t)
	app, other := s.NewApp("Editor", "http://127.0.0.1/"), s.NewApp("Other", "http://127.0.0.1/")
	code := app.Consent(s.person).Get("code")
	for _, c := range [][3]string{
		{"code_verifier", other.Verifier, "invalid_grant"},
		{"code_verifier", "", "invalid_request"},
		{"client_id", other.ClientID, "invalid_grant"},
		{"client_id", "", "invalid_request"},
		{"redirect_uri", "http://127.0.0.1:1/", "invalid_grant"},
		{"code", code + "x", "invalid_grant"},
		{"code", "\x00\xff", "invalid_grant"},
		{"resource", "https://other.example/mcp", "invalid_target"},
		{"grant_type", "password", "unsupported_grant_type"},
		{"grant_type", "", "invalid_request"},
	} {
		s.want(app.Exchange(code, c[0], c[1]), c[2])
	}
	if len(s.apps()) > 0 {
		t.Error("an app is listed before it has tokens")
	}
	tokens := s.want(app.Exchange(code, "resource", s.Origin+"/mcp/"), "")
	s.wantWorking(tokens.AccessToken)

	// No secret serves as another, and the token has one audience.
	s.wantEnded(tokens.RefreshToken)
	s.wantEnded(code)
	s.want(app.Refresh(tokens.AccessToken), "invalid_grant")
	s.wantChallenge(s.send(s.Client(tokens.AccessToken), "GET /conversations", ""), http.StatusUnauthorized, "invalid_token")

	// Only the code's rightful holder can end the app by replaying it.
	s.want(app.Exchange(code, "code_verifier", other.Verifier), "invalid_grant")
	s.wantWorking(tokens.AccessToken)
	s.want(app.Exchange(code), "invalid_grant")
	s.wantEnded(tokens.AccessToken)
	s.want(app.Refresh(tokens.RefreshToken), "invalid_grant")

	code = app.Consent(s.person).Get("code")
	s.sql(`UPDATE connected_apps SET expires_at = expires_at - interval '5 minutes'`)
	s.want(app.Exchange(code), "invalid_grant")

	reader := s.ConnectApp(s.person, "scope", "read")
	stronger := s.want(reader.Refresh(reader.RefreshToken, "scope", "act"), "")
	s.wantWorking(stronger.AccessToken)
	s.wantChallenge(s.call(stronger.AccessToken, "ask_clark", `{"text":"hi"}`), http.StatusForbidden, "insufficient_scope")
	batch := `[{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"stop_all_work"}}]`
	if got := s.send(s.Client(stronger.AccessToken), "POST /mcp", batch); !strings.Contains(got.body, "SCOPE_MISSING") {
		t.Errorf("in a batch: %+v", got)
	}
}

func TestRefreshTokensRotateAndSurviveARace(t *testing.T) {
	t.Parallel()
	s := open(t)
	app := s.ConnectApp(s.person)
	s.sql(`UPDATE app_tokens SET expires_at = expires_at - interval '1 hour'`)
	s.wantEnded(app.AccessToken)
	s.want(app.Refresh(app.RefreshToken, "client_id", "another"), "invalid_grant")

	// Each window refreshes at another node.
	windows := []servertest.App{app.App, s.Peer().App(app.ClientID, "")}
	tokens := make([]servertest.Exchanged, len(windows))
	var racing sync.WaitGroup
	for i, window := range windows {
		racing.Go(func() { tokens[i] = s.want(window.Refresh(app.RefreshToken), "") })
	}
	racing.Wait()
	s.sql(`UPDATE app_tokens SET expires_at = expires_at - interval '30 seconds'`)
	for i, window := range windows {
		s.wantWorking(tokens[i].AccessToken)
		if tokens[i] = s.want(window.Refresh(tokens[i].RefreshToken), ""); tokens[i].RefreshToken == app.RefreshToken {
			t.Error("the refresh token stayed the same")
		}
	}

	// However many came after it, the first is still known for a replay.
	for range 60 {
		tokens[0] = s.want(app.Refresh(tokens[0].RefreshToken), "")
	}
	if stored := s.sql(`SELECT FROM app_tokens`); stored > 100 {
		t.Errorf("an app holds %d tokens", stored)
	}
	tokens[1] = s.want(app.Refresh(tokens[1].RefreshToken), "")
	s.want(app.Refresh(app.RefreshToken), "invalid_grant")
	for _, held := range tokens {
		s.wantEnded(held.AccessToken)
		s.want(app.Refresh(held.RefreshToken), "invalid_grant")
	}
}

func TestEndingAnAppStopsItsWork(t *testing.T) {
	t.Parallel()
	asked, finish := make(chan struct{}), make(chan struct{})
	s := open(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		asked <- struct{}{}
		if r.LastText() == "finish" {
			return scripted.Reply{scripted.Wait(finish), scripted.Text("finished")}
		}
		return scripted.Reply{scripted.Wait(nil)}
	}))
	ask := func(app servertest.Connection, text string) <-chan reply {
		answered := make(chan reply, 1)
		go func() { answered <- s.call(app.AccessToken, "ask_clark", `{"text":"`+text+`"}`) }()
		<-asked
		return answered
	}
	bystander := s.ConnectApp(s.person)
	undisturbed := ask(bystander, "finish")
	for name, end := range map[string]func(servertest.Connection){
		"the person":        func(app servertest.Connection) { s.send(s.person.Client, "DELETE /connected-apps/"+app.AppID, "") },
		"its access token":  func(app servertest.Connection) { s.want(app.Post(wire.RevokePath, "token", app.AccessToken), "") },
		"its refresh token": func(app servertest.Connection) { s.want(app.Post(wire.RevokePath, "token", app.RefreshToken), "") },
		"a replay": func(app servertest.Connection) {
			s.want(app.Refresh(app.RefreshToken), "")
			s.sql(`UPDATE app_tokens SET expires_at = now() WHERE kind = 'refresh' AND expires_at IS NOT NULL`)
			s.want(app.Refresh(app.RefreshToken), "invalid_grant")
		},
	} {
		app := s.ConnectApp(s.person)
		answered := ask(app, "wait")
		task := servertest.Must[wire.Tasks](t, s.person.Client, "GET", "/tasks", nil).Tasks[0]
		s.want(bystander.Post(wire.RevokePath, "token", app.AccessToken), "invalid_grant")
		end(app)
		if got := <-answered; strings.Contains(got.body, "still working") {
			t.Errorf("ended by %s, its call waited on: %s", name, got.body)
		}
		if ended, err := client.Await(s.person.Follow(t.Context(), task.TaskID)); err != nil || ended.Status != wire.TaskStopped || task.Origin != wire.OriginMCP {
			t.Errorf("ended by %s, its run from %s is %s, %v", name, task.Origin, ended.Status, err)
		}
		s.wantEnded(app.AccessToken)
		s.want(app.Refresh(app.RefreshToken), "invalid_grant")
		s.want(app.Post(wire.RevokePath, "token", app.RefreshToken), "")
	}
	close(finish)
	if got := <-undisturbed; !strings.Contains(got.body, "finished") || len(s.apps()) != 1 {
		t.Errorf("another app got %s", got.body)
	}

	answered := ask(bystander, "wait")
	s.send(s.Enrol(s.EnrolURL).Client, "PUT /admin/users/"+s.user.UserID+"/suspension", "")
	<-answered
	if got := bystander.Refresh(bystander.RefreshToken); got.Status != http.StatusForbidden || got.Code != "access_denied" {
		t.Errorf("a refresh got %+v", got)
	}
	if got := s.call(bystander.AccessToken, "node_status", "{}"); got.status != http.StatusForbidden || !strings.Contains(got.body, string(wire.CodeSuspended)) {
		t.Errorf("once suspended: %+v", got)
	}
}

func TestDeviceFlow(t *testing.T) {
	t.Parallel()
	s := open(t, servertest.WithModel(t, func(scripted.Request) scripted.Reply { return scripted.Reply{scripted.Wait(nil)} }))
	cli := s.App(wire.CLIClientID, "")
	begin := func() wire.DeviceCodes {
		return servertest.Must[wire.DeviceCodes](t, s.Client(""), "POST", wire.DeviceCodePath, json.RawMessage("client_id=clark-cli&device_name=desk"))
	}
	poll := func(codes wire.DeviceCodes) servertest.Exchanged {
		return cli.Post(wire.TokenPath, "grant_type", wire.GrantTypeDevice, "device_code", codes.DeviceCode)
	}
	decide := func(codes wire.DeviceCodes, decision string) reply {
		return s.send(s.person.Client, "POST /device-logins/decide", fmt.Sprintf(`{"code":" %s ","decision":%q,"scope":"chat"}`, strings.ToLower(codes.UserCode), decision))
	}
	s.want(s.NewApp("Editor", "http://localhost/").Post(wire.DeviceCodePath), "unauthorized_client")

	codes := begin()
	s.want(poll(codes), "authorization_pending")
	hasty := poll(codes)
	for i := 0; i < 50 && hasty.Code == "authorization_pending"; i++ {
		hasty = poll(codes)
	}
	s.want(hasty, "slow_down")
	decide(codes, "denied")
	if again := decide(codes, "granted"); !strings.Contains(again.body, string(wire.CodeDeviceCodeInvalid)) {
		t.Errorf("a second decision: %+v", again)
	}
	s.want(poll(codes), "access_denied")

	codes = begin()
	s.sql(`UPDATE device_codes SET expires_at = expires_at - interval '10 minutes'`)
	decide(codes, "granted")
	s.want(poll(codes), "expired_token")

	codes = begin()
	decide(codes, "granted")
	tokens := s.want(poll(codes), "")
	terminal := s.Client(tokens.AccessToken)
	s.wantWorking(tokens.AccessToken)
	s.wantChallenge(s.send(s.Client(tokens.AccessToken+"x"), "GET /account", ""), http.StatusUnauthorized, "invalid_token")
	if got := s.send(terminal, "GET /connected-apps", ""); !strings.Contains(got.body, string(wire.CodePersonOnly)) || tokens.Scope != "read chat" || s.apps()[0].Name != "desk" {
		t.Errorf("with the scope %s, %+v got %+v", tokens.Scope, s.apps(), got)
	}

	// Logging out closes a stream even of a run that is not the terminal's own.
	var taskID string
	for event, err := range s.person.AskStream(t.Context(), client.Message(servertest.NewConversation(t, terminal), "hi")) {
		if err != nil {
			t.Fatal(err)
		}
		taskID = event.Data.(wire.Accepted).TaskID
		break
	}
	stream, err := terminal.Send(t.Context(), client.Request{Method: "GET", Path: client.TaskPath(taskID) + "/stream"})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	if err := terminal.Logout(t.Context()); err != nil {
		t.Fatal(err)
	}
	if events, _ := io.ReadAll(stream.Body); stream.StatusCode != http.StatusOK || !strings.Contains(string(events), string(wire.CodeUnauthenticated)) {
		t.Errorf("the stream ended with %s", events)
	}
	s.want(poll(codes), "invalid_grant")
}
