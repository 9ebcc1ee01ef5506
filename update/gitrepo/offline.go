package gitrepo

import (
	"context"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Offline contacts no server. A remote repository then has the branches and tags that it had at the last
// download, and what the cache lacks is [regraft.ErrOffline]. Local repositories are read as ever.
func Offline() Option { return func(c *config) { c.offline = true } }

// cachedCopy is a remote repository of which only the copies in the cache may be used.
type cachedCopy struct{ *remote }

func (c cachedCopy) list(context.Context) (*listing, error) {
	for _, db := range c.copies() {
		if refs, err := db.Refs(); err != nil || len(refs) > 0 {
			return &listing{refs: branchesAndTags(refs)}, err
		}
	}
	return nil, fmt.Errorf("%w, and the cache has no copy of the repository", regraft.ErrOffline)
}

func (c cachedCopy) download(context.Context, *listing) (*listing, error) {
	refs, err := c.cache.Refs()
	if err == nil && len(refs) == 0 {
		err = fmt.Errorf("%w, and the cache has only a part of the repository's history; run once with the network", regraft.ErrOffline)
	}
	return &listing{refs: refs}, err
}

func (cachedCopy) fetchShallow(context.Context, int, ...gitdb.Hash) (bool, error) { return false, nil }

func (c cachedCopy) taggedCommits(context.Context) (map[gitdb.Hash]bool, error) {
	return c.shallow.notedCommits()
}

func (cachedCopy) fetchCommit(_ context.Context, commit gitdb.Hash) error {
	return fmt.Errorf("%w, and the cache lacks commit %s", regraft.ErrOffline, commit)
}

func (cachedCopy) push(context.Context, *gitdb.Builder, []gitdb.Update, bool) (gitdb.Refusals, error) {
	return nil, fmt.Errorf("%w, so nothing can be pushed", regraft.ErrOffline)
}
