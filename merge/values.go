package merge

import (
	"cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// sides is what each side holds at one place.
type sides[T any] struct{ base, upstream, local T }

type nodes = sides[*yamldoc.Node]

func valuesOf(e sides[*yamldoc.Entry]) nodes {
	return nodes{e.base.Node(), e.upstream.Node(), e.local.Node()}
}

// entry merges a key or an item. It returns nil for one that is not in the result.
func (d *document) entry(p *place, e sides[*yamldoc.Entry], whole bool) *yamldoc.Entry {
	v := valuesOf(e)
	switch {
	case e.upstream != nil && e.local != nil:
		return e.local.WithValue(d.value(p, v, whole))
	case v.base.Equal(v.upstream):
		return following(e.local)
	case v.base.Equal(v.local):
		d.changed(p, v)
	case d.conflict(p, conflictKind(v), v) == regraft.Local:
		return following(e.local)
	}
	return following(e.upstream)
}

// following lets the aliases of what one side alone has follow their anchors, as their author meant.
func following(e *yamldoc.Entry) *yamldoc.Entry {
	if e == nil {
		return nil
	}
	return e.WithValue(e.Value.TrackAnchors())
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

// value merges what both upstream and local have.
func (d *document) value(p *place, v nodes, whole bool) *yamldoc.Node {
	base, upstream, local := v.base, v.upstream, v.local
	switch {
	case !local.HasAliases() && (base.SameSource(upstream) || upstream.SameSource(local)):
		return local
	case local.Alias() != "" && local.Alias() == upstream.Alias() && (base == nil || base.Alias() == local.Alias()):
		return local.TrackAnchors() // it is merged where its anchor is
	case local.Alias() != "" && base.Equal(upstream) && (base.Alias() != "" || !base.Equal(local)):
		return local.TrackAnchors()
	case !whole && mergesInside(v):
		return d.collection(p, v).WithAnchor(anchorOf(v))
	case base.Equal(upstream) || upstream.Equal(local):
		return local.WithAnchor(anchorOf(v))
	case base.Equal(local):
		d.changed(p, v)
	case d.isMirrored(v):
		return d.mirroredValue(p, v)
	case isMultiline(v):
		return d.multiline(p, v)
	case d.conflict(p, regraft.BothChanged, v) == regraft.Local:
		return local.TrackAnchors()
	}
	return upstream.TrackAnchors().WithAnchor(cmp.Or(local.Anchor(), upstream.Anchor()))
}

// anchorOf keeps local's anchor, which its aliases may need, and takes one that upstream added.
func anchorOf(v nodes) string {
	if v.local.Anchor() == "" && v.base.Anchor() == "" {
		return v.upstream.Anchor()
	}
	return v.local.Anchor()
}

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

func (d *document) collection(p *place, v nodes) *yamldoc.Node {
	if !v.base.Is(v.local.Kind) {
		v.base = nil
	}
	var result collected
	if v.local.Kind == yamldoc.Mapping {
		d.mapping(p, v, &result)
	} else {
		d.sequence(p, v, &result)
	}
	return d.buildCollection(v, result.entries)
}

func entriesAt(s slot, base, upstream, local []*yamldoc.Entry) sides[*yamldoc.Entry] {
	return sides[*yamldoc.Entry]{at(base, s.base), at(upstream, s.upstream), at(local, s.local)}
}

func (d *document) mapping(p *place, v nodes, result *collected) {
	base, upstream, local := v.base.Fields(), v.upstream.Entries, v.local.Entries
	inBase, inUpstream, inLocal := model.IndexFields(base), model.IndexFields(upstream), model.IndexFields(local)
	slots := make([]slot, 0, len(local)+1)
	for i, entry := range local {
		slots = append(slots, slot{base: inBase.Of(entry.Key), upstream: inUpstream.Of(entry.Key), local: i})
	}
	for i, entry := range upstream {
		if inLocal.Of(entry.Key) < 0 {
			slots = append(slots, slot{base: inBase.Of(entry.Key), upstream: i, local: -1})
		}
	}
	slots = arrangeKeys(slots, v)
	decided := d.decideGroups(p, v)
	result.entries = make([]*yamldoc.Entry, 0, len(slots))
	for _, s := range slots {
		e := entriesAt(s, base, upstream, local)
		key := cmp.Or(e.local, e.upstream).Key
		switch decided[key] {
		case regraft.Local:
			result.add(following(e.local), e)
		case regraft.Upstream:
			result.add(following(e.upstream), e)
		default:
			result.add(d.entry(p.field(key, v, e.local), e, false), e)
		}
	}
}

func orderingFor(v nodes, usual ordering) ordering {
	if v.base == nil {
		return localFirst
	}
	return usual
}

func (d *document) sequence(p *place, v nodes, result *collected) {
	var keys []listkeys.Key
	if model.HasMappings(v.upstream, v.local) {
		keys = d.track.upstream.ListKeys(p.inModel(), d.merger.local, d.options.crds)
	}
	items := model.MatchItems(keys, v.base.Items(), v.upstream.Entries, v.local.Entries)
	slots := make([]slot, len(items))
	for i, item := range items {
		slots[i] = slot{base: item.Base, upstream: item.Upstream, local: item.Local, stays: item.Ambiguous, ref: i}
	}
	slots, reordered := arrange(slots, orderingFor(v, itemOrder))
	if reordered {
		d.changed(p, v)
	}
	for _, s := range slots {
		e := entriesAt(s, v.base.Items(), v.upstream.Entries, v.local.Entries)
		item := p.item(items[s.ref], len(result.entries), v, e.local)
		merged := d.entry(item, e, items[s.ref].Replaced)
		item.isGone = merged == nil
		result.add(merged, e)
	}
}
