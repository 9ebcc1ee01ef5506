package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
)

// Releases is a [regraft.Source] for a caller that already holds the releases of one upstream
// package, by version. Of a reference it reads only the version. Its locks name content by digest,
// so a list never runs on other bytes than it was made from.
type Releases map[string]*regraft.Package

// Resolve locks the release with ref's version.
func (r Releases) Resolve(_ context.Context, ref regraft.Ref) (regraft.Lock, error) {
	release, ok := r[ref.Version]
	if !ok {
		return regraft.Lock{}, fmt.Errorf("version %q %w; the releases are %q", ref.Version, regraft.ErrNotFound, r.versions())
	}
	return regraft.Lock{Ref: ref, Commit: release.Digest()}, nil
}

// Fetch returns the release with lock's digest, whatever its version is by now.
func (r Releases) Fetch(_ context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if release, ok := r[lock.Version]; ok && release.Digest() == lock.Commit {
		return release, nil
	}
	for _, release := range r {
		if release.Digest() == lock.Commit {
			return release, nil
		}
	}
	return nil, fmt.Errorf("the content that was locked as %q (%s) is %w among the releases; add it under any version", lock.Version, lock.Commit, regraft.ErrNotFound)
}

// Versions lists the versions.
func (r Releases) Versions(context.Context, regraft.Ref) ([]string, error) { return r.versions(), nil }

func (r Releases) versions() []string { return slices.Sorted(maps.Keys(r)) }
