package check_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/update/check"
)

// hasEffect reports whether kustomize builds the overlay, and its output has the number that each entry sets.
func hasEffect(pkg map[string]string) bool {
	disk := filesys.MakeFsInMemory()
	for name, text := range pkg {
		must(0, disk.WriteFile("/"+name, []byte(text)))
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, "/overlay")
	if err != nil {
		return false
	}
	text := string(must(built.AsYaml()))
	return strings.Contains(text, "777") && strings.Count(text, "  name: main\n")+strings.Count(text, "  name: server\n") == 1
}

func TestDeadPatchesAgreeWithKustomize(t *testing.T) {
	const (
		jsonPatch = `'[{"op": "replace", "path": "/spec/replicas", "value": 777}]'`
		merged    = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 777}}"
	)
	entries := map[string]string{
		"by name":       "patches:\n- target: {kind: Deployment, name: web}\n  patch: " + jsonPatch,
		"by prefixed":   "patches:\n- target: {name: a-web}\n  patch: " + jsonPatch,
		"by pattern":    "patches:\n- target: {kind: Deployment, name: 'w.*'}\n  patch: " + jsonPatch,
		"by label":      "patches:\n- target: {labelSelector: team=blue}\n  patch: " + jsonPatch,
		"in place":      "patches:\n- patch: '" + merged + "'",
		"in a file":     "patches:\n- path: container.yaml",
		"old strategic": "patchesStrategicMerge: [container.yaml]",
		"old JSON":      "namePrefix: b-\npatchesJson6902:\n- target: {version: v1, kind: Deployment, name: web}\n  patch: " + jsonPatch,
		"image":         "images: [{name: example.com/server, newTag: '777'}]",
		"replicas":      "replicas: [{name: web, count: 777}]",
		"replacement":   "replacements:\n- sourceValue: '777'\n  targets: [{select: {name: web}, fieldPaths: [spec.replicas]}]",
		"component":     "components: [../component]",
	}
	edits := map[string][]string{
		"new tag":           {"server:1", "server:2"},
		"new field":         {"  replicas: 1\n", "  replicas: 1\n  paused: true\n"},
		"renamed":           {"name: web", "name: site"},
		"renamed, alike":    {"name: web", "name: website"},
		"relabelled":        {"team: blue", "team: red"},
		"other image":       {"example.com/server", "example.org/server"},
		"no replicas":       {"  replicas: 1\n", ""},
		"other namespace":   {"  name: web\n", "  name: web\n  namespace: far\n"},
		"container renamed": {"name: main", "name: server"},
	}
	for entryName, entry := range entries {
		before := files{
			"base/web.yaml":                strings.Replace(deployment("web"), "spec:", "  labels: {team: blue}\nspec:", 1),
			"base/kustomization.yaml":      "resources: [web.yaml]\nnamePrefix: a-\n",
			"component/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" + entries["by name"],
			"overlay/kustomization.yaml":   "resources: [../base]\n" + entry + "\n",
			"overlay/container.yaml":       resource("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: main, args: ['777']}]}}}"),
		}
		if !hasEffect(before) {
			t.Fatalf("%s has no effect to begin with", entryName)
		}
		for editName, edit := range edits {
			after := before.with("base/web.yaml", edit...)
			res := compare(before, after)
			isDead := slices.ContainsFunc(res.Findings, func(f regraft.Finding) bool { return f.Check == check.DeadPatch })
			if isDead == hasEffect(after) || len(res.Warnings) > 0 {
				t.Errorf("%s, %s: kustomize disagrees with %v %v", entryName, editName, res.Findings, res.Warnings)
			}
			isMendable := strings.Contains(editName, "renamed") && entryName != "by pattern"
			if isDead && isMendable != hasEffect(res.Fixed.Map()) {
				t.Errorf("%s, %s: the mend is wrong for %v", entryName, editName, res.Findings)
			}
		}
	}
}

func TestWhatKustomizeBuildsIsChecked(t *testing.T) {
	before := files{
		"web.yaml": deployment("web"), "claim.yaml": shop["claim.yaml"], "flags.yaml": shop["flags.yaml"],
		"env.yaml":           resource("apps/v1", "Deployment", "web", "spec: {template: {spec: {containers: [{name: main, envFrom: [{configMapRef: {name: flags}}]}]}}}"),
		"kustomization.yaml": "namePrefix: a-\nresources: [web.yaml, claim.yaml, flags.yaml]\npatches: [{path: env.yaml}]\ncommonLabels: {team: blue}\n",
	}
	for want, after := range map[string]files{
		"immutable-field web.yaml spec.selector":     before.with("kustomization.yaml", "blue", "red"),
		"destructive-delete claim.yaml":              before.with("kustomization.yaml", " claim.yaml,", ""),
		"dead-patch kustomization.yaml resources[2]": before.with("flags.yaml"),
		"dangling-reference env.yaml spec.template.spec.containers[name=main].envFrom[0].configMapRef.name": before.with("flags.yaml", "name: flags", "name: options"),
	} {
		if got := compare(before, after).Findings; summary(got) != want {
			t.Errorf("got %q, want %q", summary(got), want)
		}
	}
}

func TestAPatchThatTestsAValueIsChecked(t *testing.T) {
	const container = "/spec/template/spec/containers/0"
	for entry, edit := range map[string][]string{
		"patch: |\n    - op: test\n      path: " + container + "/args/0\n      value: --level=info": {"=info", "=debug"},
		`patch: "[{\"op\": \"test\", \"path\": \"/spec/replicas\", \"value\": 1}]"`:                 {"replicas: 1", "replicas: 2"},
		"path: guard.json":  {"server:1", "server:2"},
		"path: utf-16.yaml": {"replicas: 1", "replicas: 2"},
	} {
		before := files{
			"web.yaml":           deployment("web"),
			"utf-16.yaml":        savedas.UTF16("- {op: test, path: /spec/replicas, value: 1}\n"),
			"guard.json":         `[{"op": "test", "path": "` + container + `/image", "value": "example.com/server:1"}]`,
			"kustomization.yaml": "resources: [web.yaml]\npatches:\n- target: {name: web}\n  " + entry + "\n",
		}
		if got := summary(compare(before, before.with("web.yaml", edit...)).Findings); got != "dead-patch kustomization.yaml" {
			t.Errorf("%s: the findings are %q", entry, got)
		}
	}
}

func TestABrokenBuildHasTheIDOfItsCause(t *testing.T) {
	idOf := func(namespace string, edit ...string) string {
		before := files{
			"web.yaml": deployment("web"),
			"kustomization.yaml": "namespace: " + namespace + "\nresources: [web.yaml]\npatches:\n- target: {name: web}\n" +
				"  patch: '[{\"op\": \"remove\", \"path\": \"/spec/replicas\"}]'\n",
		}
		findings := compare(before, before.with("web.yaml", edit...)).Findings
		if len(findings) != 1 {
			t.Fatalf("the findings are %v", findings)
		}
		return findings[0].ID
	}
	east, west, other := idOf("east", "  replicas: 1\n", ""), idOf("west", "  replicas: 1\n", ""), idOf("east")
	if east != west || east == other {
		t.Errorf("one cause has the ids %s and %s, and another has %s", east, west, other)
	}
}

func TestEachMissingFileIsAFinding(t *testing.T) {
	whole := files{"flags.yaml": shop["flags.yaml"], "role.yaml": shop["role.yaml"], "kustomization.yaml": "resources: [flags.yaml, role.yaml]\n"}
	lacksOne := whole.with("flags.yaml")
	lacksBoth := lacksOne.with("role.yaml")
	const first, second = "dead-patch kustomization.yaml resources[0]", "dead-patch kustomization.yaml resources[1]"
	if got := summary(compare(whole, lacksBoth).Findings); got != first+"; "+second {
		t.Errorf("with two files deleted, the findings are %q", got)
	}
	if got := summary(compare(lacksOne, lacksBoth).Findings); got != second {
		t.Errorf("with one file missing before, the findings are %q", got)
	}
}
