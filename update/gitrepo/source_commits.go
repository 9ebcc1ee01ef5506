package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

type (
	listKey     struct{ repo repository }
	downloadKey struct{ repo repository }
	taggedKey   struct{ repo repository }
	searchKey   struct {
		repo   repository
		commit gitdb.Hash
	}
)

func listOnce(ctx context.Context, repo repository) (*listing, error) {
	return batch.Once(ctx, listKey{repo}, func() (*listing, error) { return repo.list(ctx) })
}

// downloadOnce brings the whole history of every branch and tag into repo.objects().
func downloadOnce(ctx context.Context, repo repository) error {
	_, err := batch.Once(ctx, downloadKey{repo}, func() (*listing, error) {
		refs, err := listOnce(ctx, repo)
		if err != nil {
			return nil, err
		}
		return repo.download(ctx, refs)
	})
	return err
}

// copies are the places on this machine where a repository's commits may be, in the order of search.
type copies []*gitdb.DB

// heldCommit is a commit, and the copy that holds its files.
type heldCommit struct {
	*gitdb.Commit
	db *gitdb.DB
}

func (c copies) has(object gitdb.Hash) bool {
	return slices.ContainsFunc(c, func(db *gitdb.DB) bool { return db.Has(object) })
}

// commit returns the commit that an object is or leads to, or [gitdb.ErrNoObject].
func (c copies) commit(hash gitdb.Hash) (heldCommit, error) {
	// A miss in one copy is usual, and too frequent to pay for a look at its directory.
	for _, rescan := range []bool{false, true} {
		for _, db := range c {
			if rescan {
				if err := db.Rescan(); err != nil {
					return heldCommit{}, err
				}
			}
			if db.Has(hash) {
				commit, err := db.Commit(hash)
				return heldCommit{commit, db}, err
			}
		}
	}
	return heldCommit{}, gitdb.ErrNoObject
}

// readDirectory calls read with the tree of a lock's directory.
func readDirectory(ctx context.Context, repo repository, lock regraft.Lock, read func(db *gitdb.DB, dir gitdb.Hash) error) error {
	readFrom := func(commit heldCommit) error {
		dir, err := findDirectory(commit.db, commit.Commit, lock.Ref)
		if err != nil {
			return err
		}
		return read(commit.db, dir)
	}
	commit, err := findLockedCommit(ctx, repo, lock)
	if err != nil {
		return err
	}
	if err := readFrom(commit); !errors.Is(err, gitdb.ErrNoObject) || commit.db == repo.objects() {
		return err
	}
	// The shallow copy lacks a file: it was deleted meanwhile, or the server paid no heed to its boundary.
	if commit, err = findWithHistory(ctx, repo, commit.Hash); err != nil {
		return err
	}
	return readFrom(commit)
}

func findLockedCommit(ctx context.Context, repo repository, lock regraft.Lock) (heldCommit, error) {
	if !looksLikeCommit(lock.Commit) {
		return heldCommit{}, fmt.Errorf("commit %q %w: that is not the name of a git commit; correct upstreamLock in the Kptfile", lock.Commit, regraft.ErrNotFound)
	}
	return findCommit(ctx, repo, lock.Commit, lock.Ref)
}

// findCommit returns a commit by its full or abbreviated name, going to the network only if it must.
// The commit's parents may be missing. origin names the branch or tag that is likely to lead to it.
func findCommit(ctx context.Context, repo repository, name string, origin regraft.Ref) (heldCommit, error) {
	hash, isFull := gitdb.ParseHash(name)
	if !isFull {
		return findAbbreviated(ctx, repo, name)
	}
	if commit, err := repo.copies().commit(hash); !errors.Is(err, gitdb.ErrNoObject) {
		return commit, err
	}
	if _, err := repo.fetchShallow(ctx, 1, hash); err != nil {
		return heldCommit{}, err
	}
	if commit, err := findInRecentHistory(ctx, repo, hash, origin); !errors.Is(err, gitdb.ErrNoObject) {
		return commit, err
	}
	return findWithHistory(ctx, repo, hash)
}

// findInRecentHistory deepens origin, or else the default branch, until a commit is at hand. That serves a package
// that follows a branch, on a server that hands out only the commits that refs name.
func findInRecentHistory(ctx context.Context, repo repository, hash gitdb.Hash, origin regraft.Ref) (heldCommit, error) {
	for _, depth := range depths {
		if commit, err := repo.copies().commit(hash); !errors.Is(err, gitdb.ErrNoObject) {
			return commit, err
		}
		refs, err := listOnce(ctx, repo)
		if err != nil {
			return heldCommit{}, err
		}
		_, tip, err := refs.find(origin)
		if err != nil {
			_, tip, _ = refs.findHead()
		}
		if tip.Hash.IsZero() {
			break
		}
		if fetched, err := repo.fetchShallow(ctx, depth, tip.Hash); err != nil {
			return heldCommit{}, err
		} else if !fetched {
			break
		}
	}
	return repo.copies().commit(hash)
}

// findWithHistory returns a commit from repo.objects(), where its ancestors are too.
func findWithHistory(ctx context.Context, repo repository, hash gitdb.Hash) (heldCommit, error) {
	whole := copies{repo.objects()}
	if commit, err := whole.commit(hash); !errors.Is(err, gitdb.ErrNoObject) {
		return commit, err
	}
	if err := downloadOnce(ctx, repo); err != nil {
		return heldCommit{}, err
	}
	if !repo.objects().Has(hash) {
		_, err := batch.Once(ctx, searchKey{repo, hash}, func() (struct{}, error) { return struct{}{}, repo.fetchCommit(ctx, hash) })
		if err != nil {
			return heldCommit{}, err
		}
	}
	commit, err := whole.commit(hash)
	if errors.Is(err, gitdb.ErrNoObject) {
		err = commitNotFound(hash.String())
	}
	return commit, err
}

// findAbbreviated takes the whole history, since only that shows whether a name fits one commit or two.
func findAbbreviated(ctx context.Context, repo repository, name string) (found heldCommit, err error) {
	if err := downloadOnce(ctx, repo); err != nil {
		return heldCommit{}, err
	}
	for _, db := range repo.copies() {
		candidates, err := db.WithPrefix(strings.ToLower(name))
		if err != nil {
			return heldCommit{}, err
		}
		for _, hash := range candidates {
			switch commit, err := db.Commit(hash); {
			case errors.Is(err, gitdb.ErrNotCommit):
			case err != nil:
				return heldCommit{}, err
			case found.Commit == nil:
				found = heldCommit{commit, db}
			case found.Hash != commit.Hash:
				return heldCommit{}, fmt.Errorf("%s could be commit %s or %s; give more digits", name, found.Hash, commit.Hash)
			}
		}
	}
	if found.Commit == nil {
		return heldCommit{}, commitNotFound(name)
	}
	return found, nil
}

func commitNotFound(name string) error {
	return fmt.Errorf("commit %s %w: history may have been rewritten; push a tag that leads to it, or name another version in its place", name, regraft.ErrNotFound)
}

func looksLikeCommit(name string) bool {
	return len(name) >= 4 && len(name) <= 40 && strings.Trim(name, "0123456789abcdefABCDEF") == ""
}
