// Package diff compares two packages by resource and field, and ignores nothing unless it is asked to.
//
// [Compare] gives a tree of the places at which two packages differ. A [View] looks those places up in
// any other package, and can write to them there. Package model decides which resource and which list
// item is which, so a diff agrees with a merge.
package diff

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Options say what a comparison ignores, and how finely it divides. The zero Options ignore nothing.
type Options struct {
	// IgnoreLayout ignores comments, quotes, indentation, encoding and line ends.
	IgnoreLayout bool
	// IgnoreMarks ignores tracking marks, and IgnoreInKptfile those parts of a Kptfile's bookkeeping.
	IgnoreMarks bool
	// CompareUsageMark exempts from IgnoreMarks what kpt stamps on Config Connector resources.
	CompareUsageMark bool
	IgnoreInKptfile  model.Bookkeeping

	// Rendered says that functions turned one package into the other. A mapping that only one side has is then
	// divided into its fields, and of a List only the items are compared.
	Rendered bool
	// InPlace says that After comes from running functions over what is much like Before. An item whose name
	// they changed is then recognised by its position and its keys. With Rendered, a [View] always does that.
	InPlace bool
	// Strict never takes list items with different names or keys for the same item.
	Strict bool
	// Pairing says which resource is which. The default is [PairRendered] or [PairUpdated].
	Pairing Pairing
	// Skip, unless nil, names files that are not to be compared.
	Skip func(file string) bool
	// IsWhole, unless nil, reports whether two versions of a list are one value, and not to be divided.
	IsWhole func(before, after Slot, items *model.Alignment) bool
}

// Values returns the options that compare only what a merge does.
func Values() Options {
	return Options{IgnoreLayout: true, IgnoreMarks: true, IgnoreInKptfile: model.BookkeepingAt(regraft.KptfileName)}
}

// Rendered returns [Values] for a package and what functions made of it.
func Rendered() Options {
	options := Values()
	options.Rendered = true
	return options
}

// Comparison holds the differences between two packages. It is not safe for concurrent use.
type Comparison struct {
	Before, After *model.Package
	// Resources has a field for each resource that differs in a value, or is in another file.
	Resources []*Field
	// Files names the files whose bytes or modes differ, in order.
	Files   []string
	options Options
}

// Compare finds the differences between two packages. It parses only the files that differ.
func Compare(before, after *model.Package, options Options) *Comparison {
	c := &Comparison{Before: before, After: after, Files: DifferingFiles(before.Content, after.Content), options: options}
	if options.Skip != nil {
		c.Files = slices.DeleteFunc(c.Files, options.Skip)
	}
	if options.Pairing == nil {
		c.options.Pairing = c.pair(before, after)
	}
	c.pairResources(resourcesIn(c.Files, before, after, true))
	if !options.Rendered {
		c.addLists()
	}
	c.Resources = slices.DeleteFunc(c.Resources, func(f *Field) bool { return !f.isMoved() && f.Before.Value.Equal(f.After.Value) })
	parallel.Compute(len(c.Resources), func(i int) { c.divide(c.Resources[i]) })
	return c
}

func (c *Comparison) pairResources(olds, news []*model.Resource) {
	paired := map[*model.Resource]bool{}
	for _, old := range olds {
		partner := c.options.Pairing(old)
		paired[partner] = true
		c.Resources = append(c.Resources, &Field{Before: c.slotOf(old), After: c.slotOf(partner)})
	}
	for _, added := range news {
		if !paired[added] {
			c.Resources = append(c.Resources, &Field{After: c.slotOf(added)})
		}
	}
}

// addLists compares what a List has besides its items. A List that only one side has stands for its new items.
func (c *Comparison) addLists() {
	olds, news := resourcesIn(c.Files, c.Before, c.After, false)
	isPaired := map[*model.Resource]bool{}
	var lists []*Field
	for _, old := range olds {
		if old.Items() == nil {
			continue
		}
		list := &Field{Before: c.slotOf(old)}
		if partner := c.options.Pairing(old); partner != nil && partner.Items() != nil {
			list.After, isPaired[old], isPaired[partner] = c.slotOf(partner), true, true
			list.Before.Value, list.After.Value = list.Before.Value.Delete("items"), list.After.Value.Delete("items")
		}
		lists = append(lists, list)
	}
	for _, added := range news {
		if added.Items() != nil && !isPaired[added] {
			lists = append(lists, &Field{After: c.slotOf(added)})
		}
	}
	c.Resources = append(slices.DeleteFunc(c.Resources, func(f *Field) bool {
		item := cmp.Or(f.Before.Resource, f.After.Resource)
		return item.List != nil && !isPaired[item.List] && (f.Before.Resource == nil || f.After.Resource == nil)
	}), lists...)
}

// Outline returns every place in some resources of a package, as a comparison that has no After.
func Outline(pkg *model.Package, resources []*model.Resource, options Options) *Comparison {
	c := &Comparison{Before: pkg, After: model.Read(nil), options: options}
	var outline func(f *Field)
	outline = func(f *Field) {
		if f.Before.Value.Is(yamldoc.Mapping) {
			f.children = f.pairKeys()
		} else if f.Before.Value.Is(yamldoc.Sequence) {
			f.children = c.pairItems(f, f.alignItems(f.Before, Slot{}))
		}
		for _, child := range f.children {
			outline(child)
		}
	}
	for _, resource := range resources {
		f := &Field{Before: c.slotOf(resource)}
		outline(f)
		c.Resources = append(c.Resources, f)
	}
	return c
}

// All yields each place that differs, and before it the places that hold it.
func (c *Comparison) All() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, resource := range c.Resources {
			if !resource.walk(yield) {
				return
			}
		}
	}
}

// Leaves returns the smallest places whose values differ.
func (c *Comparison) Leaves() (leaves []*Field) {
	for f := range c.All() {
		if len(f.children) == 0 && !f.Before.Value.Equal(f.After.Value) {
			leaves = append(leaves, f)
		}
	}
	return leaves
}

func (c *Comparison) pair(a, b *model.Package) Pairing {
	if c.options.Rendered {
		return PairRendered(a, b)
	}
	return PairUpdated(a, b)
}

// slotOf returns the whole of a resource, less what is to be ignored.
func (c *Comparison) slotOf(r *model.Resource) Slot {
	if r == nil {
		return Slot{}
	}
	slot := Slot{Resource: r, Value: r.Written()}
	ignored := c.options.IgnoreInKptfile & (model.BookkeepingAt(r.Path) | model.PackageName)
	switch {
	case c.options.IgnoreMarks && c.options.CompareUsageMark && !r.IsKptfile():
		slot.Value = r.Marks.RestoreUsage(r.Value())
	case c.options.IgnoreMarks && (!r.IsKptfile() || ignored == model.BookkeepingAt(r.Path)):
		slot.Value = r.Value()
	case r.IsKptfile():
		slot.Value, _ = ignored.Take(slot.Value)
	}
	return slot
}

// divide gives a field those of its keys or items that differ, and so on below them.
func (c *Comparison) divide(f *Field) {
	before, after := f.Before.Value, f.After.Value
	isMappingOrNothing := func(n *yamldoc.Node) bool { return n == nil || n.IsEmpty() || n.Is(yamldoc.Mapping) }
	switch {
	case f.Reordered:
	case before.Is(yamldoc.Mapping) && after.Is(yamldoc.Mapping),
		c.options.Rendered && f.Parent != nil && !f.IsItem() && isMappingOrNothing(before) && isMappingOrNothing(after):
		f.children = f.pairKeys()
	case before.Is(yamldoc.Sequence) && after.Is(yamldoc.Sequence):
		items := f.alignItems(f.Before, f.After)
		if c.options.InPlace {
			items.JoinInPlace()
		}
		if c.options.IsWhole == nil || !c.options.IsWhole(f.Before, f.After, items) {
			f.children = c.pairItems(f, items)
		}
	}
	for _, child := range f.children {
		c.divide(child)
	}
}

// pairKeys returns the keys of a mapping whose values differ.
func (f *Field) pairKeys() (children []*Field) {
	before, after := f.Before.Value.Fields(), f.After.Value.Fields()
	add := func(key string, i, j int) {
		if old, next := f.Before.child(i), f.After.child(j); !old.Value.Equal(next.Value) {
			children = append(children, &Field{Parent: f, Before: old, After: next, place: f.place.Field(key, f.After.Value, f.Before.Value)})
		}
	}
	inBefore, inAfter := model.IndexFields(before), model.IndexFields(after)
	for i, entry := range before {
		add(entry.Key, i, inAfter.Of(entry.Key))
	}
	for j, entry := range after {
		if inBefore.Of(entry.Key) < 0 {
			add(entry.Key, -1, j)
		}
	}
	return children
}

// pairItems returns the items of a list that differ, and then a change of their order.
func (c *Comparison) pairItems(f *Field, items *model.Alignment) (children []*Field) {
	add := func(label string, i, j int) {
		if old, next := f.Before.child(i), f.After.child(j); !old.Value.Equal(next.Value) {
			children = append(children, &Field{Parent: f, Before: old, After: next, place: f.place.Item(label, f.After.Value, f.Before.Value)})
		}
	}
	var order []int
	paired := make([]bool, len(items.Source))
	for i := range items.Partner {
		j := c.partnerOf(items, i)
		if j < 0 {
			add(items.OldLabel(i), i, j)
			continue
		}
		add(items.NewLabel(j), i, j)
		order, paired[j] = append(order, j), true
	}
	for j := range paired {
		if !paired[j] {
			add(items.NewLabel(j), -1, j)
		}
	}
	if !slices.IsSorted(order) {
		children = append(children, &Field{Parent: f, Before: f.Before, After: f.After, Reordered: true, place: f.place})
	}
	return children
}

func (c *Comparison) partnerOf(items *model.Alignment, i int) int {
	j := items.Partner[i]
	if j >= 0 && c.options.Strict && items.OldLabel(i) != items.NewLabel(j) && (!isIndex(items.OldLabel(i)) || !isIndex(items.NewLabel(j))) {
		return -1
	}
	return j
}

// DifferingFiles names, in order, the files whose bytes or modes differ.
func DifferingFiles(a, b *regraft.Package) []string {
	if a == b {
		return nil
	}
	differing := map[string]bool{}
	for _, sides := range [][2]*regraft.Package{{a, b}, {b, a}} {
		for name, file := range sides[0].All() {
			if other, ok := sides[1].File(name); !ok || other != file {
				differing[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differing))
}

// resourcesIn returns each side's resources in those of the files that both sides can parse.
func resourcesIn(files []string, a, b *model.Package, listItems bool) (inA, inB []*model.Resource) {
	parallel.Compute(len(files), func(i int) { _, _ = a.File(files[i]), b.File(files[i]) })
	for _, name := range files {
		if fileA, fileB := a.File(name), b.File(name); fileA.IsStructured() && fileB.IsStructured() {
			inA, inB = append(inA, resourcesOf(fileA, listItems)...), append(inB, resourcesOf(fileB, listItems)...)
		}
	}
	return inA, inB
}

func resourcesOf(file *model.File, listItems bool) []*model.Resource {
	if listItems {
		return file.Resources()
	}
	return file.Documents()
}
