package bulk_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/check"
)

func TestAFindingHoldsPackagesUntilItIsAccepted(t *testing.T) {
	w := newEmptyWorld(t, update.WithChecker(must(check.New(check.Options{}))))
	v1 := release("1.0", "128Mi")
	v1["flags.yaml"] = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: flags\n"
	w.blueprints.Release("app", "v1", v1)
	w.blueprints.Release("app", "v2", release("2.0", "128Mi"))
	pod := edit{"pod.yaml", "", "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: a, envFrom: [{configMapRef: {name: flags}}]}]}\n"}
	w.add("berlin", pod)
	w.add("lima", pod)
	w.add("plain")

	groups := w.runIdle(plan, nil).Findings
	if len(groups) != 1 || strings.Join(groups[0].Packages, " ") != "berlin lima" {
		t.Fatalf("got the findings %+v", groups)
	}
	id := groups[0].ID
	w.run(apply, outcomes{"berlin": "Drafted", "lima": "Drafted", "plain": "Drafted"})

	w.upgrade.Spec.OnFinding = "hold"
	w.run(apply, outcomes{"berlin": "Held: " + id, "lima": "Held: " + id, "plain": "Drafted"})
	w.wantNoDraft("berlin")

	w.upgrade.Spec.AcceptFindings = []string{id}
	w.run(apply, outcomes{"berlin": "Drafted", "lima": "Drafted", "plain": "Drafted"})
}

func TestOnFindingNeedsAChecker(t *testing.T) {
	w := newWorld(t)
	w.add("a")
	w.upgrade.Spec.OnFinding = "hold"
	w.runIdle(apply, outcomes{"a": "Failed: WithChecker"})
}
