package unrender

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
)

// Trace finds in a renderer's writes which step set a field.
type Trace diff.LocationIndex[*regraft.Write]

// NewTrace indexes writes by their resource.
func NewTrace(writes ...[]regraft.Write) Trace {
	var all []*regraft.Write
	for _, list := range writes {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return Trace(diff.IndexLocations(all, func(w *regraft.Write) regraft.Location { return w.Location }))
}

// writesAt returns the writes to a place, to what holds it and to what it holds, in order.
func (t Trace) writesAt(at regraft.Location) []*regraft.Write {
	return diff.LocationIndex[*regraft.Write](t).Overlapping(at)
}

// Last returns the last write at a place, and whether there is one. For a whole resource that a step
// generated or removed, it is that step's write, whatever later steps set in the resource.
func (t Trace) Last(at regraft.Location) (regraft.Write, bool) {
	writes := t.writesAt(at)
	if len(writes) == 0 {
		return regraft.Write{}, false
	}
	for _, write := range slices.Backward(writes) {
		if at.Path == "" && write.Path == "" {
			return *write, true
		}
	}
	return *writes[len(writes)-1], true
}

// inputsAt returns the names of the inputs that fed a place. It returns nil if any step there does not say.
func (t Trace) inputsAt(at regraft.Location) (names []string) {
	for _, write := range t.writesAt(at) {
		if write.Input == "" {
			return nil
		}
		names = append(names, strings.Split(write.Input, ", ")...)
	}
	return names
}
