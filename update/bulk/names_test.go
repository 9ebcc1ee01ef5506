package bulk_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft/update/bulk"
)

func TestGlobsAndNearMatches(t *testing.T) {
	w := newWorld(t)
	w.inDirectory(map[string]edit{"eu/paris": moreReplicas, "eu/lab/bench": moreReplicas, "us/ohio": moreReplicas})
	w.upgrade.Spec.TargetPackages = bulk.Targets{List: []string{"eu/*", "us/oh?o", "us/ohoi", "*", "eu/["}}
	w.upgrade.Spec.Waves = []bulk.Wave{{Name: "canary", Packages: []string{"*/paris", "ue/*"}}}
	report := w.run(plan, outcomes{
		"eu/paris": "Pending", "us/ohio": "Pending",
		"us/ohoi": "Failed: nearest names are us/ohio", "*": "Failed: does not cross", "eu/[": "Failed: malformed",
	})
	if got := report.Waves[0].Packages; len(got) != 1 || got[0] != "eu/paris" {
		t.Errorf("the canary is %q", got)
	}
	if got := report.Warnings; len(got) != 1 || !containsAll(got[0], `"ue/*"`, "eu/paris") {
		t.Errorf("got the warnings %q", got)
	}
}

func TestAFunctionThatNoPackageHas(t *testing.T) {
	w := newWorld(t)
	w.inDirectory(map[string]edit{"a": {"Kptfile", "upstream:", "pipeline:\n  mutators:\n  - image: gcr.io/kpt-fn/set-labels:v0.2.0\nupstream:"}})
	w.upgrade.Spec.TargetVersion = ""
	for image, want := range map[string]string{"set-lables": "nearest names are set-labels", "set-labels": ""} {
		w.upgrade.Spec.TargetFunction = &bulk.FunctionVersion{Image: image, Version: "v0.2.0"}
		got := strings.Join(w.run(plan, outcomes{"a": "UpToDate"}).Warnings, "\n")
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got the warnings %q", image, got)
		}
	}
}
