package merge

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// forEach calls work for 0 to n-1, on several processors if there is enough to share.
// Only parsing and printing go through here: what decides and reports keeps its order.
func forEach(n int, work func(i int)) {
	const fewestPerWorker = 4
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n/fewestPerWorker) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}
