package skew

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft/internal/releasepolicy"
	"github.com/regraft/regraft/selector"
)

// Metadata is what is known of one provider's releases.
type Metadata struct {
	// Series may be in any order.
	Series []Series
	// Releases may be in any order. Tags that are no versions are ignored.
	Releases []Release
	// MaxMinorStep is how many minor versions one hop may span within a major. Zero means any number.
	MaxMinorStep uint64
}

// Series says which contract the releases of one major.minor implement.
type Series struct {
	Major, Minor uint64
	Contract     string
}

// Release is one release of a provider. Its platform gates are not looked at.
type Release struct {
	selector.Release
	// Contract, if set, counts instead of that of the release's series.
	Contract string
}

// release is a version with all that planning needs to know of it.
type release struct {
	Release
	version selector.Version
}

// timeline is Metadata made ready for use: the releases are in order, and have their contracts.
type timeline struct {
	releases     []release
	series       []Series
	maxMinorStep uint64
}

func newTimeline(metadata Metadata) *timeline {
	t := &timeline{maxMinorStep: metadata.MaxMinorStep, series: slices.SortedStableFunc(slices.Values(metadata.Series), compareSeries)}
	for _, listed := range slices.Backward(metadata.Releases) {
		if version, err := selector.ParseVersion(listed.Version); err == nil {
			listed.Contract = cmp.Or(listed.Contract, t.contractOfSeries(version))
			t.releases = append(t.releases, release{listed, version})
		}
	}
	// As in selection, a tag such as v2 is no release where there are full versions.
	if slices.ContainsFunc(t.releases, func(r release) bool { return !r.version.IsRevision() }) {
		t.releases = slices.DeleteFunc(t.releases, func(r release) bool { return r.version.IsRevision() })
	}
	slices.SortStableFunc(t.releases, func(a, b release) int { return a.version.Compare(b.version) })
	distinct := t.releases[:0]
	for _, r := range t.releases {
		if last := len(distinct) - 1; last >= 0 && distinct[last].version.Compare(r.version) == 0 {
			distinct[last].Withdrawn = distinct[last].Withdrawn || r.Withdrawn
		} else {
			distinct = append(distinct, r)
		}
	}
	t.releases = distinct
	return t
}

func compareSeries(a, b Series) int {
	return cmp.Or(cmp.Compare(a.Major, b.Major), cmp.Compare(a.Minor, b.Minor))
}

func seriesOf(version selector.Version) Series {
	return Series{Major: version.Major(), Minor: version.Minor()}
}

func (t *timeline) contractOfSeries(version selector.Version) string {
	if at, found := slices.BinarySearchFunc(t.series, seriesOf(version), compareSeries); found {
		return t.series[at].Contract
	}
	return ""
}

// search returns where the version is among the releases, or would be.
func (t *timeline) search(version selector.Version) (at int, found bool) {
	return slices.BinarySearchFunc(t.releases, version, func(r release, v selector.Version) int { return r.version.Compare(v) })
}

func (t *timeline) newerThan(version selector.Version) []release {
	at, found := t.search(version)
	if found {
		at++
	}
	return t.releases[at:]
}

// installed returns the release that an instance is on, which need not be listed any longer.
// Its version is zero if the instance's is none.
func (t *timeline) installed(provider Provider) release {
	r := release{Release: Release{Release: selector.Release{Version: provider.Version}}}
	if version, err := selector.ParseVersion(provider.Version); err == nil {
		r.version, r.Contract = version, t.contractOfSeries(version)
		if at, found := t.search(version); found {
			r.Contract = t.releases[at].Contract
		}
	}
	r.Contract = cmp.Or(r.Contract, provider.Contract)
	return r
}

// contractsFrom returns the contract of a release, and then those of later series and releases.
func (t *timeline) contractsFrom(start release) []string {
	later := slices.DeleteFunc(slices.Clone(t.series), func(s Series) bool { return compareSeries(s, seriesOf(start.version)) <= 0 })
	for _, r := range t.newerThan(start.version) {
		later = append(later, Series{r.version.Major(), r.version.Minor(), r.Contract})
	}
	slices.SortStableFunc(later, compareSeries)
	var contracts []string
	for _, series := range slices.Insert(later, 0, Series{Contract: start.Contract}) {
		if series.Contract != "" && !slices.Contains(contracts, series.Contract) {
			contracts = append(contracts, series.Contract)
		}
	}
	return contracts
}

func (t *timeline) withinStepLimit(from, to *release) bool {
	return releasepolicy.Policy{MaxMinorStep: t.maxMinorStep}.AllowsStep(from.version, to.version)
}

// canStep reports whether one hop may lead from a release to a higher one.
func (t *timeline) canStep(from, to *release) bool {
	return t.withinStepLimit(from, to) && to.UpgradeFrom.Allows(from.version)
}
