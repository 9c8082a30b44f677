//go:build !linux

package private

import "syscall"

const inheritedDir = ""

// stopWithParent has no means here, so the next start stops what was left.
func stopWithParent(*syscall.SysProcAttr) {}
