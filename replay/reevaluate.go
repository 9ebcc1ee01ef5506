package replay

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/tasks"
)

// reevaluate runs the functions of an eval or render task on the latest new state, and returns their output.
// What an eval did then and does now goes onto the two ends, so that the next merge sees no edit in it.
func (b *rebase) reevaluate(ctx context.Context, task tasks.Task, was step) (*regraft.Package, error) {
	run := functionsOf(task)
	rendered, err := b.runner.renderTraced(ctx, b.Package, run, true)
	if err != nil {
		return nil, err
	}
	if run.own {
		b.isRendered = true
		return rendered.Package, nil
	}
	before, err := b.renames.mark(was.before)
	if err != nil {
		return nil, err
	}
	after, err := b.renames.mark(was.unrendered)
	if err != nil {
		return nil, err
	}
	cache := model.NewCache(b.shared)
	options := diff.Rendered()
	options.InPlace = true
	now := diff.Compare(cache.Read(b.Package), cache.Read(rendered.Package), options)
	b.noteOverwritten(now, cache, before, after, rendered.Writes, run.extra[0].Image)
	if err := b.addOwnResources(now, cache); err != nil {
		return nil, err
	}
	if b.evaluatedBase, err = b.carry(before, after, b.evaluatedBase, nil); err != nil {
		return nil, err
	}
	b.evaluatedTarget, err = b.carry(b.Package, rendered.Package, b.evaluatedTarget, b.keepDeleted)
	b.change = nil
	return rendered.Package, err
}

// keepDeleted is the policy that does not let an eval's output bring back what upstream has deleted.
func (b *rebase) keepDeleted(conflict regraft.Conflict) (regraft.Side, error) {
	if conflict.Kind == regraft.DeletedLocally && slices.ContainsFunc(b.Conflicts, func(c regraft.Conflict) bool {
		return c.Kind == regraft.DeletedUpstream && c.Subject == conflict.Subject
	}) {
		return regraft.Local, nil
	}
	return regraft.Upstream, nil
}

// addOwnResources gives both ends each resource that a patch added and the eval changes. With it on
// one end alone, the merge would take it for upstream's.
func (b *rebase) addOwnResources(now *diff.Comparison, cache *model.Cache) (err error) {
	base, target := now.In(cache.Read(b.evaluatedBase)), now.In(cache.Read(b.evaluatedTarget))
	var own []*model.Resource
	for _, f := range now.Resources {
		if f.Before.Resource != nil && base.Slot(f).Resource == nil && target.Slot(f).Resource == nil {
			own = append(own, f.Before.Resource)
		}
	}
	if b.evaluatedBase, err = base.Package.Edit(nil, own...); err != nil {
		return err
	}
	b.evaluatedTarget, err = target.Package.Edit(nil, own...)
	return err
}

// noteOverwritten remembers the edits that an eval changes now, and did not change between before and after.
func (b *rebase) noteOverwritten(now *diff.Comparison, cache *model.Cache, before, after *regraft.Package, writes []regraft.Write, step string) {
	view := func(pkg *regraft.Package) *diff.View { return now.In(cache.Read(pkg)) }
	target, unrendered, oldBefore, oldAfter := view(b.evaluatedTarget), view(b.unrendered), view(before), view(after)
	trace, output := unrender.NewTrace(writes), now.In(now.After)
	for _, f := range now.Leaves() {
		isEdit := f.Before.Resource != nil && !target.Value(f).Equal(f.Before.Value) && unrendered.Value(f).Equal(f.Before.Value)
		if isEdit && oldBefore.Value(f).Equal(oldAfter.Value(f)) {
			conflict := unrender.OverwriteConflict(f, output, trace)
			conflict.Step, conflict.Task = step, len(b.Tasks)
			b.overwritten[f.Subject()] = conflict
		}
	}
}
