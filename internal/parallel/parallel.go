// Package parallel shares work among processors: the turns of a loop, and values that are computed once.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Compute calls work for 0 to n-1, on several processors if there is enough to share.
func Compute(n int, work func(i int)) {
	const fewestPerWorker = 4
	run(min(runtime.GOMAXPROCS(0), n/fewestPerWorker), n, work)
}

// WithIO is Compute for work that also waits for a disk or a server.
func WithIO(n int, work func(i int)) { run(min(2*runtime.GOMAXPROCS(0), n), n, work) }

func run(workers, n int, work func(i int)) {
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var helpers sync.WaitGroup
	for range workers - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}
