package server_test

import (
	"encoding/json"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/servertest"
)

func wantOutput(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil || !regexp.MustCompile(want).Match(out) {
		t.Errorf("%s: %v, want %s in:\n%s", strings.Join(cmd.Args[1:], " "), err, want, out)
	}
}

// Each program in .tools/peers was written by others, to the specifications alone.
func TestOtherPeoplesToolsAgree(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, scripted.Echo))
	user, document := node.AddUser("a"), filepath.Join(t.TempDir(), "openapi.json")
	if err := os.WriteFile(document, servertest.Must[json.RawMessage](t, user.Client, "GET", "/openapi.json", nil), 0o600); err != nil {
		t.Fatal(err)
	}

	t.Run("Redocly", func(t *testing.T) {
		t.Parallel()
		wantOutput(t, servertest.PeerCommand(t, "node_modules/.bin/redocly", "lint", "--config", "redocly.yaml", document), `is valid`)
	})
	t.Run("a generated client", func(t *testing.T) {
		t.Parallel()
		cmd := servertest.PeerCommand(t, "generated-client.mjs", document, t.TempDir())
		cmd.Env = append(cmd.Env, "CLARK_TOKEN="+user.Token)
		wantOutput(t, cmd, regexp.QuoteMeta(`{"said":["user: first","assistant: You said: first","user: second","assistant: You said: second"],`+
			`"streamed":"You said: second","refusal":"RESOURCE_NOT_FOUND"}`))
	})

	// The suite sends no token, so a proxy adds one. Its other scenarios need its own sample
	// tools, capabilities that Clark does not claim, or sessions.
	t.Run("MCP conformance", func(t *testing.T) {
		t.Parallel()
		target, _ := url.Parse(user.URL)
		proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: user.HTTP.Transport, Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
			r.Out.Header.Set("Authorization", "Bearer "+user.Token)
		}})
		defer proxy.Close()
		for _, scenario := range []string{"server-initialize", "ping", "tools-list", "dns-rebinding-protection"} {
			wantOutput(t, servertest.PeerCommand(t, "node_modules/.bin/conformance", "server", "--url", proxy.URL+"/mcp?toolsets=all", "--scenario", scenario),
				`Passed: [1-9]\d*/\d+, 0 failed`)
		}
	})
}
