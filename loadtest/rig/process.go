package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 20 * time.Millisecond
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
	// clockTick is the unit of the times in /proc on every Linux that Go supports.
	clockTick = 10 * time.Millisecond
)

// Process is a program that can be ended and started again.
type Process struct {
	Args, Env []string
	Dir       string // Where it runs, and keeps its log.

	cmd   *exec.Cmd
	ended chan struct{}
}

// Start runs the program, and returns once ready says that it serves.
func (p *Process) Start(ctx context.Context, ready func(context.Context) error) error {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(p.Dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.Args[0], p.Args[1:]...) //nolint:noctx // End ends it.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Dir}, p.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = p.Dir, log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	p.cmd, p.ended = cmd, ended
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		cancel(fmt.Errorf("it exited: %w", cmd.Wait()))
		close(ended)
	}()
	if err := Await(ctx, startTimeout, ready); err != nil {
		return fmt.Errorf("start %s: %w\n%s", filepath.Base(p.Args[0]), err, p.LogTail())
	}
	return nil
}

// Signal sends a signal to the program itself.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// End sends a signal and waits. What then remains of the program's group is killed.
func (p *Process) End(signal syscall.Signal) {
	if p.cmd == nil {
		return
	}
	p.Signal(signal)
	p.Signal(syscall.SIGCONT)
	select {
	case <-p.ended:
	case <-time.After(stopTimeout):
	}
	_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
	<-p.ended
	p.cmd = nil
}

// PID is the running program's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the program has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(filepath.Join(p.Dir, "log"))
	return string(log)
}

// LogTail returns the end of that.
func (p *Process) LogTail() string {
	log := p.Log()
	return log[max(0, len(log)-3000):]
}

// Await calls check until it succeeds, for at most patience.
func Await(ctx context.Context, patience time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if Sleep(ctx, pollInterval) != nil {
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Answers returns a check that a URL answers 200.
func Answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	}
}

// Listen listens on a free port of loopback.
func Listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// FreeAddress returns an address on loopback that nothing listens on just now.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := Listen(ctx)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Usage is what some processes and all their descendants have taken.
type Usage struct {
	CPU time.Duration
	RSS int64 // Bytes. A page that processes share counts once for each.
}

// UsageOf reads /proc, and so needs Linux.
func UsageOf(roots ...int) (total Usage, err error) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	if len(files) == 0 {
		return total, errors.New("measuring processes needs Linux's /proc")
	}
	children, own := map[int][]int{}, map[int]Usage{}
	for _, file := range files {
		stat, err := os.ReadFile(file)
		if err != nil || len(stat) == 0 {
			continue // It has just ended.
		}
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		field := func(number int) int { n, _ := strconv.Atoi(fields[number-3]); return n } // As proc(5) numbers them.
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		children[field(4)] = append(children[field(4)], pid)
		own[pid] = Usage{time.Duration(field(14)+field(15)+field(16)+field(17)) * clockTick, int64(field(24) * os.Getpagesize())}
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		total.CPU, total.RSS = total.CPU+own[queue[0]].CPU, total.RSS+own[queue[0]].RSS
	}
	return total, nil
}
