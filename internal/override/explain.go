package override

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
)

// Origin says where one value comes from.
type Origin struct {
	regraft.Location
	Value regraft.Value
	Cause regraft.Cause
	// Setter is the step that sets the field. Unless it is the cause, it would replace the value in a render.
	Setter Setter
	// Override is nil unless the cause is an edit. It may be of something that holds the field.
	Override *Override

	// field is nil for a value that is not there.
	field *diff.Field
}

// Setter is a step that writes to a field, and the input that decides what it writes. Both may be unknown.
type Setter struct {
	Step, Input string
	IsMandated  bool
}

func (s Setter) cause() regraft.Cause {
	if s.IsMandated {
		return regraft.CauseMandated
	}
	return regraft.CauseFunction
}

// Explain returns the origin of each selected value, and of each that was deleted, in the order of their lines.
func (sel *Selection) Explain(ctx context.Context) ([]Origin, error) {
	s := sel.set
	local, input := sel.outline.In(s.unrendered.Local), sel.outline.InPaired(s.input, s.toInput, nil)
	setterOf, err := sel.traceRender(ctx, s.input)
	if err != nil {
		return nil, err
	}
	var origins []Origin
	byResource := diff.IndexPaths(sel.overrides, func(o *Override) *model.Resource { return o.resource }, func(o *Override) regraft.FieldPath { return o.Path })
	for _, f := range sel.leaves {
		origin := Origin{Location: local.Location(f), Value: f.Describe(f.Before.Value), Cause: regraft.CauseUpstream, field: f}
		origin.Setter, _ = setterOf(f)
		origin.Override = s.overrideAround(f, byResource[f.Before.Resource])
		if origin.Override != nil && (origin.Override.isInGenerated || input.Value(f).Equal(f.Before.Value)) {
			origin.Cause = regraft.CauseEdit
		} else if !input.Value(f).Equal(f.Before.Value) {
			origin.Cause, origin.Override = origin.Setter.cause(), nil
		}
		origins = append(origins, origin)
	}
	sel.findIdleSetters(ctx, origins, input)
	for _, o := range sel.overrides {
		if !o.Local.Present || len(o.parts) == 0 || o.field.Reordered {
			origins = append(origins, Origin{Location: o.Location, Value: o.Local, Cause: regraft.CauseEdit, Override: o})
		}
	}
	slices.SortStableFunc(origins, func(a, b Origin) int { return cmp.Compare(a.Line, b.Line) })
	return origins, ctx.Err()
}

// overrideAround returns the override that gave a field of the outline its value, or nil.
func (s *Set) overrideAround(f *diff.Field, ofResource *diff.PathIndex[*Override]) *Override {
	path := f.Path()
	for _, o := range ofResource.Overlapping(path) {
		if o.Local.Present && len(o.parts) > 0 && !o.field.Reordered && o.Path.Contains(path) {
			return o
		}
	}
	return s.overrideAtAnchor(f)
}

// overrideAtAnchor returns the override that a field in an alias has its value from, or nil.
func (s *Set) overrideAtAnchor(f *diff.Field) *Override {
	alias := f
	for alias != nil && alias.Before.Value.Alias() == "" {
		alias = alias.Parent
	}
	if alias == nil {
		return nil
	}
	if s.byAnchor == nil {
		s.byAnchor = indexByAnchor(s.Overrides)
	}
	for _, anchored := range s.byAnchor[anchorKey{f.Before.Resource, alias.Before.Value.Alias()}] {
		if (alias.Path() + anchored.pathBelow).Contains(f.Path()) {
			return anchored.override
		}
	}
	return nil
}

type anchorKey struct {
	resource *model.Resource
	name     string
}

// anchoredOverride is an override in an anchored value, with its path from that value on.
type anchoredOverride struct {
	override  *Override
	pathBelow regraft.FieldPath
}

func indexByAnchor(overrides []*Override) map[anchorKey][]anchoredOverride {
	index := map[anchorKey][]anchoredOverride{}
	for _, o := range overrides {
		for holder := o.field; holder != nil && len(o.parts) > 0; holder = holder.Parent {
			if key := (anchorKey{o.resource, holder.Before.Value.Anchor()}); key.name != "" {
				index[key] = append(index[key], anchoredOverride{o, o.field.Path()[len(holder.Path()):]})
			}
		}
	}
	return index
}

// traceRender renders a variant of the input. The function that it returns gives the last step that
// wrote to a field of the outline, and whether the render leaves the field with its local value.
func (sel *Selection) traceRender(ctx context.Context, pkg *model.Package) (func(*diff.Field) (Setter, bool), error) {
	if sel.set.unrendered.Rendered() == nil {
		return func(*diff.Field) (Setter, bool) { return Setter{}, false }, nil
	}
	rendering, err := sel.set.unrendered.RenderPlainly(ctx, pkg)
	if err != nil {
		return nil, err
	}
	view := func(pkg *model.Package) *diff.View {
		return sel.outline.InPaired(pkg, diff.PairRendered(sel.outline.Before, pkg), nil)
	}
	own, final := view(rendering.Own), view(rendering.Package)
	return func(f *diff.Field) (Setter, bool) {
		write, isMandated := rendering.MandatedTrace.Last(final.Location(f))
		if !isMandated {
			write, _ = rendering.OwnTrace.Last(own.Location(f))
		}
		return Setter{Step: write.Step, Input: write.Input, IsMandated: isMandated}, final.Value(f).Equal(f.Before.Value)
	}, nil
}

// findIdleSetters finds the functions that set a field to the value that the base has anyway, and so leave no
// trace. It alters the values, and looks which of them a render puts back.
func (sel *Selection) findIdleSetters(ctx context.Context, origins []Origin, input *diff.View) {
	if sel.set.unrendered.Rendered() == nil {
		return
	}
	// Names say which thing is which, and functions select by metadata, so each is altered apart from the rest.
	var probes [3]map[*diff.Field]diff.Slot
	for _, origin := range origins {
		f, probe := origin.field, 0
		altered := unrender.Perturbed(f.Before.Value)
		switch {
		case origin.Cause != regraft.CauseUpstream || origin.Setter.Step != "" || altered == nil || f.Before.Resource.IsKptfile(),
			origin.Path == "apiVersion" || origin.Path == "kind" || f.Before.Value.Alias() != "":
			continue
		case origin.Path == "metadata.name" || namesItem(f):
			probe = 1
		case regraft.FieldPath("metadata").Contains(origin.Path):
			probe = 2
		}
		if probes[probe] == nil {
			probes[probe] = map[*diff.Field]diff.Slot{}
		}
		probes[probe][f] = input.Slot(f).WithValue(altered)
	}
	for _, values := range probes {
		setterOf := sel.probe(ctx, input, values)
		for i, origin := range origins {
			if _, isAltered := values[origin.field]; !isAltered || setterOf == nil {
				continue
			}
			if setter, isPutBack := setterOf(origin.field); isPutBack && setter.Step != "" {
				origins[i].Cause, origins[i].Setter = setter.cause(), setter
			}
		}
	}
}

// namesItem reports whether a field is one of those that a path names its list item by.
func namesItem(f *diff.Field) bool {
	return f.Parent != nil && f.Parent.IsItem() && strings.Contains(string(f.Parent.Path()[len(f.Parent.Parent.Path()):]), f.Key()+"=")
}

// probe is traceRender for the input with altered values. It returns nil if the functions do not accept those.
func (sel *Selection) probe(ctx context.Context, input *diff.View, values map[*diff.Field]diff.Slot) func(*diff.Field) (Setter, bool) {
	if len(values) == 0 {
		return nil
	}
	altered, err := input.Write(values)
	if err != nil {
		return nil
	}
	setterOf, _ := sel.traceRender(ctx, sel.set.cache.Read(altered))
	return setterOf
}

// Ancestry follows the selected values up a chain of blueprints.
type Ancestry struct {
	selection *Selection
	// view is of the blueprint that was reached last, and pairing leads there from the local package.
	view    *diff.View
	pairing diff.Pairing
}

// Ancestry starts at the base.
func (sel *Selection) Ancestry() Ancestry {
	s := sel.set
	pairing := diff.Chain(s.toInput, diff.PairUpdated(s.input, s.unrendered.Base))
	return Ancestry{sel, sel.outline.InPaired(s.unrendered.Base, pairing, nil), pairing}
}

// Up returns the ancestry at the blueprint that the present one was taken from.
func (a Ancestry) Up(blueprint *regraft.Package) Ancestry {
	parent := a.selection.set.cache.Read(blueprint)
	pairing := diff.Chain(a.pairing, diff.PairUpdated(a.view.Package, parent))
	return Ancestry{a.selection, a.selection.outline.InPaired(parent, pairing, nil), pairing}
}

// Holds reports whether the present blueprint has an origin's value at its place.
func (a Ancestry) Holds(origin Origin) bool {
	return origin.field != nil && a.view.Value(origin.field).Equal(origin.field.Before.Value)
}
