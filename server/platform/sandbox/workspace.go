package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	diskInterval = 250 * time.Millisecond
	// diskSlack is how much a full workspace may still grow: deleting files with
	// git or an editor takes a little room.
	diskSlack = 1 << 20
	// entryCost is the least that a file counts for, so that empty ones are capped too.
	entryCost = 4 << 10
	// maxDepth bounds the folders that a measure holds open. A deeper one fills the workspace.
	maxDepth = 200
)

// Workspace is one person's persistent folder.
type Workspace struct {
	Dir string // Its path on the host.

	host *Host

	measuring sync.Mutex // Held while the folder is walked, before mu.
	mu        sync.Mutex
	running   map[*Process]struct{}
	stop      chan struct{} // Closed when the last process ends.
	used      int64
	measured  time.Time
	pause     time.Duration // How long a measure stays fresh.
	ceiling   int64         // Growth past this ends a command.
	excused   bool          // Something that is not running may have written since the last measure.
}

// Owner is the user and group that files must be given to, or -1 to leave them.
func (w *Workspace) Owner() int { return w.host.owner() }

// Free returns the bytes left under the disk cap, which can be negative.
func (w *Workspace) Free() int64 {
	limit := w.host.limits.Disk
	w.mu.Lock()
	used, fresh := w.used, time.Since(w.measured) < w.pause
	watched := len(w.running) > 0 && !w.measured.IsZero()
	w.mu.Unlock()
	if used >= limit || !fresh && !watched {
		used = w.check()
	}
	return limit - used
}

// Changed notes bytes that were written, or if negative removed, from outside a sandbox.
func (w *Workspace) Changed(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used, w.excused = w.used+bytes, true
}

// Recount measures the workspace now, and returns what Free would.
func (w *Workspace) Recount() int64 { return w.host.limits.Disk - w.check() }

func (w *Workspace) add(p *Process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.running) == 0 {
		w.stop = make(chan struct{})
		go w.watch(w.stop)
	}
	w.running[p] = struct{}{}
}

func (w *Workspace) remove(p *Process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.running, p)
	w.excused = true
	if len(w.running) == 0 {
		close(w.stop)
	}
}

// watch measures the workspace while anything runs in it.
func (w *Workspace) watch(stop <-chan struct{}) {
	for {
		w.mu.Lock()
		due := time.Until(w.measured.Add(w.pause))
		w.mu.Unlock()
		select {
		case <-stop:
			return
		case <-time.After(due):
			w.check()
		}
	}
}

// check measures the workspace and, if it grew past the cap, ends the command that did it.
func (w *Workspace) check() int64 {
	w.measuring.Lock()
	defer w.measuring.Unlock()
	began := time.Now()
	used := diskUse(w.Dir)

	w.mu.Lock()
	running := slices.Collect(maps.Keys(w.running))
	growth, over, excused := used-w.used, used > w.ceiling && !w.measured.IsZero(), w.excused
	w.used, w.measured, w.excused = used, time.Now(), false
	w.pause = max(diskInterval, 10*time.Since(began)) // Walking takes at most a tenth of a core.
	if limit := w.host.limits.Disk; used <= limit {
		w.ceiling = limit
	} else if over || w.ceiling == 0 || used+diskSlack < w.ceiling {
		w.ceiling = used + diskSlack
	}
	w.mu.Unlock()

	var writer *Process
	var most int64
	for _, p := range running {
		written := bytesWritten(p.proc)
		if written-p.written > most {
			writer, most = p, written-p.written
		}
		p.written = written
	}
	switch {
	case !over:
	case writer != nil && most >= growth/4:
		w.stopAll(writer)
	case !excused: // Room can be taken without writing, and then any of them may have.
		w.stopAll(running...)
	}
	return used
}

func (w *Workspace) stopAll(processes ...*Process) {
	for _, p := range processes {
		p.stopFor(CauseDisk)
	}
	w.Changed(0) // What they wrote after the measure is not the others' doing.
}

func diskUse(dir string) int64 {
	_ = os.Chmod(dir, 0o700) //nolint:gosec // A command may have closed it; if this fails, so does the next line.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0
	}
	defer root.Close()
	return treeUse(root, 0)
}

// treeUse adds up a folder. What vanishes meanwhile counts as nothing.
func treeUse(root *os.Root, depth int) (used int64) {
	if depth > maxDepth {
		return 1 << 42
	}
	dir, err := root.Open(".")
	if err != nil {
		return 0
	}
	names, _ := dir.Readdirnames(0)
	dir.Close()
	for _, name := range names {
		info, err := root.Lstat(name)
		if err != nil {
			continue
		}
		stat := info.Sys().(*syscall.Stat_t)
		if !info.IsDir() {
			used += max(entryCost, stat.Blocks*512/max(1, int64(stat.Nlink)))
			continue
		}
		used += max(entryCost, stat.Blocks*512)
		child, err := root.OpenRoot(name + "/.")
		if errors.Is(err, fs.ErrPermission) && root.Chmod(name, info.Mode().Perm()|0o500) == nil {
			child, err = root.OpenRoot(name + "/.") // Closing a folder does not hide it from the cap.
		}
		if err == nil {
			used += treeUse(child, depth+1)
			child.Close()
		}
	}
	return used
}
