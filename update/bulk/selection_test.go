package bulk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

func declaring(files map[string]string, annotation string) map[string]string {
	files["Kptfile"] += "    regraft/" + annotation + "\n"
	return files
}

func TestLatestPublishesEachStepOfADeclaredPath(t *testing.T) {
	w := newEmptyWorld(t)
	w.blueprints.Release("app", "v1", release("1.0", "128Mi"))
	w.blueprints.Release("app", "v2", release("2.0", "128Mi"))
	w.blueprints.Release("app", "v3", release("3.0", "128Mi"))
	w.blueprints.Release("app", "v4", declaring(release("4.0", "128Mi"), "previous-version: '>=2'\n    regraft/withdrawn-versions: '3'"))
	w.add("site")
	w.upgrade.Spec.TargetVersion = update.Latest
	fleet := bulk.New(w.store, w.engine)

	plan := must(fleet.Plan(t.Context(), w.upgrade))
	if warnings := fmt.Sprint(plan.Packages[0].Warnings); !strings.Contains(warnings, "v3 is withdrawn") || !strings.Contains(warnings, "on to app/v4") {
		t.Errorf("the plan warns of %s", warnings)
	}
	for _, want := range []string{"app/v2", "app/v4"} {
		must(fleet.Apply(t.Context(), w.upgrade))
		must(fleet.Apply(t.Context(), w.upgrade))
		report := must(fleet.Approve(t.Context(), w.upgrade))
		if published, _ := w.state("site"); published.Lock.Version != want || report.Counts.Published != 1 {
			t.Fatalf("got %s and %+v, want %s", published.Lock.Version, report.Packages, want)
		}
	}
}

func TestAPackageThatCannotBeComparedIsNotUpToDate(t *testing.T) {
	w := newEmptyWorld(t)
	w.blueprints.Branch("fork", w.blueprints.Release("app", "v1", release("1.0", "128Mi")).Commit)
	w.blueprints.Commit("fork", "app", release("1.0-fork", "128Mi"))
	w.blueprints.Release("app", "v2", release("2.0", "128Mi"))
	w.publish(w.clone("site", "fork"))
	w.upgrade.Spec.TargetVersion = update.Latest
	got := must(bulk.New(w.store, w.engine).Apply(t.Context(), w.upgrade)).Packages[0]
	if got.Status != bulk.Skipped || !strings.Contains(got.Reason, "cannot tell") {
		t.Errorf("got %+v", got)
	}
}
