package model

import (
	"maps"
	"slices"
)

// MatchAcrossMoves is match for resources of the packages a and b, either of which may be the older. It first
// matches within each subpackage that moved. Otherwise a Kptfile, which has no identity, would find no partner,
// and neither would the ConfigMap "setters" that each subpackage has.
func MatchAcrossMoves(a, b *Package, inA, inB []*Resource, match func(olds, news []*Resource) map[*Resource]*Resource) map[*Resource]*Resource {
	moves := Moves{}
	for from, to := range MatchSubpackages(b, a) {
		moves[to] = from
	}
	maps.Copy(moves, MatchSubpackages(a, b))
	if len(moves) == 0 {
		return match(inA, inB)
	}
	m := NewMatcher(len(inA))
	moved := slices.DeleteFunc(slices.Clone(inA), func(r *Resource) bool { return moves.Path(r.Path) == r.Path })
	m.inMovedFiles(moved, inB, moves)
	matchGroup := func(olds, news []*Resource) { maps.Copy(m.Partner, match(olds, news)) }
	m.forEachGroup(moved, inB,
		func(r *Resource) matchKey { return matchKey{path: moves.Path(a.PackageDir(r.Path))} },
		func(r *Resource) matchKey { return matchKey{path: b.PackageDir(r.Path)} }, matchGroup)
	matchGroup(m.Unmatched(inA), m.Unmatched(inB))
	return m.Partner
}

// inMovedFiles matches the resources that kept their identity, or have none, in a file that moved with its directory.
func (m *Matcher) inMovedFiles(olds, news []*Resource, moves Moves) {
	m.forEachGroup(olds, news,
		func(r *Resource) matchKey { return matchKey{path: moves.Path(r.Path), id: r.UpstreamID} },
		func(r *Resource) matchKey { return matchKey{path: r.Path, id: r.UpstreamID} }, m.joinClosest)
}
