package model

import (
	"hash/maphash"
	"slices"

	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Item is one item of a list, by its position on each side of a merge. A side that lacks it has -1.
type Item struct {
	Base, Upstream, Local int
	// ID is what identifies the item in upstream or, failing that, in base.
	ID listkeys.Identity
	// Whole says that the sides may hold different things here, so that their fields must not be mixed.
	Whole bool
	// Ambiguous says that another item of local's fitted as well.
	Ambiguous bool
}

// MatchItems returns each item of three versions of a list once: base's in their order, then those that
// upstream added, then local's. It reports false if the sides rewrote the same flag and argument, so
// that no mix of their items is sure to be a command line that either meant.
func MatchItems(rule listkeys.Rule, baseItems, upstreamItems, localItems []*yamldoc.Entry) ([]Item, bool) {
	base, upstream, local := newList(baseItems, rule), newList(upstreamItems, rule), newList(localItems, rule)
	toUpstream, toLocal := align(base, upstream), align(base, local)
	if !toUpstream.checkRespelledFlags(toLocal) || !toLocal.checkRespelledFlags(toUpstream) {
		return nil, false
	}
	toUpstream.joinThrough(toLocal)
	toLocal.joinThrough(toUpstream)
	toLocal.dropGuessesAgainst(toUpstream)
	toUpstream.dropGuessesAgainst(toLocal)
	added := alignAdded(upstream, local, isAdded(toUpstream), isAdded(toLocal))
	if !joinReplacedByBoth(toUpstream, toLocal, added) {
		return nil, false
	}
	toUpstream.joinReplacementsOfRenamed(toLocal, added.Partner)
	toLocal.joinReplacementsOfRenamed(toUpstream, added.Source)

	items := make([]Item, 0, len(baseItems)+1)
	for i, id := range base.ids {
		item := Item{Base: i, Upstream: toUpstream.Partner[i], Local: toLocal.Partner[i], ID: id, Ambiguous: toLocal.guesses[i].tied}
		if item.Upstream >= 0 {
			item.ID = upstream.ids[item.Upstream]
		}
		byUpstream, byLocal := toUpstream.guesses[i], toLocal.guesses[i]
		item.Whole = byUpstream.doubtful || byLocal.doubtful || byUpstream.rewritten && byLocal.rewritten &&
			changeOneField(base.value(i), upstream.value(item.Upstream), local.value(item.Local))
		items = append(items, item)
	}
	for i, source := range toUpstream.Source {
		if source < 0 {
			item := Item{Base: -1, Upstream: i, Local: added.Partner[i], ID: upstream.ids[i]}
			item.Whole = item.Local >= 0 && (areRivals(upstream.value(i), local.value(item.Local)) ||
				upstream.isPipeline() && upstream.ids[i].Key != local.ids[item.Local].Key)
			items = append(items, item)
		}
	}
	for j, source := range toLocal.Source {
		if source < 0 && added.Source[j] < 0 {
			items = append(items, Item{Base: -1, Upstream: -1, Local: j})
		}
	}
	return items, !mixesFlagSpellings(items, base, upstream, local) &&
		!strandsFurtherArgument(items, upstream, local, func(item Item) (int, int) { return item.Upstream, item.Local }) &&
		!strandsFurtherArgument(items, local, upstream, func(item Item) (int, int) { return item.Local, item.Upstream })
}

// changeOneField reports whether both sides changed some field of an item, and differently.
func changeOneField(base, upstream, local *yamldoc.Node) bool {
	if !base.Is(yamldoc.Mapping) {
		return true
	}
	inBase, inUpstream, inLocal := IndexFields(base.Fields()), IndexFields(upstream.Fields()), IndexFields(local.Fields())
	return slices.ContainsFunc(slices.Concat(upstream.Fields(), local.Fields()), func(field *yamldoc.Entry) bool {
		old, theirs, ours := inBase.Get(field.Key), inUpstream.Get(field.Key), inLocal.Get(field.Key)
		return !old.Equal(theirs) && !old.Equal(ours) && !theirs.Equal(ours)
	})
}

// areRivals reports whether two items that the sides added under one key differ in their names and in more.
func areRivals(upstream, local *yamldoc.Node) bool {
	a, b := upstream.Text("name"), local.Text("name")
	return a != "" && b != "" && a != b && hashExcept(upstream, "name") != hashExcept(local, "name")
}

// excluded is the partner of an item that takes no part in an alignment.
const excluded = -2

func isAdded(a *Alignment) func(int) bool { return func(j int) bool { return a.Source[j] < 0 } }

// alignAdded matches the chosen items of two lists that have no common ancestor. Only a name, a key or
// an equal value shows that two such items are one.
func alignAdded(one, other *list, inOne, inOther func(int) bool) *Alignment {
	a := newAlignment(one, other)
	for i := range a.Partner {
		if !inOne(i) {
			a.Partner[i] = excluded
		}
	}
	for j := range a.Source {
		if !inOther(j) {
			a.Source[j] = excluded
		}
	}
	if !a.hasFreeItems() {
		return a
	}
	joinEqual(a, func(l *list, i int) string {
		if l.rule.NamesRepeat() && l.ids[i].Key != "" {
			return ""
		}
		return l.uniqueName(i)
	})
	if one.isPipeline() {
		a.joinEqualSteps()
	} else {
		joinEqual(a, (*list).uniqueKey)
	}
	joinEqual(a, (*list).token)
	a.attachFlagsToArguments()
	a.joinAddedWords()
	return a
}

// joinEqualSteps matches steps that run one function with one configuration, unless both have a name.
func (a *Alignment) joinEqualSteps() {
	for _, mayBeNamed := range []*list{nil, a.old, a.next} {
		joinEqual(a, func(l *list, i int) uint64 {
			if l.ids[i].Name != "" && l != mayBeNamed || l.ids[i].Key == "" {
				return 0
			}
			return maphash.Comparable(hashSeed, leaf{hashExcept(l.value(i), "image", "name"), l.ids[i].Key})
		})
	}
}

// joinThrough recognises a lost item by the name or the key that the other side gave it.
func (a *Alignment) joinThrough(other *Alignment) {
	if !a.hasFreeItems() {
		return
	}
	isLostHere := func(j int) bool { return other.Source[j] >= 0 && a.Partner[other.Source[j]] < 0 }
	for j, own := range alignAdded(other.next, a.next, isLostHere, isAdded(a)).Partner {
		if own >= 0 {
			a.join(other.Source[j], own)
		}
	}
}

// dropGuessesAgainst takes back each guess that an item is an edited old one, if the other side added the very
// same item at that place. Both added it then, and it must not arrive twice.
func (a *Alignment) dropGuessesAgainst(other *Alignment) {
	if !slices.ContainsFunc(a.guesses, func(g guess) bool { return g.made }) {
		return
	}
	// A place is the stretch between two old items that are surely there still.
	places, place := make([]int, len(a.Partner)), 0
	for i, j := range a.Partner {
		if j >= 0 && !a.guesses[i].made {
			place++
		}
		places[i] = place
	}
	type addition struct {
		place int
		token uint64
	}
	added, place := map[addition]bool{}, 0
	for j, i := range other.Source {
		if i >= 0 {
			place = places[i]
		} else {
			added[addition{place, other.next.token(j)}] = true
		}
	}
	for i, j := range a.Partner {
		if a.guesses[i].made && added[addition{places[i], a.next.token(j)}] {
			a.unjoin(i)
		}
	}
}

// joinReplacedByBoth matches an item that each side replaced by one of its own with those two, so that
// they conflict and do not both arrive. It reports false if one of the three is a flag with an argument.
func joinReplacedByBoth(toUpstream, toLocal, added *Alignment) bool {
	if !toUpstream.hasFreeItems() || !toLocal.hasFreeItems() {
		return true
	}
	upstreams, locals := toUpstream.findReplacements(), toLocal.findReplacements()
	for i, upstream := range upstreams {
		local, byBoth := locals[i]
		switch {
		case !byBoth:
			continue
		case added.Partner[upstream] == local && isDistinctive(toUpstream.old.value(i)):
			// Both sides gave the item one new name. Its base tells a deleted field from an added one.
		case added.Partner[upstream] >= 0 || added.Source[local] >= 0:
			continue // the other side added that item too
		case toUpstream.old.hasArgument(i) || toUpstream.next.hasArgument(upstream) || toLocal.next.hasArgument(local):
			return false
		default:
			toUpstream.guesses[i].doubtful = true
		}
		toUpstream.join(i, upstream)
		toLocal.join(i, local)
	}
	return true
}

// joinReplacementsOfRenamed matches a lost item with its replacement, if the other side gave the item another
// name or key. Both sides have replaced it then. inOther leads from an added item to the other side's equal one.
func (a *Alignment) joinReplacementsOfRenamed(other *Alignment, inOther []int) {
	if !a.hasFreeItems() {
		return
	}
	for i, j := range a.findReplacements() {
		if !other.guesses[i].made || inOther[j] >= 0 || !isDistinctive(a.old.value(i)) {
			continue
		}
		if old, renamed := a.old.ids[i], other.next.ids[other.Partner[i]]; old.Name != renamed.Name || old.Key != renamed.Key {
			a.join(i, j)
			a.guesses[i].doubtful = true
		}
	}
}

// findReplacements returns, for each lost item, the added item that took its place.
func (a *Alignment) findReplacements() map[int]int {
	replacements := map[int]int{}
	for _, g := range a.gaps() {
		joinBestFirst(len(g.olds), len(g.news), func(i, j int) float64 {
			i, j = g.olds[i], g.news[j]
			old, found := a.old.value(i), a.next.value(j)
			score := itemLikeness(old, found)
			switch {
			case old.Kind != found.Kind || a.old.ids[i].IsArgument || a.next.ids[j].IsArgument:
			case old.Kind == yamldoc.Scalar:
				return score
			case a.old.ids[i].Name != "" && (!isDistinctive(old) || !isDistinctive(found)):
			case score >= editedLikeness || len(g.olds) == 1 && len(g.news) == 1:
				return score
			}
			return -1
		}, func(c candidate) { replacements[g.olds[c.i]] = g.news[c.j] })
	}
	return replacements
}
