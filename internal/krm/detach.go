package krm

import (
	"slices"

	"github.com/regraft/regraft/internal/yamldoc"
)

// Detached is an entry that was taken out of a tree, with what is needed to put the entry back.
type Detached struct {
	// places holds the entry of each key on the path. The last is the detached one.
	places []pathEntry
}

type pathEntry struct {
	entry *yamldoc.Entry
	// before holds the entries that preceded it.
	before []*yamldoc.Entry
	// following holds the entries after it that were taken with it.
	following []*yamldoc.Entry
}

// Detach returns the tree without the key at the end of path, and without the mappings below the
// root that this empties. If there is no such key, the Detached is nil.
func Detach(root *yamldoc.Node, path ...string) (*yamldoc.Node, *Detached) {
	return DetachRun(root, 1, path...)
}

// DetachRun is [Detach] for count neighbouring keys, of which path leads to the first.
func DetachRun(root *yamldoc.Node, count int, path ...string) (*yamldoc.Node, *Detached) {
	i := root.Index(path[0])
	if i < 0 {
		return root, nil
	}
	here, rest := pathEntry{entry: root.Entries()[i], before: root.Entries()[:i]}, &Detached{}
	if len(path) > 1 {
		var value *yamldoc.Node
		if value, rest = DetachRun(here.entry.Value, count, path[1:]...); rest == nil {
			return root, nil
		}
		if !value.IsEmpty() {
			return root.Replace(i, here.entry.WithValue(value)), &Detached{append([]pathEntry{here}, rest.places...)}
		}
	} else if count > 1 {
		entries := root.Fields()
		here.following, root = entries[i+1:i+count], root.WithEntries(slices.Concat(entries[:i+1], entries[i+count:]))
	}
	root, here.entry = root.Cut(i)
	return root, &Detached{append([]pathEntry{here}, rest.places...)}
}

// Value returns the value that was detached.
func (d *Detached) Value() *yamldoc.Node {
	if d == nil {
		return nil
	}
	return d.places[len(d.places)-1].entry.Value
}

// WithValue returns the detached entry with another value.
func (d *Detached) WithValue(value *yamldoc.Node) *Detached {
	places := slices.Clone(d.places)
	last := &places[len(places)-1]
	last.entry = last.entry.WithValue(value)
	return &Detached{places}
}

// Restore puts the entry into a tree, after the nearest of its old predecessors that is there.
func (d *Detached) Restore(root *yamldoc.Node) *yamldoc.Node {
	if d == nil {
		return root
	}
	return restore(root, d.places)
}

func restore(mapping *yamldoc.Node, places []pathEntry) *yamldoc.Node {
	if !mapping.Is(yamldoc.Mapping) {
		return mapping
	}
	here := places[0]
	entry, i := here.entry, mapping.Index(here.entry.Key)
	if len(places) > 1 {
		inner := entry.Value.WithEntries(nil)
		if i >= 0 {
			if entry = mapping.Entries()[i]; !entry.Value.IsEmpty() {
				inner = entry.Value
			}
		}
		entry = entry.WithValue(restore(inner, places[1:]))
	}
	if i >= 0 {
		return withFollowing(mapping.Replace(i, entry), i, here.following)
	}
	for _, predecessor := range slices.Backward(here.before) {
		if i = mapping.Index(predecessor.Key); i >= 0 {
			break
		}
	}
	return withFollowing(mapping.Insert(i+1, entry), i+1, here.following)
}

// withFollowing puts entries after position i. One whose key the mapping has takes that key's place.
func withFollowing(mapping *yamldoc.Node, i int, following []*yamldoc.Entry) *yamldoc.Node {
	if len(following) == 0 {
		return mapping
	}
	entries := slices.Clone(mapping.Fields())
	var arriving []*yamldoc.Entry
	for _, entry := range following {
		if at := mapping.Index(entry.Key); at >= 0 {
			entries[at] = entry
		} else {
			arriving = append(arriving, entry)
		}
	}
	return mapping.WithEntries(slices.Insert(entries, i+1, arriving...))
}
