package bulk

import (
	"cmp"
	"context"
	"fmt"

	"github.com/regraft/regraft/update"
)

// plan is apply without its write.
func (r *run) plan(ctx context.Context, m *member) (plannedAction, error) {
	action, err := r.apply(ctx, m)
	switch {
	case action.outcome == Managed && m.published != nil && !m.goal.isNone():
		return r.planManaged(ctx, m, action), nil
	case r.capabilities.Branches:
	case action.retry && r.isPublished(m):
		return noWrite(Published, ""), err
	case action.retry && m.published != nil:
		action, err = r.updatePackage(ctx, m, m.published)
	}
	if action.op != nil && (action.outcome == Drafted || action.outcome != Conflicted && !r.capabilities.Branches) {
		action.outcome = Pending
	}
	action.op, action.retry = nil, false
	return action, err
}

// planManaged shows what the update would be, for whoever changes the owner's upstream.
func (r *run) planManaged(ctx context.Context, m *member, managed plannedAction) plannedAction {
	rev, err := r.readRevision(ctx, m.published)
	if err == nil {
		managed.result, err = r.computeUpdate(ctx, m.goal, rev, r.decisionsFor(m))
	}
	if err != nil {
		return noWrite(Managed, "%s; its update would fail: %v", managed.reason, err)
	}
	managed.conflicts = managed.result.Conflicts
	return managed
}

func (r *run) preview(ctx context.Context, m *member) (*update.Result, error) {
	if err := r.runByLevel(ctx, Progress{Step: Plan}, m.parent.lineage(), r.planWithDescendants); err != nil {
		return nil, err
	}
	action, err := r.plan(ctx, m)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", m.name, err)
	case m.draft == nil && action.result != nil:
		return action.result, nil
	case m.draft == nil:
		return nil, fmt.Errorf("%s has no change to show: %s", m.name, cmp.Or(action.reason, "it is on the target already"))
	}
	// For a draft, show what publishing it would change.
	res := &update.Result{Conflicts: action.conflicts, To: m.draft.Lock}
	if action.result != nil {
		res.Package, res.To = action.result.Package, action.result.To
	} else if res.Package, err = r.readContent(ctx, m.draft); err != nil {
		return nil, err
	}
	res.From = m.publishedInfo().Lock
	res.Before, err = r.readContent(ctx, m.published)
	return res, err
}
