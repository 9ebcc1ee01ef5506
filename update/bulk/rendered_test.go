package bulk_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/guardrail"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
)

func configMap(name, annotations, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n%sdata:\n  %s\n", name, annotations, data)
}

const localConfig = "  annotations:\n    config.kubernetes.io/local-config: \"true\"\n"

func renderedRelease(image, memory string, more map[string]string) map[string]string {
	files := release(image, memory)
	files["Kptfile"] += `    regraft/mandated: few-replicas
pipeline:
  mutators:
    - image: set-namespace:v0.4.1
      configPath: package-context.yaml
  validators:
    - name: few-replicas
      image: starlark:v0.4.3
      configPath: check.yaml
`
	files["package-context.yaml"] = configMap("kptfile.kpt.dev", localConfig, "name: example")
	files["check.yaml"] = configMap("check", localConfig, `source: |
    def check(items):
      for item in items:
        if item["kind"] == "Deployment" and item["spec"]["replicas"] > 10:
          fail("more than 10 replicas")
    check(ctx.resource_list["items"])`)
	maps.Copy(files, more)
	return files
}

var tooManyReplicas = edit{"web.yaml", "replicas: 1", "replicas: 50"}

// renderedWorld has a blueprint whose v3 changes the image and the memory, and deletes a resource.
func renderedWorld(t *testing.T) *world {
	renderer := render.New()
	w := newEmptyWorld(t, update.WithRenderer(renderer), update.WithGuardrails(guardrail.New(renderer, nil)))
	legacy := map[string]string{"legacy.yaml": configMap("legacy", "  namespace: example\n", "mode: old")}
	w.blueprints.Release("app", "v1", renderedRelease("1.0", "128Mi", legacy))
	w.blueprints.Release("app", "v2", renderedRelease("2.0", "128Mi", legacy))
	w.blueprints.Release("app", "v3", renderedRelease("3.0", "256Mi", map[string]string{
		"account.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n  namespace: example\n",
	}))
	w.upgrade.Spec.TargetVersion = "v3"
	return w
}

// renderedClone is rendered into a namespace of its own, and then edited.
func (w *world) renderedClone(name, version string, edits ...edit) update.Revision {
	w.Helper()
	rev := w.clone(name, version)
	context := regraft.File{Content: configMap("kptfile.kpt.dev", localConfig, "name: "+name)}
	res, err := w.engine.Edit(w.Context(), rev, must(rev.Content.Edit(map[string]regraft.File{"package-context.yaml": context})))
	w.check(err)
	rev.Content, rev.Tasks = w.edited(res.Package, edits...), res.Tasks
	w.wantText(rev, "namespace: "+name)
	return rev
}

func TestRenderedFleet(t *testing.T) {
	w := renderedWorld(t)
	var sites []update.Revision
	planted := map[string][]string{}
	for i := range 200 {
		name, group, change := fmt.Sprintf("site-%03d", i), "clean", moreReplicas
		if i%67 == 5 {
			group, change = "failing", tooManyReplicas
		} else if i%7 == 0 {
			group, change = "conflict", edit{"web.yaml", "128Mi", fmt.Sprintf("%dMi", 300+i)}
		}
		sites, planted[group] = append(sites, w.renderedClone(name, fmt.Sprint("v", 1+i%2), change)), append(planted[group], name)
	}
	w.publish(sites...)
	as := func(clean, conflict, failing string) outcomes {
		want := outcomes{}
		for group, outcome := range map[string]string{"clean": clean, "conflict": conflict, "failing": failing} {
			for _, name := range planted[group] {
				want[name] = outcome
			}
		}
		return want
	}
	const fails = "Failed: more than 10 replicas"

	report := w.runIdle(plan, as("Pending", "Conflicted", fails))
	if len(report.Changes) != 1 || len(report.Conflicts) != 1 || len(report.Reasons) != 1 {
		t.Fatalf("want one group of each kind:\n%s", table(report))
	}
	got := map[string][]string{"clean": report.Changes[0].Packages, "conflict": report.Conflicts[0].Packages, "failing": report.Reasons[0].Packages}
	if fmt.Sprint(got) != fmt.Sprint(planted) {
		t.Fatalf("got the groups %v, want %v", got, planted)
	}

	wantPublished := func(check func(site update.Revision, now *regraft.Package)) {
		t.Helper()
		latest := map[string]update.Entry{}
		for _, entry := range w.list() {
			if entry.Number == 0 {
				t.Errorf("%s has a draft", entry.Package)
			} else if entry.Number > latest[entry.Package].Number {
				latest[entry.Package] = entry
			}
		}
		for _, site := range sites {
			check(site, w.read(latest[site.Package]).Content)
		}
	}
	upgraded := func(site update.Revision, now *regraft.Package) {
		files, fails := now.Map(), strings.Contains(site.Content.Map()["web.yaml"], tooManyReplicas.new)
		if fails != now.Equal(site.Content) || !fails && (files["legacy.yaml"] != "" ||
			!containsAll(files["web.yaml"], "web:3.0", "256Mi") || !containsAll(files["account.yaml"], "namespace: "+site.Package)) {
			t.Errorf("%s is published as %v", site.Package, files)
		}
	}
	w.run(apply, as("Drafted", "Conflicted", fails))
	w.upgrade.Spec.Decisions = []bulk.Decision{{ID: report.Conflicts[0].ID, Keep: regraft.Upstream}}
	w.run(apply, as("Drafted", "Drafted", fails))
	w.run(approve, as("Published", "Published", "Waiting: no draft"))
	wantPublished(upgraded)

	w.run(undo, as("Undone", "Undone", "Skipped"))
	wantPublished(func(site update.Revision, now *regraft.Package) { w.wantContent(site, now) })
	w.run(apply, as("Drafted", "Drafted", fails))
	w.run(approve, as("Published", "Published", "Waiting"))
	wantPublished(upgraded)
}

func TestApproveChecksGuardrails(t *testing.T) {
	w := renderedWorld(t)
	w.publish(w.renderedClone("a", "v1"))
	w.run(apply, outcomes{"a": "Drafted"})
	w.editDraft("a", tooManyReplicas)
	w.upgrade.Spec.PublishEditsOf = []string{"a"}
	w.runIdle(approve, outcomes{"a": "Held: more than 10 replicas"})
}

func TestWithoutRendering(t *testing.T) {
	w := renderedWorld(t)
	w.publish(w.renderedClone("a", "v1"), w.renderedClone("b", "v1", tooManyReplicas))
	w.upgrade.Spec.Render, w.upgrade.Spec.OnConflict = new(false), "upstream"
	w.run(apply, outcomes{"a": "Drafted", "b": "Failed: more than 10 replicas"})
	if account := w.draft("a").Content.Map()["account.yaml"]; !containsAll(account, "namespace: example") {
		t.Errorf("a new resource was rendered:\n%s", account)
	}
}

func TestFunctionUpgrade(t *testing.T) {
	w := renderedWorld(t)
	unrendered := w.clone("a", "v1", edit{"Kptfile", "set-namespace:v0.4.1", "set-namespace:v0.4.0"}, edit{"package-context.yaml", "name: example", "name: shop"})
	own := func(name string, files map[string]string) update.Revision {
		return update.Revision{RevisionInfo: regraft.RevisionInfo{Package: name}, Content: must(regraft.FromMap(files))}
	}
	w.publish(unrendered, own("no-upstream", renderedRelease("1.0", "1Gi", nil)), own("no-function", release("1.0", "1Gi")))
	w.upgrade.Spec = bulk.Spec{
		TargetPackages: bulk.Targets{Selector: &bulk.LabelSelector{}},
		TargetFunction: &bulk.FunctionVersion{Image: "set-namespace", Version: "v0.4.2"},
	}
	as := func(outcome string) outcomes {
		return outcomes{"a": outcome, "no-upstream": outcome, "no-function": "UpToDate"}
	}
	if report := w.runIdle(plan, as("Pending")); !containsAll(table(report), "set-namespace:v0.4.2") {
		t.Errorf("the plan does not show the change:\n%s", table(report))
	}
	w.run(apply, as("Drafted"))
	w.runIdle(apply, as("Drafted"))
	w.run(approve, outcomes{"a": "Published", "no-upstream": "Published", "no-function": "UpToDate"})
	w.runIdle(apply, as("Published"))
	if w.wantText(w.published("a"), "namespace: shop"); !containsAll(w.published("a").Content.Map()["Kptfile"], "set-namespace:v0.4.2") {
		t.Error("the function has not moved")
	}
	w.run(undo, outcomes{"a": "Undone", "no-upstream": "Undone", "no-function": "Skipped"})
	w.wantContent(w.published("a"), unrendered.Content)
}
