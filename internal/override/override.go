// Package override finds the edits by which a package departs from its base, says where each of the package's
// values comes from, and takes edits back.
//
// It builds on package unrender, so what a function derived is never an override, and the input that fed it is.
// In every comparison here, Before is a state of the local package and After is what that would be without edits.
package override

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Set holds the overrides of one package. It is not safe for concurrent use.
type Set struct {
	// Overrides are in order of file and line.
	Overrides []*Override
	// Warnings say why there may be more overrides than edits.
	Warnings []string

	unrendered *unrender.Result
	cache      *model.Cache
	// input is the unrendered package less its generated resources: what the functions start from.
	input *model.Package
	// toInput pairs the resources of the local package with those of input.
	toInput diff.Pairing
	// comparison leads from input to the base.
	comparison *diff.Comparison
	// byAnchor is made on first use.
	byAnchor map[anchorKey][]anchoredOverride
}

// Override is one difference from the base that no function made.
type Override struct {
	Kind regraft.ChangeKind
	// Location is in the local package.
	regraft.Location
	// Base is unrendered until [Set.RenderBase] has run.
	Base, Local regraft.Value

	// field is nil for an override of a file. resource is the local one, and nil if that was deleted.
	field    *diff.Field
	resource *model.Resource
	// parts are the smallest places that differ. Only a deleted mapping has several.
	parts []part
	// isInGenerated says that field is of a comparison with the render, since the base lacks the resource.
	isInGenerated bool
}

// part is a leaf of a comparison, with its path in the local package.
type part struct {
	field *diff.Field
	path  regraft.FieldPath
}

// Find lists the overrides of an unrendered package, but for those in the files that skip names.
func Find(unrendered *unrender.Result, cache *model.Cache, skip func(file string) bool) (*Set, error) {
	s := &Set{unrendered: unrendered, cache: cache}
	local, base := unrendered.Local, unrendered.Base
	if unrendered.Fault != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the base does not render with this package's pipeline, "+
			"so what functions made here counts as an override: %v", unrendered.Fault))
	}
	if err := s.findGenerated(skip); err != nil {
		return nil, err
	}
	options := diff.Rendered()
	options.Pairing, options.Skip = diff.PairUpdated(s.input, base), skip
	s.toInput, s.comparison = diff.PairRendered(local, s.input), diff.Compare(s.input, base, options)
	s.addFields(s.comparison, s.comparison.InPaired(local, s.toInput, nil))
	s.addFiles()
	slices.SortStableFunc(s.Overrides, func(a, b *Override) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return s, nil
}

// findGenerated adds the edits to resources that functions generate, and sets input.
func (s *Set) findGenerated(skip func(file string) bool) error {
	local, unrendered := s.unrendered.Local, s.unrendered.Unrendered
	s.input = unrendered
	if s.unrendered.Rendered() == nil {
		return nil
	}
	options := diff.Rendered()
	options.Skip = skip
	c := diff.Compare(local, s.unrendered.Rendered(), options)
	toUnrendered, generated := diff.PairRendered(local, unrendered), map[*model.Resource]*yamldoc.Node{}
	c.Resources = slices.DeleteFunc(c.Resources, func(f *diff.Field) bool {
		own := toUnrendered(f.Before.Resource)
		isGenerated := own != nil && s.unrendered.IsGenerated(own)
		if isGenerated {
			generated[own] = nil
		}
		return !isGenerated
	})
	s.addFields(c, c.In(local))
	for _, o := range s.Overrides {
		o.isInGenerated = true
	}
	input, err := unrendered.Edit(generated)
	s.input = s.cache.Read(input)
	return err
}

func (s *Set) addFields(c *diff.Comparison, local *diff.View) {
	for _, f := range c.Resources {
		if isMoved(f) {
			s.Overrides = append(s.Overrides, &Override{
				Kind: regraft.Moved, Location: local.Location(f), field: f, resource: local.Slot(f).Resource,
				Base:  regraft.Value{Text: f.After.Resource.Path, Present: true},
				Local: regraft.Value{Text: f.Before.Resource.Path, Present: true},
			})
		}
	}
	byField := map[*diff.Field]*Override{}
	for _, leaf := range c.Leaves() {
		if isBookkeeping(leaf) || followsAnchor(leaf) {
			continue
		}
		f := leaf
		for f.Parent != nil && f.Parent.Before.Value == nil && local.Value(f.Parent) == nil {
			f = f.Parent // a deleted mapping is one override
		}
		if byField[f] == nil {
			o := &Override{Location: local.Location(f), field: f, resource: local.Slot(f).Resource}
			o.setValues(f.Describe(f.After.Value), f.Describe(localValue(f, local)))
			byField[f], s.Overrides = o, append(s.Overrides, o)
		}
		byField[f].parts = append(byField[f].parts, part{leaf, local.Location(leaf).Path})
	}
}

func localValue(f *diff.Field, local *diff.View) *yamldoc.Node {
	if f.Before.Value == nil {
		return nil
	}
	return cmp.Or(local.Value(f), f.Before.Value)
}

func (o *Override) setValues(base, local regraft.Value) {
	o.Kind, o.Base, o.Local = regraft.Modified, base, local
	if !base.Present {
		o.Kind = regraft.Added
	} else if !local.Present {
		o.Kind = regraft.Removed
	}
}

func (s *Set) addFiles() {
	local, base := s.unrendered.Local, s.unrendered.Base
	files := diff.Comparison{Before: base, After: s.input, Files: s.comparison.Files}
	for _, change := range files.FileChanges() {
		if !model.IsOmittedSymlink(base.Content, local.Content, change.File) {
			s.Overrides = append(s.Overrides, &Override{Kind: change.Kind, Location: change.Location, Base: change.Base, Local: change.Result})
		}
	}
	for _, name := range files.Files {
		if file := s.input.File(name); file != nil && file.Fault != nil && base.File(name).YAML() != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%v; the file is compared line by line", file.Fault))
		}
	}
}

func isMoved(f *diff.Field) bool {
	return f.Parent == nil && f.Before.Resource != nil && f.After.Resource != nil && f.Before.Resource.Path != f.After.Resource.Path
}

// isBookkeeping reports whether a field belongs to one copy of a package: its name, or its inventory.
func isBookkeeping(f *diff.Field) bool {
	own := f.Before.Resource
	return own != nil && (own.Path == regraft.KptfileName && f.Path() == "metadata.name" || downstream.IsInventory(own.Doc))
}

// followsAnchor reports whether a field differs only because it is, or lies in, an alias of something edited.
func followsAnchor(f *diff.Field) bool {
	for ; f != nil; f = f.Parent {
		if isSameAlias(f) {
			return true
		}
	}
	return false
}

func isSameAlias(f *diff.Field) bool {
	return f.Before.Value.Alias() != "" && f.Before.Value.Alias() == f.After.Value.Alias()
}

// RenderBase gives each override the value that the base has once it is rendered with the package's own inputs.
func (s *Set) RenderBase(ctx context.Context) error {
	if s.unrendered.Rendered() == nil {
		return nil
	}
	var edits []*Override
	var fields []*diff.Field
	for _, o := range s.Overrides {
		if len(o.parts) > 0 && !o.isInGenerated && o.field.After.Resource != nil && !s.unrendered.IsInput(o.field) {
			edits, fields = append(edits, o), append(fields, o.field)
		}
	}
	if len(edits) == 0 {
		return nil
	}
	unedited, err := s.takeAfter(s.comparison, fields)
	if err != nil {
		return err
	}
	rendering, err := s.unrendered.RenderPlainly(ctx, unedited)
	if fnfault.IsCutShort(err) {
		return err
	} else if err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the base's values are shown unrendered, since the functions need the edits: %v", err))
		return ctx.Err()
	}
	base := s.comparison.InPaired(rendering.Package, nil, diff.PairRendered(s.unrendered.Base, rendering.Package))
	for _, o := range edits {
		rendered := base.Slot(o.field)
		if rendered.Value == nil || o.field.IsItem() && o.field.After.Value == nil {
			continue
		}
		o.setValues(o.field.Describe(rendered.Value), o.Local)
		if o.resource == nil {
			o.Resource = rendered.Resource.Name
		}
	}
	return nil
}

// Key is the same for equal overrides of one blueprint, whatever names the packages' functions give to resources.
func (o *Override) Key() string {
	switch {
	case o.field == nil:
		return fmt.Sprintf("%q %q %q", o.File, o.Base.Text, o.Local.Text)
	case o.Kind == regraft.Moved:
		return fmt.Sprintf("%s moved to %q", o.field.Subject(), o.File)
	}
	return o.field.Subject() + " " + o.field.Before.Value.Canonical()
}
