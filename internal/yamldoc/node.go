// Package yamldoc holds YAML and JSON as immutable trees that remember their spelling.
//
// A scanner walks the text, and hands every byte to a node or an entry. In ordinary YAML it sees for itself
// what comes next; in any other text it follows the tree that go-yaml made. So an unchanged tree prints as it was read, an edited one
// differs only where it was edited, and nodes of several files can be put into one tree: they keep
// their comments and take the indentation of the file that they move to. What is printed is parsed again and
// compared with the tree, so a wrong value cannot be written.
package yamldoc

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
)

// Kind is the shape of a [Node].
type Kind uint8

// The kinds of node. An alias has the kind and the value of what it refers to.
const (
	Scalar Kind = iota
	Mapping
	Sequence
)

// The tags of scalars that need telling apart.
const (
	tagString    = "!!str"
	tagNull      = "!!null"
	tagBool      = "!!bool"
	tagFloat     = "!!float"
	tagTimestamp = "!!timestamp"
	tagMerge     = "!!merge"
)

// Node is a value with its spelling. Its fields must not be written to. A nil *Node is an absent
// value, and may be read like any other.
type Node struct {
	// Value is a scalar's text, after quotes and escapes.
	Value string
	Kind  Kind

	// These are derived from the value by computeHash.
	hasAliases  bool
	hasMergeKey bool // the mapping has the key "<<"
	hash        uint64
	size        int // nodes at and below this node, with aliases expanded

	entries []*Entry // nil while lazy is set; see [Node.Entries]
	lazy    *lazyEntries
	keys    *keyIndex // nil unless the node is a mapping of many keys
	tag     string    // a scalar's type, whether or not a tag is written

	// The other fields hold the spelling. Of scalar, block and flow, one applies to a node.
	source     source
	properties *properties
	scalar     scalarLayout
	block      blockLayout
	flow       *flowLayout // nil unless the node is a collection in flow style
	foot       string      // comment lines after a collection's last entry
}

// Entry is a key with its value, or an item. Its fields must not be written to.
type Entry struct {
	Key   string
	Value *Node

	style   *style // of the source document; nil for an entry made by code
	line    int    // from 0, in the document's body
	indent  string // one space for each column before the key or dash
	head    string // comment lines and blank lines above
	keyText string // the key and its colon, or the dash
	gap     string // between keyText and the value
	tail    string // the rest of the value's line: spaces and a comment

	inFlow      bool // the entry was read between brackets
	place       flowPlace
	beforeComma string
	keyAnchor   string

	parsed     *Entry          // the entry that the scanner made, which edited copies still point to
	mergedFrom *bySide[*Entry] // see [Entry.MergedFrom]
}

var hashSeed = maphash.MakeSeed()

// computeHash fills in hash, size and hasAliases. Every constructor calls it last.
func (n *Node) computeHash() *Node {
	n.size, n.hasAliases = 1, n.Alias() != ""
	if n.Kind == Scalar {
		kind, value := n.typedValue()
		if n.hash = maphash.String(hashSeed, value); kind != tagString {
			n.hash = mix(maphash.String(hashSeed, kind), n.hash)
		}
		return n
	}
	n.hash, n.keys, n.hasMergeKey = uint64(n.Kind), newKeyIndex(n), false
	for _, entry := range n.entries {
		n.size += entry.Value.size
		n.hasAliases = n.hasAliases || entry.Value.hasAliases
		if n.Kind == Mapping {
			n.hasMergeKey = n.hasMergeKey || entry.Key == "<<"
			n.hash += mix(maphash.String(hashSeed, entry.Key), entry.Value.hash) // a sum, since order means nothing
		} else {
			n.hash = mix(n.hash, entry.Value.hash)
		}
	}
	return n
}

func mix(a, b uint64) uint64 { return maphash.Comparable(hashSeed, [2]uint64{a, b}) }

// typedValue returns a scalar's type and value as Kubernetes reads them, which is by YAML 1.1.
func (n *Node) typedValue() (tag, value string) {
	switch {
	case n.tag == tagNull:
		return tagNull, ""
	case n.tag == tagBool, n.scalar.quoting == plain && n.props().tag == "" && isYAML11Bool(n.Value):
		return tagBool, strings.ToLower(n.Value)
	case n.tag == tagTimestamp, n.tag == tagMerge:
		return tagString, n.Value
	}
	return n.tag, n.Value
}

func isYAML11Bool(text string) bool {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "n", "N", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF":
		return true
	}
	return false
}

// Equal reports whether both have the same value, whatever their spelling and order of keys.
func (n *Node) Equal(other *Node) bool {
	switch {
	case n == other:
		return true
	case n == nil || other == nil || n.hash != other.hash || n.Kind != other.Kind || n.Len() != other.Len():
		return false
	case n.Kind == Scalar:
		tag, value := n.typedValue()
		otherTag, otherValue := other.typedValue()
		return tag == otherTag && value == otherValue
	case n.SameSource(other):
		return true
	}
	var byKey map[string]*Node
	others := other.Entries()
	for i, entry := range n.Entries() {
		partner := others[i].Value
		if others[i].Key != entry.Key {
			if byKey == nil {
				byKey = make(map[string]*Node, other.Len())
				for _, candidate := range others {
					byKey[candidate.Key] = candidate.Value
				}
			}
			partner = byKey[entry.Key]
		}
		if !entry.Value.Equal(partner) {
			return false
		}
	}
	return true
}

// SameSource reports whether both are collections that were read from the same text with the same
// value, so that not even a comment differs.
func (n *Node) SameSource(other *Node) bool {
	return n == other || n != nil && other != nil && n.source.text != "" && n.hash == other.hash &&
		n.source.text == other.source.text && n.props().text == other.props().text
}

// MayMention reports false if a word is surely nowhere in the node. It loads no entries.
func (n *Node) MayMention(word string) bool {
	return n != nil && (n.hasAliases || n.source.text == "" || strings.Contains(n.source.text, word))
}

// Hash is the same for equal nodes, within one process.
func (n *Node) Hash() uint64 { return n.hash }

// Is reports whether the node is present and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsString reports whether the node is a string.
func (n *Node) IsString() bool {
	if !n.Is(Scalar) {
		return false
	}
	tag, _ := n.typedValue()
	return tag == tagString
}

// IsTimestamp reports whether the node is a date without quotes, which counts as a string elsewhere in this package.
func (n *Node) IsTimestamp() bool { return n != nil && n.tag == tagTimestamp }

// IsEmpty reports whether the node is null, {} or [].
func (n *Node) IsEmpty() bool {
	return n != nil && n.Len() == 0 && (n.Kind != Scalar || n.tag == tagNull)
}

// IsBlock reports whether the node is a collection that is written one entry a line, with no brackets.
func (n *Node) IsBlock() bool { return n != nil && n.flow == nil && n.Len() > 0 }

// IsBlockScalar reports whether the node is a string whose lines stand below its key.
func (n *Node) IsBlockScalar() bool { return n != nil && n.scalar.quoting.isBlock() }

// Entries returns the keys of a mapping or the items of a sequence. The slice must not be written to.
func (n *Node) Entries() []*Entry {
	switch {
	case n == nil:
		return nil
	case n.lazy != nil:
		return n.lazy.load()
	}
	return n.entries
}

// Len returns the number of entries, without loading the node.
func (n *Node) Len() int {
	switch {
	case n == nil:
		return 0
	case n.lazy != nil:
		return n.lazy.count
	}
	return len(n.entries)
}

// Items returns the entries of a sequence, and nothing for any other node.
func (n *Node) Items() []*Entry {
	if !n.Is(Sequence) {
		return nil
	}
	return n.Entries()
}

// Fields returns the entries of a mapping, and nothing for any other node.
func (n *Node) Fields() []*Entry {
	if !n.Is(Mapping) {
		return nil
	}
	return n.Entries()
}

// Index returns the position of a mapping's key, or -1.
func (n *Node) Index(key string) int {
	if n != nil && n.keys != nil && n.keys.isWorthwhile() {
		return n.keys.find(n, key)
	}
	for i, entry := range n.Fields() {
		if entry.Key == key {
			return i
		}
	}
	return -1
}

// Entry returns the entry of a mapping's key, or nil.
func (n *Node) Entry(key string) *Entry {
	if i := n.Index(key); i >= 0 {
		return n.Entries()[i]
	}
	return nil
}

// Node returns the entry's value, or nil for a nil entry.
func (e *Entry) Node() *Node {
	if e == nil {
		return nil
	}
	return e.Value
}

// Get returns the node at a path of keys, or nil. It sees through "<<" keys.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		n = n.child(key)
	}
	return n
}

func (n *Node) child(key string) *Node {
	if entry := n.Entry(key); entry != nil {
		return entry.Value
	}
	if n == nil || !n.hasMergeKey {
		return nil
	}
	merged := n.Entry("<<").Node()
	if merged.Is(Mapping) {
		return merged.child(key)
	}
	for _, item := range merged.Items() {
		if found := item.Value.child(key); found != nil {
			return found
		}
	}
	return nil
}

// Text returns the value of the scalar at a path of keys, or "" if there is none or it is null.
func (n *Node) Text(path ...string) string {
	if n = n.Get(path...); n == nil || n.tag == tagNull {
		return ""
	}
	return n.Value
}

// Canonical returns the value in a spelling that owes nothing to layout, quoting or the order of
// keys, or "" for an absent one. Hashes of it are stored, so it must stay the same in every release.
func (n *Node) Canonical() string {
	if n == nil {
		return ""
	}
	if n.Kind == Scalar {
		tag, value := n.typedValue()
		return tag + strconv.Quote(value)
	}
	parts := make([]string, n.Len())
	for i, entry := range n.Entries() {
		parts[i] = entry.Value.Canonical()
		if n.Kind == Mapping {
			parts[i] = strconv.Quote(entry.Key) + ":" + parts[i]
		}
	}
	if n.Kind == Mapping {
		slices.Sort(parts)
	}
	opening, closing := n.brackets()
	return string(opening) + strings.Join(parts, ",") + string(closing)
}
