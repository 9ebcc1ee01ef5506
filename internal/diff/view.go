package diff

import (
	"cmp"
	"slices"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// View finds the fields of a [Comparison] in one package.
type View struct {
	Package    *model.Package
	comparison *Comparison
	// fromBefore and fromAfter lead to the package's resources. Either may be nil.
	fromBefore, fromAfter Pairing
	slots                 map[*Field]Slot
	// labels has the package's version of each list whose items were named.
	labels map[*Field]*model.Alignment
}

// In returns the view of a package, which may be one of the two that were compared.
func (c *Comparison) In(pkg *model.Package) *View {
	return c.InPaired(pkg, c.pair(c.Before, pkg), c.pair(c.After, pkg))
}

// InPaired is [Comparison.In] for a caller that knows how to get from the resources of Before or of
// After to those of the package. Either pairing may be nil.
func (c *Comparison) InPaired(pkg *model.Package, fromBefore, fromAfter Pairing) *View {
	return &View{Package: pkg, comparison: c, fromBefore: fromBefore, fromAfter: fromAfter, slots: map[*Field]Slot{}, labels: map[*Field]*model.Alignment{}}
}

// Value returns the package's value at a field, or nil.
func (v *View) Value(f *Field) *yamldoc.Node { return v.Slot(f).Value }

// Slot returns what the package has at a field.
func (v *View) Slot(f *Field) Slot {
	switch {
	case v.Package == v.comparison.Before:
		return f.Before
	case v.Package == v.comparison.After:
		return f.After
	case f.Reordered:
		return v.Slot(f.Parent)
	}
	if _, known := v.slots[f]; !known {
		v.find(f)
	}
	return v.slots[f]
}

// Location returns a field's place in the package. Its line is that of the nearest entry that is there.
func (v *View) Location(f *Field) regraft.Location {
	found := v.Slot(f).Resource
	named := cmp.Or(found, f.After.Resource, f.Before.Resource)
	location := regraft.Location{File: named.Path, Resource: named.Name, Path: v.path(f)}
	if found == nil {
		return location
	}
	var entry *yamldoc.Entry
	// The entries inside an alias stand at its anchor.
	for at := f; at != nil; at = at.Parent {
		if slot := v.Slot(at); entry == nil || slot.Value.Alias() != "" {
			entry = slot.Entry
		}
	}
	if entry == nil && found.List != nil {
		entry = found.Doc.Root.Get("items").Entries()[found.ItemIndex]
	}
	location.Line = found.Doc.Line(entry)
	return location
}

// Subject is [Field.Subject], by the names that this package has for the resource and for list items.
func (v *View) Subject(f *Field) string {
	return cmp.Or(v.Slot(f).Resource, f.After.Resource, f.Before.Resource).Subject(v.path(f))
}

func (v *View) path(f *Field) regraft.FieldPath {
	switch {
	case f.Parent == nil || v.Package == v.comparison.After:
		return f.Path()
	case f.Reordered:
		return v.path(f.Parent)
	case !f.IsItem():
		return v.path(f.Parent).Key(f.Key())
	case v.Value(f) == nil:
		return v.path(f.Parent).Item(f.place.Label)
	}
	if v.labels[f.Parent] == nil {
		v.labels[f.Parent] = f.Parent.alignItems(v.Slot(f.Parent), Slot{})
	}
	return v.path(f.Parent).Item(v.labels[f.Parent].OldLabel(v.Slot(f).Index))
}

// find looks up a field together with its siblings, so that each list is aligned once.
func (v *View) find(f *Field) {
	if f.Parent == nil {
		var partner *model.Resource
		if f.Before.Resource != nil && v.fromBefore != nil {
			partner = v.fromBefore(f.Before.Resource)
		} else if v.fromAfter != nil {
			partner = v.fromAfter(f.After.Resource)
		}
		v.slots[f] = v.comparison.slotOf(partner)
		return
	}
	holder := v.Slot(f.Parent)
	index := model.IndexFields(holder.Value.Fields())
	positionOf := func(sibling *Field) int { return index.Of(sibling.place.Key) }
	if f.IsItem() {
		positionOf = v.itemPositions(f.Parent, holder)
	}
	for _, sibling := range f.Parent.children {
		if !sibling.Reordered {
			v.slots[sibling] = holder.child(positionOf(sibling))
		}
	}
}

// itemPositions returns a function that finds the items of a list in this package's version of the list.
func (v *View) itemPositions(list *Field, own Slot) func(item *Field) int {
	switch {
	case !own.Value.Is(yamldoc.Sequence):
		return func(*Field) int { return -1 }
	case own.Value.Equal(list.Before.Value):
		return func(item *Field) int { return item.Before.Index }
	case own.Value.Equal(list.After.Value):
		return func(item *Field) int { return item.After.Index }
	}
	fromBefore := sync.OnceValue(func() *model.Alignment { return v.alignItems(list, list.Before, own) })
	fromAfter := sync.OnceValue(func() *model.Alignment { return v.alignItems(list, list.After, own) })
	return func(item *Field) int {
		if item.Before.Value != nil && (v.fromBefore != nil || item.After.Value == nil) {
			return v.comparison.partnerOf(fromBefore(), item.Before.Index)
		}
		position := v.comparison.partnerOf(fromAfter(), item.After.Index)
		if position >= 0 && v.fromBefore != nil && fromBefore().Source[position] >= 0 {
			return -1 // it is the counterpart of another item
		}
		return position
	}
}

func (v *View) alignItems(list *Field, side, own Slot) *model.Alignment {
	items := list.alignItems(side, own)
	if options := v.comparison.options; options.InPlace || options.Rendered {
		items.JoinInPlace()
	}
	return items
}

// Write returns the package with other values at some fields. A slot without a value removes the
// field. The comparison must ignore all that [Values] does, since that is put back as it was.
func (v *View) Write(values map[*Field]Slot) (*regraft.Package, error) {
	w := writer{view: v, values: values, touched: map[*Field]bool{}}
	for f := range values {
		for ; f != nil && !w.touched[f]; f = f.Parent {
			w.touched[f] = true
		}
	}
	edited := map[*model.Resource]*yamldoc.Node{}
	var added []*model.Resource
	for _, f := range v.comparison.Resources {
		if !w.touched[f] {
			continue
		}
		if own := v.Slot(f).Resource; own != nil {
			edited[own] = refreshAliases(w.rebuild(f).Value)
		} else if values[f].Value != nil {
			added = append(added, values[f].Resource)
		}
	}
	return v.Package.Edit(edited, added...)
}

// Copy returns the package with the values that another view has at some fields.
func (v *View) Copy(from *View, fields []*Field) (*regraft.Package, error) {
	values := make(map[*Field]Slot, len(fields))
	for _, f := range fields {
		values[f] = from.Slot(f)
	}
	return v.Write(values)
}

// refreshAliases lets the aliases that a caller wrote with [yamldoc.Node.TrackAnchors] follow their anchors.
func refreshAliases(root *yamldoc.Node) *yamldoc.Node {
	if root == nil || !root.HasAliases() {
		return root
	}
	return root.RefreshAliases(func(alias string) string { return alias })
}

type writer struct {
	view   *View
	values map[*Field]Slot
	// touched holds the fields that get a value, and those around them.
	touched map[*Field]bool
}

// rebuild returns what the package is to have at a touched field.
func (w writer) rebuild(f *Field) Slot {
	if slot, isGiven := w.values[f]; isGiven {
		return slot
	}
	own := w.view.Slot(f)
	// A side that has the collection lends it its kind and spelling, if the package has none.
	shape := f.Before
	if shape.Value == nil || shape.Value.IsEmpty() && f.After.Value != nil {
		shape = f.After
	}
	if own.Value.Is(shape.Value.Kind) && !own.Value.IsEmpty() {
		shape = own
	}
	var entries []*yamldoc.Entry
	if own.Value.Is(shape.Value.Kind) {
		entries = own.Value.Entries()
	}
	entries = w.rebuildEntries(f, entries)
	if len(entries) > 0 {
		return shape.WithValue(shape.Value.WithEntries(entries))
	}
	// A collection that is left empty becomes nothing, as a side spells that.
	for _, side := range []Slot{f.Before, f.After} {
		if f.Parent != nil && !f.IsItem() && (side.Value == nil || side.Value.IsEmpty()) {
			return side
		}
	}
	if own.Value == nil {
		return own
	}
	return own.WithValue(own.Value.WithEntries(nil))
}

func (w writer) rebuildEntries(f *Field, entries []*yamldoc.Entry) []*yamldoc.Entry {
	entries = slices.Clone(entries)
	var arriving []Slot
	var order *yamldoc.Node
	for _, child := range f.children {
		if !w.touched[child] {
			continue
		}
		switch own, next := w.view.Slot(child), w.rebuild(child); {
		case child.Reordered:
			order = next.Value
		case own.Value != nil && next.Value != nil:
			entries[own.Index] = own.Entry.WithValue(next.Value)
			if next.Tail != "" {
				entries[own.Index] = entries[own.Index].WithTail(next.Tail)
			}
		case own.Value != nil:
			entries[own.Index] = nil
		case next.Value != nil:
			arriving = append(arriving, next)
		}
	}
	entries = slices.DeleteFunc(entries, func(entry *yamldoc.Entry) bool { return entry == nil })
	slices.SortStableFunc(arriving, func(a, b Slot) int { return a.Index - b.Index })
	// An insertion moves only what stands below it, so the entries are fed in just ahead of the insertions.
	staying, entries := entries, make([]*yamldoc.Entry, 0, len(entries)+len(arriving))
	for _, slot := range arriving {
		ahead := min(max(slot.Index-len(entries), 0), len(staying))
		entries, staying = append(entries, staying[:ahead]...), staying[ahead:]
		entries = slices.Insert(entries, min(slot.Index, len(entries)), slot.Entry.WithValue(slot.Value))
	}
	entries = append(entries, staying...)
	if order.Is(yamldoc.Sequence) {
		sortLike(f, entries, order)
	}
	return entries
}

// sortLike gives the items that are also in another version of the list the order that they have there.
func sortLike(list *Field, entries []*yamldoc.Entry, order *yamldoc.Node) {
	items := list.alignItems(Slot{Value: order.WithEntries(slices.Clone(entries))}, Slot{Value: order})
	var sorted []*yamldoc.Entry
	for _, i := range items.Source {
		if i >= 0 {
			sorted = append(sorted, entries[i])
		}
	}
	for i, partner := range items.Partner {
		if partner >= 0 {
			entries[i], sorted = sorted[0], sorted[1:]
		}
	}
}
