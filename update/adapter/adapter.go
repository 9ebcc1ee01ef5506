// Package adapter puts regraft's merge behind the updater signatures of kpt and of Porch.
//
// It depends on neither project. Each adapter takes its host's type as a type argument, and then has
// exactly the method that the host calls:
//
//	var _ updatetypes.Updater = adapter.Kpt[updatetypes.Options]{}
//	var updater = adapter.Porch[repository.PackageResources]{}
//
// The host fetches, writes the lock and renders. So an adapter runs no function, and keeps no record of
// a conflict: the Report callback is the only place where a conflict shows.
package adapter

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

// sides holds the three packages of an update.
type sides struct{ base, upstream, local *regraft.Package }

// run refuses open conflicts unless they will be reported, since the host would take the update for a clean one.
func (s sides) run(ctx context.Context, strategy update.Strategy, policy merge.Policy, isReported bool) (*update.Result, error) {
	// A blueprint need not have a Kptfile, and one that drops its own must not delete local's.
	if !model.HasKptfile(s.upstream, ".") {
		var err error
		if s.base, err = s.base.Edit(nil, regraft.KptfileName); err != nil {
			return nil, err
		}
	}
	res, err := strategy.Update(ctx, update.Request{
		Local:  update.Revision{Content: s.local},
		Base:   update.Snapshot{Content: s.base},
		Target: update.Snapshot{Content: s.upstream},
		Policy: policy,
	})
	if err != nil {
		return nil, err
	}
	if !isReported && slices.ContainsFunc(res.Conflicts, func(conflict regraft.Conflict) bool { return !conflict.Settled }) {
		return nil, &merge.ConflictError{Conflicts: res.Conflicts}
	}
	res.Before = s.local
	return res, nil
}
