package selector

import (
	"slices"

	"github.com/regraft/regraft"
)

// KeepPolicy says which versions of a package a repository holds on to.
type KeepPolicy struct {
	// Newest is how many of the highest releases stay. Below 1 it means 1.
	Newest int
	// NewestPerMinor is how many of the highest releases of every major.minor series stay too.
	NewestPerMinor int
	// Installed versions always stay.
	Installed []Version
	// Package is the package as its downstreams name it. Whatever one of Revisions was taken
	// from always stays. To protect those that name a commit, include the package's own revisions.
	Package   regraft.Ref
	Revisions []regraft.RevisionInfo
}

// Pruning divides the releases of a package. Both lists are in the order given.
type Pruning struct {
	Drop []string      `json:"drop,omitempty"`
	Keep []Explanation `json:"keep,omitempty"`
}

// Prune says which releases a repository can drop. Withdrawn releases and prereleases do not count
// towards the policy. Besides what that names, it keeps tags that are no versions, prereleases
// above the newest release, and whatever a version in use must pass through on its way up.
func Prune(releases []Release, keep KeepPolicy) Pruning {
	query := Query{Directory: keep.Package.Directory}
	usable := Updates(releases, query)
	kept := keptVersions{}
	inUse := slices.Concat(keep.Installed, keep.baseVersions())
	for i, version := range inUse {
		if i < len(keep.Installed) {
			kept.add(version, Installed, "is installed")
		} else {
			kept.add(version, Base, "is the base of a downstream")
		}
	}
	perMinor := map[[2]uint64]int{}
	for i, version := range slices.Backward(usable) {
		series := [2]uint64{version.Major(), version.Minor()}
		if perMinor[series]++; len(usable)-i <= max(keep.Newest, 1) {
			kept.add(version, Newest, "is among the newest")
		} else if perMinor[series] <= keep.NewestPerMinor {
			kept.add(version, Newest, "is among the newest of its series")
		}
	}
	if slices.ContainsFunc(releases, func(release Release) bool { return !release.UpgradeFrom.IsZero() }) {
		kept.addPaths(releases, query, inUse)
	}

	var pruning Pruning
	filter := newFilter(releases, query)
	for _, release := range releases {
		version, explanation := filter.evaluate(release)
		rule, isKept := kept[canonical(version)]
		isAhead := len(usable) == 0 || version.Compare(usable[len(usable)-1]) > 0
		switch {
		case isKept:
			pruning.Keep = append(pruning.Keep, Explanation{release.Version, rule.Reason, rule.Detail})
		case explanation.Reason == NotAVersion || explanation.Reason == Prerelease && isAhead && !release.Withdrawn:
			pruning.Keep = append(pruning.Keep, explanation)
		default:
			pruning.Drop = append(pruning.Drop, release.Version)
		}
	}
	return pruning
}

// baseVersions returns the versions that downstreams were taken from, by tag or by commit.
func (k KeepPolicy) baseVersions() []Version {
	isDownstream, locks, commits := downstreamMatcher(k.Package), map[regraft.Ref]bool{}, map[string]bool{}
	var bases []Version
	for i, revision := range k.Revisions {
		if !isDownstream(&k.Revisions[i]) {
			continue
		}
		if !locks[revision.Lock.Ref] {
			version, _ := VersionOf(revision.Lock.Ref)
			bases = append(bases, version)
		}
		locks[revision.Lock.Ref], commits[revision.Lock.Commit] = true, true
	}
	for _, revision := range k.Revisions {
		if commits[revision.Self.Commit] && k.Package.SamePackage(revision.Self.Ref) {
			version, _ := VersionOf(revision.Self.Ref)
			bases = append(bases, version)
		}
	}
	return bases
}

// keptVersions has the first reason that was found for each version, whatever its spelling.
type keptVersions map[string]Explanation

func canonical(version Version) string {
	if version.IsZero() {
		return ""
	}
	return version.semver.String()
}

func (k keptVersions) add(version Version, reason Reason, detail string) {
	if _, known := k[canonical(version)]; !known && !version.IsZero() {
		k[canonical(version)] = Explanation{Reason: reason, Detail: detail}
	}
}

// addPaths keeps the steps that [Reconcile] would take from each version in use.
func (k keptVersions) addPaths(releases []Release, query Query, inUse []Version) {
	walked := map[string]bool{"": true}
	for _, start := range inUse {
		for query.Installed = start; !walked[canonical(query.Installed)]; {
			walked[canonical(query.Installed)] = true
			if updates := Updates(releases, query); len(updates) > 0 {
				query.Installed = updates[len(updates)-1]
				k.add(query.Installed, OnPath, "is on the way up from "+start.String())
			}
		}
	}
}
