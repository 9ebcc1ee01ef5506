package model

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/yamldoc"
)

// editedLikeness is how alike an item with no key must be to an old one to count as edited, not replaced.
const editedLikeness = 0.5

// list is the items of one side, with what identifies them.
type list struct {
	items     []*yamldoc.Entry
	ids       []listkeys.Identity
	functions bool
}

func newList(items []*yamldoc.Entry, keys []listkeys.Key) *list {
	return &list{items, listkeys.Identify(items, keys), listkeys.IsFunctions(keys)}
}

// token is equal for equal items. A flag and the argument after it are only equal together.
func (l *list) token(i int) uint64 {
	type item struct {
		name            string
		value, argument uint64
	}
	token := item{name: l.ids[i].Name, value: l.items[i].Value.Hash()}
	if !l.ids[i].UniqueName && i+1 < len(l.ids) && l.ids[i+1].Name == l.ids[i].Name+" value" {
		token.argument = l.items[i+1].Value.Hash()
	}
	return maphash.Comparable(leafSeed, token)
}

// Alignment says which item of one list is which of another.
type Alignment struct {
	old, next *list
	// Partner leads from a position in the old list to one in the new list, and Source back. Each is -1 for an item that has none.
	Partner, Source []int
	guesses         []guess
}

// guess describes how an old item came by its partner, if only by likeness.
type guess struct {
	made bool
	// replaced says that the partner merely took the item's place, and tied that another fitted as well.
	replaced, tied bool
}

func newAlignment(old, next *list) *Alignment {
	return &Alignment{
		old: old, next: next, guesses: make([]guess, len(old.items)),
		Partner: slices.Repeat([]int{-1}, len(old.items)), Source: slices.Repeat([]int{-1}, len(next.items)),
	}
}

func (a *Alignment) join(i, j int) { a.Partner[i], a.Source[j] = j, i }

// align matches items by what identifies them, and the rest as a sequence.
func align(old, next *list) *Alignment {
	a := newAlignment(old, next)
	a.byText(uniqueName)
	a.byText(uniqueKey)
	if slices.Contains(a.Partner, -1) && slices.Contains(a.Source, -1) {
		a.asSequence()
	}
	if old.functions {
		// A function that moved to another registry is still that function.
		a.byText(func(id listkeys.Identity) string { return uniqueKey(id)[strings.LastIndexAny(uniqueKey(id), "/=")+1:] })
	}
	return a
}

func uniqueName(id listkeys.Identity) string {
	if !id.UniqueName {
		return ""
	}
	return id.Name
}

func uniqueKey(id listkeys.Identity) string {
	if !id.UniqueKey {
		return ""
	}
	return id.Key
}

func (a *Alignment) byText(text func(listkeys.Identity) string) {
	joinEqual(a, func(l *list, i int) string { return text(l.ids[i]) })
}

// joinEqual matches, in order, the free items whose keys are equal and not zero.
func joinEqual[K comparable](a *Alignment, key func(*list, int) K) {
	var none K
	free := map[K][]int{}
	for j, source := range a.Source {
		if source == -1 {
			if k := key(a.next, j); k != none {
				free[k] = append(free[k], j)
			}
		}
	}
	for i, partner := range a.Partner {
		if partner == -1 && len(free) > 0 {
			if k := key(a.old, i); len(free[k]) > 0 {
				a.join(i, free[k][0])
				free[k] = free[k][1:]
			}
		}
	}
}

func (a *Alignment) asSequence() {
	// Items that are matched already serve as landmarks.
	oldTokens, newTokens := make([]uint64, len(a.Partner)), make([]uint64, len(a.Source))
	for i, j := range a.Partner {
		if oldTokens[i] = uint64(i); j < 0 {
			oldTokens[i] = a.old.token(i)
		}
	}
	for j, i := range a.Source {
		if newTokens[j] = uint64(i); i < 0 {
			newTokens[j] = a.next.token(j)
		}
	}
	for i, j := range textmerge.Match(oldTokens, newTokens) {
		if j >= 0 {
			a.join(i, j)
		}
	}
	joinEqual(a, (*list).token) // moved
	hunks := textmerge.Diff(oldTokens, newTokens)
	for _, hunk := range hunks {
		a.joinAlike(hunk, editedLikeness)
	}
	const movedLikeness = 0.7
	a.joinAlike(textmerge.Hunk{Old: textmerge.Span{End: len(a.Partner)}, New: textmerge.Span{End: len(a.Source)}}, movedLikeness)
	for _, hunk := range hunks {
		a.joinAlike(hunk, 0)
	}
}

// joinAlike matches the free items of a hunk that are at least so alike.
func (a *Alignment) joinAlike(hunk textmerge.Hunk, least float64) {
	free := func(span textmerge.Span, partners []int) (indexes []int) {
		for i := span.Start; i < span.End; i++ {
			if partners[i] < 0 {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}
	olds, news := free(hunk.Old, a.Partner), free(hunk.New, a.Source)
	closestFirst(len(olds), len(news), func(i, j int) float64 {
		old, found := a.old.items[olds[i]].Value, a.next.items[news[j]].Value
		if !a.mayBeSame(olds[i], news[j]) || old.Kind == yamldoc.Scalar && least > 0 {
			return -1
		}
		score := likeness(old, found)
		if old.Kind == yamldoc.Scalar {
			score = sharedEnds(old.Value, found.Value)
		}
		if score < least {
			return -1
		}
		return score
	}, func(c candidate) {
		i, j := olds[c.i], news[c.j]
		isKeyed := a.old.ids[i].Key != "" && a.old.ids[i].Key == a.next.ids[j].Key
		a.join(i, j)
		a.guesses[i] = guess{made: !isKeyed, replaced: c.score < editedLikeness && !isKeyed, tied: c.tied}
	})
}

// mayBeSame reports false for items that say that they are different ones.
func (a *Alignment) mayBeSame(i, j int) bool {
	old, found := a.old.ids[i], a.next.ids[j]
	switch kind := a.old.items[i].Value.Kind; {
	case kind != a.next.items[j].Value.Kind:
		return old.Name == "" && found.Name == ""
	case old.Key != "" && found.Key != "":
		return old.Key == found.Key
	}
	return old.Name == found.Name || a.old.items[i].Value.Kind == yamldoc.Mapping && (old.Name == "" || found.Name == "")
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
			a.Partner[i], a.Source[j], a.guesses[i] = -1, -1, guess{}
		}
	}
}

// alignAdded matches the items that both sides added.
func alignAdded(upstream, local *Alignment) *Alignment {
	a := newAlignment(upstream.next, local.next)
	const fromBase = -2
	for i, source := range upstream.Source {
		if source >= 0 {
			a.Partner[i] = fromBase
		}
	}
	for j, source := range local.Source {
		if source >= 0 {
			a.Source[j] = fromBase
		}
	}
	if !slices.Contains(a.Partner, -1) || !slices.Contains(a.Source, -1) {
		return a
	}
	a.byText(func(id listkeys.Identity) string {
		if strings.HasPrefix(id.Key, "mountPath=") {
			return "" // the name is the volume's, which may be mounted twice
		}
		return uniqueName(id)
	})
	a.byText(func(id listkeys.Identity) string {
		if a.old.functions && id.Name != "" {
			return "" // a name is how one image is run twice
		}
		return uniqueKey(id)
	})
	joinEqual(a, (*list).token)
	return a
}
