package model

import (
	"slices"

	"github.com/regraft/regraft/internal/yamldoc"
)

// FieldIndex finds the keys of a mapping in constant time.
type FieldIndex struct {
	entries   []*yamldoc.Entry
	positions map[string]int // nil if the keys are few
}

// IndexFields returns an index of a mapping's entries.
func IndexFields(entries []*yamldoc.Entry) FieldIndex {
	const few = 16
	index := FieldIndex{entries: entries}
	if len(entries) > few {
		index.positions = make(map[string]int, len(entries))
		for i, entry := range entries {
			index.positions[entry.Key] = i
		}
	}
	return index
}

// Of returns the position of a key, or -1.
func (f FieldIndex) Of(key string) int {
	if f.positions == nil {
		return slices.IndexFunc(f.entries, func(e *yamldoc.Entry) bool { return e.Key == key })
	}
	if i, ok := f.positions[key]; ok {
		return i
	}
	return -1
}

// Get returns the value of a key, or nil.
func (f FieldIndex) Get(key string) *yamldoc.Node {
	if i := f.Of(key); i >= 0 {
		return f.entries[i].Value
	}
	return nil
}
