package bulk

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// applySelection notes what version selection says of a member's published revision, and returns the member's
// target. A draft that is one step along a declared upgrade path keeps that step as its target, since the step
// must be published before the next is taken.
func (r *run) applySelection(ctx context.Context, m *member, target regraft.Lock) regraft.Lock {
	published := m.publishedInfo().Lock
	if target.IsZero() || published.IsZero() || m.parent != nil {
		return target
	}
	var selection update.Selection
	if target.Commit == published.Commit || m.draft != nil {
		// An error here is one that resolving the target has met already, or the update will.
		selection, _ = r.engine.Select(ctx, m.goal.refFor(published), published)
	}
	if m.draft == nil {
		m.cannotTell, m.warnings = selection.CannotTell, append(m.warnings, selection.Warnings...)
	} else if selection.Next != "" {
		return selection.Lock
	}
	return target
}
