package selector

import (
	"maps"
	"slices"
)

// Series is the releases whose tags have one prefix, as [ParseTag] reads them. Versions of different
// series say nothing about each other: helm-chart-4.1.0 is not newer than controller-v1.8.0.
type Series struct {
	// Prefix is empty for tags such as v1.2.3.
	Prefix   string
	Releases []Release
}

// SplitSeries divides releases into series, in order of prefix. Tags without a version are left out.
func SplitSeries(releases []Release) []Series {
	byPrefix := map[string][]Release{}
	for _, release := range releases {
		if version, ok := ParseTag(release.Version); ok {
			byPrefix[version.Prefix()] = append(byPrefix[version.Prefix()], release)
		}
	}
	var all []Series
	for _, prefix := range slices.Sorted(maps.Keys(byPrefix)) {
		all = append(all, Series{Prefix: prefix, Releases: byPrefix[prefix]})
	}
	return all
}

// Select is the function [Select] within the series. The query's Directory has no effect.
func (s Series) Select(query Query) (Selection, error) {
	return newFilterWith(s.parse, s.Releases, query).selectFrom(s.Releases)
}

// Updates is the function [Updates] within the series. The query's Directory has no effect.
func (s Series) Updates(query Query) []Version {
	return newFilterWith(s.parse, s.Releases, query).updatesAmong(s.Releases)
}

func (s Series) parse(tag string) (Version, bool) {
	if version, ok := ParseTag(tag); ok && version.Prefix() == s.Prefix {
		return version, true
	}
	return Version{}, false
}
