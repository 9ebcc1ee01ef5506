package merge_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/merge"
)

var (
	seeds     = flag.Uint64("seeds", 400, "how many generated merges to hold to the laws")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first generated merge")
	saveDir   = flag.String("save", "", "a folder in which to save each merge that breaks a law, as a txtar archive")
)

func TestLaws(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if !t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { checkLaws(t, seed, nil) }) && *saveDir == "" {
			break
		}
	}
}

// FuzzLaws lets the fuzzer make the choices of the edits, one for each byte of tape.
func FuzzLaws(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(seed, []byte("each of these bytes decides what an edit does, or where"))
	}
	f.Fuzz(checkLaws)
}

// sides holds one thing for each input of a merge.
type sides[T any] struct{ base, upstream, local T }

// trial is one generated merge.
type trial struct {
	*testing.T
	sides[*regraft.Package]
	models   sides[modelPackage]
	styles   sides[style]
	readings sides[*reading]
}

func newTrial(t *testing.T, seed uint64, tape []byte) trial {
	a := newAuthor(seed)
	original, usual := a.model(), a.style()
	a.tape = tape
	shared := a.edited(original, pick(a, 0, 0, 0, 2)) // edits that both sides make
	tr := trial{T: t}
	tr.models = sides[modelPackage]{original, a.edited(shared, 1+a.choose(6)), a.edited(shared, 1+a.choose(6))}
	tr.styles = sides[style]{usual, a.restyled(usual), a.restyled(usual)}
	tr.base, tr.upstream, tr.local = usual.spell(original), tr.styles.upstream.spell(tr.models.upstream), tr.styles.local.spell(tr.models.local)
	tr.readings = sides[*reading]{read(t, tr.base), read(t, tr.upstream), read(t, tr.local)}
	if a.oneIn(2) {
		tr.local = markedAsCloned(tr.local)
	}
	return tr
}

// markedAsCloned returns the package with tracking marks that name the resources as they were before any rename.
func markedAsCloned(pkg *regraft.Package) *regraft.Package {
	return must(krm.EditDocuments(pkg, nil, func(_ string, root *yamldoc.Node) *yamldoc.Node {
		id, _ := krm.ID(root)
		id.Name = originalName(id.Name)
		return krm.SetMarks(root, id)
	}))
}

// outcome is the result of a trial, without tracking marks.
type outcome struct {
	*merge.Result
	*reading
	bare      *regraft.Package
	conflicts []location
}

func (t trial) outcomeOf(res *merge.Result) outcome {
	o := outcome{Result: res, bare: unmarked(res.Package)}
	o.reading = read(t.T, o.bare)
	for _, conflict := range res.Conflicts {
		o.conflicts = append(o.conflicts, locationOf(conflict))
	}
	return o
}

func checkLaws(t *testing.T, seed uint64, tape []byte) {
	tr := newTrial(t, seed, tape)
	res := tr.merge(tr.base, tr.upstream, tr.local)
	defer tr.showOnFailure(seed, res)
	o := tr.outcomeOf(res)
	tr.identities()
	tr.nothingIsLost(o, regraft.Local)
	tr.conflictsHaveACause(o)
	tr.orderStays(o)
	tr.commentsSurvive(o)
	tr.noWorseThanGit(o)
	tr.linesAreRight(res)
	tr.againChangesNothing(res)
	tr.upstreamCanWin(res)
	tr.isDeterministic(res)
}

func (t trial) showOnFailure(seed uint64, res *merge.Result) {
	if !t.Failed() {
		return
	}
	archive := fmt.Sprintf("seed %d\n%v\n%s%s%s%s", seed, res.Conflicts,
		listing("base", t.base), listing("upstream", t.upstream), listing("local", t.local), listing("result", res.Package))
	if *saveDir == "" {
		t.Log(archive)
	} else if err := os.WriteFile(filepath.Join(*saveDir, fmt.Sprintf("%d.txtar", seed)), []byte(archive), 0o644); err != nil {
		t.Error(err)
	}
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

func (t trial) linesAreRight(res *merge.Result) {
	for _, c := range res.Conflicts {
		if c.Kind != regraft.BothChanged || !c.Local.Present {
			continue
		}
		file, _ := res.Package.File(c.File)
		line, value := strings.Split(file.Content, "\n")[c.Line-1], strings.Trim(c.Local.Text, `"'`)
		if !strings.ContainsAny(value, "\n:-") && !strings.Contains(line, value) && !strings.Contains(line, "*anchor") {
			t.Errorf("%s: the line is %q, not the one with %q", c.Location, line, value)
		}
	}
}

var blankLine = regexp.MustCompile(`(?m)^\r?\n`)

func (t trial) againChangesNothing(res *merge.Result) {
	if t.hasAmbiguousSequence() {
		return
	}
	first, second := res.Package.Map(), t.merge(t.base, t.upstream, res.Package).Package.Map()
	for path := range first {
		// Blank lines are the lines of a text too.
		if len(blankLine.FindAllString(first[path], 2)) > 1 || len(blankLine.FindAllString(t.upstream.Map()[path], 2)) > 1 {
			first[path], second[path] = blankLine.ReplaceAllString(first[path], ""), blankLine.ReplaceAllString(second[path], "")
		}
	}
	if diff := cmp.Diff(first, second); diff != "" {
		t.Errorf("merging again changes the result (-first +second):\n%s", diff)
	}
}

func (t trial) upstreamCanWin(byDefault *merge.Result) {
	if len(byDefault.Conflicts) == 0 {
		return
	}
	res := t.merge(t.base, t.upstream, t.local, merge.OnConflict(merge.TakeUpstream))
	t.nothingIsLost(t.outcomeOf(res), regraft.Upstream)
	if len(res.Conflicts) != len(byDefault.Conflicts) {
		t.Errorf("got %d conflicts taking upstream, and %d by default", len(res.Conflicts), len(byDefault.Conflicts))
	}
}

func (t trial) isDeterministic(want *merge.Result) {
	prepared := must(merge.Prepare(t.base, t.upstream))
	var threads sync.WaitGroup
	for range 2 {
		threads.Go(func() {
			if diff := cmp.Diff(want, must(prepared.Apply(t.local))); diff != "" {
				t.Errorf("another run differs (-first +other):\n%s", diff)
			}
		})
	}
	threads.Wait()
}
