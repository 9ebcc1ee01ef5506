package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// ends are the two upstreams between which a list is moved.
type ends struct {
	ref  regraft.Ref
	lock regraft.Lock
	// fetched is the new upstream as the source has it. base and target are the old and the new one as a downstream takes them.
	fetched, base, target *regraft.Package
	renames               renames
}

func (r Runner) resolveEnds(ctx context.Context, clone tasks.Task, req Request) (e ends, err error) {
	e.ref = req.Onto
	if e.lock, err = r.resolve(ctx, tasks.Upstream{}.At(e.ref)); err != nil {
		return e, err
	}
	if e.fetched, err = r.fetch(ctx, e.lock); err != nil {
		return e, err
	}
	if e.base, err = r.inherit(ctx, clone.Pin.Lock); err != nil {
		return e, err
	}
	if e.target, err = r.inherit(ctx, e.lock); err != nil {
		return e, err
	}
	if e.renames, err = r.findRenames(ctx, model.NewCache(nil), e.base, e.target, req.Through); err != nil {
		return e, err
	}
	e.base, err = e.renames.mark(e.base)
	return e, err
}

// rebase walks the old history, and makes the new one beside it.
//
// Each new state is one three-way merge: the old state is local, and base and upstream are the two ends
// with the output of every eval so far. So the patches count together, and the last merge has the
// conflicts of the final state.
type rebase struct {
	history
	ends
	runner Runner
	old    *history
	// finalUnrendered is the caller's unrendered last state, or nil.
	finalUnrendered *regraft.Package

	// evaluatedBase and evaluatedTarget are the ends with the output of the evals so far, and change leads between them.
	evaluatedBase, evaluatedTarget *regraft.Package
	change                         *merge.Prepared
	shared                         *model.Cache
	// unrendered is the latest new state before its pipeline ran.
	unrendered *regraft.Package
	// isRendered says that the pipeline has run by now, and mandated with which other mutators.
	isRendered bool
	mandated   []regraft.Function
	// origins has the task in which each conflict of the latest state arose, by its subject.
	origins map[string]origin
	// overwritten has the conflict to report for each field that an eval newly overwrites, by the merge's subject.
	overwritten map[string]regraft.Conflict
}

type origin struct {
	task  int
	local regraft.Value
}

func (r Runner) rebase(ctx context.Context, old *history, ends ends, finalUnrendered *regraft.Package) (*Result, error) {
	b := &rebase{
		runner: r, old: old, ends: ends, finalUnrendered: finalUnrendered, evaluatedBase: ends.base, evaluatedTarget: ends.target,
		overwritten: map[string]regraft.Conflict{},
	}
	for _, task := range old.Tasks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := b.redo(ctx, task); err != nil {
			if refusal, ok := errors.AsType[*merge.ConflictError](err); ok && len(refusal.Conflicts) > 0 {
				index := refusal.Conflicts[0].Task
				return nil, &tasks.Error{Index: index, Type: old.Tasks[index].Type, Reason: tasks.ReasonFailed, Err: err}
			}
			return nil, b.failure(task, err)
		}
	}
	for i, task := range b.Tasks {
		ofTask := slices.DeleteFunc(slices.Clone(b.Conflicts), func(c regraft.Conflict) bool { return c.Task != i })
		b.Tasks[i] = pin.On(task, pin.Decided(*task.Pin, ofTask))
	}
	b.Drifted = old.Drifted
	return &b.Result, nil
}

// redo adds the new counterpart of an old task.
func (b *rebase) redo(ctx context.Context, task tasks.Task) (err error) {
	was := b.old.steps[len(b.Tasks)]
	var output *regraft.Package
	if task.Type != tasks.TypeClone && task.Type != tasks.TypePatch {
		if output, err = b.reevaluate(ctx, task, was); err != nil {
			return err
		}
	}
	if task.Pin.Rendered {
		b.isRendered, b.mandated = true, task.Pin.Mandated
	}
	unrendered, state, err := b.moveState(ctx, task, was.after)
	if err != nil {
		return err
	}
	beforeRender, isRenderPinned := state, task.Pin.Rendered && !b.leavesUnrendered()
	if isRenderPinned {
		beforeRender = unrendered
	}
	var pinned tasks.Pin
	switch task.Type {
	case tasks.TypeClone:
		clone := *task.Clone
		clone.Upstream, task.Clone = clone.Upstream.At(b.ref), &clone
		pinned = pin.Taken(task.Clone.Upstream, b.lock, b.fetched, b.fetched, beforeRender)
	case tasks.TypePatch:
		if task.Patch, output, err = b.repatch(task.Patch, was, unrendered); err != nil {
			return err
		}
		fallthrough
	default:
		pinned = pin.Edited(tasks.Pin{Version: tasks.PinVersion}, output, beforeRender)
	}
	if isRenderPinned {
		pinned = pin.Rendered(pinned, beforeRender, state, task.Pin.Mandated)
	}
	b.add(pin.On(task, pinned), beforeRender, state)
	b.unrendered = unrendered
	return nil
}

func (b *rebase) isLast() bool { return len(b.Tasks) == len(b.old.Tasks)-1 }

func (b *rebase) leavesUnrendered() bool { return b.isLast() && b.finalUnrendered != nil }

// moveState brings a state of the old history to the new upstream, and returns it before and after its pipeline runs.
func (b *rebase) moveState(ctx context.Context, task tasks.Task, old *regraft.Package) (unrendered, state *regraft.Package, err error) {
	if b.leavesUnrendered() {
		old = b.finalUnrendered
	}
	if old, err = b.renames.mark(old); err != nil {
		return nil, nil, err
	}
	if b.leavesUnrendered() || !b.isRendered || b.runner.Renderer == nil {
		unrendered, err = b.mergeState(task, old)
		return unrendered, unrendered, err
	}
	markedBase, err := krm.Mark(b.base)
	if err != nil {
		return nil, nil, err
	}
	functions := unrender.Functions{Renderer: b.runner.Renderer, Mandated: b.mandated, Cache: model.NewCache(nil)}
	local, err := unrender.Package(ctx, functions, markedBase, old)
	if err != nil {
		return nil, nil, err
	}
	if unrendered, err = b.mergeState(task, local.Unrendered.Content); err != nil {
		return nil, nil, err
	}
	rendering, err := local.Render(ctx, unrender.Request{
		Merged: unrendered, Conflicts: b.Conflicts, Target: functions.Cache.Read(b.target), Mandated: b.mandated,
		Decide: func(conflict regraft.Conflict) (regraft.Conflict, error) {
			conflict.Task = len(b.Tasks)
			return b.decide(conflict)
		},
	})
	if err != nil {
		return nil, nil, err
	}
	b.Conflicts = rendering.Conflicts
	return unrendered, rendering.Package.Content, nil
}

// mergeState merges the change between the ends into an old state, and makes the merge's conflicts the history's.
func (b *rebase) mergeState(task tasks.Task, local *regraft.Package) (_ *regraft.Package, err error) {
	if b.change == nil {
		b.shared = model.NewCache(nil)
		if b.change, err = merge.Prepare(b.evaluatedBase, b.evaluatedTarget, b.mergeOptions(b.shared)...); err != nil {
			return nil, err
		}
	}
	origins, decided := map[string]origin{}, map[string]regraft.Conflict{}
	policy := func(conflict regraft.Conflict) (regraft.Side, error) {
		from, isKnown := b.origins[conflict.Subject]
		if !isKnown || task.Type == tasks.TypePatch && from.local != conflict.Local {
			from.task = len(b.Tasks)
		}
		origins[conflict.Subject] = origin{from.task, conflict.Local}
		reported := b.asReported(conflict, from.task)
		reported, err := b.decide(reported)
		if decided[conflict.ID] = reported; !reported.Settled {
			return "", err
		}
		return reported.Kept, err
	}
	merged, err := b.change.Apply(local, model.WithCache[merge.Option](model.NewCache(b.shared)), merge.WithDecisions(nil), merge.OnConflict(policy))
	if refusal, ok := errors.AsType[*merge.ConflictError](err); ok {
		refusal.Conflicts = withDecided(refusal.Conflicts, decided)
	}
	if err != nil {
		return nil, err
	}
	b.origins, b.Conflicts = origins, withDecided(merged.Conflicts, decided)
	b.Changes, b.Warnings = merged.Changes, merged.Warnings
	return setUpstream(merged.Package, b.ref, b.lock)
}

func (b *rebase) mergeOptions(cache *model.Cache) []merge.Option {
	return append(slices.Clip(b.runner.MergeOptions), model.WithCache[merge.Option](cache))
}

// asReported gives a merge's conflict its task. One that an eval brought becomes the conflict with that function.
func (b *rebase) asReported(conflict regraft.Conflict, task int) regraft.Conflict {
	conflict.Task = task
	if eval, ok := b.overwritten[conflict.Subject]; ok {
		conflict.ID, conflict.Subject, conflict.Kind, conflict.Task = eval.ID, eval.Subject, eval.Kind, eval.Task
		conflict.Step, conflict.Input = eval.Step, eval.Input
	}
	return conflict
}

// withDecided returns a merge's conflicts as they were decided, at the places that the merge gives them.
func withDecided(conflicts []regraft.Conflict, decided map[string]regraft.Conflict) []regraft.Conflict {
	for i, conflict := range conflicts {
		if reported, ok := decided[conflict.ID]; ok {
			reported.Location = conflict.Location
			conflicts[i] = reported
		}
	}
	return conflicts
}

// decide asks the policy only in the last state. A conflict with a function is settled as it was for its task before.
func (b *rebase) decide(conflict regraft.Conflict) (regraft.Conflict, error) {
	var policy merge.Policy
	if b.isLast() {
		policy = b.runner.Policy
	}
	var earlier map[string]regraft.Side
	if conflict.Kind == regraft.Overwritten {
		earlier = b.old.Tasks[conflict.Task].Pin.Decisions
	}
	return model.Decide(conflict, policy, b.runner.Decisions, earlier)
}

// repatch returns the patch that does to the latest new state what leads to the next one, and its output.
func (b *rebase) repatch(patch *tasks.Patch, was step, unrendered *regraft.Package) (_ *tasks.Patch, patched *regraft.Package, err error) {
	patched = unrendered
	if b.Package != b.unrendered { // the patch is to leave derived values as they are
		if patched, err = b.carry(b.unrendered, unrendered, b.Package, nil); err != nil {
			return nil, nil, err
		}
	}
	// Records are no edit, so they go in the pin.
	if patched, err = krm.WithRecordsOf(patched, b.Package); err != nil {
		return nil, nil, err
	}
	if equalButForMarks(b.Package, patched) && !equalButForMarks(was.before, was.after) {
		patched = b.Package
		hasConflict := slices.ContainsFunc(b.Conflicts, func(c regraft.Conflict) bool { return c.Task == len(b.Tasks) })
		if len(patch.Files) > 0 && !hasConflict {
			b.Absorbed = append(b.Absorbed, len(b.Tasks))
		}
	}
	// A patch that still says the same stays as its author wrote it.
	if again, err := patch.Apply(b.Package); err != nil || !again.Equal(patched) || patched == b.Package {
		patch = tasks.NewPatch(b.Package, patched).Patch
	}
	return patch, patched, nil
}

// carry makes the change from before to after on another package. The change wins, unless the policy says otherwise.
func (b *rebase) carry(before, after, onto *regraft.Package, policy merge.Policy) (*regraft.Package, error) {
	if policy == nil {
		policy = merge.TakeUpstream
	}
	merged, err := merge.Packages(before, after, onto, append(b.mergeOptions(nil), merge.WithDecisions(nil), merge.OnConflict(policy), merge.WithoutMarks())...)
	if err != nil {
		return nil, err
	}
	return merged.Package, nil
}

func equalButForMarks(a, b *regraft.Package) bool {
	return len(diff.Changes(a, b, diff.Options{IgnoreMarks: true})) == 0
}
