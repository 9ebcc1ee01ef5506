package gitrepo

import (
	"context"
	"maps"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

var _ update.DivergenceLister = (*BranchStore)(nil)

// ListDivergences returns the subpackages on the main branch that have an upstream. [BranchStore.List] has only
// the packages around them.
func (s *BranchStore) ListDivergences(ctx context.Context) (divergences []update.Divergence, err error) {
	defer func() { err = inRepository(s.url, err) }()
	r, err := s.openMain(ctx)
	if err != nil {
		return nil, err
	}
	// One differ counts the directories of all packages towards one limit.
	differ := treeDiffer{db: r.db, packagesOnly: true}
	if err := differ.compare("", gitdb.Hash{}, r.main.Tree); err != nil {
		return nil, err
	}
	outermost := len(differ.changes)
	for i := 0; i < len(differ.changes) && ctx.Err() == nil; i++ {
		found := differ.changes[i]
		if err := differ.compare(found.path, gitdb.Hash{}, found.to.Hash); err != nil {
			return nil, err
		}
		if i < outermost {
			continue
		}
		dir, err := r.packageDir(found.to)
		if err != nil {
			return nil, err
		}
		if !dir.lock.IsZero() {
			info := regraft.RevisionInfo{Package: found.path, Lifecycle: regraft.Published, Labels: maps.Clone(dir.labels), Lock: dir.lock}
			divergences = append(divergences, update.Divergence{RevisionInfo: info, Kind: update.SubpackageOnMain})
		}
	}
	return divergences, ctx.Err()
}
