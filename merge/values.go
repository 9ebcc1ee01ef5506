package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/listkeys"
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
		if d.holderOf(p).HeadEndsWith(e.upstream) && p.holder.local.Entries[0] == e.local {
			// The comments above a first entry are read as those of what holds it.
			e.upstream = e.upstream.WithHeadOf(e.base)
		}
		merged := e.local.WithValue(d.value(p, v, whole)).MergeComments(e.base, e.upstream)
		return merged.WithCommentsAbove(displacedComments(e, merged))
	case v.base.Equal(v.upstream):
		return following(e.local)
	case v.base.Equal(v.local):
		d.changed(p, v)
	case d.conflict(p, conflictKind(v), v) == regraft.Local:
		return following(e.local)
	}
	return following(e.upstream)
}

// holderOf returns local's entry whose value has the place in it.
func (d *document) holderOf(p *place) *yamldoc.Entry {
	if p.parent == nil {
		return d.track.local.bare.RootEntry()
	}
	return p.parent.local
}

// displacedComments returns those that local wrote inside a value which upstream has replaced as a whole.
func displacedComments(e sides[*yamldoc.Entry], merged *yamldoc.Entry) []string {
	v := valuesOf(e)
	if len(v.local.Entries) == 0 || !v.base.Equal(v.local) || v.base.SameSource(v.local) || merged.Value.Equal(v.local) {
		return nil
	}
	missing := e.local.AddedComments(merged)
	return slices.DeleteFunc(e.local.AddedComments(e.base), func(comment string) bool { return !slices.Contains(missing, comment) })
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
	shell := v.local
	if v.local.IsEmpty() && !v.upstream.IsEmpty() ||
		v.base.IsBlock() == v.local.IsBlock() && v.upstream.IsBlock() != v.local.IsBlock() && v.base.Equal(v.local) && !v.base.Equal(v.upstream) {
		shell = v.upstream // its change comes in its own brackets, or lack of them
	}
	var result collected
	if v.local.Kind == yamldoc.Mapping {
		d.mapping(p, v, &result)
	} else {
		d.sequence(p, v, &result)
	}
	merged := shell.WithEntries(result.entries)
	if shell == v.local {
		merged = merged.MergeFoot(v.base, v.upstream)
	}
	return merged.WithCommentsAfter(result.orphans)
}

// collected is the entries of a merged collection.
type collected struct {
	entries []*yamldoc.Entry
	// orphans are comments that local wrote on an entry that is gone. They pass to the next.
	orphans []string
}

func (c *collected) add(merged *yamldoc.Entry, from sides[*yamldoc.Entry]) {
	if merged != nil {
		c.entries, c.orphans = append(c.entries, merged.WithCommentsAbove(c.orphans)), nil
	} else if from.local != nil && from.base != nil {
		c.orphans = append(c.orphans, from.local.AddedComments(from.base)...)
	}
}

func entriesAt(s slot, base, upstream, local []*yamldoc.Entry) sides[*yamldoc.Entry] {
	return sides[*yamldoc.Entry]{at(base, s.base), at(upstream, s.upstream), at(local, s.local)}
}

func (d *document) mapping(p *place, v nodes, result *collected) {
	base, upstream, local := v.base.Fields(), v.upstream.Entries, v.local.Entries
	inBase, inUpstream, inLocal := newKeyIndex(base), newKeyIndex(upstream), newKeyIndex(local)
	slots := make([]slot, 0, len(local)+1)
	for i, entry := range local {
		slots = append(slots, slot{base: inBase.of(entry.Key), upstream: inUpstream.of(entry.Key), local: i})
	}
	for i, entry := range upstream {
		if inLocal.of(entry.Key) < 0 {
			slots = append(slots, slot{base: inBase.of(entry.Key), upstream: i, local: -1})
		}
	}
	if len(slots) > len(local) {
		slots, _ = arrange(slots, orderingFor(v, keyOrder))
	}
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
			result.add(d.entry(&place{parent: p, key: key, holder: v, local: e.local}, e, false), e)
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
	keys := d.keysAt(p, v)
	base, upstream, local := newList(v.base.Items(), keys), newList(v.upstream.Entries, keys), newList(v.local.Entries, keys)
	toUpstream, toLocal := align(base, upstream), align(base, local)
	toLocal.dropGuessesAgainst(toUpstream)
	toUpstream.dropGuessesAgainst(toLocal)
	added := alignAdded(toUpstream, toLocal)
	var slots []slot
	for i := range base.items {
		slots = append(slots, slot{
			base: i, upstream: toUpstream.partner[i], local: toLocal.partner[i],
			whole: toUpstream.guesses[i].replaced || toLocal.guesses[i].replaced, stays: toLocal.guesses[i].tied,
		})
	}
	for i, source := range toUpstream.source {
		if source < 0 {
			slots = append(slots, slot{base: -1, upstream: i, local: added.partner[i]})
		}
	}
	for i, source := range added.source {
		if source == -1 {
			slots = append(slots, slot{base: -1, upstream: -1, local: i})
		}
	}
	slots, reordered := arrange(slots, orderingFor(v, itemOrder))
	if reordered {
		d.changed(p, v)
	}
	for _, s := range slots {
		e := entriesAt(s, base.items, upstream.items, local.items)
		item := &place{parent: p, holder: v, local: e.local, isItem: true, index: len(result.entries)}
		if s.upstream >= 0 {
			item.id, item.upstreamIndex = upstream.ids[s.upstream], s.upstream
		} else if s.base >= 0 {
			item.id, item.upstreamIndex = base.ids[s.base], s.base
		}
		merged := d.entry(item, e, s.whole)
		item.isGone = merged == nil
		result.add(merged, e)
	}
}

// keysAt returns the keys of the list at p, if its kind's schema has any.
func (d *document) keysAt(p *place, v nodes) []listkeys.Key {
	isMapping := func(item *yamldoc.Entry) bool { return item.Value.Kind == yamldoc.Mapping }
	if !slices.ContainsFunc(v.upstream.Entries, isMapping) && !slices.ContainsFunc(v.local.Entries, isMapping) {
		return nil
	}
	root, steps := p.withinResource()
	if d.isKptfile() && listkeys.IsPipeline(steps) {
		return listkeys.FunctionKeys
	}
	kind := versionedKind{Kind: listkeys.Kind{Name: root.Text("kind")}}
	group, version, hasGroup := strings.Cut(root.Text("apiVersion"), "/")
	if hasGroup {
		kind.Group, kind.version = group, version
	}
	if d.isKptfile() {
		return kptfileKeys[strings.Join(steps, ".")]
	}
	// A custom resource's group has a dot.
	if schema := listkeys.Builtin(kind.Kind); schema != nil || !strings.Contains(kind.Group, ".") {
		return schema.At(steps)
	}
	for _, s := range []*side{d.merger.upstream, d.merger.local, d.options.crds} {
		if schema := s.schema(kind); schema != nil {
			return schema.At(steps)
		}
	}
	return nil
}

var kptfileKeys = map[string][]listkeys.Key{
	"info.readinessGates": {{Field: "conditionType"}},
	"status.conditions":   {{Field: "type"}},
}
