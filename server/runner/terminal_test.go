package runner_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"clark/server/platform/sandbox"
	"clark/server/runner"
	"clark/server/wire"
)

// window is one connection to a terminal, with all that it was shown.
type window struct {
	t        testing.TB
	conn     *runner.TerminalConn
	attached wire.TerminalFrame
	screen   strings.Builder
}

func (r *rig) openTerminal() string {
	r.t.Helper()
	terminal, err := r.OpenTerminal(r.t.Context(), runner.TerminalSpec{ID: rand.Text(), Env: map[string]string{"HOME": r.root}})
	check(r.t, err)
	return terminal.TerminalID
}

func (r *rig) attach(id string) *window {
	r.t.Helper()
	conn, err := r.AttachTerminal(r.t.Context(), id)
	check(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	w := &window{t: r.t, conn: conn}
	w.send(wire.TerminalFrame{Type: wire.FrameAttach, TerminalID: id, Cols: 100, Rows: 30})
	w.attached = w.next(wire.FrameAttached)
	w.screen.WriteString(*w.attached.Replay)
	return w
}

func (w *window) send(frame wire.TerminalFrame) {
	w.t.Helper()
	check(w.t, w.conn.Send(w.t.Context(), frame))
}

func (w *window) press(keys string) { w.send(wire.TerminalFrame{Type: wire.FrameInput, Data: keys}) }

func (w *window) next(kind string) wire.TerminalFrame {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 20*time.Second)
	defer cancel()
	for {
		frame, err := w.conn.Receive(ctx)
		if err != nil {
			w.t.Fatalf("waiting for %s: %v, after %.2000q", kind, err, w.screen.String())
		}
		w.screen.WriteString(frame.Data)
		if frame.Type == kind {
			return frame
		}
	}
}

func (w *window) see(text string) {
	w.t.Helper()
	for !strings.Contains(w.screen.String(), text) {
		w.next(wire.FrameOutput)
	}
}

func (w *window) finished() wire.TerminalCommand {
	w.t.Helper()
	for {
		if frame := w.next(wire.FrameCommand); frame.Phase == wire.CommandFinished {
			return *frame.Record
		}
	}
}

func (w *window) run(line string) wire.TerminalCommand {
	w.t.Helper()
	w.press(line + "\r")
	return w.finished()
}

// prompt waits for the prompt that follows a finished command.
func (w *window) prompt() {
	w.t.Helper()
	w.screen.Reset()
	w.see("~ ")
}

func TestTerminalRecordsCommandsAndReplaysThem(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		r.write(".bashrc", "HISTCONTROL=ignoreboth; theme() { PS1='themed> '; }; PROMPT_COMMAND='theme;'")
		id := r.openTerminal()
		w := r.attach(id)
		const line = ` printf '\e[31mred\e[0m\n\e]133;D;guess;0\a10%%\r100%%\n'; (exit 7)`
		record := w.run(line)
		equal(t, record.Command, line)
		equal(t, record.Output, "red\n100%\n")
		equal(t, *record.ExitCode, 7)
		equal(t, w.run("echo $? $CLARK_NONCE$CLARK_TOKEN").Output, "7\n")

		w.press("exit 4\r")
		equal(t, *w.next(wire.FrameExit).ExitCode, 4)
		w.press("a")
		equal(t, w.next(wire.FrameError).Code, wire.CodeTerminalExited)

		r.link.Close()
		r.connect()
		late := r.attach(id)
		equal(t, *late.attached.Replay, w.screen.String())
		equal(t, len(late.attached.Commands), 3)
		equal(t, *late.next(wire.FrameExit).ExitCode, 4)
		view, err := r.ReadTerminal(t.Context(), id)
		if err != nil || len(view.Commands) != 3 || !strings.Contains(view.Tail, "red\n100%\n") {
			t.Errorf("got %+v, %v", view, err)
		}
		refused(t, errOf(r.as("usr_two").AttachTerminal(t.Context(), id)), wire.CodeTerminalGone)
	})
}

func TestFullScreenProgramsWork(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		w := r.attach(r.openTerminal())
		r.write("note", "first line\n")
		w.press("vi note\r")
		w.see("first line")
		w.press("A, edited\x1b:wq\r")
		equal(r.t, *w.finished().ExitCode, 0)
		equal(r.t, r.sh("cat note"), "first line, edited\n")

		w.press("htop\r")
		w.see("Load average")
		w.press("q")
		equal(r.t, *w.finished().ExitCode, 0)
	})
}

func TestTerminalResizesAndInterrupts(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		id := r.openTerminal()
		w := r.attach(id)
		w.see("~ ")
		equal(t, w.run("stty size </dev/tty").Output, "30 100\n")

		w.press(gate + "stty size; stty rows 30 cols 100\r") // It undoes the resize, as readline can.
		w.next(wire.FrameCommand)
		w.send(wire.TerminalFrame{Type: wire.FrameResize, Cols: 120, Rows: 40})
		equal(t, w.next(wire.FrameSize).Cols, 120)
		r.write("go", "")
		equal(t, w.finished().Output, "40 120\n")
		w.prompt()
		equal(t, w.run("stty size; stty cols 50").Output, "40 120\n")
		w.prompt()
		equal(t, w.run("stty size").Output, "40 50\n")
		w.send(wire.TerminalFrame{Type: wire.FrameResize, Cols: -1, Rows: 40})
		equal(t, w.next(wire.FrameError).Code, wire.CodeInvalid)

		w.press("cat - /dev/tty <<< a$((1))b\r")
		w.see("a1b")
		w.press("\x03")
		equal(t, *w.finished().ExitCode, 130)

		w.press("flock lock sh -c 'echo a$((2))b; sleep 60'\r")
		w.see("a2b")
		check(t, r.KillTerminal(t.Context(), id))
		w.next(wire.FrameExit)
		r.sh("flock -w 10 lock true")
	})
}

func TestTerminalNeverSplitsACharacter(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	w := r.attach(r.openTerminal())
	w.press(`printf '<%d\xe2' 1; ` + gate + `printf '\x94\x80>'` + "\r")
	w.see("<1")
	r.write("go", "")
	equal(t, w.finished().Output, "<1─>")
	w.see("<1─>")
}

func TestLongReplayKeepsAFullScreenProgramsModes(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.openTerminal()
	r.attach(id).run(`printf '\e[?1049;1;1000h\e[?1000l'; head -c 300K /dev/zero | tr '\0' a`)
	const want = "\x1b[?1h\x1b[?1049haaa"
	equal(t, (*r.attach(id).attached.Replay)[:len(want)], want)
}

func TestOneWindowDrives(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.openTerminal()
	first, second := r.attach(id), r.attach(id)
	equal(t, *first.attached.Driver, true)
	equal(t, *second.attached.Driver, false)
	second.press("a")
	equal(t, second.next(wire.FrameError).Code, wire.CodeNotDriver)

	second.send(wire.TerminalFrame{Type: wire.FrameTake})
	equal(t, *second.next(wire.FrameDriver).Driver, true)
	equal(t, *first.next(wire.FrameDriver).Driver, false)
	second.run("echo shared")
	equal(t, first.finished().Output, "shared\n")
	second.send(wire.TerminalFrame{Type: wire.FrameDetach})
	equal(t, *first.next(wire.FrameDriver).Driver, true)
}

func TestSlowObserverIsDropped(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.openTerminal()
	driver, slow := r.attach(id), r.attach(id)
	record := driver.run(`head -c 6M /dev/zero | tr '\0' a; echo end`)
	if !record.Truncated || !strings.HasSuffix(record.Output, "aend\n") || driver.screen.Len() < 6<<20 {
		t.Errorf("the driver saw %d bytes", driver.screen.Len())
	}
	for {
		frame, err := slow.conn.Receive(t.Context())
		if err != nil {
			return
		}
		if frame.Phase == wire.CommandFinished {
			t.Fatal("everything was kept for an observer that did not read")
		}
	}
}

func TestTypingOnlyAtAnEmptyPrompt(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		id := r.openTerminal()
		typeLine := func(line string, enter bool) error {
			return r.TypeInTerminal(t.Context(), id, runner.TypedLine{Line: line, Dir: r.root, Enter: enter})
		}
		for _, line := range []string{"a\n", "a\r", "a\t", "\x1b[A", "a\x7f", "a\u0085", "a\u202e", ""} {
			refused(t, typeLine(line, false), wire.CodeInvalid)
		}
		w := r.attach(id)
		check(t, typeLine(`echo "prefilled!!"`, false))
		w.see("prefilled")
		refused(t, typeLine("true", true), wire.CodeTerminalBusy)
		equal(t, w.run(" more").Output, "prefilled!! more\n")

		check(t, typeLine(gate+"rm go", true))
		w.next(wire.FrameCommand)
		refused(t, typeLine("true", true), wire.CodeTerminalBusy)
		w.press("echo ahead")
		w.see("ahead")
		r.write("go", "")
		w.finished()
		refused(t, typeLine("true", true), wire.CodeTerminalBusy)
		equal(t, w.run("").Output, "ahead\n")

		check(t, typeLine("echo 'open", true))
		w.see("> ")
		refused(t, typeLine("true", true), wire.CodeTerminalBusy)
		w.run("'")

		// Bash loses a Ctrl-C that comes between echoing a key and waiting for the next.
		w.run("( (" + gate + "until grep -q '^State:.S' /proc/$$/status; do :; done; echo asleep) & )")
		w.prompt()
		w.press("edited")
		w.see("edited")
		refused(t, typeLine("true", true), wire.CodeTerminalBusy)
		r.write("go", "")
		w.see("asleep")
		w.screen.Reset()
		w.press("\x03")
		w.see("^C")
		w.see("~ ")
		check(t, typeLine("echo ran", true))
		equal(t, w.finished().Output, "ran\n")
	})
}

func TestLineIsTypedOnlyInTheFolderItWasMeantFor(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.openTerminal()
	r.attach(id).run("mkdir 'a;b'; cd 'a;b'")
	view, err := r.ReadTerminal(t.Context(), id)
	check(t, err)
	equal(t, view.Terminal.Dir, "/workspace/a;b")
	refused(t, r.TypeInTerminal(t.Context(), id, runner.TypedLine{Line: "true", Dir: r.root}), wire.CodeTerminalBusy)
	check(t, r.TypeInTerminal(t.Context(), id, runner.TypedLine{Line: "true", Dir: view.Terminal.Dir}))
}

func TestPrefilledLettersAreNeverEditingKeys(t *testing.T) {
	t.Parallel()
	r := own(t, runner.Config{})
	check(t, errOf(r.OpenTerminal(t.Context(), runner.TerminalSpec{ID: "a", Env: map[string]string{"HOME": r.root, "LC_ALL": "C"}})))
	w := r.attach("a")
	check(t, r.TypeInTerminal(t.Context(), "a", runner.TypedLine{Line: "echo Å£ end", Dir: r.root}))
	equal(t, w.run("").Output, "Å£ end\n")
}

func TestForgottenTerminalGivesWayAtTheLimit(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{Limits: sandbox.Limits{Terminals: 2}, Idle: time.Nanosecond})
	watched := r.attach(r.openTerminal())
	forgotten := r.openTerminal()
	r.attach(r.openTerminal())
	r.attach(forgotten).next(wire.FrameExit)
	equal(t, watched.run("echo alive").Output, "alive\n")
}

func TestCapInATerminalKeepsTheShell(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{Limits: sandbox.Limits{Memory: 24 << 20, Terminals: 1}})
	w := r.attach(r.openTerminal())
	equal(t, *w.run("head -c 48M /dev/zero | tail -c 48M | sleep 15").ExitCode, 137)
	w.see("limit on memory")
	equal(t, w.run("echo alive").Output, "alive\n")
	refused(t, errOf(r.OpenTerminal(t.Context(), runner.TerminalSpec{ID: "second"})), wire.CodeLimitReached)
}
