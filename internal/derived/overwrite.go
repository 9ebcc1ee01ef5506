package derived

import (
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Overwrite is an edit that a function changed. Its Local is the edit, its Upstream what the
// function made of that, and its Line the edit's before the function ran.
type Overwrite struct {
	regraft.Conflict

	before, after *document
	change
}

// change is one value that differs between two states of a resource.
type change struct {
	path regraft.FieldPath
	// key is that of the value, or of the list that it is an item of.
	key      string
	old, new *yamldoc.Node
	// entry holds old, or else would.
	entry *yamldoc.Entry
	// others are the values at this place in the packages that are known to be unedited, and
	// added says that none of these has what holds it.
	others []*yamldoc.Node
	added  bool
}

// Overwrites returns the values that differ between a package before and after functions ran,
// but for those that one of the unedited packages has too. The first of these gives each its Base.
// Writes is the trace of the functions, and gives each its Step and Input.
func Overwrites(before, after *regraft.Package, writes []regraft.Write, unedited ...*regraft.Package) []Overwrite {
	changed := documents(before, differing(before, after))
	if len(changed) == 0 {
		return nil
	}
	results := pair(changed, documents(after, differing(before, after)))
	counterparts := mapEach(unedited, func(pkg *regraft.Package) map[*document]*document {
		return pair(changed, documents(pkg, likelyFiles(pkg, before, after)))
	})
	blame := newBlame(writes)
	var found []Overwrite
	for _, doc := range changed {
		others := mapEach(counterparts, func(pairs map[*document]*document) *yamldoc.Node { return pairs[doc].node() })
		walk(change{old: doc.value, new: results[doc].node(), others: others}, func(c change) bool {
			if !explained(c.old, c.others...) {
				found = append(found, newOverwrite(doc, results[doc], c, blame))
			}
			return false
		})
	}
	return found
}

// likelyFiles rules out the files of pkg that cannot hold a resource that the functions changed.
func likelyFiles(pkg, before, after *regraft.Package) func(name string) bool {
	moved, changed := differing(pkg, before), differing(before, after)
	return func(name string) bool { return changed(name) || moved(name) }
}

func newOverwrite(before, after *document, c change, blame blame) Overwrite {
	o := Overwrite{before: before, after: after, change: c}
	o.Kind, o.Kept = regraft.Overwritten, regraft.Local
	o.Location = regraft.Location{File: before.file.Path, Line: before.doc().Line(c.entry), Resource: before.id, Path: c.path}
	traced := o.Location
	if after != nil {
		traced.File, traced.Resource = after.file.Path, after.id
		if c.path != "metadata.name" && c.path != "metadata.namespace" {
			o.Resource = after.id
		}
	}
	o.Step, o.Input = blame.of(traced)

	secret := before.id.Kind == "Secret" && !strings.HasPrefix(string(c.path), "metadata.labels") && c.path != "metadata.name" && c.path != "metadata.namespace"
	show := func(n *yamldoc.Node) regraft.Value {
		if n == nil {
			return regraft.Value{}
		}
		return regraft.Value{Text: n.String(), Present: true, Secret: secret}
	}
	o.Local, o.Upstream = show(c.old), show(c.new)
	if len(c.others) > 0 {
		o.Base = show(c.others[0])
	}
	// What the function yields depends on the package's inputs, so the ID goes by the input's name.
	o.Subject = krm.Subject("", before.identity, c.path)
	o.ID = krm.ConflictID(o.Subject, o.Kind, o.Input)
	return o
}

// Restore returns the package that the functions made, with the given edits put back.
func Restore(after *regraft.Package, edits []Overwrite) (*regraft.Package, error) {
	paths := map[*document]map[regraft.FieldPath]bool{}
	var firsts []Overwrite
	for _, o := range edits {
		if paths[o.before] == nil {
			paths[o.before], firsts = map[regraft.FieldPath]bool{}, append(firsts, o)
		}
		paths[o.before][o.path] = true
	}
	editor := newEditor(after)
	for _, o := range firsts {
		if o.after == nil {
			editor.add(o.before)
			continue
		}
		editor.set(o.after, walk(change{old: o.before.value, new: o.after.value}, func(c change) bool { return paths[o.before][c.path] }))
	}
	return editor.result()
}

// walk visits the smallest values that differ, and returns the new value with those undone for
// which undo says so.
func walk(c change, undo func(change) bool) *yamldoc.Node {
	switch {
	case c.old.Equal(c.new):
	case c.old.Is(yamldoc.Mapping) && c.new.Is(yamldoc.Mapping):
		return walkFields(c, undo)
	case c.old.Is(yamldoc.Sequence) && c.new.Is(yamldoc.Sequence):
		return walkItems(c, undo)
	case undo(c):
		return c.old
	}
	return c.new
}

// inside returns the change of something that c holds.
func (c change) inside(path regraft.FieldPath, key string, entry *yamldoc.Entry) change {
	if entry == nil {
		entry = c.entry
	}
	return change{path: path, key: key, entry: entry, added: !slices.ContainsFunc(c.others, func(n *yamldoc.Node) bool { return n != nil })}
}

func walkFields(c change, undo func(change) bool) *yamldoc.Node {
	entries := map[string]*yamldoc.Entry{}
	for _, entry := range c.old.Fields() {
		entries[entry.Key] = entry
	}
	result, old, updated, others := c.new, fieldsOf(c.old), fieldsOf(c.new), mapEach(c.others, fieldsOf)
	for _, key := range keysOf(c.old, c.new) {
		field := c.inside(c.path.Key(key), key, entries[key])
		field.old, field.new = old(key), updated(key)
		field.others = mapEach(others, func(other fields) *yamldoc.Node { return other(key) })
		switch value := walk(field, undo); value {
		case field.new:
		case nil:
			result = result.Delete(key)
		default:
			result = result.Set(value, key)
		}
	}
	return result
}

func walkItems(c change, undo func(change) bool) *yamldoc.Node {
	old, updated, others := listOf(c.old), listOf(c.new), mapEach(c.others, listOf)
	name := func(l list, i int) regraft.FieldPath {
		if l.byName != nil {
			return c.path.Item("name=" + l.item(i).Text("name"))
		}
		return c.path.Item(strconv.Itoa(i))
	}
	othersAt := mapEach(others, func(other list) func(int) *yamldoc.Node {
		positions := align(old, other)
		return func(i int) *yamldoc.Node { return other.item(positions[i]) }
	})
	// Each slot holds an item of the new list, and then any that are put back after it.
	slots, kept, last := make([][]*yamldoc.Entry, len(updated.items)+1), map[int]bool{}, 0
	for i, position := range align(old, updated) {
		item := c.inside(name(old, i), c.key, old.items[i])
		item.old, item.new = old.item(i), updated.item(position)
		item.others = mapEach(othersAt, func(at func(int) *yamldoc.Node) *yamldoc.Node { return at(i) })
		switch value := walk(item, undo); {
		case position >= 0:
			kept[position], last = true, position+1
			slots[last] = append(slots[last], updated.items[position].WithValue(value))
		case value != nil:
			slots[last] = append(slots[last], old.items[i])
		}
	}
	for i, entry := range updated.items {
		if kept[i] {
			continue
		}
		item := c.inside(name(updated, i), c.key, nil)
		item.new = entry.Value
		item.others = mapEach(others, func(other list) *yamldoc.Node { return other.item(other.find(entry.Value, i)) })
		if walk(item, undo) != nil {
			slots[i+1] = append(slots[i+1], entry)
		}
	}
	return c.new.WithEntries(slices.Concat(slots...))
}
