// Package textmerge compares and merges sequences, above all the lines of a text.
package textmerge

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// An exact diff is quadratic at worst. A stretch longer than splitThreshold is first split at items
// that occur once on each side. A stretch that is still longer than maxExactDiff counts as replaced.
const (
	splitThreshold = 2_000
	maxExactDiff   = 20_000
)

// Span is the range of items from Start up to, but not including, End.
type Span struct{ Start, End int }

// Len returns the number of items.
func (s Span) Len() int { return s.End - s.Start }

// Hunk says that the Old items were replaced by the New ones. Either may be empty.
type Hunk struct{ Old, New Span }

// Lines splits text after each line feed.
func Lines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

// Diff returns the hunks, in order, that turn a into b.
func Diff[T comparable](a, b []T) []Hunk {
	var hunks []Hunk
	nextA, nextB := 0, 0
	for i, j := range append(Match(a, b), len(b)) {
		if j < 0 {
			continue
		}
		if i > nextA || j > nextB {
			hunks = append(hunks, Hunk{Span{nextA, i}, Span{nextB, j}})
		}
		nextA, nextB = i+1, j+1
	}
	return hunks
}

// Match returns, for each item of a, its index in b or -1. The matched indexes rise.
func Match[T comparable](a, b []T) []int {
	m := matcher[T]{a: a, b: b, partner: slices.Repeat([]int{-1}, len(a)+1)[:len(a)]}
	m.match(Span{0, len(a)}, Span{0, len(b)}, true)
	return m.partner
}

type matcher[T comparable] struct {
	a, b    []T
	partner []int
}

// occurrences records where one value stands on each side, and the symbol that stands for the value in an exact diff.
type occurrences struct {
	inA, inB, lastInB int
	symbol            rune
}

func (m *matcher[T]) match(a, b Span, maySplit bool) {
	for ; a.Len() > 0 && b.Len() > 0 && m.a[a.Start] == m.b[b.Start]; a.Start, b.Start = a.Start+1, b.Start+1 {
		m.partner[a.Start] = b.Start
	}
	for ; a.Len() > 0 && b.Len() > 0 && m.a[a.End-1] == m.b[b.End-1]; a.End, b.End = a.End-1, b.End-1 {
		m.partner[a.End-1] = b.End - 1
	}
	if a.Len() == 0 || b.Len() == 0 {
		return
	}
	ofA, ofB := m.count(a, b)
	// Items that the other side lacks cannot match, and leaving them out keeps unrelated texts linear.
	switch inA, inB := sharedItems(ofA, a.Start), sharedItems(ofB, b.Start); {
	case len(inA)+len(inB) > splitThreshold && maySplit:
		m.splitAtUniqueItems(a, b, ofA)
	case len(inA) > 0 && len(inA)+len(inB) <= maxExactDiff:
		m.matchExactly(inA, inB)
	}
}

// count returns the occurrences of each item of both spans, which are nil for an item that only b has.
// It looks each item up once, since hashing lines is most of the work of a small diff.
func (m *matcher[T]) count(a, b Span) (ofA, ofB []*occurrences) {
	seen, distinct := make(map[T]*occurrences, a.Len()), make([]occurrences, a.Len())
	ofA, ofB = make([]*occurrences, a.Len()), make([]*occurrences, b.Len())
	for i, item := range m.a[a.Start:a.End] {
		if ofA[i] = seen[item]; ofA[i] == nil {
			ofA[i], seen[item] = &distinct[i], &distinct[i]
		}
		ofA[i].inA++
	}
	for j, item := range m.b[b.Start:b.End] {
		if ofB[j] = seen[item]; ofB[j] != nil {
			ofB[j].inB++
			ofB[j].lastInB = b.Start + j
		}
	}
	return ofA, ofB
}

// sharedItem is an item whose value both sides have.
type sharedItem struct {
	index int
	*occurrences
}

func sharedItems(side []*occurrences, start int) []sharedItem {
	shared := make([]sharedItem, 0, len(side))
	for i, o := range side {
		if o != nil && o.inB > 0 {
			shared = append(shared, sharedItem{start + i, o})
		}
	}
	return shared
}

// splitAtUniqueItems matches the longest rising run of unique items, and then the stretches between them.
func (m *matcher[T]) splitAtUniqueItems(a, b Span, ofA []*occurrences) {
	type anchor struct{ i, j, previous int }
	var anchors []anchor
	var runEnds []int
	for i := a.Start; i < a.End; i++ {
		o := ofA[i-a.Start]
		if o.inA != 1 || o.inB != 1 {
			continue
		}
		length := sort.Search(len(runEnds), func(k int) bool { return anchors[runEnds[k]].j > o.lastInB })
		next := anchor{i, o.lastInB, -1}
		if length > 0 {
			next.previous = runEnds[length-1]
		}
		if length == len(runEnds) {
			runEnds = append(runEnds, 0)
		}
		runEnds[length] = len(anchors)
		anchors = append(anchors, next)
	}
	if len(runEnds) > 0 {
		for k := runEnds[len(runEnds)-1]; k >= 0; k = anchors[k].previous {
			at := anchors[k]
			m.partner[at.i] = at.j
			m.match(Span{at.i + 1, a.End}, Span{at.j + 1, b.End}, false)
			a.End, b.End = at.i, at.j
		}
	}
	m.match(a, b, false)
}

func (m *matcher[T]) matchExactly(inA, inB []sharedItem) {
	if slices.EqualFunc(inA, inB, func(a, b sharedItem) bool { return a.occurrences == b.occurrences }) {
		for k, item := range inA {
			m.partner[item.index] = inB[k].index
		}
		return
	}
	// There are at most maxExactDiff symbols, so none is a surrogate, which a string cannot hold.
	var last rune
	encode := func(items []sharedItem) []rune {
		runes := make([]rune, len(items))
		for k, item := range items {
			if item.symbol == 0 {
				last++
				item.symbol = last
			}
			runes[k] = item.symbol
		}
		return runes
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // a timeout would make the result depend on the machine's load
	for _, piece := range differ.DiffMainRunes(encode(inA), encode(inB), false) {
		n := utf8.RuneCountInString(piece.Text)
		if piece.Type == diffmatchpatch.DiffEqual {
			for k := range n {
				m.partner[inA[k].index] = inB[k].index
			}
		}
		if piece.Type != diffmatchpatch.DiffInsert {
			inA = inA[n:]
		}
		if piece.Type != diffmatchpatch.DiffDelete {
			inB = inB[n:]
		}
	}
}

// LineAfter returns where a line, counted from 1, stands once the hunks are applied.
func LineAfter(hunks []Hunk, line int) int {
	above := sort.Search(len(hunks), func(i int) bool { return line <= hunks[i].Old.Start })
	if above == 0 {
		return line
	}
	hunk := hunks[above-1]
	if line > hunk.Old.End {
		return line - hunk.Old.End + hunk.New.End
	}
	return min(hunk.New.Start+line-hunk.Old.Start, hunk.New.End)
}
