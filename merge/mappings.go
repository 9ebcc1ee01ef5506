package merge

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// mergeMapping merges a mapping key by key.
func (d *document) mergeMapping(p *place, v nodes) *yamldoc.Node {
	decided := d.decideExclusiveFields(p, v)
	d.decideInheritedKeys(p, v, decided)
	d.decideRivalRenames(p, v, decided)
	result := collected{entries: make([]*yamldoc.Entry, 0, v.local.Len()+1)}
	for _, s := range arrangeKeys(matchKeys(p, v, decided), v) {
		e := entriesAt(s, v.base.Fields(), v.upstream.Entries(), v.local.Entries())
		key := cmp.Or(e.upstream, e.local).Key
		switch {
		// A merge key that was decided keeps its side's value: the merged anchor may bring the field that lost.
		case key == mergeKey && decided[key] == regraft.Local:
			result.add(e.local, e)
		case key == mergeKey && decided[key] == regraft.Upstream:
			result.add(e.upstream, e)
		case decided[key] == regraft.Local:
			result.add(trackingAnchors(e.local), e)
		case decided[key] == regraft.Upstream:
			result.add(trackingAnchors(e.upstream), e)
		case e.local != nil && e.local.Key != key:
			result.add(d.mergeRenamedKey(p, v, e), e)
		default:
			field := p.field(key, v, e.local)
			result.add(d.mergeEntry(field, withEmptiedMap(field, e), false), e)
		}
	}
	return d.buildCollection(v, result.entries)
}

// matchKeys returns a slot for each key of local, in order, and then for each that only upstream has.
func matchKeys(p *place, v nodes, decided map[string]regraft.Side) []slot {
	upstream, local := v.upstream.Entries(), v.local.Entries()
	inBase, inUpstream, inLocal := model.IndexFields(v.base.Fields()), model.IndexFields(upstream), model.IndexFields(local)
	slots := make([]slot, 0, len(local)+1)
	for i, entry := range local {
		slots = append(slots, slot{base: inBase.Of(entry.Key), upstream: inUpstream.Of(entry.Key), local: i})
	}
	mayBeRenamed := false
	for i, entry := range upstream {
		if inLocal.Of(entry.Key) < 0 {
			slots = append(slots, slot{base: inBase.Of(entry.Key), upstream: i, local: -1})
		}
		mayBeRenamed = mayBeRenamed || inBase.Of(entry.Key) < 0
	}
	if !mayBeRenamed || v.base.SameSource(v.local) {
		return slots
	}
	for i, old := range findRenamedKeys(p, v.base, v.local) {
		// Upstream made the same rename, and may have edited the value too.
		if slots[i].upstream >= 0 && inUpstream.Of(v.base.Entries()[old].Key) < 0 {
			slots[i].base = old
		}
	}
	renamedFrom, absorbed := findRenamedKeys(p, v.base, v.upstream), map[int]bool{}
	for i, s := range slots {
		old, isRenamed := renamedFrom[s.upstream]
		if !isRenamed || decided[v.base.Entries()[old].Key] != "" {
			continue
		}
		switch underOldKey := inLocal.Of(v.base.Entries()[old].Key); {
		case underOldKey < 0: // local deleted the key, or renamed it too
			slots[i].base = old
		case s.local < 0 && !v.base.Entries()[old].Value.SameSource(local[underOldKey].Value):
			slots[underOldKey].upstream, absorbed[s.upstream] = s.upstream, true
		}
	}
	joinSharedKeyRenames(p, v, slots)
	return slices.DeleteFunc(slots, func(s slot) bool { return s.local < 0 && absorbed[s.upstream] })
}

// independentEntries are the maps whose entries have nothing to do with each other.
var independentEntries = []model.Pattern{
	"*labels", "*annotations", "data", "stringData", "binaryData", "nodeSelector", "metadata", "mutators.[].configMap",
}

// withEmptiedMap reads it as "{}" where upstream dropped or emptied a map of independent entries to which
// local has added some. Upstream's entries then go one by one, and local's stay.
func withEmptiedMap(p *place, e sides[*yamldoc.Entry]) sides[*yamldoc.Entry] {
	v := valuesOf(e)
	if !isNothing(v.upstream) || !v.base.Is(yamldoc.Mapping) || !p.matches(independentEntries...) {
		return e
	}
	inBase := model.IndexFields(v.base.Entries())
	if slices.ContainsFunc(v.local.Fields(), func(entry *yamldoc.Entry) bool { return inBase.Of(entry.Key) < 0 }) {
		e.upstream = cmp.Or(e.upstream, e.base).WithValue(yamldoc.NewMapping())
	}
	return e
}
