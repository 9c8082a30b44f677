package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"clark/server/platform/sandbox"
	"clark/server/runner"
	"clark/server/wire"
)

// gate holds a command until the test writes the file go.
const gate = "until [ -e go ]; do sleep 0.02; done; "

func TestCommandRunsWithItsFolderAndEnvironment(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		r.write("sub/file", "")
		text, exit := r.finish(r.begin(runner.Command{
			Line: `pwd; cat; echo "$A" >/dev/stderr; echo "[$CLARK_TOKEN]"; [[ -e file ]] && exit 3`, Dir: "sub", Env: map[string]string{"A": "a b"},
		}))
		equal(t, text, r.root+"/sub\na b\n[]\n")
		equal(t, exit, runner.Exit{Code: 3})
	})
}

func TestOwnMachineKeepsThePersonsEnvironment(t *testing.T) {
	t.Parallel()
	equal(t, own(t, runner.Config{}).sh("echo $PROVIDER_KEY"), "key-of-the-server\n")
}

func TestBadCommandsAreRefused(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		for _, c := range []struct {
			command runner.Command
			code    wire.Code
		}{
			{runner.Command{Line: "true"}, wire.CodeInvalid},
			{runner.Command{ID: "a", Line: " "}, wire.CodeInvalid},
			{runner.Command{ID: "a", Line: "a\x00"}, wire.CodeInvalid},
			{runner.Command{ID: "a", Line: strings.Repeat("a", 200<<10)}, wire.CodeTooLarge},
			{runner.Command{ID: "a", Line: "true", Env: map[string]string{"A=B": ""}}, wire.CodeInvalid},
			{runner.Command{ID: "a", Line: "true", Dir: "missing"}, wire.CodeNotFound},
			{runner.Command{ID: "a", Line: "true", Dir: ".."}, runner.CodeOutsideRoots},
		} {
			refused(t, r.Start(t.Context(), c.command), c.code)
		}
		refused(t, errOf(r.Output(t.Context(), "a", 0, 0)), runner.CodeProcessUnknown)
		refused(t, errOf(r.as("../usr_one").Info(t.Context())), wire.CodeInvalid)
	})
}

func TestBackgroundChildDoesNotHoldTheCommand(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		text, exit := r.finish(r.begin(runner.Command{Line: "sleep 60 & echo done", Timeout: 20 * time.Second}))
		equal(t, text, "done\n")
		equal(t, exit, runner.Exit{})
	})
}

func TestKillAndTimeoutEndTheWholeGroup(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		// The lock is free only once the grandchild has ended.
		const line = `flock lock sh -c 'trap "" TERM HUP; echo held; sleep 60' & wait`
		id := r.begin(runner.Command{Line: line})
		r.await(id, "held")
		refused(t, r.as("usr_two").Kill(t.Context(), id), runner.CodeProcessUnknown)
		check(t, r.Kill(t.Context(), id))
		_, exit := r.finish(id)
		equal(t, exit, runner.Exit{Code: 137, Cause: runner.CauseKilled})
		r.sh("flock -w 10 lock true")

		_, exit = r.finish(r.begin(runner.Command{Line: line, Timeout: 300 * time.Millisecond}))
		equal(t, exit.Cause, runner.CauseTimeout)
		r.sh("flock -w 10 lock true")
	})
}

func TestCommandsAtOnceAreCappedAndKilledForOnePerson(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{Limits: sandbox.Limits{Commands: 2}})
	other := r.as("usr_two")
	r.begin(runner.Command{Line: "sleep 60"})
	r.begin(runner.Command{Line: "sleep 60"})
	other.begin(runner.Command{Line: "sleep 60"})
	refused(t, r.Start(t.Context(), runner.Command{ID: "third", Line: "true"}), wire.CodeLimitReached)

	killed, err := r.KillAll(t.Context())
	check(t, err)
	equal(t, killed, 2)
	r.sh("true")
	theirs, err := other.Processes(t.Context())
	if err != nil || len(theirs) != 1 || theirs[0].Exit != nil {
		t.Errorf("the other person has %+v, %v", theirs, err)
	}
}

func TestRepeatStartsNothingAndOlderEpochIsRefused(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	command := runner.Command{ID: "effect", Epoch: 2, Line: "echo ran >>log"}
	var starts sync.WaitGroup
	for range 5 {
		starts.Go(func() { equal(t, r.Start(t.Context(), command), nil) })
	}
	starts.Wait()
	r.finish("effect")
	command.Epoch = 3
	r.finish(r.begin(command))
	command.Epoch = 2
	refused(t, r.Start(t.Context(), command), runner.CodeStaleEpoch)
	equal(t, r.sh("cat log"), "ran\n")
}

func TestOldProcessLosesItsOutputButIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := own(t, runner.Config{})
	first := runner.Command{ID: "first", Line: "echo ran | tee -a log"}
	r.finish(r.begin(first))
	for range 70 {
		r.sh("true")
	}
	output, err := r.Output(t.Context(), r.begin(first), 0, 0)
	if err != nil || output.Text != "" || output.Dropped != 4 || output.Exit == nil {
		t.Errorf("got %+v, %v", output, err)
	}
	equal(t, r.sh("cat log"), "ran\n")
}

func TestSecretsAreMaskedAcrossChunks(t *testing.T) {
	t.Parallel()
	everywhere(t, func(r *rig) {
		t := r.t
		id := r.begin(runner.Command{
			Line:    `echo $LONG $KEY; printf "next ${KEY:0:5}"; ` + gate + `echo "${KEY:5}"; printf hun`,
			Secrets: map[string]string{"KEY": "hunter2-key", "LONG": "hunter2-key-and-more\n"},
		})
		equal(t, r.await(id, "next "), "[secret LONG] [secret KEY]\nnext ")
		r.write("go", "")
		text, _ := r.finish(id)
		equal(t, text, "[secret LONG] [secret KEY]\nnext [secret KEY]\nhun")
	})
}

func TestOutputIsValidTextWithoutNUL(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.begin(runner.Command{Line: `printf 'a\0b \\u0000 \xff \xe2'; ` + gate + `printf '\x94\x80\xe2'`})
	equal(t, r.await(id, "0000"), "a\ufffdb \\u0000 \ufffd ")
	r.write("go", "")
	text, _ := r.finish(id)
	equal(t, text, "a\ufffdb \\u0000 \ufffd ─\ufffd")
}

func TestLongOutputKeepsItsStartAndEnd(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.begin(runner.Command{Line: "seq -f '─%.0f' 500000"})
	r.finish(id)
	text, exit := r.finish(id)
	equal(t, exit, runner.Exit{})
	if !strings.HasPrefix(text, "─1\n─2\n") || !strings.HasSuffix(text, "─500000\n") || len(text) > 1<<20 || strings.ContainsRune(text, utf8.RuneError) {
		t.Errorf("kept %d bytes: %.20q", len(text), text)
	}
	head, err := r.Output(t.Context(), id, 0, 0)
	check(t, err)
	rest, err := r.Output(t.Context(), id, head.Next, 0)
	check(t, err)
	equal(t, fmt.Sprint(head.Dropped, head.Exit, rest.Dropped > 0), "0 <nil> true")
	equal(t, rest.Next, head.Next+rest.Dropped+int64(len(rest.Text)))
}

// BenchmarkSandboxedTrue takes turns with a bare command, so that both meet the same load.
func BenchmarkSandboxedTrue(b *testing.B) {
	const mostAdded = 25 * time.Millisecond
	sandboxed, bare := hosted(b, runner.Config{}), own(b, runner.Config{})
	took := func(r *rig) time.Duration {
		began := time.Now()
		_, exit := r.finish(r.begin(runner.Command{Line: "true", Network: true}))
		equal(b, exit, runner.Exit{})
		return time.Since(began)
	}
	var added []time.Duration
	for b.Loop() {
		added = append(added, took(sandboxed)-took(bare))
	}
	slices.Sort(added)
	median := added[len(added)/2]
	b.ReportMetric(median.Seconds()*1000, "added-ms/op")
	if median > mostAdded {
		b.Errorf("the sandbox adds %v, want at most %v", median, mostAdded)
	}
}
