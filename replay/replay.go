package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/tasks"
)

// Request says what to replay, and onto what.
type Request struct {
	// Tasks is the stored list. It starts with a clone, and has no update task.
	Tasks []tasks.Task
	// Content is the stored content, whose edits are kept even if no task recorded them.
	// Nil means that it is what Tasks produce.
	Content *regraft.Package
	// Onto is the new upstream.
	Onto regraft.Ref
	// Through lists the releases between the old upstream and the new one, in the order of travel.
	// The replay follows each resource from release to release, so one that is renamed in the first
	// and rewritten in the next keeps its local edits. Values are compared only between the two
	// ends: one that upstream changed and changed back is no conflict.
	Through []regraft.Ref
}

// Replay clones another upstream and does the list's tasks again. The new list has the same tasks,
// and one more patch if the content had edits that no task recorded.
//
// An eval runs again, and so does each render that a pin records. Where that would newly overwrite
// what an earlier patch set, the conflict is of the kind [regraft.Overwritten]. A patch is merged
// into the new state, and recorded again against it. With no Renderer, so is a render's output.
//
// If the stored list cannot be run, the error is [ErrNotReproducible].
func (r Runner) Replay(ctx context.Context, req Request) (*Result, error) {
	if err := checkReplayable(req.Tasks); err != nil {
		return nil, err
	}
	ctx = batch.Begin(ctx)
	old, err := r.reproduce(ctx, req.Tasks, req.Content)
	if err != nil {
		return nil, err
	}
	b := &rebase{runner: r, old: old, ref: req.Onto, through: req.Through}
	for _, task := range old.Tasks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := b.redo(ctx, task); err != nil {
			return nil, b.failure(task, err)
		}
	}
	if err := b.finish(); err != nil {
		return nil, err
	}
	return &b.Result, nil
}

func checkReplayable(list []tasks.Task) error {
	if err := tasks.Validate(list); err != nil {
		return err
	}
	if list[0].Type != tasks.TypeClone {
		return &tasks.Error{Type: list[0].Type, Reason: tasks.ReasonNoUpstream, Err: errors.New("only a list that starts with a clone can be replayed")}
	}
	if i := slices.IndexFunc(list, func(task tasks.Task) bool { return task.Type == tasks.TypeUpdate }); i >= 0 {
		return &tasks.Error{Index: i, Type: tasks.TypeUpdate, Reason: tasks.ReasonReplayAfterMerge,
			Err: errors.New("a package cannot be replayed once it has been merged into; merge again instead")}
	}
	return nil
}

// rebase walks the old history, and makes the new one beside it.
type rebase struct {
	history
	runner Runner
	old    *history

	ref     regraft.Ref
	lock    regraft.Lock
	through []regraft.Ref
	renames renames
	edits   edits
}

// redone is a task in the new list, before any render.
type redone struct {
	task  tasks.Task
	pin   tasks.Pin
	state *regraft.Package
}

func (b *rebase) redo(ctx context.Context, task tasks.Task) (err error) {
	was, known := b.old.steps[len(b.Tasks)], len(b.Conflicts)
	b.Changes = nil
	var now redone
	switch task.Type {
	case tasks.TypeClone:
		now, err = b.reclone(ctx, task, was)
	case tasks.TypePatch:
		now, err = b.repatch(task, was)
	default:
		now, err = b.reevaluate(ctx, task, was)
	}
	if err != nil {
		return err
	}
	after := now.state
	if task.Pin.Rendered {
		if after, err = b.rerender(ctx, task, was, now.state); err != nil {
			return err
		}
		now.pin = pin.Rendered(now.pin, now.state, after, task.Pin.Mandated)
	}
	b.add(pin.On(now.task, pin.Decided(now.pin, b.Conflicts[known:])), now.state, after)
	return nil
}

// reclone merges rather than copies, which keeps whatever set the old clone apart from its
// upstream: its name, its package context, and which of its resources have tracking marks.
func (b *rebase) reclone(ctx context.Context, task tasks.Task, was step) (now redone, err error) {
	clone := *task.Clone
	clone.Upstream = clone.Upstream.At(b.ref)
	if b.lock, err = b.runner.resolve(ctx, tasks.Upstream{}.At(b.ref)); err != nil {
		return now, err
	}
	fetched, err := b.runner.fetch(ctx, b.lock)
	if err != nil {
		return now, err
	}
	base, err := b.runner.take(ctx, task.Pin.Lock)
	if err != nil {
		return now, err
	}
	upstream, err := b.runner.take(ctx, b.lock)
	if err != nil {
		return now, err
	}
	if b.renames, err = b.followRenames(ctx, base, upstream); err != nil {
		return now, err
	}
	state, err := b.mergeOnto(upstream, base, was.unrendered)
	if err != nil {
		return now, err
	}
	task.Clone = &clone
	return redone{task, pin.Taken(clone.Upstream, b.lock, fetched, fetched, state), state}, nil
}

func (b *rebase) repatch(task tasks.Task, was step) (now redone, err error) {
	known := len(b.Conflicts)
	state, err := b.carry(b.Package, was.before, was.unrendered)
	if err != nil {
		return now, err
	}
	// The records are no edit, so they stay out of the patch, and finish brings them up to date.
	patched, err := krm.WithRecordsOf(state, b.Package)
	if err != nil {
		return now, err
	}
	if !b.isLast() {
		state = patched
	}
	if equalButForMarks(b.Package, patched) && !equalButForMarks(was.before, was.unrendered) {
		if state, patched = b.Package, b.Package; len(task.Patch.Files) > 0 && len(b.Conflicts) == known {
			b.Absorbed = append(b.Absorbed, len(b.Tasks))
		}
	}
	// A patch that still says the same stays as its author wrote it.
	if again, err := task.Patch.Apply(b.Package); err != nil || !again.Equal(patched) || patched == b.Package {
		task.Patch = tasks.NewPatch(b.Package, patched).Patch
	}
	b.edits.note(b.Package, patched)
	return redone{task, pin.Edited(tasks.Pin{Version: tasks.PinVersion}, patched, state), state}, nil
}

func (b *rebase) reevaluate(ctx context.Context, task tasks.Task, was step) (now redone, err error) {
	output, state, err := b.rerun(ctx, functionsOf(task), b.Package, was.before, was.unrendered)
	if err != nil {
		return now, err
	}
	if b.isLast() {
		b.Changes = upstreamChanges(was.unrendered, state)
	}
	return redone{task, pin.Edited(tasks.Pin{Version: tasks.PinVersion}, output, state), state}, nil
}

func (b *rebase) rerender(ctx context.Context, task tasks.Task, was step, state *regraft.Package) (*regraft.Package, error) {
	if b.runner.Renderer == nil {
		return b.carry(state, was.unrendered, was.after)
	}
	_, state, err := b.rerun(ctx, pipelineOf(task.Pin.Mandated), state, was.unrendered, was.after)
	return state, err
}

// carry makes the old history's change from base to local on the new state.
func (b *rebase) carry(state, base, local *regraft.Package) (*regraft.Package, error) {
	if base.Equal(local) && !b.isLast() {
		return state, nil
	}
	return b.mergeOnto(state, base, local)
}

func (b *rebase) mergeOnto(upstream, base, local *regraft.Package) (_ *regraft.Package, err error) {
	if base, err = b.renames.mark(base); err != nil {
		return nil, err
	}
	if local, err = b.renames.mark(local); err != nil {
		return nil, err
	}
	merged, err := b.runner.merge(&b.history, base, upstream, local)
	if err != nil {
		return nil, err
	}
	b.Changes = merged.Changes
	return setUpstream(merged.Package, b.ref, b.lock)
}

func (b *rebase) isLast() bool { return len(b.Tasks) == len(b.old.Tasks)-1 }

func (b *rebase) finish() error {
	final, err := krm.WithRecordsOf(b.Package, b.old.Package)
	if err != nil {
		return err
	}
	last := &b.Tasks[len(b.Tasks)-1]
	*last = pin.On(*last, pin.Edited(*last.Pin, b.Package, final))
	b.Package, b.Drifted = final, b.old.Drifted
	b.moveLines()
	return nil
}
