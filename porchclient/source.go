package porchclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/update"
)

// Source is a [regraft.Source] that reads upstream packages through Porch, so it needs no git
// credentials. It takes references as Kptfiles hold them, by git URL and directory, and finds the
// registered repository with that URL. Within one batch it lists that repository once.
type Source struct {
	client   *Client
	fallback regraft.Source
}

var _ regraft.Source = (*Source)(nil)

// NewSource returns a Source. A package that has no revision in the client's namespace is read from fallback,
// such as a source for git. With a nil fallback, the package is [regraft.ErrNotFound].
func NewSource(client *Client, fallback regraft.Source) *Source {
	return &Source{client: client, fallback: fallback}
}

// Resolve takes a version such as v2, the whole tag, or the registered branch, which is also the
// default. The lock is the one that Porch itself would write.
func (s *Source) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	published, err := s.published(ctx, ref)
	if err != nil {
		return regraft.Lock{}, err
	}
	for _, rev := range published {
		tag := rev.Self.Version
		if tag == ref.Version || rev.isPlaceholder() && ref.Version == "" || !rev.isPlaceholder() && path.Base(tag) == ref.Version {
			return rev.Self, nil
		}
	}
	missing := s.missing(ref, published)
	if s.fallback == nil {
		return regraft.Lock{}, missing
	}
	lock, err := s.fallback.Resolve(ctx, ref)
	if err != nil && len(published) > 0 && ctx.Err() == nil {
		return regraft.Lock{}, missing
	}
	return lock, err
}

// Fetch returns the files of the revision that has the lock's commit.
func (s *Source) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	rev, err := s.revision(ctx, lock)
	switch {
	case err != nil:
		return nil, err
	case rev == nil && s.fallback != nil:
		return s.fallback.Fetch(ctx, lock)
	case rev == nil:
		return nil, fmt.Errorf("%s is %w: no published revision in namespace %s has commit %s; register its repository with Porch",
			lock.Ref, regraft.ErrNotFound, s.client.namespace, lock.Commit)
	}
	return batch.OnceSized(ctx, filesKey{s.client, rev.Name, rev.Token}, batch.PackageSize, func() (*regraft.Package, error) {
		res, err := s.client.ReadResources(ctx, rev.Name)
		if err != nil {
			return nil, err
		}
		if res.Token != rev.Token {
			return nil, fmt.Errorf("%s has %w; try again", rev.Name, update.ErrStale)
		}
		// The gates and record of a blueprint's own upgrade must not reach its downstreams.
		return withoutNotes(res.Content)
	})
}

// Versions lists the published revisions as v1, v2 and so on, and any other tags of the package.
func (s *Source) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	published, err := s.published(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case len(published) > 0:
		return versions(published), nil
	case s.fallback != nil:
		return s.fallback.Versions(ctx, ref)
	}
	return nil, s.missing(ref, nil)
}

func versions(published []*Revision) []string {
	var names []string
	for _, rev := range published {
		if !rev.isPlaceholder() {
			names = append(names, path.Base(rev.Self.Version))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Source) missing(ref regraft.Ref, published []*Revision) error {
	if len(published) == 0 {
		return fmt.Errorf("%s is %w among the published packages of namespace %s; register its repository with Porch",
			ref, regraft.ErrNotFound, s.client.namespace)
	}
	return fmt.Errorf("%s is %w; Porch has the versions %v", ref, regraft.ErrNotFound, versions(published))
}

// revision returns the published revision that a lock names, or nil. A tag outranks the placeholder.
func (s *Source) revision(ctx context.Context, lock regraft.Lock) (*Revision, error) {
	byDirectory, err := s.candidates(ctx, lock.Ref)
	var found *Revision
	for _, dir := range slices.Sorted(maps.Keys(byDirectory)) {
		for _, rev := range byDirectory[dir] {
			if rev.Self.Commit == lock.Commit && (found == nil || found.isPlaceholder() || rev.Self.Version == lock.Version && !rev.isPlaceholder()) {
				found = rev
			}
		}
	}
	return found, err
}

// published returns the published revisions of the package that ref names, and its placeholder.
func (s *Source) published(ctx context.Context, ref regraft.Ref) ([]*Revision, error) {
	byDirectory, err := s.candidates(ctx, ref)
	dirs := slices.Sorted(maps.Keys(byDirectory))
	if err != nil || len(dirs) == 0 {
		return nil, err
	}
	if len(dirs) == 1 {
		return byDirectory[dirs[0]], nil
	}
	if published, ok := byDirectory[path.Dir(ref.Version)]; ok {
		return published, nil
	}
	return nil, fmt.Errorf("%s could be any of the directories %v; give the whole tag as the version, such as %s/v1", ref, dirs, dirs[0])
}

// candidates returns the revisions that ref may mean, by their directory in git. There can be
// several, since Porch's locks leave out the directory at which a repository is registered.
func (s *Source) candidates(ctx context.Context, ref regraft.Ref) (map[string][]*Revision, error) {
	ctx = batch.Begin(ctx)
	registered, err := batch.Once(ctx, repositoriesKey{s.client}, func() ([]porchapi.Repository, error) {
		return s.client.repositories(ctx, "")
	})
	if err != nil {
		return nil, err
	}
	// A fleet names the same few upstreams over and over.
	return batch.Once(ctx, candidatesKey{s.client, ref.Repo, ref.Dir()}, func() (map[string][]*Revision, error) {
		byDirectory := map[string][]*Revision{}
		for _, repository := range registered {
			if !(regraft.Ref{Repo: ref.Repo}).SamePackage(regraft.Ref{Repo: repository.Spec.Git.Repo}) {
				continue
			}
			listed, err := batch.Once(ctx, listKey{s.client, repository.Name}, func() ([]*Revision, error) {
				return s.client.listChecked(ctx, Filter{Repository: repository.Name})
			})
			if errors.Is(err, ErrV1alpha2) && s.fallback != nil {
				continue
			}
			if err != nil {
				return nil, err
			}
			for _, rev := range listed {
				dir := path.Join("/", repository.Spec.Git.Directory, rev.Package)[1:]
				if isPublished(rev.Lifecycle) && (ref.Dir() == rev.Package || ref.Dir() == dir) {
					byDirectory[dir] = append(byDirectory[dir], rev)
				}
			}
		}
		return byDirectory, nil
	})
}

type (
	repositoriesKey struct{ client *Client }
	listKey         struct {
		client     *Client
		repository string
	}
	candidatesKey struct {
		client    *Client
		repo, dir string
	}
	filesKey struct {
		client      *Client
		name, token string
	}
)
