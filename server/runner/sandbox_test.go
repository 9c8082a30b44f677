package runner_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"clark/db/dbtest"
	"clark/server/platform/bus/bustest"
	"clark/server/platform/sandbox"
	"clark/server/runner"
	"clark/server/wire"
)

func TestSandboxSeesNoOtherWorkspaceNorTheServer(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	check(t, os.WriteFile(filepath.Join(data, "server-file"), nil, 0o644))
	r := hosted(t, runner.Config{StateDir: filepath.Join(data, "runner")})
	other := r.as("usr_two")
	other.await(other.begin(runner.Command{Line: "touch their-file /tmp/their-file; echo up; sleep 61"}), "up")
	r.sh("touch my-file")

	equal(t, r.sh(`find / \( -path /usr -o -path /proc \) -prune -o -name '*-file' -print`), "/workspace/my-file\n")
	equal(t, r.sh("ls -d "+data+" /root /home /etc/shadow /etc/gitconfig /etc/ssl/private 2>/dev/null; true"), "")
	equal(t, r.sh("echo /proc/[0-9]*; ls /proc/self/fd"), "/proc/1 /proc/2\n0\n1\n2\n3\n")
	if seen := r.sh("env; cat /proc/[12]/environ"); strings.Contains(seen, "of-the-server") {
		t.Errorf("the server's environment shows: %s", seen)
	}
	equal(t, r.sh("for d in / /etc /usr /dev; do test -w $d && echo $d; done; grep CapEff /proc/self/status"), "CapEff:\t0000000000000000\n")

	info, err := os.Stat(filepath.Join(data, "runner/workspaces/usr_one/my-file"))
	check(t, err)
	if info.Sys().(*syscall.Stat_t).Uid == 0 {
		t.Error("the sandbox runs as root")
	}
}

func TestServerFolderAmongTheSystemsIsHidden(t *testing.T) {
	t.Parallel()
	const count = "ls -A /usr/share | wc -l"
	if hosted(t, runner.Config{}).sh(count) == "0\n" {
		t.Fatal("the folder is empty anyway")
	}
	equal(t, hosted(t, runner.Config{Hide: []string{"/usr/share/doc", "/usr/share"}}).sh(count), "0\n")
}

func TestSandboxReachesNoneOfTheServersSockets(t *testing.T) {
	t.Parallel()
	postgres, err := pgx.ParseConfig(dbtest.URL(t))
	check(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	line := fmt.Sprintf("test -S '%s/.s.PGSQL.%d' && echo postgres; test -S '%s' && echo redis; (: </dev/tcp/127.0.0.1/%d) 2>/dev/null && echo loopback; true",
		postgres.Host, postgres.Port, strings.TrimPrefix(bustest.Start(t).URL, "unix://"), listener.Addr().(*net.TCPAddr).Port)

	equal(t, own(t, runner.Config{}).sh(line), "postgres\nredis\nloopback\n")
	r := hosted(t, runner.Config{})
	for _, network := range []bool{false, true} {
		text, _ := r.finish(r.begin(runner.Command{Line: line, Network: network}))
		equal(t, text, "")
	}
	equal(t, r.sh("echo $HTTPS_PROXY; tail -n +2 /proc/net/route; tail -n +2 /proc/net/tcp"), "\n")
}

func TestVariablesReachOnlyTheCommand(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	text, _ := r.finish(r.begin(runner.Command{
		Line: "echo $LD_BIND_NOW $KEY; cat /proc/1/environ /proc/[12]/cmdline; true", // Process 1 is bubblewrap.
		Env:  map[string]string{"LD_BIND_NOW": "for-the-command"}, Secrets: map[string]string{"KEY": "hunter2"},
	}))
	rest, ok := strings.CutPrefix(text, "for-the-command [secret KEY]\n")
	if !ok || !strings.Contains(rest, "bwrap") || strings.Contains(rest, "for-the-command") || strings.Contains(rest, "[secret") {
		t.Errorf("got %q", text)
	}
}

func TestGitWorksInTheSandbox(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	r.write("repo/sub/file", "one\n")
	equal(t, r.sh("cd repo; echo two >>sub/file; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm first; git log --format=%s; whoami"), "first\nclark\n")
}

func TestProxyTrafficArrivesTagged(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{})
	id := r.begin(runner.Command{Network: true, Line: `at=${HTTPS_PROXY#http://}; exec 3<>/dev/tcp/${at/://}
		printf 'CONNECT git.test:443 HTTP/1.1\r\n\r\n' >&3; cat <&3`})
	conn, from, err := r.link.AcceptEgress()
	check(t, err)
	equal(t, from, runner.EgressSource{UserID: "usr_one", ProcessID: id})
	request, err := http.ReadRequest(bufio.NewReader(conn))
	check(t, err)
	equal(t, request.Host, "git.test:443")
	check(t, errOf(io.WriteString(conn, "answer")))
	conn.Close()
	text, _ := r.finish(id)
	equal(t, text, "answer")
}

// Each line stops by itself a little past its cap, so a cap that fails harms nothing.
func TestCapEndsThatCommandOnly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits      sandbox.Limits
		line, cause string
	}{
		"memory together": {sandbox.Limits{Memory: 32 << 20}, "for i in 1 2 3 4; do head -c 16M /dev/zero | tail -c 16M | sleep 15 & done; wait", runner.CauseMemory},
		"processes":       {sandbox.Limits{Processes: 20}, "for i in {1..70}; do sleep 15 & done; wait", runner.CauseProcesses},
		"cpu":             {sandbox.Limits{CPU: 300e6}, "while ((SECONDS < 15)); do :; done", runner.CauseCPU},
		"output":          {sandbox.Limits{Output: 1 << 20}, "seq 1000000; sleep 15", runner.CauseOutput},
		"one file":        {sandbox.Limits{Disk: 4 << 20}, "head -c 8M /dev/zero >big", runner.CauseDisk},
		"many files":      {sandbox.Limits{Disk: 4 << 20}, "for i in {1..8}; do head -c 1M /dev/zero >$i; done; sleep 15", runner.CauseDisk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := hosted(t, runner.Config{Limits: c.limits})
			bystander := r.begin(runner.Command{Line: "echo up; sleep 60"})
			r.await(bystander, "up")
			_, exit := r.finish(r.begin(runner.Command{Line: c.line}))
			equal(t, exit.Cause, c.cause)
			r.sh("sleep 0.6") // Lets the polls look at what is left.
			check(t, r.Kill(t.Context(), bystander))
			_, exit = r.finish(bystander)
			equal(t, exit.Cause, runner.CauseKilled)
		})
	}
}

func TestTemporaryFoldersAreBounded(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{Limits: sandbox.Limits{Temp: 1 << 20}})
	equal(t, r.sh("for d in /tmp /dev/shm; do head -c 2M /dev/zero >$d/f 2>/dev/null; wc -c <$d/f; done"), "1048576\n1048576\n")
}

func TestFullWorkspaceRefusesUploadsAndCanBeEmptied(t *testing.T) {
	t.Parallel()
	r := hosted(t, runner.Config{Limits: sandbox.Limits{Disk: 4 << 20}})
	threeMiB := strings.Repeat("a", 3<<20)
	r.write("first", threeMiB)
	refused(t, errOf(r.WriteFile(t.Context(), "second", strings.NewReader(threeMiB), runner.Absent)), runner.CodeDiskFull)
	equal(t, r.sh("ls -A"), "first\n")

	_, exit := r.finish(r.begin(runner.Command{Line: "cp first second; sleep 15"}))
	equal(t, exit.Cause, runner.CauseDisk)
	_, exit = r.finish(r.begin(runner.Command{Line: "cp first third"}))
	equal(t, exit.Cause, runner.CauseDisk)
	r.sh("sleep 0.6; rm -f first second third")
	r.write("first", threeMiB)
}

// withoutBubblewrap marks a test binary that was started with an empty PATH.
const withoutBubblewrap = "TEST_WITHOUT_BUBBLEWRAP"

func TestWithoutASandboxNothingRunsBare(t *testing.T) {
	t.Parallel()
	if os.Getenv(withoutBubblewrap) == "" {
		again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
		again.Env = []string{withoutBubblewrap + "=1", "PATH=" + t.TempDir()}
		if output, err := again.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	r := start(t, runner.Config{StateDir: t.TempDir()})
	err := r.Start(t.Context(), runner.Command{ID: "a", Line: "true"})
	if wire.CodeOf(err) != wire.CodeUnavailable || !strings.Contains(err.Error(), "apt-get install bubblewrap") {
		t.Errorf("got %v", err)
	}
	refused(t, errOf(r.OpenTerminal(t.Context(), runner.TerminalSpec{ID: "a"})), wire.CodeTerminalUnavailable)
	r.write("still", "works")
}
