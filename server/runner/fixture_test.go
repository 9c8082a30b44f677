package runner_test

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"clark/db/dbtest"
	"clark/server/runner"
	"clark/server/wire"
)

func TestMain(m *testing.M) {
	os.Setenv("CLARK_TOKEN", "token-of-the-server")
	os.Setenv("PROVIDER_KEY", "key-of-the-server")
	signal.Ignore(syscall.SIGHUP) // As under nohup, which shells must not inherit.
	dbtest.Main(m)
}

// rig is a daemon with a link to it, and one person's client.
type rig struct {
	*runner.Client
	t      testing.TB
	daemon *runner.Daemon
	link   *runner.Link
	root   string
}

// hosted starts a runner whose state lies under a private folder, as a data directory does.
func hosted(t testing.TB, config runner.Config) *rig {
	t.Helper()
	if config.StateDir == "" {
		config.StateDir = filepath.Join(t.TempDir(), "runner")
	}
	r := start(t, config)
	if why := r.daemon.Info().Unavailable; why != "" {
		t.Fatal(why)
	}
	return r
}

func own(t testing.TB, config runner.Config) *rig {
	t.Helper()
	config.Roots = append(config.Roots, t.TempDir())
	return start(t, config)
}

func start(t testing.TB, config runner.Config) *rig {
	t.Helper()
	daemon, err := runner.New(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { daemon.Close() })
	r := &rig{t: t, daemon: daemon, root: daemon.Info().Roots[0]}
	r.connect()
	return r
}

// everywhere runs a test in the sandbox and on a person's own machine.
func everywhere(t *testing.T, test func(*rig)) {
	t.Helper()
	for name, open := range map[string]func(testing.TB, runner.Config) *rig{"sandbox": hosted, "own": own} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(t, runner.Config{}))
		})
	}
}

func (r *rig) connect() {
	near, far := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = r.daemon.Serve(context.Background(), far)
	}()
	link, err := runner.Accept(near)
	check(r.t, err)
	r.t.Cleanup(func() {
		link.Close()
		<-served
	})
	r.link, r.Client = link, &runner.Client{Transport: link.Transport(), UserID: "usr_one"}
}

func (r *rig) as(userID string) *rig {
	other := *r
	other.Client = &runner.Client{Transport: r.Transport, UserID: userID}
	return &other
}

func (r *rig) begin(command runner.Command) string {
	r.t.Helper()
	if command.ID == "" {
		command.ID = rand.Text()
	}
	check(r.t, r.Start(r.t.Context(), command))
	return command.ID
}

// finish reads a process's output to its end.
func (r *rig) finish(id string) (string, runner.Exit) {
	r.t.Helper()
	var text strings.Builder
	for offset := int64(0); ; {
		output, err := r.Output(r.t.Context(), id, offset, time.Minute)
		check(r.t, err)
		text.WriteString(output.Text)
		if offset = output.Next; output.Exit != nil {
			return text.String(), *output.Exit
		}
	}
}

// await waits until a process has printed want.
func (r *rig) await(id, want string) string {
	r.t.Helper()
	text := ""
	for !strings.Contains(text, want) {
		output, err := r.Output(r.t.Context(), id, int64(len(text)), time.Minute)
		check(r.t, err)
		if text += output.Text; output.Exit != nil && !strings.Contains(text, want) {
			r.t.Fatalf("ended with %+v and %q, want %q", output.Exit, text, want)
		}
	}
	return text
}

// sh runs a line that must succeed.
func (r *rig) sh(line string) string {
	r.t.Helper()
	text, exit := r.finish(r.begin(runner.Command{Line: line}))
	if exit != (runner.Exit{}) {
		r.t.Fatalf("%s: %+v\n%s", line, exit, text)
	}
	return text
}

func (r *rig) write(path, content string) string {
	r.t.Helper()
	digest, err := r.WriteFile(r.t.Context(), path, strings.NewReader(content), runner.Anything)
	check(r.t, err)
	return digest
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func refused(t testing.TB, err error, want wire.Code) {
	t.Helper()
	if wire.CodeOf(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }
