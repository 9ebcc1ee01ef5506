package main

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

// PackageResources is how Porch holds a package: content by path.
type PackageResources struct {
	Contents map[string]string
}

// PorchUpdater has the method of Porch's DefaultPackageUpdater.
type PorchUpdater struct {
	// Report is told of each conflict, since the signature has no place for them.
	Report func(regraft.Conflict)
}

// Update merges whatever the strategy is. Porch would call it for resource-merge alone.
func (u PorchUpdater) Update(_ context.Context, local, original, upstream PackageResources, _ string) (PackageResources, error) {
	var sides [3]*regraft.Package
	for i, resources := range []PackageResources{original, upstream, local} {
		var err error
		if sides[i], err = regraft.FromMap(resources.Contents); err != nil {
			return PackageResources{}, err
		}
	}
	res, err := merge.Packages(sides[0], sides[1], sides[2])
	if err != nil {
		return PackageResources{}, err
	}
	for _, conflict := range res.Conflicts {
		u.Report(conflict)
	}
	return PackageResources{Contents: res.Package.Map()}, nil
}
