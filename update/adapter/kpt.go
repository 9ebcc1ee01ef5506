package adapter

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

// KptOptions has the fields of kpt's updatetypes.Options.
type KptOptions = struct {
	// RelPackagePath is the package's directory within the root package, or ".".
	RelPackagePath string
	// LocalPath, OriginPath and UpdatedPath are the directories of local, base and upstream.
	LocalPath, OriginPath, UpdatedPath string
	// IsRoot is false for a remote subpackage: one that has an upstream of its own.
	IsRoot bool
}

// Kpt is an updater for kpt's strategy resource-merge. Options is kpt's updatetypes.Options, or [KptOptions].
type Kpt[Options ~KptOptions] struct {
	// Policy settles conflicts. Nil keeps local's value, and leaves the conflict open.
	Policy merge.Policy
	// Report gets the result of each update, with its conflicts and warnings. Their paths are relative to dir,
	// the local directory. Without Report, an open conflict fails the update with a [*merge.ConflictError].
	Report func(dir string, res *update.Result)
}

// Update merges into the local directory, which changes whole or not at all.
// It leaves out the remote subpackages that kpt updates with a call of their own.
func (k Kpt[Options]) Update(options Options) error {
	ctx, paths := context.Background(), KptOptions(options)
	loaded, err := loadSides(ctx, paths)
	if err != nil {
		return err
	}
	if !paths.IsRoot && loaded.hasOwnVersion() {
		return nil
	}
	own, err := loaded.withoutRemoteSubpackages()
	if err != nil {
		return err
	}
	res, err := own.run(ctx, mergeWithoutMarks{}, k.Policy, k.Report != nil)
	// kpt writes only the root's lock. A remote subpackage gets the one that its new files came with.
	if err == nil && !paths.IsRoot && upstreamOf(own.upstream).Repo != "" {
		res.Package, err = downstream.WithUpstreamOf(res.Package, own.upstream)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", paths.LocalPath, err)
	}
	if err := localdir.Write(ctx, paths.LocalPath, own.local, res.Package); err != nil {
		return err
	}
	if k.Report != nil {
		k.Report(paths.LocalPath, res)
	}
	return nil
}

// mergeWithoutMarks leaves tracking marks to kpt, which writes them before and after it calls an updater.
type mergeWithoutMarks struct{}

func (mergeWithoutMarks) Update(_ context.Context, req update.Request) (*update.Result, error) {
	merged, err := merge.Packages(req.Base.Content, req.Target.Content, req.Local.Content, merge.OnConflict(req.Policy), merge.WithoutMarks())
	if err != nil {
		return nil, err
	}
	return &update.Result{
		Package: merged.Package, Strategy: "merge", Changes: merged.Changes, Conflicts: merged.Conflicts, Warnings: merged.Warnings,
	}, nil
}

func loadSides(ctx context.Context, paths KptOptions) (sides, error) {
	base, baseErr := localdir.Load(ctx, paths.OriginPath)
	upstream, upstreamErr := localdir.Load(ctx, paths.UpdatedPath)
	local, localErr := localdir.Load(ctx, paths.LocalPath)
	return sides{base, upstream, local}, errors.Join(baseErr, upstreamErr, localErr)
}

// upstreamOf returns what a package follows, which is zero if it has no upstream.
func upstreamOf(pkg *regraft.Package) regraft.Ref {
	if kptfile, err := pkg.Kptfile(); err == nil {
		return kptfile.Upstream
	}
	return regraft.Ref{}
}

// hasOwnVersion reports whether the user has moved a remote subpackage off the version that its parent gave it.
// kpt then updates it from its own upstream alone.
func (s sides) hasOwnVersion() bool {
	inherited := upstreamOf(s.base)
	return inherited.Repo != "" && upstreamOf(s.local) != inherited
}

// withoutRemoteSubpackages removes each direct subpackage that has an upstream on any side. One that is still
// a plain subpackage in local stays: it gets its upstream from this merge, and kpt cannot update it before.
func (s sides) withoutRemoteSubpackages() (_ sides, err error) {
	all := []**regraft.Package{&s.base, &s.upstream, &s.local}
	var remote []string
	for _, pkg := range all {
		for _, dir := range directSubpackages(*pkg) {
			inLocal := model.HasKptfile(s.local, dir)
			if upstreamOf((*pkg).Sub(dir)).Repo != "" && (!inLocal || upstreamOf(s.local.Sub(dir)).Repo != "") {
				remote = append(remote, dir)
			}
		}
	}
	for _, pkg := range all {
		var files []string
		for _, dir := range directSubpackages(*pkg) {
			if !slices.Contains(remote, dir) {
				continue
			}
			for name := range (*pkg).Sub(dir).All() {
				files = append(files, path.Join(dir, name))
			}
		}
		if *pkg, err = (*pkg).Edit(nil, files...); err != nil {
			return s, err
		}
	}
	return s, nil
}

// directSubpackages returns the directories of the subpackages that lie in no other subpackage.
func directSubpackages(pkg *regraft.Package) (dirs []string) {
	for _, dir := range model.Subpackages(pkg) {
		if !slices.ContainsFunc(dirs, func(outer string) bool { return model.IsBelow(dir, outer) }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
