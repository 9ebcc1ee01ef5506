package unrender

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/yamldoc"
)

// input is a value in the unrendered package that may feed a function.
type input struct {
	field *diff.Field
	// isSet says that the user chose the value, and isRenamed that upstream has it under a new name.
	isSet, isRenamed, isConfiguration bool
	// other is another value to try. It is the base's, if that differs.
	other diff.Slot
	// old and next are the renders before and after the operation with the other value, once they are needed.
	old, next *trial
}

// trial is a render with one input changed. Its view is nil if the functions refused that.
type trial struct{ view *diff.View }

// prober finds out which inputs feed a field.
type prober struct {
	run        *rerun
	comparison *diff.Comparison
	outline    *diff.Comparison
	inputs     []*input
}

// suspects returns the inputs that may have fed a field: those that the trace names, or else all that are set.
func (p *prober) suspects(f *diff.Field, named []string) []*input {
	if p.outline == nil {
		p.listInputs()
	}
	choose := func(isChosen func(*input) bool) []*input {
		return slices.DeleteFunc(slices.Clone(p.inputs), func(in *input) bool { return !isChosen(in) })
	}
	dir := f.Before.Resource.Path
	if found := choose(func(in *input) bool {
		scope := p.run.Unrendered.PackageDir(in.field.Before.Resource.Path)
		return in.isConfiguration && slices.Contains(named, in.field.Key()) && (scope == "." || strings.HasPrefix(dir, scope+"/"))
	}); len(found) > 0 {
		return found
	}
	return choose(func(in *input) bool {
		return in.isSet && (in.isConfiguration || strings.Contains(f.Before.Value.Canonical(), in.field.Before.Value.Value))
	})
}

func (p *prober) listInputs() {
	run := p.run
	resources := run.configuration.resourcesIn(run.Unrendered)
	if run.functions.mayCopyValues(run.Local) {
		for _, f := range compare(run.Unrendered, run.Base).Resources {
			if f.Before.Resource != nil && !run.configuration.has(f.Before.Resource) && f.After.Resource != nil {
				resources = append(resources, f.Before.Resource)
			}
		}
	}
	p.outline = diff.Outline(run.Unrendered, resources, diff.Rendered())
	inBase := p.outline.In(run.Base)
	for i, f := range p.outline.Leaves() {
		in := &input{field: f, other: inBase.Slot(f), isConfiguration: run.configuration.isInput(f)}
		isEdited := !in.other.Value.Equal(f.Before.Value)
		if !isEdited || in.other.Value == nil {
			in.other = f.Before.WithValue(cmp.Or(perturb(f.Before.Value, i), in.other.Value))
		}
		in.isSet = isEdited || isPackageContextName(f)
		merged := cmp.Or(run.fromUnrendered(f.Before.Resource), f.Before.Resource) // its subpackage may have moved
		in.isRenamed = slices.Contains(run.renamed, renamedInput{merged.Path, f.Key()})
		isSetting := f.Parent != nil && f.Before.Value.Is(yamldoc.Scalar) && (!f.Before.Resource.IsKptfile() || f.Parent.Key() == "configMap")
		if isSetting && (in.isConfiguration || isEdited) {
			p.inputs = append(p.inputs, in)
		}
	}
}

// fed reports whether the old render depends on an input at a field.
func (p *prober) fed(ctx context.Context, in *input, f *diff.Field) bool {
	if in.old == nil {
		in.old = p.try(ctx, p.run.functions, p.outline.In(p.run.Unrendered), in)
	}
	if in.old.view == nil {
		return strings.Contains(f.Before.Value.Canonical(), in.field.Before.Value.Value)
	}
	if f.Parent == nil {
		return in.old.view.Value(f) == nil // a generated resource is fed only if the input made it
	}
	return !in.old.view.Value(f).Equal(f.Before.Value)
}

// reaches reports whether the new render depends on an input at a field.
func (p *prober) reaches(ctx context.Context, in *input, f *diff.Field) bool {
	inMerged := p.outline.InPaired(p.run.merged, p.run.fromUnrendered, nil)
	if inMerged.Value(in.field) == nil {
		return false
	}
	if in.next == nil {
		in.next = p.try(ctx, p.run.next, inMerged, in)
		if in.next.view != nil {
			in.next.view = viewFromAfter(p.comparison, in.next.view.Package)
		}
	}
	if in.next.view == nil {
		return strings.Contains(f.After.Value.Canonical(), in.field.Before.Value.Value)
	}
	return !in.next.view.Value(f).Equal(f.After.Value)
}

func (p *prober) try(ctx context.Context, functions Functions, pkg *diff.View, in *input) *trial {
	other := in.other
	if own := pkg.Slot(in.field); own.Value.Equal(other.Value) {
		other = own.WithValue(perturb(own.Value, 0))
	}
	changed, err := pkg.Write(map[*diff.Field]diff.Slot{in.field: other})
	if err != nil {
		return &trial{}
	}
	rendered, err := functions.runAll(ctx, changed)
	if err != nil {
		return &trial{}
	}
	return &trial{p.comparison.In(rendered.Package)}
}
