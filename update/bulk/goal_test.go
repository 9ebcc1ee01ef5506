package bulk_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

func labelled(key, value string) *bulk.LabelSelector {
	return &bulk.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func TestIntendedVersions(t *testing.T) {
	w := newWorld(t)
	w.add("eu/prod", label("env", "prod"))
	w.add("eu/staging")
	w.add("other")
	w.upgrade.Spec.Approval, w.upgrade.Spec.TargetVersion = bulk.Automatic, ""
	w.upgrade.Spec.Versions = []bulk.IntendedVersion{
		{Selector: labelled("env", "prod"), Version: "v2"},
		{Packages: []string{"eu/*", "us/*"}, Version: "latest"},
	}
	report := w.run(apply, outcomes{"eu/prod": "Published", "eu/staging": "Published", "other": "Skipped: no intended version"})
	if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], `spec.versions[1] names "us/*"`) {
		t.Errorf("got the warnings %q", report.Warnings)
	}
	w.wantText(w.published("eu/prod"), "web:2.0")
	w.wantText(w.published("eu/staging"), "web:3.0")

	w.blueprints.Release("app", "v4", release("4.0", "256Mi"))
	w.upgrade.Spec.TargetVersion = "v1"
	w.run(apply, outcomes{"eu/prod": "Published", "eu/staging": "Published", "other": "UpToDate"})
	w.wantText(w.published("eu/prod"), "web:2.0")
	w.wantText(w.published("eu/staging"), "web:4.0")

	w.move(w.beginDraft("eu/prod", "relabel", edit{"Kptfile", "env: prod", "env: test"}), regraft.Published)
	w.run(apply, nil)
	w.wantText(w.published("eu/prod"), "web:4.0")
}

func TestAMistypedNameInVersionsMovesNothing(t *testing.T) {
	w := newWorld(t)
	w.add("prod")
	w.upgrade.Spec.Versions = []bulk.IntendedVersion{{Packages: []string{"prdo"}, Version: "v1"}}
	for _, take := range []step{plan, apply, approve} {
		_, err := take(w.fleet(), t.Context(), w.upgrade)
		if !errors.Is(err, regraft.ErrNotFound) || !containsAll(err.Error(), "spec.versions[0]", `"prdo"`, "nearest names are prod") {
			t.Errorf("got %v", err)
		}
	}
	w.wantNoDraft("prod")
	w.run(undo, nil)
}

func TestASelectorOfVersionsThatMatchesNoTarget(t *testing.T) {
	w := newWorld(t)
	w.add("site", label("env", "production"))
	w.upgrade.Spec.Versions = []bulk.IntendedVersion{
		{Selector: labelled("env", "production"), Version: "v1"},
		{Selector: labelled("env", "prod"), Version: "v1"},
	}
	if got := w.run(plan, nil).Warnings; len(got) != 1 || !strings.Contains(got[0], "spec.versions[1] matches no target") {
		t.Errorf("got the warnings %q", got)
	}
}

func TestLabelsOfAReleaseChooseNoVersion(t *testing.T) {
	w, files := newWorld(t), release("4.0", "256Mi")
	files["Kptfile"] = strings.Replace(blueprintKptfile, "  annotations:", "  labels: {tier: new}\n  annotations:", 1)
	w.blueprints.Release("app", "v4", files)
	w.add("site")
	w.upgrade.Spec.Approval, w.upgrade.Spec.TargetVersion = bulk.Automatic, "v4"
	w.upgrade.Spec.Versions = []bulk.IntendedVersion{{Selector: labelled("tier", "new"), Version: "v1"}}
	w.run(apply, outcomes{"site": "Published"})
	w.runIdle(apply, outcomes{"site": "Published"})
}

func TestRelabellingOnTheMainBranchMovesAPackage(t *testing.T) {
	f := newForge(t, map[string][]edit{"site": {label("env", "prod")}})
	f.upgrade.Spec.Approval = bulk.Automatic
	f.upgrade.Spec.Versions = []bulk.IntendedVersion{{Selector: labelled("env", "test"), Version: "v3"}}
	f.run(apply, outcomes{"site": "Published"})
	f.commit("main", "site", edit{"Kptfile", "env: prod", "env: test"})
	f.run(apply, outcomes{"site": "Published"})
	f.runIdle(apply, outcomes{"site": "Published"})
	f.wantOn("main", "site", "web:3.0")
}

func TestRolloutFieldsAreValidated(t *testing.T) {
	spec := bulk.Spec{
		TargetPackages: bulk.Targets{List: []string{"a"}, Descendants: true},
		TargetFunction: &bulk.FunctionVersion{Image: "f", Version: "v1"},
		Versions:       []bulk.IntendedVersion{{}},
		Waves:          []bulk.Wave{{Name: "a", Percent: 1, Soak: "2d", Gates: []bulk.ConditionGate{{APIVersion: "../x", Status: "yes"}}}},
	}
	if err := spec.Validate(); err == nil || !containsAll(err.Error(), "descendants goes with", "exactly one of targetVersion", "versions[0] needs",
		"versions[0].version", `soak: "2d"`, "gates[0] needs", "gates[0].apiVersion", "gates[0].status") {
		t.Errorf("got %v", err)
	}
}

// Europe stays on v1 while the other regions follow the newest release.
func ExampleIntendedVersion() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "regraft"))
	defer os.RemoveAll(dir)
	fleet := bulk.New(clusterVariants(ctx, dir, "eu-1", "us-1"), update.New(gitrepo.NewSource()))
	report := must(fleet.Plan(ctx, bulk.Upgrade{Name: "app", Spec: bulk.Spec{
		TargetPackages: bulk.Targets{ParentPackage: "app"},
		Versions:       []bulk.IntendedVersion{{Packages: []string{"eu-*"}, Version: "v1"}},
		TargetVersion:  "latest",
	}}))
	for _, group := range report.Versions {
		fmt.Println(group.Packages, group.To.Version)
	}
	// Output:
	// [eu-1] app/v1
	// [us-1] app/v2
}
