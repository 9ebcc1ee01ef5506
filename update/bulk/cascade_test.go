package bulk_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/localdir"
)

func cascadeToV2() bulk.Upgrade {
	upgrade := upgradeToV2()
	upgrade.Spec.TargetPackages, upgrade.Spec.Approval = bulk.Targets{ParentPackage: "app", Descendants: true}, bulk.Automatic
	return upgrade
}

// cloneOf returns a downstream of one of the store's own packages.
func (w *world) cloneOf(parent, version, name string, edits ...edit) update.Revision {
	w.Helper()
	res, err := w.engine.Clone(w.Context(), regraft.Ref{Repo: w.repo.Dir, Directory: parent, Version: version}, path.Base(name))
	w.check(err)
	return update.Revision{RevisionInfo: regraft.RevisionInfo{Package: name}, Content: w.edited(res.Package, edits...), Tasks: res.Tasks}
}

func inNamespace(name string) edit {
	return edit{"web.yaml", "namespace: example", "namespace: " + name}
}

// TestCascade takes 3 regions and 30 sites through a plan, a kill, a conflict in one region and an undo.
func TestCascade(t *testing.T) {
	if dir := os.Getenv("BULK_KILL_REPO"); dir != "" {
		w := &world{TB: t, engine: update.New(gitrepo.NewSource()), options: []bulk.Option{bulk.WithBatchSize(4)}, upgrade: cascadeToV2()}
		w.store = watchedStore{Store: gitrepo.NewStore(dir), onWrite: func(ops []update.Operation) error {
			if ops[0].Action == update.Move && ops[0].Revision.Package == "sites/asia-4" {
				fmt.Println("midway")
				_, _ = os.Stdin.Read(make([]byte, 1)) // until it is killed
			}
			return nil
		}}
		w.run(apply, nil)
		return
	}
	w := newWorld(t)
	w.upgrade = cascadeToV2()
	regions, regionOf := []string{"asia", "eu", "us"}, map[string]string{}
	w.publish(w.clone("asia", "v1", inNamespace("asia")), w.clone("eu", "v1", inNamespace("eu")), w.clone("us", "v1", inNamespace("us"), moreMemory))
	var sites []update.Revision
	for i := range 30 {
		name := fmt.Sprintf("sites/%s-%d", regions[i/10], i%10)
		sites, regionOf[name] = append(sites, w.cloneOf(regions[i/10], "v1", name, moreReplicas)), regions[i/10]
	}
	w.publish(sites...)
	before := map[string]*regraft.Package{}
	for _, entry := range w.list() {
		before[entry.Package] = w.read(entry).Content
	}
	expect := func(others, us, ofUS string) outcomes {
		want := outcomes{"asia": others, "eu": others, "us": us}
		for site, region := range regionOf {
			if want[site] = others; region == "us" {
				want[site] = ofUS
			}
		}
		return want
	}

	planned := w.runIdle(plan, expect("Pending", "Conflicted", "Waiting: its parent us"))
	if len(planned.Levels) != 2 || len(planned.Levels[1].Packages) != 30 || len(planned.Changes) != 1 || len(planned.Changes[0].Packages) != 22 {
		t.Errorf("the plan has the levels %v and the changes %v", planned.Levels, planned.Changes)
	}
	if diff := must(w.fleet().Preview(t.Context(), w.upgrade, "sites/eu-3")).Diff(); !containsAll(diff, "+          image: web:2.0", "eu/v2") {
		t.Errorf("the preview of a site is\n%s", diff)
	}

	child := exec.Command(os.Args[0], "-test.run=^TestCascade$")
	child.Env = append(os.Environ(), "BULK_KILL_REPO="+w.repo.Dir)
	defer must(child.StdinPipe()).Close()
	output := bufio.NewScanner(must(child.StdoutPipe()))
	w.check(child.Start())
	output.Scan()
	_ = child.Process.Kill()
	_ = child.Wait()
	if counts := w.runIdle(plan, nil).Counts; output.Text() != "midway" || counts.Published != 6 || counts.Drafted != 16 {
		t.Fatalf("the run said %q, and was killed at %+v", output.Text(), counts)
	}

	conflict := w.run(apply, expect("Published", "Conflicted", "Waiting: its parent us")).Conflicts[0]
	w.wantNoDraft("sites/us-0")
	w.upgrade.Spec.Decisions = []bulk.Decision{{ID: conflict.ID, Keep: regraft.Local}}
	w.run(apply, expect("Published", "Published", "Published"))
	w.runIdle(apply, expect("Published", "Published", "Published"))
	for site, region := range regionOf {
		rev := w.published(site)
		w.wantText(rev, "web:2.0", "replicas: 3", "namespace: "+region, map[bool]string{true: "512Mi", false: "256Mi"}[region == "us"])
		if rev.Number != 2 || rev.Lock.Version != region+"/v2" {
			t.Errorf("%s is at v%d, on %s", site, rev.Number, rev.Lock.Version)
		}
	}

	var order []string
	store := w.store
	w.store = watchedStore{Store: store, onWrite: func(ops []update.Operation) error {
		for _, op := range ops {
			if op.Action == update.Move {
				order = append(order, op.Revision.Package)
			}
		}
		return nil
	}}
	w.run(undo, expect("Undone", "Undone", "Undone"))
	if len(order) != 33 || !slices.Equal(order[30:], regions) {
		t.Errorf("the undo published %v, want the regions last", order)
	}
	for name, content := range before {
		w.wantContent(w.published(name), content)
	}
	w.runIdle(undo, expect("Undone", "Undone", "Undone"))

	w.run(apply, expect("Published", "Published", "Published"))
	if lock := w.published("sites/eu-0").Lock; lock.Version != "eu/v4" {
		t.Errorf("after a second rollout, a site is on %s", lock.Version)
	}
}

// newChain returns a world with the region eu, its site paris and that site's rack.
func newChain(t *testing.T, w *world) *world {
	t.Helper()
	w.upgrade = cascadeToV2()
	w.add("eu")
	w.publish(w.cloneOf("eu", "v1", "paris"))
	w.publish(w.cloneOf("paris", "v1", "rack", moreReplicas))
	return w
}

func TestCascadeWithManualApproval(t *testing.T) {
	w := newChain(t, newWorld(t))
	w.engine = update.New(gitrepo.NewSource(), update.WithRenderer(render.New()), update.WithGuardrails(guardrail.New(render.New(), nil)))
	w.upgrade.Spec.Approval, w.upgrade.Spec.Strategy = bulk.Manual, "replay"
	for _, pkg := range w.runIdle(plan, outcomes{"eu": "Pending", "paris": "Pending", "rack": "Pending"}).Packages {
		if len(pkg.Warnings) > 0 {
			t.Errorf("the plan warns of %+v", pkg)
		}
	}
	w.run(apply, outcomes{"eu": "Drafted", "paris": "Waiting: its parent eu", "rack": "Waiting: its parent paris"})
	w.runIdle(plan, outcomes{"eu": "Drafted", "paris": "Pending", "rack": "Pending"})
	w.run(approve, outcomes{"eu": "Published", "paris": "Waiting: has no draft", "rack": "Waiting"})
	w.run(apply, outcomes{"eu": "Published", "paris": "Drafted", "rack": "Waiting"})
	w.run(undo, outcomes{"eu": "Undone", "paris": "Undone", "rack": "Skipped"})
	w.wantNoDraft("paris")
}

func TestCascadeBringsAncestorsIntoAWave(t *testing.T) {
	w := newChain(t, newWorld(t))
	w.add("us")
	w.upgrade.Spec.Waves = []bulk.Wave{{Name: "canary", Packages: []string{"paris"}, Soak: "1h"}}
	w.run(apply, outcomes{"eu": "Published", "paris": "Published", "rack": "Waiting: soaks", "us": "Waiting: soaks"})
	w.upgrade.Spec.Waves[0].Soak = ""
	w.run(apply, outcomes{"eu": "Published", "paris": "Published", "rack": "Published", "us": "Published"})
	w.wantText(w.published("rack"), "web:2.0", "replicas: 3")
}

func TestCascadeStopsAtAPackageThatItDoesNotPublish(t *testing.T) {
	w := newChain(t, newWorld(t))
	w.move(w.beginDraft("eu", "unrelated", moreReplicas), regraft.Published)
	w.upgrade.Spec.TargetVersion = "v1"
	w.runIdle(apply, outcomes{"eu": "UpToDate", "paris": "Skipped: publishes no revision of its parent", "rack": "UpToDate"})
}

func TestCascadeOfAFunction(t *testing.T) {
	w, files := newEmptyWorld(t), release("1.0", "128Mi")
	files["Kptfile"] += "pipeline:\n  mutators:\n  - image: set-labels:v0.1.5\n"
	w.blueprints.Release("app", "v1", files)
	newChain(t, w)
	w.upgrade.Spec.TargetVersion, w.upgrade.Spec.TargetFunction = "", &bulk.FunctionVersion{Image: "set-labels", Version: "v0.2.0"}
	w.runIdle(plan, outcomes{"eu": "Pending", "paris": "Pending", "rack": "Pending"})
	w.run(apply, outcomes{"eu": "Published", "paris": "Published", "rack": "Published"})
	if kptfile := w.published("rack").Content.Map()["Kptfile"]; !containsAll(kptfile, "set-labels:v0.2.0", "paris/v2") {
		t.Errorf("the rack has\n%s", kptfile)
	}
	w.runIdle(apply, outcomes{"eu": "Published", "paris": "Published", "rack": "Published"})
	w.run(undo, outcomes{"eu": "Undone", "paris": "Undone", "rack": "Undone"})
}

func TestCascadeRefusals(t *testing.T) {
	w := newChain(t, newWorld(t))
	looped := w.cloneOf("rack", "v1", "eu")
	draft := w.write(update.Operation{Action: update.Create, Revision: regraft.RevisionInfo{Package: "eu", Workspace: "loop"}, Content: looped.Content})
	w.move(draft[0].RevisionInfo, regraft.Published)
	w.upgrade.Spec.TargetPackages.ParentPackage = "eu"
	if _, err := w.fleet().Plan(t.Context(), w.upgrade); err == nil || !containsAll(err.Error(), "cycle", "paris, rack, eu, paris") {
		t.Errorf("with a cycle: got %v", err)
	}
	if _, err := bulk.New(localdir.NewStore(t.TempDir()), w.engine).Plan(t.Context(), w.upgrade); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("in a directory: got %v", err)
	}
}

func TestCascadeInAnOrdinaryRepository(t *testing.T) {
	f := newForge(t, map[string][]edit{"eu": nil, "us": {moreMemory}})
	f.git("tag", "eu/v1")
	f.git("push", "-q", "origin", "eu/v1")
	for name, upstream := range map[string][2]string{"paris": {"eu", "main"}, "ohio": {"us", "main"}, "pinned": {"eu", "v1"}} {
		f.check(os.CopyFS(path.Join(f.checkout, name), f.cloneOf(upstream[0], upstream[1], name, moreReplicas).Content.FS()))
	}
	f.push("main")
	f.serve("")
	f.runIdle(plan, nil)
	f.upgrade = cascadeToV2()
	if warnings := f.run(plan, nil).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "leaves out ohio, paris, pinned") {
		t.Errorf("under another URL, the plan warns %q", warnings)
	}
	f.store, f.upgrade.Spec.Approval = gitrepo.NewBranchStore(f.repo.Dir), bulk.Manual
	expect := func(eu, paris string) outcomes {
		return outcomes{"eu": eu, "paris": paris, "us": "Conflicted", "ohio": "Waiting: its parent us", "pinned": "Skipped: follows eu/v1"}
	}
	f.runIdle(plan, expect("Pending", "Pending"))
	f.run(apply, expect("Drafted", "Waiting"))
	f.merge(restBranch, "squash")
	f.run(apply, expect("Published", "Drafted"))

	// Commits that leave the parent alone change neither a site's draft nor, later, its outcome.
	f.commit("main", ".", edit{"README.md", "Our", "All our"})
	f.run(approve, expect("Published", "Published"))
	f.commit("main", ".", edit{"README.md", "All", "Most of"})
	f.run(apply, expect("Published", "Published"))
	f.wantBranches("rest-held")
	f.wantOn("main", "paris", "web:2.0", "replicas: 3")

	f.commit("main", "paris", ownNamespace)
	f.run(undo, outcomes{"eu": "Drafted", "paris": "Drafted", "us": "Undone", "ohio": "Skipped", "pinned": "Skipped"})
	f.merge(undoBranch, "merge")
	f.wantOn("main", "eu", "web:1.0")
	f.wantOn("main", "paris", "web:1.0", "replicas: 3", "namespace: ours")

	f.upgrade.Spec.Approval = bulk.Automatic
	f.run(apply, expect("Published", "Published"))
}

// One change flows from the blueprint "app" through a region to its site.
func ExampleFleet_Apply_cascade() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "regraft"))
	defer os.RemoveAll(dir)
	store, engine := clusterVariants(ctx, dir, "eu"), update.New(gitrepo.NewSource())
	region := must(store.List(ctx))[0].Self.Ref
	site := regraft.RevisionInfo{Package: "paris", Workspace: "first"}
	draft := must(store.Write(ctx, []update.Operation{{Action: update.Create, Revision: site, Content: must(engine.Clone(ctx, region, "paris")).Package}}))
	must(store.Write(ctx, []update.Operation{{Action: update.Move, Revision: draft[0].RevisionInfo, Lifecycle: regraft.Published}}))

	report := must(bulk.New(store, engine).Apply(ctx, bulk.Upgrade{Name: "app-v2", Spec: bulk.Spec{
		TargetPackages: bulk.Targets{ParentPackage: "app", Descendants: true},
		TargetVersion:  "v2",
		Approval:       bulk.Automatic,
	}}))
	for _, group := range report.Versions {
		fmt.Println(group.Packages, group.From.Version, "to", group.To.Version)
	}
	// Output:
	// [eu] app/v1 to app/v2
	// [paris] eu/v1 to eu/v2
}
