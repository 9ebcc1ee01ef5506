package tasks

import (
	"slices"

	"github.com/regraft/regraft"
)

// PinnedUpstream is an upstream as a task names it, and what that stood for when the task ran.
type PinnedUpstream struct {
	Upstream Upstream
	// Lock is zero if the task has no pin, or has been given another upstream since it was pinned.
	Lock regraft.Lock
}

// Base returns the upstream that the next merge must take as its base: the upstream of the last update or
// upgrade task, and otherwise the clone's.
//
// For a list that starts with an edit and has no update, Base returns the base of the edit's source,
// whose list comes from tasksOf. A caller that has no other revisions may pass a nil tasksOf.
// The error is an [*Error].
func Base(list []Task, tasksOf func(revision string) ([]Task, error)) (PinnedUpstream, error) {
	if err := Validate(list); err != nil {
		return PinnedUpstream{}, err
	}
	visited := map[string]bool{}
	for current := list; ; {
		for _, task := range slices.Backward(current) {
			if upstream, ok := task.upstream(); ok {
				return upstream, nil
			}
		}
		if current[0].Type != TypeEdit {
			return PinnedUpstream{}, errorAt(list, 0, ReasonNoUpstream, "the package was made by init, so it has no upstream; adopt one first")
		}
		name := current[0].Edit.Source.Name
		switch {
		case tasksOf == nil:
			return PinnedUpstream{}, errorAt(list, 0, ReasonFailed, "the base is that of revision %q, and there is no way to look it up", name)
		case visited[name]:
			return PinnedUpstream{}, errorAt(list, 0, ReasonFailed, "revision %q is a copy of itself", name)
		}
		visited[name] = true
		var err error
		if current, err = tasksOf(name); err == nil {
			err = Validate(current)
		}
		if err != nil {
			return PinnedUpstream{}, errorAt(list, 0, ReasonFailed, "revision %q: %w", name, err)
		}
	}
}

func (t Task) upstream() (PinnedUpstream, bool) {
	var named PinnedUpstream
	switch t.Type {
	case TypeClone:
		named.Upstream = t.Clone.Upstream
	case TypeUpdate:
		named.Upstream = t.Update.Upstream
	case TypeUpgrade:
		named.Upstream = Upstream{Revision: t.Upgrade.NewUpstream}
	default:
		return named, false
	}
	if t.Pin != nil && t.Pin.Upstream == named.Upstream.String() {
		named.Lock = t.Pin.Lock
	}
	return named, true
}
