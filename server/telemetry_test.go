package server_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"path"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

// visit makes a bare request, with an id of its own unless that is empty.
func visit(t *testing.T, url, requestID string) (body, givenID string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Close = true
	request.Header.Set("X-Request-Id", requestID)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(content), response.Header.Get("X-Request-Id")
}

func (o *overheard) jsonLog(config *server.Config) {
	config.Log = slog.New(slog.NewJSONHandler(o, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func TestLogAndMetricsHoldNoSecretsOrText(t *testing.T) {
	t.Parallel()
	heard := &overheard{}
	a := act(t, allowLoopback, heard.jsonLog, func(config *server.Config) { config.MetricsListen = "127.0.0.1:0" })
	base := "http://" + a.node.Address
	visit(t, base+"/app/enroll/"+path.Base(a.node.EnrolURL), "")
	visit(t, base+"/MARKER-path?q=MARKER-query", "MARKER-id")
	token := newToken(t, a.browser, wire.ScopeRead)
	wantRefusal(t, call(t, a.node.Client("MARKER-token"), "GET", "/account", nil), wire.CodeUnauthenticated)
	servertest.Must[any](t, a.person, "PUT", "/secrets/MARKER_NAME", args{"value": "MARKER-secret"})
	wantText(t, ask(t, a.user.Client, a.conversation, "MARKER-message").Text(), "MARKER-message")
	wantText(t, a.result(command("echo MARKER-output; cat MARKER-missing")), "MARKER-output")
	wantText(t, a.result(readFile("MARKER-file")), "MARKER-file")
	failing := servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Refuse(http.StatusUnauthorized, "refused "+r.APIKey+" for "+r.LastText())}
	})
	servertest.Must[any](t, a.person, "POST", "/model-profiles", args{"provider": "openai", "model": "MARKER-model", "baseUrl": failing, "apiKey": "MARKER-key"})
	if reply, err := a.person.Ask(t.Context(), client.Message(a.conversation, "MARKER-doomed")); err == nil && reply.Status != wire.TaskFailed {
		t.Errorf("the failing model's turn is %s", reply.Status)
	}
	socket, _, err := websocket.Dial(t.Context(), base+"/ws", &websocket.DialOptions{ //nolint:bodyclose // The socket owns it.
		HTTPHeader: http.Header{"Authorization": {"Bearer " + token.Secret}},
	})
	if err != nil {
		t.Fatal(err)
	}

	var metrics string
	for !strings.Contains(metrics, `outcome="failed"`) || !strings.Contains(metrics, `status="101"`) { // A client can hear first.
		metrics, _ = visit(t, "http://"+a.node.MetricsAddress+"/metrics", "")
	}
	wantText(t, metrics,
		`clark_http_requests_total{route="PUT /secrets/{secretName}",status="200"} 1`, `clark_http_requests_total{route="unmatched",status="404"} 1`,
		`clark_http_request_duration_seconds_bucket{route="POST /tokens",le="+Inf"} 1`, `clark_sockets_open{route="/ws"} 1`,
		`outcome="done"} 3`, `clark_runs_working{kind=`, `clark_model_calls_total{provider="openai",outcome="key-refused"} 1`,
		`clark_model_tokens_total{provider="openai",direction="output"}`, "clark_db_connections_max 24", "clark_bus_up 1", "clark_runner_links 1", "go_goroutines")
	if strings.Contains(metrics, "MARKER") || strings.Contains(metrics, a.user.UserID) {
		t.Errorf("the metrics tell of a person:\n%s", metrics)
	}
	for _ = socket.CloseNow(); !strings.Contains(metrics, `clark_sockets_open{route="/ws"} 0`); {
		metrics, _ = visit(t, "http://"+a.node.MetricsAddress+"/metrics", "")
	}
	if public, _ := visit(t, base+"/metrics", ""); strings.Contains(public, "go_goroutines") {
		t.Error("the public listener serves metrics")
	}

	a.node.Stop()
	secrets := []string{"MARKER", token.Secret, a.user.Token, path.Base(a.user.EnrollURL), path.Base(a.node.EnrolURL), a.node.Config.SecretKey}
	for _, secret := range append(secrets, a.browser.SignedIn.RecoveryCodes...) {
		heard.wantNo(t, secret)
	}
	wantText(t, heard.text.String(), `"route":"GET /app/enroll/{`, `"route":"/ws","status":101`)
}

func TestARequestsLinesShareItsID(t *testing.T) {
	t.Parallel()
	heard := &overheard{}
	a := act(t, heard.jsonLog, func(config *server.Config) {
		config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	for sent, kept := range map[string]bool{"from-the.proxy_1": true, "": false, `a "b" c`: false, strings.Repeat("x", 65): false} {
		if _, id := visit(t, "http://"+a.node.Address+"/health", sent); id == "" || (id == sent) != kept {
			t.Errorf("the id %q came back as %q", sent, id)
		}
	}
	a.stage("REVOKE ALL ON secrets FROM clark_tenant")
	_, err := client.Call[any](t.Context(), a.person, client.Request{Method: "GET", Path: "/secrets", Header: http.Header{"X-Request-Id": {"broken"}}})
	wantRefusal(t, err, wire.CodeInternal)
	a.node.Stop()
	var said []string
	for line := range strings.Lines(heard.text.String()) {
		var entry struct{ Msg, Request, Route string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		if entry.Request == "broken" {
			said = append(said, entry.Msg+" "+entry.Route)
		}
	}
	if got := strings.Join(said, "; "); got != "an operation failed ; request GET /secrets" {
		t.Errorf("the request's lines are %q", got)
	}
}
