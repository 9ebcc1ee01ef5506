package sandbox

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"
)

const (
	// childFlag, and the memory limit after it, are the arguments of a child.
	childFlag = "--regraft-script-process"
	// greeting is a child's first message to its parent. The number is the version of the messages.
	greeting = "regraft runs scripts here, 1\n"
	// exitOverLimit is the status with which a child ends whose script takes too much memory.
	exitOverLimit = 86

	watchInterval = 4 * time.Millisecond
	// idleMemory is how much a child may hold between scripts.
	idleMemory = 32 << 20
)

// A child is the program that links this package, started again. Taking it over here means that its main
// never runs, and that no embedder can forget a call and so start its whole service for each script.
func init() {
	if len(os.Args) != 3 || os.Args[1] != childFlag {
		return
	}
	if limit, err := strconv.ParseInt(os.Args[2], 10, 64); err == nil {
		serve(limit)
	}
}

// serve runs one script after another, and never returns.
func serve(limit int64) {
	signal.Ignore(os.Interrupt) // which a terminal sends to the parent too, and the parent decides
	runtime.GOMAXPROCS(2)       // one thread for the script, and one to watch it
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(limit / 4 * 3) // so that garbage does not count
	toParent := os.Stdout
	os.Stdout = os.Stderr

	requests := make(chan string)
	go func() {
		for {
			request, err := readMessage(os.Stdin)
			if err != nil {
				os.Exit(0) // however the parent has ended, the system has closed its end of the pipe
			}
			requests <- request
		}
	}()
	_, _ = io.WriteString(toParent, greeting)
	for {
		_, _ = toParent.Write(answerWithin(limit, <-requests))
		// What one script leaves must not count against the next.
		if memoryInUse() > min(idleMemory, limit/2) {
			debug.FreeOSMemory()
		}
	}
}

// answerWithin runs a script, and ends the process if its memory passes the limit. The runtime counts a
// block before the script fills it. A limit of the system would not do: macOS enforces none, and Linux
// counts address space, which Go never gives back.
func answerWithin(limit int64, request string) []byte {
	answers := make(chan []byte)
	go func() { answers <- encodeResult(decodeScript(request).Run(context.Background())) }()
	for tick := time.Tick(watchInterval); ; {
		select {
		case answer := <-answers:
			return answer
		case <-tick:
			if memoryInUse() > limit {
				os.Exit(exitOverLimit)
			}
		}
	}
}

// memoryInUse is the figure that [debug.SetMemoryLimit] bounds.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
