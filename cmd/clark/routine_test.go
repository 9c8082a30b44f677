package main

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/servertest"
	"clark/server/wire"
)

func putFile(t *testing.T, file, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCodingAgentsGetRoutines(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		if strings.HasPrefix(r.System, "You write the source") {
			return scripted.Reply{scripted.Text(servertest.Doubling)}
		}
		second := `, {"name": "three", "input": {"n": 3}, "expected": {"status": "completed", "output": 6}}]}`
		return scripted.Reply{scripted.Text(`{"task": ` + strings.TrimSuffix(string(servertest.DoublingTask("learned", "Twice.")), "]}") + second + "}")}
	}))
	user, home, dir := node.AddUser("a"), t.TempDir(), t.TempDir()
	project := filepath.Join(node.ConnectMachine(node.Enrol(user.EnrollURL).Client).Root, "app")
	putFile(t, project+"/.git/HEAD", "")
	putFile(t, project+"/src/main.go", "")
	// With nothing on its path, init calls no agent that the tester has.
	sh := newShell(t, "HOME="+home, "PATH=", "CLARK_URL=http://"+node.Address, "CLARK_TOKEN="+user.Token)

	wantIn(t, sh.ok("init", "--print"), `"mcpServers"`, binary, `"mcp"`)
	wantIn(t, sh.ok("init"), "Claude Code", "Codex", "Cursor", "OpenCode", "send each prompt", "No token was written")
	installed := filesUnder(t, home)
	sh.ok("init")
	if !maps.Equal(installed, filesUnder(t, home)) {
		t.Error("a second init changed something")
	}
	var entry struct {
		McpServers struct{ Clark struct{ Args []string } }
	}
	if err := json.Unmarshal([]byte(installed[".cursor/mcp.json"]), &entry); err != nil {
		t.Fatal(err)
	}
	listed := sh.pipe(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`+"\n"), entry.McpServers.Clark.Args...)
	wantIn(t, listed.stdout, `"clearings_run_routine"`, `"search_decisions"`)

	var plugin struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	if err := json.Unmarshal([]byte(installed[".claude/skills/clark/hooks/hooks.json"]), &plugin); err != nil {
		t.Fatal(err)
	}
	hook := func(name, prompt string) string {
		t.Helper()
		event, _ := json.Marshal(map[string]any{"hook_event_name": name, "session_id": "s", "cwd": project + "/src", "prompt": prompt, "transcript_path": nil})
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", plugin.Hooks[name][0].Hooks[0].Command)
		cmd.Env, cmd.Stdin = sh.env, bytes.NewReader(event)
		said, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatal(err)
		}
		return string(said)
	}
	// The test's machine calls itself laptop, so this one's folder is not within its roots.
	if said := hook("SessionStart", ""); said != "" || servertest.Must[wire.Inbox](t, user.Client, "GET", "/inbox", nil).Notices[0].Subject != wire.NoticeProjectRequested {
		t.Errorf("a session on another machine: %s", said)
	}
	wantIn(t, sh.ok("inbox"), project+"\n")
	putFile(t, home+"/.clark/machine.json", `{"credential": "c"}`)
	wantIn(t, hook("SessionStart", ""), `"hookEventName": "SessionStart"`, project)

	source := putFile(t, dir+"/routine.ts", "\uFEFF"+servertest.Doubling+"\r\n")
	sh.ok("routine", "prepare-task", putFile(t, dir+"/task.json", "\uFEFF"+string(servertest.DoublingTask("double", "Doubles."))))
	var submitted wire.RoutineVersion
	if err := json.Unmarshal([]byte(sh.ok("routine", "submit", "--task", "double", "--source", source)), &submitted); err != nil {
		t.Fatal(err)
	}
	sh.ok("routine", "evaluate", submitted.Version)
	sh.ok("routine", "activate", submitted.Version)
	wantIn(t, sh.ok("routine", "run", "double", "--input", `{"n": 21}`), `"output": 42`)
	wantIn(t, sh.ok("routine", "run-source", "--source", source, "--input", putFile(t, dir+"/input.json", `{"n": 4}`)), `"output": 8`)
	sh.fails("INPUT: the input does not fit", "routine", "run", "double", "--input", "1")
	sh.fails("is not JSON, at line 2", "routine", "run", "double", "--input", "{\n,")
	sh.fails(`the case "two" failed`, "routine", "save", "double", "--expected-active", submitted.Version, "--source", putFile(t, dir+"/bad.ts", "export default () => 1"))

	wantIn(t, hook("UserPromptSubmit", "double this"), `"hookEventName": "UserPromptSubmit"`, "clearings_run_routine", submitted.Version, project)
	if again := hook("UserPromptSubmit", "double this"); again != "" {
		t.Errorf("the same hint came twice: %s", again)
	}

	reading := []string{"routine", "run-source", "--contract", `{"capabilities": ["files.read"]}`,
		"--source", putFile(t, dir+"/read.ts", `export default () => clearings.call("files.read", {root: "project", path: ".."})`)}
	sh.fails("has no ..\n", reading...)
	var example wire.RoutineSDK
	if err := json.Unmarshal([]byte(sh.ok("routine", "sdk")), &example); err != nil {
		t.Fatal(err)
	}
	sh.ok("routine", "prepare-task", string(example.ExampleTask))
	sh.ok("routine", "save", "open-checklist-items", "--source", putFile(t, dir+"/example.ts", example.ExampleSource))
	for _, args := range [][]string{reading, {"routine", "run", "open-checklist-items"}, {"mcp"}} {
		elsewhere := sh.command(args...)
		elsewhere.Dir = dir
		elsewhere.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"clearings_reuse","arguments":{"name":"open-checklist-items"}}}`)
		said, _ := elsewhere.CombinedOutput()
		wantIn(t, string(said), "is not a registered project")
	}

	session := putFile(t, home+"/.claude/projects/app/s.jsonl", "{damaged\n"+`{"type":"user","cwd":"`+project+`","message":{"role":"user","content":"Work it out, with password=hunter22"}}`)
	wantIn(t, sh.ok("learn"), "Work it out, with password=[redacted]", session, "Nothing was sent")
	learned := sh.pipe(nil, "learn", session)
	wantIn(t, learned.stdout+learned.stderr, "Clark learned the routine learned", "Line 1 of")

	instruct := sh.command("init", "--agents-md")
	instruct.Dir = project + "/src"
	if said, err := instruct.CombinedOutput(); err != nil || filesUnder(t, project)["AGENTS.md"] == "" {
		t.Errorf("init --agents-md: %s, %v", said, err)
	}
	wantIn(t, sh.ok("init", project, "--agents-md"), "are up to date")
	sh.fails("usage", "init", project+"/absent", "--agents-md")
}

func TestTheHookNeverBlocksAPrompt(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // It answers nobody.
	if err != nil {
		t.Fatal(err)
	}
	sh := newShell(t, "CLARK_URL=http://"+silent.Addr().String())
	const prompt = `{"hook_event_name": "UserPromptSubmit", "prompt": "hi", "cwd": "/"}`
	for _, c := range [][2]string{{prompt, "deadline exceeded"}, {prompt, "UNREACHABLE"}, {"not JSON", "read the event"}} {
		if r := sh.pipe(strings.NewReader(c[0]), "hook"); r.exit != 0 || r.stdout != "" || !strings.Contains(r.stderr, c[1]) {
			t.Errorf("got %+v, want exit 0, no output and %q", r, c[1])
		}
		silent.Close()
	}
}
