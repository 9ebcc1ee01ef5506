package main

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update/localdir"
)

// Options is what kpt gives an updater: three directories.
type Options struct {
	RelPackagePath, LocalPath, OriginPath, UpdatedPath string
	IsRoot                                             bool
}

// KptUpdater implements kpt's updatetypes.Updater.
type KptUpdater struct {
	// Report is told of each conflict, since the signature has no place for them.
	Report func(regraft.Conflict)
}

// Update merges into the local directory, which changes whole or not at all.
func (u KptUpdater) Update(options Options) error {
	ctx := context.Background()
	var sides [3]*regraft.Package
	for i, dir := range []string{options.OriginPath, options.UpdatedPath, options.LocalPath} {
		pkg, err := localdir.Load(ctx, dir)
		if err != nil {
			return err
		}
		if sides[i], err = pkg.Edit(nil, inRemoteSubpackages(pkg)...); err != nil {
			return err
		}
	}
	base, upstream, local := sides[0], sides[1], sides[2]
	if !options.IsRoot && upstreamOf(local) != upstreamOf(base) {
		return nil // The user has given this subpackage a version of their own.
	}
	res, err := merge.Packages(base, upstream, local)
	if err != nil {
		return err
	}
	for _, conflict := range res.Conflicts {
		u.Report(conflict)
	}
	return localdir.Write(ctx, options.LocalPath, local, res.Package)
}

// inRemoteSubpackages lists the files of subpackages that have an upstream of their own.
// kpt calls the updater for each of those apart.
func inRemoteSubpackages(pkg *regraft.Package) (paths []string) {
	var dirs []string
	for name := range pkg.All() {
		if dir, file := path.Split(name); dir != "" && file == regraft.KptfileName && upstreamOf(pkg.Sub(path.Clean(dir))).Repo != "" {
			dirs = append(dirs, dir)
		}
	}
	for name := range pkg.All() {
		if slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name, dir) }) {
			paths = append(paths, name)
		}
	}
	return paths
}

func upstreamOf(pkg *regraft.Package) regraft.Ref {
	if kptfile, err := pkg.Kptfile(); err == nil {
		return kptfile.Upstream
	}
	return regraft.Ref{}
}
