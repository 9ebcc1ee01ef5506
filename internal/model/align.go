package model

import (
	"hash/maphash"
	"slices"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/yamldoc"
)

const (
	// An item with no key that is less alike than this to its old version was rewritten, not just edited.
	editedLikeness = 0.5
	// An item with no key must be this alike to be recognised at another place in the list.
	movedLikeness = 0.7
)

// list is one version of a list, with what identifies each item.
type list struct {
	items []*yamldoc.Entry
	ids   []listkeys.Identity
	rule  listkeys.Rule
}

func newList(items []*yamldoc.Entry, rule listkeys.Rule) *list {
	return &list{items, listkeys.Identify(items, rule), rule}
}

func (l *list) value(i int) *yamldoc.Node { return l.items[i].Value }

func (l *list) isPipeline() bool { return l.rule.Origin == listkeys.FromPipeline }

func (l *list) uniqueName(i int) string {
	if !l.ids[i].UniqueName {
		return ""
	}
	return l.ids[i].Name
}

func (l *list) uniqueKey(i int) string {
	if !l.ids[i].UniqueKey {
		return ""
	}
	return l.ids[i].Key
}

// token is equal for equal items. A repeated flag is equal only together with its argument.
func (l *list) token(i int) uint64 {
	type item struct {
		name            string
		value, argument uint64
	}
	token := item{name: l.ids[i].Name, value: l.value(i).Hash()}
	if !l.ids[i].UniqueName && l.hasArgument(i) {
		token.argument = l.value(i + 1).Hash()
	}
	return maphash.Comparable(hashSeed, token)
}

// Alignment says which item of one list is which of another.
type Alignment struct {
	old, next *list
	// Partner leads from a position in the old list to one in the new list, and Source leads back.
	// Each is -1 for an item that has no match.
	Partner, Source []int
	// guesses has one element for each old item.
	guesses []guess
}

// guess describes a match that no name or key confirms. It is zero for any other match.
type guess struct {
	made bool
	// rewritten says that little of the item is left, and doubtful that it may well be another item.
	rewritten, doubtful bool
	// tied says that another item fitted as well.
	tied bool
	// respelledFlag says that a flag was matched because its argument stayed.
	respelledFlag bool
}

func newAlignment(old, next *list) *Alignment {
	return &Alignment{
		old: old, next: next, guesses: make([]guess, len(old.items)),
		Partner: slices.Repeat([]int{-1}, len(old.items)), Source: slices.Repeat([]int{-1}, len(next.items)),
	}
}

func (a *Alignment) join(i, j int) { a.Partner[i], a.Source[j] = j, i }

// unjoin takes back the match of an old item, if it has one.
func (a *Alignment) unjoin(i int) {
	if i >= 0 && a.Partner[i] >= 0 {
		a.Source[a.Partner[i]] = -1
		a.Partner[i], a.guesses[i] = -1, guess{}
	}
}

func (a *Alignment) hasFreeItems() bool {
	return slices.Contains(a.Partner, -1) && slices.Contains(a.Source, -1)
}

// align matches items in passes, from the surest evidence to the weakest.
func align(old, next *list) *Alignment {
	a := newAlignment(old, next)
	if len(old.rule.Keys) > 0 {
		a.joinKeysBeforeNames()
	}
	joinEqual(a, (*list).uniqueName)
	joinEqual(a, (*list).uniqueKey)
	if a.hasFreeItems() {
		a.joinAsSequence()
		if old.isPipeline() {
			joinEqual(a, func(l *list, i int) string { return l.ids[i].Key })
		}
		a.joinRenamed()
		a.joinRenamedResources()
		a.joinMovedArguments()
	}
	a.attachFlagsToArguments()
	return a
}

// joinKeysBeforeNames settles the items that have one partner by key and another by name. The keys
// of a definition always win. Kubernetes' own keys, such as a port's number, win if that partner is more alike.
func (a *Alignment) joinKeysBeforeNames() {
	byKey, byName := newAlignment(a.old, a.next), newAlignment(a.old, a.next)
	joinEqual(byKey, (*list).uniqueKey)
	joinEqual(byName, (*list).uniqueName)
	score := func(i, j int) float64 {
		if i < 0 || j < 0 || a.old.rule.Origin == listkeys.FromDefinition {
			return -1
		}
		return likeness(a.old.value(i), a.next.value(j))
	}
	for i, j := range byKey.Partner {
		if j < 0 {
			continue
		}
		if byName.Partner[i] == j || max(score(i, j), 0) > max(score(i, byName.Partner[i]), score(byName.Source[j], j)) {
			a.join(i, j)
		}
	}
}

// joinEqual matches, in order, the free items whose keys are equal and not zero.
func joinEqual[K comparable](a *Alignment, key func(*list, int) K) {
	var none K
	var free map[K][]int
	for j, source := range a.Source {
		if source != -1 {
			continue
		}
		if k := key(a.next, j); k != none {
			if free == nil {
				free = map[K][]int{}
			}
			free[k] = append(free[k], j)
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

// joinAsSequence matches the free items as a diff matches lines, and then those that were edited or moved.
func (a *Alignment) joinAsSequence() {
	// Items that are matched already serve as landmarks.
	oldTokens, newTokens := make([]uint64, len(a.Partner)), make([]uint64, len(a.Source))
	for i, j := range a.Partner {
		oldTokens[i] = uint64(i)
		if j < 0 {
			oldTokens[i] = a.old.token(i)
		}
	}
	for j, i := range a.Source {
		newTokens[j] = uint64(i)
		if i < 0 {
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
	a.joinAlike(textmerge.Hunk{Old: textmerge.Span{End: len(a.Partner)}, New: textmerge.Span{End: len(a.Source)}}, movedLikeness)
	for _, hunk := range hunks {
		a.joinAlike(hunk, 0)
	}
}

// joinAlike matches the free items of a hunk whose likeness is at least least.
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
	joinBestFirst(len(olds), len(news), func(i, j int) float64 {
		old, found := a.old.value(olds[i]), a.next.value(news[j])
		if !a.mayBeSame(olds[i], news[j]) || old.Kind == yamldoc.Scalar && least > 0 {
			return -1
		}
		if score := itemLikeness(old, found); score >= least {
			return score
		}
		return -1
	}, func(c candidate) {
		i, j := olds[c.i], news[c.j]
		a.join(i, j)
		a.guesses[i] = guess{tied: c.tied}
		if key := a.old.ids[i].Key; key == "" || key != a.next.ids[j].Key {
			inPlace := len(olds) == len(news) && c.i == c.j || c.score > 0 && !c.tied
			rewritten := c.score < editedLikeness
			a.guesses[i] = guess{made: true, rewritten: rewritten, doubtful: rewritten && !inPlace, tied: c.tied}
		}
	})
}

func itemLikeness(old, found *yamldoc.Node) float64 {
	if old.Kind == yamldoc.Scalar {
		return commonAffixShare(old.Value, found.Value)
	}
	return likeness(old, found)
}

// mayBeSame reports false for items whose names or keys say that they are different ones.
func (a *Alignment) mayBeSame(i, j int) bool {
	old, found := a.old.ids[i], a.next.ids[j]
	switch kind := a.old.value(i).Kind; {
	case kind != a.next.value(j).Kind:
		return old.Name == "" && found.Name == ""
	case kind != yamldoc.Mapping:
		return old.Name == found.Name
	case old.Key != "" && found.Key != "":
		return old.Key == found.Key
	}
	return old.Name == found.Name || old.Name == "" || found.Name == ""
}

// joinRenamed matches an item that changed only its name, or only its key, with its sole candidate.
func (a *Alignment) joinRenamed() {
	a.joinSoleCandidates(func(item *yamldoc.Node) uint64 {
		if item.Get("name") == nil && item.Get("metadata", "name") != nil {
			item, _ = krm.TakeMarks(item)
			return item.Delete("metadata", "name").Hash()
		}
		return hashExcept(item, "name")
	})
	var keyFields []string
	for _, key := range a.old.rule.Keys {
		keyFields = append(keyFields, key.Field)
	}
	if a.old.isPipeline() {
		keyFields = []string{"image", "exec"}
	}
	if keyFields != nil {
		a.joinSoleCandidates(func(item *yamldoc.Node) uint64 { return hashExcept(item, keyFields...) })
	}
}

// joinRenamedResources matches the free items of a List by the rule for resources that were renamed and edited.
func (a *Alignment) joinRenamedResources() {
	positions := map[*Resource]int{}
	free := func(l *list, partners []int) (resources []*Resource) {
		for i, partner := range partners {
			if partner == -1 && isResource(l.items[i]) {
				resources = append(resources, Read(nil).NewResource("", l.value(i)))
				positions[resources[len(resources)-1]] = i
			}
		}
		return resources
	}
	olds, m := free(a.old, a.Partner), NewMatcher(0)
	if len(olds) == 0 {
		return
	}
	m.BySimilarity(olds, free(a.next, a.Source))
	for _, old := range olds {
		if partner := m.Partner[old]; partner != nil {
			a.join(positions[old], positions[partner])
			a.guesses[positions[old]] = guess{made: true}
		}
	}
}

// joinSoleCandidates matches the free, distinctive items whose hash no other free item of their list has.
func (a *Alignment) joinSoleCandidates(hash func(*yamldoc.Node) uint64) {
	group := func(l *list, partners []int) map[uint64][]int {
		groups := map[uint64][]int{}
		for i, partner := range partners {
			if partner == -1 && isDistinctive(l.value(i)) {
				rest := hash(l.value(i))
				groups[rest] = append(groups[rest], i)
			}
		}
		return groups
	}
	news := group(a.next, a.Source)
	for rest, olds := range group(a.old, a.Partner) {
		if len(olds) == 1 && len(news[rest]) == 1 {
			a.join(olds[0], news[rest][0])
			a.guesses[olds[0]] = guess{made: true}
		}
	}
}

// isDistinctive reports whether an item is more than a name and one scalar, so that its content tells
// it from others. DEBUG=false and ALLOW_ANONYMOUS=false are not; a container with its image is.
func isDistinctive(item *yamldoc.Node) bool {
	if _, isResource := krm.ID(item); isResource {
		return item.Len() > len([]string{"apiVersion", "kind", "metadata"})
	}
	scalars := 0
	for _, field := range item.Fields() {
		switch {
		case field.Value.Len() > 0, field.Key == "image" && item.Get("name") != nil:
			return true
		case field.Key != "name":
			scalars++
		}
	}
	return scalars > 1
}

// hashExcept is the same for mappings that differ at most in the given fields.
func hashExcept(mapping *yamldoc.Node, fields ...string) uint64 {
	hash := uint64(1)
	for _, entry := range mapping.Fields() {
		if !slices.Contains(fields, entry.Key) {
			hash += maphash.Comparable(hashSeed, leaf{entry.Value.Hash(), entry.Key})
		}
	}
	return hash
}

// gap is the free items that stand between the same matched items, in the old list and in the new one.
type gap struct{ olds, news []int }

// gaps returns the gaps that have items in both lists.
func (a *Alignment) gaps() []gap {
	gaps, previous := make([]gap, len(a.Partner)+1), 0
	for i, j := range a.Partner {
		if j == -1 {
			gaps[previous].olds = append(gaps[previous].olds, i)
		} else {
			previous = i + 1
		}
	}
	previous = 0
	for j, i := range a.Source {
		if i == -1 {
			gaps[previous].news = append(gaps[previous].news, j)
		} else {
			previous = i + 1
		}
	}
	return slices.DeleteFunc(gaps, func(g gap) bool { return g.olds == nil || g.news == nil })
}
