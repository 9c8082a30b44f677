package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"clark/server/platform/sandbox"
	"clark/server/wire"
)

const (
	defaultGrace  = 5 * time.Minute
	defaultIdle   = 10 * time.Minute
	sweepInterval = time.Minute
)

// Config says what kind of runner a daemon is.
type Config struct {
	StateDir string      // Holds the workspaces of a hosted runner.
	Roots    []string    // If set, this is a person's own machine, with no sandbox.
	Hide     []string    // The server's folders, hidden from sandboxes even if they lie under /usr.
	Adapters AdapterPath // Where an own machine's adapters are.
	Limits   sandbox.Limits
	Grace    time.Duration // How long processes outlive the last link: five minutes if zero.
	Idle     time.Duration // After this long unused, a terminal gives way to one over the limit: ten minutes if zero.
	Log      *slog.Logger
}

// Daemon runs commands and terminals and holds files, for whichever node it is linked to.
type Daemon struct {
	info   Info
	limits sandbox.Limits
	grace  time.Duration
	idle   time.Duration
	log    *slog.Logger
	shell  string
	host   *sandbox.Host // Nil on a person's own machine.
	roots  []root        // Set only there.

	adapters AdapterPath

	closing chan struct{}
	work    sync.WaitGroup

	mu        sync.Mutex
	people    map[string]*person
	links     []*yamux.Session // The newest last.
	abandoned *time.Timer      // Runs while there is no link.
}

// person is what a runner holds for one user.
type person struct {
	id        string
	daemon    *Daemon
	workspace *sandbox.Workspace // Nil on their own machine.
	roots     []root

	replacing sync.Mutex // Makes a file's check and replacement one step.

	mu        sync.Mutex // Held while a process starts, so that a repeat waits and finds it.
	processes map[string]*process
	terminals map[string]*terminal
}

// New returns a daemon. A hosted one tries a real sandbox; if that fails it
// still serves files, and Info says why it runs no commands.
func New(ctx context.Context, config Config) (*Daemon, error) {
	catchIgnoredSignals()
	hostname, _ := os.Hostname() // It is only a label.
	d := &Daemon{
		info:   Info{Own: len(config.Roots) > 0, OS: runtime.GOOS, Hostname: hostname},
		limits: config.Limits.OrDefaults(), grace: cmp.Or(config.Grace, defaultGrace), idle: cmp.Or(config.Idle, defaultIdle),
		log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), shell: sandbox.Shell(),
		closing: make(chan struct{}), people: map[string]*person{}, adapters: config.Adapters,
	}
	var err error
	switch {
	case d.info.Own:
		if d.roots, err = ownRoots(config.Roots); err != nil {
			return nil, err
		}
		for _, root := range d.roots {
			d.info.Roots = append(d.info.Roots, root.path)
		}
		if bash, err := exec.LookPath("bash"); err == nil {
			d.shell = bash
		}
	case config.StateDir == "":
		return nil, errors.New("a runner needs a folder for its state, or roots")
	default:
		d.host, err = sandbox.New(ctx, sandbox.Config{
			Dir: filepath.Join(config.StateDir, "workspaces"), Hide: append([]string{config.StateDir}, config.Hide...), Limits: d.limits,
		})
		if err != nil {
			return nil, err
		}
		d.info.Roots, d.info.Unavailable, d.info.Warnings = []string{WorkspaceDir}, d.host.Unavailable, d.host.Warnings
	}
	d.work.Go(d.sweep)
	return d, nil
}

// Info describes the runner.
func (d *Daemon) Info() Info { return d.info }

// Serve answers one link until it or ctx ends, and closes conn. Processes and
// terminals outlive the last link by Config.Grace.
func (d *Daemon) Serve(ctx context.Context, conn net.Conn) error {
	session, err := yamux.Server(conn, d.linkConfig())
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	defer session.Close()
	if !d.join(session) {
		return net.ErrClosed
	}
	defer d.leave(session)

	requests, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(requests, func() { session.Close() })()
	server := &http.Server{
		Handler: d.routes(), ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(d.log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	err = server.Serve(streams{session})
	if ctx.Err() != nil || d.closed() {
		return nil
	}
	return err
}

// Close ends every link, process and terminal, and waits for them.
func (d *Daemon) Close() error {
	d.mu.Lock()
	if !d.closed() {
		close(d.closing)
	}
	if d.abandoned != nil {
		d.abandoned.Stop()
	}
	links := slices.Clone(d.links)
	d.mu.Unlock()
	for _, link := range links {
		link.Close()
	}
	d.endAll()
	d.work.Wait()
	return nil
}

func (d *Daemon) closed() bool {
	select {
	case <-d.closing:
		return true
	default:
		return false
	}
}

func (d *Daemon) join(session *yamux.Session) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed() {
		return false
	}
	if d.abandoned != nil {
		d.abandoned.Stop()
	}
	d.links = append(d.links, session)
	return true
}

func (d *Daemon) leave(session *yamux.Session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.links = slices.DeleteFunc(d.links, func(link *yamux.Session) bool { return link == session })
	if len(d.links) == 0 && !d.closed() {
		d.abandoned = time.AfterFunc(d.grace, d.endAll)
	}
}

func (d *Daemon) everyone() []*person {
	d.mu.Lock()
	defer d.mu.Unlock()
	people := make([]*person, 0, len(d.people))
	for _, p := range d.people {
		people = append(people, p)
	}
	return people
}

func (d *Daemon) endAll() {
	for _, p := range d.everyone() {
		p.mu.Lock()
		for _, process := range p.processes {
			process.stop(CauseKilled)
		}
		for _, terminal := range p.terminals {
			terminal.child.Kill()
		}
		p.mu.Unlock()
	}
}

// sweep forgets what ended long ago.
func (d *Daemon) sweep() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-d.closing:
			return
		case now := <-ticker.C:
			for _, p := range d.everyone() {
				p.mu.Lock()
				p.forgetProcesses(now)
				p.forgetTerminals(now)
				p.mu.Unlock()
			}
		}
	}
}

func (d *Daemon) person(id string) (*person, error) {
	if !validID.MatchString(id) {
		return nil, wire.Invalid("the request names no user")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.people[id]; p != nil {
		return p, nil
	}
	p := &person{id: id, daemon: d, roots: d.roots, processes: map[string]*process{}, terminals: map[string]*terminal{}}
	if d.host != nil {
		var err error
		if p.workspace, err = d.host.Workspace(id); err != nil {
			return nil, err
		}
		p.roots = []root{{path: WorkspaceDir, alias: WorkspaceDir, dir: p.workspace.Dir}}
	}
	d.people[id] = p
	return p, nil
}

// streams lets an HTTP server accept from a link.
type streams struct{ *yamux.Session }

func (s streams) Accept() (net.Conn, error) {
	accepted, err := s.AcceptStream()
	if err != nil {
		return nil, errors.New("the link ended: " + err.Error()) // Unwrapped, since the server retries what calls itself temporary.
	}
	return stream{accepted}, nil
}
