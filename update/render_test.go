package update_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/update"
)

const packageContext = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kptfile.kpt.dev\n" + localConfig + "data:\n  name: example\n"

// withSetNamespace gives a release a pipeline that takes the namespace from the package context.
func withSetNamespace(f files) files {
	return f.with("package-context.yaml", "", packageContext).
		with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-namespace:v0.4.1\n      configPath: package-context.yaml\n")
}

func withSetter(f files, marked, setter, value string) files {
	return f.with("app.yaml", marked, marked+" # kpt-set: ${"+setter+"}").
		with("setters.yaml", "", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: setters\n"+localConfig+"data:\n  "+setter+": "+value+"\n").
		with("Kptfile", "", "pipeline:\n  mutators:\n    - image: apply-setters:v0.2\n      configPath: setters.yaml\n")
}

// withInput changes an input, and renders.
func (b blueprints) withInput(rev update.Revision, path, old, text string) update.Revision {
	return revisionOf(must(b.Edit(ctx, rev, edit(rev, path, old, text).Content)))
}

func (b blueprints) shop(version string) update.Revision {
	return b.withInput(b.clone(version), "package-context.yaml", "name: example", "name: shop")
}

func TestDerivedValuesAreNoEdits(t *testing.T) {
	v2 := withSetNamespace(webV2).without("settings.yaml").with("app.yaml", "namespace: example", "namespace: default")
	b := newBlueprints(t, withSetNamespace(webV1), v2).rendering()
	rev := b.shop("v1")
	for _, name := range []string{"merge", "replay"} {
		for _, rev := range []update.Revision{rev, {Content: rev.Content}} {
			res := must(b.Update(ctx, rev, regraft.Ref{Version: "v2"}, must(update.StrategyNamed(name))))
			wantConflicts(t, res.Conflicts)
			wantEqual(t, name, must(krm.Unmark(res.Package)).Map(), must(krm.Unmark(b.shop("v2").Content)).Map())
			wantReproducible(t, res)
		}
	}
	wantConflicts(t, b.update(rev, "v2", update.WithRenderer(nil)).Conflicts, "shop against default", "settings.yaml")
	wantConflicts(t, b.update(edit(rev, "settings.yaml", "info", "debug"), "v2").Conflicts, "settings.yaml")
}

func TestDerivedValuesDoNotStopFastForward(t *testing.T) {
	labelled := func(f files) files {
		return f.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-labels:v0.2\n      configMap: {tier: web}\n")
	}
	b := newBlueprints(t, labelled(webV1), labelled(webV2)).rendering()
	res := must(b.Update(ctx, b.clone("v1"), regraft.Ref{Version: "v2"}, update.FastForward()))
	wantFile(t, res.Package, "app.yaml", "tier: web", "web:2.0")
}

func TestDerivedValueThatTheNewRenderLeavesAloneConflicts(t *testing.T) {
	v1 := withSetter(webV1, "replicas: 1", "replicas", `"1"`)
	b := newBlueprints(t, v1, v1.with("app.yaml", "replicas: 1 # kpt-set: ${replicas}", "replicas: 2"), v1.with("app.yaml", "replicas: 1", "replicas: 2")).rendering()
	rev := b.withInput(b.clone("v1"), "setters.yaml", `"1"`, `"5"`)
	wantConflicts(t, b.update(rev, "v2").Conflicts, "spec.replicas: 5 against 2")
	stillSet := b.update(rev, "v3")
	wantConflicts(t, stillSet.Conflicts)
	wantFile(t, stillSet.Package, "app.yaml", "replicas: 5")
}

func TestNewSetterOnAnEditedField(t *testing.T) {
	v2 := withSetter(webV2, "replicas: 1", "replica-count", `"1"`)
	b := newBlueprints(t, webV1, v2, v2.with("app.yaml", "web:2.0", "web:3.0")).rendering()
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		res := must(b.Update(ctx, edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4"), regraft.Ref{Version: "v2"}, strategy))
		wantFile(t, res.Package, "app.yaml", "replicas: 4", "web:2.0")
		wantConflicts(t, res.Conflicts, "spec.replicas: 4 against 1")
		conflict, rev := res.Conflicts[0], revisionOf(res)
		wantText(t, fmt.Sprint(conflict.Kind, conflict.Step, conflict.Input), "overwritten", "apply-setters", "replica-count")
		wantConflicts(t, must(b.Conflicts(ctx, rev)), "4 against 1")
		wantReproducible(t, res)

		next := must(b.Update(ctx, rev, regraft.Ref{Version: "v3"}, strategy))
		wantFile(t, next.Package, "app.yaml", "replicas: 4", "web:3.0")
		wantConflicts(t, append(next.Conflicts, next.Earlier...), "4 against 1")

		wantFile(t, must(b.settle(rev, conflict.ID, regraft.Upstream)).Package, "app.yaml", "replicas: 1")
		wantConflicts(t, must(b.Conflicts(ctx, edit(rev, "setters.yaml", `"1"`, `"4"`))))
	})
}

func TestFunctionThatCannotRunStopsTheUpdate(t *testing.T) {
	b := newBlueprints(t, webV1, webV2.with("Kptfile", "", "pipeline:\n  validators:\n    - image: example.com/check:v1\n"))
	err := failure(b.rendering().Update(ctx, b.clone("v1"), regraft.Ref{Version: "v2"}, nil))
	if _, ok := errors.AsType[*regraft.FunctionError](err); !ok {
		t.Errorf("got %v, want a FunctionError", err)
	}
	wantError(t, err, regraft.ErrFunctionUnavailable, "example.com/check:v1")
	wantEqual(t, "an update that brings nothing", b.rendering().update(b.clone("v2"), "v2").Outcome(), update.Unchanged)
}

func TestMandatedMutatorHasTheLastWord(t *testing.T) {
	b := newBlueprints(t, webV1, webV2.with("policy.yaml", "", networkPolicy))
	settings := must(guardrail.Parse("guardrails.yaml", "apiVersion: regraft/v1\nkind: Guardrails\nmutators: [{image: 'set-namespace:v0.4.1', configMap: {namespace: fenced}}]"))
	b = b.rendering(update.WithGuardrails(guardrail.New(renderer, settings)))
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		res := must(b.Update(ctx, edit(b.clone("v1"), "app.yaml", "namespace: fenced", "namespace: free"), regraft.Ref{Version: "v2"}, strategy))
		wantFile(t, res.Package, "policy.yaml", "namespace: fenced")
		wantFile(t, res.Package, "app.yaml", "namespace: fenced")
		wantConflicts(t, res.Conflicts, "free against fenced")
		wantEqual(t, "outcome", res.Outcome(), update.Updated)
		wantReproducible(t, res)
	})
}
