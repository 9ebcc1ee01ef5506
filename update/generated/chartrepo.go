package generated

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/repokind"
	"github.com/regraft/regraft/internal/yamlfault"
)

const chartFileName = "Chart.yaml"

// chartsInRegistry serves charts as "helm push" stores them.
type chartsInRegistry struct{ regraft.Source }

func (c chartsInRegistry) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	files, err := c.Source.Fetch(ctx, lock)
	if err != nil {
		return nil, err
	}
	return chartIn(files), nil
}

// chartIn takes off the directory in which a chart's archive holds it.
func chartIn(files *regraft.Package) *regraft.Package {
	for name := range files.All() {
		if dir, rest, _ := strings.Cut(name, "/"); rest == chartFileName {
			return files.Sub(dir)
		}
	}
	return files
}

// chartRepository serves charts from servers that have an index.yaml. A Repo is the server's URL and the chart's name.
type chartRepository struct{ owner *Source }

// chartRelease is an entry of an index.
type chartRelease struct {
	Version string
	URLs    []string
	// Digest is that of the archive, in hexadecimal. It may be missing or wrong, so it only finds a cached copy.
	Digest string
}

type indexKey struct {
	source *Source
	repo   string
}

// releases returns the entries of ref's chart, with absolute URLs.
func (c chartRepository) releases(ctx context.Context, ref regraft.Ref) ([]chartRelease, error) {
	return batch.Once(ctx, indexKey{c.owner, ref.Repo}, func() ([]chartRelease, error) {
		location, err := url.Parse(strings.TrimSuffix(ref.Repo, "/"))
		if err != nil || !isHTTP(ref.Repo) || location.Path == "" {
			return nil, fmt.Errorf("%s names no chart; write the URL of the chart repository, a slash and the chart's name", ref)
		}
		name, indexURL := path.Base(location.Path), location.ResolveReference(&url.URL{Path: "index.yaml"})
		content, err := c.owner.downloads.get(ctx, indexURL.String())
		if errors.Is(err, regraft.ErrNotFound) {
			return nil, fmt.Errorf("%s: %w: there is no %s; write the URL of the chart repository, a slash and the chart's name",
				ref, regraft.ErrUnreachable, redact.URL(indexURL.String()))
		} else if err != nil {
			return nil, err
		}
		var index struct{ Entries map[string][]chartRelease }
		if err := yamlfault.Unmarshal(content, &index); errors.Is(err, regraft.ErrTooLarge) {
			return nil, fmt.Errorf("%s: %w", redact.URL(indexURL.String()), err)
		} else if err != nil || index.Entries == nil {
			return nil, fmt.Errorf("%s is not the index of a chart repository; check the URL", indexURL)
		}
		if len(index.Entries[name]) == 0 {
			const shown = 10
			return nil, fmt.Errorf("%s: chart %w; the repository has %s",
				ref, regraft.ErrNotFound, prose.Abridge(slices.Sorted(maps.Keys(index.Entries)), shown, ", "))
		}
		for _, release := range index.Entries[name] {
			for i, text := range release.URLs {
				if absolute, err := indexURL.Parse(text); err == nil {
					release.URLs[i] = absolute.String()
				}
			}
		}
		return index.Entries[name], nil
	})
}

// find returns a version's entry, whose first URL is that of a download or an image.
func (c chartRepository) find(ctx context.Context, ref regraft.Ref) (chartRelease, error) {
	releases, err := c.releases(ctx, ref)
	if err != nil {
		return chartRelease{}, err
	}
	at := slices.IndexFunc(releases, func(release chartRelease) bool { return release.Version == ref.Version })
	if at < 0 {
		return chartRelease{}, fmt.Errorf("%s: version %w in the repository's index; name one that is there, or latest", ref, regraft.ErrNotFound)
	}
	// An index must not lead to a file on this machine.
	if urls := releases[at].URLs; len(urls) == 0 || !isHTTP(urls[0]) && !strings.HasPrefix(urls[0], ociScheme) {
		return chartRelease{}, fmt.Errorf("%s: the repository's index has no HTTP or OCI address for it; take another version", ref)
	}
	return releases[at], nil
}

// image returns the reference of a release that the index has moved to a registry.
func (r chartRelease) image() (ref regraft.Ref, isImage bool) {
	repo := strings.TrimSuffix(r.URLs[0], ":"+strings.ReplaceAll(r.Version, "+", "_"))
	return regraft.Ref{Repo: repokind.Chart + repo, Version: r.Version}, strings.HasPrefix(repo, ociScheme)
}

func (c chartRepository) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if strings.HasPrefix(ref.Version, digestPrefix) {
		return c.owner.downloads.resolveDigest(ref)
	}
	release, err := c.find(ctx, ref)
	if err != nil {
		return regraft.Lock{}, err
	}
	if image, isImage := release.image(); isImage {
		lock, err := c.owner.Resolve(ctx, image)
		return regraft.Lock{Ref: ref, Commit: lock.Commit}, err
	}
	digest := digestPrefix + release.Digest
	if _, isCached := c.owner.downloads.cachedByDigest(digest); !isCached {
		digest, err = c.owner.downloads.lock(ctx, release.URLs[0])
	}
	return regraft.Lock{Ref: ref, Commit: digest}, err
}

func (c chartRepository) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	content, isCached := c.owner.downloads.cachedByDigest(lock.Commit)
	if !isCached {
		release, err := c.find(ctx, lock.Ref)
		if err != nil {
			return nil, err
		}
		if image, isImage := release.image(); isImage {
			return c.owner.Fetch(ctx, regraft.Lock{Ref: image, Commit: lock.Commit})
		}
		if content, err = c.owner.downloads.getLocked(ctx, release.URLs[0], lock.Commit); err != nil {
			return nil, err
		}
	}
	_, files, err := unpack(lock.Ref.String(), content)
	return chartIn(files), err
}

func (c chartRepository) Versions(ctx context.Context, ref regraft.Ref) (versions []string, _ error) {
	releases, err := c.releases(ctx, ref)
	for _, release := range releases {
		versions = append(versions, release.Version)
	}
	return versions, err
}
