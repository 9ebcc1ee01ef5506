package adapter

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

// porchResources has the fields of Porch's repository.PackageResources.
type porchResources = struct{ Contents map[string]string }

// Porch has the method of Porch's DefaultPackageUpdater. Resources is Porch's repository.PackageResources.
type Porch[Resources ~struct{ Contents map[string]string }] struct {
	// Policy settles conflicts. Nil keeps local's value, and leaves the conflict open.
	Policy merge.Policy
	// Report gets the result of each update, with its conflicts and warnings. Without it, an open
	// conflict fails the update with a [*merge.ConflictError].
	Report func(*update.Result)
}

// Update returns local with the changes from original to upstream. The strategy is a name that
// [update.StrategyNamed] knows, as all of Porch's are. Empty means resource-merge.
func (p Porch[Resources]) Update(ctx context.Context, local, original, upstream Resources, strategy string) (Resources, error) {
	named, err := update.StrategyNamed(strategy)
	if err != nil {
		return Resources{}, err
	}
	var packages [3]*regraft.Package
	for i, resources := range []Resources{original, upstream, local} {
		if packages[i], err = regraft.FromMap(porchResources(resources).Contents); err != nil {
			return Resources{}, err
		}
	}
	res, err := sides{packages[0], packages[1], packages[2]}.run(ctx, named, p.Policy, p.Report != nil)
	if err != nil {
		return Resources{}, err
	}
	if p.Report != nil {
		p.Report(res)
	}
	return Resources{Contents: res.Package.Map()}, nil
}
