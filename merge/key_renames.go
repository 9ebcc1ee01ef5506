package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// distinctKeys are keys that take like values and mean different things. An edit under one of them
// would be wrong under another.
var distinctKeys = []struct {
	at   []model.Pattern
	keys []string
}{
	{[]model.Pattern{"capabilities"}, []string{"add", "drop"}},
	{[]model.Pattern{"*resources"}, []string{"requests", "limits"}},
	{[]model.Pattern{"*affinity"}, []string{"podAffinity", "podAntiAffinity"}},
	{[]model.Pattern{"lifecycle"}, []string{"postStart", "preStop"}},
	{[]model.Pattern{"Deployment:spec", "StatefulSet:spec", "DaemonSet:spec"}, []string{"strategy", "updateStrategy"}},
	{anywhere, []string{"ingress", "egress"}},
	{anywhere, []string{"allow", "deny"}},
	{anywhere, []string{"include", "exclude"}},
}

var anywhere = []model.Pattern{""}

// mayBeRenamedKey reports false if an entry's value under a new key is no sign of a rename.
func mayBeRenamedKey(p *place, old *yamldoc.Entry, newKey string) bool {
	for _, distinct := range distinctKeys {
		if slices.Contains(distinct.keys, old.Key) && slices.Contains(distinct.keys, newKey) && p.matches(distinct.at...) {
			return false
		}
	}
	return !model.IsLoneSwitch(old.Value) || model.AreRelatedNames(old.Key, newKey)
}

// findRenamedKeys returns, by upstream's position, the position in base of each key that upstream
// renamed. The evidence is a collection or a multi-line text that left one key and came to one other.
func findRenamedKeys(p *place, base, upstream *yamldoc.Node) map[int]int {
	keysByValue := func(mapping, other *yamldoc.Node) map[uint64][]int {
		keys, inOther := map[uint64][]int{}, model.IndexFields(other.Fields())
		for i, entry := range mapping.Fields() {
			isDistinctive := entry.Value.Len() > 0 || strings.Contains(strings.TrimSpace(entry.Value.Value), "\n")
			if isDistinctive && entry.Key != mergeKey && inOther.Of(entry.Key) < 0 {
				keys[entry.Value.Hash()] = append(keys[entry.Value.Hash()], i)
			}
		}
		return keys
	}
	renamedFrom, gone := map[int]int{}, keysByValue(base, upstream)
	for value, added := range keysByValue(upstream, base) {
		if len(added) == 1 && len(gone[value]) == 1 && mayBeRenamedKey(p, base.Entries()[gone[value][0]], upstream.Entries()[added[0]].Key) {
			renamedFrom[added[0]] = gone[value][0]
		}
	}
	return renamedFrom
}

// joinSharedKeyRenames gives a base to each collection that both sides moved to one new key, and that both edited.
// With its base, the collection loses what a side deleted. Two sides that agree on the new key are strong
// evidence, so it is enough that each kept an entry which no other vanished key had.
func joinSharedKeyRenames(p *place, v nodes, slots []slot) {
	isJointAddition := func(s slot) bool { return s.base < 0 && s.upstream >= 0 && s.local >= 0 }
	if !slices.ContainsFunc(slots, isJointAddition) {
		return
	}
	type content struct {
		key   string
		value uint64
	}
	const several = -1
	inUpstream, isTaken, heldBy := model.IndexFields(v.upstream.Entries()), map[int]bool{}, map[content]int{}
	for _, s := range slots {
		isTaken[s.base] = true
	}
	for i, old := range v.base.Fields() {
		if isTaken[i] || old.Key == mergeKey || inUpstream.Of(old.Key) >= 0 {
			continue
		}
		for _, entry := range old.Value.Entries() {
			c := content{entry.Key, entry.Value.Hash()}
			if holder, isHeld := heldBy[c]; isHeld && holder != i {
				heldBy[c] = several
			} else {
				heldBy[c] = i
			}
		}
	}
	// originOf returns the only vanished key that a value has entries of, or else -1.
	originOf := func(value *yamldoc.Node) int {
		origin := -1
		for _, entry := range value.Entries() {
			if holder, isHeld := heldBy[content{entry.Key, entry.Value.Hash()}]; isHeld && holder != several {
				if origin >= 0 && origin != holder {
					return -1
				}
				origin = holder
			}
		}
		return origin
	}
	for i, s := range slots {
		if len(heldBy) == 0 || !isJointAddition(s) {
			continue
		}
		upstream, local := v.upstream.Entries()[s.upstream], v.local.Entries()[s.local]
		if old := originOf(upstream.Value); old >= 0 && !isTaken[old] && old == originOf(local.Value) &&
			mayBeRenamedKey(p, v.base.Entries()[old], local.Key) {
			slots[i].base, isTaken[old] = old, true
		}
	}
}

// mergeRenamedKey returns local's entry under upstream's new key, and reports the move.
func (d *document) mergeRenamedKey(p *place, holder nodes, e sides[*yamldoc.Entry]) *yamldoc.Entry {
	field := p.field(e.upstream.Key, holder, e.local)
	location := d.locate(field)
	oldPath, _ := p.field(e.local.Key, holder, e.local).paths()
	d.trackLine(d.report.change(newMove(location, string(oldPath), string(location.Path))), field, 0)
	return d.mergeEntry(field, e, false).WithKeyOf(e.upstream)
}

// decideRivalRenames raises a conflict for each key that the sides renamed differently, and adds the new keys to decided.
func (d *document) decideRivalRenames(p *place, v nodes, decided map[string]regraft.Side) {
	if isOneSided(v) {
		return
	}
	inUpstream, inLocal := model.IndexFields(v.upstream.Entries()), model.IndexFields(v.local.Entries())
	isGone := func(entry *yamldoc.Entry) bool { return inUpstream.Of(entry.Key) < 0 && inLocal.Of(entry.Key) < 0 }
	if !slices.ContainsFunc(v.base.Fields(), isGone) {
		return
	}
	localKeys := map[int]string{}
	for i, old := range findRenamedKeys(p, v.base, v.local) {
		localKeys[old] = v.local.Entries()[i].Key
	}
	byUpstream := findRenamedKeys(p, v.base, v.upstream)
	for _, i := range slices.Sorted(maps.Keys(byUpstream)) {
		old, upstream := v.base.Entries()[byUpstream[i]], v.upstream.Entries()[i]
		localKey, isRenamed := localKeys[byUpstream[i]]
		if !isRenamed || inLocal.Of(upstream.Key) >= 0 || inUpstream.Of(localKey) >= 0 || decided[upstream.Key] != "" {
			continue
		}
		local := v.local.Entry(localKey)
		values := nodes{yamldoc.NewMapping(old), yamldoc.NewMapping(upstream), yamldoc.NewMapping(local)}
		side := d.decideConflict(p.field(upstream.Key, v, local), regraft.BothChanged, values)
		decided[upstream.Key], decided[localKey] = side, side
	}
}
