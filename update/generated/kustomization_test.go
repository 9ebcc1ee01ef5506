package generated_test

import (
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/savedas"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/generated"
)

func TestAKustomizationTakesTheNextRelease(t *testing.T) {
	repo := gittest.New(t)
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		repo.Release("", version, map[string]string{
			"base/all.yaml":                     release(version),
			"base/kustomization.yml":            "resources: [all.yaml]\n",
			"overlays/ha 1+/kustomization.yaml": "bases: [../../base]\nnamespace: shop\ncommonLabels: {team: a}\n",
		})
	}
	pkg := clone(t, newEngine(t), must(generated.KustomizationRef(repo.Dir+"//overlays/ha 1+@v1.0.0"))).Package
	pkg = replace(t, pkg, "configmap_shop_app.yaml", "replicas: one", "replicas: two")
	got := updateCleanly(t, newEngine(t), pkg, update.Latest).Package
	wantIn(t, got, "configmap_shop_app.yaml", "replicas: two", "image: v1.1.0", "team: a")
	wantIn(t, got, "configmap_shop_only-in-v1.1.0.yaml", "namespace: shop")
}

func TestVarsAreReplaced(t *testing.T) {
	repo := gittest.New(t)
	repo.Release("", "v1.0.0", map[string]string{
		"pod.yaml":           "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: a\n    args: [--name=$(NAME)]\n",
		"kustomization.yaml": "resources: [pod.yaml]\nnamePrefix: my-\nvars:\n- name: NAME\n  objref: {apiVersion: v1, kind: Pod, name: a}\n",
	})
	wantIn(t, clone(t, newEngine(t), must(generated.KustomizationRef(repo.Dir+"@v1.0.0"))).Package, "pod_my-a.yaml", "--name=my-a")
}

func TestAKustomizationThatCannotBeBuiltIsRefused(t *testing.T) {
	server := newSite(t)
	for name, c := range map[string]struct{ file, content, says string }{
		"none":        {"README.md", "", "kustomization.yaml not found"},
		"missing":     {"kustomization.yaml", "resources: [gone.yaml]", "gone.yaml, which is not there"},
		"two missing": {"kustomization.yaml", "resources: [gone.yaml, lost.yaml]", "lost.yaml, which is not there"},
		"UTF-16 env":  {"kustomization.yaml", "secretGenerator: [{name: a, envs: [a.env]}]", "a.env, which must be saved as UTF-8"},
		"remote":      {"kustomization.yaml", "resources: [" + server.URL + "/a.yaml]", "from outside"},
		"a way out":   {"kustomization.yaml", "resources: [../../a.yaml]", "from outside"},
		"a plugin":    {"kustomization.yaml", "generators: [plugin.yaml]", "plugin"},
		"own schemas": {"kustomization.yaml", "openapi: {path: schema.json}", "OpenAPI"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			repo.Release("", "v1.0.0", map[string]string{"app/" + c.file: c.content, "app/a.env": savedas.UTF16("A=1\n")})
			_, err := newEngine(t).Clone(t.Context(), must(generated.KustomizationRef(repo.Dir+"//app@v1.0.0")), "")
			wantError(t, err, c.says)
		})
	}
	if len(server.requests) > 0 {
		t.Errorf("a build made the requests %v", server.requests)
	}
}
