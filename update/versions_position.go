package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/selector"
)

// position is where a package stands among the releases of its upstream.
type position struct {
	// isLocked is false for a new package, and for one that is moving to another upstream.
	isLocked bool
	// series is empty if there is none to choose from.
	series selector.Series
	// version is the package's if isRelease, and otherwise the highest release that its commit contains, if any.
	version   selector.Version
	isRelease bool

	// ahead are the releases that the package can move to without going back, from low to high. The package's
	// own is among them, since its tag may have moved.
	ahead []selector.Version
	// diverged are higher than version, but may as well be older than the package's commit.
	diverged []selector.Version
	// cannotTell says why the package cannot be compared with any release.
	cannotTell string
}

// below returns the versions under the package's, from low to high.
func (at position) below() []selector.Version {
	return slices.DeleteFunc(allVersions(at.series, selector.Version{}), func(v selector.Version) bool { return v.Compare(at.version) >= 0 })
}

// locate finds a package's series, and the releases there that lie ahead of the package.
func (x *releaseIndex) locate(ctx context.Context, current regraft.Lock) (at position, err error) {
	at.isLocked = !current.IsZero() && x.ref.SamePackage(current.Ref)
	if at.isLocked {
		if at.version, err = x.versionOf(ctx, current); err != nil {
			return at, err
		}
	}
	at.isRelease = !at.version.IsZero()
	if at.isRelease {
		return x.locateRelease(ctx, at, current)
	}
	if at.series, at.cannotTell = x.chooseSeries(current); at.cannotTell != "" {
		return at, nil
	}
	switch {
	case !at.isLocked:
		at.ahead = allVersions(at.series, selector.Version{})
		// A fork or a mirror of the blueprint may lag behind the package.
		if current.Commit != "" && current.Dir() == x.ref.Dir() {
			return x.dropAncestors(ctx, at, current)
		}
		return at, nil
	case x.history == nil:
		return x.locateByDigest(ctx, at, current)
	}
	return x.locateCommit(ctx, at, current)
}

const noTags = "the upstream has no tags"

// chooseSeries returns the series for a package that is on no release of this upstream, or else why none fits.
func (x *releaseIndex) chooseSeries(current regraft.Lock) (_ selector.Series, cannotTell string) {
	// A blueprint that moves usually keeps the form of its tags.
	before, _ := selector.ParseTag(current.Version)
	if same := x.series(before.Prefix()); same.Prefix != "" && len(same.Releases) > 0 && x.affinity(same.Prefix) > 0 {
		return same, ""
	}
	likeliest := x.likeliestSeries()
	switch {
	case len(likeliest) == 1:
		return likeliest[0], ""
	case len(x.isTag) == 0:
		return selector.Series{}, noTags
	case len(likeliest) == 0:
		return selector.Series{}, "no tag of this package has a version, such as v1.2.3 or v3"
	}
	var newest []string
	for _, series := range likeliest {
		newest = append(newest, newestOf(series).String())
	}
	return selector.Series{}, "the upstream has several series of tags (" + prose.Abridge(newest, 5, ", ") + "), and the package is on none"
}

// locateRelease goes by numbers, and by history only to leave out a higher number on an older commit.
func (x *releaseIndex) locateRelease(ctx context.Context, at position, current regraft.Lock) (position, error) {
	at.series = x.series(at.version.Prefix())
	switch {
	case len(x.isTag) == 0:
		at.cannotTell = noTags
		return at, nil
	case len(at.series.Releases) == 0:
		at.cannotTell = fmt.Sprintf("the upstream no longer has %s, or any tag like it", at.version)
		return at, nil
	}
	at.ahead = allVersions(at.series, at.version)
	if x.isTag[at.version.String()] {
		at.ahead = slices.Insert(at.ahead, 0, at.version)
	}
	return x.dropAncestors(ctx, at, current)
}

// dropAncestors takes out of what lies ahead the releases that the current commit contains, as far as that is known.
func (x *releaseIndex) dropAncestors(ctx context.Context, at position, current regraft.Lock) (position, error) {
	if x.history == nil {
		return at, nil
	}
	relations, err := x.relate(ctx, current, at.ahead)
	at.ahead = slices.DeleteFunc(at.ahead, func(version selector.Version) bool { return relations[version.String()] == Ancestor })
	return at, unlessNotFound(err)
}

// locateCommit places a branch, a commit or a tag without a version by its history.
func (x *releaseIndex) locateCommit(ctx context.Context, at position, current regraft.Lock) (position, error) {
	versions := allVersions(at.series, selector.Version{})
	relations, err := x.relate(ctx, current, versions)
	if errors.Is(err, regraft.ErrNotFound) {
		at.cannotTell = fmt.Sprintf("%s is no release, and the repository no longer has its commit", describeVersion(current))
		return at, nil
	}
	for _, version := range versions {
		if relation := relations[version.String()]; relation == Ancestor || relation == SameCommit {
			at.version = version
		}
	}
	// Above a release that contains the package's commit, numbers can be trusted again.
	for _, version := range versions {
		switch relation, isHigher := relations[version.String()], version.Compare(at.version) > 0; {
		case relation == Descendant, relation == SameCommit, relation == Unrelated && isHigher && len(at.ahead) > 0:
			at.ahead = append(at.ahead, version)
		case relation == Unrelated && isHigher:
			at.diverged = append(at.diverged, version)
		}
	}
	return at, err
}

// maxDigestsCompared bounds the requests that locateByDigest makes. A floating tag is near the newest release.
const maxDigestsCompared = 20

// locateByDigest places a floating tag such as "stable" by finding the release with the same content.
func (x *releaseIndex) locateByDigest(ctx context.Context, at position, current regraft.Lock) (position, error) {
	versions := allVersions(at.series, selector.Version{})
	for i := len(versions) - 1; i >= max(0, len(versions)-maxDigestsCompared); i-- {
		lock, err := x.lockOf(ctx, versions[i])
		if unlessNotFound(err) != nil {
			return at, err
		}
		if lock.Commit == current.Commit {
			at.version, at.ahead = versions[i], versions[i:]
			return at, nil
		}
	}
	at.cannotTell = fmt.Sprintf("%s is no release, and the upstream has no history to compare it by", describeVersion(current))
	return at, nil
}

// relate returns what each version is to the current commit, by tag.
func (x *releaseIndex) relate(ctx context.Context, current regraft.Lock, versions []selector.Version) (map[string]Relation, error) {
	relations := map[string]Relation{}
	var others []regraft.Lock
	for _, version := range versions {
		lock, err := x.lockOf(ctx, version)
		switch {
		case err != nil:
			return nil, err
		case lock.Commit == current.Commit:
			relations[version.String()] = SameCommit
		default:
			others = append(others, lock)
		}
	}
	if len(others) == 0 {
		return relations, nil
	}
	// The target may reach the same repository by another URL, or with credentials.
	current.Repo = x.ref.Repo
	found, err := x.history.Relate(ctx, current, others)
	for i, relation := range found {
		relations[others[i].Version] = relation
	}
	return relations, err
}

func describeVersion(lock regraft.Lock) string {
	if lock.Version == "" || lock.Version == lock.Commit {
		return fmt.Sprintf("commit %.12s", lock.Commit)
	}
	return lock.Version
}
