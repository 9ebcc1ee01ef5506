package merge_test

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
)

var seeds = flag.Uint64("seeds", 300, "how many generated merges to hold to the laws")

func TestLaws(t *testing.T) {
	for seed := range *seeds {
		if !t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { checkLaws(t, seed) }) {
			break
		}
	}
}

func FuzzLaws(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Add(uint64(4894))  // a comment arrives above the key that local put first
	f.Add(uint64(6173))  // the merge leaves a file that local had changed equal to base's
	f.Add(uint64(7058))  // each side deletes some lines of a text, and none is left
	f.Add(uint64(7571))  // upstream adds an item after one that local deleted
	f.Add(uint64(10994)) // upstream swaps two items that local rewrote
	f.Fuzz(checkLaws)
}

type trial struct {
	*testing.T
	base, upstream, local *regraft.Package
}

func checkLaws(t *testing.T, seed uint64) {
	a := newAuthor(seed)
	original, usual := a.model(), a.style()
	restyled := func() style { return pick(a, usual, usual, usual, a.style()) }
	tr := trial{t, usual.spell(original), restyled().spell(a.edited(original)), restyled().spell(a.edited(original))}
	if a.oneIn(2) {
		tr.local = must(krm.Mark(tr.local))
	}
	res := tr.merge(tr.base, tr.upstream, tr.local)
	defer func() {
		if t.Failed() {
			t.Logf("seed %d\n%s%s%s%s%v", seed, listing("base", tr.base), listing("upstream", tr.upstream),
				listing("local", tr.local), listing("result", res.Package), res.Conflicts)
		}
	}()
	tr.identities()
	tr.nothingIsLost(res)
	tr.commentsSurvive(res)
	tr.linesAreRight(res)
	tr.againChangesNothing(res)
	tr.upstreamCanWin(res)
	tr.isDeterministic(res)
}

func listing(side string, pkg *regraft.Package) (text string) {
	for path, file := range pkg.All() {
		text += fmt.Sprintf("-- %s/%s --\n%s\n", side, path, file.Content)
	}
	return text
}

func (t trial) merge(base, upstream, local *regraft.Package, opts ...merge.Option) *merge.Result {
	t.Helper()
	res, err := merge.Packages(base, upstream, local, opts...)
	if err != nil {
		t.Fatalf("%v\n%s%s%s", err, listing("base", base), listing("upstream", upstream), listing("local", local))
	}
	for _, warning := range res.Warnings {
		if !strings.Contains(warning, "local comments") {
			t.Errorf("warning: %s", warning)
		}
	}
	return res
}

func (t trial) identities() {
	wantSame(t.T, t.local, t.merge(t.base, t.base, t.local).Package)
	wantSame(t.T, t.upstream, t.merge(t.base, t.upstream, t.upstream).Package)
	for _, untouched := range []*regraft.Package{t.base, must(krm.Mark(t.base))} {
		res := t.merge(t.base, t.upstream, untouched)
		wantSame(t.T, t.upstream, unmarked(res.Package))
		if len(res.Conflicts) > 0 {
			t.Errorf("an untouched copy has conflicts: %v", res.Conflicts)
		}
	}
}

func (t trial) facts(res *merge.Result) (base, upstream, local, result map[fact]string) {
	return factsOf(t.T, t.base), factsOf(t.T, t.upstream), factsOf(t.T, unmarked(t.local)), factsOf(t.T, unmarked(res.Package))
}

func (t trial) nothingIsLost(res *merge.Result) {
	base, upstream, local, result := t.facts(res)
	for _, side := range []map[fact]string{base, upstream, local, result} {
		for f := range side {
			if result[f] != local[f] && (local[f] != base[f] || result[f] != upstream[f]) {
				t.Fatalf("%v is %q, but local has %q", f, result[f], local[f])
			}
			if upstream[f] != base[f] && result[f] != upstream[f] && !f.isNamedBy(res.Conflicts) {
				t.Fatalf("%v is %q, but upstream has %q and no conflict says so", f, result[f], upstream[f])
			}
		}
	}
}

var modelComment = regexp.MustCompile(`# note \d+\b`)

func (t trial) commentsSurvive(res *merge.Result) {
	base, result := listing("", t.base), listing("", res.Package)
	for _, comment := range modelComment.FindAllString(listing("", t.local), -1) {
		written := regexp.MustCompile(comment + `\b`)
		if !written.MatchString(base) && !written.MatchString(result) && len(res.Warnings) == 0 {
			t.Errorf("local's %q is gone, with no warning", comment)
		}
	}
}

func (t trial) linesAreRight(res *merge.Result) {
	for _, c := range res.Conflicts {
		if c.Kind != regraft.BothChanged || !c.Local.Present {
			continue
		}
		file, _ := res.Package.File(c.File)
		line, value := strings.Split(file.Content, "\n")[c.Line-1], strings.Trim(c.Local.Text, `"'`)
		if !strings.ContainsAny(value, "\n:-") && !strings.Contains(line, value) {
			t.Errorf("%s: the line is %q, not the one with %q", c.Location, line, value)
		}
	}
}

func (t trial) againChangesNothing(res *merge.Result) {
	want, again := res.Package.Map(), t.merge(t.base, t.upstream, res.Package).Package
	base, upstream, result := t.base.Map(), t.upstream.Map(), unmarked(res.Package).Map()
	for path := range want {
		// Here two laws meet: a file that is base's own becomes upstream's, which may be laid out anew.
		if result[path] == base[path] && unmarked(again).Map()[path] == upstream[path] {
			want[path] = again.Map()[path]
		}
	}
	wantSame(t.T, must(regraft.FromMap(want)), again)
	if changes := merge.Diff(res.Package, again); len(changes) > 0 {
		t.Errorf("merging again changes values: %v", changes)
	}
}

func (t trial) upstreamCanWin(byDefault *merge.Result) {
	res := t.merge(t.base, t.upstream, t.local, merge.OnConflict(merge.TakeUpstream))
	base, upstream, local, result := t.facts(res)
	for _, side := range []map[fact]string{base, upstream, local, result} {
		for f := range side {
			if upstream[f] != base[f] && result[f] != upstream[f] {
				t.Fatalf("taking upstream, %v is %q, not %q", f, result[f], upstream[f])
			}
			if local[f] != base[f] && result[f] != local[f] && !f.isNamedBy(res.Conflicts) {
				t.Fatalf("taking upstream, %v is %q, but local has %q and no conflict says so", f, result[f], local[f])
			}
		}
	}
	if len(res.Conflicts) != len(byDefault.Conflicts) {
		t.Errorf("got %d conflicts taking upstream, and %d by default", len(res.Conflicts), len(byDefault.Conflicts))
	}
}

func (t trial) isDeterministic(want *merge.Result) {
	prepared := must(merge.Prepare(t.base, t.upstream))
	var threads sync.WaitGroup
	for range 3 {
		threads.Go(func() {
			if diff := cmp.Diff(want, must(prepared.Apply(t.local))); diff != "" {
				t.Errorf("another run differs (-first +other):\n%s", diff)
			}
		})
	}
	threads.Wait()
}
