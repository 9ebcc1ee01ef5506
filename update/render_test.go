package update_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/update"
)

const packageContext = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kptfile.kpt.dev\n" + localConfig + "data:\n  name: example\n"

// withSetNamespace gives a release a pipeline that takes the namespace from the package context.
func withSetNamespace(f files) files {
	return f.with("package-context.yaml", "", packageContext).
		with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-namespace:v0.4.1\n      configPath: package-context.yaml\n")
}

func withReplicasSetter(f files, setter, value string) files {
	return f.with("app.yaml", "replicas: 1", "replicas: 1 # kpt-set: ${"+setter+"}").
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
	v1 := withReplicasSetter(webV1, "replicas", `"1"`)
	b := newBlueprints(t, v1, v1.with("app.yaml", "replicas: 1 # kpt-set: ${replicas}", "replicas: 2"), v1.with("app.yaml", "replicas: 1", "replicas: 2")).rendering()
	rev := b.withInput(b.clone("v1"), "setters.yaml", `"1"`, `"5"`)
	wantConflicts(t, b.update(rev, "v2").Conflicts, "spec.replicas: 5 against 2")
	stillSet := b.update(rev, "v3")
	wantConflicts(t, stillSet.Conflicts)
	wantFile(t, stillSet.Package, "app.yaml", "replicas: 5")
}

func TestNewSetterOnAnEditedField(t *testing.T) {
	v2 := withReplicasSetter(webV2, "replica-count", `"1"`)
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

// withSetters gives a release the setters project and bucket, which name a bucket and the sink that refers to it.
func withSetters(f files) files {
	return f.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: apply-setters:v0.2\n      configPath: setters.yaml\n").
		with("setters.yaml", "", settersFile("  project: example\n  bucket: audit\n")).
		with("logs.yaml", "", "apiVersion: example.com/v1\nkind: Bucket\nmetadata:\n  name: audit # kpt-set: ${bucket}\n---\n"+
			"apiVersion: example.com/v1\nkind: Sink\nmetadata:\n  name: sink\nspec:\n  to: example/audit # kpt-set: ${project}/${bucket}\n")
}

func (b blueprints) acme() update.Revision {
	return b.withInput(b.withInput(b.clone("v1"), "setters.yaml", "project: example", "project: acme"), "setters.yaml", "bucket: audit", "bucket: vault")
}

func TestRenamedSetterKeepsItsValue(t *testing.T) {
	v1 := withSetters(webV1)
	v2 := v1.with("setters.yaml", "project: example", "home: other\n  zone: placeholder").with("logs.yaml", "${project}", "${home}").
		with("logs.yaml", "", "  zone: placeholder # kpt-set: ${zone}\n")
	b := newBlueprints(t, v1, v2).rendering()
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		res := must(b.Update(ctx, b.acme(), regraft.Ref{Version: "v2"}, strategy, update.OnConflict(merge.Fail)))
		wantFile(t, res.Package, "setters.yaml", "home: acme", "!project")
		wantFile(t, res.Package, "logs.yaml", "to: acme/vault")
		wantText(t, fmt.Sprint(res.Warnings), `"zone" is new`, "logs.yaml: spec.zone", `!"home" is new`)
		wantReproducible(t, res)
	})
}

func TestSettersAreCarriedWithoutARenderer(t *testing.T) {
	v1 := withSetters(webV1)
	v2 := v1.with("setters.yaml", "project: example", "home: example").with("logs.yaml", "${project}", "${home}")
	v3 := v1.with("setters.yaml", "  bucket: audit\n", "").with("logs.yaml", " # kpt-set: ${bucket}", "").with("logs.yaml", "/${bucket}", "/audit")
	plain := newBlueprints(t, v1, v2, v3)
	b := plain.rendering()
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		for _, policy := range []merge.Policy{nil, merge.Fail, merge.TakeUpstream} {
			res := must(plain.Update(ctx, update.Revision{Content: b.acme().Content}, regraft.Ref{Version: "v2"}, strategy, update.OnConflict(policy)))
			wantConflicts(t, res.Conflicts)
			wantFile(t, res.Package, "setters.yaml", "home: acme", "!project")
			wantFile(t, must(b.Render(ctx, revisionOf(res))).Package, "logs.yaml", "to: acme/vault")
			wantReproducible(t, res)
		}
		removed := must(plain.Update(ctx, update.Revision{Content: b.acme().Content}, regraft.Ref{Version: "v3"}, strategy, update.OnConflict(merge.TakeUpstream)))
		wantConflicts(t, removed.Conflicts, "data.bucket")
		wantFile(t, removed.Package, "setters.yaml", "!bucket")
	})
}

func TestLostInputIsOneConflict(t *testing.T) {
	v1 := withSetters(webV1)
	v2 := v1.with("setters.yaml", "  bucket: audit\n", "").with("logs.yaml", " # kpt-set: ${bucket}", "").with("logs.yaml", "/${bucket}", "/audit")
	b := newBlueprints(t, v1, v2, v2.with("app.yaml", "web:1.0", "web:3.0")).rendering()
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		res := must(b.Update(ctx, b.acme(), regraft.Ref{Version: "v2"}, strategy))
		wantConflicts(t, res.Conflicts, "Sink sink: spec.to: acme/vault against")
		wantEqual(t, "conflict", fmt.Sprint(res.Conflicts[0].Kind, " ", res.Conflicts[0].Input), "input-lost bucket")
		id := res.Conflicts[0].ID

		for _, rev := range []update.Revision{revisionOf(res), revisionOf(must(b.Render(ctx, revisionOf(res)))), revisionOf(b.update(revisionOf(res), "v3"))} {
			wantFile(t, rev.Content, "logs.yaml", "name: vault", "to: acme/vault")
			wantConflicts(t, must(b.Conflicts(ctx, rev)), "spec.to: acme/audit")
			settled := must(b.settle(rev, id, regraft.Upstream))
			wantFile(t, settled.Package, "logs.yaml", "name: audit", "to: acme/audit")
			wantFile(t, settled.Package, "setters.yaml", "!bucket")
			wantFile(t, settled.Package, "Kptfile", "!regraft/")
			wantReproducible(t, settled)
		}
	})
}

func TestNamespaceDoesNotFallBackInSilence(t *testing.T) {
	fenced := webV1.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-namespace:v0.4.1\n      configMap: {namespace: fenced}\n")
	b := newBlueprints(t, fenced, webV1).rendering()
	res := b.update(b.clone("v1"), "v2")
	wantConflicts(t, res.Conflicts, "metadata.namespace: fenced against")
	wantFile(t, res.Package, "settings.yaml", "namespace: fenced")
}

func TestValueWithoutItsSetterCommentIsAnEdit(t *testing.T) {
	v1 := withSetters(webV1)
	b := newBlueprints(t, v1, v1.with("app.yaml", "web:1.0", "web:2.0")).rendering()
	res := b.update(edit(b.acme(), "logs.yaml", " # kpt-set: ${project}/${bucket}", ""), "v2")
	wantConflicts(t, res.Conflicts)
	wantFile(t, res.Package, "logs.yaml", "to: acme/vault\n")
}

func TestOwnResourceFollowsTheNamespace(t *testing.T) {
	in := func(namespace string) files {
		return webV1.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: set-namespace:v0.4.1\n      configMap: {namespace: "+namespace+"}\n")
	}
	b := newBlueprints(t, in("old"), in("new")).rendering()
	own := func(name, namespace string) string {
		return strings.Replace(configMap(name, "a: b"), "example", namespace, 1)
	}
	res := b.update(edit(edit(b.clone("v1"), "follows.yaml", "", own("follows", "old")), "apart.yaml", "", own("apart", "example")), "v2")
	wantFile(t, res.Package, "follows.yaml", "namespace: new")
	wantConflicts(t, res.Conflicts, "apart.yaml metadata.namespace: example against new")
}

func TestEditedListOfASetterStaysWhole(t *testing.T) {
	v1 := webV1.with("Kptfile", "", "pipeline:\n  mutators:\n    - image: apply-setters:v0.2\n      configMap: {zones: '[c, d, e]'}\n").
		with("settings.yaml", "", "zones: # kpt-set: ${zones}\n- a\n- b\n")
	b := newBlueprints(t, v1, v1.with("app.yaml", "web:1.0", "web:2.0")).rendering()
	for _, list := range []string{"- c\n- d\n- e\n- mine\n", "- mine\n- c\n", "- e\n- d\n- c\n"} {
		res := b.update(edit(b.clone("v1"), "settings.yaml", "- c\n- d\n- e\n", list), "v2")
		wantConflicts(t, res.Conflicts, "settings.yaml zones")
		wantFile(t, res.Package, "settings.yaml", "${zones}\n"+list)
	}
}

func TestChangesNameTheirCause(t *testing.T) {
	v1 := withSetters(webV1)
	v2 := v1.with("app.yaml", "web:1.0", "web:2.0").with("logs.yaml", "${project}/${bucket}", "${project}/logs/${bucket}").
		with("logs.yaml", "", "---\napiVersion: example.com/v1\nkind: Api\nmetadata:\n  name: example-api # kpt-set: ${project}-api\n")
	b := newBlueprints(t, v1, v2).rendering()
	settings := must(guardrail.Parse("guardrails.yaml", "apiVersion: regraft/v1\nkind: Guardrails\nmutators: [{image: 'set-annotations:v0.1.4', configMap: {owner: platform}, selectors: [{kind: Bucket}]}]"))
	var got []string
	for _, c := range b.update(b.acme(), "v2", update.WithGuardrails(guardrail.New(renderer, settings))).Changes {
		got = append(got, fmt.Sprintf("%s %s: %s %s; base %.13s, result %.15s", c.Resource, c.Path, c.Cause, c.Input, c.Base, c.Result))
	}
	wantEqual(t, "changes", got, []string{
		"Deployment example/web spec.template.spec.containers[name=web].image: upstream ; base web:1.0, result web:2.0",
		"Bucket vault metadata.annotations: mandated owner; base (absent), result owner: platform",
		"Sink sink spec.to: function project, bucket; base example/audit, result acme/logs/vault",
		"Api acme-api : upstream ; base (absent), result apiVersion: exa",
	})
}

func TestRenderKeepsAnOpenConflictAndLocalsLayout(t *testing.T) {
	v1 := withSetters(webV1)
	b := newBlueprints(t, v1, v1.with("app.yaml", "web:1.0", "web:2.0")).rendering()
	rev := edit(edit(b.acme(), "logs.yaml", "to: acme/vault", "to: elsewhere"), "logs.yaml", "name: vault", `name: "vault"`)
	res := b.update(rev, "v2")
	wantFile(t, res.Package, "logs.yaml", `name: "vault"`)
	rendered := must(b.Render(ctx, revisionOf(res)))
	wantEqual(t, "files", rendered.Package.Map(), res.Package.Map())
	wantConflicts(t, rendered.Earlier, "elsewhere against acme/vault")
	wantFile(t, must(b.Render(ctx, rev)).Package, "logs.yaml", "to: acme/vault")
}

func TestRecordWithFieldsOpens(t *testing.T) {
	v1 := withSetters(webV1)
	v2 := v1.with("setters.yaml", "  bucket: audit\n", "").with("logs.yaml", " # kpt-set: ${bucket}", "").with("logs.yaml", "/${bucket}", "/audit")
	b := newBlueprints(t, v1, v2).rendering()
	stored := strings.ReplaceAll(string(must(os.ReadFile("testdata/Kptfile-v1-fields"))), "REPO", b.Dir)
	content := v2.without("Kptfile").with("Kptfile", "", stored).with("setters.yaml", "example", "acme\n  bucket: vault").
		with("logs.yaml", "metadata:\n  name: audit", "metadata: # kpt-merge: /audit\n  name: vault").with("logs.yaml", "example/audit", "acme/vault")
	rev := update.Revision{Content: must(regraft.FromMap(content))}
	open := must(b.Conflicts(ctx, rev))
	wantConflicts(t, open, "spec.to: acme/vault against")
	settled := must(b.settle(rev, open[0].ID, regraft.Upstream)).Package
	wantFile(t, settled, "logs.yaml", "name: audit", "to: acme/audit")
	wantFile(t, settled, "setters.yaml", "!bucket")
}
