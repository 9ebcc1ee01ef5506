package unrender

import (
	"context"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
)

// lostInputs are the inputs that no longer reach fields which they fed.
type lostInputs struct {
	// comparison leads from the local package to the new render.
	comparison *diff.Comparison
	list       []*lostInput
}

type lostInput struct {
	regraft.Conflict
	// input is nil for a step that fed names without any input that could be found.
	input  *input
	fields []*diff.Field
}

// compareWithLocal compares the local package with the new render, by way of the states between them.
func (run *rerun) compareWithLocal() (c *diff.Comparison, inUnrendered, inMerged *diff.View) {
	toUnrendered, direct := diff.PairRendered(run.Local, run.Unrendered), diff.PairRendered(run.Local, run.mandated.Package)
	toMerged := diff.Chain(toUnrendered, run.fromUnrendered)
	toRendered := diff.Chain(toMerged, diff.PairRendered(run.merged, run.mandated.Package))
	options := diff.Rendered()
	options.InPlace, options.IsWhole = true, isRewritten
	options.Pairing = func(r *model.Resource) *model.Resource {
		if run.IsGenerated(toUnrendered(r)) {
			return direct(r)
		}
		return toRendered(r)
	}
	c = diff.Compare(run.Local, run.mandated.Package, options)
	return c, c.InPaired(run.Unrendered, toUnrendered, nil), c.InPaired(run.merged, toMerged, nil)
}

// findLostInputs looks at each derived value that is about to change. Changing an input and rendering
// again shows whether the input fed that value before, and whether it still does.
func (run *rerun) findLostInputs(ctx context.Context) *lostInputs {
	if run.Unrendered == run.Local {
		return &lostInputs{}
	}
	c, inUnrendered, inMerged := run.compareWithLocal()
	lost := &lostInputs{comparison: c}
	oldTrace, newTrace := run.Trace(), NewTrace(run.own.writes, run.mandated.writes)
	local, rendered, probe := c.In(c.Before), c.In(c.After), &prober{run: run, comparison: c}
	var unexplained []*diff.Field
	for _, f := range c.Leaves() {
		if f.Before.Resource == nil || inUnrendered.Value(f).Equal(f.Before.Value) || isRemovedByMerge(f, inUnrendered, inMerged) {
			continue
		}
		oldInputs, newInputs := oldTrace.inputsAt(local.Location(f)), newTrace.inputsAt(rendered.Location(f))
		if len(oldInputs) > 0 && !slices.ContainsFunc(oldInputs, func(name string) bool { return !slices.Contains(newInputs, name) }) {
			continue
		}
		isExplained := false
		for _, in := range probe.suspects(f, oldInputs) {
			if !slices.Contains(oldInputs, in.field.Key()) && !probe.fed(ctx, in, f) {
				continue
			}
			if in.isRenamed || slices.Contains(newInputs, in.field.Key()) || probe.reaches(ctx, in, f) {
				isExplained = true
			} else if in.isSet {
				isExplained = true
				lost.add(in, f, oldTrace)
			}
		}
		if _, isWritten := newTrace.Last(rendered.Location(f)); !isExplained && !isWritten {
			unexplained = append(unexplained, f)
		}
	}
	lost.addNames(unexplained, oldTrace)
	return lost
}

// isRemovedByMerge reports whether the field, or what held it, is gone before any function runs.
func isRemovedByMerge(f *diff.Field, inUnrendered, inMerged *diff.View) bool {
	for ; f != nil; f = f.Parent {
		if inUnrendered.Value(f) != nil {
			return inMerged.Value(f) == nil
		}
	}
	return false
}

func (lost *lostInputs) add(in *input, f *diff.Field, oldTrace Trace) {
	i := slices.IndexFunc(lost.list, func(l *lostInput) bool { return l.input == in })
	if i < 0 {
		write, _ := oldTrace.Last(lost.comparison.In(lost.comparison.Before).Location(f))
		i, lost.list = len(lost.list), append(lost.list, &lostInput{input: in})
		lost.list[i].Subject, lost.list[i].Step, lost.list[i].Input = krm.Subject(in.field.Subject(), regraft.ResourceID{}, "input"), write.Step, in.field.Key()
	}
	lost.list[i].fields = append(lost.list[i].fields, f)
}

// addNames makes a conflict of each name or namespace that falls back to upstream's text, whoever set its
// input. The other fields that the same step and input wrote go with it, since they may refer to the name.
func (lost *lostInputs) addNames(fallingBack []*diff.Field, oldTrace Trace) {
	local := lost.comparison.In(lost.comparison.Before)
	writerOf := func(f *diff.Field) [2]string {
		write, _ := oldTrace.Last(local.Location(f))
		return [2]string{write.Step, write.Input}
	}
	byWriter := map[[2]string]*lostInput{}
	for _, f := range fallingBack {
		if writer := writerOf(f); isName(f) && byWriter[writer] == nil {
			group := &lostInput{}
			group.Step, group.Input = writer[0], writer[1]
			group.Subject = krm.Subject(local.Subject(f), regraft.ResourceID{}, "input")
			byWriter[writer], lost.list = group, append(lost.list, group)
		}
	}
	for _, f := range fallingBack {
		for writer, group := range byWriter {
			own := writerOf(f)
			if own == writer || own[0] == writer[0] && slices.Contains(strings.Split(own[1], ", "), writer[1]) {
				group.fields = append(group.fields, f)
			}
		}
	}
}

func isName(f *diff.Field) bool {
	return f.Path() == "metadata.name" || f.Path() == "metadata.namespace"
}

// decideLostInputs also decides the conflicts that [Result.RemovesInput] put off.
func (run *rerun) decideLostInputs(lost *lostInputs) (err error) {
	for _, l := range lost.list {
		l.describe(lost.comparison)
		if l.Conflict, err = run.Decide(l.Conflict); err != nil {
			return err
		}
	}
	var standing []regraft.Conflict
	for _, conflict := range run.Conflicts {
		field := run.removedInput(conflict)
		if field == nil {
			standing = append(standing, conflict)
			continue
		}
		if slices.Contains(run.renamed, renamedInput{conflict.File, field.Key()}) {
			continue
		}
		isThisInput := func(l *lostInput) bool {
			return l.input != nil && l.input.field.Before.Resource == field.Before.Resource && l.input.field.Path() == field.Path()
		}
		if i := slices.IndexFunc(lost.list, isThisInput); i >= 0 {
			conflict.Kept = lost.list[i].Kept
			run.inputOf[lost.list[i].ID] = field
		} else {
			if !conflict.Settled {
				if conflict, err = run.Decide(conflict); err != nil {
					return err
				}
			}
			standing = append(standing, conflict)
		}
		if conflict.Kept == regraft.Upstream {
			run.removed = append(run.removed, field)
		}
	}
	run.Conflicts = standing
	return nil
}

// describe fills in the conflict. For several fields, each value is a list of them, one to a line.
func (l *lostInput) describe(c *diff.Comparison) {
	rendered := c.In(c.After)
	var subjects []string
	var locations []regraft.Location
	var local, upstream []regraft.Value
	for _, f := range l.fields {
		subjects, locations = append(subjects, f.Subject()), append(locations, c.In(c.Before).Location(f))
		local, upstream = append(local, f.Describe(f.Before.Value)), append(upstream, f.Describe(f.After.Value))
	}
	l.Kind, l.Location = regraft.InputLost, rendered.Location(l.fields[0])
	l.Local, l.Upstream = ListValues(locations, local), ListValues(locations, upstream)
	slices.Sort(subjects)
	l.ID = krm.ConflictID(l.Subject, l.Kind, strings.Join(subjects, " "))
}

// ListValues returns the one value of one field, or else a list of the fields with their values.
func ListValues(fields []regraft.Location, values []regraft.Value) regraft.Value {
	if len(values) == 1 {
		return values[0]
	}
	lines := make([]string, len(values))
	for i, at := range fields {
		at.Line = 0
		lines[i] = at.String() + ": " + strings.Join(strings.Fields(values[i].String()), " ")
	}
	return regraft.Value{Text: strings.Join(lines, "\n"), Present: true}
}

func (lost *lostInputs) kept() map[*diff.Field]diff.Slot {
	values := map[*diff.Field]diff.Slot{}
	for _, l := range lost.list {
		for _, f := range l.fields {
			if l.Kept == regraft.Local {
				values[f] = f.Before
			}
		}
	}
	return values
}

func (run *rerun) addLostInputs(lost *lostInputs, rendering *Rendering) {
	if len(lost.list) == 0 {
		return
	}
	view, inputs := viewFromAfter(lost.comparison, rendering.Package), run.editedInputs().In(rendering.Package)
	for _, l := range lost.list {
		l.Location = view.Location(l.fields[0])
		rendering.Conflicts = append(rendering.Conflicts, l.Conflict)
		for _, f := range l.fields {
			rendering.HeldFields[l.ID] = append(rendering.HeldFields[l.ID], view.Subject(f))
		}
		if field := run.inputOf[l.ID]; field != nil {
			rendering.RemovedInputs[l.ID] = inputs.Subject(field)
		}
	}
}
