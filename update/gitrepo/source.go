package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/lru"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// Source is a [regraft.Source] for any number of git repositories.
// Within one batch of the engine it lists and fetches each of them once.
type Source struct {
	client   *client
	packages *lru.Cache[regraft.Lock, *regraft.Package]
}

var _ regraft.Source = (*Source)(nil)

// NewSource returns a Source. It reads nothing until it is used.
func NewSource(options ...Option) *Source {
	return &Source{client: newClient(options), packages: lru.New[regraft.Lock, *regraft.Package](128 << 20)}
}

// Resolve looks for a version as kpt does: first for the tag DIR/VERSION, then for the same in
// each directory above DIR, then for a branch, a tag, and a full or abbreviated commit.
// No version means the default branch.
//
// The lock holds the whole name that was found, and the repository without credentials.
func (s *Source) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	lock, err := s.resolve(batch.Begin(ctx), ref)
	return lock, inRepository(ref.Repo, err)
}

func (s *Source) resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	repo, err := s.open(ctx, ref)
	if err != nil {
		return regraft.Lock{}, err
	}
	lock := regraft.Lock{Ref: ref}
	lock.Repo = redact.URL(ref.Repo)
	var commit gitdb.Hash
	if lock.Version, commit, err = findVersion(ctx, repo, ref); err != nil {
		return regraft.Lock{}, err
	}
	if lock.Repo != ref.Repo {
		// The lock will not get past the server, so its content must be in the cache.
		if _, err := findCommit(ctx, repo, commit.String()); err != nil {
			return regraft.Lock{}, err
		}
	}
	lock.Commit = commit.String()
	return lock, nil
}

// Fetch returns the lock's directory at its commit. A commit that is in the cache needs no network.
func (s *Source) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if pkg, cached := s.packages.Get(lock); cached && ctx.Err() == nil {
		return pkg, nil
	}
	pkg, err := s.fetch(batch.Begin(ctx), lock)
	if err != nil {
		return nil, inRepository(lock.Repo, err)
	}
	s.packages.Add(lock, pkg, batch.PackageSize(pkg))
	return pkg, nil
}

func (s *Source) fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	repo, err := s.open(ctx, lock.Ref)
	if err != nil {
		return nil, err
	}
	commit, err := findLockedCommit(ctx, repo, lock)
	if err != nil {
		return nil, err
	}
	var pkg *regraft.Package
	dir, err := findDirectory(repo.objects(), commit, lock.Ref)
	if err == nil {
		pkg, _, err = repo.objects().Package(ctx, dir)
	}
	if errors.Is(err, gitdb.ErrNoObject) {
		err = fmt.Errorf("%w; if this is a partial clone (--filter), name the repository that it was cloned from", err)
	}
	return pkg, err
}

// Versions lists the tags DIR/VERSION by their last part. If there are none, it lists those of the
// nearest directory above DIR that has some, and in the end those of the whole repository.
func (s *Source) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	ctx = batch.Begin(ctx)
	repo, err := s.open(ctx, ref)
	if err != nil {
		return nil, inRepository(ref.Repo, err)
	}
	refs, err := listOnce(ctx, repo)
	if err != nil {
		return nil, inRepository(ref.Repo, err)
	}
	return refs.versions(ref), nil
}

func (s *Source) open(ctx context.Context, ref regraft.Ref) (repository, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if strings.Contains("/"+ref.Directory+"/", "/../") {
		return nil, fmt.Errorf(`%w: directory %q has ".." in it; name it from the repository's root`, regraft.ErrUnsafePath, ref.Directory)
	}
	return s.client.open(ctx, ref.Repo)
}

type (
	listKey     struct{ repo repository }
	downloadKey struct{ repo repository }
	searchKey   struct {
		repo   repository
		commit gitdb.Hash
	}
)

func listOnce(ctx context.Context, repo repository) (*listing, error) {
	return batch.Once(ctx, listKey{repo}, func() (*listing, error) { return repo.list(ctx) })
}

func findLockedCommit(ctx context.Context, repo repository, lock regraft.Lock) (*gitdb.Commit, error) {
	if !looksLikeCommit(lock.Commit) {
		return nil, fmt.Errorf("commit %q %w: that is not the name of a git commit; correct upstreamLock in the Kptfile", lock.Commit, regraft.ErrNotFound)
	}
	return findCommit(ctx, repo, lock.Commit)
}

// findCommit returns a commit by its full or abbreviated name, going to the network only if it must.
func findCommit(ctx context.Context, repo repository, name string) (*gitdb.Commit, error) {
	db := repo.objects()
	hash, isFull := gitdb.ParseHash(name)
	if isFull {
		if commit, err := db.Commit(hash); !errors.Is(err, gitdb.ErrNoObject) {
			return commit, err
		}
	}
	_, err := batch.Once(ctx, downloadKey{repo}, func() (*listing, error) {
		refs, err := listOnce(ctx, repo)
		if err != nil {
			return nil, err
		}
		return repo.download(ctx, refs)
	})
	if err != nil {
		return nil, err
	}
	if !isFull {
		return findAbbreviated(db, name)
	}
	if !db.Has(hash) {
		_, err := batch.Once(ctx, searchKey{repo, hash}, func() (struct{}, error) { return struct{}{}, repo.fetchCommit(ctx, hash) })
		if err != nil {
			return nil, err
		}
	}
	commit, err := db.Commit(hash)
	if errors.Is(err, gitdb.ErrNoObject) {
		return nil, commitNotFound(name)
	}
	return commit, err
}

func findAbbreviated(db *gitdb.DB, name string) (*gitdb.Commit, error) {
	candidates, err := db.WithPrefix(strings.ToLower(name))
	if err != nil {
		return nil, err
	}
	var found *gitdb.Commit
	for _, hash := range candidates {
		switch commit, err := db.Commit(hash); {
		case errors.Is(err, gitdb.ErrNotCommit):
		case err != nil:
			return nil, err
		case found != nil && found.Hash != commit.Hash:
			return nil, fmt.Errorf("%s could be commit %s or %s; give more digits", name, found.Hash, commit.Hash)
		default:
			found = commit
		}
	}
	if found == nil {
		return nil, commitNotFound(name)
	}
	return found, nil
}

func commitNotFound(name string) error {
	return fmt.Errorf("commit %s %w: history may have been rewritten; push a tag that leads to it, or name another version in its place", name, regraft.ErrNotFound)
}

func looksLikeCommit(name string) bool {
	return len(name) >= 4 && len(name) <= 40 && strings.Trim(name, "0123456789abcdefABCDEF") == ""
}
