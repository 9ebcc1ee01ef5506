package render

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/regraft/regraft/tasks/render/internal/builtin"
	"github.com/regraft/regraft/tasks/render/internal/sandbox"
)

// ErrScriptMemory is the [regraft.ErrTooLarge] of a script that needs more memory than its [ScriptLimits] or the machine allow.
var ErrScriptMemory = sandbox.ErrMemory

// ScriptLimits bound what the Starlark scripts of a renderer take. The zero value works.
type ScriptLimits struct {
	// Memory is how many bytes one script may take, its input and output included. Zero means 1 GiB.
	Memory int64
	// Processes is how many scripts may run at once. The others wait. Zero means GOMAXPROCS.
	Processes int
}

// WithIsolatedScripts runs Starlark scripts in child processes. A script that passes its memory limit,
// or the time that [WithTimeout] gives, is killed and fails its step. Without this option a script
// shares the memory of this process, so add it if you render packages that others wrote.
//
// A child is this program, started again. It turns into an interpreter while its packages are initialised, so main
// does not run there and needs no change. That works for a Go executable, and not for a plugin or a C library.
// Children are reused. A child ends after ten idle seconds, and when this process ends in any way.
func WithIsolatedScripts(limits ScriptLimits) Option {
	if limits.Memory <= 0 {
		limits.Memory = 1 << 30
	}
	if limits.Processes <= 0 {
		limits.Processes = runtime.GOMAXPROCS(0)
	}
	return func(r *Renderer) {
		r.scripts = &scriptProcesses{pool: sandbox.Pool{Memory: limits.Memory}, turns: semaphore.NewWeighted(int64(limits.Processes))}
	}
}

type scriptProcesses struct {
	pool  sandbox.Pool
	turns *semaphore.Weighted
}

// isolate makes run wait for its turn, and send its script to a child process.
func (p *scriptProcesses) isolate(run runner) runner {
	return func(ctx context.Context, call *builtin.Call) error {
		if err := p.turns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer p.turns.Release(1)
		call.Scripts = &p.pool
		return run(ctx, call)
	}
}
