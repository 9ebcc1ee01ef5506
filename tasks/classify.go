package tasks

import "slices"

// Transition is a permitted change from one task list to another.
type Transition string

// The transitions.
const (
	// Unchanged means that the lists are equal.
	Unchanged Transition = "unchanged"
	// Append means that tasks were appended, none of them an update.
	Append Transition = "append"
	// Merge means that an update task was appended last.
	Merge Transition = "merge"
	// Replay means that the clone's upstream changed, and nothing else.
	Replay Transition = "replay"
)

// Classify says how a requested list follows from the stored one, which is empty for a new
// package. Pins are ignored. It returns an [*Error] if the requested list is not valid, if it
// rewrites history, or if the transition is among the forbidden ones.
//
// A list can be replayed any number of times and then merged. It cannot be replayed after a merge,
// since the update task would then merge onto a base that it was not made for.
func Classify(stored, requested []Task, forbidden ...Transition) (Transition, error) {
	if len(requested) < len(stored) {
		return "", errorAt(stored, firstDifference(requested, stored), ReasonRemoved, "a task cannot be removed; append one that undoes it")
	}
	if err := Validate(requested); err != nil {
		return "", err
	}
	transition, index, err := classify(stored, requested)
	if err != nil {
		return "", err
	}
	if transition != Unchanged && slices.Contains(forbidden, transition) {
		return "", errorAt(requested, index, ReasonForbidden, "%s is not allowed for this package", transition)
	}
	return transition, nil
}

// classify also returns the index of the task that decides the transition.
func classify(stored, requested []Task) (Transition, int, error) {
	changed := firstDifference(stored, requested)
	recloned := changed == 0 && len(stored) > 0 && differOnlyInUpstream(stored[0], requested[0])
	if recloned {
		changed = 1 + firstDifference(stored[1:], requested[1:])
	}
	switch {
	case changed < len(stored) && slices.ContainsFunc(requested[changed+1:], stored[changed].equalIgnoringPin):
		return "", 0, errorAt(stored, changed, ReasonReordered, "a task cannot be moved; put new tasks at the end")
	case changed < len(stored):
		return "", 0, errorAt(stored, changed, ReasonRewritten, "a task cannot be changed, but for the clone's upstream; read the list again, and append to it")
	case recloned && slices.ContainsFunc(stored, isUpdate):
		return "", 0, errorAt(requested, 0, ReasonReplayAfterMerge,
			"a package cannot be replayed once task %d has merged into it; merge again instead", slices.IndexFunc(stored, isUpdate))
	case recloned && len(requested) > len(stored):
		return "", 0, errorAt(requested, len(stored), ReasonMixed, "one request cannot both change the clone and append tasks; make two")
	case recloned:
		return Replay, 0, nil
	case len(requested) == len(stored):
		return Unchanged, 0, nil
	}
	switch update := len(stored) + slices.IndexFunc(requested[len(stored):], isUpdate); {
	case update < len(stored):
		return Append, len(stored), nil
	case update < len(requested)-1:
		return "", 0, errorAt(requested, update, ReasonUpdateNotLast, "a new update task must come last; append the others once it has run")
	default:
		return Merge, update, nil
	}
}

// firstDifference returns the index at which longer stops repeating shorter.
func firstDifference(shorter, longer []Task) int {
	for i, task := range shorter {
		if !task.equalIgnoringPin(longer[i]) {
			return i
		}
	}
	return len(shorter)
}

func (t Task) equalIgnoringPin(other Task) bool {
	t.Pin, other.Pin = nil, nil
	return t.Equal(other)
}

func differOnlyInUpstream(stored, requested Task) bool {
	if stored.Clone == nil || requested.Clone == nil {
		return false
	}
	clone := *requested.Clone
	clone.Upstream = stored.Clone.Upstream
	requested.Clone = &clone
	return stored.equalIgnoringPin(requested)
}

func isUpdate(task Task) bool { return task.Type == TypeUpdate }
