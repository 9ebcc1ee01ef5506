package model

import (
	"cmp"
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// A rename is a guess, and a wrong one would carry edits to a stranger. So it takes this share of
// equal values, and this lead over any other candidate on either side.
const (
	renameShare   = 0.75
	keptNameShare = 0.3 // where only the namespace or the API group changed
	renameLead    = 0.1
	// A resource that was also edited needs less if it stayed in its file, or if its names are related.
	hintWeight = 0.09
	textWeight = 0.3
	// A value that more resources than this have says nothing about which is which.
	commonAbove = 32
)

// BySimilarity matches a resource that vanished with a very similar one of its kind that appeared.
func (m *Matcher) BySimilarity(olds, news []*Resource) {
	sameName := ifNamed(func(r *Resource) matchKey {
		return matchKey{id: regraft.ResourceID{Kind: r.OwnID.Kind, Name: r.OwnID.Name}}
	})
	m.forEachGroup(olds, news, sameName, sameName, m.joinRenamed)
	m.byWorkloadName(olds, news)
	if m.TrustMarks {
		news = slices.DeleteFunc(m.Unmatched(news), func(r *Resource) bool { return !r.Marks.IsZero() })
	}
	sameKind := ifNamed(func(r *Resource) matchKey { return matchKey{id: regraft.ResourceID{Kind: r.OwnID.Kind}} })
	m.forEachGroup(olds, news, sameKind, sameKind, m.joinRenamed)
}

// ByJointRename matches unmarked resources that kept their kinds and their positions in a file, and that
// all went from one name to one other, as when a user adapts a Deployment and its Service.
func (m *Matcher) ByJointRename(olds, news []*Resource) {
	nameInFile := ifNamed(func(r *Resource) matchKey { return matchKey{path: r.Path, id: regraft.ResourceID{Name: r.OwnID.Name}} })
	type position struct {
		path  string
		index int
	}
	inPlace := map[position]*Resource{}
	for _, r := range m.Unmatched(news) {
		if r.Marks.IsZero() {
			inPlace[position{r.Path, r.Index}] = r
		}
	}
	m.forEachGroup(olds, olds, nameInFile, nameInFile, func(group, _ []*Resource) {
		var partners []*Resource
		for _, old := range group {
			found := inPlace[position{old.Path, old.Index}]
			if found == nil || old.List != nil || found.OwnID.Kind != old.OwnID.Kind ||
				partners != nil && found.OwnID.Name != partners[0].OwnID.Name || contentOf(old).share(contentOf(found)) < keptNameShare {
				return
			}
			partners = append(partners, found)
		}
		if len(group) > 1 {
			m.joinInOrder(group, partners)
		}
	})
}

func (m *Matcher) joinRenamed(olds, news []*Resource) {
	contentsOf := func(resources []*Resource) []content {
		contents := make([]content, len(resources))
		for i, r := range resources {
			contents[i] = contentOf(r)
		}
		return contents
	}
	joinClearMatches(contentsOf(olds), contentsOf(news),
		func(i, j int, share float64) (float64, bool) { return m.renameScore(olds[i], news[j], share) },
		func(i, j int) { m.join(olds[i], news[j]) })
}

// joinClearMatches joins each old and new content that are each other's best match by a clear lead.
// Given their share of equal values, score returns how good a match is, and whether it is good enough.
func joinClearMatches(olds, news []content, score func(i, j int, share float64) (float64, bool), join func(i, j int)) {
	holders := map[uint64][]int{}
	for j, found := range news {
		for leaf := range found.leaves {
			holders[leaf] = append(holders[leaf], j)
		}
	}
	bestOld, bestNew := make([]ranking, len(news)), make([]ranking, len(olds))
	for i, old := range olds {
		for _, j := range old.candidates(holders, len(news)) {
			if points, ok := score(i, j, old.share(news[j])); ok {
				bestNew[i].offer(j, points)
				bestOld[j].offer(i, points)
			}
		}
	}
	for i, choice := range bestNew {
		if back := bestOld[choice.index]; choice.isClear() && back.isClear() && back.index == i {
			join(i, choice.index)
		}
	}
}

func (m *Matcher) renameScore(old, found *Resource, share float64) (float64, bool) {
	needed := renameShare
	switch {
	case old.IsOverlaid():
		// Overlays resemble each other, so only upstream's plain move of one is followed.
		if old.Path != found.Path {
			return 1, !m.TrustMarks && old.Value().Equal(found.Value())
		}
	case old.OwnID.Name == found.OwnID.Name && !found.IsOverlaid():
		needed = keptNameShare
		if share < 0 {
			share = 1
		}
	case m.areStrangers(old, found):
		return 0, false
	case PodPath(old.value) == nil || runSameImage(old.value, found.value):
		// Boilerplate makes any two workloads alike, so hints count only for those that run the same image.
		if old.Path == found.Path {
			needed -= hintWeight
		}
		if AreRelatedNames(old.OwnID.Name, found.OwnID.Name) {
			needed -= 2 * hintWeight
		}
	}
	if old.Path == found.Path && share >= needed {
		// Of two copies, the one whose text is closer to the old text is the original.
		return share + renameLead + textWeight*linesOf(old.Bare.Text()).share(linesOf(found.Bare.Text())), true
	}
	return share, share >= needed
}

// areStrangers reports whether two resources with unrelated names are alike only in what says nothing: the
// boilerplate around other programs, or one switch.
func (m *Matcher) areStrangers(old, found *Resource) bool {
	if AreRelatedNames(old.OwnID.Name, found.OwnID.Name) {
		return false
	}
	if PodPath(old.value) != nil {
		// A user who adapts a copy does replace its image and its container's name.
		return !m.TrustMarks && !runSameImage(old.value, found.value) && !shareContainerName(old.value, found.value)
	}
	return IsLoneSwitch(old.Value().Delete("apiVersion").Delete("kind").Delete("metadata"))
}

// IsLoneSwitch reports whether a value holds one true or false and nothing else, as {enabled: false} does.
// Unrelated things have such a value in common, so it is no sign of a rename.
func IsLoneSwitch(value *yamldoc.Node) bool {
	for value.Len() == 1 {
		value = value.Entries()[0].Value
	}
	return strings.EqualFold(value.Value, "true") || strings.EqualFold(value.Value, "false")
}

// AreRelatedNames reports whether one name has all the words of the other, as web-v2 has those of web.
func AreRelatedNames(a, b string) bool {
	words := func(name string) []string {
		name = camelHump.ReplaceAllString(name, "$1-$2")
		return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.:", r) })
	}
	shorter, longer := words(a), words(b)
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	return !slices.ContainsFunc(shorter, func(word string) bool { return !slices.Contains(longer, word) })
}

var camelHump = regexp.MustCompile(`([a-z])([A-Z])`)

// ranking keeps the best candidate, and the score of the next.
type ranking struct {
	index      int
	best, next float64
}

func (r *ranking) offer(index int, score float64) {
	if score > r.best {
		r.index, r.best, score = index, score, r.best
	}
	r.next = max(r.next, score)
}

func (r ranking) isClear() bool {
	const roundoff = 1e-9
	return r.best > 0 && r.best-r.next >= renameLead-roundoff
}

// content is the values of a resource with their paths, less its names.
type content struct {
	// anonymous is the same with the resource's name taken out of each value, since labels and
	// references often change with it.
	leaves, anonymous map[uint64]bool
}

var hashSeed = maphash.MakeSeed()

type leaf struct {
	path uint64
	text string
}

// linesOf returns the lines of a text, with their indentation, as content.
func linesOf(text string) content {
	lines := map[uint64]bool{}
	for line := range strings.Lines(text) {
		lines[maphash.String(hashSeed, line)] = true
	}
	return content{lines, lines}
}

func contentOf(r *Resource) content {
	c := content{map[uint64]bool{}, map[uint64]bool{}}
	var walk func(n *yamldoc.Node, path uint64)
	walk = func(n *yamldoc.Node, path uint64) {
		for _, entry := range n.Entries() {
			walk(entry.Value, maphash.Comparable(hashSeed, leaf{path, entry.Key}))
		}
		if n.Len() == 0 {
			for line := range strings.SplitSeq(strings.TrimSuffix(n.Value, "\n"), "\n") {
				c.leaves[maphash.Comparable(hashSeed, leaf{path, line})] = true
				c.anonymous[maphash.Comparable(hashSeed, leaf{path, strings.ReplaceAll(line, r.OwnID.Name, "\x00")})] = true
			}
		}
	}
	for _, entry := range r.Value().Entries() {
		if entry.Key != "apiVersion" && entry.Key != "kind" && entry.Key != "metadata" {
			walk(entry.Value, maphash.String(hashSeed, entry.Key))
		}
	}
	for _, entry := range r.Value().Get("metadata").Fields() {
		if entry.Key != "name" && entry.Key != "namespace" && !entry.Value.IsEmpty() {
			walk(entry.Value, maphash.String(hashSeed, entry.Key))
		}
	}
	return c
}

// share returns how much of two contents is equal, or -1 if one has nothing to compare.
func (c content) share(other content) float64 {
	if len(c.leaves) == 0 || len(other.leaves) == 0 {
		return -1
	}
	overlap := func(a, b map[uint64]bool) float64 {
		shared := 0
		for leaf := range a {
			if b[leaf] {
				shared++
			}
		}
		return 2 * float64(shared) / float64(len(a)+len(b))
	}
	plain := overlap(c.leaves, other.leaves)
	return max(plain, (plain+overlap(c.anonymous, other.anonymous))/2)
}

// candidates returns the resources worth comparing with: all if they are few, and otherwise those
// that share the most uncommon values.
func (c content) candidates(holders map[uint64][]int, count int) []int {
	const few = 8
	votes := map[int]int{}
	for j := 0; j < count && count <= few; j++ {
		votes[j] = 0
	}
	for leaf := range c.leaves {
		if len(holders[leaf]) <= commonAbove {
			for _, j := range holders[leaf] {
				votes[j]++
			}
		}
	}
	ranked := slices.SortedFunc(maps.Keys(votes), func(a, b int) int { return cmp.Or(votes[b]-votes[a], a-b) })
	return ranked[:min(few, len(ranked))]
}
