package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

const quotaFile = "resourcequota_quota.yaml"

// withQuotaGenerator gives a release a first step that generates a ResourceQuota. The release must have a pipeline.
func withQuotaGenerator(f files, name string) files {
	script := `apiVersion: fn.kpt.dev/v1alpha1
kind: StarlarkRun
metadata:
  name: generate
` + localConfig + `source: |
  items = ctx.resource_list["items"]
  if not [r for r in items if r["metadata"]["name"] == "NAME"]:
    items.append({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "NAME"}, "spec": {"hard": {"cpu": 1, "pods": 5}}})
`
	return f.with("generate.yaml", "", strings.ReplaceAll(script, "NAME", name)).
		with("Kptfile", "  mutators:\n", "  mutators:\n    - image: starlark:v0.4\n      configPath: generate.yaml\n")
}

// describeChanges returns each change in a file as "KIND PATH STEP", one to a line.
func describeChanges(res *update.Result, file string) (text string) {
	for _, change := range res.Changes {
		if change.File == file {
			text += fmt.Sprintln(change.Kind, change.Path, change.Step)
		}
	}
	return text
}

func TestEditedResourceThatIsNoLongerGenerated(t *testing.T) {
	plain := withSetNamespace(webV1)
	b := newBlueprints(t, withQuotaGenerator(plain, "quota"), plain, withQuotaGenerator(plain, "limits"), withQuotaGenerator(plain, "quota")).rendering()
	rev := edit(b.shop("v1"), quotaFile, "cpu: 1", "cpu: 4")
	eachWay(t, func(t *testing.T, strategy update.Strategy) {
		for _, version := range []string{"v2", "v3"} {
			res := must(b.Update(ctx, rev, regraft.Ref{Version: version}, strategy))
			wantConflicts(t, res.Conflicts, quotaFile)
			wantFile(t, res.Package, quotaFile, "cpu: 4")
			wantFile(t, res.Unrendered, quotaFile, "cpu: 4")
			wantReproducible(t, res)
			wantConflicts(t, must(b.Conflicts(ctx, revisionOf(must(b.Render(ctx, revisionOf(res)))))), quotaFile)
			if _, stays := must(b.settle(revisionOf(res), res.Conflicts[0].ID, regraft.Upstream)).Package.File(quotaFile); stays {
				t.Errorf("%s: the resource stays when upstream is chosen", version)
			}
		}
	})
	generatedAgain := must(b.Render(ctx, revisionOf(b.update(revisionOf(b.update(rev, "v2")), "v4"))))
	wantFile(t, generatedAgain.Package, quotaFile, "cpu: 4")
	wantText(t, describeChanges(b.update(b.shop("v1"), "v2"), quotaFile), "removed", "starlark")
}

func TestAddedResourceThatRendersToALocalName(t *testing.T) {
	quota := func(namespace, hard string) string {
		return "apiVersion: v1\nkind: ResourceQuota\nmetadata:\n  name: quota\n  namespace: " + namespace + "\nspec:\n  hard:\n    " + hard + "\n"
	}
	plain := withSetNamespace(webV1)
	b := newBlueprints(t, plain, withQuotaGenerator(plain, "quota"), plain.with("quota.yaml", "", quota("example", "cpu: 2\n    pods: 5"))).rendering()
	for name, rev := range map[string]update.Revision{
		"own":       edit(b.shop("v1"), quotaFile, "", quota("shop", "cpu: 4\n    memory: 1Gi")),
		"generated": edit(b.shop("v2"), quotaFile, "cpu: 1", "cpu: 4\n    memory: 1Gi"),
	} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(t *testing.T, strategy update.Strategy) {
				res := must(b.Update(ctx, rev, regraft.Ref{Version: "v3"}, strategy))
				wantEqual(t, "copies", strings.Count(fmt.Sprint(res.Package.Map()), "kind: ResourceQuota"), 1)
				wantFile(t, res.Package, "quota.yaml", "namespace: shop", "cpu: 4", "memory: 1Gi", "pods: 5")
				wantFile(t, res.Unrendered, "quota.yaml", "cpu: 4", "memory: 1Gi")
				wantConflicts(t, res.Conflicts, "spec.hard.cpu: 4 against 2")
				wantConflicts(t, must(b.Conflicts(ctx, revisionOf(res))), "spec.hard.cpu: 4 against 2")
				wantFile(t, must(b.settle(revisionOf(res), res.Conflicts[0].ID, regraft.Upstream)).Package, "quota.yaml", "cpu: 2", "memory: 1Gi")
				wantReproducible(t, res)
			})
		})
	}
}

func TestResourceKeepsItsIdentityWhenAPlaceholderChanges(t *testing.T) {
	release := func(setter, placeholder, size string) files {
		bucket := "apiVersion: example.com/v1\nkind: Bucket\nmetadata:\n  name: VALUE-logs # kpt-set: ${SETTER}-logs\nspec:\n" +
			"  project: VALUE # kpt-set: ${SETTER}\n  url: VALUE.example # kpt-set: ${SETTER}.example\n  size: " + size + "\n  days: 1\n"
		return withReplicasSetter(webV1, setter, placeholder).without("app.yaml").
			with("bucket.yaml", "", strings.NewReplacer("VALUE", placeholder, "SETTER", setter).Replace(bucket))
	}
	b := newBlueprints(t, release("project", "mine", "1"), release("project", "todo", "2"), release("project-id", "todo", "2")).rendering()
	rev := edit(b.withInput(b.clone("v1"), "setters.yaml", "mine", "acme"), "bucket.yaml", "days: 1", "days: 30")
	for _, version := range []string{"v2", "v3"} {
		res := b.update(rev, version)
		wantFile(t, res.Package, "bucket.yaml", "name: acme-logs", "size: 2", "days: 30", "!days: 1\n", "!---")
		wantEqual(t, "changes", describeChanges(res, "bucket.yaml"), "modified spec.size \n")
	}
}

func TestReportKnowsAnUnmarkedResourceByItsRenderedName(t *testing.T) {
	release := func(value string) files {
		return files{"Kptfile": kptfile("web"), "c.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"a": "` + value + `"}}`}
	}
	prefixed := release("1").with("Kptfile", "", "pipeline:\n  mutators:\n    - image: ensure-name-substring:v0.2\n      configMap: {prepend: x-}\n")
	b := newBlueprints(t, prefixed, release("2")).rendering()
	res := b.update(b.clone("v1"), "v2")
	wantConflicts(t, res.Conflicts, "metadata.name")
	wantEqual(t, "changes", describeChanges(res, "c.json"), "modified data.a \n")
}

func TestLostInputClosesWhenItFeedsItsFieldsAgain(t *testing.T) {
	v1 := withReplicasSetter(webV1, "replicas", `"1"`)
	b := newBlueprints(t, v1, v1.with("app.yaml", " # kpt-set: ${replicas}", ""), v1)
	rendering := b.rendering()
	lost := revisionOf(rendering.update(rendering.withInput(rendering.clone("v1"), "setters.yaml", `"1"`, `"5"`), "v2"))
	wantConflicts(t, must(rendering.Conflicts(ctx, lost)), "5 against 1")
	res := rendering.update(lost, "v3")
	wantConflicts(t, append(res.Conflicts, res.Earlier...))
	wantFile(t, res.Package, "app.yaml", "replicas: 5")
}
