package pkgupdate

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// ballastSize is the least that the heap may grow between two garbage collections, and fleetGrowth the same for a fleet.
	ballastSize = 32 << 20
	fleetGrowth = 128 << 20
)

// worksOnFleet is set by a command that works on many packages.
var worksOnFleet atomic.Bool

// paceCollector adapts the garbage collector to a run of any size, until ctx ends. Go lets a heap double between collections.
// That collects a small heap all the time, and lets a large one take twice the memory it needs.
// A user who sets GOGC gets that instead.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	percent := growthPercent(0)
	debug.SetGCPercent(percent)
	// The ballast keeps the percentage small, so that a late change of it does no harm. Its pages
	// are never touched, so they take no physical memory.
	ballast := make([]byte, ballastSize)
	go func() {
		defer runtime.KeepAlive(ballast)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			metrics.Read(live)
			if wanted := growthPercent(live[0].Value.Uint64()); wanted != percent {
				percent = wanted
				debug.SetGCPercent(percent)
			}
		}
	}()
}

// growthPercent returns by how much a heap with so many live bytes may grow before the next collection.
func growthPercent(live uint64) int {
	// The budget keeps the process within 2 GiB for as long as that leaves the heap room to grow by a quarter.
	const firstHeap, budget = 4 << 20, 1664 << 20
	if live == 0 {
		return 100 * 2 * ballastSize / firstHeap // until the first collection, the runtime takes the percentage of firstHeap
	}
	growth := max(min(live, budget-min(live, budget)), live/4)
	if worksOnFleet.Load() {
		growth = max(growth, fleetGrowth)
	}
	return int(100 * growth / live)
}
