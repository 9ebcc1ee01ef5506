package merge

import "slices"

// slot is one key, item or document, by its position on each side. A side that lacks it has -1.
type slot struct {
	base, upstream, local int
	// stays says that it is unclear which item local's was, so that upstream's order must not move it.
	stays bool
	// ref indexes the caller's slice; arrange does not read it.
	ref int
}

// ordering says how the slots of one collection are put in order.
type ordering uint8

const (
	// keyOrder takes upstream's order if local kept base's.
	keyOrder ordering = iota
	// itemOrder is like keyOrder, but what a side appended stays at the end.
	itemOrder
	// localFirst is for what both sides added whole.
	localFirst
)

// arrange returns the slots in the order of the result, and whether that is a new order of upstream's.
// What only the other side has goes after its predecessor there, and local's additions come first.
func arrange(slots []slot, how ordering) (arranged []slot, reordered bool) {
	inLocal, inUpstream := inOrderOf(slots, func(s slot) int { return s.local }), inOrderOf(slots, func(s slot) int { return s.upstream })
	lacksLocal := func(s slot) bool { return s.local < 0 }
	localMoved := isReordered(inLocal)
	stays := func(s slot) bool { return s.stays }
	switch {
	case how == localFirst:
		return append(inLocal, slices.DeleteFunc(inUpstream, func(s slot) bool { return !lacksLocal(s) })...), false
	case !localMoved && isReordered(inUpstream):
		position := func(s slot) int {
			if s.stays {
				return -1
			}
			return s.upstream
		}
		return weave(slices.DeleteFunc(inUpstream, stays), inLocal, position, func(slot) bool { return false }, how == itemOrder), true
	}
	isLocalAddition := func(s slot) bool { return s.base < 0 && s.upstream < 0 }
	return weave(inLocal, inUpstream, func(s slot) int { return s.local }, isLocalAddition, localMoved && how == itemOrder), false
}

// arrangeKeys puts the slots of a mapping in order. They come in local's order, before upstream's additions.
func arrangeKeys(slots []slot, v nodes) []slot {
	byUpstream := func(a, b slot) int { return a.upstream - b.upstream }
	if len(slots) == v.local.Len() && slices.IsSortedFunc(slots, byUpstream) {
		return slots
	}
	slots, _ = arrange(slots, orderingFor(v, keyOrder))
	return slots
}

func inOrderOf(slots []slot, position func(slot) int) []slot {
	present := make([]slot, 0, len(slots))
	for _, s := range slots {
		if position(s) >= 0 {
			present = append(present, s)
		}
	}
	slices.SortFunc(present, func(a, b slot) int { return position(a) - position(b) })
	return present
}

// isReordered reports whether the slots that all sides have stand in another order than base's.
func isReordered(slots []slot) bool {
	last := -1
	for _, s := range slots {
		if s.base >= 0 && s.upstream >= 0 && s.local >= 0 && !s.stays {
			if s.base < last {
				return true
			}
			last = s.base
		}
	}
	return false
}

// weave puts those of other that the spine lacks after their predecessor, and after the slots that
// go first there. With keepEnd, what other has at its end stays at the end.
func weave(spine, other []slot, position func(slot) int, goesFirst func(slot) bool, keepEnd bool) []slot {
	const start = -1
	after, previous := map[int][]slot{}, start
	for _, s := range other {
		if position(s) >= 0 {
			previous = position(s)
		} else {
			after[previous] = append(after[previous], s)
		}
	}
	if len(after) == 0 {
		return spine
	}
	var last []slot
	if keepEnd {
		last, after[previous] = after[previous], nil
	}
	woven, waiting := make([]slot, 0, len(spine)+len(other)), after[start]
	for _, s := range spine {
		if !goesFirst(s) {
			woven, waiting = append(woven, waiting...), after[position(s)]
		}
		woven = append(woven, s)
	}
	return append(append(woven, waiting...), last...)
}

func at[T any](items []*T, i int) *T {
	if i < 0 {
		return nil
	}
	return items[i]
}
