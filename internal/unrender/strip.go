package unrender

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
)

// Strip unrenders a package that was made from Local: it takes back each derived value that is still
// there. A value that upstream, unless nil, has too is left alone.
func (r *Result) Strip(pkg *regraft.Package, upstream *model.Package) (*regraft.Package, error) {
	if r.Unrendered == r.Local {
		return pkg, nil
	}
	if pkg == r.Local.Content {
		return r.Unrendered.Content, nil
	}
	c := compare(r.Local, r.Unrendered)
	edited, inUpstream := c.In(r.functions.Cache.Read(pkg)), c.In(cmp.Or(upstream, r.Base))
	derived := slices.DeleteFunc(c.Leaves(), func(f *diff.Field) bool {
		isUpstreams := upstream != nil && f.Before.Value != nil && inUpstream.Value(f).Equal(f.Before.Value)
		return isUpstreams || !edited.Value(f).Equal(f.Before.Value) || f.Parent != nil && edited.Value(holderOf(f)) == nil
	})
	return edited.Copy(c.In(r.Unrendered), derived)
}

// holderOf returns the nearest place around a field at which both sides of its comparison have a value.
func holderOf(f *diff.Field) *diff.Field {
	holder := f.Parent
	for holder.Parent != nil && (holder.Before.Value == nil || holder.After.Value == nil) {
		holder = holder.Parent
	}
	return holder
}

// WithInputsAsTheyAre returns the result with Local's inputs, even those that a function derived. In kpt an
// input that a parent writes into a subpackage takes effect in the next render, and users count on that.
func (r *Result) WithInputsAsTheyAre() (*Result, error) {
	options := diff.Rendered()
	options.Skip = func(name string) bool {
		file, _ := r.Local.Content.File(name)
		return !r.configuration.mayBeIn(name, file)
	}
	c := diff.Compare(r.Local, r.Unrendered, options)
	inputs := slices.DeleteFunc(c.Leaves(), func(f *diff.Field) bool { return f.Parent == nil || !r.configuration.isInput(f) })
	pkg, err := c.In(r.Unrendered).Copy(c.In(r.Local), inputs)
	kept := *r
	kept.withoutFedInputs, kept.inputEdits = r.Unrendered, nil
	kept.Unrendered, kept.generated = r.functions.Cache.Read(pkg), nil
	toKept := diff.PairRendered(r.Unrendered, kept.Unrendered)
	for _, resource := range r.generated {
		kept.generated = append(kept.generated, toKept(resource))
	}
	return &kept, err
}
