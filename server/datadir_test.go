package server_test

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"clark/server/servertest"
)

// A child holds a copy of every descriptor from its fork until its exec.
func TestAStoppedNodeFreesItsDirectoryWhileAChildStarts(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	var lock syscall.Stat_t
	if err := syscall.Stat(filepath.Join(node.Config.DataDir, "lock"), &lock); err != nil {
		t.Fatal(err)
	}
	descriptors, err := os.ReadDir("/dev/fd")
	for _, descriptor := range descriptors {
		var open syscall.Stat_t
		if fd, _ := strconv.Atoi(descriptor.Name()); syscall.Fstat(fd, &open) == nil && open.Dev == lock.Dev && open.Ino == lock.Ino {
			inherited, err := syscall.Dup(fd)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = syscall.Close(inherited) })
			node.Restart()
			return
		}
	}
	t.Fatalf("the node does not hold its lock: %v", err)
}
