package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"clark/server/servertest"
	"clark/server/wire"
)

func TestLoginByCode(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	person, sh := node.Enrol(node.EnrolURL), newShell(t)
	login := func(decision string) (output string, err error) {
		cmd := sh.command("login", "--url", node.Origin)
		pipe, err := cmd.StderrPipe()
		cmd.Stdout = cmd.Stderr
		if err := errors.Join(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		printed := bufio.NewReader(pipe)
		var address, code string
		if _, err := fmt.Fscanf(printed, "Open %s\nand enter this code:\n\n %s", &address, &code); err != nil || address != node.Origin+wire.DevicePath {
			t.Fatalf("got %s, %v", address, err)
		}
		servertest.Must[wire.Device](t, person.Client, "POST", "/device-logins/decide", map[string]string{"code": code, "decision": decision})
		rest, _ := io.ReadAll(printed)
		return string(rest), cmd.Wait()
	}
	if output, err := login("denied"); err == nil || !strings.Contains(output, "declined") {
		t.Errorf("denied: %s, %v", output, err)
	}
	for range 2 { // The second ends the first.
		if output, err := login("granted"); err != nil || !strings.Contains(output, "as Operator") {
			t.Fatalf("granted: %s, %v", output, err)
		}
	}
	sh.ok("status")
	wantIn(t, sh.pipe(strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), "mcp", "--toolsets", "tasks").stdout, "ask_clark", "list_tasks")
	sh.ok("logout")
	if apps := servertest.Must[wire.ConnectedApps](t, person.Client, "GET", "/connected-apps", nil).Apps; len(apps) > 0 {
		t.Errorf("after logging out: %+v", apps)
	}
}
