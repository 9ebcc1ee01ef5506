package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
)

// track is one resource on each of the three sides.
type track struct{ base, upstream, local *model.Resource }

// isUnchangedUpstream reports whether upstream did nothing to the resource.
func (t track) isUnchangedUpstream() bool {
	return t.base.SameText(t.upstream) && t.base.Path == t.upstream.Path && t.base.UpstreamID == t.upstream.UpstreamID
}

// matchUpstream follows the resources of the changed files from base to upstream.
func (p *Prepared) matchUpstream() []track {
	var olds, news []*model.Resource
	for _, path := range p.changed {
		if base, upstream := p.base.File(path), p.upstream.File(path); base.IsStructured() && upstream.IsStructured() {
			olds, news = append(olds, base.Documents()...), append(news, upstream.Documents()...)
		}
	}
	partners := model.MatchResources(olds, news)
	tracks := make([]track, 0, len(olds))
	for _, old := range olds {
		tracks = append(tracks, track{base: old, upstream: partners[old]})
	}
	for _, added := range news {
		if partners[added] == nil {
			tracks = append(tracks, track{upstream: added})
		}
	}
	return tracks
}

// matchLocal finds local's copy of each resource. It looks beyond the changed files only for what is missing there.
func (m *merger) matchLocal(tracks []track, paths []string) {
	var olds, locals []*model.Resource
	for _, t := range tracks {
		if t.base != nil {
			olds = append(olds, t.base)
		}
	}
	for _, path := range paths {
		locals = append(locals, m.local.File(path).Documents()...)
	}
	pairs := model.NewMatcher(len(tracks))
	pairs.InPlace(olds, locals)

	for _, path := range m.pathsToSearch(tracks, pairs) {
		olds, locals = append(olds, m.base.File(path).Documents()...), append(locals, m.local.File(path).Documents()...)
	}
	pairs.InPlace(olds, locals)
	pairs.ByIdentity(olds, locals)
	pairs.ByPosition(olds, locals)

	// Local may have made upstream's addition or rename too.
	var news []*model.Resource
	for _, t := range tracks {
		if t.upstream != nil && pairs.Partner[t.base] == nil {
			news = append(news, t.upstream)
		}
	}
	pairs.SamePackage = true
	pairs.InPlace(news, locals)
	pairs.ByIdentity(news, locals)
	pairs.ByPosition(news, locals)
	for _, t := range tracks {
		if local := pairs.Partner[t.upstream]; local != nil && t.base != nil {
			pairs.Partner[t.base] = local
		}
	}

	pairs.TrustMarks = true
	pairs.ByJointRename(adaptable(tracks, pairs), locals)
	pairs.BySimilarity(olds, locals)
	for i, t := range tracks {
		if tracks[i].local = pairs.Partner[t.base]; t.base == nil {
			tracks[i].local = pairs.Partner[t.upstream]
		}
	}
}

// adaptable returns the unmatched resources of base that local may have adapted under another name. It leaves
// out those where upstream now uses the old name in more places, which would be wrong in the adapted copy.
func adaptable(tracks []track, pairs *model.Matcher) (olds []*model.Resource) {
	for _, t := range tracks {
		if t.base == nil || t.upstream == nil || pairs.Partner[t.base] != nil {
			continue
		}
		mentions := func(r *model.Resource) int { return strings.Count(r.Value().Canonical(), t.base.Name.Name) }
		if mentions(t.upstream) <= mentions(t.base) {
			olds = append(olds, t.base)
		}
	}
	return olds
}

// joinSharedRenames finds the resources that both sides gave one new name, and that changed too much for
// upstream's rename to be recognised. With its base, such a resource loses what a side deleted.
func joinSharedRenames(tracks []track) []track {
	var olds, locals []*model.Resource
	for _, t := range tracks {
		if t.upstream == nil && t.local == nil {
			olds = append(olds, t.base)
		} else if t.base == nil && t.local != nil {
			locals = append(locals, t.local)
		}
	}
	if olds == nil || locals == nil {
		return tracks
	}
	// Two sides that agree on the new name are evidence enough, so a place in the same file will do.
	renamed := model.MatchRendered(olds, locals)
	tracks = slices.DeleteFunc(tracks, func(t track) bool { return renamed[t.base] != nil })
	for i, t := range tracks {
		tracks[i].base = cmp.Or(t.base, renamed[t.local])
	}
	return tracks
}

// pathsToSearch returns the files that upstream did not change, but in which local may keep a resource that it did.
func (m *merger) pathsToSearch(tracks []track, pairs *model.Matcher) []string {
	var paths []string
	searched := map[string]bool{}
	for _, t := range tracks {
		var candidates []*model.Resource
		switch {
		case t.base == nil && t.upstream.IsNamed():
			candidates = slices.Concat(m.local.Find(t.upstream.UpstreamID), m.local.Find(t.upstream.OwnID))
		case t.base != nil && t.base.IsNamed() && pairs.Partner[t.base] == nil && !searched[t.base.OwnID.Kind] && !t.isUnchangedUpstream():
			candidates, searched[t.base.OwnID.Kind] = m.local.OfKind(t.base.OwnID.Kind), true
		}
		if t.base != nil && pairs.Partner[t.base] == nil && model.PodPath(t.base.Value()) != nil && !t.isUnchangedUpstream() {
			candidates = slices.Concat(candidates, m.local.WorkloadsNamed(t.base.OwnID.Name))
		}
		for _, candidate := range candidates {
			if !m.isChanged[candidate.Path] && m.base.File(candidate.Path).IsStructured() {
				paths = append(paths, candidate.Path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// checkDuplicateResources fails if a file holds one resource twice, unless base's does too, so that their order tells them apart.
func checkDuplicateResources(base, f *model.File, advice string) error {
	if len(f.Documents()) < 2 {
		return nil
	}
	surplus := map[regraft.ResourceID]int{}
	for _, r := range base.Documents() {
		surplus[r.UpstreamID]--
	}
	first := map[[2]regraft.ResourceID]*model.Resource{}
	for _, r := range f.Documents() {
		key := [2]regraft.ResourceID{r.UpstreamID, r.OwnID}
		surplus[r.UpstreamID]++
		if first[key] == nil {
			first[key] = r
		} else if r.IsNamed() && surplus[r.UpstreamID] > 0 {
			return &regraft.FileError{Path: r.Path, Line: r.Doc.Line(nil), Err: fmt.Errorf(
				"%s is also on line %d, so there is no telling which of the two a change belongs to; %s", r.Name, first[key].Doc.Line(nil), advice)}
		}
	}
	return nil
}
