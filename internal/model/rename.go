package model

import (
	"cmp"
	"hash/maphash"
	"maps"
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
	// A value that more resources than this have says nothing about which is which.
	commonAbove = 32
)

// BySimilarity matches a resource that vanished with a very similar one of its kind that appeared.
func (m *Matcher) BySimilarity(olds, news []*Resource) {
	sameName := named(func(r *Resource) matchKey {
		return matchKey{id: regraft.ResourceID{Kind: r.OwnID.Kind, Name: r.OwnID.Name}}
	})
	m.forEachGroup(olds, news, sameName, sameName, m.joinRenamed)
	if m.TrustMarks {
		news = slices.DeleteFunc(m.Unmatched(news), func(r *Resource) bool { return !r.Marks.IsZero() })
	}
	sameKind := named(func(r *Resource) matchKey { return matchKey{id: regraft.ResourceID{Kind: r.OwnID.Kind}} })
	m.forEachGroup(olds, news, sameKind, sameKind, m.joinRenamed)
}

func (m *Matcher) joinRenamed(olds, news []*Resource) {
	contents := make([]content, len(news))
	holders := map[uint64][]int{}
	for j, r := range news {
		contents[j] = contentOf(r)
		for leaf := range contents[j].leaves {
			holders[leaf] = append(holders[leaf], j)
		}
	}
	bestOld, bestNew := make([]ranking, len(news)), make([]ranking, len(olds))
	for i, old := range olds {
		own := contentOf(old)
		for _, j := range own.candidates(holders, len(news)) {
			if score, ok := m.renameScore(old, news[j], own.share(contents[j])); ok {
				bestNew[i].offer(j, score)
				bestOld[j].offer(i, score)
			}
		}
	}
	for i, choice := range bestNew {
		if back := bestOld[choice.index]; choice.isClear() && back.isClear() && back.index == i {
			m.join(olds[i], news[choice.index])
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
	}
	if old.Path == found.Path {
		return share + renameLead, share >= needed
	}
	return share, share >= needed
}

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

var leafSeed = maphash.MakeSeed()

type leaf struct {
	path uint64
	text string
}

func contentOf(r *Resource) content {
	c := content{map[uint64]bool{}, map[uint64]bool{}}
	var walk func(n *yamldoc.Node, path uint64)
	walk = func(n *yamldoc.Node, path uint64) {
		for _, entry := range n.Entries {
			walk(entry.Value, maphash.Comparable(leafSeed, leaf{path, entry.Key}))
		}
		if len(n.Entries) == 0 {
			for line := range strings.SplitSeq(strings.TrimSuffix(n.Value, "\n"), "\n") {
				c.leaves[maphash.Comparable(leafSeed, leaf{path, line})] = true
				c.anonymous[maphash.Comparable(leafSeed, leaf{path, strings.ReplaceAll(line, r.OwnID.Name, "\x00")})] = true
			}
		}
	}
	for _, entry := range r.Value().Entries {
		if entry.Key != "apiVersion" && entry.Key != "kind" && entry.Key != "metadata" {
			walk(entry.Value, maphash.String(leafSeed, entry.Key))
		}
	}
	for _, entry := range r.Value().Get("metadata").Fields() {
		if entry.Key != "name" && entry.Key != "namespace" && !entry.Value.IsEmpty() {
			walk(entry.Value, maphash.String(leafSeed, entry.Key))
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
