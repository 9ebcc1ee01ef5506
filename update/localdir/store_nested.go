package localdir

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/update"
)

var _ update.DivergenceLister = (*Store)(nil)

// ListDivergences returns the subpackages that have an upstream. [Store.List] has only the packages around them,
// and reports what cannot be read.
func (s *Store) ListDivergences(ctx context.Context) ([]update.Divergence, error) {
	paths, _, err := s.findPackages(ctx)
	if err != nil {
		return nil, err
	}
	inside := make([][]update.Divergence, len(paths))
	parallel.WithIO(len(paths), func(i int) { inside[i] = s.subpackagesOf(ctx, paths[i]) })
	return slices.Concat(inside...), ctx.Err()
}

func (s *Store) subpackagesOf(ctx context.Context, pkg string) (subpackages []update.Divergence) {
	found, _ := Find(ctx, filepath.Join(s.dir, filepath.FromSlash(pkg)))
	for _, sub := range found {
		path, err := filepath.Rel(s.dir, sub.Dir)
		if err != nil || !sub.Nested {
			continue
		}
		if entry, _, err := s.load(ctx, filepath.ToSlash(path)); err == nil && !entry.Lock.IsZero() {
			subpackages = append(subpackages, update.Divergence{RevisionInfo: entry.RevisionInfo, Kind: update.SubpackageOnMain})
		}
	}
	return subpackages
}
