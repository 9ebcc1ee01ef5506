package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/update"
)

func at(kind, name string, path regraft.FieldPath) regraft.Location {
	return regraft.Location{Resource: regraft.ResourceID{Kind: kind, Name: name}, Path: path}
}

const (
	imagePath  = "spec.template.spec.containers[name=web].image"
	memoryPath = "spec.template.spec.containers[name=web].resources.limits.memory"
)

// variety has setters, an anchor, a List, a Secret, a generated resource and files that hold no resource.
var variety = files{
	"Kptfile": kptfile("web") + `pipeline:
  mutators:
  - image: apply-setters:v0.2
    configMap:
      env: dev
  - name: generate
    image: starlark:v0.5
    configMap:
      source: |
        ctx.resource_list["items"].append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "made"}, "data": {"by": "script"}})
`,
	"app.yaml":    webV1["app.yaml"] + "          env:\n            - name: A\n              value: a\n            - name: B\n              value: b\n",
	"maps.yaml":   configMap("first", "host: dev.test # kpt-set: ${env}.test") + "---\n# The second.\n" + configMap("second", "a: &v one\n  b: *v") + "---\n" + configMap("third", "c: three"),
	"list.yaml":   "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Service\n  metadata:\n    name: one\n  spec:\n    type: NodePort\n- apiVersion: v1\n  kind: Service\n  metadata:\n    name: two\n",
	"secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: hunter2\n",
	"values.yaml": "size: small\n", "notes.txt": "one\n\ntwo\n",
}

func TestEachKindOfOverrideIsListedAndReverted(t *testing.T) {
	b := newBlueprints(t, variety).rendering()
	base := b.clone("v1")
	content := files(base.Content.Map())
	docs := strings.SplitAfter(content["maps.yaml"], "---\n")
	var generated string
	for name, text := range content {
		if name != "Kptfile" && strings.Contains(text, "by: script") {
			generated = name
		}
	}
	items := strings.Split(content["list.yaml"], "- apiVersion")
	const itemA, itemB = "            - name: A\n              value: a\n", "            - name: B\n              value: b\n"
	for want, edited := range map[string]files{
		"first data.host: dev.test -> mine":               content.with("maps.yaml", "dev.test # kpt-set: ${env}.test", "mine"),
		"second data.a: one -> uno":                       content.with("maps.yaml", "&v one", "&v uno"),
		"second : removed":                                content.with("maps.yaml", docs[1], ""),
		"third : moved":                                   content.with("maps.yaml", "---\n"+docs[2], "").with("third.yaml", "", docs[2]),
		"one spec.type: NodePort -> LoadBalancer":         content.with("list.yaml", "NodePort", "LoadBalancer"),
		"one : removed":                                   content.with("list.yaml", "- apiVersion"+items[1], ""),
		"login stringData.password: (secret) -> (secret)": content.with("secret.yaml", "hunter2", "swordfish"),
		"made data.by: script -> hand":                    content.with(generated, "by: script", "by: hand"),
		"deny : added":                                    content.with("policy.yaml", "", networkPolicy),
		"web spec.paused: (absent) -> true":               content.with("app.yaml", "  replicas: 1\n", "  replicas: 1\n  paused: true\n"),
		"web spec.template.spec.containers[name=web].env[name=A]: name: A":       content.with("app.yaml", itemA, ""),
		"web spec.template.spec.containers[name=web].env: - name: A":             content.with("app.yaml", itemA+itemB, itemB+itemA),
		"web spec.template.spec.containers[name=web].resources: limits:\n  memo": content.with("app.yaml", "          resources:\n            limits:\n              memory: 128Mi\n", ""),
		" size: small -> big":       content.with("values.yaml", "small", "big"),
		" : two -> deux":            content.with("notes.txt", "two", "deux"),
		" : one\n\ntwo -> (absent)": content.without("notes.txt"),
	} {
		t.Run(want, func(t *testing.T) {
			rev := update.Revision{Content: must(regraft.FromMap(edited)), Tasks: base.Tasks}
			found := must(b.Overrides(ctx, rev, regraft.Ref{})).Overrides
			if got := describeOverrides(found); len(got) != 1 || !strings.HasPrefix(got[0], want) {
				t.Fatalf("got the overrides %q", got)
			}
			res := must(b.Revert(ctx, rev, found[0].Location))
			wantEqual(t, "the reverted package", res.Package.Map(), base.Content.Map())
			wantReproducible(t, res)
		})
	}
}

func TestWhatIsNoOverride(t *testing.T) {
	b := newBlueprints(t, variety)
	unrendered := b.clone("v1")
	b = b.rendering()
	rev := edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas:   1 # enough")
	rev = edit(rev, "inventory.yaml", "", "apiVersion: kpt.dev/v1alpha1\nkind: ResourceGroup\nmetadata:\n  name: inventory\n")
	for _, rev := range []update.Revision{unrendered, rev} {
		wantEqual(t, "the overrides", describeOverrides(must(b.Overrides(ctx, rev, regraft.Ref{})).Overrides), nil)
	}
}

func TestRevertKeepsAnUnrenderedPackageSo(t *testing.T) {
	b := newBlueprints(t, withSetNamespace(webV1))
	base := edit(b.clone("v1"), "package-context.yaml", "name: example", "name: shop")
	res := must(b.rendering().Revert(ctx, remove(base, "app.yaml"), at("deployment", "web", "")))
	wantEqual(t, "the package", res.Package.Map(), base.Content.Map())
}

func TestRevertRefuses(t *testing.T) {
	b := newBlueprints(t, variety).rendering()
	rev := edit(b.clone("v1"), "app.yaml", "value: b\n", "value: b\n            - name: C\n              value: c\n")
	revert := func(place regraft.Location) error { return failure(b.Revert(ctx, rev, place)) }
	wantError(t, revert(at("ConfigMap", "first", "data.host")), update.ErrDerived, "apply-setters", "input env")
	wantError(t, revert(at("ConfigMap", "made", "")), update.ErrDerived, "generate")
	wantError(t, revert(at("Deployment", "wbe", "")), regraft.ErrNotFound, "nearest are Deployment/web")
	wantError(t, revert(at("Deployment", "web", "image")), regraft.ErrNotFound, imagePath)
	wantError(t, revert(at("Deployment", "web", "spec.template.spec.containers[name=web].env[name=C].value")), nil, "added as a whole")
	rev = edit(rev, "other.yaml", "", strings.Replace(configMap("third", "d: four"), "example", "other", 1))
	wantError(t, revert(at("ConfigMap", "third", "")), nil, "ConfigMap/example/third in maps.yaml", "ConfigMap/other/third in other.yaml")
	rev = edit(rev, "Kptfile", "starlark:v0.5", "example.test/unknown:v1")
	wantError(t, revert(at("Deployment", "web", "")), regraft.ErrFunctionUnavailable)
}

func TestConflictsAreForetoldAtTheirOverrides(t *testing.T) {
	v1 := variety.with("app.yaml", "              value: a\n", "")
	v2 := v1.with("app.yaml", "name: A\n", "name: A\n              value: a\n").with("notes.txt", "one", "uno").with("notes.txt", "two", "dos").
		with("maps.yaml", " # kpt-set: ${env}.test", "").with("list.yaml", "NodePort", "ClusterIP")
	b := newBlueprints(t, v1, v2).rendering()
	rev := revisionOf(must(b.Render(ctx, edit(b.clone("v1"), "Kptfile", "env: dev", "env: prod"))))
	rev = edit(rev, "app.yaml", "name: A\n", "name: A\n              valueFrom: {fieldRef: {fieldPath: metadata.name}}\n")
	rev = edit(edit(edit(rev, "notes.txt", "one", "uno"), "notes.txt", "two", "deux"), "list.yaml", "NodePort", "LoadBalancer")
	rev = edit(rev, "app.yaml", "replicas: 1", "replicas: 2")
	var got []string
	for _, o := range must(b.Overrides(ctx, rev, regraft.Ref{})).Overrides {
		got = append(got, fmt.Sprint(o.Local, " ", o.Redundant, " ", o.WillConflict))
	}
	wantEqual(t, "value, redundant and conflicting", got, []string{
		"prod false true", "2 false false", "metadata.name false true", "LoadBalancer false true", "uno true false", "deux false true",
	})
}

func TestAnUpdateThatWouldFailIsNotCalledClean(t *testing.T) {
	b := newBlueprints(t, webV1, webV2.with("Kptfile", "", "pipeline:\n  mutators:\n  - image: example.test/unknown:v1\n")).rendering()
	found := must(b.Overrides(ctx, edit(b.clone("v1"), "app.yaml", "128Mi", "1Gi"), regraft.Ref{}))
	wantText(t, found.CannotTell, "v2 would fail", "unknown")
	wantEqual(t, "the number of overrides", len(found.Overrides), 1)

	b.Release("web", "v3", webV2.with("Kptfile", "", mandatedValidator))
	found = must(b.Overrides(ctx, edit(b.clone("v1"), "app.yaml", "128Mi", "1Gi"), regraft.Ref{}))
	wantText(t, strings.Join(found.Warnings, ""), "v3 would fail", "NetworkPolicy")
	wantEqual(t, "whether the override will conflict", found.Overrides[0].WillConflict, true)
}

func TestExplainFollowsAChainOfBlueprints(t *testing.T) {
	b := newBlueprints(t, webV1.with("app.yaml", "web:1.0", "web:1.0 # kpt-set: web:${tag}").
		with("Kptfile", "", "pipeline:\n  mutators:\n  - image: apply-setters:v0.2\n    configMap: {tag: '1.0'}\n"))
	b.Release("team", "v7", edit(b.clone("v1"), "app.yaml", "128Mi", "1Gi").Content.Map())
	settings := must(guardrail.Parse("guardrails.yaml",
		"apiVersion: regraft/v1\nkind: Guardrails\nmutators:\n- name: owner\n  image: set-labels:v0.2\n  configMap: {owner: platform}\n"))
	b = b.rendering(update.WithGuardrails(guardrail.New(renderer, settings)))
	rev := edit(revisionOf(must(b.Clone(ctx, b.ref("team", "v7"), "shop"))), "app.yaml", "  replicas: 1\n", "")
	got := map[regraft.FieldPath]string{}
	for _, field := range must(b.Explain(ctx, rev, at("Deployment", "web", ""))).Fields {
		got[field.Path] = string(field.Origin) + " " + field.Detail
	}
	wantText(t, got["kind"], "upstream", "web/v1")
	wantText(t, got[memoryPath], "upstream", "team/v7")
	wantText(t, got[imagePath], "function", "apply-setters", "input tag")
	wantText(t, got["metadata.labels.owner"], "mandated owner")
	wantText(t, got["spec.replicas"], "edit deleted by hand; was 1")
}

func TestRevertAddsNoViolationOfARuleThatIsBrokenElsewhere(t *testing.T) {
	b := newBlueprints(t, files{
		"Kptfile": kptfile("web"),
		"a.yaml":  configMap("a", "debug: enabled\n  size: small"),
		"b.yaml":  configMap("b", "debug: enabled"),
	})
	rev := edit(edit(b.clone("v1"), "a.yaml", "small", "large"), "b.yaml", "enabled", "disabled")
	settings := must(guardrail.Parse("guardrails.yaml", "apiVersion: regraft/v1\nkind: Guardrails\nrules:\n- name: no-debug\n"+
		"  selectors: [{kind: ConfigMap}]\n  expression: object.data.debug != 'enabled'\n"))
	b = b.rendering(update.WithGuardrails(guardrail.New(renderer, settings)))

	_, err := b.Revert(ctx, rev, at("ConfigMap", "b", ""))
	wantText(t, fmt.Sprint(err), "b.yaml", "no-debug")
	wantText(t, must(b.Revert(ctx, rev, at("ConfigMap", "a", "data.size"))).Diff(), "+  size: small")
}
