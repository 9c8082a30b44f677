// Package private runs a Postgres of Clark's own inside a directory. It listens
// only on a Unix socket that no other user can reach.
package private

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	superuser    = "clark"
	socketPrefix = "clark-pg-"
	socketName   = ".s.PGSQL.5432"
	startTimeout = 2 * time.Minute // Crash recovery can take a while.
	pollInterval = 25 * time.Millisecond
)

// Config says where and how Postgres runs.
type Config struct {
	// Dir holds the cluster and its log. The caller makes sure that only one
	// process starts it.
	Dir string
	// Settings are NAME=VALUE pairs for postgres.
	Settings []string
	// Progress is told of a download before it starts. Nil discards it.
	Progress io.Writer
}

// Postgres is a running server.
type Postgres struct {
	process   *os.Process
	exited    chan struct{}
	socketDir string
}

// Start creates the cluster if need be and returns once it accepts connections.
// A server that a killed Clark left behind is shut down first.
func Start(ctx context.Context, config Config) (*Postgres, error) {
	cluster, err := openCluster(ctx, config)
	if err != nil {
		return nil, err
	}
	defer cluster.close()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := cluster.initialise(ctx); err != nil {
		return nil, err
	}
	if err := stopLeftover(ctx, config.Dir); err != nil {
		return nil, err
	}

	// The last processes of an earlier server can hold its lock a moment longer.
	for patience := 20; ; patience-- {
		server, err := startOnce(ctx, cluster, config)
		if err == nil || patience == 0 || !stillLocked(config.Dir) {
			return server, err
		}
		time.Sleep(10 * pollInterval)
	}
}

func stillLocked(dir string) bool {
	log := logTail(dir)
	return strings.Contains(log, "already exists") || strings.Contains(log, "still in use")
}

func startOnce(ctx context.Context, cluster *cluster, config Config) (*Postgres, error) {
	// Socket paths are limited to about 100 bytes, which a data directory may exceed.
	socketDir, err := os.MkdirTemp("/tmp", socketPrefix)
	if err != nil {
		return nil, err
	}
	server := &Postgres{exited: make(chan struct{}), socketDir: socketDir}
	if err := errors.Join(cluster.own(socketDir), server.launch(cluster, config)); err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	if err := server.awaitReady(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start Postgres: %w\n%s", err, logTail(config.Dir)), server.Stop())
	}
	return server, nil
}

func (p *Postgres) launch(cluster *cluster, config Config) error {
	log, err := os.OpenFile(logPath(config.Dir), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// A failed statement's text and values stay out of the log.
	args := []string{"-D", cluster.path("data"), "-k", p.socketDir, "-p", "5432", "-c", "listen_addresses=", "-c", "log_error_verbosity=terse"}
	for _, setting := range config.Settings {
		args = append(args, "-c", setting)
	}
	cmd := cluster.command(context.Background(), "postgres", args...)
	cmd.Stdout, cmd.Stderr = log, log

	started := make(chan error)
	go func() {
		// The parent-death signal is tied to the thread that started the child.
		runtime.LockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The log tells why it ended.
		}
	}()
	err = <-started
	p.process = cmd.Process
	return err
}

func (p *Postgres) awaitReady(ctx context.Context) error {
	for {
		conn, err := pgx.Connect(ctx, p.URL())
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-p.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return err
		case <-time.After(pollInterval):
		}
	}
}

// URL is the address of the cluster's database.
func (p *Postgres) URL() string { return socketURL(p.socketDir) }

// PID is the id of the server's main process.
func (p *Postgres) PID() int { return p.process.Pid }

// Exited is closed when the server has ended, for whatever reason.
func (p *Postgres) Exited() <-chan struct{} { return p.exited }

// Stop shuts the server down cleanly and waits for it.
func (p *Postgres) Stop() error {
	if p.process != nil {
		if err := p.process.Signal(syscall.SIGINT); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
		<-p.exited
	}
	return os.RemoveAll(p.socketDir)
}

// Running returns the URL of the server that another process runs in dir.
func Running(ctx context.Context, dir string) (url string, ok bool) {
	_, socketDir := readPIDFile(dir)
	return socketURL(socketDir), listening(ctx, socketDir)
}

func socketURL(socketDir string) string {
	return "postgres://" + superuser + "@/postgres?port=5432&sslmode=disable&host=" + url.QueryEscape(socketDir)
}

// stopLeftover trusts the recorded process id only while the socket answers:
// after a reboot the id may be someone else's.
func stopLeftover(ctx context.Context, dir string) error {
	pid, socketDir := readPIDFile(dir)
	if pid <= 0 {
		return nil
	}
	if listening(ctx, socketDir) {
		if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("stop the Postgres left from an earlier start: %w", err)
		}
	}
	for listening(ctx, socketDir) {
		time.Sleep(pollInterval)
	}
	if strings.HasPrefix(filepath.Base(socketDir), socketPrefix) {
		_ = os.RemoveAll(socketDir) // Only tidiness is at stake.
	}
	return ctx.Err()
}

func listening(ctx context.Context, socketDir string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(socketDir, socketName))
	return socketDir != "" && err == nil && conn.Close() == nil
}

func readPIDFile(dir string) (pid int, socketDir string) {
	content, _ := os.ReadFile(pidPath(dir))
	lines := strings.Split(string(content), "\n")
	if len(lines) < 5 {
		return 0, ""
	}
	pid, _ = strconv.Atoi(lines[0])
	return pid, lines[4]
}

func pidPath(dir string) string { return filepath.Join(dir, "data", "postmaster.pid") }
func logPath(dir string) string { return filepath.Join(dir, "postgres.log") }

func logTail(dir string) string {
	log, _ := os.ReadFile(logPath(dir))
	return strings.TrimSpace(string(log[max(0, len(log)-2000):]))
}
