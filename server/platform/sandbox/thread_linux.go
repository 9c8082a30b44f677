package sandbox

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// onOwnThread runs work on a thread that ends with it. Bubblewrap dies with the
// thread that started it, and work may change the thread's namespaces.
func onOwnThread(work func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread never ends. Holding it makes the next try take another.
			defer runtime.UnlockOSThread()
			onOwnThread(work)
			close(locked)
			return
		}
		close(locked)
		work()
	}()
	<-locked
}

// expose gives dir, for this thread and its children alone, a path that an
// unprivileged user can follow. Bubblewrap resolves even a descriptor by its path.
func expose(dir string) (string, error) {
	const path = "/tmp"
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err == nil {
		err = unix.Mount(dir, path, "", unix.MS_BIND, "")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", privateMountFault, err)
	}
	return path, nil
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// killAt kills the process whose folder in a /proc is open as fd.
func killAt(fd uintptr) error { return unix.PidfdSendSignal(int(fd), unix.SIGKILL, nil, 0) }
