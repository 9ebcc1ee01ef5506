package gitrepo

import (
	"context"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

var _ update.DivergenceLister = (*Store)(nil)

// ListDivergences returns the packages that were edited on the main branch, were deleted or moved
// there, or lie there without a tag.
func (s *Store) ListDivergences(ctx context.Context) (divergences []update.Divergence, err error) {
	defer func() { err = inRepository(s.url, err) }()
	repo, err := s.openListed(ctx)
	if err != nil {
		return nil, err
	}
	v := &snapshot{repo, s}
	main, err := v.mainCommit()
	if err != nil {
		return nil, err
	}
	// List reports the revisions that cannot be read.
	revisions, _ := v.allRevisions(ctx)
	byPackage := map[string][]*revision{}
	for _, r := range revisions {
		byPackage[r.pkg] = append(byPackage[r.pkg], r)
	}
	for _, pkg := range slices.Sorted(maps.Keys(byPackage)) {
		kind, err := v.divergenceOf(byPackage[pkg], main)
		if err != nil {
			return nil, err
		}
		if kind != "" {
			divergences = append(divergences, update.Divergence{RevisionInfo: s.info(latestPublished(byPackage[pkg])), Kind: kind})
		}
	}

	onMain, err := findPackages(v.db, main.Tree)
	if err != nil {
		return nil, err
	}
	for _, found := range onMain {
		if latestPublished(byPackage[found.path]) != nil {
			continue
		}
		dir, err := v.directory(main, found.path)
		if err != nil {
			return nil, err
		}
		info := regraft.RevisionInfo{
			Repository: s.name, Package: found.path, Lifecycle: regraft.Published, Labels: maps.Clone(dir.labels), Lock: dir.lock,
		}
		divergences = append(divergences, update.Divergence{RevisionInfo: info, Kind: update.OnlyOnMain})
	}
	return divergences, ctx.Err()
}

// divergenceOf compares a package's revisions with the main branch. It returns "" if they agree.
func (v *snapshot) divergenceOf(revisions []*revision, main *gitdb.Commit) (update.DivergenceKind, error) {
	latest := latestPublished(revisions)
	if latest == nil {
		return "", nil
	}
	onMain, err := v.db.Lookup(main.Tree, latest.pkg)
	// A server without atomic pushes can leave a draft's content there, ahead of its tag.
	if err != nil || slices.ContainsFunc(revisions, func(r *revision) bool { return r.Hash == onMain.Hash }) {
		return "", err
	}
	dir, err := v.directory(main, latest.pkg)
	if err != nil || dir.isPackage {
		return update.EditedOnMain, err
	}
	// Porch also takes a tag whose commit never was on the main branch.
	base, err := v.db.MergeBase(latest.commit, main.Hash)
	if err != nil || base != latest.commit {
		return "", err
	}
	return update.RemovedFromMain, nil
}
