package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// ErrNotReproducible means that a stored list cannot be run, so nothing can be built on it. A failure that
// may pass, such as an unreachable repository or a function that timed out, is never this error.
var ErrNotReproducible = errors.New("the stored task list cannot be run")

// Runner runs task lists. A field may be left out if no task needs it.
// It is safe for concurrent use.
type Runner struct {
	// Source is where upstreams come from.
	Source regraft.Source
	// Renderer runs the functions of eval tasks, and pipelines where a pin or a task says so.
	// Validators never run.
	Renderer regraft.Renderer
	// Locate says where a package revision lives that a task names in Porch's way.
	Locate func(ctx context.Context, revision string) (regraft.Lock, error)
	// Take returns what a downstream takes from an upstream, for callers to whom that is not simply
	// its files. The update engine fills in subpackages here.
	Take func(ctx context.Context, lock regraft.Lock) (*regraft.Package, error)
	// Name is the name that an init or clone task with no pin gives the package.
	// A clone keeps the upstream's name if it is empty.
	Name string

	// Decisions settle conflicts by ID or Subject, and Policy is asked about the others.
	// Without either, local stays and the conflict is open.
	Decisions map[string]regraft.Side
	Policy    merge.Policy
	// MergeOptions apply to every merge, such as [merge.WithCRDs]. Decisions and Policy outrank them.
	MergeOptions []merge.Option
}

// Result is a package with the list that produces it.
type Result struct {
	Package *regraft.Package
	// Tasks has a pin on every task, so running it gives Package byte for byte.
	Tasks []tasks.Task

	// Changes are the upstream changes that a replay brought to the package, before its pipeline ran.
	Changes []regraft.Change
	// Conflicts name the task in which they arose. Those of a replay are the conflicts of its final
	// state. A task that ran as it was pinned has none.
	Conflicts []regraft.Conflict
	// Absorbed holds the indexes of the patches that a replay left empty, because the new upstream
	// has made the same change.
	Absorbed []int
	// Drifted holds the indexes of the tasks that gave other bytes than their pins record, as a
	// function does that is not deterministic.
	Drifted  []int
	Warnings []string
}

// Run returns the content that a list produces.
func (r Runner) Run(ctx context.Context, list []tasks.Task) (*Result, error) {
	if err := tasks.Validate(list); err != nil {
		return nil, err
	}
	h := new(history)
	if err := r.runAll(batch.Begin(ctx), h, list); err != nil {
		return nil, err
	}
	return &h.Result, nil
}

// Extend returns the list of a package whose stored content is given, with more tasks run on top.
// Any edit to the content that no task recorded first becomes a patch. To find those, Extend runs
// the list, unless the last pin shows that there are none; if it cannot, the error is [ErrNotReproducible].
func (r Runner) Extend(ctx context.Context, list []tasks.Task, content *regraft.Package, more ...tasks.Task) (*Result, error) {
	if err := tasks.Validate(slices.Concat(list, more)); err != nil {
		return nil, err
	}
	ctx = batch.Begin(ctx)
	h := &history{Result: Result{Package: content, Tasks: slices.Clone(list)}}
	if !pinsProve(list, content) {
		var err error
		if h, err = r.reproduce(ctx, list, content); err != nil {
			return nil, err
		}
	}
	if err := r.runAll(ctx, h, more); err != nil {
		return nil, err
	}
	return &h.Result, nil
}

// pinsProve reports whether the pins show that a list produces content, without running it.
func pinsProve(list []tasks.Task, content *regraft.Package) bool {
	if len(list) == 0 {
		return content.Len() == 0
	}
	return !slices.ContainsFunc(list, func(task tasks.Task) bool { return validPin(task) == nil }) &&
		list[len(list)-1].Pin.Digest == content.Digest()
}

// reproduce runs a stored list, and adds a patch if content, where given, is something else.
func (r Runner) reproduce(ctx context.Context, list []tasks.Task, content *regraft.Package) (*history, error) {
	h := new(history)
	r.Decisions, r.Policy = nil, nil // They are for the work that is asked for now.
	err := tasks.Validate(list)
	if err == nil {
		err = r.runAll(ctx, h, list)
	}
	switch {
	case err != nil && (ctx.Err() != nil || errors.Is(err, pin.ErrNewer) || mayPass(err)):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNotReproducible, err)
	case content != nil && !content.Equal(h.Package):
		h.add(pin.Patch(h.Package, content), content, content)
	}
	h.Conflicts, h.Warnings = nil, nil
	return h, nil
}

// history is a result in the making, with the states that the package went through.
type history struct {
	Result
	steps []step
}

// step holds the states around one task.
type step struct {
	before, unrendered, after *regraft.Package
}

func (h *history) add(task tasks.Task, unrendered, after *regraft.Package) {
	h.steps = append(h.steps, step{before: h.Package, unrendered: unrendered, after: after})
	h.Tasks, h.Package = append(h.Tasks, task), after
}

// failure makes err that of the task which is next to be added.
func (h *history) failure(task tasks.Task, err error) error {
	return &tasks.Error{Index: len(h.Tasks), Type: task.Type, Reason: tasks.ReasonFailed, Err: err}
}

// warn says each thing once, though the merge of every patch may find it.
func (h *history) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(h.Warnings, warning) {
			h.Warnings = append(h.Warnings, warning)
		}
	}
}
