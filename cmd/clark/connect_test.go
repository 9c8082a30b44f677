package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

// confirm enters the code that a connecting process prints.
func confirm(p *process, person *servertest.Browser) wire.Runner {
	p.t.Helper()
	p.await("this code:\n\n")
	code, _ := p.output.ReadString('\n')
	return servertest.Must[wire.Runner](p.t, person.Client, "POST", "/pairings/confirm", map[string]string{"code": code})
}

func TestAConnectedMachinesLife(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	person, home := node.Enrol(node.EnrolURL), t.TempDir()
	sh := newShell(t, "HOME="+home)
	sh.fails("--root", "connect")
	sh.fails("is not a folder", "connect", "--root=~/missing")
	sh.fails("https", "connect", "--root", home, "--url", "http://clark.invalid")

	first := sh.start(nil, "connect", "--root=~", "--url", node.Origin, "--name", "desk")
	machine := confirm(first, person)
	wantIn(t, first.await("Connected to"), node.Origin+wire.MachinesPath, "Confirmed by Operator")
	wantPrivate(t, filepath.Join(home, ".clark", machineFile))
	if first.end(syscall.SIGINT).exit != 0 || machine.Name != "desk" {
		t.Errorf("%+v ended with %+v", machine, first.wait())
	}

	again := sh.start(nil, "connect")
	again.await("Connected to")
	node.AwaitRunner(person.Client, machine.RunnerID)
	servertest.Must[wire.Removed](t, person.Client, "DELETE", "/runners/"+machine.RunnerID, nil)
	if ended := again.wait(); ended.exit != 0 || !strings.Contains(ended.stdout, "was revoked") {
		t.Errorf("after a revocation: %+v", ended)
	}

	// The service manager is the machine's own, so a script takes its calls.
	tools := t.TempDir()
	for _, name := range []string{"systemctl", "launchctl"} {
		if err := os.WriteFile(filepath.Join(tools, name), []byte("#!/bin/sh\necho \"$@\" >> \"$HOME/calls\"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	sh = sh.with("PATH=" + tools)
	installing := sh.start(nil, "connect", "--root", home, "--install")
	confirm(installing, person)
	file := regexp.MustCompile(`started (.+)\.\n`).FindStringSubmatch(installing.wait().stdout)
	if file == nil {
		t.Fatalf("installing: %+v", installing.wait())
	}
	definition, _ := os.ReadFile(file[1])
	wantIn(t, string(definition), binary, filepath.Join(home, ".clark"), tools)
	sh.ok("connect", "--uninstall")
	sh.fails("not installed", "connect", "--uninstall")
	if calls, _ := os.ReadFile(filepath.Join(home, "calls")); !regexp.MustCompile(`(?s)(enable --now|bootstrap).*(disable|bootout)`).Match(calls) {
		t.Errorf("the service manager was told %q", calls)
	}
}

func TestServiceFilesKeepOddPathsWhole(t *testing.T) {
	t.Parallel()
	command := []string{`/opt/my "clark"/100%/$bin`, "connect", "<&>\nExecStart=other"}
	wantIn(t, systemdUnit("/a b", command), `Environment="PATH=/a b"`, "\n"+`ExecStart="/opt/my \"clark\"/100%%/$$bin" "connect" "<&>\nExecStart=other"`+"\n")
	var plist struct {
		Words []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(launchdAgent("/a", command)), &plist); err != nil || !slices.Equal(plist.Words, command) {
		t.Errorf("launchd reads %q, %v", plist.Words, err)
	}
}

func TestAnotherRunnerJoinsWithTheOperatorsCredential(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(config *server.Config) { config.NoRunner = true })
	operator := newShell(t, "CLARK_DATABASE_URL="+node.Config.DatabaseURL, "CLARK_SECRET_KEY="+node.Config.SecretKey)
	sh := newShell(t, "CLARK_URL="+node.Origin)
	sh.fails("clark admin runner add", "runner")
	sh.with("CLARK_SANDBOX_MEMORY=lots").fails("not a size", "runner")

	far := sh.with(strings.TrimSpace(operator.ok("admin", "runner", "add", "far"))).start(nil, "runner", "--sandbox-memory", "512MiB")
	wantIn(t, far.await("Connected to"), "Sandbox: ready")
	node.AwaitRunner(node.AddUser("Tester").Client, wire.SandboxRunnerID)
	wantIn(t, operator.ok("admin", "runner", "list"), "far", "online")
	operator.ok("admin", "runner", "revoke", "far")
	if ended := far.wait(); ended.exit != 1 || !strings.Contains(ended.stderr, "no longer accepts") {
		t.Errorf("after a revocation: %+v", ended)
	}
}
