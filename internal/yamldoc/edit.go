package yamldoc

import (
	"slices"
	"strings"
)

// NewMapping returns a block mapping of the given entries.
func NewMapping(entries ...*Entry) *Node {
	return (&Node{Kind: Mapping, entries: entries}).computeHash()
}

// NewSequence returns a block sequence of the given values.
func NewSequence(items ...*Node) *Node {
	sequence := &Node{Kind: Sequence, block: blockLayout{compact: true}}
	for _, item := range items {
		sequence.entries = append(sequence.entries, NewEntry("", item))
	}
	return sequence.computeHash()
}

// NewEntry returns an entry for a mapping or, with any key, for a sequence.
func NewEntry(key string, value *Node) *Entry { return &Entry{Key: key, Value: value} }

// WithValue returns the entry with another value, and its own key and comments.
func (e *Entry) WithValue(value *Node) *Entry {
	if value == e.Value {
		return e
	}
	edited := *e
	edited.Value = value
	// The old value stood on a line below its key. If the new value cannot, the gap's comments move above the key.
	if strings.Contains(e.gap, "\n") && (value.IsBlock() != e.Value.IsBlock() || value.IsEmpty() || value.scalar.quoting.isBlock()) {
		for line := range strings.Lines(e.gap) {
			if comment := strings.TrimSpace(line); comment != "" {
				edited.head += e.indent + comment + "\n"
			}
		}
		edited.gap = " "
	}
	return &edited
}

// WithKeyOf returns the entry with the key of another, and its own value and comments.
func (e *Entry) WithKeyOf(other *Entry) *Entry {
	edited := *e
	edited.Key, edited.keyText, edited.keyAnchor = other.Key, other.keyText, ""
	return &edited
}

// WithEntries returns the collection with other entries, which may come from any file.
func (n *Node) WithEntries(entries []*Entry) *Node {
	if slices.Equal(entries, n.Entries()) {
		return n
	}
	if n.flow != nil {
		entries = n.placeInFlow(entries)
	}
	edited := *n
	edited.setEntries(entries)
	return edited.computeHash()
}

// setEntries edits a copy of a collection in place.
func (n *Node) setEntries(entries []*Entry) {
	n.entries, n.lazy, n.source.text = entries, nil, ""
	n.keys = newKeyIndex(n)
}

// placeInFlow sets the spacing of new entries, and of entries that moved to or from the first position.
func (n *Node) placeInFlow(entries []*Entry) []*Entry {
	first, later := flowPlace{}, flowPlace{space: " "}
	if n.Len() > 0 {
		first = n.Entries()[0].place
		if last := n.Entries()[n.Len()-1].place; n.Len() > 1 || last.ownLine {
			later = last
		} else if n.Kind == Mapping && n.Entries()[0].gap == "" {
			later = flowPlace{}
		}
	}
	placed := slices.Clone(entries)
	for i, entry := range entries {
		place := later
		if i == 0 {
			place = first
		}
		own := entry.inFlow && entry.style == n.source.style && n.Len() > 0
		if own && (entry.place == place || i > 0 && entry.place != first || entry.head != "") {
			continue
		}
		moved := *entry
		moved.place = place
		if !own && n.Len() > 0 && !strings.Contains(n.Entries()[0].gap, "\n") {
			moved.gap = n.Entries()[0].gap
		}
		if place.ownLine {
			moved.head, moved.indent = shiftLines(entry.head, entry.indent, place.space), place.space
		} else if !own {
			moved.head, moved.tail = "", "" // a comment would swallow the rest of the line
		}
		placed[i] = &moved
	}
	return placed
}

// Set returns the tree with value at a path of keys. Mappings on the way are made as needed, and
// a new key goes last.
func (n *Node) Set(value *Node, path ...string) *Node {
	if len(path) == 0 {
		return value
	}
	if !n.Is(Mapping) || n.IsEmpty() {
		n = NewMapping()
	}
	i := n.Index(path[0])
	if i < 0 {
		return n.Insert(n.Len(), NewEntry(path[0], (*Node)(nil).Set(value, path[1:]...)))
	}
	entry := n.Entries()[i]
	if len(path) == 1 && entry.Value.Equal(value) {
		return n
	}
	return n.Replace(i, entry.WithValue(entry.Value.Set(value, path[1:]...)))
}

// Delete returns the tree without the key at the end of path. A mapping that this empties stays, as {}.
func (n *Node) Delete(path ...string) *Node {
	i := n.Index(path[0])
	switch {
	case i < 0:
		return n
	case len(path) > 1:
		return n.Replace(i, n.Entries()[i].WithValue(n.Entries()[i].Value.Delete(path[1:]...)))
	}
	return n.WithEntries(slices.Delete(slices.Clone(n.Entries()), i, i+1))
}

// Cut returns the collection without the entry at position i, and that entry. Comments that stand
// further right than the entry, directly above it or closing its value, stay in the collection: they
// may be about the entry before.
func (n *Node) Cut(i int) (*Node, *Entry) {
	cut, entries := *n.Entries()[i], slices.Delete(slices.Clone(n.Entries()), i, i+1)
	staying := ""
	for line := range strings.Lines(cut.head) {
		if isBlank(line) || leadingSpaces(line) <= len(cut.indent) {
			break
		}
		staying += line
	}
	cut.head = cut.head[len(staying):]
	if cut.Value.foot != "" && cut.Value.flow == nil && cut.Value.Alias() == "" {
		value := *cut.Value
		staying += value.foot
		value.foot, value.source.text = "", ""
		cut.Value = &value
	}
	if staying == "" || n.flow != nil {
		return n.WithEntries(entries), n.Entries()[i]
	}
	if i < len(entries) {
		next := *entries[i]
		next.head = staying + next.head
		entries[i], staying = &next, ""
	}
	rest := *n.WithEntries(entries)
	rest.foot = staying + rest.foot
	return &rest, &cut
}

// Insert returns the collection with one more entry, at position i.
func (n *Node) Insert(i int, entry *Entry) *Node {
	return n.WithEntries(slices.Concat(n.Entries()[:i], []*Entry{entry}, n.Entries()[i:]))
}

// Replace returns the collection with another entry at position i.
func (n *Node) Replace(i int, entry *Entry) *Node {
	entries := slices.Clone(n.Entries())
	entries[i] = entry
	return n.WithEntries(entries)
}
