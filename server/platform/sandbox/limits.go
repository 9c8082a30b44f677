package sandbox

import (
	"cmp"
	"time"
)

// Limits caps what a person's commands may use. A zero field takes its default.
type Limits struct {
	Memory    int64         // Bytes that one command's processes hold together.
	Processes int           // Processes and threads of one command.
	CPU       time.Duration // Processor time of one command.
	Output    int64         // Bytes that one command prints.
	Disk      int64         // Bytes in one workspace.
	Temp      int64         // Bytes in one command's /tmp, and again in its /dev/shm.
	Commands  int           // Commands of one person at once.
	Terminals int           // Terminals of one person at once.
}

// OrDefaults fills in the limits that are not set.
func (l Limits) OrDefaults() Limits {
	return Limits{
		Memory:    cmp.Or(l.Memory, 4<<30),
		Processes: cmp.Or(l.Processes, 1024),
		CPU:       cmp.Or(l.CPU, time.Hour),
		Output:    cmp.Or(l.Output, 64<<20),
		Disk:      cmp.Or(l.Disk, 10<<30),
		Temp:      cmp.Or(l.Temp, 1<<30),
		Commands:  cmp.Or(l.Commands, 16),
		Terminals: cmp.Or(l.Terminals, 8),
	}
}

// The caps that the sandbox ends a command for.
const (
	CauseMemory    = "memory"
	CauseProcesses = "processes"
	CauseCPU       = "cpu"
	CauseDisk      = "disk"
)
