package render_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

func TestSkip(t *testing.T) {
	const steps = "- {name: mine, image: 'example.com/tools/lint:v1'}\n- {image: set-labels, configMap: {team: a}}"
	for _, name := range []string{"mine", "lint", "lint:v1", "example.com/tools/lint", "example.com/tools/lint:v1"} {
		req := shop(steps)
		req.Steps.Skip = []string{name}
		res, err := render.New().Render(t.Context(), req)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !slices.Equal(res.Skipped, []string{"mine"}) || len(res.Findings) != 1 || res.Findings[0].Severity != regraft.SeverityWarning {
			t.Errorf("%s: skipped %q, with the findings %v", name, res.Skipped, res.Findings)
		}
		if !strings.Contains(res.Package.Map()["app.yaml"], "team: a") {
			t.Errorf("%s: the other step did not run", name)
		}
	}

	req := shop(steps)
	req.Steps.Skip = []string{"lint:v2", "tools", ""}
	if _, err := render.New().Render(t.Context(), req); !errors.Is(err, regraft.ErrFunctionUnavailable) {
		t.Errorf("with other names skipped, got %v", err)
	}

	mandated := []regraft.Function{{Image: "set-labels", ConfigMap: map[string]string{"team": "a"}}}
	req.Steps.Skip, req.Omit = []string{"mine", "set-labels"}, mandated
	_, err := render.New().Render(t.Context(), req)
	wantError(t, err, "set-labels: it is mandated")

	req.Omit, req.Extra.Mutators = nil, mandated
	if res := must(render.New().Render(t.Context(), req)); !strings.Contains(res.Package.Map()["app.yaml"], "team: a") {
		t.Error("an extra step was skipped")
	}
}

func TestMirroredFunctionIsTheOriginal(t *testing.T) {
	mirrors := []regraft.Mirror{{From: "docker.io", To: "example.com:5000/fn"}, {From: "gcr.io/kpt-fn/", To: "example.com:5000/fn"}}
	req := shop("- {image: 'example.com:5000/fn/set-labels:v0.2', configMap: {team: a}}")
	req.Steps.Mirrors = mirrors
	if res := must(render.New().Render(t.Context(), req)); !strings.Contains(res.Package.Map()["app.yaml"], "team: a") {
		t.Error("the built-in function did not run")
	}

	req.Omit = []regraft.Function{{Image: "set-labels:v0.2", ConfigMap: map[string]string{"team": "a"}}}
	if res := must(render.New().Render(t.Context(), req)); !res.Package.Equal(req.Package) {
		t.Error("the mirrored step was not taken for the omitted one")
	}

	req = shop("- image: example.com:5000/fn-other/set-labels:v0.2")
	req.Steps.Mirrors = mirrors
	if _, err := render.New().Render(t.Context(), req); !errors.Is(err, regraft.ErrFunctionUnavailable) {
		t.Errorf("for an image beside the mirror, got %v", err)
	}
}
