package update_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/update"
)

var (
	lawSeeds      = flag.Uint64("seeds", 12, "the number of generated packages that TestRenderLaws updates")
	showsLawDiffs = flag.Bool("diffs", false, "log each update of TestRenderLaws")
)

// world is a generated blueprint in four releases, and a release that differs from the first in a text file only.
type world struct {
	*testing.T
	*generator
	engine   *update.Engine
	source   replay.Releases
	releases []blueprint
	strategy update.Strategy
	// inputs has the user's value of a setter, by its first name, and of the package's name and the site's id.
	inputs map[string]string
	// keepsTasks says whether revisions carry their task lists.
	keepsTasks bool
}

func newWorld(t *testing.T, seed uint64, strategy update.Strategy) *world {
	w := &world{T: t, generator: &generator{Rand: rand.New(rand.NewPCG(seed, 0))}, strategy: strategy, inputs: map[string]string{}}
	w.releases = []blueprint{w.blueprint()}
	w.source = replay.Releases{"notes": must(regraft.FromMap(w.releases[0].files().with("NOTES", "", "more\n")))}
	for i := range 4 {
		w.source[fmt.Sprint("r", i)] = must(regraft.FromMap(w.releases[i].files()))
		w.releases = append(w.releases, w.next(w.releases[i]))
	}
	for _, name := range []string{"team", "zone", "size", "name", "id"} {
		if w.IntN(3) > 0 {
			w.inputs[name] = w.word("our-")
		}
	}
	w.engine, w.keepsTasks = update.New(w.source, update.WithRenderer(renderer)), w.IntN(2) == 0
	return w
}

func (w *world) revision(res *update.Result) update.Revision {
	if !w.keepsTasks {
		return update.Revision{Content: res.Package}
	}
	ran := must(replay.Runner{Source: w.source, Renderer: renderer}.Run(ctx, res.Tasks))
	if !ran.Package.Equal(res.Package) || len(ran.Drifted) > 0 {
		w.Fatalf("the task list does not give the package; drifted: %v", ran.Drifted)
	}
	return revisionOf(res)
}

// unrenderedCopy returns a clone of a release with the user's inputs, which no function has seen.
func (w *world) unrenderedCopy(release int) update.Revision {
	b := w.releases[release]
	rev := w.revision(must(w.engine.Clone(ctx, regraft.Ref{Repo: "web", Version: fmt.Sprint("r", release)}, "shop", update.WithRenderer(nil))))
	for name, value := range w.inputs {
		switch _, isSetter := b.setters[name]; {
		case isSetter:
			rev = edit(rev, "setters.yaml", b.names[name]+": "+b.setters[name], b.names[name]+": "+value)
		case name == "name":
			rev = edit(rev, "package-context.yaml", "name: example", "name: "+value)
		case name == "id":
			rev = edit(rev, "site.yaml", "id: example", "id: "+value)
		}
	}
	return rev
}

// renderedAsKpt renders with no help from the engine, as kpt does.
func renderedAsKpt(rev update.Revision) update.Revision {
	rev.Content = must(renderer.Render(ctx, regraft.RenderRequest{Package: rev.Content})).Package
	return rev
}

// update also holds the result to the law Told.
func (w *world) update(rev update.Revision, version string, opts ...update.Option) *update.Result {
	w.Helper()
	res, err := w.engine.Update(ctx, rev, regraft.Ref{Version: version}, w.strategy, opts...)
	if err != nil {
		w.Fatalf("update to %s: %v", version, err)
	}
	w.wantTold(res)
	if *showsLawDiffs {
		w.Logf("to %s:\n%s", version, res.Diff())
		for _, c := range slices.Concat(res.Conflicts, res.Earlier) {
			w.Logf("conflict %s (%s) at %s: %q against %q", c.ID, c.Kind, c.Location, c.Local, c.Upstream)
		}
	}
	return res
}

// leaves returns each scalar of a package, read without this project's parser, under its file, its resource's
// kind and id, and its path.
func leaves(pkg *regraft.Package) map[string]string {
	found := map[string]string{}
	var walk func(at string, value any)
	walk = func(at string, value any) {
		switch value := value.(type) {
		case map[string]any:
			if kind, isResource := value["kind"].(string); isResource && value["apiVersion"] != nil {
				spec, _ := value["spec"].(map[string]any)
				at = fmt.Sprint(strings.Fields(at)[0], " ", kind, "/", spec["id"], " ")
				if kind != "Thing" {
					at = fmt.Sprint(strings.Fields(at)[0], " ", kind, " ")
				}
			}
			for key, inner := range value {
				if key != krm.MarkAnnotation && !strings.HasPrefix(key, "upstream") && !strings.HasPrefix(key, "regraft/") {
					walk(at+"."+key, inner)
				}
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", at, i), item)
			}
		default:
			for found[at] != "" { // a resource that is there twice
				at += "+"
			}
			found[at] = fmt.Sprint(value)
		}
	}
	for name, file := range pkg.All() {
		for decoder := yaml.NewDecoder(strings.NewReader(file.Content)); name != "NOTES"; {
			var doc any
			if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				panic(err)
			}
			walk(name+" ", doc)
		}
	}
	return found
}

func (w *world) wantTold(res *update.Result) {
	w.Helper()
	before, after := leaves(res.Before), leaves(res.Package)
	for _, side := range []map[string]string{before, after} {
		for at := range side {
			isTold := func(c regraft.Change) bool {
				return c.Cause != "" && c.File == strings.Fields(at)[0] &&
					strings.Contains(c.Local.Text, firstLine(before[at])) && strings.Contains(c.Result.Text, firstLine(after[at]))
			}
			// An item that only changes its index keeps its value.
			isShifted := strings.Contains(at, "mutators[")
			if before[at] != after[at] && !isShifted && !slices.ContainsFunc(res.Changes, isTold) {
				w.Errorf("%s went from %q to %q, and no change says so", at, before[at], after[at])
			}
		}
	}
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

var specLine = regexp.MustCompile(`(?m)^ +(key\d+|claim|trail|weight|namespace): ([\w-]+)`)

// editByHand gives some fields values that no release and no function has, and may add a resource.
func (w *world) editByHand(rev update.Revision) (_ update.Revision, edits []string) {
	for name, file := range rev.Content.All() {
		for _, match := range specLine.FindAllStringSubmatch(file.Content, -1) {
			if w.IntN(8) == 0 && match[1] != "namespace" {
				edits = append(edits, w.word("edit")+"z")
				rev = edit(rev, name, match[0], strings.TrimSuffix(match[0], match[2])+edits[len(edits)-1])
			}
		}
	}
	if w.IntN(2) == 0 {
		own := strings.Replace(w.releases[0].text(thing{id: "own"}), "trail: start", "trail: ownz", 1)
		if namespace := leaves(rev.Content)["site.yaml Site .metadata.namespace"]; namespace != "" {
			own = strings.Replace(own, "namespace: example", "namespace: "+namespace, 1)
		}
		rev, edits = edit(rev, "own.yaml", "", own), append(edits, "ownz")
	}
	return rev, edits
}

func (w *world) wantEdits(pkg *regraft.Package, edits []string) {
	w.Helper()
	values := map[string]int{}
	for _, value := range leaves(pkg) {
		values[value]++
	}
	for _, edit := range edits {
		if values[edit] != 1 {
			w.Errorf("the edit %s is there %d times", edit, values[edit])
		}
	}
}

// settleAll checks that each open conflict can be listed with its values, and settles them in several calls.
func (w *world) settleAll(res *update.Result, side regraft.Side) update.Revision {
	w.Helper()
	rev := w.revision(res)
	open := must(w.engine.Conflicts(ctx, rev))
	idsOf := func(conflicts []regraft.Conflict) (ids []string) {
		for _, c := range conflicts {
			ids = append(ids, c.ID)
		}
		return slices.Compact(slices.Sorted(slices.Values(ids)))
	}
	wantEqual(w.T, "listed conflicts", idsOf(open), idsOf(slices.Concat(res.Conflicts, res.Earlier)))
	for round := 0; len(open) > 0; round++ {
		for _, c := range open {
			if !c.Local.Present && !c.Upstream.Present || round > 20 {
				w.Fatalf("the conflict %s (%s) has no values, or keeps coming back", c, c.Kind)
			}
		}
		decisions := map[string]regraft.Side{}
		for _, c := range open[:(len(open)+1)/2] {
			decisions[c.ID] = side
		}
		settled := must(w.engine.Settle(ctx, rev, decisions))
		w.wantTold(settled)
		rev = w.revision(settled)
		open = must(w.engine.Conflicts(ctx, rev))
	}
	return rev
}

var renderLaws = map[string]func(w *world){
	"still": func(w *world) {
		rev := renderedAsKpt(w.unrenderedCopy(0))
		res := w.update(rev, "notes")
		wantConflicts(w.T, res.Conflicts)
		wantEqual(w.T, "files", files(res.Package.Map()).without("Kptfile").without("NOTES"), files(rev.Content.Map()).without("Kptfile").without("NOTES"))
	},
	"fresh": func(w *world) {
		fresh, rev := leaves(renderedAsKpt(w.unrenderedCopy(1)).Content), w.unrenderedCopy(0)
		wantEqual(w.T, "from a copy that was never rendered", leaves(w.update(rev, "r1", update.OnConflict(merge.TakeUpstream)).Package), fresh)
		rev = renderedAsKpt(rev)
		wantEqual(w.T, "settled in the update", leaves(w.update(rev, "r1", update.OnConflict(merge.TakeUpstream)).Package), fresh)
		wantEqual(w.T, "settled later", leaves(w.settleAll(w.update(rev, "r1"), regraft.Upstream).Content), fresh)
	},
	"three updates equal one": func(w *world) {
		start := renderedAsKpt(w.unrenderedCopy(0))
		rev := start
		for _, version := range []string{"r1", "r2", "r3"} {
			rev = w.revision(w.update(rev, version, update.OnConflict(merge.TakeUpstream)))
		}
		wantEqual(w.T, "values", leaves(rev.Content), leaves(w.update(start, "r3", update.OnConflict(merge.TakeUpstream)).Package))
	},
	"no edit disappears": func(w *world) {
		rev, edits := w.editByHand(renderedAsKpt(w.unrenderedCopy(0)))
		after := leaves(w.update(rev, "notes").Package)
		for at, value := range leaves(rev.Content) { // a function may add what an own resource lacks
			wantEqual(w.T, at+" after a release of notes", after[at], value)
		}
		var res *update.Result
		for _, version := range []string{"r1", "r2"} {
			res = w.update(rev, version)
			w.wantEdits(res.Package, edits)
			rev = w.revision(res)
		}
		w.wantEdits(w.settleAll(res, regraft.Local).Content, edits)
		w.settleAll(res, regraft.Upstream)
	},
	"rendering twice equals once": func(w *world) {
		once := w.revision(must(w.engine.Render(ctx, w.unrenderedCopy(0))))
		wantEqual(w.T, "the first render", leaves(once.Content), leaves(renderedAsKpt(w.unrenderedCopy(0)).Content))
		twice := leaves(must(w.engine.Render(ctx, once)).Package)
		// What a parent writes into a subpackage's input takes effect in the next render, as in kpt.
		if want := leaves(once.Content); w.releases[0].hasSubpackage {
			wantEqual(w.T, "the subpackage's field", twice["sub/db.yaml ConfigMap .data.owner"], want["sub/setters.yaml ConfigMap .data.inner"])
		} else {
			wantEqual(w.T, "the second render", twice, want)
		}
	},
	"repeated renders are kept": func(w *world) {
		w.releases[0].steps = slices.DeleteFunc(w.releases[0].steps, func(step string) bool { return step == "generate" })
		w.source["r0"] = must(regraft.FromMap(w.releases[0].files()))
		w.source["notes"] = must(regraft.FromMap(w.releases[0].files().with("NOTES", "", "more\n")))
		rev := renderedAsKpt(renderedAsKpt(w.unrenderedCopy(0)))
		wantEqual(w.T, "values", leaves(w.update(rev, "notes").Package), leaves(rev.Content))
	},
}

func TestRenderLaws(t *testing.T) {
	for name, law := range renderLaws {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachWay(t, func(t *testing.T, strategy update.Strategy) {
				for seed := range *lawSeeds {
					t.Run(fmt.Sprint(seed), func(t *testing.T) { law(newWorld(t, seed, strategy)) })
				}
			})
		})
	}
}
