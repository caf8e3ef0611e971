package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// memoryTarget is what the collector keeps the daemon under, while the live heap allows.
	memoryTarget = 200 << 20
	// A daemon that allocates less than idleBytes in a memoryInterval is idle.
	idleBytes      = 1 << 20
	memoryInterval = 2 * time.Second
)

// governMemory keeps the daemon small until ctx ends, unless GOMEMLIMIT is set.
// The limit follows the live heap, because a fixed one would keep the collector
// running flat out on a tree that needs more. When work stops, what it used goes
// back to the system at once rather than over minutes.
func governMemory(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// A small heap would otherwise be collected every few saves.
	debug.SetGCPercent(400)
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	var before uint64
	busy := false
	for tick := time.Tick(memoryInterval); ; {
		metrics.Read(samples)
		live, allocated := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		debug.SetMemoryLimit(max(memoryTarget, int64(live+live/4)))
		idle := allocated-before < idleBytes
		if busy && idle {
			debug.FreeOSMemory()
		}
		before, busy = allocated, !idle
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
