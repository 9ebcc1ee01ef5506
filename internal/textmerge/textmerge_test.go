package textmerge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/textmerge"
)

// merged takes each letter for a line, and writes a conflict as <local|upstream>.
func merged(base, upstream, local string) (result string) {
	u, l := strings.Split(upstream, ""), strings.Split(local, "")
	for _, region := range textmerge.Merge(strings.Split(base, ""), u, l) {
		theirs, ours := strings.Join(textmerge.Slice(u, region.Upstream), ""), strings.Join(textmerge.Slice(l, region.Local), "")
		result += map[textmerge.Verdict]string{
			textmerge.KeepLocal: ours, textmerge.TakeUpstream: theirs, textmerge.Conflict: "<" + ours + "|" + theirs + ">",
		}[region.Verdict]
	}
	return result
}

func TestMerge(t *testing.T) {
	for name, c := range map[string][4]string{
		"neighbouring lines":                  {"abc", "aXc", "abY", "aXY"},
		"neighbours that become alike":        {"ab", "Xb", "aX", "XX"},
		"one line twice":                      {"abc", "aXc", "aYc", "a<Y|X>c"},
		"two insertions at one place":         {"ab", "aXb", "aYb", "a<Y|X>b"},
		"a conflict leaves other hunks free":  {"abcde", "XbcdZ", "Ybcde", "<Y|X>bcdZ"},
		"deleted and changed":                 {"abc", "aXc", "ac", "a<|X>c"},
		"a shared change beside another":      {"abc", "aXc", "YXc", "YXc"},
		"a shared insertion after an edit":    {"ab", "aXb", "YXb", "YXb"},
		"a shared insertion before an edit":   {"ab", "aXb", "aXY", "aXY"},
		"shared insertions around a deletion": {"abc", "aXbYc", "aXYc", "aXYc"},
		"upstream edits beside a shared one":  {"ab", "YXb", "aXb", "YXb"},
	} {
		if got := merged(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%s: got %q, want %q", name, got, c[3])
		}
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("abcabc", "abxcab", "bcaybc")
	f.Fuzz(func(t *testing.T, base, upstream, local string) {
		sides := [3][]string{strings.Split(base, ""), strings.Split(upstream, ""), strings.Split(local, "")}
		var covered [3][]string
		for _, region := range textmerge.Merge(sides[0], sides[1], sides[2]) {
			for i, span := range []textmerge.Span{region.Base, region.Upstream, region.Local} {
				covered[i] = append(covered[i], textmerge.Slice(sides[i], span)...)
			}
		}
		for i := range sides {
			if !slices.Equal(covered[i], sides[i]) {
				t.Errorf("the regions cover %q, not %q", covered[i], sides[i])
			}
		}
		if merged(base, base, local) != local || merged(base, upstream, base) != upstream || merged(base, upstream, upstream) != upstream {
			t.Error("a change of one side was not taken as it is")
		}
	})
}

func TestDiffOfLongTextsStaysSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	old := make([]string, 50_000)
	for i := range old {
		old[i] = []string{"}", "", fmt.Sprint("line ", i)}[random.IntN(3)]
	}
	const edits = 200
	edited := slices.Clone(old)
	for i := range edits {
		edited[random.IntN(len(edited))] = fmt.Sprint("new ", i)
	}
	rebuilt, changed := slices.Clone(old), 0
	for _, hunk := range slices.Backward(textmerge.Diff(old, edited)) {
		rebuilt = slices.Replace(rebuilt, hunk.Old.Start, hunk.Old.End, textmerge.Slice(edited, hunk.New)...)
		changed += hunk.New.Len()
	}
	if !slices.Equal(rebuilt, edited) || changed > edits {
		t.Errorf("the hunks add %d lines for %d edits, and rebuild the text: %t", changed, edits, slices.Equal(rebuilt, edited))
	}
}
