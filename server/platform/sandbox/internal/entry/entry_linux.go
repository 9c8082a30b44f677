package entry

import (
	"io"
	"os"
	"strconv"
	"syscall"
)

const (
	rlimitThreads = 6 // RLIMIT_NPROC, which package syscall lacks.
	cannotRun     = 126
)

func init() { //nolint:gochecknoinits // Any binary that can start a sandbox, a test's too, must be able to enter one.
	if len(os.Args) == 2 && os.Args[1] == Argument {
		_, _ = os.Stderr.WriteString("sandbox: " + enter().Error() + "\n")
		os.Exit(cannotRun)
	}
}

// enter returns only if it fails.
func enter() error {
	control := os.NewFile(ControlFD, "control")
	defer control.Close()
	data, err := io.ReadAll(control)
	if err != nil {
		return err
	}
	var plan Plan
	if err := plan.Decode(data); err != nil {
		return err
	}
	for _, step := range []func(*Plan) error{startSession, sealDescriptors, report, restrict} {
		if err := step(&plan); err != nil {
			return err
		}
	}
	if err := os.Chdir(plan.Dir); err != nil {
		return err
	}
	return &os.PathError{Op: "run", Path: plan.Args[0], Err: syscall.Exec(plan.Args[0], plan.Args, plan.Env)}
}

func startSession(plan *Plan) error {
	if _, err := syscall.Setsid(); err != nil {
		return os.NewSyscallError("setsid", err)
	}
	if plan.Terminal == 1 {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, 0, syscall.TIOCSCTTY, 0); errno != 0 {
			return os.NewSyscallError("take the terminal", errno)
		}
	}
	return nil
}

// sealDescriptors leaves the program only its standard three, whatever Clark
// itself inherited.
func sealDescriptors(*Plan) error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, file := range open {
		if fd, _ := strconv.Atoi(file.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// report hands out what exists only inside the sandbox's namespaces.
func report(plan *Plan) error {
	proc, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("open /proc", err)
	}
	fds := []int{proc}
	if plan.ProxyPort != 0 {
		listener, err := listen(int(plan.ProxyPort))
		if err != nil {
			return os.NewSyscallError("listen", err)
		}
		fds = append(fds, listener)
	}
	return os.NewSyscallError("sendmsg", syscall.Sendmsg(ControlFD, []byte{0}, syscall.UnixRights(fds...), nil, 0))
}

func listen(port int) (int, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	return fd, syscall.Listen(fd, syscall.SOMAXCONN)
}

func restrict(plan *Plan) error {
	// Should the host run out of memory, its kernel picks a sandbox before Clark.
	// Not every kernel has the file, and the caps do not rest on it.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	for resource, value := range map[int]int64{
		syscall.RLIMIT_DATA: plan.Data, rlimitThreads: plan.Threads, syscall.RLIMIT_FSIZE: plan.FileSize, syscall.RLIMIT_CPU: plan.CPUSeconds,
	} {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			return os.NewSyscallError("getrlimit", err)
		}
		if value == 0 || uint64(value) > limit.Max {
			continue
		}
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: uint64(value), Max: uint64(value)}); err != nil {
			return os.NewSyscallError("setrlimit", err)
		}
	}
	return os.NewSyscallError("setrlimit", syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}))
}
