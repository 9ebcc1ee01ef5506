package unrender

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// overwrites are the edits that a render changed.
type overwrites struct {
	// comparison leads from the merged package to its render.
	comparison *diff.Comparison
	list       []*overwrite
}

type overwrite struct {
	regraft.Conflict
	field *diff.Field
	// edit is what keeping local puts back. upstream is the value to render in the edit's place if it is given up.
	edit, upstream diff.Slot
	// isDerived says that rendering upstream's value yields the edit, which is therefore no conflict.
	isDerived bool
	// isHeld says that the edit stays with no conflict of its own, mostly because another conflict keeps it.
	isHeld bool
	// isOrphaned says that the edit is in an orphan (see successors.go), so that no later render raises the conflict.
	isOrphaned bool
}

// compareRender compares a package with its render. A list that a function rewrote or filled with
// duplicates is one value, since putting back single items would give a list that nobody wrote.
func compareRender(before, after *model.Package, pairing diff.Pairing, skip func(file string) bool) *diff.Comparison {
	options := diff.Rendered()
	options.Pairing, options.Skip = pairing, skip
	options.InPlace = true
	options.IsWhole = func(before, after diff.Slot, items *model.Alignment) bool {
		return isRewritten(before, after, items) || countDuplicates(after.Value) > countDuplicates(before.Value)
	}
	return diff.Compare(before, after, options)
}

func countDuplicates(list *yamldoc.Node) int {
	distinct := map[string]bool{}
	for _, item := range list.Items() {
		distinct[cmp.Or(item.Value.Text("name"), item.Value.Canonical())] = true
	}
	return len(list.Items()) - len(distinct)
}

func (run *rerun) findOverwrites(ctx context.Context) (*overwrites, error) {
	toRendered, orphans := run.pairWithRender()
	c := compareRender(run.merged, run.mandated.Package, toRendered, func(name string) bool {
		return sameFile(run.merged.Content, run.Base.Content, name) // it has no edit
	})
	found := &overwrites{comparison: c}
	toBase, toLocal := diff.PairRendered(run.Unrendered, run.Base), diff.PairRendered(run.Unrendered, run.Local)
	view := func(pkg *model.Package, fromMerged ...diff.Pairing) *diff.View {
		return c.InPaired(pkg, diff.Chain(fromMerged...), nil)
	}
	inTarget, inBase := view(run.Target, diff.PairUpdated(run.merged, run.Target)), view(run.Base, run.fromUnrendered, toBase)
	inUnrendered, inLocal := view(run.Unrendered, run.fromUnrendered), view(run.Local, run.fromUnrendered, toLocal)
	isDerived, isRoutine := run.derivedTest(c, inUnrendered), run.routineTest()
	trace, rendered := NewTrace(run.own.writes, run.mandated.writes), c.In(c.After)
	for _, f := range c.Leaves() {
		hasNoBase := inTarget.Value(f) == nil && inBase.Value(f) == nil
		if f.Before.Resource == nil || isDerived(f, inTarget, inBase) || hasNoBase && isRoutine(f.Before.Value, f.After.Value) {
			continue
		}
		o := &overwrite{Conflict: OverwriteConflict(f, rendered, trace), field: f, edit: f.Before, upstream: inTarget.Slot(f)}
		if f.Before.Value.Is(yamldoc.Sequence) && !f.Reordered && inUnrendered.Value(f).Equal(f.Before.Value) && inLocal.Value(f) != nil {
			o.edit = inLocal.Slot(f) // with its derived items
		}
		o.Base, o.Local = f.Describe(inBase.Value(f)), f.Describe(o.edit.Value)
		o.isHeld = run.Held[o.Subject] || run.Held[c.In(run.merged).Subject(f)]
		if run.IsGenerated(run.fromUnrendered(f.Before.Resource)) && run.Held[c.In(run.merged).Subject(f.Root())] {
			o.isHeld = true // the resource was an orphan, and is generated again
		}
		if orphans[f.Before.Resource] {
			o.describeAsOrphaned()
		}
		found.list = append(found.list, o)
	}
	return found, run.renderUpstreamValues(ctx, found)
}

// describeAsOrphaned gives an edit in an orphan the conflict that a merge would, since no function overwrites the edit.
func (o *overwrite) describeAsOrphaned() {
	o.isOrphaned, o.Kind, o.Step, o.Input = true, regraft.BothChanged, "", ""
	switch {
	case o.field.After.Resource == nil:
		o.Kind = regraft.DeletedUpstream
	case o.field.After.Value == nil:
		o.isHeld = true // only local has the field, so there is nothing to decide
	}
	o.ID = krm.ConflictID(o.Subject, o.Kind, o.Upstream.Text)
}

// derivedTest returns a test of whether the merged package's value at a field is no edit.
func (run *rerun) derivedTest(c *diff.Comparison, inUnrendered *diff.View) func(f *diff.Field, upstreams ...*diff.View) bool {
	fromUnrendered := func(pkg *model.Package) *diff.View {
		if pkg == nil {
			return nil
		}
		return c.InPaired(pkg, diff.Chain(run.fromUnrendered, diff.PairRendered(run.Unrendered, pkg)), nil)
	}
	asGenerated, withoutFedInputs := fromUnrendered(run.rendered.Package), fromUnrendered(run.withoutFedInputs)
	return func(f *diff.Field, upstreams ...*diff.View) bool {
		value, own := f.Before.Value, inUnrendered.Slot(f)
		switch {
		case own.Resource != nil && run.IsGenerated(own.Resource):
			return asGenerated.Value(f).Equal(value)
		case withoutFedInputs != nil && own.Value.Equal(value) && !withoutFedInputs.Value(f).Equal(value):
			return true
		}
		return slices.ContainsFunc(upstreams, func(upstream *diff.View) bool {
			// A resource that only one upstream has does not show that a field was never there.
			isKnown := upstream.Slot(f).Resource != nil || !slices.ContainsFunc(upstreams, func(v *diff.View) bool { return v.Slot(f).Resource != nil })
			return isKnown && upstream.Value(f).Equal(value)
		})
	}
}

// routineTest returns a test of whether the functions replace one value with another in a place that nobody
// edited too, as they do with the old namespace. Local's own resources then follow without a conflict.
func (run *rerun) routineTest() func(old, next *yamldoc.Node) bool {
	var replacements map[[2]string]bool
	return func(old, next *yamldoc.Node) bool {
		if replacements == nil {
			replacements = map[[2]string]bool{}
			c, inUnrendered, inMerged := run.compareWithLocal()
			inBase := c.InPaired(run.Base, diff.Chain(diff.PairRendered(run.Local, run.Unrendered), diff.PairRendered(run.Unrendered, run.Base)), nil)
			for _, f := range c.Leaves() {
				wasDerived := !inUnrendered.Value(f).Equal(f.Before.Value)
				isNewlyDerived := inBase.Value(f).Equal(f.Before.Value) && !inMerged.Value(f).Equal(f.After.Value)
				if wasDerived || isNewlyDerived {
					replacements[[2]string{f.Before.Value.Canonical(), f.After.Value.Canonical()}] = true
				}
			}
		}
		return replacements[[2]string{old.Canonical(), next.Canonical()}]
	}
}

// renderUpstreamValues finds out what each field would be without its edit, by one more render.
func (run *rerun) renderUpstreamValues(ctx context.Context, found *overwrites) error {
	reverted, err := found.revert(func(*overwrite) bool { return true })
	if err != nil || reverted == run.merged.Content {
		return err
	}
	input, err := run.withoutLeftOut(run.next.Cache.Read(reverted))
	if err != nil {
		return err
	}
	fresh, err := run.next.runAll(ctx, input.Content)
	view := found.comparison.In(fresh.Package)
	for _, o := range found.list {
		switch {
		case err != nil: // the functions need the edits, so these can only be rendered as they are
			o.upstream = diff.Slot{}
		case o.upstream.Value != nil:
			o.Upstream, o.isDerived = o.field.Describe(view.Value(o.field)), view.Value(o.field).Equal(o.edit.Value)
		}
	}
	return ctx.Err()
}

// revert returns the merged package with upstream's values in place of the chosen edits, where it has any.
func (found *overwrites) revert(isChosen func(*overwrite) bool) (*regraft.Package, error) {
	values := map[*diff.Field]diff.Slot{}
	for _, o := range found.list {
		if o.upstream.Value != nil && isChosen(o) {
			values[o.field] = o.upstream
		}
	}
	return found.comparison.In(found.comparison.Before).Write(values)
}

func (found *overwrites) withoutGivenUp(asKpt bool) (*regraft.Package, error) {
	return found.revert(func(o *overwrite) bool { return o.isDerived || o.Kept == regraft.Upstream && !asKpt })
}

func (run *rerun) decideOverwrites(found *overwrites) (err error) {
	merged, kept := found.comparison.In(run.merged), indexKept(run.Conflicts)
	for _, o := range found.list {
		if o.isDerived || o.isHeld {
			continue
		}
		// A field that was kept against upstream and then overwritten is one conflict, the one that names the input.
		at := merged.Location(o.field)
		if c := kept.take(o.Subject, valueAtLine{at.File, at.Line, o.Local.Text}); c != nil {
			o.Settled, o.Task = c.Settled, c.Task
		}
		if !o.Settled {
			if o.Conflict, err = run.Decide(o.Conflict); err != nil {
				return err
			}
		}
		if onTop := o.field.Describe(o.field.After.Value); run.AsKpt && o.Kept == regraft.Upstream && onTop != o.Upstream {
			run.warnings = append(run.warnings, fmt.Sprintf("%s: %s made %s out of the earlier value %s; from the blueprint's value it makes %s",
				o.Location, o.Step, strconv.Quote(onTop.String()), strconv.Quote(o.Local.String()), strconv.Quote(o.Upstream.String())))
		}
	}
	run.Conflicts = kept.rest()
	return nil
}

func (found *overwrites) kept() map[*diff.Field]diff.Slot {
	values := map[*diff.Field]diff.Slot{}
	for _, o := range found.list {
		if !o.isDerived && o.Kept == regraft.Local {
			values[o.field] = o.edit
		}
	}
	return values
}

// keptInOrphans returns the kept edits that belong in the unrendered package too, since no function overwrites them.
func (found *overwrites) keptInOrphans() map[*diff.Field]diff.Slot {
	values := found.kept()
	for _, o := range found.list {
		if !o.isOrphaned {
			delete(values, o.field)
		}
	}
	return values
}

// addTo adds the conflicts to a rendering, with their places in its final package.
func (found *overwrites) addTo(rendering *Rendering) {
	view := viewFromAfter(found.comparison, rendering.Package)
	for _, o := range found.list {
		isLost := o.Kept == regraft.Local && !view.Value(o.field).Equal(o.edit.Value)
		if o.isDerived || o.isHeld && !isLost {
			continue
		}
		if isLost {
			o.Kept, o.Settled = regraft.Upstream, true // by whoever mandated the function
		}
		o.Location = view.Location(o.field)
		rendering.Conflicts, rendering.Overwritten[o.ID] = append(rendering.Conflicts, o.Conflict), true
		if o.isOrphaned {
			rendering.HeldFields[o.ID] = []string{view.Subject(o.field)}
		}
	}
}

// OverwriteConflict returns the open conflict of a field that functions changed from Before to After.
func OverwriteConflict(f *diff.Field, rendered *diff.View, trace Trace) regraft.Conflict {
	conflict := regraft.Conflict{
		Subject: OverwriteSubject(f),
		Kind:    regraft.Overwritten, Location: rendered.Location(f), Kept: regraft.Local,
		Local: f.Describe(f.Before.Value), Upstream: f.Describe(f.After.Value),
	}
	write, _ := trace.Last(conflict.Location)
	conflict.Step, conflict.Input = write.Step, write.Input
	// What the function yields depends on the package's inputs, so the ID goes by the input's name.
	conflict.ID = krm.ConflictID(conflict.Subject, conflict.Kind, conflict.Input)
	return conflict
}

// OverwriteSubject returns the subject of a field whose Before a function overwrites. Subjects are
// stored, and these differ from a merge's: they name no file, and name an item only by its name or its index.
func OverwriteSubject(f *diff.Field) string { return OverwriteSubjectIn(f.Before.Resource, f) }

// OverwriteSubjectIn returns the [OverwriteSubject] that a field has in another version of its resource.
func OverwriteSubjectIn(resource *model.Resource, f *diff.Field) string {
	id := resource.UpstreamID
	if !resource.IsNamed() {
		id = regraft.ResourceID{Group: resource.Name.Group, Kind: resource.Name.Kind, Name: resource.Path}
	}
	var pathOf func(f *diff.Field) regraft.FieldPath
	pathOf = func(f *diff.Field) regraft.FieldPath {
		switch {
		case f.Parent == nil:
			return ""
		case f.Reordered:
			return pathOf(f.Parent)
		case !f.IsItem():
			return pathOf(f.Parent).Key(f.Key())
		}
		list, item := f.Parent.Before, f.Before
		if item.Value == nil {
			list, item = f.Parent.After, f.After
		}
		isUnnamed := func(item *yamldoc.Entry) bool { return item.Value.Text("name") == "" }
		if slices.ContainsFunc(list.Value.Items(), isUnnamed) || countDuplicates(list.Value) > 0 {
			return pathOf(f.Parent).Item(strconv.Itoa(item.Index))
		}
		return pathOf(f.Parent).Item("name=" + item.Value.Text("name"))
	}
	return krm.Subject("", id, pathOf(f))
}
