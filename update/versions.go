package update

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector"
)

// Latest is the version of a target that stands for the highest release that is no prerelease.
// A tag or branch of that name wins.
const Latest = "latest"

// Resolve returns the lock that an update to target would lead to. The target's version is a name
// that the source knows or, failing that, [Latest] or a [selector.Constraint] such as ^1.2.
//
// current is the package's lock, or zero for a new one. Selection goes below it only for a
// constraint that rules it out, so Latest does not undo a move to a prerelease.
func (e *Engine) Resolve(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Lock, error) {
	_, lock, err := e.selectVersion(Batch(ctx), target, current)
	return lock, err
}

// selectVersion also returns what the package follows from now on. For a selected release that
// is its tag, since kpt knows nothing of constraints.
func (e *Engine) selectVersion(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Ref, regraft.Lock, error) {
	constraint, malformed := selector.ParseConstraint(target.Version)
	if target.Version == Latest {
		malformed = nil
	}
	hasOperator := strings.ContainsAny(target.Version, "=!<>*|, ") || strings.IndexAny(target.Version, "~^") == 0
	lock, unknown := e.resolveBeside(ctx, target, current)
	switch {
	case unknown == nil || target.Version == "":
		return target, lock, unknown
	case !hasOperator && (malformed != nil || !errors.Is(unknown, regraft.ErrNotFound)):
		return target, lock, unknown
	case errors.Is(unknown, regraft.ErrUnreachable) || errors.Is(unknown, regraft.ErrUnauthorized):
		return target, lock, unknown
	case malformed != nil:
		return target, lock, malformed
	}

	listed, query := target, selector.Query{Constraint: constraint, Directory: target.Directory}
	if target.SamePackage(current.Ref) {
		listed.Version = current.Version
		query.Installed, _ = selector.VersionOf(current.Ref)
	}
	releases, err := e.listReleases(ctx, listed)
	if err != nil {
		return target, regraft.Lock{}, err
	}
	selection, err := selector.Select(releases, query)
	switch {
	case !query.Installed.IsZero() && constraint.Allows(query.Installed) && selection.Version.Compare(query.Installed) < 0:
		target.Version = current.Version
		return target, regraft.Lock{Ref: target, Commit: current.Commit}, nil
	case err != nil && !hasOperator && target.Version != Latest:
		return target, regraft.Lock{}, unknown // more likely a mistyped tag than a range
	case err != nil:
		return target, regraft.Lock{}, fmt.Errorf("%s: %w", target, err)
	}
	target.Version = selection.Version.String()
	lock, err = e.source.Resolve(ctx, target)
	return target, lock, err
}

// resolveBeside looks among the current tag's siblings first where only that tag tells the
// package's place: Porch locks the directory "web" at "base/web/v1" for a package in base/web.
func (e *Engine) resolveBeside(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Lock, error) {
	prefix := path.Dir(current.Version)
	if target.Version != "" && strings.HasSuffix(prefix, "/"+target.Dir()) && target.SamePackage(current.Ref) {
		sibling := target
		sibling.Version = prefix + "/" + target.Version
		if lock, err := e.source.Resolve(ctx, sibling); !errors.Is(err, regraft.ErrNotFound) {
			return lock, err
		}
	}
	return e.source.Resolve(ctx, target)
}

// listReleases sorts what the source lists, since order breaks the tie between 1.4.0 and v1.4.0.
func (e *Engine) listReleases(ctx context.Context, ref regraft.Ref) ([]selector.Release, error) {
	tags, err := e.source.Versions(ctx, ref)
	return selector.Releases(slices.Sorted(slices.Values(tags))...), err
}

// releases returns the tags of a package that are versions, from low to high.
func (e *Engine) releases(ctx context.Context, ref regraft.Ref) ([]string, error) {
	releases, err := e.listReleases(ctx, ref)
	var tags []string
	for _, version := range selector.Updates(releases, selector.Query{Directory: ref.Directory, Prereleases: &selector.Prereleases{}}) {
		tags = append(tags, version.String())
	}
	return tags, err
}

// Availability is what a package can be updated to.
type Availability struct {
	Current regraft.Lock `json:"current"`
	// Moved is what the package's tag or branch stands for now, if that is no longer Current.
	Moved regraft.Lock `json:"moved,omitzero"`
	// Updates are the newer releases, from low to high. For a package on a branch or a commit,
	// that is every release.
	Updates []selector.Version `json:"updates"`
	// Prereleases are the newer prereleases that no release has overtaken, from low to high.
	Prereleases []selector.Version `json:"prereleases,omitempty"`
}

// Available returns what a package with the given lock can be updated to.
func (e *Engine) Available(ctx context.Context, current regraft.Lock) (*Availability, error) {
	if current.IsZero() {
		return nil, errors.New("the package has no upstreamLock, and so no versions; adopt an upstream first")
	}
	ctx = Batch(ctx)
	versions, err := e.newerVersions(ctx, current.Ref, &selector.Prereleases{})
	if err != nil {
		return nil, err
	}
	available := &Availability{Current: current, Updates: []selector.Version{}}
	for _, version := range versions {
		if version.IsPrerelease() {
			available.Prereleases = append(available.Prereleases, version)
		} else {
			available.Updates, available.Prereleases = append(available.Updates, version), nil
		}
	}
	// A tag that was deleted is one more reason to want the list.
	if now, err := e.source.Resolve(ctx, current.Ref); err == nil && now.Commit != current.Commit {
		available.Moved = now
	} else if err != nil && !errors.Is(err, regraft.ErrNotFound) {
		return nil, err
	}
	return available, nil
}

func (e *Engine) newerVersions(ctx context.Context, ref regraft.Ref, prereleases *selector.Prereleases) ([]selector.Version, error) {
	releases, err := e.listReleases(ctx, ref)
	query := selector.Query{Directory: ref.Directory, Prereleases: prereleases}
	query.Installed, _ = selector.VersionOf(ref)
	return selector.Updates(releases, query), err
}

// releasesBetween returns the releases strictly between two versions of one package, in the order
// of travel and without prereleases. There are none from or to a branch, a commit or another package.
func (e *Engine) releasesBetween(ctx context.Context, from, to regraft.Lock) ([]regraft.Lock, error) {
	low, fromIsVersion := selector.VersionOf(from.Ref)
	high, toIsVersion := selector.VersionOf(to.Ref)
	if !fromIsVersion || !toIsVersion || !from.SamePackage(to.Ref) {
		return nil, nil
	}
	ref, downwards := to.Ref, low.Compare(high) > 0
	if downwards {
		high = low
	} else {
		ref.Version = from.Version
	}
	versions, err := e.newerVersions(ctx, ref, nil)
	if err != nil {
		return nil, err
	}
	var locks []regraft.Lock
	for _, version := range versions {
		if version.Compare(high) >= 0 {
			break
		}
		ref.Version = version.String()
		lock, err := e.source.Resolve(ctx, ref)
		if err == nil {
			_, err = e.source.Fetch(ctx, lock)
		}
		// A tag of the whole repository need not hold this package.
		if err == nil {
			locks = append(locks, lock)
		} else if !errors.Is(err, regraft.ErrNotFound) {
			return nil, err
		}
	}
	if downwards {
		slices.Reverse(locks)
	}
	return locks, nil
}
