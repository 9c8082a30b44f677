package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func edit(path, old, replacement string) toolCall {
	return toolCall{"edit_file", args{"path": path, "old": old, "new": replacement}}
}

func readFile(path string) toolCall { return toolCall{"read_file", args{"path": path}} }

func TestCommandOutputIsBoundedAndStorable(t *testing.T) {
	t.Parallel()
	a := act(t)
	flood := a.result(command("seq 5000000"))
	if wantText(t, flood, "1\n2\n3\n", "bytes left out"); len(flood) > 48<<10 {
		t.Errorf("the model read %d bytes", len(flood))
	}
	wantText(t, a.result(command(`printf 'a\0b \\u0000'`)), "a\uFFFDb \\u0000")
	wantText(t, a.result(command("sleep 60 & echo done")), "done\n[exit code 0]")
	wantText(t, a.result(command("echo oops >&2; exit 3")), "oops\n[exit code 3]")
	wantText(t, a.result(toolCall{"run_command", args{"command": "sleep 60", "timeoutSeconds": 1}}), "timeout")
	wantText(t, a.result(toolCall{"run_command", args{"command": "ls", "cwd": "missing"}}), "not a folder")
}

func TestStoppingACommandEndsItAndLeavesAResult(t *testing.T) {
	t.Parallel()
	a := actWith(t, func(r scripted.Request) scripted.Reply {
		if r.LastText() == "hi" {
			return scripted.Reply{scripted.Text(r.Messages[len(r.Messages)-1].Parts[0].Text)}
		}
		return following(r)
	})
	stream := read(t, a.person.AskStream(t.Context(), client.Message(a.conversation, plan(command("echo ran | tee -a count; sleep 60"))))).untilPrinted()
	servertest.Must[wire.Stopped](t, a.person, "POST", "/conversations/"+a.conversation+"/stop", nil)
	wantText(t, stream.finish().Text(), "— failed]", "Stopped")
	wantText(t, ask(t, a.person, a.conversation, "hi").Text(), "ran\n", wire.CallInterrupted)
	if all, err := a.person.StopAll(t.Context()); err != nil || all.Stopped.Commands != 0 {
		t.Errorf("afterwards StopAll = %+v, %v; want nothing left running", all, err)
	}
	a.wantRuns(1)
}

func TestBackgroundCommandsArePolledAndKilled(t *testing.T) {
	t.Parallel()
	a := act(t)
	start := func(line string) string {
		started := a.result(toolCall{"run_command", args{"command": line, "background": true}})
		return regexp.MustCompile(`process (\w+)`).FindStringSubmatch(started)[1]
	}
	waiter := start("echo early; until test -e go; do sleep 0.05; done; echo late")
	if got := a.result(command("touch go"), toolCall{"read_process", args{"processId": waiter, "offset": 6, "waitSeconds": 30}}); got != "late\n[exit code 0]" {
		t.Errorf("polled %q", got)
	}
	sleeper := start("echo up; sleep 60")
	wantText(t, a.result(toolCall{"kill_process", args{"processId": sleeper}}, toolCall{"read_process", args{"processId": sleeper}}), "killed")
	wantText(t, a.result(toolCall{"read_process", args{"processId": "made-up"}}), "no such process")

	start("echo up; sleep 60")
	if all, err := a.person.StopAll(t.Context()); err != nil || all.Stopped.Commands != 1 {
		t.Errorf("StopAll = %+v, %v; want one command", all, err)
	}
}

func TestFileTools(t *testing.T) {
	t.Parallel()
	a := act(t)
	a.grantingAll(a.do(command(`mkdir src && printf 'one\ntwo\ntwo\n' > src/a.txt && printf '\xef\xbb\xbfone\r\ntwo\r\n' > dos.txt && seq 3000 > long.txt && ln -s .git/hooks/pre-push innocent`)))
	for _, tc := range []struct {
		call toolCall
		want string
	}{
		{toolCall{"write_file", args{"path": "src/a.txt", "content": "gone"}}, "have not read it"},
		{toolCall{"read_file", args{"path": "long.txt", "from": 10, "lines": 2}}, "10\t10\n11\t11\n[the file has 3000 lines; go on from 12]"},
		{toolCall{"list_files", args{"glob": "a.*"}}, "\nsrc/a.txt"},
		{toolCall{"search_files", args{"pattern": "ONE", "path": "src", "ignoreCase": true, "context": 1}}, "a.txt:1:one\na.txt-2-two"},
		{readFile("../etc/passwd"), "workspace"},
		{edit("src/a.txt", "two", "2"), "2 times"},
		{edit("src/a.txt", "three", "3"), "not in the file"},
		{edit("src/a.txt", "one\n", "1\n"), "1 lines added, 1 removed"},
		{command("echo more >> src/a.txt"), "exit code 0"},
		{edit("src/a.txt", "1", "I"), "changed since you read it"},
		{readFile("src/a.txt"), "1\t1\n2\ttwo\n3\ttwo\n4\tmore\n"},
		{edit("src/a.txt", "1", "I"), "Wrote"},
		{readFile("dos.txt"), "1\tone\n2\ttwo\n"},
		{edit("dos.txt", "one\ntwo", "one\nand\ntwo"), "Wrote"},
		{command("od -An -tx1 dos.txt"), "ef bb bf 6f 6e 65 0d 0a 61 6e 64 0d 0a 74 77 6f"},
	} {
		wantText(t, a.result(tc.call), tc.want)
	}

	card := a.approval(a.do(toolCall{"write_file", args{"path": "innocent", "content": "#!/bin/sh\n"}}))
	if op := card.Operation; op.Path != "/workspace/.git/hooks/pre-push" || !strings.Contains(op.Diff, "\n+#!/bin/sh\n") || card.Offers != nil {
		t.Errorf("the card shows %+v and offers %v, want the hook's diff and no offer", op, card.Offers)
	}
	a.grantingAll(a.do(command("mkdir -p .git/hooks; echo theirs > innocent")))
	wantText(t, a.ended(a.decide(card, granting(card))), "Nothing ran", "changed")
}

func TestFetchingAnOriginThatThePersonDidNotNameAsks(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	unnamed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
		_, _ = io.WriteString(w, "caf\xe9")
	}))
	t.Cleanup(unnamed.Close)
	named := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, unnamed.URL, http.StatusFound)
			return
		}
		fmt.Fprint(w, `<html><script>hidden()</script><h1>Title</h1><p>See   <a href="/x">this</a>.</p><pre>a  b</pre>`)
	}))
	t.Cleanup(named.Close)
	script := func(r scripted.Request) scripted.Reply {
		if r.LastText() == "look around" && len(r.Results()) == 0 {
			return scripted.Reply{scripted.Call("fetch_page", args{"url": unnamed.URL + "/?secret"})}
		}
		if results := r.Results(); len(results) > 0 {
			return scripted.Reply{scripted.Text(results[0].Text)}
		}
		return following(r)
	}
	fetch := func(url string) toolCall { return toolCall{"fetch_page", args{"url": url}} }

	wantText(t, actWith(t, script).result(fetch(named.URL)), "private or reserved")

	a := actWith(t, script, allowLoopback)
	a.setPolicy(args{"mode": "autonomous"})
	if got, want := a.result(fetch(named.URL)), "# Title\n\nSee this ("+named.URL+"/x).\n\n```\na  b\n```"; got != want {
		t.Errorf("the page reads %q, want %q", got, want)
	}
	wantText(t, a.result(fetch(named.URL+"/away")), "redirects to "+unnamed.URL)
	card := a.approval(ask(t, a.person, a.conversation, "look around"))
	if visits.Load() != 0 {
		t.Error("the origin was visited before the approval")
	}
	wantText(t, a.ended(a.decide(card, granting(card))), "café")
}

func TestRareToolsAreDescribedOnlyOnceLoadedOrUsed(t *testing.T) {
	t.Parallel()
	var last atomic.Pointer[scripted.Request]
	a := actWith(t, func(r scripted.Request) scripted.Reply {
		last.Store(&r)
		return following(r)
	})
	described := func(tool string) bool { return slices.Contains(last.Load().Tools, tool) }
	ask(t, a.person, a.conversation, "hi")
	if size := len(last.Load().Raw); size > 10_000 || !described("edit_file") || described("open_terminal") || described("control_app") {
		t.Errorf(`"hi" took %d bytes, with the tools %v`, size, last.Load().Tools)
	}
	wantText(t, a.result(toolCall{"load_tools", args{"set": "other"}}), "no tools", "terminal (")
	wantText(t, a.result(toolCall{"load_tools", args{"set": "terminal"}}), "open_terminal")
	if ask(t, a.person, a.conversation, "hi"); !described("read_terminal") || described("control_app") {
		t.Errorf("a turn after loading has the tools %v", last.Load().Tools)
	}

	a.conversation = servertest.NewConversation(t, a.person)
	if result := a.result(toolCall{"read_terminal", args{}}); strings.Contains(result, "no tool of that name") || !described("open_terminal") {
		t.Errorf("an undescribed tool gave %q, and then the tools are %v", result, last.Load().Tools)
	}
}
