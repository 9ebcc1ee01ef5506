package bulk_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

func TestApplyEqualsASingleUpdate(t *testing.T) {
	w := newWorld(t)
	w.add("a", moreReplicas)
	w.add("b", moreMemory)
	w.add("c", brokenYAML)
	w.publish(w.clone("d", "v2"), w.clone("e", "v3"))
	w.runIdle(plan, outcomes{"a": "Pending", "b": "Conflicted", "c": "Failed: web.yaml", "d": "UpToDate", "e": "Pending"})
	applied := outcomes{"a": "Drafted", "b": "Conflicted", "c": "Failed: web.yaml", "d": "UpToDate", "e": "Drafted"}
	report := w.run(apply, applied)
	for _, name := range []string{"a", "b", "e"} {
		single := must(w.engine.Update(t.Context(), w.published(name), regraft.Ref{Version: "v2"}, nil))
		w.wantContent(w.draft(name), single.Package)
		if got := w.draft(name).Tasks; len(got) != len(single.Tasks) || len(got) < 2 {
			t.Errorf("%s has %d tasks, and a single update gives %d", name, len(got), len(single.Tasks))
		}
	}
	if pkg, draft := report.Packages[0], w.draft("a"); pkg.Ref != draft.Self.Version || !strings.HasSuffix(pkg.Revision, ".a."+draft.Workspace) {
		t.Errorf("the report has %+v for the draft %+v", pkg, draft.RevisionInfo)
	}
	w.runIdle(apply, applied)
	w.runIdle(plan, applied)

	w.add("late")
	applied["late"] = "Drafted"
	w.run(apply, applied)
}

func TestNothingIsReadOnceAllIsPublished(t *testing.T) {
	w := newWorld(t)
	w.add("a")
	w.publish(w.clone("b", "v2"))
	w.upgrade.Spec.Approval = bulk.Automatic
	done := outcomes{"a": "Published", "b": "UpToDate"}
	w.run(apply, done)
	w.store = watchedStore{Store: w.store, onRead: func() { t.Error("read") }, onWrite: func([]update.Operation) error { return errors.New("wrote") }}
	for _, take := range []step{plan, apply, approve} {
		w.run(take, done)
	}
}

func TestEligibility(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"several", "proposed", "leaving", "managed", "ahead"} {
		w.add(name, moreMemory)
	}
	w.publish(update.Revision{RevisionInfo: regraft.RevisionInfo{Package: "orphan"}, Content: must(regraft.FromMap(release("1.0", "1Gi")))})
	w.beginDraft("several", "one")
	w.beginDraft("several", "two")
	w.move(w.beginDraft("proposed", "one"), regraft.Proposed)
	w.move(w.published("leaving").RevisionInfo, regraft.DeletionProposed)
	w.write(update.Operation{Action: update.Create, Revision: regraft.RevisionInfo{Package: "ahead", Workspace: "mine"}, Content: w.clone("ahead", "v2").Content})
	w.store = watchedStore{Store: w.store, onList: func(entries []update.Entry) ([]update.Entry, error) {
		entries[slices.IndexFunc(entries, func(e update.Entry) bool { return e.Package == "managed" })].Owner = "PackageVariant/edge"
		return entries, nil
	}}
	w.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"several", "proposed", "leaving", "managed", "ahead", "orphan", "typo"}}
	want := outcomes{
		"several": "Held: one, two", "proposed": "Held: proposed", "leaving": "Skipped: deletion", "managed": "Managed: PackageVariant/edge",
		"ahead": "Held: its author", "orphan": "Skipped: no upstream", "typo": "Failed: no such package",
	}
	if report := w.runIdle(plan, want); len(report.Conflicts) != 1 || report.Conflicts[0].Packages[0] != "managed" {
		t.Errorf("the plan does not preview the managed package: %+v", report.Conflicts)
	}
	w.runIdle(apply, want)
	w.runIdle(approve, want)
}

func TestTargets(t *testing.T) {
	w := newWorld(t)
	w.add("east/web", label("region", "east"))
	w.add("west/web", label("region", "west"))
	w.add("plain")
	w.move(w.beginDraft("plain", "second"), regraft.Published)
	repository := w.list()[0].Repository
	all, east := outcomes{"east/web": "Pending", "west/web": "Pending", "plain": "Pending"}, outcomes{"east/web": "Pending"}
	for name, test := range map[string]struct {
		targets bulk.Targets
		want    outcomes
	}{
		"packages":           {bulk.Targets{List: []string{"east/web/", repository + "/west/web", "plain"}}, all},
		"revisions":          {bulk.Targets{List: []string{"east/web/v1", repository + ".west.web.first", "plain/v2"}}, all},
		"an older revision":  {bulk.Targets{List: []string{"plain/v1"}}, outcomes{"plain": "Skipped: not the latest"}},
		"labels":             {bulk.Targets{Selector: &bulk.LabelSelector{MatchLabels: map[string]string{"region": "east"}}}, east},
		"every label":        {bulk.Targets{Selector: &bulk.LabelSelector{}}, all},
		"a parent in full":   {bulk.Targets{ParentPackage: "file://" + w.blueprints.Dir + "//app/"}, all},
		"an unknown parent":  {bulk.Targets{ParentPackage: "ap"}, outcomes{}},
		"a label expression": {bulk.Targets{Selector: &bulk.LabelSelector{MatchExpressions: []bulk.LabelRequirement{{Key: "region", Operator: "In", Values: []string{"east"}}}}}, east},
	} {
		t.Log(name)
		w.upgrade.Spec.TargetPackages = test.targets
		if report := w.run(plan, test.want); len(test.want) == 0 && !strings.Contains(report.Warnings[0], "the parents here are app") {
			t.Errorf("got the warnings %q", report.Warnings)
		}
	}

	// A revision that the upgrade itself has overtaken still names its package.
	w.upgrade.Spec.TargetPackages, w.upgrade.Spec.Approval = bulk.Targets{List: []string{"east/web/v1"}}, bulk.Automatic
	for range 2 {
		w.run(apply, outcomes{"east/web": "Published"})
		w.runIdle(apply, outcomes{"east/web": "Published"})
		w.run(undo, outcomes{"east/web": "Undone"})
	}
}

func TestTwoUpstreams(t *testing.T) {
	w, other := newWorld(t), newWorld(t)
	other.blueprints.Release("app", "v4", release("4.0", "256Mi"))
	w.add("a")
	w.publish(other.clone("b", "v1"))
	if _, err := w.fleet().Plan(t.Context(), w.upgrade); err == nil || !strings.Contains(err.Error(), "fits several blueprints") {
		t.Errorf("a parent that is ambiguous: got %v", err)
	}
	w.upgrade.Spec = bulk.Spec{TargetPackages: bulk.Targets{List: []string{"a", "b"}}, TargetVersion: "v4"}
	w.run(plan, outcomes{"a": "Failed: v4", "b": "Pending"})
	w.upgrade.Spec.TargetVersion = "latest"
	w.run(apply, outcomes{"a": "Drafted", "b": "Drafted"})
	w.wantText(w.draft("a"), "web:3.0")
	w.wantText(w.draft("b"), "web:4.0")
}

func TestBlueprintThatMoved(t *testing.T) {
	for _, dir := range []string{"app", "apps/web"} {
		w, moved := newWorld(t), newEmptyWorld(t).blueprints
		moved.Release(dir, "v7", release("7.0", "128Mi"))
		w.add("a", moreReplicas)
		before := w.published("a").Content
		w.upgrade.Spec.TargetUpstream, w.upgrade.Spec.TargetVersion = moved.Dir+"//"+dir, "v7"
		w.run(apply, outcomes{"a": "Drafted"})
		w.run(approve, outcomes{"a": "Published"})
		w.wantText(w.published("a"), "web:7.0", "replicas: 3")
		w.runIdle(apply, outcomes{"a": "Published"})
		w.run(undo, outcomes{"a": "Undone"})
		w.wantContent(w.published("a"), before)
	}
}

func TestNewTargetReplacesTheDraft(t *testing.T) {
	w := newWorld(t)
	w.add("untouched")
	w.add("edited")
	w.upgrade.Spec.TargetVersion = ">=2"
	w.run(apply, nil)
	w.editDraft("edited", moreReplicas)
	w.blueprints.Release("app", "v4", release("4.0", "256Mi"))
	w.runIdle(approve, outcomes{"untouched": "Held: another target", "edited": "Held: another target"})
	w.runIdle(plan, outcomes{"untouched": "Pending", "edited": "Pending"})
	w.run(apply, outcomes{"untouched": "Drafted", "edited": "Drafted"})
	w.wantText(w.draft("untouched"), "web:4.0")
	w.wantText(w.draft("edited"), "web:4.0", "replicas: 3")
	w.run(approve, outcomes{"untouched": "Published", "edited": "Held: spec.replicas"})
}

func TestPackageThatChangesAfterItWasPlanned(t *testing.T) {
	w := newWorld(t)
	w.add("published")
	w.add("drafted")
	w.beginDraft("drafted", "mine")
	person := *w
	interfered := false
	w.store = watchedStore{Store: w.store, onWrite: func([]update.Operation) error {
		if !interfered {
			interfered = true
			person.move(person.beginDraft("published", "quick", moreReplicas), regraft.Published)
			person.editDraft("drafted", moreReplicas)
		}
		return nil
	}}
	w.run(apply, outcomes{"published": "Drafted", "drafted": "Drafted"})
	w.wantText(w.draft("published"), "web:2.0", "replicas: 3")
	w.wantText(w.draft("drafted"), "web:2.0", "replicas: 3")
}

func TestFailureBudget(t *testing.T) {
	w := newWorld(t)
	w.add("a", brokenYAML)
	w.add("b")
	w.add("c", brokenYAML)
	w.add("d")
	w.upgrade.Spec.FailureBudget, w.upgrade.Spec.Approval = new(int32(1)), bulk.Automatic
	stopped := outcomes{"a": "Failed", "b": "Drafted", "c": "Failed", "d": "Waiting: failure budget of 1"}
	w.run(apply, stopped)
	stopped["d"] = "Waiting: failure budget"
	w.runIdle(apply, stopped)
	w.upgrade.Spec.FailureBudget = new(int32(2))
	w.run(apply, outcomes{"a": "Failed", "b": "Published", "c": "Failed", "d": "Published"})
}

func TestDecisions(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.add(name, edit{"web.yaml", "128Mi", "1" + map[string]string{"a": "Gi", "b": "Ti", "c": "Pi"}[name]})
	}
	groups := w.run(apply, outcomes{"a": "Conflicted", "b": "Conflicted", "c": "Conflicted"}).Conflicts
	if len(groups) != 1 || len(groups[0].Packages) != 3 {
		t.Fatalf("got the conflicts %+v, want one that all share", groups)
	}
	id, workspace := groups[0].ID, w.draft("a").Workspace

	w.upgrade.Spec.Decisions = []bulk.Decision{{ID: id, Keep: regraft.Upstream, Packages: []string{"a"}}, {ID: "mistyped", Keep: regraft.Local}}
	w.runIdle(approve, outcomes{"a": "Conflicted: apply first", "b": "Conflicted: " + id, "c": "Conflicted"})
	w.runIdle(plan, outcomes{"a": "Pending", "b": "Conflicted", "c": "Conflicted"})
	report := w.run(apply, outcomes{"a": "Drafted", "b": "Conflicted", "c": "Conflicted"})
	if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "mistyped") {
		t.Errorf("got the warnings %q", report.Warnings)
	}
	if w.wantText(w.draft("a"), "256Mi"); w.draft("a").Workspace != workspace {
		t.Error("the decision made another draft")
	}

	// One for some packages outranks one for all, also where it comes later.
	w.upgrade.Spec.Decisions[1].ID = id
	w.add("late", moreMemory)
	drafted := outcomes{"a": "Drafted", "b": "Drafted", "c": "Drafted", "late": "Drafted"}
	w.run(apply, drafted)
	w.runIdle(apply, drafted)
	w.upgrade.Spec.Decisions[0].Packages = []string{"a", "b"}
	w.run(approve, outcomes{"a": "Published", "b": "Held: apply first", "c": "Published", "late": "Published"})
	w.run(apply, nil)
	w.run(approve, outcomes{"a": "Published", "b": "Published", "c": "Published", "late": "Published"})
	for name, memory := range map[string]string{"a": "256Mi", "b": "256Mi", "c": "1Pi", "late": "512Mi"} {
		w.wantText(w.published(name), "web:2.0", memory)
	}
}

func TestPolicyAndStrategy(t *testing.T) {
	w := newWorld(t)
	w.add("a", moreMemory, moreReplicas)
	spec := &w.upgrade.Spec
	spec.OnConflict = "fail"
	w.runIdle(apply, outcomes{"a": "Failed: memory"})
	spec.OnConflict = "upstream"
	w.run(apply, outcomes{"a": "Drafted"})
	w.wantText(w.draft("a"), "256Mi", "replicas: 3")
	spec.OnConflict, spec.Strategy = "local", "replay"
	w.run(apply, outcomes{"a": "Drafted"})
	w.wantText(w.draft("a"), "512Mi", "replicas: 3", "web:2.0")
	spec.Strategy = "force-delete-replace"
	w.run(apply, outcomes{"a": "Drafted"})
	w.wantText(w.draft("a"), "256Mi", "replicas: 1")
}

func TestPreview(t *testing.T) {
	w := newWorld(t)
	w.add("a", moreMemory)
	for range 2 { // before apply, and after
		res := must(w.fleet().Preview(t.Context(), w.upgrade, "a"))
		if diff := res.Diff(); !strings.Contains(diff, "+          image: web:2.0") || strings.Contains(diff, "256Mi") || len(res.Conflicts) != 1 {
			t.Errorf("got %d conflicts and\n%s", len(res.Conflicts), diff)
		}
		w.run(apply, nil)
	}
	if _, err := w.fleet().Preview(t.Context(), w.upgrade, "b"); !errors.Is(err, regraft.ErrNotFound) {
		t.Errorf("a package that is no target: got %v", err)
	}
}
