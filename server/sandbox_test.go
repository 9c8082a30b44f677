package server_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

const gitToken = "the-persons-git-token"

// gitHost serves one private repository, whose test fails.
type gitHost struct {
	t        *testing.T
	dir, url string
}

func newGitHost(t *testing.T) *gitHost {
	t.Helper()
	h := &gitHost{t: t, dir: t.TempDir()}
	h.sh(`git init -q -b main seed && cd seed && echo 'add() { echo $(($1 - $2)); }' > sum.sh &&
		echo '. ./sum.sh; test "$(add 2 3)" = 5 && echo PASS || { echo FAIL; exit 1; }' > test.sh &&
		git add . && git -c user.name=seed -c user.email=seed@example.com commit -qm Start &&
		git clone -q --bare . ../app.git && git -C ../app.git config http.receivepack true`)
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + h.dir, "GIT_HTTP_EXPORT_ALL=1"}}
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != gitToken {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(host.Close)
	h.url = host.URL
	return h
}

func (h *gitHost) sh(line string) string {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), "sh", "-c", line)
	cmd.Dir = h.dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func (h *gitHost) newest() string { return h.sh("git -C app.git log -1 --format=%s") }

// overheard collects what a model is sent and what a node logs.
type overheard struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *overheard) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *overheard) script(r scripted.Request) scripted.Reply {
	_, _ = o.Write(r.Raw)
	return following(r)
}

func (o *overheard) log(config *server.Config) {
	config.Log = slog.New(slog.NewTextHandler(o, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (o *overheard) wantNo(t *testing.T, secret string) {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Len() == 0 || strings.Contains(o.text.String(), secret) {
		t.Errorf("of the %d bytes that the model and the log got, want some, and none of %q", o.text.Len(), secret)
	}
}

func TestClarkClonesFixesCommitsAndPushesAfterApproval(t *testing.T) {
	t.Parallel()
	host, heard := newGitHost(t), &overheard{}
	a := actWith(t, heard.script, allowLoopback, heard.log)
	servertest.Must[wire.AllowedHost](t, a.person, "POST", "/allowed-hosts", args{"host": host.url, "gitToken": gitToken})

	wantText(t, a.result(command("git clone "+host.url+"/app.git"), commandIn("app", "sh test.sh")), "FAIL\n[exit code 1]")
	wantText(t, a.result(readFile("app/sum.sh"), edit("app/sum.sh", "$1 - $2", "$1 + $2"), commandIn("app", "sh test.sh")), "PASS")
	wantText(t, a.result(commandIn("app", "git commit -am 'Fix the sum'")), "exit code 0")

	// A push that the gate could not see is stopped at the proxy.
	a.result(toolCall{"write_file", args{"path": "app/ship.sh", "content": "git push\n"}})
	wantText(t, a.result(commandIn("app", "sh ship.sh")), "Its push was refused")

	card := a.approval(a.do(commandIn("app", "git push")))
	if host.newest() != "Start" || card.EffectCategory != wire.CategoryExternalWrite {
		t.Errorf("before the approval of a %s the host has %q", card.EffectCategory, host.newest())
	}
	if wantText(t, a.ended(a.decide(card, granting(card))), "exit code 0"); host.newest() != "Fix the sum" {
		t.Errorf("after the approval the host has %q", host.newest())
	}

	// Spelt apart, so that masking would not hide a find.
	wantText(t, a.result(command("env | cat - app/.git/config | grep -c 'persons-git-[t]oken'")), "0\n[exit code 1]")
	heard.wantNo(t, gitToken)
}

func TestABlockedHostRaisesAnApproval(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		http.Error(w, "reached the site", http.StatusNotFound)
	}))
	t.Cleanup(site.Close)
	a := act(t, allowLoopback)
	a.setPolicy(args{"mode": "autonomous"})
	list := command("git ls-remote " + site.URL + "/app.git")

	card := a.approval(a.do(list))
	if hosts := fmt.Sprint(card.Operation.Hosts); hosts != "["+site.Listener.Addr().String()+"]" || visits.Load() != 0 {
		t.Errorf("the card is for %s, after %d visits", hosts, visits.Load())
	}
	wantText(t, a.ended(a.decide(card, granting(card))), "now allowed")
	wantText(t, a.result(list), "reached the site")

	allowed := servertest.Must[wire.AllowedHosts](t, a.person, "GET", "/allowed-hosts", nil).Hosts[0]
	servertest.Must[wire.Removed](t, a.person, "DELETE", "/allowed-hosts/"+allowed.HostID, nil)
	a.approval(a.do(list))

	// The person's leave does not open the operator's private network.
	guarded := act(t)
	servertest.Must[wire.AllowedHost](t, guarded.person, "POST", "/allowed-hosts", args{"host": site.URL})
	before := visits.Load()
	if wantText(t, guarded.result(list), "--allow-private"); visits.Load() != before {
		t.Error("a private address was visited")
	}
}

func TestASecretReachesOneCommandAndNeverTheModelOrTheLog(t *testing.T) {
	t.Parallel()
	const value = "correct-horse-battery"
	heard := &overheard{}
	a := actWith(t, heard.script, heard.log)
	servertest.Must[wire.Secret](t, a.person, "PUT", "/secrets/DEPLOY_KEY", args{"value": value})
	given := func(name string) toolCall {
		return toolCall{"run_command", args{"command": "printenv DEPLOY_KEY | tee kept; wc -c < kept", "secrets": []string{name}}}
	}
	wantText(t, a.result(given("OTHER")), "OTHER", "DEPLOY_KEY")

	card := a.approval(a.do(given("DEPLOY_KEY")))
	if fmt.Sprint(card.Operation.Secrets) != "[DEPLOY_KEY]" || card.Offers != nil {
		t.Errorf("the card shows %+v and offers %v", card.Operation, card.Offers)
	}
	wantText(t, a.ended(a.decide(card, granting(card))), fmt.Sprintf("\n%d\n", len(value)+1))
	wantText(t, a.result(command("printenv DEPLOY_KEY")), "[exit code 1]")
	a.result(command("cat kept"), readFile("kept"), toolCall{"search_files", args{"pattern": "horse"}})
	heard.wantNo(t, value)
	if stored := fmt.Sprint(timelineOf(t, a.person, a.conversation, "")); strings.Contains(stored, value) {
		t.Error("the conversation holds the secret")
	}
}
