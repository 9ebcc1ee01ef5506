package update

import (
	"cmp"
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// allValues compares what a report lists: every value but tracking marks, the lock, records and kpt's render status.
var allValues = diff.Options{
	IgnoreLayout: true, IgnoreMarks: true, CompareUsageMark: true,
	IgnoreInKptfile: model.UpstreamAndLock | model.Records | model.RenderStatus,
}

// reportUpdate is the last stage. Its changes are the diff of the package that was read and the one to
// write, and no stage's account of itself, so no stage can change a value unreported.
func reportUpdate(in inputs, unrendered *unrender.Result, out recorded, findings []regraft.Finding) *Result {
	changes := newChangeReport(in.cache, unrendered, out.rendered, regraft.CauseUpstream)
	res := newUpdateResult(in, out, findings)
	res.To = in.target.Lock
	res.Changes = changes.list(changes.upstreamValues(in.cache.Read(in.base.Content), in.cache.Read(in.target.Content)))
	res.addMoves(out.moves)
	return res
}

// reportInPlace is the last stage of an operation that takes nothing new from upstream. Cause is that
// of the changes which no function made.
func reportInPlace(in inputs, unrendered *unrender.Result, out recorded, findings []regraft.Finding, cause regraft.Cause) *Result {
	res := newResult(unrendered.Local.Content, out, findings)
	res.Changes = newChangeReport(in.cache, unrendered, out.rendered, cause).list(nil)
	return res
}

// reportUnchanged returns the result of an update that has nothing to do.
func (e *Engine) reportUnchanged(ctx context.Context, in inputs, ran combined) (*Result, error) {
	open, err := e.newFinder(in.local, in.base, in.workMemory).findOpen(ctx, in.local.records)
	if err != nil {
		return nil, err
	}
	out := recorded{rendered: rendered{combined: combined{content: in.local.Content, strategy: ran.strategy}}, earlier: conflictsOf(open)}
	ofSubpackages, err := e.subpackageConflicts(ctx, in.local.Content)
	if err != nil {
		return nil, err
	}
	out.earlier = append(out.earlier, ofSubpackages...)
	h, err := e.appendUpdateTask(ctx, in, out.rendered)
	if err != nil {
		return nil, err
	}
	return newUpdateResult(in, out.withHistory(h), nil), nil
}

func newUpdateResult(in inputs, out recorded, findings []regraft.Finding) *Result {
	res := newResult(cmp.Or(in.given, in.local.Content), out, findings)
	res.Warnings = slices.Concat(in.warnings, res.Warnings)
	in.selection.addTo(res)
	return res
}

func newResult(before *regraft.Package, out recorded, findings []regraft.Finding) *Result {
	return &Result{
		Before: before, Package: out.content, Unrendered: out.forServer, Tasks: out.tasks, From: lockOf(before), To: lockOf(out.content),
		Strategy: out.strategy, Conflicts: out.conflicts, Earlier: out.earlier, Findings: findings, Warnings: out.warnings,
	}
}

// changeReport compares the package before and after an operation. It finds the cause of each change
// by looking at the states between the two.
type changeReport struct {
	comparison *diff.Comparison
	unrendered *unrender.Result
	rendering  *unrender.Rendering
	// direct is the cause of a change that was there before any function ran.
	direct regraft.Cause
	// toUnrendered leads from the local package to its unrendered state, and toInput from the result to its own.
	toUnrendered, toInput diff.Pairing
	// The views are of the old package unrendered, the new one unrendered, and the new one before the mandated mutators.
	inUnrendered, inInput, inOwn *diff.View
	inBefore, inAfter            *diff.View
}

func newChangeReport(cache *model.Cache, unrendered *unrender.Result, out rendered, direct regraft.Cause) *changeReport {
	before, after, input := unrendered.Local, cache.Read(out.content), cache.Read(out.beforeRender())
	r := &changeReport{unrendered: unrendered, rendering: out.rendering, direct: direct}
	r.toUnrendered, r.toInput = diff.PairRendered(before, unrendered.Unrendered), diff.PairRendered(after, input)
	acrossStrategy, directly := diff.PairUpdated(unrendered.Unrendered, input), diff.PairUpdated(before, after)
	// A pairing works in both directions.
	forwards, backwards := diff.Chain(r.toUnrendered, acrossStrategy, r.toInput), diff.Chain(r.toInput, acrossStrategy, r.toUnrendered)
	options := allValues
	options.InPlace = before != unrendered.Unrendered || out.rendering != nil && out.rendering.Package != input
	options.Pairing = func(old *model.Resource) *model.Resource {
		if unrendered.IsGenerated(r.toUnrendered(old)) {
			return directly(old)
		}
		if partner := forwards(old); partner != nil {
			return partner
		}
		// A cluster knows only rendered names, so a resource that is replaced by its namesake has changed.
		if namesake := directly(old); namesake != nil && namesake.OwnID == old.OwnID && backwards(namesake) == nil {
			return namesake
		}
		return nil
	}
	r.comparison = diff.Compare(before, after, options)
	r.inBefore, r.inAfter = r.comparison.InPaired(before, nil, nil), r.comparison.InPaired(after, nil, nil)
	r.inUnrendered, r.inInput = r.comparison.InPaired(unrendered.Unrendered, r.toUnrendered, nil), r.comparison.InPaired(input, nil, r.toInput)
	if out.rendering != nil {
		r.inOwn = r.comparison.InPaired(out.rendering.Own, nil, diff.PairRendered(after, out.rendering.Own))
	}
	return r
}

// list returns the changes. Amend, unless nil, adds to the change of each field.
func (r *changeReport) list(amend func(*diff.Field, *regraft.Change)) []regraft.Change {
	oldTrace := r.unrendered.Trace()
	changes := r.comparison.Changes(func(f *diff.Field, change *regraft.Change) {
		change.Cause = r.causeOf(f)
		if change.Cause != r.direct {
			write := r.writeAt(f, change.Cause, oldTrace)
			change.Step, change.Input = write.Step, write.Input
		}
		if amend != nil {
			amend(f, change)
		}
	})
	for i, change := range changes {
		if change.Cause == "" {
			changes[i].Cause = r.causeOfFile(change.File)
		}
	}
	return changes
}

func (r *changeReport) causeOf(f *diff.Field) regraft.Cause {
	if r.rendering == nil {
		return r.direct
	}
	old, input := r.inUnrendered.Value(f), r.inInput.Value(f)
	switch {
	case (old == nil) != (input == nil) && (input == nil) == (f.After.Value == nil):
		return r.direct // it came or went before any function ran
	case !r.inOwn.Value(f).Equal(f.After.Value):
		return regraft.CauseMandated
	case old.Equal(input) || !input.Equal(f.After.Value):
		return regraft.CauseFunction
	}
	return r.direct
}

// causeOfFile returns the cause of a move, or of a change to a file that holds no resource.
func (r *changeReport) causeOfFile(name string) regraft.Cause {
	old, _ := r.unrendered.Unrendered.Content.File(name)
	if input, _ := r.inInput.Package.Content.File(name); r.rendering != nil && input == old {
		return regraft.CauseFunction
	}
	return r.direct
}

// writeAt returns the write that set a field or, if none did, the one that used to.
func (r *changeReport) writeAt(f *diff.Field, cause regraft.Cause, oldTrace unrender.Trace) regraft.Write {
	trace := r.rendering.OwnTrace
	if cause == regraft.CauseMandated {
		trace = r.rendering.MandatedTrace
	}
	write, isWritten := trace.Last(r.inAfter.Location(f))
	if !isWritten {
		write, _ = oldTrace.Last(r.inBefore.Location(f))
	}
	return write
}

// upstreamValues returns a function that gives a change the values which the base and the target have at its place.
func (r *changeReport) upstreamValues(base, target *model.Package) func(*diff.Field, *regraft.Change) {
	inBase := r.comparison.InPaired(base, diff.Chain(r.toUnrendered, diff.PairUpdated(r.unrendered.Unrendered, base)), nil)
	inTarget := r.comparison.InPaired(target, nil, diff.Chain(r.toInput, diff.PairUpdated(r.inInput.Package, target)))
	return func(f *diff.Field, change *regraft.Change) {
		describe := func(value, known *yamldoc.Node, described regraft.Value) regraft.Value {
			if value.Equal(known) {
				return described
			}
			return f.Describe(value)
		}
		change.Base = describe(inBase.Value(f), f.Before.Value, change.Local)
		change.Upstream = describe(inTarget.Value(f), f.After.Value, change.Result)
	}
}
