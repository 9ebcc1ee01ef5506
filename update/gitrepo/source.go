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
// Within one batch of the engine it lists each of them once. It downloads only the commits that a call needs,
// where the server allows that, together with those that the batch has resolved so far.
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
		// No lock will get past the server, so all that one may name must be in the cache.
		if _, err := findWithHistory(ctx, repo, commit); err != nil {
			return regraft.Lock{}, err
		}
	}
	repo.expect(commit)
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
	var pkg *regraft.Package
	err = readDirectory(ctx, repo, lock, func(db *gitdb.DB, dir gitdb.Hash) (err error) {
		pkg, _, err = db.Package(ctx, dir)
		return err
	})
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
