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

// occurrences records where one value stands on each side.
type occurrences struct{ inA, inB, lastInB int }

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
	seen := make(map[T]occurrences, a.Len())
	for _, item := range m.a[a.Start:a.End] {
		seen[item] = occurrences{inA: seen[item].inA + 1}
	}
	for j := b.Start; j < b.End; j++ {
		if o, ok := seen[m.b[j]]; ok {
			seen[m.b[j]] = occurrences{o.inA, o.inB + 1, j}
		}
	}
	// Items that the other side lacks cannot match, and leaving them out keeps unrelated texts linear.
	shared := func(items []T, span Span) (indexes []int) {
		for i := span.Start; i < span.End; i++ {
			if seen[items[i]].inB > 0 {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}
	inA, inB := shared(m.a, a), shared(m.b, b)
	switch size := len(inA) + len(inB); {
	case size > splitThreshold && maySplit:
		m.splitAtUniqueItems(a, b, seen)
	case size > 0 && size <= maxExactDiff:
		m.matchExactly(inA, inB)
	}
}

// splitAtUniqueItems matches the longest rising run of unique items, and then the stretches between them.
func (m *matcher[T]) splitAtUniqueItems(a, b Span, seen map[T]occurrences) {
	type anchor struct{ i, j, previous int }
	var anchors []anchor
	var runEnds []int
	for i := a.Start; i < a.End; i++ {
		o := seen[m.a[i]]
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

func (m *matcher[T]) matchExactly(inA, inB []int) {
	// There are at most maxExactDiff symbols, so none is a surrogate, which a string cannot hold.
	symbols := map[T]rune{}
	encode := func(items []T, indexes []int) []rune {
		runes := make([]rune, len(indexes))
		for k, i := range indexes {
			if symbols[items[i]] == 0 {
				symbols[items[i]] = rune(len(symbols) + 1)
			}
			runes[k] = symbols[items[i]]
		}
		return runes
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // a timeout would make the result depend on the machine's load
	for _, piece := range differ.DiffMainRunes(encode(m.a, inA), encode(m.b, inB), false) {
		n := utf8.RuneCountInString(piece.Text)
		if piece.Type == diffmatchpatch.DiffEqual {
			for k := range n {
				m.partner[inA[k]] = inB[k]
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
	for _, hunk := range slices.Backward(hunks) {
		switch {
		case line > hunk.Old.End:
			return line - hunk.Old.End + hunk.New.End
		case line > hunk.Old.Start:
			return min(hunk.New.Start+line-hunk.Old.Start, hunk.New.End)
		}
	}
	return line
}
