// Package pin writes and reads the pins of tasks, for the packages replay and update.
//
// How regraft marks, merges and renders may improve from one release to the next, yet a stored list
// must go on giving the same bytes. So a pin holds those bytes, as a delta: a list of layers, each
// the difference from the state before it. The first state is the upstream for a clone, what the
// patch or function yields for those tasks, and the previous task's result for the others.
package pin

import (
	"errors"
	"maps"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/tasks"
)

// ErrNewer means that a pin is in a format that only a later release knows.
var ErrNewer = errors.New("its pin was written by a newer regraft; upgrade to that")

// New returns the pin of a task whose own work gave state.
func New(state *regraft.Package) tasks.Pin {
	return tasks.Pin{Version: tasks.PinVersion, Digest: state.Digest()}
}

// Taken returns the pin of a task that turned before into after by taking from an upstream, whose
// files at lock are fetched. For a clone, before is fetched too.
func Taken(named tasks.Upstream, lock regraft.Lock, fetched, before, after *regraft.Package) tasks.Pin {
	pin := New(after)
	lock.Repo = redact.URL(lock.Repo)
	pin.Upstream, pin.Lock = named.String(), lock
	pin.Delta = appendLayer(nil, layer{Files: changes(before, after, fetched)})
	return pin
}

// Edited returns pin with regraft's own change from before, which pin stands for, to after.
func Edited(pin tasks.Pin, before, after *regraft.Package) tasks.Pin {
	pin.Delta, pin.Digest = appendLayer(pin.Delta, layer{Files: changes(before, after, nil)}), after.Digest()
	return pin
}

// Rendered is [Edited] for a change that a replay makes anew, by rendering.
func Rendered(pin tasks.Pin, before, after *regraft.Package, mandated []regraft.Function) tasks.Pin {
	pin.Rendered, pin.Mandated = true, mandated
	pin.Delta, pin.Digest = appendLayer(pin.Delta, layer{Rendered: true, Files: changes(before, after, nil)}), after.Digest()
	return pin
}

// Decided returns pin with the sides of those conflicts that someone settled.
func Decided(pin tasks.Pin, conflicts []regraft.Conflict) tasks.Pin {
	decisions := map[string]regraft.Side{}
	maps.Copy(decisions, pin.Decisions)
	for _, conflict := range conflicts {
		if conflict.Settled {
			decisions[conflict.ID] = conflict.Kept
		}
	}
	if len(decisions) > 0 {
		pin.Decisions = decisions
	}
	return pin
}

// On returns task with pin.
func On(task tasks.Task, pin tasks.Pin) tasks.Task {
	task.Pin = &pin
	return task
}

// Patch returns the pinned task that turns before into after.
func Patch(before, after *regraft.Package) tasks.Task {
	return On(tasks.NewPatch(before, after), New(after))
}
