package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/servertest"
	"clark/server/wire"
)

var listening = regexp.MustCompile(`Listening +(\S+)`)

func (s shell) serve(listen string) (p *process, address string) {
	s.t.Helper()
	p = s.start(nil, "serve", "--listen", listen)
	return p, listening.FindStringSubmatch(p.await("Ctrl-C"))[1]
}

func (s shell) addUser(args ...string) (added wire.AddedUser) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.ok(append([]string{"admin", "user", "add", "--json"}, args...)...)), &added); err != nil {
		s.t.Fatal(err)
	}
	return added
}

func TestAServersLife(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	if err := os.Chmod(home, 0o700); err != nil { // As /root is.
		t.Fatal(err)
	}
	sh := newShell(t, "HOME="+home)
	sh.fails("no server has run", "admin", "user", "list")
	first, address := sh.with("CLARK_LISTEN=the flag wins").with("CLARKCANT_SESSION_POLICY=sometimes").serve("127.0.0.1:0")
	sh = sh.with("CLARK_URL=http://" + address)
	origin := "http://" + strings.Replace(address, "127.0.0.1", "localhost", 1)
	wantIn(t, first.stdout.String(), origin+"/app/enroll/")
	wantPrivate(t, filepath.Join(home, ".clark", "identity.json"))
	id := strings.TrimSpace(sh.ok("new")) // With the operator's token.
	wantIn(t, strings.Join(strings.Fields(sh.ok("api", "GET", "/preferences")), ""), `"key":"context.sessionPolicy","scope":"person","applies":"immediately","personOnly":true,"value":"off"`)

	sh.fails("another Clark is using the data directory", "serve", "--listen", "127.0.0.1:0")
	whileRunning := sh.addUser("First", "--admin")
	wantIn(t, sh.ok("admin", "invite"), origin+"/app/join/")
	wantIn(t, sh.ok("admin", "user", "enroll", "First"), origin+"/app/enroll/")
	wantIn(t, sh.ok("admin", "sign-up")+sh.ok("admin", "sign-up", "closed"), "invite\nclosed\n")
	sh.fails("SIGN_UP_CLOSED", "admin", "invite")
	sh.fails("invite, open or closed", "admin", "sign-up", "ajar")
	sh.fails("no such person", "admin", "user", "enroll", "Nobody")
	ended := first.end(syscall.SIGTERM)
	if line, _, _ := strings.Cut(ended.stderr, "\n"); ended.exit != 0 || !json.Valid([]byte(line)) || strings.Contains(ended.stderr, "/app/enroll/") {
		t.Errorf("got %+v", ended)
	}
	if strings.Count(ended.stderr, "counts as off") != 1 {
		t.Errorf("an unknown session policy must be warned of once: %s", ended.stderr)
	}

	whileStopped := sh.addUser("Second")
	second, _ := sh.serve(address)
	wantIn(t, second.stdout.String(), origin+"/app/enroll/")
	wantIn(t, sh.ok("conversations"), id)
	wantIn(t, strings.Join(strings.Fields(sh.ok("admin", "user", "list")), " "), "First admin", "Second person", "Operator admin")
	for _, added := range []wire.AddedUser{whileRunning, whileStopped} {
		wantIn(t, sh.ok("api", "GET", "/account", "--token", added.Token), added.UserID)
		wantIn(t, added.EnrollURL, origin+"/app/enroll/")
	}
}

func TestAReplySurvivesKill9(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	provider := servertest.ModelServer(t, func(r scripted.Request) scripted.Reply {
		if r.Model != "vendor/model" || r.APIKey != "key" {
			t.Errorf("the model is %q, and the key %q", r.Model, r.APIKey)
		}
		if calls.Add(1) == 1 {
			return scripted.Reply{scripted.Words(0, 20), scripted.Wait(nil)}
		}
		return scripted.Reply{scripted.Words(0, 40)}
	})
	sh := ordinary(newShell(t, "CLARK_MODEL=openai/vendor/model", "OPENAI_API_KEY=key", "OPENAI_BASE_URL="+provider))
	killed, address := sh.serve("127.0.0.1:0")
	sh = sh.with("CLARK_URL=http://" + address)
	id := strings.TrimSpace(sh.ok("new"))
	asking := sh.start(nil, "ask", "-c", id, "count")
	asking.await("w019 ")
	killed.end(syscall.SIGKILL)
	sh.serve(address)

	var words strings.Builder
	for i := range 40 {
		fmt.Fprintf(&words, "w%03d ", i)
	}
	if r := asking.wait(); r.exit != 0 || r.stdout != words.String()+"\n" {
		t.Errorf("got %+v", r)
	}
	if got := sh.ok("read", id); got != "you: count\n\nclark: "+words.String()+"\n" {
		t.Errorf("got %q", got)
	}
}

// ordinary makes a root's shell that of the user nobody, with a home of its own.
func ordinary(s shell) shell {
	s.t.Helper()
	if os.Geteuid() != 0 {
		return s
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		s.t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	home := s.t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(home), 0o711), os.Chown(home, uid, gid)); err != nil {
		s.t.Fatal(err)
	}
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return s.with("HOME=" + home)
}

func TestASecondSignalDoesNotWaitForTheDrain(t *testing.T) {
	t.Parallel()
	provider := servertest.ModelServer(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Text("so far"), scripted.Wait(nil)}
	})
	sh := newShell(t, "CLARK_DRAIN=1h", "CLARK_MODEL=openai/m", "OPENAI_BASE_URL="+provider)
	draining, address := sh.serve("127.0.0.1:0")
	sh.start(nil, "ask", "--url", "http://"+address, "hi").await("so far")
	_ = draining.Process.Signal(syscall.SIGINT)
	if r := draining.end(syscall.SIGTERM); r.exit != 1 {
		t.Errorf("got %+v", r)
	}
	sh.ok("admin", "user", "list") // Its Postgres starts again.
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	sh := newShell(t, "CLARK_LISTEN=127.0.0.1:0")
	for setting, want := range map[string]string{
		"CLARK_DRAIN=soon":               "CLARK_DRAIN: ",
		"CLARK_TURN_STEPS=0":             "more than 0",
		"CLARK_TURN_COST=NaN":            "more than 0",
		"CLARK_ALLOW_PRIVATE=10.0.0.1,x": `"x" is not a range`,
		"CLARK_CONTEXT_PLANNER=maybe":    "one of on, off",
		"CLARK_MODEL=gpt":                "openai/ID",
		"CLARK_PUBLIC_URL=ftp://a":       "public URL",
		"CLARK_SECRET_KEY=short":         "key",
	} {
		sh.with(setting).fails(want, "serve")
	}
}
