package unrender

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// Trace finds in a renderer's writes which step set a field.
type Trace map[regraft.Location][]*regraft.Write

// NewTrace indexes writes by their resource.
func NewTrace(writes ...[]regraft.Write) Trace {
	trace := Trace{}
	for _, list := range writes {
		for i := range list {
			key := regraft.Location{File: list[i].File, Resource: list[i].Resource}
			trace[key] = append(trace[key], &list[i])
		}
	}
	return trace
}

// writesAt returns the writes to a place, to what holds it and to what it holds, in order.
func (t Trace) writesAt(at regraft.Location) (writes []regraft.Write) {
	for _, write := range t[regraft.Location{File: at.File, Resource: at.Resource}] {
		if write.Path.Contains(at.Path) || at.Path.Contains(write.Path) {
			writes = append(writes, *write)
		}
	}
	return writes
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
			return write, true
		}
	}
	return writes[len(writes)-1], true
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
