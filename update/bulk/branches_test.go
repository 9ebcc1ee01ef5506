package bulk_test

import (
	"bufio"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

const (
	canaryBranch = "upgrade/app-next/canary"
	restBranch   = "upgrade/app-next/rest"
	heldBranch   = restBranch + "-held"
	undoBranch   = "upgrade/app-next/undo"
)

var (
	euFirst      = []bulk.Wave{{Name: "canary", Packages: []string{"eu/*"}}}
	ownNamespace = edit{"web.yaml", "namespace: example", "namespace: ours"}
)

func (f *forge) wantCounts(take step, want bulk.Counts) *bulk.Report {
	f.Helper()
	report := f.run(take, nil)
	if report.Counts != want {
		f.Fatalf("got %+v, want %+v:\n%s", report.Counts, want, table(report))
	}
	return report
}

// killRuns starts the step in real processes, and kills each a moment after it has begun one of its writes.
func (f *forge) killRuns(name string) {
	random := rand.New(rand.NewPCG(1, 19))
	cache := f.TempDir()
	for range 3 {
		child := exec.Command(os.Args[0], "-test.run=^TestRolloutThroughPullRequests$")
		child.Env = append(os.Environ(), "BULK_KILL_REPO="+f.url, "BULK_KILL_STEP="+name, "BULK_KILL_CACHE="+cache)
		output := bufio.NewScanner(must(child.StdoutPipe()))
		f.check(child.Start())
		for range 1 + random.IntN(2) {
			output.Scan()
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		_ = child.Process.Kill()
		_ = child.Wait()
	}
}

func (f *forge) runTwiceAtOnce(take step) {
	var group sync.WaitGroup
	for _, batchSize := range []int{7, 9} {
		fleet := bulk.New(f.newStore(), f.engine, bulk.WithBatchSize(batchSize))
		group.Go(func() {
			if report, err := take(fleet, f.Context(), f.upgrade); err != nil || report.Counts.Failed > 0 {
				f.Errorf("got %v and %+v", err, report)
			}
		})
	}
	group.Wait()
}

func TestRolloutThroughPullRequests(t *testing.T) {
	if url := os.Getenv("BULK_KILL_REPO"); url != "" {
		w := &world{TB: t, engine: update.New(gitrepo.NewSource()), options: []bulk.Option{bulk.WithBatchSize(4)}, upgrade: upgradeToV2()}
		w.upgrade.Spec.Waves = euFirst
		store := gitrepo.NewBranchStore(url, gitrepo.WithCacheDir(os.Getenv("BULK_KILL_CACHE")))
		w.store = watchedStore{Store: store, onWrite: func([]update.Operation) error { _, err := fmt.Println(); return err }}
		w.run(map[string]step{"apply": apply, "undo": undo}[os.Getenv("BULK_KILL_STEP")], nil)
		return
	}
	t.Parallel()
	packages := sites("eu", 10, moreReplicas)
	maps.Copy(packages, sites("us", 40, moreReplicas))
	f := newForge(t, packages)
	f.serve(protectMain)
	f.upgrade.Spec.Waves = euFirst
	first := f.repo.Git(t, "rev-parse", "main")

	f.wantCounts(apply, bulk.Counts{Total: 50, Drafted: 10, Waiting: 40})
	f.wantBranches("canary")
	refused := f.wantCounts(approve, bulk.Counts{Total: 50, Failed: 10, Waiting: 40})
	if text := table(refused); len(refused.Reasons) != 2 || !containsAll(text, "main is protected", "open a pull request from "+canaryBranch) {
		t.Errorf("got\n%s", text)
	}
	f.merge(canaryBranch, "squash")
	f.commit("main", "us/site-1", ownNamespace)

	f.killRuns("apply")
	f.runTwiceAtOnce(apply)
	f.wantCounts(apply, bulk.Counts{Total: 50, Published: 10, Drafted: 40})
	f.wantBranches("rest")
	fix := f.commit(restBranch, "us/site-2", edit{"web.yaml", "replicas: 3", "replicas: 4"})
	f.commit("main", "us/site-2", ownNamespace)
	f.commit("main", "us/site-3", ownNamespace)
	f.killRuns("apply")
	f.runTwiceAtOnce(apply)
	f.runIdle(apply, nil)
	f.wantAncestor(fix, restBranch)
	f.wantAncestor("main", restBranch)
	f.merge(restBranch, "merge")
	f.wantCounts(apply, bulk.Counts{Total: 50, Published: 50})
	f.wantBranches()
	for name := range packages {
		f.wantOn("main", name, "web:2.0")
	}

	f.commit("main", "eu/site-0", ownNamespace)
	f.killRuns("undo")
	f.runTwiceAtOnce(undo)
	f.wantCounts(undo, bulk.Counts{Total: 50, Drafted: 50})
	f.wantCounts(apply, bulk.Counts{Total: 50, Held: 10, Published: 40})
	f.merge(undoBranch, "squash")
	f.wantCounts(undo, bulk.Counts{Total: 50, Undone: 50})
	f.wantBranches()

	// All that is left is people's edits, and the record of the undo.
	var left []string
	for line := range strings.Lines(f.repo.Git(t, "diff", "-U0", first, "main")) {
		if (line[0] == '+' || line[0] == '-') && line[1] == ' ' && !strings.Contains(line, "regraft/upgrade") {
			left = append(left, strings.Join(strings.Fields(line), ""))
		}
	}
	const moved = "-namespace:example +namespace:ours "
	if got, want := strings.Join(left, " ")+" ", moved+moved+moved+"-replicas:3 +replicas:4 "+moved; got != want {
		t.Errorf("got the changes %s, want %s", got, want)
	}
	f.repo.Git(t, "fsck", "--strict", "--no-dangling")
}

func TestEveryWayOfMergingIsAnApproval(t *testing.T) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			f := newForge(t, map[string][]edit{"eu/a": nil, "us/b": nil})
			f.upgrade.Spec.Waves = euFirst
			f.run(apply, outcomes{"eu/a": "Drafted", "us/b": "Waiting"})
			f.commit(canaryBranch, "eu/a", moreReplicas)
			f.visit("main")
			f.addPackage("eu/new")
			f.push("main")
			f.run(apply, outcomes{"eu/a": "Drafted", "eu/new": "Drafted", "us/b": "Waiting"})
			f.merge(canaryBranch, method)
			f.commit("main", "eu/new", ownNamespace)
			f.run(apply, outcomes{"eu/a": "Published", "eu/new": "Published", "us/b": "Drafted"})
			f.wantOn("main", "eu/a", "web:2.0", "replicas: 3")
			f.wantOn(restBranch, "eu/new", "web:2.0", "ours")
			f.runIdle(apply, nil)
		})
	}
}

func TestADecisionMovesAPackageOffTheHeldBranch(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil, "b": {moreMemory}})
	held, table := f.run(apply, outcomes{"a": "Drafted", "b": "Conflicted"}), &strings.Builder{}
	if err := held.WriteTable(table); err != nil || !strings.Contains(table.String(), "To settle before merging, on the branch "+restBranch+"-held") {
		t.Errorf("the report does not tell the held branch apart (%v):\n%s", err, table)
	}
	id := held.Conflicts[0].ID
	f.wantBranches("rest", "rest-held")
	f.wantOn(restBranch, "b", "web:1.0")
	for side, memory := range map[regraft.Side]string{regraft.Local: "512Mi", regraft.Upstream: "256Mi"} {
		f.upgrade.Spec.Decisions = []bulk.Decision{{ID: id, Keep: side}}
		report := f.run(apply, outcomes{"a": "Drafted", "b": "Drafted"})
		f.wantBranches("rest")
		f.wantOn(restBranch, "b", "web:2.0", memory)
		if got := fmt.Sprint(report.Branches); got != "[{"+restBranch+" [a b]}]" {
			t.Errorf("the report has the branches %s", got)
		}
	}
	f.run(approve, outcomes{"a": "Published", "b": "Published"})
	f.wantBranches()
}

func TestAConflictThatWasMergedHoldsTheNextWave(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"eu/a": {moreMemory}, "us/b": nil})
	f.upgrade.Spec.Waves = euFirst
	f.run(apply, nil)
	f.merge(canaryBranch+"-held", "squash")
	waiting := outcomes{"eu/a": "Conflicted: merged", "us/b": "Waiting"}
	id := f.run(apply, waiting).Conflicts[0].ID
	f.runIdle(approve, waiting)
	f.commit("main", "eu/a", moreReplicas)

	f.upgrade.Spec.Decisions = []bulk.Decision{{ID: id, Keep: regraft.Upstream}}
	f.run(apply, outcomes{"eu/a": "Drafted", "us/b": "Waiting"})
	f.merge(canaryBranch, "squash")
	f.run(apply, outcomes{"eu/a": "Published", "us/b": "Drafted"})
	f.wantOn("main", "eu/a", "256Mi")

	// The undo goes back past both merges.
	f.run(undo, outcomes{"eu/a": "Drafted", "us/b": "Undone"})
	f.wantBranches("undo")
	f.run(approve, outcomes{"eu/a": "Undone", "us/b": "Skipped"})
	f.wantOn("main", "eu/a", "web:1.0", "512Mi", "replicas: 3")
	f.run(apply, outcomes{"eu/a": "Drafted", "us/b": "Waiting"})
}

func TestAConflictSettledByHand(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": {moreMemory}})
	f.run(apply, nil)
	fix := f.commit(heldBranch, "a", edit{"web.yaml", "512Mi", "256Mi"})
	f.commit("main", "a", moreReplicas)
	f.run(apply, outcomes{"a": "Drafted"})
	f.run(apply, outcomes{"a": "Drafted"})
	f.wantAncestor(fix, heldBranch)
	f.run(approve, outcomes{"a": "Published"})
	f.wantOn("main", "a", "web:2.0", "256Mi", "replicas: 3")
	f.run(undo, outcomes{"a": "Drafted"})
	f.wantOn(undoBranch, "a", "web:1.0", "512Mi", "replicas: 3")
	if kptfile := f.repo.Git(t, "show", undoBranch+":a/Kptfile"); strings.Contains(kptfile, "app/v2") || strings.Contains(kptfile, "regraft/conflict") {
		t.Errorf("got\n%s", kptfile)
	}
}

func TestAnEditOnMainThatConflictsMovesAnEditedDraft(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil, "b": nil})
	f.run(apply, nil)
	fix := f.commit(restBranch, "a", moreReplicas)
	f.commit("main", "a", edit{"web.yaml", "web:1.0", "web:1.1"})
	f.run(apply, outcomes{"a": "Conflicted", "b": "Drafted"})
	f.wantOn(heldBranch, "a", "web:1.1", "256Mi", "replicas: 3")
	f.wantOn(restBranch, "a", "web:1.1", "128Mi")
	f.wantAncestor(fix, restBranch)
	f.runIdle(apply, nil)
}

func TestEditsThatCollideWaitForAPerson(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil})
	f.run(apply, nil)
	f.commit(restBranch, "a", moreReplicas)
	f.commit("main", "a", edit{"web.yaml", "replicas: 1", "replicas: 9"})
	f.runIdle(apply, outcomes{"a": "Held: spec.replicas"})
	f.runIdle(approve, outcomes{"a": "Held: out of date"})

	f.visit(restBranch)
	f.git("merge", "-q", "--no-edit", "-X", "ours", "origin/main")
	f.git("push", "-q", "origin", "HEAD:refs/heads/"+restBranch)
	f.run(apply, outcomes{"a": "Drafted"})
	f.run(approve, outcomes{"a": "Published"})
	f.wantOn("main", "a", "web:2.0", "replicas: 3")
}

func TestABranchFollowsMainAndTheSpec(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"eu/a": nil, "eu/retired": nil, "eu/late": nil})
	f.upgrade.Spec.Waves = euFirst
	f.run(apply, nil)
	f.visit("main")
	f.git("rm", "-rq", "eu/retired")
	f.push("main")
	f.upgrade.Spec.Waves, f.upgrade.Spec.TargetVersion = []bulk.Wave{{Name: "canary", Packages: []string{"eu/a"}}}, "v3"
	f.run(apply, outcomes{"eu/a": "Drafted", "eu/late": "Waiting"})
	f.wantOn(canaryBranch, "eu/a", "web:3.0")
	if got := f.repo.Git(t, "diff", "--name-only", "main", canaryBranch); got != "eu/a/Kptfile\neu/a/web.yaml" {
		t.Errorf("the branch changes\n%s", got)
	}
	f.commit("main", "", edit{"README.md", "sites", "fleet"})
	f.run(apply, nil)
	if got := f.repo.Git(t, "rev-list", "--left-right", "--count", "main..."+canaryBranch); got != "0\t1" {
		t.Errorf("the branch is %q behind and ahead", got)
	}
}

func TestPeoplesOtherChangesStayOnTheBranch(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil, "b": nil})
	f.run(apply, nil)
	f.visit(restBranch)
	f.put("NOTES.md", "Why we upgrade\n")
	f.git("add", "-A")
	f.git("commit", "-q", "--amend", "--no-edit")
	f.git("push", "-qf", "origin", "HEAD:refs/heads/"+restBranch)
	f.commit("main", "b", moreReplicas)
	f.run(apply, outcomes{"a": "Drafted", "b": "Drafted"})
	f.repo.Git(t, "show", restBranch+":NOTES.md")

	f.run(undo, outcomes{"a": "Undone", "b": "Undone"})
	if got := f.repo.Git(t, "diff", "--name-only", "main..."+restBranch); got != "NOTES.md" {
		t.Errorf("after the undo the branch changes %q", got)
	}
	f.run(apply, nil)
	if text := table(f.run(approve, outcomes{"a": "Published", "b": "Published"})); !containsAll(text, "people's changes to NOTES.md") {
		t.Errorf("got\n%s", text)
	}
	f.repo.Git(t, "show", "main:NOTES.md")
	f.wantBranches()
}

func TestAutomaticApprovalLeavesPeoplesOtherChangesOnTheBranch(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil, "b": nil})
	f.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"a"}}
	f.run(apply, nil)
	unreviewed := f.commit(restBranch, "b", moreReplicas)
	f.upgrade.Spec.Approval = bulk.Automatic
	if text := table(f.run(apply, outcomes{"a": "Published"})); !containsAll(text, "also changes b", "open a pull request") {
		t.Errorf("got\n%s", text)
	}
	if got := f.repo.Git(t, "diff", "--name-only", "main~", "main", "--", "b"); got != "" {
		t.Errorf("the main branch took %q", got)
	}
	f.wantAncestor(unreviewed, restBranch)
}

func TestASubpackageThatWouldBeATargetIsNamed(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil})
	f.visit("main")
	f.put("site/Kptfile", "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: site\n")
	f.addPackage("site/apps/shop")
	f.addPackage("a/inner")
	f.push("main")
	text := table(f.run(apply, outcomes{"a": "Drafted"}))
	if !containsAll(text, "site/apps/shop is left out: it is a subpackage", "a/inner is left out") {
		t.Errorf("got\n%s", text)
	}
	f.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"a", "*/*/shop"}}
	if text := table(f.run(plan, nil)); containsAll(text, "a/inner") {
		t.Errorf("got\n%s", text)
	}
	f.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"site/apps/shop"}}
	if text := table(f.run(apply, outcomes{"site/apps/shop": "Failed"})); !containsAll(text, "is a subpackage") {
		t.Errorf("got\n%s", text)
	}
}

func TestAnApprovedUndoNamesNoUpgrade(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil})
	for _, take := range []step{apply, approve, undo} {
		f.run(take, nil)
	}
	if report := f.run(approve, outcomes{"a": "Undone"}); len(report.Versions) > 0 {
		t.Errorf("got the versions %+v", report.Versions)
	}
}

func TestACommitAfterTheMergeIsNotDeleted(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil})
	f.run(apply, nil)
	f.merge(restBranch, "squash")
	f.commit(restBranch, "a", moreReplicas)
	f.runIdle(apply, outcomes{"a": "Published"})
}

func TestUndoKeepsAnEditedDraftAndHoldsACollision(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"eu/a": nil, "us/b": nil, "us/c": nil})
	f.upgrade.Spec.Waves = euFirst
	f.run(apply, nil)
	f.run(approve, nil)
	f.run(apply, nil)
	f.commit(restBranch, "us/b", moreReplicas)
	f.commit("main", "eu/a", edit{"web.yaml", "web:2.0", "web:2.1"})
	report := f.run(undo, outcomes{"eu/a": "Conflicted: collides", "us/b": "Skipped: edited", "us/c": "Undone"})
	f.wantBranches("rest", "undo-held")
	f.wantOn(undoBranch+"-held", "eu/a", "web:2.1", "128Mi")
	f.wantOn(restBranch, "us/b", "replicas: 3")
	f.wantOn(restBranch, "us/c", "web:1.0")

	f.upgrade.Spec.Decisions = []bulk.Decision{{ID: report.Conflicts[0].ID, Keep: regraft.Upstream}}
	f.run(undo, nil)
	f.wantBranches("rest", "undo")
	f.wantOn(undoBranch, "eu/a", "web:1.0", "128Mi")
}

func TestAHeldPackageIsKeptApart(t *testing.T) {
	t.Parallel()
	gate := edit{"Kptfile", "upstream:", "info:\n  readinessGates:\n  - conditionType: Tested\nupstream:"}
	f := newForge(t, map[string][]edit{"a": nil, "b": {gate}})
	f.upgrade.Spec.Approval = bulk.Automatic
	f.runIdle(plan, outcomes{"a": "Pending", "b": "Held: Tested"})
	f.run(apply, outcomes{"a": "Published", "b": "Held: Tested"})
	f.wantBranches("rest-held")
	f.wantOn("main", "b", "web:1.0")
}

func TestAServerThatRefusesOnePackage(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil, "b": nil, "c": nil})
	f.serve(`while read old new ref; do git diff --quiet main $new -- b || { echo "b is frozen" >&2; exit 1; }; done`)
	f.run(apply, outcomes{"a": "Drafted", "b": "Failed: b is frozen", "c": "Drafted"})
}

func TestWaveNamesMustSuitBranches(t *testing.T) {
	f := newForge(t, map[string][]edit{"a": nil})
	for _, name := range []string{"first wave", "a/b", "undo", "eu-held", "x.lock"} {
		f.upgrade.Spec.Waves = []bulk.Wave{{Name: name, Percent: 50}}
		if _, err := f.fleet().Plan(t.Context(), f.upgrade); err == nil || !strings.Contains(err.Error(), "spec.waves[0].name") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestBranchesOfAnotherMainAreLeftAlone(t *testing.T) {
	t.Parallel()
	f := newForge(t, map[string][]edit{"a": nil})
	f.repo.Git(t, "branch", "stable", "main")
	f.run(apply, nil)
	f.store = gitrepo.NewBranchStore(f.url, gitrepo.WithBranch("stable"))
	f.runIdle(apply, outcomes{"a": "Failed: was made for main"})
	f.runIdle(undo, nil)
}

// BenchmarkApply upgrades the same 2,000 packages in both kinds of git store.
func BenchmarkApply(b *testing.B) {
	const sites = 2000
	for _, layout := range []string{"porch", "branches"} {
		b.Run(layout, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				w := newWorld(b)
				w.addSites(sites)
				w.store = gitrepo.NewStore(w.repo.Dir)
				if layout == "branches" {
					w.store = gitrepo.NewBranchStore(w.repo.Dir)
				}
				b.ReportAllocs()
				b.StartTimer()
				if counts := w.run(apply, nil).Counts; counts.Drafted != sites {
					b.Fatalf("got %+v", counts)
				}
			}
		})
	}
}
