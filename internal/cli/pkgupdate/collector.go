package pkgupdate

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// paceCollector adapts the garbage collector to a run of any size, until stop is called. Go lets a heap double between
// collections. That collects a small fleet's heap all the time, and lets a large fleet's take twice the memory it needs.
// A user who sets GOGC gets that instead.
func paceCollector(ctx context.Context) (stop func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	var pacing sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	usual := debug.SetGCPercent(growthPercent(0))
	pacing.Go(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick, last := time.Tick(50*time.Millisecond), uint64(0); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if metrics.Read(live); live[0].Value.Uint64() != last {
				last = live[0].Value.Uint64()
				debug.SetGCPercent(growthPercent(last))
			}
		}
	})
	return func() {
		cancel()
		pacing.Wait()
		debug.SetGCPercent(usual)
	}
}

// growthPercent returns by how much a heap with so many live bytes may grow before the next collection.
func growthPercent(live uint64) int {
	const leastGrowth, mostDoubled = 128 << 20, 512 << 20
	live = max(live, uint64(len(heapFloor)))
	return int(100 * max(leastGrowth, min(live, mostDoubled), live/2) / live)
}
