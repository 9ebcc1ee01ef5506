package selector

import (
	"slices"

	"github.com/regraft/regraft"
)

// Updates returns the versions above query.Installed that the query admits, from low to high.
func Updates(releases []Release, query Query) []Version {
	return newFilter(releases, query).updatesAmong(releases)
}

func (f *filter) updatesAmong(releases []Release) []Version {
	var updates []Version
	// Backwards, so that of equal versions the one listed last stays.
	for _, release := range slices.Backward(releases) {
		if version, explanation := f.evaluate(release); explanation.Reason == Superseded && version.Compare(f.Installed) > 0 {
			updates = append(updates, version)
		}
	}
	slices.SortStableFunc(updates, Version.Compare)
	return slices.CompactFunc(updates, func(a, b Version) bool { return a.Compare(b) == 0 })
}

// Downstream is a package that can take a newer version of its blueprint.
type Downstream struct {
	// Revision is the package's latest revision. It points into the list that was given.
	Revision *regraft.RevisionInfo `json:"revision"`
	// Current is zero for a package that is on a branch or a commit.
	Current Version `json:"current,omitzero"`
	// Updates runs from low to high. Downstreams on one version share it.
	Updates []Version `json:"updates"`
}

// Behind returns the direct downstreams of a blueprint that have [Updates] among its releases, in
// the order in which they first appear. For one on a branch or a commit, every release is an update.
// The query's Directory and Installed are set for each downstream.
func Behind(revisions []regraft.RevisionInfo, blueprint regraft.Ref, releases []Release, query Query) []Downstream {
	query.Directory = blueprint.Directory
	isDownstream, byTag := downstreamMatcher(blueprint), map[string]Downstream{}
	var behind []Downstream
	for _, h := range groupByPackage(revisions) {
		latest := h.latest()
		if !isDownstream(latest) {
			continue
		}
		downstream, known := byTag[latest.Lock.Version]
		if !known {
			query.Installed, _ = VersionOf(latest.Lock.Ref)
			downstream = Downstream{Current: query.Installed, Updates: Updates(releases, query)}
			byTag[latest.Lock.Version] = downstream
		}
		if downstream.Revision = latest; len(downstream.Updates) > 0 {
			behind = append(behind, downstream)
		}
	}
	return behind
}
