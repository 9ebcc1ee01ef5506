package update

import "context"

// HasPendingInputs reports whether an update would change a revision that stays on its present lock. That is so if
// someone has edited what the package is generated from, such as a chart's values, or what a subpackage follows.
// It reads the revision from the store only if the entry leaves that possible.
func (e *Engine) HasPendingInputs(ctx context.Context, store Store, entry Entry, opts ...Option) (bool, error) {
	e, ctx = e.with(opts), Batch(ctx)
	isGenerated := e.isGenerated(ctx, entry.Lock)
	if entry.Flat && !isGenerated {
		return false, nil
	}
	rev, err := store.Read(ctx, entry.RevisionInfo)
	if err != nil {
		return false, err
	}
	local, err := readLocal(rev)
	if err != nil || len(local.subpackages) == 0 && !isGenerated {
		return false, err
	}
	in, err := e.loadBaseAndTarget(ctx, local, local.kptfile.Upstream, local.kptfile.Lock)
	if err != nil {
		return false, err
	}
	subpackages, _ := pendingSubpackages(in)
	return len(subpackages) > 0 || isGenerated && !in.base.Content.Equal(in.target.Content), nil
}
