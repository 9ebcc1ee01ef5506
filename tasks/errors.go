package tasks

import "fmt"

// Reason says what kind of fault an [Error] is. Later releases may add more.
type Reason string

// Faults in one list.
const (
	// ReasonNoOrigin means that the list is empty, or does not start with init, clone, edit or upgrade.
	ReasonNoOrigin Reason = "NoOrigin"
	// ReasonSecondOrigin means that a task of one of those types is not the first.
	ReasonSecondOrigin Reason = "SecondOrigin"
	// ReasonBadBody means that a task's body is missing, incomplete, or that of another type.
	ReasonBadBody Reason = "BadBody"
	// ReasonNoUpstream means that the package was not taken from an upstream, so there is no base.
	ReasonNoUpstream Reason = "NoUpstream"
	// ReasonFailed means that a task could not be run, or its source not be read.
	ReasonFailed Reason = "Failed"
)

// Faults in the change from one list to another.
const (
	// ReasonRemoved means that the new list is shorter than the old one.
	ReasonRemoved Reason = "Removed"
	// ReasonReordered means that an earlier task has moved.
	ReasonReordered Reason = "Reordered"
	// ReasonRewritten means that an earlier task has changed, other than in the clone's upstream.
	ReasonRewritten Reason = "Rewritten"
	// ReasonReplayAfterMerge means that the clone's upstream changed in a list that has an update task.
	ReasonReplayAfterMerge Reason = "ReplayAfterMerge"
	// ReasonMixed means that the clone's upstream changed and tasks were appended, both at once.
	ReasonMixed Reason = "Mixed"
	// ReasonUpdateNotLast means that tasks were appended behind a new update task.
	ReasonUpdateNotLast Reason = "UpdateNotLast"
	// ReasonForbidden means that the caller does not allow this kind of change.
	ReasonForbidden Reason = "Forbidden"
)

// Error is a fault that belongs to one task of a list.
type Error struct {
	// Index counts from 0.
	Index int
	// Type is empty if the task has none, or if the list is empty.
	Type   Type
	Reason Reason
	Err    error
}

func (e *Error) Error() string {
	if e.Type == "" {
		return fmt.Sprintf("task %d: %v", e.Index, e.Err)
	}
	return fmt.Sprintf("task %d (%s): %v", e.Index, e.Type, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func errorAt(list []Task, index int, reason Reason, format string, args ...any) error {
	fault := &Error{Index: index, Reason: reason, Err: fmt.Errorf(format, args...)}
	if index < len(list) {
		fault.Type = list[index].Type
	}
	return fault
}
