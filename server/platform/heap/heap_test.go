package heap_test

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"clark/server/platform/heap"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func collectUntil(t *testing.T, least, most uint64) {
	t.Helper()
	for giveUp := time.Now().Add(20 * time.Second); percent() < least || percent() > most; runtime.GC() {
		if time.Now().After(giveUp) {
			t.Fatalf("GOGC stays at %d, want %d to %d", percent(), least, most)
		}
	}
}

func TestOnlyASmallHeapGetsHeadroom(t *testing.T) {
	t.Setenv("GOGC", "100")
	before := percent()
	if heap.Settle(); percent() != before {
		t.Fatalf("the operator's GOGC became %d", percent())
	}

	t.Setenv("GOGC", "")
	heap.Settle()
	collectUntil(t, 800, 800)
	some := make([]byte, 15<<20)
	collectUntil(t, 190, 215)
	much := make([]byte, 40<<20)
	collectUntil(t, 100, 100)
	runtime.KeepAlive(some)
	runtime.KeepAlive(much)
	collectUntil(t, 800, 800)
}
