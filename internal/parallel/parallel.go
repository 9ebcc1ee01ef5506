// Package parallel shares work among processors: the turns of a loop, and values that are computed once.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// helpers counts the goroutines that this package has running. Once they fill the processors, a loop inside a loop gets no more.
var helpers atomic.Int64

func idleProcessors() int { return runtime.GOMAXPROCS(0) - int(helpers.Load()) }

// Compute calls work for 0 to n-1, on several processors if there is enough to share.
func Compute(n int, work func(i int)) {
	const fewestPerWorker = 4
	run(min(idleProcessors(), n/fewestPerWorker), n, work)
}

// Both calls two functions, at the same time if a processor is idle.
func Both(first, second func()) {
	calls := [...]func(){first, second}
	run(min(idleProcessors(), len(calls)), len(calls), func(i int) { calls[i]() })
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
	var running sync.WaitGroup
	for range workers - 1 {
		helpers.Add(1)
		running.Go(func() {
			defer helpers.Add(-1)
			drain()
		})
	}
	drain()
	running.Wait()
}
