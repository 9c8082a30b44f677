// Package heap paces the garbage collector of a server. Go collects whenever the heap has
// doubled, which for a busy node with a few megabytes in use is many times a second.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// headroom is the least that the heap may grow by between collections.
	headroom = 32 << 20
	// goMinimum is the heap that Go reckons with when less is live.
	goMinimum = 4 << 20
	goPercent = 100
)

// Settle frees the garbage of start-up, which an idle node would hold for minutes. From then
// on it gives a small heap headroom, unless GOGC is set. A process calls it once.
func Settle() {
	debug.FreeOSMemory()
	if os.Getenv("GOGC") == "" {
		pace(goPercent)
	}
}

// pace sets the percentage for the live heap, and again after each collection.
func pace(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := max(goPercent, int(100*headroom/max(goMinimum, live[0].Value.Uint64())))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), pace, percent) // A pointer, since tiny values without one share an allocation.
}
