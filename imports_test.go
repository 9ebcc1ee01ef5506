package regraft_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/testenv"
)

const module = "github.com/regraft/regraft"

// linked returns what each package of the module links, by its path in the module.
func linked(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(strings.NewReplacer(module+"/", "", module, ".").Replace(string(out))) {
		fields := strings.Fields(line)
		packages[fields[0]] = fields[1:]
	}
	return packages
}

// layer is higher for a package that may import more, and -1 for one outside the order.
func layer(path string) int {
	top, _, isBelow := strings.Cut(path, "/")
	switch {
	case path == ".":
		return 0
	case path == "merge", path == "tasks", path == "selector":
		return 1
	case path == "replay", top == "selector", top == "tasks":
		return 2
	case top == "update" && !isBelow:
		return 3
	case top == "update":
		return 4
	case top == "porchclient":
		return 5
	case top == "examples", strings.HasPrefix(path, "internal/cli/"):
		return 6
	}
	return -1
}

func TestImportsRunOneWay(t *testing.T) {
	for path, deps := range linked(t) {
		for _, dep := range deps {
			if own := layer(path); own >= 0 && (layer(dep) > own || own == 1 && layer(dep) == 1) {
				t.Errorf("%s must not link %s", path, dep)
			}
		}
	}
}

func TestEmbeddingCostsLittle(t *testing.T) {
	kubernetesClients := []string{"k8s.io/client-go", "sigs.k8s.io/controller-runtime"}
	heavy := append([]string{
		"github.com/go-git/", "github.com/google/go-containerregistry", "github.com/google/cel-go", "go.starlark.net",
		"sigs.k8s.io/kustomize/api", "tasks/render", "tasks/guardrail",
	}, kubernetesClients...)
	packages := linked(t)
	for path, forbidden := range map[string][]string{
		".": heavy, "merge": heavy, "tasks": heavy, "replay": heavy, "selector": heavy, "selector/skew": heavy, "update": heavy,
		"update/adapter":     heavy,
		"examples/pkgupdate": kubernetesClients,
	} {
		if len(packages[path]) == 0 {
			t.Errorf("found no package %s", path)
		}
		for _, dep := range packages[path] {
			if slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
				t.Errorf("%s must not link %s", path, dep)
			}
		}
	}
}

func TestNoProductCodeLinksTestFixtures(t *testing.T) {
	isFixture := func(path string) bool { return strings.HasPrefix(path, "internal/testing/") }
	for path, deps := range linked(t) {
		if i := slices.IndexFunc(deps, isFixture); i >= 0 && !isFixture(path) {
			t.Errorf("%s must not link %s", path, deps[i])
		}
	}
	for name, page := range filesWhere(t, `\.md$`) {
		for _, snippet := range snippets(page, "go") {
			if fixture := regexp.MustCompile(`\b(gittest|porchtest|testenv)\.`).FindString(snippet); fixture != "" {
				t.Errorf("%s has a snippet that uses %s, which a reader cannot import", name, fixture)
			}
		}
	}
}
