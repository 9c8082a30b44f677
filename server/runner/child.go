package runner

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"clark/server/platform/sandbox"
	"clark/server/wire"
)

const (
	// Linux passes a program no longer argument or variable than 128 KiB.
	maxArgument    = 120 << 10
	maxEnvironment = 512 << 10
	// hangupGrace is the time that a shell gets to pass a hang-up on to its jobs.
	hangupGrace = time.Second
	// maxDrain is more than a pipe can hold.
	maxDrain = 2 << 20
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// child is a started program, in a sandbox or bare on a person's own machine.
type child interface {
	Wait() (code int, cause string)
	Kill()
}

// catchIgnoredSignals catches and drops the signals that nohup or a script's & left ignored.
// Children would ignore them too, and outlive Ctrl-C and their terminal.
func catchIgnoredSignals() {
	for _, inherited := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(inherited) {
			signal.Notify(make(chan os.Signal, 1), inherited)
		}
	}
}

// spawn starts a program for the process or terminal of that id. The caller holds p.mu.
func (p *person) spawn(id string, spec sandbox.Spec) (child, error) {
	d := p.daemon
	if d.closed() {
		return nil, wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable, "the runner is shutting down")
	}
	if p.workspace == nil {
		return startBare(spec)
	}
	if d.info.Unavailable != "" {
		return nil, wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable, "commands are unavailable: %s", d.info.Unavailable)
	}
	process, err := p.workspace.Start(spec)
	if err != nil {
		return nil, err
	}
	if process.Proxy != nil {
		d.work.Go(func() { d.forward(process.Proxy, EgressSource{UserID: p.id, ProcessID: id}) })
	}
	return process, nil
}

// environment checks variables and lists them, those of later sets last.
func environment(sets ...map[string]string) ([]string, error) {
	var env []string
	total := 0
	for _, set := range sets {
		for _, name := range slices.Sorted(maps.Keys(set)) {
			variable := name + "=" + set[name]
			total += len(variable)
			switch {
			case !variableName.MatchString(name):
				return nil, wire.Invalid("%q cannot name an environment variable", name)
			case strings.ContainsRune(variable, 0):
				return nil, wire.Invalid("the variable %s holds a NUL character", name)
			case len(variable) > maxArgument || total > maxEnvironment:
				return nil, tooLarge("a variable holds at most %s, and all together %s", size(maxArgument), size(maxEnvironment))
			}
			env = append(env, variable)
		}
	}
	return env, nil
}

// bare is a program on a person's own machine, leading a session of its own.
type bare struct {
	cmd      *exec.Cmd
	terminal bool
	exited   chan struct{}
}

func startBare(spec sandbox.Spec) (child, error) {
	cmd := exec.Command(spec.Args[0], spec.Args[1:]...) //nolint:noctx // It outlives the request; Kill ends it.
	cmd.Dir, cmd.Stdout, cmd.Stderr = spec.Dir, spec.Output, spec.Output
	inherited := slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "CLARK") })
	cmd.Env = slices.Concat(inherited, spec.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal}
	if spec.Terminal {
		cmd.Stdin = spec.Output
	} else if spec.Stdin != nil {
		cmd.Stdin, cmd.Stdout = spec.Stdin, spec.Stdout
	}
	if err := cmd.Start(); err != nil {
		return nil, wire.Refuse(http.StatusServiceUnavailable, wire.CodeUnavailable, "the shell did not start: %v", err)
	}
	return &bare{cmd: cmd, terminal: spec.Terminal, exited: make(chan struct{})}, nil
}

func (b *bare) Wait() (int, string) {
	_ = b.cmd.Wait() // ProcessState says how it ended.
	b.signal(syscall.SIGKILL)
	close(b.exited)
	return sandbox.ExitCode(b.cmd.ProcessState), ""
}

func (b *bare) Kill() {
	if !b.terminal {
		b.signal(syscall.SIGKILL)
		return
	}
	b.signal(syscall.SIGHUP)
	time.AfterFunc(hangupGrace, func() { b.signal(syscall.SIGKILL) })
}

func (b *bare) signal(sig syscall.Signal) {
	select {
	case <-b.exited:
	default:
		_ = syscall.Kill(-b.cmd.Process.Pid, sig) // The group may have ended already.
	}
}

// follow hands a child's output to take until the child has ended and what it
// wrote is read, without waiting for strays that keep the output open.
func follow(c child, output *os.File, take func([]byte)) Exit {
	var exit Exit
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		exit.Code, exit.Cause = c.Wait()
		_ = output.SetReadDeadline(time.Now()) // Pipes and terminals take deadlines.
	}()
	buffer := make([]byte, 32<<10)
	for {
		n, err := output.Read(buffer)
		if err != nil {
			break
		}
		take(buffer[:n])
	}
	<-exited
	for left := maxDrain; left > 0; {
		n := 0
		if control(output, func(fd int) (err error) { n, err = syscall.Read(fd, buffer); return err }) != nil || n == 0 {
			break
		}
		take(buffer[:n])
		left -= n
	}
	return exit
}

// control makes a system call on a file, which unlike with Fd stays non-blocking.
func control(file *os.File, call func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Control(func(fd uintptr) { failure = call(int(fd)) })
	return errors.Join(err, failure)
}
