package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"clark/server"
	"clark/server/client"
	"clark/server/runner"
	"clark/server/servertest"
	"clark/server/wire"
)

func commandIn(dir, line string) toolCall {
	return toolCall{"run_command", args{"command": line, "cwd": dir}}
}

func writeTo(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// grantingAll approves whatever a turn asks, taking the first offer of each card.
func (a *actor) grantingAll(reply wire.Reply) (result string, asked []wire.Block) {
	a.t.Helper()
	for reply.Resolution == wire.ResolutionParked {
		card := a.approval(reply)
		verdict := granting(card)
		if len(card.Offers) > 0 {
			verdict.Remember = card.Offers[0].Remember
		}
		reply, asked = a.decide(card, verdict), append(asked, card)
	}
	return a.ended(reply), asked
}

func TestTenEditsAndFiveTestRunsNeedTwoApprovals(t *testing.T) {
	t.Parallel()
	a := act(t)
	machine := a.node.ConnectMachine(a.person)
	writeTo(t, filepath.Join(machine.Root, "value"), "v0\n")
	writeTo(t, filepath.Join(machine.Root, "check.sh"), "echo checked $1 $(cat value)\n")
	servertest.Must[wire.Project](t, a.person, "POST", "/projects", wire.ProjectTerms{Name: "app", Path: machine.Root})

	steps := []toolCall{commandIn("app:", "ls"), readFile("app:value")}
	for i := range 10 {
		steps = append(steps, edit("app:value", fmt.Sprint("v", i), fmt.Sprint("v", i+1)))
		if i%2 == 1 {
			steps = append(steps, commandIn("app:", fmt.Sprint("sh check.sh ", i)))
		}
	}
	result, asked := a.grantingAll(a.do(steps...))
	if wantText(t, result, "checked 9 v10"); len(asked) != 2 {
		t.Fatalf("asked %d times, want once for the edits and once for the tests", len(asked))
	}
	if op := asked[0].Operation; op.RunnerName != "laptop" || !strings.Contains(op.Diff, "-v0\n+v1\n") {
		t.Errorf("the first card shows %+v", op)
	}

	// The folder was granted for that conversation alone.
	a.conversation = servertest.NewConversation(t, a.person)
	a.approval(a.do(readFile("app:value"), edit("app:value", "v10", "v11")))
}

func TestAMachinesRunAsksEvenToReadOnAnOwnMachine(t *testing.T) {
	t.Parallel()
	a := act(t)
	machine := a.node.ConnectMachine(a.person)
	notes := filepath.Join(machine.Root, "notes")
	writeTo(t, notes, "private\n")
	wantText(t, a.result(readFile(notes)), "private")
	a.approval(ask(t, a.user.Client, a.conversation, plan(readFile(notes))))

	servertest.Must[wire.Grant](t, a.person, "POST", "/grants", wire.GrantTerms{Kind: wire.GrantReadFolder, Pattern: machine.Root})
	wantText(t, a.ended(ask(t, a.user.Client, a.conversation, plan(readFile(notes)))), "private")

	outside := filepath.Join(t.TempDir(), "outside")
	writeTo(t, outside, "beyond the roots\n")
	if err := os.Symlink(outside, filepath.Join(machine.Root, "link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{outside, machine.Root + "/../002/outside", machine.Root + "/link"} {
		if got := a.result(readFile(path)); !strings.Contains(got, "outside") || strings.Contains(got, "beyond the roots") {
			t.Errorf("reading %s gave %q", path, got)
		}
	}
}

func TestACommandAsksBeforeItReadsThroughASymlinkOutOfTheRoots(t *testing.T) {
	t.Parallel()
	a := act(t)
	root, elsewhere := a.node.ConnectMachine(a.person).Root, t.TempDir()
	writeTo(t, filepath.Join(elsewhere, "notes"), "beyond the roots\n")
	writeTo(t, filepath.Join(root, "notes"), "within\n")
	if err := errors.Join(os.Mkdir(root+"/sub", 0o700), os.Symlink(elsewhere, root+"/sub/out"), os.Symlink("notes", root+"/in")); err != nil {
		t.Fatal(err)
	}
	wantText(t, a.result(commandIn(root, "cat in n* && grep -r within . && cd sub && ls -l")), "within\nwithin\n", "out -> ")
	for _, line := range []string{"cat sub/out/notes", "cat s*/[!x]ut/*", "cd sub; cat <out/notes", "grep --file=sub/out/notes notes", "grep -R beyond .", "diff sub ."} {
		a.approval(a.do(commandIn(root, line)))
	}
}

func TestACommandOnAMachineOutlivesTheNodeAndRunsOnce(t *testing.T) {
	t.Parallel()
	a := act(t)
	a.setPolicy(args{"mode": "autonomous"})
	machine := a.node.ConnectMachine(a.person)
	waiting := commandIn(machine.Root, "echo began | tee -a count; until test -e go; do sleep 0.05; done; echo ended")
	taskID := read(t, a.person.AskStream(t.Context(), client.Message(a.conversation, plan(waiting)))).untilPrinted().taskID
	a.restart()
	writeTo(t, filepath.Join(machine.Root, "go"), "")
	if got := a.ended(a.follow(taskID)); got != "began\nended\n[exit code 0]" || contentOf(t, filepath.Join(machine.Root, "count")) != "began\n" {
		t.Errorf("the model read %q, want all the output of one run", got)
	}
}

func TestAMachineIsReachedThroughAnyNodeUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	a := act(t)
	other := a.node.Peer()
	browser := samePasskey(other, a.browser)
	signIn(t, browser)
	machine := other.ConnectMachine(browser.Client)
	writeTo(t, filepath.Join(machine.Root, "here"), "")
	if files := servertest.Must[wire.Folder](t, a.person, "GET", "/files?path="+machine.Root, nil).Files; len(files) != 1 || files[0].Name != "here" {
		t.Errorf("through the other node the root holds %+v", files)
	}

	stranger := a.node.Enrol(a.node.AddUser("Stranger").EnrollURL)
	wantRefusal(t, call(t, stranger.Client, "GET", "/files?path="+machine.Root, nil), wire.CodeUnknownPlace)
	wantRefusal(t, call(t, stranger.Client, "POST", "/pairings/confirm", args{"code": "AAAA-AAAA"}), wire.CodePairingInvalid)

	servertest.Must[wire.Removed](t, a.person, "DELETE", "/runners/"+machine.RunnerID, nil)
	if err := <-machine.Ended; !errors.Is(err, runner.ErrRevoked) {
		t.Errorf("the machine ended with %v", err)
	}
	wantText(t, a.result(commandIn(machine.Root, "ls")), "outside the workspace")
}

func TestWithoutARunnerCommandsAreUnavailableUntilOneJoins(t *testing.T) {
	t.Parallel()
	a := act(t, func(config *server.Config) { config.NoRunner = true })
	wantText(t, a.result(command("echo hi")), "no runner of sandboxes is connected", "clark runner")

	var added wire.HostedRunner
	a.node.Administer(func(console server.Console) (err error) {
		added, err = console.Fleet.Add(t.Context(), "far")
		return err
	})
	ended, _ := a.node.DialRunner(runner.Config{StateDir: t.TempDir()}, added.Credential)
	a.node.AwaitRunner(a.person, wire.SandboxRunnerID)
	wantText(t, a.result(command("pwd")), "/workspace\n[exit code 0]")

	a.node.Administer(func(console server.Console) error {
		_, err := console.Fleet.Revoke(t.Context(), "far")
		return err
	})
	if err := <-ended; !errors.Is(err, runner.ErrRevoked) {
		t.Errorf("the runner ended with %v", err)
	}
	wantText(t, a.result(command("pwd")), "was revoked")
}
