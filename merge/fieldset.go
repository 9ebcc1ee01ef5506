package merge

import (
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// fieldSet names places below a value by their steps, such as "ports.[].nodePort". "" is the value itself.
type fieldSet []string

// below returns the part of the set that lies under a key or, for [listkeys.AnyItem], in each item.
func (f fieldSet) below(step string) (rest fieldSet) {
	for _, path := range f {
		if first, others, _ := strings.Cut(path, "."); first == step {
			rest = append(rest, others)
		}
	}
	return rest
}

// keys returns the first step of each path, once.
func (f fieldSet) keys() (keys []string) {
	for _, path := range f {
		if first, _, _ := strings.Cut(path, "."); !slices.Contains(keys, first) {
			keys = append(keys, first)
		}
	}
	return keys
}

// mayDiffer reports false if two values are sure to be equal at the places of the set. It allocates nothing.
func (f fieldSet) mayDiffer(a, b *yamldoc.Node) bool {
	return slices.ContainsFunc(f, func(path string) bool { return mayDifferAt(path, a, b) })
}

func mayDifferAt(path string, a, b *yamldoc.Node) bool {
	step, rest, _ := strings.Cut(path, ".")
	switch {
	case a == b || a != nil && b != nil && a.Hash() == b.Hash():
		return false
	case path == "":
		return true
	case step != listkeys.AnyItem:
		return mayDifferAt(rest, a.Get(step), b.Get(step))
	}
	return !slices.EqualFunc(a.Items(), b.Items(), func(x, y *yamldoc.Entry) bool {
		// Another item with the same value is a change: the other side's edit does not reach that item.
		return x.Value.Text("name") == y.Value.Text("name") && !mayDifferAt(rest, x.Value, y.Value)
	})
}

// pick returns the part of a value that is in the set, or nil if there is none.
func (f fieldSet) pick(value *yamldoc.Node) *yamldoc.Node {
	if value == nil || slices.Contains(f, "") {
		return value
	}
	var fields []*yamldoc.Entry
	for _, entry := range value.Fields() {
		if rest := f.below(entry.Key); rest != nil {
			if part := rest.pick(entry.Value); part != nil {
				fields = append(fields, entry.WithValue(part))
			}
		}
	}
	var items []*yamldoc.Node
	for _, item := range value.Items() {
		if part := f.below(listkeys.AnyItem).pick(item.Value); part != nil {
			items = append(items, part)
		}
	}
	switch {
	case fields != nil:
		return yamldoc.NewMapping(fields...)
	case items != nil:
		return yamldoc.NewSequence(items...)
	}
	return nil
}

func (f fieldSet) pickEach(v nodes) nodes {
	return nodes{f.pick(v.base), f.pick(v.upstream), f.pick(v.local)}
}

// copyFrom returns value with what source has, or lacks, at the places of the set.
func (f fieldSet) copyFrom(source, value *yamldoc.Node) *yamldoc.Node {
	switch {
	case slices.Contains(f, ""):
		return source
	case value.Is(yamldoc.Sequence):
		items := slices.Clone(value.Entries())
		for j, i := range model.AlignItems(nil, nil, source, value).Source {
			items[j] = items[j].WithValue(f.below(listkeys.AnyItem).copyFrom(at(source.Items(), i).Node(), items[j].Value))
		}
		return value.WithEntries(items)
	case value == nil && source.Is(yamldoc.Mapping):
		return f.pick(source)
	case !value.Is(yamldoc.Mapping):
		return value
	}
	for _, key := range f.keys() {
		old := value.Entry(key).Node()
		switch copied := f.below(key).copyFrom(source.Entry(key).Node(), old); {
		case copied == nil, copied.IsEmpty() && !old.IsEmpty() && source.Entry(key) == nil:
			value = value.Delete(key)
		case old != nil:
			value = value.Set(copied, key)
		default:
			_, entry := krm.Detach(source, key) // which remembers the key's neighbours
			value = entry.WithValue(copied).Restore(value)
		}
	}
	return value
}
