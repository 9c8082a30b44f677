package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	watchInterval = 100 * time.Millisecond
	clockTick     = 10 * time.Millisecond // The unit of times in /proc.

	// In a sandbox, bubblewrap's init and the program itself have these ids.
	initPID, programPID = "1", "2"
)

// watch holds the process to its caps until it ends.
func (p *Process) watch() {
	limits := p.workspace.host.limits
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-p.exited:
			return
		case <-ticker.C:
		}
		switch used := measure(p.proc); {
		case used.threads > limits.Processes:
			p.stopFor(CauseProcesses)
		case used.memory > limits.Memory && sharedOnce(p.proc) > limits.Memory:
			p.stopFor(CauseMemory)
		case used.cpu > limits.CPU && !p.spec.Terminal:
			p.stopFor(CauseCPU)
		}
	}
}

// stopFor ends the process for passing a cap. A terminal keeps its shell, unless
// that is all there is.
func (p *Process) stopFor(cause string) {
	if p.spec.Terminal && p.killChildren() {
		if p.spec.OnCap != nil {
			p.spec.OnCap(cause)
		}
		return
	}
	p.mu.Lock()
	if p.cause == "" {
		p.cause = cause
	}
	p.mu.Unlock()
	p.Kill()
}

// killChildren kills all but the program itself, and says whether there was any.
func (p *Process) killChildren() (killed bool) {
	for _, pid := range pids(p.proc) {
		if pid == initPID || pid == programPID {
			continue
		}
		if dir, err := p.proc.Open(pid); err == nil {
			killed = killAt(dir.Fd()) == nil || killed
			dir.Close()
		}
	}
	return killed
}

type usage struct {
	threads int
	memory  int64
	cpu     time.Duration
}

// measure adds up a sandbox's processes. One that ends meanwhile counts as nothing.
func measure(proc *os.Root) (used usage) {
	for _, pid := range pids(proc) {
		stat, _ := proc.ReadFile(pid + "/stat")
		// The fields after the program's name, from the third of proc_pid_stat(5).
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 18 {
			continue
		}
		for _, field := range fields[11:15] { // Its own time, and that of the children it waited for.
			ticks, _ := strconv.ParseInt(field, 10, 64)
			used.cpu += time.Duration(ticks) * clockTick
		}
		threads, _ := strconv.Atoi(fields[17])
		used.threads += threads
		used.memory += resident(proc, liveThread(proc, pid, fields[0]))
	}
	return used
}

// liveThread returns the folder that shows a process's memory: its own does not,
// once its first thread has ended.
func liveThread(proc *os.Root, pid, state string) string {
	if state == "Z" {
		threads, _ := fs.ReadDir(proc.FS(), pid+"/task")
		if i := slices.IndexFunc(threads, func(thread fs.DirEntry) bool { return thread.Name() != pid }); i >= 0 {
			return pid + "/task/" + threads[i].Name()
		}
	}
	return pid
}

func resident(proc *os.Root, dir string) int64 {
	return sum(proc, dir+"/status", "RssAnon:", "RssShmem:", "VmSwap:") << 10
}

// sharedOnce measures memory again, more slowly, counting once what forked
// processes share.
func sharedOnce(proc *os.Root) (memory int64) {
	for _, pid := range pids(proc) {
		share := sum(proc, pid+"/smaps_rollup", "Pss_Anon:", "Pss_Shmem:", "SwapPss:") << 10
		if share == 0 {
			share = resident(proc, liveThread(proc, pid, "Z"))
		}
		memory += share
	}
	return memory
}

// bytesWritten grows with what a sandbox writes, by calls or through mapped files.
func bytesWritten(proc *os.Root) (written int64) {
	for _, pid := range pids(proc) {
		written += sum(proc, pid+"/io", "wchar:", "write_bytes:")
	}
	return written
}

func pids(proc *os.Root) []string {
	dir, err := proc.Open(".")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return slices.DeleteFunc(names, func(name string) bool { return name[0] < '0' || name[0] > '9' })
}

// sum adds the numbers that follow the keys in a file of /proc.
func sum(proc *os.Root, file string, keys ...string) (total int64) {
	data, _ := proc.ReadFile(file)
	for line := range strings.Lines(string(data)) {
		for _, key := range keys {
			if rest, ok := strings.CutPrefix(line, key); ok {
				value, _ := strconv.ParseInt(strings.Trim(rest, " \tkB\n"), 10, 64)
				total += value
			}
		}
	}
	return total
}

// unenforced looks at a running sandbox, and names the caps that would not hold.
func unenforced(proc *os.Root) (warnings []string) {
	used := measure(proc)
	if used.memory == 0 {
		warnings = append(warnings, "memory is capped only for each process, as /proc does not show its use: run the runner on a Linux kernel of 5.14 or later, not an emulation")
	}
	if used.threads == 0 {
		warnings = append(warnings, "processor time is not capped, as /proc does not show a sandbox's processes: mount /proc without hidepid")
	}
	if _, err := proc.Stat(programPID + "/io"); err != nil {
		warnings = append(warnings, "a full workspace ends all of that person's commands, not only the one that filled it: use a kernel built with CONFIG_TASK_IO_ACCOUNTING")
	}
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var major, minor int
	if _, err := fmt.Sscanf(string(release), "%d.%d", &major, &minor); err == nil && major*1000+minor < 5014 {
		warnings = append(warnings, "all sandboxes share one cap on processes: upgrade to Linux 5.14 or later")
	}
	return warnings
}
