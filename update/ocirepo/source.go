// Package ocirepo takes upstream packages from OCI registries.
//
// A package is the files of an image's tar layers, as Porch, imgpkg, Flux, Helm and crane push them, or
// an artifact with one file in each layer, as ORAS pushes it. It is named like any other package,
// with a repository that begins with [Scheme]:
//
//	oci://registry.example.com/team/web@v1.2.0
//	oci://registry.example.com/team/blueprints//web@sha256:...
//
// A lock's Commit is the digest that the tag stood for. So a tag that moves shows as an update, and
// the old base is still found for as long as the registry or the cache keeps it.
//
// Start with [NewSource], and give the source to an update engine.
package ocirepo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/selector"
)

// Scheme begins the Repo of every [regraft.Ref] that a [Source] takes.
const Scheme = "oci://"

// Source is a [regraft.Source] for OCI registries. It is safe for concurrent use.
type Source struct {
	options  []remote.Option
	cacheDir string
	offline  bool
}

// Option changes how a [Source] reaches registries.
type Option func(*Source)

// WithKeychain takes credentials from keychain, and not from the user's Docker configuration.
func WithKeychain(keychain authn.Keychain) Option {
	return func(s *Source) { s.options = append(s.options, remote.WithAuthFromKeychain(keychain)) }
}

// WithTransport sends requests through transport, such as one that trusts a private authority.
func WithTransport(transport http.RoundTripper) Option {
	return func(s *Source) { s.options = append(s.options, remote.WithTransport(transport)) }
}

// WithCacheDir sets where the files of fetched images are kept. The default is regraft/oci in the
// user's cache directory. With "", none are kept.
func WithCacheDir(dir string) Option { return func(s *Source) { s.cacheDir = dir } }

// Offline contacts no registry. Only images in the cache can be fetched, and all else is [regraft.ErrOffline].
func Offline() Option { return func(s *Source) { s.offline = true } }

// NewSource returns a source. It reads and contacts nothing until it is used.
func NewSource(opts ...Option) *Source {
	s := &Source{options: []remote.Option{remote.WithAuthFromKeychain(authn.DefaultKeychain)}}
	if userCache, err := os.UserCacheDir(); err == nil {
		s.cacheDir = filepath.Join(userCache, "regraft", "oci")
	}
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// requestKey identifies a request that is sent to a repository once in a batch.
type requestKey[T any] struct {
	source        *Source
	repo, subject string
}

// requestOnce takes size as [batch.OnceSized] does: nil for a small answer.
func requestOnce[T any](
	ctx context.Context, s *Source, ref regraft.Ref, subject string, size func(T) int,
	request func(*remote.Puller, name.Repository) (T, error),
) (T, error) {
	answer, err := batch.OnceSized(ctx, requestKey[T]{s, ref.Repo, subject}, size, func() (none T, _ error) {
		repository, err := parseRepository(ref.Repo)
		if err != nil {
			return none, err
		}
		if s.offline && size == nil {
			return none, fmt.Errorf("%w, and the cache keeps no tags", regraft.ErrOffline)
		}
		// A puller remembers failures and tokens forever, so it must not outlive the request.
		puller, err := remote.NewPuller(s.options...)
		if err != nil {
			return none, err
		}
		answer, err := request(puller, repository)
		return answer, classifyError(ctx, err, repository)
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", ref, err)
	}
	return answer, err
}

func parseRepository(repo string) (name.Repository, error) {
	if redact.URL(repo) != repo {
		return name.Repository{}, errors.New(`credentials do not belong in the URL; use "docker login"`)
	}
	path, isOCI := strings.CutPrefix(repo, Scheme)
	repository, err := name.NewRepository(strings.TrimSuffix(path, "/"), name.StrictValidation)
	if !isOCI || err != nil {
		return name.Repository{}, errors.New(`not an OCI repository; write oci://HOST/NAME@TAG, with the name in lower case and "@" before the tag`)
	}
	return repository, nil
}

// Resolve locks a tag, or a digest, to a digest. No version means the tag "latest".
func (s *Source) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if ref.Version == "" {
		ref.Version = name.DefaultTag
	}
	digest, err := requestOnce(ctx, s, ref, ref.Version, nil, func(puller *remote.Puller, repository name.Repository) (string, error) {
		reference, err := parseReference(repository, ref.Version)
		if err != nil {
			return "", err
		}
		manifest, err := puller.Get(ctx, reference)
		if err != nil {
			return "", err
		}
		return manifest.Digest.String(), nil
	})
	if err != nil {
		return regraft.Lock{}, err
	}
	return regraft.Lock{Ref: ref, Commit: digest}, nil
}

func parseReference(repository name.Repository, version string) (name.Reference, error) {
	if digest, err := name.NewDigest(repository.Name() + "@" + version); err == nil {
		return digest, nil
	}
	tag := strings.ReplaceAll(version, "+", "_")
	if isTag, _ := regexp.MatchString(`^\w[\w.-]*$`, tag); !isTag {
		return nil, fmt.Errorf("%w: %q cannot be a tag or a digest", regraft.ErrNotFound, version)
	}
	return repository.Tag(tag), nil
}

// Fetch returns the files at the lock's digest, whatever has become of its tag. Content past the
// limits of a [regraft.Package], or with a path that leads out of it, is refused.
func (s *Source) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	load := func(puller *remote.Puller, repository name.Repository) (*regraft.Package, error) {
		digest, err := name.NewDigest(repository.Name() + "@" + lock.Commit)
		if err != nil {
			return nil, fmt.Errorf("%w: the lock holds %q where a digest belongs", regraft.ErrNotFound, lock.Commit)
		}
		return s.loadOrPull(digest, func() (*regraft.Package, error) {
			if s.offline {
				return nil, fmt.Errorf("%w, and the cache lacks the image", regraft.ErrOffline)
			}
			return pull(ctx, puller, digest)
		})
	}
	all, err := requestOnce(ctx, s, lock.Ref, lock.Commit, batch.PackageSize, load)
	if err != nil {
		return nil, err
	}
	pkg := all.Sub(lock.Dir())
	if pkg.Len() == 0 {
		return nil, fmt.Errorf("%s: %w: the image has no files in the directory /%s", lock.Ref, regraft.ErrNotFound, lock.Dir())
	}
	return pkg, nil
}

// Versions lists the tags that are versions, with or without a prefix. A tag cannot hold "+", so, as in Helm, "_" stands for it.
func (s *Source) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	ref.Version = ""
	tags, err := requestOnce(ctx, s, ref, "", nil, func(puller *remote.Puller, repository name.Repository) ([]string, error) {
		return puller.List(ctx, repository)
	})
	var versions []string
	for _, tag := range tags {
		if version, err := selector.ParseVersion(strings.Replace(tag, "_", "+", 1)); err == nil {
			versions = append(versions, version.String())
		} else if _, isInSeries := selector.ParseTag(tag); isInSeries {
			versions = append(versions, tag)
		}
	}
	return versions, err
}

// classifyError wraps a registry's failure in one of the errors that callers branch on.
func classifyError(ctx context.Context, err error, repository name.Repository) error {
	response, answered := errors.AsType[*transport.Error](err)
	switch _, isContent := errors.AsType[*regraft.FileError](err); {
	case err == nil || isContent || errors.Is(err, regraft.ErrNotFound) || errors.Is(err, regraft.ErrOffline):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case !answered:
		return fmt.Errorf("%w: %w", regraft.ErrUnreachable, err)
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return fmt.Errorf(`%w: the registry answered %d; check the name, and run "docker login %s"`,
			regraft.ErrUnauthorized, response.StatusCode, repository.RegistryStr())
	case len(response.Errors) > 0 && response.Errors[0].Code == transport.NameUnknownErrorCode:
		return fmt.Errorf("%w: the registry has no repository %s; check the name", regraft.ErrUnreachable, repository.RepositoryStr())
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%w: the registry has no such tag or digest; it may have been deleted", regraft.ErrNotFound)
	}
	return fmt.Errorf("%w: %w", regraft.ErrUnreachable, err)
}
