// Package generated takes release files, Helm charts and kustomizations as upstreams. It turns each version
// into a package with one file for each resource, which can then be edited and updated like any other.
//
// [FileRef], [ChartRef] and [KustomizationRef] make the references. Their Repo begins with "file+", "helm+" or
// "kustomize+", so a Kptfile says by itself which kind of upstream it follows. A lock's Commit is a git commit,
// the digest of an image, or the digest of a download.
//
// Give what [NewSource] returns to an update engine, alone or beside others with package sources.
//
// Only charts need a program: the user's helm, or the [Helm] of [WithHelm].
package generated

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/repokind"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// Source is a [regraft.Source] for release files, charts and kustomizations. It is safe for concurrent use.
type Source struct {
	git, oci  regraft.Source
	helm      Helm
	downloads downloader
}

var (
	_ regraft.Source       = (*Source)(nil)
	_ update.Router        = (*Source)(nil)
	_ update.ReleaseLister = (*Source)(nil)
)

// Option configures a [Source].
type Option func(*Source)

// WithGit sets the source for whatever is kept in git. Without it, such references are refused.
func WithGit(git regraft.Source) Option { return func(s *Source) { s.git = git } }

// WithOCI sets the source for charts in OCI registries. Without it, such references are refused.
func WithOCI(oci regraft.Source) Option { return func(s *Source) { s.oci = oci } }

// WithHelm renders charts with helm, and not with the program of that name on the PATH.
func WithHelm(helm Helm) Option { return func(s *Source) { s.helm = helm } }

// WithAccess sets the function that gives the proxy, certificates and credentials for a download. It is also
// asked before a local file is read. An error refuses the URL or path, as in [gitrepo.WithAccess].
func WithAccess(access func(ctx context.Context, location string) (gitrepo.Access, error)) Option {
	return func(s *Source) { s.downloads.access = access }
}

// WithCacheDir sets where downloads are kept. The default is regraft/downloads in the user's cache
// directory. With "", none are kept.
func WithCacheDir(dir string) Option { return func(s *Source) { s.downloads.cacheDir = dir } }

// Offline downloads nothing. A URL then has what it had at the last download, and what the cache lacks is
// [regraft.ErrOffline]. The sources for git and OCI have options of their own.
func Offline() Option { return func(s *Source) { s.downloads.isOffline = true } }

// NewSource returns a source. It reads, runs and contacts nothing until it is used.
func NewSource(opts ...Option) *Source {
	s := &Source{helm: helmProgram{}}
	if userCache, err := os.UserCacheDir(); err == nil {
		s.downloads.cacheDir = filepath.Join(userCache, "regraft", "downloads")
	}
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// sourceOf returns the source for ref's kind and place, which takes references without the kind's prefix.
func (s *Source) sourceOf(ref regraft.Ref) (source regraft.Source, inner regraft.Ref, err error) {
	kind, repo := repokind.Split(ref.Repo)
	inner, needs := ref, s.git
	inner.Repo = repo
	switch isInGit := kind == repokind.Kustomization || isGit(inner); {
	case kind == "":
		return nil, ref, fmt.Errorf("%s: %w: it is no release file, chart or kustomization", ref, errors.ErrUnsupported)
	case kind == repokind.Chart && strings.HasPrefix(repo, ociScheme):
		source, needs = chartsInRegistry{s.oci}, s.oci
	case kind == repokind.Kustomization:
		source = kustomizations{s.git}
	case kind == repokind.Chart && isInGit:
		source = s.git
	case kind == repokind.File && isInGit:
		source = filesInGit{s.git}
	case kind == repokind.Chart:
		return chartRepository{s}, inner, nil
	default:
		return downloadedFiles{s}, inner, nil
	}
	if needs == nil {
		return nil, ref, fmt.Errorf("%s: %w: this program has no source for such repositories", ref, errors.ErrUnsupported)
	}
	return source, inner, nil
}

// Resolve returns the lock that ref stands for now.
func (s *Source) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	source, inner, err := s.sourceOf(ref)
	if err != nil {
		return regraft.Lock{}, err
	}
	lock, err := source.Resolve(batch.Begin(ctx), inner)
	if err != nil {
		return regraft.Lock{}, err
	}
	kind, _ := repokind.Split(ref.Repo)
	lock.Repo = kind + lock.Repo
	return lock, nil
}

type fetchKey struct {
	source *Source
	lock   regraft.Lock
}

// Fetch returns the resources of a release file or a kustomization, one in each file. For a chart it returns
// the chart's own files; an [update.Engine] renders those for each package.
func (s *Source) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	source, inner, err := s.sourceOf(lock.Ref)
	if err != nil {
		return nil, err
	}
	ctx = batch.Begin(ctx)
	return batch.OnceSized(ctx, fetchKey{s, lock}, batch.PackageSize, func() (*regraft.Package, error) {
		return source.Fetch(ctx, regraft.Lock{Ref: inner, Commit: lock.Commit})
	})
}

// Versions lists the tags of a git repository or a registry, or the versions in a chart repository's index.
// A release file at a URL has none, unless the URL is that of a release or a file on GitHub.
func (s *Source) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	source, inner, err := s.sourceOf(ref)
	if err != nil {
		return nil, err
	}
	return source.Versions(batch.Begin(ctx), inner)
}

// Releases is Versions for an engine, which need not search these upstreams for withdrawn releases.
func (s *Source) Releases(ctx context.Context, ref regraft.Ref) ([]selector.Release, error) {
	versions, err := s.Versions(ctx, ref)
	return selector.Releases(versions...), err
}

// SourceFor returns the source that an engine is to use for ref. For a chart that is an [update.Generator].
func (s *Source) SourceFor(_ context.Context, ref regraft.Ref) (regraft.Source, error) {
	if kind, _ := repokind.Split(ref.Repo); kind == repokind.Chart {
		return chartGenerator{fixedReleases: fixedReleases{s}, owner: s}, nil
	}
	return fixedReleases{s}, nil
}

// fixedReleases is a source whose releases must keep their content. The engine finds the method VerifyLock.
type fixedReleases struct{ regraft.Source }

// VerifyLock refuses a release whose content has changed since it was locked. A name that is no version
// number, such as a branch or "stable", is meant to move.
func (s fixedReleases) VerifyLock(ctx context.Context, locked, now regraft.Lock) error {
	if _, isRelease := selector.ParseTag(locked.Version); !isRelease {
		return nil
	}
	before, err := s.Fetch(ctx, locked)
	if err != nil {
		return fmt.Errorf("%w: the locked version %s: %w", update.ErrNoBase, locked.Ref, err)
	}
	after, err := s.Fetch(ctx, now)
	if err != nil || before.Equal(after) {
		return err
	}
	return fmt.Errorf("%s has changed since it was locked (it was %s, and is %s); take another version or, "+
		"if you trust the new content, update with %s as the base", locked.Ref, locked.Commit, now.Commit, locked.Commit)
}
