package bulk

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// targetFor returns the spec's target for a package that is on a given lock.
func (r *run) targetFor(current regraft.Lock) regraft.Ref {
	ref := r.ref
	if ref.Repo == "" {
		ref.Repo, ref.Directory = current.Repo, current.Directory
	}
	return ref
}

// applySelection notes what version selection says of a member's published revision, and returns the member's
// target. A draft that is one step along a declared upgrade path keeps that step as its target, since the step
// must be published before the next is taken.
func (r *run) applySelection(ctx context.Context, m *member, target regraft.Lock) regraft.Lock {
	published := m.publishedInfo().Lock
	if target.IsZero() || published.IsZero() {
		return target
	}
	var selection update.Selection
	if target.Commit == published.Commit || m.draft != nil {
		// An error here is one that resolving the target has met already, or the update will.
		selection, _ = r.engine.Select(ctx, r.targetFor(published), published)
	}
	if m.draft == nil {
		m.cannotTell, m.warnings = selection.CannotTell, append(m.warnings, selection.Warnings...)
	} else if selection.Next != "" {
		return selection.Lock
	}
	return target
}
