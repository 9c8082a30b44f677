package private

import "syscall"

// inheritedDir is the first of a child's extra files.
const inheritedDir = "/proc/self/fd/3"

// stopWithParent shuts Postgres down cleanly even when Clark is killed.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGINT }
