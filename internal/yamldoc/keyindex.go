package yamldoc

import (
	"slices"
	"sync"
	"sync/atomic"
)

// keyIndex finds the keys of a large mapping in constant time.
type keyIndex struct {
	searches  atomic.Int64
	once      sync.Once
	positions map[string]int
}

// newKeyIndex returns an index that is still to be built, or nil if the node needs none.
func newKeyIndex(n *Node) *keyIndex {
	const fewKeys = 32
	if n.Kind != Mapping || n.Len() <= fewKeys {
		return nil
	}
	return &keyIndex{}
}

// isWorthwhile counts a search. Building the index costs as much as some dozen searches, and most mappings get fewer.
func (x *keyIndex) isWorthwhile() bool {
	const fewSearches = 32
	return x.searches.Load() > fewSearches || x.searches.Add(1) > fewSearches
}

func (x *keyIndex) find(mapping *Node, key string) int {
	x.once.Do(func() {
		x.positions = make(map[string]int, mapping.Len())
		for i, entry := range slices.Backward(mapping.Entries()) {
			x.positions[entry.Key] = i
		}
	})
	if i, ok := x.positions[key]; ok {
		return i
	}
	return -1
}
