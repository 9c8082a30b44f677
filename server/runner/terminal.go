package runner

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"clark/server/wire"
)

const (
	terminalReplay = 256 << 10
	recordsKept    = 50
	recordedOutput = 16 << 10
	maxQueuedInput = 256 // Frames that the shell has not read.
)

// terminal is a shell on a pseudo-terminal, with all that its viewers share.
type terminal struct {
	child child
	pty   *os.File
	keys  chan string
	done  chan struct{}

	mu       sync.Mutex
	info     wire.Terminal
	ended    time.Time
	used     time.Time // When a viewer last left it, or a command ended.
	replay   tail
	modes    modes
	scanner  markScanner
	prompt   prompt
	resized  bool // Since the last prompt was drawn.
	changed  wakeup
	finished []wire.TerminalCommand
	current  *wire.TerminalCommand // The command that is running.
	printed  tail                  // What it printed.
	count    int
	viewers  []*viewer
	driver   *viewer
}

func (t *terminal) describe() wire.Terminal {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.info
}

// idle reports that for so long nobody has watched the terminal, and nothing has run in it.
func (t *terminal) idle(duration time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.viewers) == 0 && t.current == nil && time.Since(t.used) >= duration
}

// run passes the shell's output on until it ends.
func (t *terminal) run() {
	defer close(t.done)
	defer t.pty.Close()
	var decoder decoder
	exit := follow(t.child, t.pty, func(data []byte) {
		t.mu.Lock()
		t.scanner.scan(decoder.decode(data, false), t.show, t.mark)
		t.changed.raise()
		driver := t.driver
		t.mu.Unlock()
		if driver != nil {
			driver.catchUp()
		}
	})

	t.mu.Lock()
	defer t.mu.Unlock()
	t.show(t.scanner.held + decoder.decode(nil, true))
	if exit.Cause != "" {
		t.show(capNotice(exit.Cause))
	}
	t.finish(exit.Code)
	t.info.ExitCode, t.ended = &exit.Code, time.Now()
	t.broadcast(wire.TerminalFrame{Type: wire.FrameExit, ExitCode: &exit.Code})
	t.changed.raise()
}

// feed writes keys to the shell, which may take its time to read them.
func (t *terminal) feed() {
	for {
		select {
		case keys := <-t.keys:
			_, _ = t.pty.WriteString(keys) // It fails only as the shell ends, which run reports.
		case <-t.done:
			return
		}
	}
}

func capNotice(cause string) string {
	return "\r\n[Ended at the sandbox's limit on " + cause + ".]\r\n"
}

func (t *terminal) announceCap(cause string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.publish(capNotice(cause))
}

// typeAtPrompt types a line or refuses to. If it is too early to tell, it
// returns a channel to wait on instead.
func (t *terminal) typeAtPrompt(typed TypedLine) (<-chan struct{}, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.info.ExitCode != nil:
		return nil, exited()
	case !t.prompt.begun:
		return nil, wire.Conflict(wire.CodeTerminalBusy, "a program is running in the terminal, so nothing was typed: wait for it to end")
	case t.prompt.edited():
		return nil, wire.Conflict(wire.CodeTerminalBusy, "a line is being edited in the terminal, so nothing was typed: it must first be run, or cleared with Ctrl-C")
	case !t.prompt.settled():
		return t.changed.next(), nil
	case t.info.Dir != typed.Dir:
		return nil, wire.Conflict(wire.CodeTerminalBusy, "the shell has moved to %s, so nothing was typed", t.info.Dir)
	case typed.Enter:
		return nil, t.press(typed.Line + "\r")
	}
	t.info.Prefill = typed.Line
	return nil, t.press(typed.Line)
}

func exited() error { return wire.Conflict(wire.CodeTerminalExited, "the terminal's shell has ended") }

// The methods below are called with t.mu held.

func (t *terminal) press(keys string) error {
	select {
	case t.keys <- keys:
		t.prompt.input(keys)
		return nil
	default:
		return wire.Conflict(wire.CodeTerminalBusy, "the terminal is not reading its input, so these keys were dropped")
	}
}

// show takes text that the shell printed.
func (t *terminal) show(text string) {
	if text != "" {
		t.prompt.output(text)
		t.publish(text)
	}
}

func (t *terminal) publish(text string) {
	t.modes.follow(text, t.replay.total)
	t.replay.add(text)
	if t.current != nil {
		t.printed.add(text)
	}
	t.broadcast(wire.TerminalFrame{Type: wire.FrameOutput, Data: text})
}

// replayed returns what a new viewer is shown first.
func (t *terminal) replayed() string {
	kept := t.replay.bytes()
	return t.modes.before(t.replay.total-int64(len(kept))) + string(kept)
}

func (t *terminal) mark(kind byte, value string) {
	t.prompt.mark(kind)
	if kind != markReady {
		t.info.Prefill = ""
	}
	switch kind {
	case markReady:
		// Before each prompt, readline reads the size and writes it back, which can undo a resize.
		if t.resized {
			t.resized = false
			_ = setSize(t.pty, t.info.Cols, t.info.Rows) // It fails only as the shell ends.
		}
	case markStarted:
		if t.current != nil {
			return // Pasted lines run one after another, with no prompt between them.
		}
		t.count++
		record := wire.TerminalCommand{ID: strconv.Itoa(t.count), Command: storable(strings.ReplaceAll(value, "\r", "")), StartedAt: time.Now()}
		t.current, t.printed, t.info.Running = &record, tail{limit: recordedOutput}, record.Command
		t.broadcast(wire.TerminalFrame{Type: wire.FrameCommand, Phase: wire.CommandStarted, Record: &record})
	case markFinished:
		status, dir, _ := strings.Cut(value, ";")
		code, _ := strconv.Atoi(status) // The shell printed $?.
		t.info.Dir = storable(dir)
		t.finish(code)
	}
}

func (t *terminal) finish(code int) {
	if t.current == nil {
		return
	}
	record := t.soFar()
	record.EndedAt, record.ExitCode = time.Now(), &code
	t.finished = append(t.finished[max(0, len(t.finished)-recordsKept+1):], record)
	t.current, t.info.Running, t.used = nil, "", time.Now()
	t.broadcast(wire.TerminalFrame{Type: wire.FrameCommand, Phase: wire.CommandFinished, Record: &record})
}

func (t *terminal) soFar() wire.TerminalCommand {
	record := *t.current
	record.Output, record.Truncated = plainText(string(t.printed.bytes())), t.printed.total > recordedOutput
	return record
}

func (t *terminal) records() []wire.TerminalCommand {
	records := append([]wire.TerminalCommand{}, t.finished...)
	if t.current != nil {
		records = append(records, t.soFar())
	}
	return records
}

func (t *terminal) broadcast(frame wire.TerminalFrame) {
	for _, v := range t.viewers {
		v.send(frame)
	}
}
