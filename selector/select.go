package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/regraft/regraft"
)

// Platform is something that a package runs on, and whose version a release can make demands of.
type Platform string

// The platforms that a Carvel package can name.
const (
	Kubernetes     Platform = "Kubernetes"
	KappController Platform = "kapp-controller"
)

// Release is a tag, and what its publisher says about it.
type Release struct {
	// Version is the tag. It need not be a version; if it is none, it is passed over.
	Version string `json:"version"`
	// Withdrawn releases are never selected.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// UpgradeFrom is the versions that may move up to this one in one step. Zero means all.
	UpgradeFrom Constraint `json:"upgradeFrom,omitzero"`
	// Requires is the versions of each platform that the release runs on.
	Requires map[Platform]Constraint `json:"requires,omitempty"`
}

// Releases returns releases of which only the tag is known.
func Releases(tags ...string) []Release {
	releases := make([]Release, len(tags))
	for i, tag := range tags {
		releases[i].Version = tag
	}
	return releases
}

// Prereleases admits prereleases: all, or those with one of the identifiers as a whole
// dot-separated part. So "rc" admits 1.0.0-rc.1, and not 1.0.0-rc1.
type Prereleases struct {
	Identifiers []string `json:"identifiers,omitempty"`
}

// Query says which releases will do. The zero Query admits all but prereleases and withdrawn ones.
type Query struct {
	Constraint Constraint
	// Prereleases, if nil, hides them all, unless the whole constraint is one bare prerelease.
	Prereleases *Prereleases
	// Directory is the package's place in its repository, which tags may carry as a prefix.
	Directory string
	// Installed is the version that the package is on, if any. It is held against a release's
	// UpgradeFrom, and does not rule out lower versions.
	Installed Version
	// Platforms is what the package will run on. A gate on one that is left out is ignored.
	// Only the three numbers count, so v1.30.2-gke.100 is 1.30.2.
	Platforms map[Platform]Version
}

// Selection is a version, and why no other.
type Selection struct {
	Version Version `json:"version,omitzero"`
	// PassedOver has every other release, in the order given.
	PassedOver []Explanation `json:"passedOver,omitempty"`
}

// Explanation is the reason for what became of one release.
type Explanation struct {
	Version string `json:"version"`
	Reason  Reason `json:"reason"`
	// Detail is the reason in words for people, and may change.
	Detail string `json:"detail"`
}

// String returns a form such as "v2.0.0 is outside ^1.2".
func (e Explanation) String() string { return e.Version + " " + e.Detail }

// Select returns the highest release that the query admits. If there is none, the error is
// [regraft.ErrNotFound], and the selection still says why each was passed over.
func Select(releases []Release, query Query) (Selection, error) {
	return newFilter(releases, query).selectFrom(releases)
}

func (f *filter) selectFrom(releases []Release) (Selection, error) {
	selection, winner := Selection{PassedOver: make([]Explanation, len(releases))}, -1
	for i, release := range releases {
		version, explanation := f.evaluate(release)
		selection.PassedOver[i] = explanation
		if explanation.Reason == Superseded && version.Compare(selection.Version) >= 0 {
			selection.Version, winner = version, i
		}
	}
	if winner < 0 {
		return selection, fmt.Errorf("version %w: %s", regraft.ErrNotFound, f.summarizeMisses(selection.PassedOver))
	}
	selection.PassedOver = slices.Delete(selection.PassedOver, winner, winner+1)
	return selection, nil
}

// filter is a query, made ready for one list of releases.
type filter struct {
	Query
	parse          func(tag string) (Version, bool)
	revisionsCount bool
	platforms      []Platform
	outside        string
}

func newFilter(releases []Release, query Query) *filter {
	dir := regraft.Ref{Directory: query.Directory}.Dir()
	return newFilterWith(func(tag string) (Version, bool) { return parseStrictTag(tag, dir) }, releases, query)
}

func newFilterWith(parse func(tag string) (Version, bool), releases []Release, query Query) *filter {
	f := &filter{Query: query, parse: parse, outside: "is outside " + query.Constraint.text, platforms: slices.Sorted(maps.Keys(query.Platforms))}
	if exact, ok := parseStrictTag(query.Constraint.text, ""); ok && exact.IsPrerelease() && f.Prereleases == nil {
		f.Prereleases = &Prereleases{}
	}
	f.revisionsCount = query.Installed.revision || !slices.ContainsFunc(releases, func(release Release) bool {
		version, ok := f.parse(release.Version)
		return ok && !version.revision
	})
	return f
}

// evaluate returns the first rule that the release breaks, or Superseded if the release breaks none.
func (f *filter) evaluate(release Release) (Version, Explanation) {
	version, ok := f.parse(release.Version)
	reason, detail := Superseded, "is not the highest that would do"
	switch unmet := f.unmetGate(release); {
	case !ok:
		reason, detail = NotAVersion, "is not a version of this package"
	case version.revision && !f.revisionsCount:
		reason, detail = NotAVersion, "is a bare revision among full versions"
	case !f.Constraint.Allows(version):
		reason, detail = OutsideConstraint, f.outside
	case version.IsPrerelease() && f.Prereleases == nil:
		reason, detail = Prerelease, "is a prerelease"
	case version.IsPrerelease() && !f.Prereleases.admit(version):
		reason, detail = Prerelease, "is a prerelease, and not "+strings.Join(f.Prereleases.Identifiers, " or ")
	case release.Withdrawn:
		reason, detail = Withdrawn, "is withdrawn"
	case unmet != "":
		reason, detail = PlatformGate, fmt.Sprintf("needs %s %s, not %s", unmet, release.Requires[unmet], f.Platforms[unmet])
	case !f.Installed.IsZero() && version.Compare(f.Installed) > 0 && !release.UpgradeFrom.Allows(f.Installed):
		reason, detail = NoPath, fmt.Sprintf("can only be reached from %s, not from %s", release.UpgradeFrom, f.Installed)
	}
	return version, Explanation{Version: release.Version, Reason: reason, Detail: detail}
}

func (f *filter) unmetGate(release Release) Platform {
	for _, platform := range f.platforms {
		running := f.Platforms[platform]
		gate, gated := release.Requires[platform]
		if gated && !running.IsZero() && !gate.allows(semver.New(running.Major(), running.Minor(), running.semver.Patch(), "", "")) {
			return platform
		}
	}
	return ""
}

func (p *Prereleases) admit(version Version) bool {
	for part := range strings.SplitSeq(version.semver.Prerelease(), ".") {
		if slices.Contains(p.Identifiers, part) {
			return true
		}
	}
	return len(p.Identifiers) == 0
}

// nearestMisses returns the few releases that came closest to being selected: first the highest that
// the constraint allows, and then the highest outside the constraint.
func (f *filter) nearestMisses(explanations []Explanation) []Explanation {
	const few = 3
	type miss struct {
		Explanation
		version Version
	}
	var allowed, outside []miss
	for _, explanation := range explanations {
		version, _ := f.parse(explanation.Version)
		if explanation.Reason == OutsideConstraint {
			outside = append(outside, miss{explanation, version})
		} else if explanation.Reason != NotAVersion {
			allowed = append(allowed, miss{explanation, version})
		}
	}
	var nearest []Explanation
	for _, misses := range [][]miss{allowed, outside} {
		slices.SortStableFunc(misses, func(a, b miss) int { return b.version.Compare(a.version) })
		for _, miss := range misses[:min(len(misses), few-len(nearest))] {
			nearest = append(nearest, miss.Explanation)
		}
	}
	return nearest
}

func (f *filter) summarizeMisses(explanations []Explanation) string {
	var sentences []string
	for _, explanation := range f.nearestMisses(explanations) {
		sentences = append(sentences, explanation.String())
	}
	if len(sentences) == 0 {
		return "there is no release with a version such as v1.2.3 or v3"
	}
	if more := len(explanations) - len(sentences); more > 0 {
		sentences = append(sentences, fmt.Sprintf("%d more passed over", more))
	}
	return strings.Join(sentences, "; ")
}
