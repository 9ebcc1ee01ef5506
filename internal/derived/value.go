package derived

import (
	"slices"

	"github.com/regraft/regraft/internal/yamldoc"
)

// explained reports whether every part of a value, and every absence from it, is also in one of the others.
func explained(value *yamldoc.Node, others ...*yamldoc.Node) bool {
	if slices.ContainsFunc(others, value.Equal) {
		return true
	}
	switch {
	case value.Is(yamldoc.Mapping):
		own, theirs := fieldsOf(value), mapEach(others, fieldsOf)
		for _, key := range keysOf(append([]*yamldoc.Node{value}, others...)...) {
			if !explained(own(key), mapEach(theirs, func(field fields) *yamldoc.Node { return field(key) })...) {
				return false
			}
		}
		return slices.ContainsFunc(others, func(n *yamldoc.Node) bool { return n.Is(yamldoc.Mapping) })
	case value.Is(yamldoc.Sequence):
		// The order and number of the items must be somebody's; the parts of each may be anybody's.
		lists := mapEach(others, listOf)
		return slices.ContainsFunc(others, func(model *yamldoc.Node) bool {
			if !model.Is(yamldoc.Sequence) || len(model.Entries) != len(value.Entries) {
				return false
			}
			for i, item := range value.Entries {
				candidates := []*yamldoc.Node{model.Entries[i].Value}
				for _, other := range lists {
					if at := other.counterpart(item.Value, i); at == i {
						candidates = append(candidates, other.item(at))
					}
				}
				if !explained(item.Value, candidates...) {
					return false
				}
			}
			return true
		})
	}
	return false
}

func mapEach[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// fields looks up the keys of a mapping in constant time. Any other node has none.
type fields func(key string) *yamldoc.Node

func fieldsOf(n *yamldoc.Node) fields {
	byKey := make(map[string]*yamldoc.Node, len(n.Fields()))
	for _, entry := range n.Fields() {
		byKey[entry.Key] = entry.Value
	}
	return func(key string) *yamldoc.Node {
		if byKey[key] == nil && byKey["<<"] != nil {
			return n.Get(key)
		}
		return byKey[key]
	}
}

// keysOf returns each key of the given mappings once, in order.
func keysOf(mappings ...*yamldoc.Node) []string {
	var keys []string
	seen := map[string]bool{}
	for _, mapping := range mappings {
		for _, entry := range mapping.Fields() {
			if !seen[entry.Key] {
				keys, seen[entry.Key] = append(keys, entry.Key), true
			}
		}
	}
	return keys
}

// list finds the items of a sequence. Any other node has none.
type list struct {
	items   []*yamldoc.Entry
	byName  map[string]int // nil unless each item has a name of its own
	byValue map[uint64]int
}

func listOf(n *yamldoc.Node) list {
	l := list{items: n.Items(), byName: map[string]int{}, byValue: map[uint64]int{}}
	for i, item := range l.items {
		l.byValue[item.Value.Hash()] = i
		if name := item.Value.Text("name"); name != "" {
			l.byName[name] = i
		}
	}
	if len(l.byName) < len(l.items) {
		l.byName = nil
	}
	return l
}

func (l list) item(i int) *yamldoc.Node {
	if i < 0 || i >= len(l.items) {
		return nil
	}
	return l.items[i].Value
}

// find returns the position of an item with that value or name, or -1. It tries at first.
func (l list) find(item *yamldoc.Node, at int) int {
	if item.Equal(l.item(at)) {
		return at
	}
	if i, ok := l.byName[item.Text("name")]; ok {
		return i
	}
	if i, ok := l.byValue[item.Hash()]; ok && item.Equal(l.item(i)) {
		return i
	}
	return -1
}

// counterpart is find, but takes an item in the same place for an altered form of this one.
func (l list) counterpart(item *yamldoc.Node, at int) int {
	if i := l.find(item, at); i >= 0 || at >= len(l.items) {
		return i
	}
	return at
}

// align returns, for each item of from, its position in to or -1. Items that are not recognised
// pair up in order, between those that are.
func align(from, to list) []int {
	positions, taken := make([]int, len(from.items)), map[int]bool{}
	for i, item := range from.items {
		if positions[i] = to.find(item.Value, i); taken[positions[i]] {
			positions[i] = -1
		}
		taken[positions[i]] = true
	}
	next := 0
	for i, position := range positions {
		if position < 0 && next < len(to.items) && !taken[next] {
			positions[i], taken[next] = next, true
		}
		if positions[i] >= 0 {
			next = positions[i] + 1
		}
	}
	return positions
}
