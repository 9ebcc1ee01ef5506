package merge

import (
	"fmt"
	"slices"

	"github.com/regraft/regraft"
)

// track is one resource on each of the three sides.
type track struct{ base, upstream, local *resource }

// isStill reports whether upstream did nothing to the resource.
func (t track) isStill() bool {
	return t.base.readsLike(t.upstream) && t.base.path == t.upstream.path && t.base.id == t.upstream.id
}

// traceUpstream follows the resources of the changed files from base to upstream.
func (p *Prepared) traceUpstream() []track {
	var olds, news []*resource
	for _, path := range p.changed {
		if base, upstream := p.base.file(path), p.upstream.file(path); base.isStructured() && upstream.isStructured() {
			olds, news = append(olds, base.documents()...), append(news, upstream.documents()...)
		}
	}
	pairs := newPairing(len(olds))
	pairs.inPlace(olds, news)
	pairs.byIdentity(olds, news)
	pairs.byPosition(olds, news)
	pairs.bySimilarity(olds, news)
	tracks := make([]track, 0, len(olds))
	for _, old := range olds {
		tracks = append(tracks, track{base: old, upstream: pairs.partner[old]})
	}
	for _, added := range pairs.unpaired(news) {
		tracks = append(tracks, track{upstream: added})
	}
	return tracks
}

// traceLocal finds local's copy of each resource. It looks beyond the changed files only for what is missing there.
func (m *merger) traceLocal(tracks []track, paths []string) {
	var olds, locals []*resource
	for _, t := range tracks {
		if t.base != nil {
			olds = append(olds, t.base)
		}
	}
	for _, path := range paths {
		locals = append(locals, m.local.file(path).documents()...)
	}
	pairs := newPairing(len(tracks))
	pairs.inPlace(olds, locals)

	for _, path := range m.pathsToSearch(tracks, pairs) {
		olds, locals = append(olds, m.base.file(path).documents()...), append(locals, m.local.file(path).documents()...)
	}
	pairs.inPlace(olds, locals)
	pairs.byIdentity(olds, locals)
	pairs.byPosition(olds, locals)

	// Local may have made upstream's addition or rename too.
	var news []*resource
	for _, t := range tracks {
		if t.upstream != nil && pairs.partner[t.base] == nil {
			news = append(news, t.upstream)
		}
	}
	pairs.samePackage = true
	pairs.inPlace(news, locals)
	pairs.byIdentity(news, locals)
	pairs.byPosition(news, locals)
	for _, t := range tracks {
		if local := pairs.partner[t.upstream]; local != nil && t.base != nil {
			pairs.partner[t.base] = local
		}
	}

	pairs.trustMarks = true
	pairs.bySimilarity(olds, locals)
	for i, t := range tracks {
		if tracks[i].local = pairs.partner[t.base]; t.base == nil {
			tracks[i].local = pairs.partner[t.upstream]
		}
	}
}

// pathsToSearch returns the files that upstream did not change, but in which local may keep a resource that it did.
func (m *merger) pathsToSearch(tracks []track, pairs *pairing) []string {
	var paths []string
	searched := map[string]bool{}
	for _, t := range tracks {
		var candidates []*resource
		switch {
		case t.base == nil && t.upstream.isNamed():
			candidates = slices.Concat(m.local.holders(t.upstream.id), m.local.holders(t.upstream.own))
		case t.base != nil && t.base.isNamed() && pairs.partner[t.base] == nil && !searched[t.base.own.Kind] && !t.isStill():
			candidates, searched[t.base.own.Kind] = m.local.ofKind(t.base.own.Kind), true
		}
		for _, candidate := range candidates {
			if !m.isChanged[candidate.path] && m.base.file(candidate.path).isStructured() {
				paths = append(paths, candidate.path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// refuseTwins fails if a file holds one resource twice, unless base's does too, so that their order tells them apart.
func refuseTwins(base, f *file, advice string) error {
	if len(f.documents()) < 2 {
		return nil
	}
	surplus := map[pairKey]int{}
	for _, r := range base.documents() {
		surplus[pairKey{id: r.id}]--
	}
	first := map[pairKey]*resource{}
	for _, r := range f.resources {
		key := pairKey{id: r.id, own: r.own}
		surplus[pairKey{id: r.id}]++
		if first[key] == nil {
			first[key] = r
		} else if r.isNamed() && surplus[pairKey{id: r.id}] > 0 {
			return &regraft.FileError{Path: r.path, Line: r.doc.Line(nil), Err: fmt.Errorf(
				"%s is also on line %d, so there is no telling which of the two a change belongs to; %s", r.name, first[key].doc.Line(nil), advice)}
		}
	}
	return nil
}
