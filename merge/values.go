package merge

import (
	"cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// sides is what each side holds at one place.
type sides[T any] struct{ base, upstream, local T }

type nodes = sides[*yamldoc.Node]

func valuesOf(e sides[*yamldoc.Entry]) nodes {
	return nodes{e.base.Node(), e.upstream.Node(), e.local.Node()}
}

// bothChanged reports whether each side changed the value, and in its own way.
func bothChanged(v nodes) bool {
	return !v.base.Equal(v.upstream) && !v.base.Equal(v.local) && !v.upstream.Equal(v.local)
}

// isOneSided is a quick test of whether a side left the value as it was.
func isOneSided(v nodes) bool {
	return v.base != nil && (v.base.Hash() == v.local.Hash() || v.base.Hash() == v.upstream.Hash())
}

// mergeEntry merges a key or an item. It returns nil for one that is not in the result. With whole,
// the value is not merged field by field.
func (d *document) mergeEntry(p *place, e sides[*yamldoc.Entry], whole bool) *yamldoc.Entry {
	v := valuesOf(e)
	switch {
	case e.upstream != nil && e.local != nil && p.IsItem:
		return e.local.WithValue(d.mergeResource(p, v, whole))
	case e.upstream != nil && e.local != nil:
		return e.local.WithValue(d.mergeValue(p, v, whole))
	case v.base.Equal(v.upstream) || onlyRespellsNothing(v):
		return trackingAnchors(e.local)
	case v.base.Equal(v.local):
		d.reportChange(p, v)
	case d.decideConflict(p, conflictKind(v), v) == regraft.Local:
		return trackingAnchors(e.local)
	}
	return trackingAnchors(e.upstream)
}

func conflictKind(v nodes) regraft.ConflictKind {
	return kindOfConflict(v.upstream != nil, v.local != nil)
}

func kindOfConflict(inUpstream, inLocal bool) regraft.ConflictKind {
	switch {
	case !inLocal:
		return regraft.DeletedLocally
	case !inUpstream:
		return regraft.DeletedUpstream
	}
	return regraft.BothChanged
}

// mergeValue merges what both upstream and local have.
func (d *document) mergeValue(p *place, v nodes, whole bool) *yamldoc.Node {
	if !v.local.HasAliases() && (v.base.SameSource(v.upstream) || v.upstream.SameSource(v.local)) {
		return v.local
	}
	if alias := d.mergeAlias(p, v); alias != nil {
		return alias
	}
	var merged *yamldoc.Node
	if !whole && mergesInside(v) {
		merged = d.mergeCollection(p, v)
	}
	if merged == nil {
		merged = d.mergeWhole(p, v)
	}
	return d.anchors.attach(merged, v)
}

// mergeWhole merges values that are not divided into fields or items.
func (d *document) mergeWhole(p *place, v nodes) *yamldoc.Node {
	switch {
	case sameValue(v.base, v.upstream) || sameValue(v.upstream, v.local):
		return v.local
	case sameValue(v.base, v.local):
		d.reportChange(p, v)
	case d.isMirrored(v):
		return d.mirroredValue(p, v)
	case onlyRespellsNothing(v):
		return v.local.TrackAnchors()
	case isMultiline(v):
		return d.mergeMultiline(p, v)
	case d.decideConflict(p, regraft.BothChanged, v) == regraft.Local:
		return v.local.TrackAnchors()
	}
	return v.upstream.TrackAnchors().WithAnchor(cmp.Or(v.local.Anchor(), v.upstream.Anchor()))
}

// sameValue is stricter than Equal in one point: quotes around a date change its type for most readers of YAML.
func sameValue(a, b *yamldoc.Node) bool { return a.Equal(b) && a.IsTimestamp() == b.IsTimestamp() }

// onlyRespellsNothing reports whether upstream holds nothing, as base did, where local has entries.
func onlyRespellsNothing(v nodes) bool {
	return isNothing(v.base) && isNothing(v.upstream) && v.local != nil && v.local.Len() > 0
}

// isNothing reports whether a value is absent, null, {} or [].
func isNothing(n *yamldoc.Node) bool { return n == nil || n.IsEmpty() }

func mergesInside(v nodes) bool {
	kind := v.local.Kind
	switch {
	case kind == yamldoc.Scalar || v.upstream.Kind != kind:
		return false
	case v.local.IsEmpty() && v.base != nil && !v.base.Equal(v.local):
		return false // local wrote {} or [] on purpose, and nothing may seep into it
	case v.upstream.Alias() != "" || v.base.Alias() != "" && v.local.Alias() != "":
		return !v.base.Equal(v.local)
	}
	return true
}

// mergeCollection returns nil for a list that has to be merged as one value.
func (d *document) mergeCollection(p *place, v nodes) *yamldoc.Node {
	if !v.base.Is(v.local.Kind) {
		v.base = nil
	}
	if v.local.Kind == yamldoc.Mapping {
		return d.mergeConstrained(p, v)
	}
	return d.mergeList(p, v)
}

func entriesAt(s slot, base, upstream, local []*yamldoc.Entry) sides[*yamldoc.Entry] {
	return sides[*yamldoc.Entry]{at(base, s.base), at(upstream, s.upstream), at(local, s.local)}
}

func orderingFor(v nodes, usual ordering) ordering {
	if v.base == nil {
		return localFirst
	}
	return usual
}
