package override

import (
	"context"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/internal/yamldoc"
)

// HasOverrides reports whether there is anything to revert.
func (sel *Selection) HasOverrides() bool { return len(sel.overrides) > 0 }

// Revert returns the local package without the selected overrides. What functions derived from those
// follows, and nothing else changes.
func (sel *Selection) Revert(ctx context.Context) (*regraft.Package, error) {
	s := sel.set
	var fields []*diff.Field
	for _, o := range sel.overrides {
		chosen := slices.DeleteFunc(slices.Clone(o.parts), func(p part) bool { return !sel.Path.Contains(p.path) })
		switch {
		case len(chosen) == 0 && len(o.parts) > 0:
			return nil, fmt.Errorf("%s lies in what was %s as a whole; revert %s", sel.Location, o.Kind, describePlace(o.Location))
		case o.isInGenerated || o.field == nil:
		case len(chosen) == len(o.parts):
			fields = append(fields, o.field)
		default:
			for _, p := range chosen {
				fields = append(fields, p.field)
			}
		}
	}
	reverted, err := s.takeAfter(s.comparison, fields)
	if err == nil && s.isRendered() {
		reverted, err = sel.renderDifference(ctx, reverted)
	}
	if err != nil {
		return nil, err
	}
	return sel.revertFile(reverted)
}

func describePlace(at regraft.Location) string {
	if at.Path == "" {
		return "the resource"
	}
	return string(at.Path)
}

// isRendered is false for a package that is kept as it was fetched, to which no derived value may be added.
func (s *Set) isRendered() bool {
	local, rendered := s.unrendered.Local, s.unrendered.Rendered()
	if rendered == nil || s.input != local {
		return rendered != nil
	}
	// Nothing is derived. That is so in a rendered package too, if all that the functions would change are edits.
	c := diff.Compare(local, rendered, diff.Rendered())
	inLocal, parts := c.In(local), indexParts(s.Overrides)
	return !slices.ContainsFunc(c.Leaves(), func(f *diff.Field) bool { return !parts.overlap(f, inLocal) })
}

// partIndex holds the parts of overrides by their local resource.
type partIndex map[*model.Resource]*diff.PathIndex[part]

func indexParts(overrides []*Override) partIndex {
	var parts []part
	owners := map[*diff.Field]*model.Resource{}
	for _, o := range overrides {
		for _, p := range o.parts {
			parts, owners[p.field] = append(parts, p), o.resource
		}
	}
	index := diff.IndexPaths(parts, func(p part) *model.Resource { return owners[p.field] }, func(p part) regraft.FieldPath { return p.path })
	delete(index, nil)
	return index
}

// overlap reports whether a field of a comparison with the local package overlaps one of the parts.
func (index partIndex) overlap(f *diff.Field, local *diff.View) bool {
	return slices.ContainsFunc(index[f.Before.Resource].Overlapping(local.Location(f).Path), func(p part) bool { return p.field.Reordered == f.Reordered })
}

// renderDifference returns the local package with the difference that a new input makes to the render. Other
// edits that a function would overwrite stay, since there the old render differs from the local package.
func (sel *Selection) renderDifference(ctx context.Context, input *model.Package) (*model.Package, error) {
	s := sel.set
	rendering, err := s.unrendered.RenderPlainly(ctx, input)
	if err != nil {
		return nil, fmt.Errorf("the package does not render without the override: %w", err)
	}
	c := diff.Compare(s.unrendered.Local, rendering.Package, diff.Rendered())
	local, old, selected := c.In(c.Before), c.In(s.unrendered.Rendered()), indexParts(sel.overrides)
	fields := slices.DeleteFunc(c.Leaves(), func(f *diff.Field) bool {
		isSelected := selected.overlap(f, local) && sel.Path.Contains(local.Location(f).Path)
		return !isSelected && !old.Value(f).Equal(f.Before.Value)
	})
	for _, f := range c.Resources {
		if isMoved(f) && pathOf(old.Slot(f).Resource) == f.Before.Resource.Path {
			fields = append(fields, f)
		}
	}
	return s.takeAfter(c, fields)
}

// revertFile gives a selected file the base's mode and, if the file is compared line by line, the base's content.
func (sel *Selection) revertFile(pkg *model.Package) (*regraft.Package, error) {
	if !slices.ContainsFunc(sel.overrides, func(o *Override) bool { return o.field == nil }) {
		return pkg.Content, nil
	}
	own, base := pkg.File(sel.File), sel.set.unrendered.Base.File(sel.File)
	if base == nil {
		return pkg.Content.Edit(nil, sel.File)
	}
	file := base.File
	if len(own.Documents()) > 0 && base.IsStructured() {
		file.Content = own.Content
	}
	return pkg.Content.Edit(map[string]regraft.File{sel.File: file})
}

// takeAfter returns a comparison's Before with After's values at some fields. A field that stands for a resource
// which both sides have brings that resource into After's file.
func (s *Set) takeAfter(c *diff.Comparison, fields []*diff.Field) (*model.Package, error) {
	values := map[*diff.Field]diff.Slot{}
	var arriving []*diff.Field
	for _, f := range fields {
		switch {
		case f.Before.Resource == nil || isMoved(f):
			arriving = append(arriving, f)
		case !followsAnchor(f):
			values[f] = withSetter(f)
		}
	}
	written := map[*diff.Field]bool{}
	for f := range values {
		written[f.Root()] = true
	}
	for f := range c.All() {
		if _, isGiven := values[f]; !isGiven && isSameAlias(f) && written[f.Root()] {
			values[f] = f.Before.WithValue(f.Before.Value.TrackAnchors())
		}
	}
	content, err := c.In(c.Before).Write(values)
	for _, f := range arriving {
		if err == nil {
			content, err = s.bringToFile(s.cache.Read(content), f)
		}
	}
	return s.cache.Read(content), err
}

// withSetter returns After's slot. It brings back a setter's comment, which people delete to keep an edit from a render.
func withSetter(f *diff.Field) diff.Slot {
	slot := f.After
	if unrender.HasSetter(slot) && !unrender.HasSetter(f.Before) {
		slot.Tail = slot.Entry.Tail()
	}
	return slot
}

// bringToFile puts a deleted or moved resource where After has it.
func (s *Set) bringToFile(pkg *model.Package, f *diff.Field) (*regraft.Package, error) {
	resource, home := f.After.Resource, f.After.Resource
	if moved := f.Before.Resource; moved != nil {
		resource = diff.PairRendered(moved.Package, pkg)(moved)
		without, err := pkg.Edit(map[*model.Resource]*yamldoc.Node{resource: nil})
		if err != nil {
			return nil, err
		}
		pkg = s.cache.Read(without)
	}
	file, toHome := pkg.File(home.Path), diff.PairRendered(pkg, home.Package)
	if !file.IsStructured() {
		return nil, &regraft.FileError{Path: home.Path, Err: fmt.Errorf("%s cannot go back, since the file is no longer YAML", home.Name)}
	}
	doc := resource.Doc
	if resource.List != nil {
		doc = yamldoc.NewDoc(resource.Written())
	}
	if home.List != nil {
		item := home.List.Value().Get("items").Entries()[home.ItemIndex].WithValue(resource.Written())
		for _, list := range file.Documents() {
			if list.Name == home.List.Name && list.Value().Entry("items") != nil {
				at := positionAmong(list.Items(), toHome, func(other *model.Resource) bool { return other.ItemIndex < home.ItemIndex })
				items := home.List.Value().Get("items").WithEntries(slices.Insert(slices.Clone(list.Value().Get("items").Items()), at, item))
				return pkg.Edit(map[*model.Resource]*yamldoc.Node{list: list.Value().Set(items, "items")})
			}
		}
		doc = home.Doc.WithRoot(home.Doc.Root.Set(home.Doc.Root.Get("items").WithEntries([]*yamldoc.Entry{item}), "items"))
	}
	var docs []*yamldoc.Doc
	for _, document := range file.Documents() {
		docs = append(docs, document.Doc)
	}
	at := positionAmong(file.Documents(), toHome, func(other *model.Resource) bool { return other.Path == home.Path && other.Index < home.Index })
	if file == nil {
		file = home.Package.File(home.Path)
	}
	content, err := file.YAML().WithDocs(slices.Insert(docs, at, doc)).Print()
	if err != nil {
		return nil, err
	}
	return pkg.Content.Edit(map[string]regraft.File{home.Path: {Content: content, Mode: file.Mode}})
}

// positionAmong returns the position after the last resource whose partner passes a test.
func positionAmong(resources []*model.Resource, pairing diff.Pairing, comesBefore func(*model.Resource) bool) int {
	for i, resource := range slices.Backward(resources) {
		if partner := pairing(resource); partner != nil && comesBefore(partner) {
			return i + 1
		}
	}
	return 0
}
