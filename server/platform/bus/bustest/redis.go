// Package bustest runs a real Redis for a test.
package bustest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Redis is a server on a Unix socket, which stays the same across restarts.
type Redis struct {
	URL string

	t      testing.TB
	socket string
	cmd    *exec.Cmd
}

// Start runs a Redis until the test ends.
func Start(t testing.TB) *Redis {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "clark-redis-") //nolint:usetesting // t.TempDir is too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(dir, "socket")
	r := &Redis{URL: "unix://" + socket, t: t, socket: socket}
	t.Cleanup(func() {
		r.Kill()
		_ = os.RemoveAll(dir)
	})
	r.Restart()
	return r
}

// Restart starts the server afresh, and returns when it accepts connections.
func (r *Redis) Restart() {
	r.t.Helper()
	r.Kill()
	cmd := exec.Command("redis-server", "--port", "0", "--unixsocket", r.socket, "--save", "") //nolint:noctx // Kill ends it.
	log, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		r.t.Fatalf("start Redis (make test installs it): %v", err)
	}
	r.cmd = cmd
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(strings.ToLower(lines.Text()), "ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	r.t.Fatal("Redis exited before it was ready")
}

// Kill ends the server as a crash would.
func (r *Redis) Kill() {
	if r.cmd != nil {
		_ = r.cmd.Process.Kill()
		_ = r.cmd.Wait()
		r.cmd = nil
	}
}
