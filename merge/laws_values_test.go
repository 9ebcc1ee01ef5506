package merge_test

import (
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
)

// nothingIsLost wants every change of the winning side in the result, every change of the other side
// there or named by a conflict, and nothing else changed.
func (t trial) nothingIsLost(o outcome, winningSide regraft.Side) {
	base, winner, loser := t.readings.base, t.readings.local, t.readings.upstream
	if winningSide == regraft.Upstream {
		winner, loser = loser, winner
	}
	copied, expanded := t.unfollowedRenames(o), t.expandedAliases(o)
	all := map[fact]int{}
	for _, r := range []*reading{base, winner, loser, o.reading} {
		maps.Copy(all, r.facts)
	}
	for f := range all {
		b, w, l, got := base.facts[f], winner.facts[f], loser.facts[f], o.facts[f]
		isNamed := anyContains(o.conflicts, f.location)
		least, most := w, w
		switch {
		case anyContains(expanded, f.location), t.followsFromEntries(f, o):
			continue
		case strings.HasPrefix(f.text, newName) && t.isRenamedOrGone(f.location, t.readings.local) && t.readings.local.facts[f] == 0:
			least, most = 0, 1 // local's deletion of the old name may follow upstream's rename
		case b > 0 && (base.hasMoveIn(winner, f.location) || base.hasMoveIn(loser, f.location)):
			least, most = 0, w+l // to a merge by position, a move is a deletion and an insertion
		case b == 0 && w == 1 && l == 1 && (winner.hasMoveIn(loser, f.location) || o.texts[f.location] &&
			(base.repeatsIn(f.location) || winner.repeatsIn(f.location) || loser.repeatsIn(f.location))):
			least, most = 1, 2 // the sides added it at different places, or among equal lines
		case isNamed && l == 1 && w == 0 && slices.Contains(base.order[f.location], "--set"):
			least, most = 0, 1 // a flag's argument is known by position, so a word that left that position is a new item
		case isRepeatable(f):
			least, most = min(w, l, max(0, w+l-b)), max(w, l, w+l-b)
		case w == b && isNamed:
			least, most = min(w, l), max(w, l)
		case w == b:
			least, most = l, l
		}
		// An item with no name that both sides added, and that differs, is two items.
		isAmbiguous := strings.HasPrefix(f.text, "- ") && !strings.HasPrefix(f.text, "- !!") && (isNamed || b == 0)
		if anyContains(copied, f.location) || isAmbiguous && !winner.sameItem(loser, f) {
			most = w + l // each side's version may be there
		}
		if got < least || got > most {
			t.Errorf("with %s winning, %v is there %d times; base has it %d times, %s %d and the other side %d",
				winningSide, f, got, b, winningSide, w, l)
		}
	}
}

func (t trial) isRenamedOrGone(at location, r *reading) bool {
	return t.readings.base.names[at] != nil && !slices.Equal(r.names[at], t.readings.base.names[at])
}

// hasMoveIn reports whether the side has another order of what is known only by position: the lines of
// a text, or arguments that follow a flag.
func (r *reading) hasMoveIn(side *reading, at location) bool {
	in := func(lines, other []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !slices.Contains(other, line) })
	}
	return (r.texts[at] || slices.Contains(r.order[at], "--set")) &&
		!slices.Equal(in(r.order[at], side.order[at]), in(side.order[at], r.order[at]))
}

func anyContains(locations []location, l location) bool {
	return slices.ContainsFunc(locations, func(outer location) bool { return outer.contains(l) })
}

// isRepeatable reports whether two sides can come by a fact separately, so that only bounds hold for its count.
func isRepeatable(f fact) bool {
	return strings.HasSuffix(f.text, " --set") || f.text == "option end" || strings.HasPrefix(f.text, "- containerPort")
}

func (r *reading) repeatsIn(at location) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(r.order[at])))) < len(r.order[at])
}

// hasAmbiguousSequence reports whether a list or a text repeats an item, or a side moved what is known only by position.
func (t trial) hasAmbiguousSequence() bool {
	for _, r := range []*reading{t.readings.base, t.readings.upstream, t.readings.local} {
		for at := range r.sequences {
			if r.repeatsIn(at) || t.readings.base.hasMoveIn(r, at) {
				return true
			}
		}
	}
	return false
}

// sameItem reports whether both have the fact in equal items.
func (r *reading) sameItem(other *reading, f fact) bool { return r.items[f] == other.items[f] }

// followsFromEntries reports whether a fact only says that a collection is empty, or how a text ends,
// where the merge of its entries decides that.
func (t trial) followsFromEntries(f fact, o outcome) bool {
	local, upstream := t.readings.local, t.readings.upstream
	switch {
	case f.text == noFinalNewline:
		return !o.collections[f.location]
	case !strings.HasPrefix(f.text, emptyValue) && f.text != "!!str ":
		return false
	case local.collections[f.location] && upstream.collections[f.location]:
		return true // the sides deleted all entries between them
	case t.readings.base.names[f.location] == nil && local.names[f.location] != nil && upstream.names[f.location] != nil:
		return o.collections[f.location] // both added it, so it is merged against an empty base
	}
	// Upstream has nothing here, and local has entries of its own.
	return local.collections[f.location] && o.collections[f.location]
}

// unfollowedRenames returns what a side renamed and the merge may have read as a deletion and an addition.
// That is allowed, but two copies need a conflict unless each side made its own.
func (t trial) unfollowedRenames(o outcome) (copied []location) {
	for at, old := range t.readings.base.names {
		upstream, local := t.readings.upstream.names[at], t.readings.local.names[at]
		renamedUpstream, renamedLocally := upstream != nil && upstream[0] != old[0], local != nil && local[0] != old[0]
		isTwice := len(o.names[at]) > 1 && slices.Min(o.names[at]) != slices.Max(o.names[at])
		if isTwice && renamedUpstream != renamedLocally && !slices.ContainsFunc(o.conflicts, at.overlaps) &&
			!t.isInRenamed(at, t.readings.upstream, t.readings.local) {
			t.Errorf("%v is there as %v, with no conflict", at, o.names[at])
		}
		if isTwice || renamedUpstream && local == nil || renamedLocally && upstream == nil {
			copied = append(copied, at)
		}
	}
	// What both sides added, and one then renamed, is two additions.
	for at, local := range t.readings.local.names {
		if upstream := t.readings.upstream.names[at]; upstream != nil && upstream[0] != local[0] && t.readings.base.names[at] == nil {
			copied = append(copied, at)
		}
	}
	return copied
}

// isInRenamed reports whether one of the sides renamed something that holds the location.
func (t trial) isInRenamed(at location, sides ...*reading) bool {
	for _, r := range sides {
		for outer, names := range r.names {
			if names[0] != originalName(names[0]) && outer != at && outer.contains(at) {
				return true
			}
		}
	}
	return false
}

// expandedAliases returns where a side has an alias that the result cannot have, for want of its anchor.
func (t trial) expandedAliases(o outcome) (expanded []location) {
	for _, r := range []*reading{t.readings.upstream, t.readings.local} {
		for at, anchor := range r.aliases {
			if before, isThere := o.anchorsBefore[at]; isThere && !slices.Contains(o.anchors[:before], anchor) {
				expanded = append(expanded, at)
			}
		}
	}
	return expanded
}

// conflictsHaveACause wants no conflict but where both sides changed something.
func (t trial) conflictsHaveACause(o outcome) {
	for i, at := range o.conflicts {
		base := t.readings.base
		switch {
		case base.hasAliasIn(at): // one side changed the alias, and the other the anchor's value
		case t.isInRenamed(at, t.readings.upstream) && t.isInRenamed(at, t.readings.local): // both added the new name
		case !t.readings.upstream.differsAt(base, at) || !t.readings.local.differsAt(base, at):
			t.Errorf("only one side changed %v, yet there is a conflict: %v", at, o.Conflicts[i])
		}
	}
}

func (r *reading) differsAt(base *reading, at location) bool {
	for _, facts := range []map[fact]int{r.facts, base.facts} {
		for f := range facts {
			if f.overlaps(at) && r.facts[f] != base.facts[f] {
				return true
			}
		}
	}
	for list := range r.sequences {
		if list.overlaps(at) && !slices.Equal(r.order[list], base.order[list]) {
			return true
		}
	}
	return false
}

// orderStays wants the order that one side has, among the keys, items and lines that all sides have.
func (t trial) orderStays(o outcome) {
	base, upstream, local := t.readings.base, t.readings.upstream, t.readings.local
	renamed := map[string]bool{} // what has a new name may count as an addition
	for _, r := range []*reading{upstream, local} {
		for _, names := range r.names {
			renamed[originalName(names[0])] = renamed[originalName(names[0])] || names[0] != originalName(names[0])
		}
	}
	for at, merged := range o.order {
		orders := [][]string{base.order[at], upstream.order[at], local.order[at], merged}
		shared := func(order []string) []string {
			return slices.DeleteFunc(slices.Clone(order), func(member string) bool {
				return renamed[member] || isRepeatable(fact{text: member}) || member == "--set" || slices.ContainsFunc(orders, func(other []string) bool {
					i := slices.Index(other, member)
					return i < 0 || slices.Contains(other[i+1:], member)
				})
			})
		}
		b, u, l, got := shared(orders[0]), shared(orders[1]), shared(orders[2]), shared(merged)
		switch {
		case t.isInRenamed(at, upstream, local), t.isRenamedOrGone(at, upstream), t.isRenamedOrGone(at, local):
		case !o.sequences[at] && (!slices.Equal(b, u) || !slices.Equal(b, l)) && o.hasAliasIn(at):
			// A key that uses an alias stays below the anchor.
		case slices.Equal(u, l) || slices.Equal(b, u):
			t.wantOrder(at, got, l)
		case !o.sequences[at] && !slices.Equal(b, l), o.texts[at]:
			// A merge by lines takes the moves of both sides.
		case !slices.Equal(got, l) || slices.Equal(b, l) && t.mustReorder(at, o):
			t.wantOrder(at, got, u)
		}
	}
}

func (r *reading) hasAliasIn(at location) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.aliases)), at.contains)
}

// mustReorder reports whether nothing stands in the way of upstream's new order.
func (t trial) mustReorder(at location, o outcome) bool {
	base, local := t.readings.base, t.readings.local
	return slices.Equal(base.order[at], local.order[at]) && !slices.ContainsFunc(o.conflicts, at.overlaps)
}

func (t trial) wantOrder(at location, got, want []string) {
	if !slices.Equal(got, want) {
		t.Errorf("%v has the order %q, want %q", at, got, want)
	}
}
