package model

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft/internal/yamldoc"
)

// candidate is an old and a new thing that may be the same.
type candidate struct {
	i, j  int
	score float64
	// tied says that another candidate for one of the two is as good.
	tied bool
}

// joinBestFirst joins pairs in order of falling score, each index once, and skips negative scores.
// Of equal scores it prefers those at like positions.
func joinBestFirst(olds, news int, score func(i, j int) float64, join func(candidate)) {
	// Comparing all with all is quadratic, so long runs are compared only with their neighbours.
	const reach = 32
	var candidates []candidate
	for i := range olds {
		for j := max(0, i-reach); j < min(news, i+reach+1); j++ {
			if s := score(i, j); s >= 0 {
				candidates = append(candidates, candidate{i: i, j: j, score: s})
			}
		}
	}
	offset := func(c candidate) int { return max(c.i-c.j, c.j-c.i) }
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), offset(a)-offset(b)) })
	joined, ofOld, ofNew := []*candidate{}, make([]*candidate, olds), make([]*candidate, news)
	for n := range candidates {
		c := &candidates[n]
		if ofOld[c.i] == nil && ofNew[c.j] == nil {
			joined, ofOld[c.i], ofNew[c.j] = append(joined, c), c, c
		}
		for _, rival := range []*candidate{ofOld[c.i], ofNew[c.j]} {
			if rival != nil && rival != c && rival.score == c.score {
				rival.tied = true
			}
		}
	}
	for _, c := range joined {
		join(*c)
	}
}

// likeness is 1 for equal values, and 0 for ones that share nothing.
func likeness(a, b *yamldoc.Node) float64 {
	switch {
	case a.Hash() == b.Hash():
		return 1
	case a.Kind != b.Kind || a.Kind == yamldoc.Scalar:
		return 0
	}
	shared := 0.0
	if a.Kind == yamldoc.Mapping {
		positions := IndexFields(b.Entries())
		for _, entry := range a.Entries() {
			if j := positions.Of(entry.Key); j >= 0 {
				shared += likeness(entry.Value, b.Entries()[j].Value)
			}
		}
	} else {
		inB := map[uint64]bool{}
		for _, item := range b.Entries() {
			inB[item.Value.Hash()] = true
		}
		for i, item := range a.Entries() {
			if inB[item.Value.Hash()] {
				shared++
			} else if i < b.Len() {
				shared += likeness(item.Value, b.Entries()[i].Value)
			}
		}
	}
	return min(1, 2*shared/float64(a.Len()+b.Len()))
}

// commonAffixShare returns how much of two texts is a common start or end.
func commonAffixShare(a, b string) float64 {
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return float64(start+end) / float64(max(len(a), len(b), 1))
}
