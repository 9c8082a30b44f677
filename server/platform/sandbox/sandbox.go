// Package sandbox runs programs under bubblewrap, each with a view of one
// person's workspace and the system's programs, and of nothing else.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// WorkspaceDir is where a program sees its workspace.
	WorkspaceDir = "/workspace"
	// ProxyAddress is where a program that was given a proxy finds it.
	ProxyAddress = "127.0.0.1:3128"
	proxyPort    = 3128

	// unprivilegedID is the host's user and group of every sandbox when Clark is
	// root. Distributions give it to no account.
	unprivilegedID = 65100
	probeTimeout   = 20 * time.Second
)

var workspaceName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// Config says where workspaces are kept and what they may use.
type Config struct {
	Dir    string
	Hide   []string // Folders that no sandbox may see, even if they lie among the system's.
	Limits Limits
}

// Host makes sandboxes on this machine.
type Host struct {
	// Unavailable says why no sandbox starts here, and how to fix that.
	// Workspaces can still be read and written.
	Unavailable string
	// Warnings name the caps that this host cannot enforce, with their fixes.
	Warnings []string

	dir    string
	limits Limits
	asRoot bool
	bwrap  string
	layout []string

	mu         sync.Mutex
	workspaces map[string]*Workspace
}

// New prepares the folder of workspaces and tries a real sandbox.
func New(ctx context.Context, config Config) (*Host, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder of workspaces: %w", err)
	}
	h := &Host{dir: dir, limits: config.Limits.OrDefaults(), asRoot: os.Geteuid() == 0, workspaces: map[string]*Workspace{}}
	if runtime.GOOS != "linux" {
		h.Unavailable = "the sandbox needs Linux: run `clark runner` on a Linux host, or join this machine with `clark connect`"
		return h, nil
	}
	if h.bwrap, err = exec.LookPath("bwrap"); err != nil {
		h.Unavailable = "bubblewrap is not installed: install it (apt-get install bubblewrap), then restart Clark"
		return h, nil
	}
	h.layout = layout(h.limits, append([]string{dir}, config.Hide...))
	if err := h.probe(ctx); err != nil {
		h.Unavailable = fmt.Sprintf("a sandbox does not start (%v): %s, then restart Clark", err, fixFor(err.Error()))
	}
	return h, ctx.Err()
}

// Workspace returns the workspace of that name, making it on first use.
func (h *Host) Workspace(name string) (*Workspace, error) {
	if len(name) > 100 || !workspaceName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a workspace", name)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.workspaces[name] == nil {
		w, err := h.makeWorkspace(name)
		if err != nil {
			return nil, err
		}
		h.workspaces[name] = w
	}
	return h.workspaces[name], nil
}

func (h *Host) makeWorkspace(name string) (*Workspace, error) {
	w := &Workspace{Dir: filepath.Join(h.dir, name), host: h, running: map[*Process]struct{}{}}
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make a workspace: %w", err)
	}
	return w, os.Chown(w.Dir, h.owner(), h.owner())
}

func (h *Host) owner() int {
	if h.asRoot {
		return unprivilegedID
	}
	return -1
}

// Owner is the user and group to which this process gives a workspace's files, or -1 to leave them.
func Owner() int { return (&Host{asRoot: os.Geteuid() == 0}).owner() }

// probe starts a sandbox as any other is started, and measures it.
func (h *Host) probe(ctx context.Context) error {
	w, err := h.makeWorkspace(".probe")
	if err != nil {
		return err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	p, err := w.Start(Spec{Args: []string{"/bin/sh", "-c", "touch probe && rm probe && echo ok && exec sleep 60"}, Dir: WorkspaceDir, Output: writer, Proxy: true})
	writer.Close()
	if err == nil {
		defer p.Wait()
		defer p.Kill()
		defer context.AfterFunc(ctx, p.Kill)()
	}
	_ = reader.SetReadDeadline(time.Now().Add(probeTimeout)) // A pipe takes deadlines.
	said := make([]byte, 1024)
	n, _ := io.ReadAtLeast(reader, said, len("ok"))
	switch text := strings.TrimSpace(string(said[:n])); {
	case text == "" && err != nil:
		return err
	case text != "ok" || err != nil:
		return errors.New(text)
	}
	h.Warnings = unenforced(p.proc)
	return nil
}

func fixFor(fault string) string {
	switch {
	case strings.Contains(fault, "Unknown option"):
		return "install bubblewrap 0.8 or later"
	case strings.Contains(fault, "execvp"):
		return "let every user run the clark binary (chmod a+rx)"
	case strings.Contains(fault, privateMountFault):
		return "run Clark as an ordinary user, or give root CAP_SYS_ADMIN"
	default:
		return "allow unprivileged user namespaces (sysctl user.max_user_namespaces=15000, on Debian kernel.unprivileged_userns_clone=1, " +
			"on Ubuntu an AppArmor profile for bwrap or kernel.apparmor_restrict_unprivileged_userns=0; " +
			"in Docker, --security-opt with seccomp=unconfined, apparmor=unconfined and systempaths=unconfined)"
	}
}
