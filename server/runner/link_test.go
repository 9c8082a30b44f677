package runner_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"clark/server/runner"
	"clark/server/wire"
)

func TestReconnectKeepsAProcessAndItsOutput(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.begin(runner.Command{Line: "echo before; " + gate + "echo after"})
	r.await(id, "before")
	r.link.Close()
	if _, err := r.Info(t.Context()); err == nil || wire.CodeOf(err) != "" {
		t.Errorf("a lost link gave %v, want an error that is no refusal", err)
	}
	r.connect()
	r.write("go", "")
	text, exit := r.finish(id)
	equal(t, text, "before\nafter\n")
	equal(t, exit, runner.Exit{})
}

func TestProcessesEndWhenNoLinkReturns(t *testing.T) {
	t.Parallel()
	r := own(t, runner.Config{Grace: time.Millisecond})
	r.await(r.begin(runner.Command{Line: "flock lock sh -c 'echo held; sleep 60'"}), "held")
	r.link.Close()
	own(t, runner.Config{}).sh("flock -w 20 " + r.root + "/lock true")
}

func TestDialReconnectsUntilRevoked(t *testing.T) {
	t.Parallel()
	var revoked atomic.Bool
	links := make(chan *runner.Link)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if revoked.Load() || r.URL.Path != runner.LinkPath || r.Header.Get("Authorization") != "Bearer key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			link, _ := runner.Accept(websocket.NetConn(context.Background(), socket, websocket.MessageBinary))
			links <- link
		}
	}))
	defer server.Close()
	daemon, err := runner.New(t.Context(), runner.Config{Roots: []string{t.TempDir()}})
	check(t, err)
	defer daemon.Close()
	dialled := make(chan error)
	go func() { dialled <- daemon.Dial(t.Context(), server.URL, "key", nil) }()

	for _, last := range []bool{false, true} {
		link := <-links
		r := &rig{t: t, Client: &runner.Client{Transport: link.Transport(), UserID: "usr_one"}}
		r.write("large", string(make([]byte, 3<<20)))
		equal(t, r.sh("wc -c <large"), "3145728\n")
		revoked.Store(last)
		link.Close()
	}
	if err := <-dialled; !errors.Is(err, runner.ErrRevoked) {
		t.Errorf("got %v", err)
	}
}

type relayTo string

func (host relayTo) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = string(host)
	return http.DefaultTransport.RoundTrip(r)
}

func TestAnotherNodeRelaysByReverseProxy(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "runner"})
	proxy.Transport = r.link.Transport()
	node := httptest.NewServer(proxy)
	t.Cleanup(node.Close)
	r.Client = &runner.Client{Transport: relayTo(node.Listener.Addr().String()), UserID: r.UserID}

	equal(t, r.sh("echo relayed"), "relayed\n")
	equal(t, r.attach(r.openTerminal()).run("echo relayed").Output, "relayed\n")
}
