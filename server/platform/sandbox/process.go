package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"clark/server/platform/sandbox/internal/entry"
)

const (
	startTimeout      = 20 * time.Second
	privateMountFault = "mount the workspace privately"
)

// Spec describes a program to run in a workspace.
type Spec struct {
	Args   []string // The first is the program's absolute path.
	Dir    string   // As the program sees it.
	Env    []string // Added to a plain environment; the last of a name counts.
	Output *os.File // Standard output and error.
	Proxy  bool     // Listen at ProxyAddress, and point the environment at it.

	// Stdin and Stdout are set together or not at all. They leave Output with standard error.
	Stdin, Stdout *os.File

	// Terminal makes Output, a pseudo-terminal, the program's input and controlling
	// terminal. A cap then ends what the program started and calls OnCap, and
	// processor time is capped for each process alone.
	Terminal bool
	OnCap    func(cause string)
}

// Process is a running sandbox. All that its program started ends with it.
type Process struct {
	// Proxy accepts the connections made to ProxyAddress, if Spec asked for
	// that. It is closed when the process ends.
	Proxy net.Listener

	spec      Spec
	workspace *Workspace
	cmd       *exec.Cmd
	proc      *os.Root      // The sandbox's own /proc.
	exited    chan struct{} // Closed when bubblewrap has ended.
	done      chan struct{} // Closed when everything is released.
	written   int64         // As of the workspace's last measure, and guarded like it.

	mu    sync.Mutex
	cause string
}

// Start runs a program in a new sandbox. If that fails, bubblewrap's own words
// are on spec.Output.
func (w *Workspace) Start(spec Spec) (*Process, error) {
	if w.host.Unavailable != "" {
		return nil, errors.New(w.host.Unavailable)
	}
	if strings.ContainsRune(strings.Join(slices.Concat(spec.Args, spec.Env), "")+spec.Dir, 0) {
		return nil, errors.New("an argument or variable holds a NUL")
	}
	plan := w.plan(spec)
	control, theirs, err := controlPair()
	if err != nil {
		return nil, err
	}
	defer control.Close()
	p := &Process{spec: spec, workspace: w, exited: make(chan struct{}), done: make(chan struct{})}
	launched := make(chan error)
	onOwnThread(func() {
		defer close(p.exited)
		err := p.launch(theirs)
		theirs.Close()
		launched <- err
		if err == nil {
			_ = p.cmd.Wait() // ProcessState says how it ended.
			p.killGroup()
		}
	})
	if err := <-launched; err != nil {
		return nil, err
	}
	if err := p.enter(control, plan); err != nil {
		p.Kill()
		<-p.exited
		p.release()
		return nil, fmt.Errorf("enter the sandbox: %w", err)
	}
	w.add(p)
	go func() {
		defer close(p.done)
		p.watch()
		w.remove(p)
		p.release()
	}()
	return p, nil
}

// Wait returns the exit code, and the cap that ended the process if one did.
func (p *Process) Wait() (code int, cause string) {
	<-p.done
	p.mu.Lock()
	defer p.mu.Unlock()
	code = ExitCode(p.cmd.ProcessState)
	if p.cause == "" && code == 128+int(syscall.SIGXFSZ) {
		return code, CauseDisk
	}
	return code, p.cause
}

// Kill ends the sandbox.
func (p *Process) Kill() {
	select {
	case <-p.exited:
	default:
		p.killGroup()
	}
}

// killGroup reaches the sandbox's init, whose end the kernel extends to all within.
func (p *Process) killGroup() {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // They may have ended already.
}

// ExitCode is a process's status as a shell reports it.
func ExitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// plan sets the kernel's limits a little above the caps: the watch must see a
// cap passed in order to name it, and they hold in between its looks.
func (w *Workspace) plan(spec Spec) *entry.Plan {
	limits := w.host.limits
	plan := &entry.Plan{
		Dir: spec.Dir, Args: spec.Args, Env: baseEnv,
		Data: 2*limits.Memory + 1<<30, Threads: int64(limits.Processes) + 32, FileSize: limits.Disk,
	}
	if spec.Proxy {
		plan.ProxyPort, plan.Env = proxyPort, slices.Concat(baseEnv, proxyEnv)
	}
	plan.Env = (&exec.Cmd{Env: slices.Concat(plan.Env, spec.Env)}).Environ() // Keeps the last of each name.
	if full := w.Free() <= 0; spec.Terminal {
		plan.Terminal, plan.CPUSeconds = 1, max(1, int64(limits.CPU.Seconds()))
	} else if full {
		plan.FileSize = diskSlack
	}
	return plan
}

func controlPair() (*net.UnixConn, *os.File, error) {
	fds, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// launch starts bubblewrap, with an empty environment, from a thread of its own.
func (p *Process) launch(control *os.File) error {
	host, source := p.workspace.host, p.workspace.Dir
	binary, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer binary.Close()
	cmd := exec.Command(host.bwrap, host.layout...) //nolint:noctx // It outlives the request; Kill ends it.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", []string{}, p.spec.Output, p.spec.Output
	cmd.ExtraFiles = []*os.File{entry.ControlFD - 3: control, entry.BinaryFD - 3: binary}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if p.spec.Terminal {
		cmd.Stdin = p.spec.Output
	} else if p.spec.Stdin != nil {
		cmd.Stdin, cmd.Stdout = p.spec.Stdin, p.spec.Stdout
	}
	for _, made := range madeFiles {
		file, err := pipeOf(made.content)
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.Args = append(cmd.Args, "--file", strconv.Itoa(3+len(cmd.ExtraFiles)), made.path)
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	if host.asRoot {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}
		// Only their owner can open these again, as /dev/stderr and the like.
		for _, file := range []*os.File{p.spec.Output, p.spec.Stdin, p.spec.Stdout} {
			if file == nil {
				continue
			}
			if err := file.Chown(unprivilegedID, unprivilegedID); err != nil {
				return err
			}
		}
		if source, err = expose(source); err != nil {
			return err
		}
	}
	cmd.Args = append(cmd.Args, "--bind", source, WorkspaceDir, "--remount-ro", "/",
		"/proc/self/fd/"+strconv.Itoa(entry.BinaryFD), entry.Argument)
	p.cmd = cmd
	return cmd.Start()
}

// pipeOf returns a pipe that yields content, which must fit its buffer.
func pipeOf(content string) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	if _, err := writer.WriteString(content); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

// enter gives the entry its plan, and takes the descriptors that it answers
// with before the person's program exists.
func (p *Process) enter(control *net.UnixConn, plan *entry.Plan) error {
	if err := control.SetDeadline(time.Now().Add(startTimeout)); err != nil {
		return err
	}
	if _, err := control.Write(plan.Encode()); err != nil {
		return err
	}
	if err := control.CloseWrite(); err != nil {
		return err
	}
	rights := make([]byte, syscall.CmsgSpace(2*4))
	_, size, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) != 1 {
		return errors.Join(err, errors.New("it sent no descriptors"))
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	defer syscall.Close(fds[0])
	if len(fds) > 1 {
		listener := os.NewFile(uintptr(fds[1]), "proxy")
		defer listener.Close()
		if p.Proxy, err = net.FileListener(listener); err != nil {
			return err
		}
	}
	p.proc, err = os.OpenRoot("/proc/self/fd/" + strconv.Itoa(fds[0]))
	return err
}

func (p *Process) release() {
	if p.Proxy != nil {
		p.Proxy.Close()
	}
	if p.proc != nil {
		p.proc.Close()
	}
}
