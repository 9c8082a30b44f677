package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"clark/server/platform/sandbox"
	"clark/server/wire"
)

const (
	defaultCols, defaultRows = 80, 24
	maxCols, maxRows         = 1000, 500
	maxTitle                 = 1 << 10
	maxTypedLine             = 4000
	promptWait               = 5 * time.Second
	viewedCommands           = 10
	viewedTail               = 16 << 10

	// An ended terminal can still be read. The count is for each person.
	endedTerminalsKept, endedTerminalKeptFor = 16, time.Hour
)

func (p *person) openTerminal(_ context.Context, request TerminalSpec) (wire.Terminal, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.terminals[request.ID]; known != nil {
		return known.describe(), nil
	}
	t := &terminal{
		info: wire.Terminal{
			TerminalID: request.ID, ConversationID: request.ConversationID, CreatedAt: time.Now(),
			Cols: cmp.Or(request.Cols, defaultCols), Rows: cmp.Or(request.Rows, defaultRows),
		},
		keys: make(chan string, maxQueuedInput), done: make(chan struct{}), replay: tail{limit: terminalReplay}, modes: modes{},
		scanner: markScanner{nonce: rand.Text()}, prompt: prompt{begun: true}, used: time.Now(),
	}
	spec, err := p.shellSpec(request, t)
	if err != nil {
		return wire.Terminal{}, err
	}
	t.info.Cwd, t.info.Dir, t.info.Title = spec.Dir, spec.Dir, cmp.Or(request.Title, path.Base(spec.Dir))

	if t.pty, spec.Output, err = openPTY(); err != nil {
		return wire.Terminal{}, wire.Conflict(wire.CodeTerminalUnavailable, "the runner has no pseudo-terminal to give (%v): check that /dev/pts is mounted", err)
	}
	defer spec.Output.Close()
	if err = setSize(t.pty, t.info.Cols, t.info.Rows); err == nil {
		t.child, err = p.spawn(request.ID, spec)
	}
	if err != nil {
		t.pty.Close()
		return wire.Terminal{}, err
	}
	p.forgetTerminals(time.Now())
	p.terminals[request.ID] = t
	p.daemon.work.Go(t.run)
	p.daemon.work.Go(t.feed)
	return t.describe(), nil
}

// shellSpec checks a request for a terminal. The caller holds p.mu.
func (p *person) shellSpec(request TerminalSpec, t *terminal) (spec sandbox.Spec, err error) {
	d := p.daemon
	switch {
	case d.info.Unavailable != "":
		return spec, wire.Conflict(wire.CodeTerminalUnavailable, "terminals are unavailable: %s", d.info.Unavailable)
	case request.ID == "" || len(request.ID) > maxID || len(request.ConversationID) > maxID || len(request.Title) > maxTitle:
		return spec, wire.Invalid("a terminal needs an id of at most %d bytes, and its title holds at most %d", maxID, maxTitle)
	case !validSize(t.info.Cols, t.info.Rows):
		return spec, sizeRefusal()
	}
	spec = sandbox.Spec{Args: []string{d.shell, "-i"}, Proxy: request.Network, Terminal: true, OnCap: t.announceCap}
	env := map[string]string{"TERM": "xterm-256color", "COLORTERM": "truecolor", "SHELL": d.shell}
	if path.Base(d.shell) == "bash" {
		spec.Args = []string{d.shell, "--norc", "-i"}
		env["PROMPT_COMMAND"], env["HISTFILE"] = `eval "$CLARK_INTEGRATION"`, ""
		env["CLARK_INTEGRATION"], env["CLARK_NONCE"] = integration, t.scanner.nonce
	}
	if spec.Env, err = environment(request.Env, env); err != nil {
		return spec, err
	}
	if spec.Dir, err = p.workingDir(request.Dir); err != nil {
		return spec, err
	}
	return spec, p.makeRoom()
}

// makeRoom ends the oldest idle terminal if the person is at their limit, since its
// card may be long gone. The caller holds p.mu.
func (p *person) makeRoom() error {
	open := slices.DeleteFunc(slices.Collect(maps.Values(p.terminals)), func(t *terminal) bool { return t.describe().ExitCode != nil })
	if len(open) < p.daemon.limits.Terminals {
		return nil
	}
	slices.SortFunc(open, func(a, b *terminal) int { return a.describe().CreatedAt.Compare(b.describe().CreatedAt) })
	oldest := slices.IndexFunc(open, func(t *terminal) bool { return t.idle(p.daemon.idle) })
	if oldest < 0 {
		return wire.Conflict(wire.CodeLimitReached, "%d terminals are open, which is the limit: end one first", len(open))
	}
	open[oldest].child.Kill()
	<-open[oldest].done
	return nil
}

// openPTY returns a pseudo-terminal whose controlling end takes deadlines.
func openPTY() (controller, device *os.File, err error) {
	blocking, device, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		if err = unix.SetNonblock(fd, true); err == nil {
			return os.NewFile(uintptr(fd), "pty"), device, nil
		}
		unix.Close(fd)
	}
	device.Close()
	return nil, nil, err
}

func setSize(controller *os.File, cols, rows int) error {
	return control(controller, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
	})
}

func validSize(cols, rows int) bool {
	return cols > 0 && cols <= maxCols && rows > 0 && rows <= maxRows
}

func sizeRefusal() *wire.Error {
	return wire.Invalid("a terminal has from 1 to %d columns and from 1 to %d rows", maxCols, maxRows)
}

func (p *person) terminal(id string) (*terminal, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.terminals[id]; t != nil {
		return t, nil
	}
	return nil, wire.Refuse(http.StatusNotFound, wire.CodeTerminalGone, "the terminal is gone from its runner: open a new one")
}

func (p *person) listTerminals(context.Context, none) ([]wire.Terminal, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := []wire.Terminal{}
	for _, t := range p.terminals {
		list = append(list, t.describe())
	}
	slices.SortFunc(list, func(a, b wire.Terminal) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return list, nil
}

func (p *person) killTerminal(ctx context.Context, request byID) (none, error) {
	t, err := p.terminal(request.ID)
	if err != nil {
		return none{}, err
	}
	t.child.Kill()
	return none{}, await(ctx, t.done)
}

func (p *person) readTerminal(_ context.Context, request byID) (TerminalView, error) {
	t, err := p.terminal(request.ID)
	if err != nil {
		return TerminalView{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	commands := t.records()
	return TerminalView{
		Terminal: t.info, Commands: commands[max(0, len(commands)-viewedCommands):],
		Tail: string(lastBytes([]byte(plainText(string(lastBytes(t.replay.bytes(), 4*viewedTail)))), viewedTail)),
	}, nil
}

// CheckLine refuses a line that cannot be typed in a terminal just as it reads.
func CheckLine(line string) error {
	// Beside keys such as Enter and Tab, these can make a line look like another.
	hidden := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	switch {
	case strings.ContainsFunc(line, hidden):
		return wire.Invalid("a line for a terminal cannot hold a control character, such as a line break or a tab")
	case strings.TrimSpace(line) == "" || len(line) > maxTypedLine:
		return wire.Invalid("a line for a terminal holds from 1 to %d bytes", maxTypedLine)
	}
	return nil
}

func (p *person) typeInTerminal(ctx context.Context, request typeRequest) (none, error) {
	t, err := p.terminal(request.ID)
	if err := cmp.Or(CheckLine(request.Line), err); err != nil {
		return none{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, promptWait)
	defer cancel()
	for {
		changed, err := t.typeAtPrompt(request.TypedLine)
		if changed == nil {
			return none{}, err
		}
		select {
		case <-changed:
		case <-time.After(typeaheadDelay):
		case <-ctx.Done():
			return none{}, wire.Conflict(wire.CodeTerminalBusy, "the terminal shows no bash prompt, so nothing was typed")
		}
	}
}

// forgetTerminals is called with p.mu held.
func (p *person) forgetTerminals(now time.Time) {
	var ended []*terminal
	for _, t := range p.terminals {
		if t.describe().ExitCode != nil {
			ended = append(ended, t)
		}
	}
	slices.SortFunc(ended, func(a, b *terminal) int { return b.ended.Compare(a.ended) })
	for newer, t := range ended {
		if newer >= endedTerminalsKept || now.Sub(t.ended) > endedTerminalKeptFor {
			delete(p.terminals, t.info.TerminalID)
		}
	}
}
