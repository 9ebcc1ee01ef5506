package bulk

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/regraft/regraft/selector"
)

// markPendingInputs finds the members whose lock is the target, but which still need an update: a lock does not show
// that someone has edited a chart's values, or what a subpackage follows.
func (r *run) markPendingInputs(ctx context.Context, members []*member) {
	var group errgroup.Group
	group.SetLimit(r.concurrency)
	for _, m := range members {
		if r.mayHavePendingInputs(m) {
			group.Go(func() error {
				m.hasPendingInputs, m.inputsErr = r.engine.HasPendingInputs(withoutTasks(ctx), r.store, *m.published, slices.Concat(r.options, m.goal.options)...)
				return nil
			})
		}
	}
	_ = group.Wait()
}

func (r *run) mayHavePendingInputs(m *member) bool {
	switch {
	case m.verdict.Reason != selector.OnTarget || m.published == nil || m.published.Lock.Commit != m.target:
		return false
	case m.draft != nil && !r.capabilities.Branches:
		return false // the draft is what counts
	}
	// Where a package is edited in place, the upgrade's record outlasts the content that it was written for.
	return !r.isPublished(m) || r.publishesConflicts()
}
