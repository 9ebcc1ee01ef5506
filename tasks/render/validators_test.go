package render_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

func TestSchemaValidators(t *testing.T) {
	const (
		pod    = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: "
		widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
	)
	for _, c := range []struct{ step, resource, wantError string }{
		{"{image: kubeconform, configMap: {strict: 'true'}}", pod + "{containers: [{name: a}]}", ""},
		{"{image: kubeconform}", pod + "{containers: [{name: a, imag: b}]}", ""},
		{"{image: kubeconform, configMap: {strict: 'true'}}", pod + "{containers: [{name: a, imag: b}]}", "spec.containers[0].imag: is an unknown field"},
		{"{image: 'kubeval:v0.1'}", pod + "{containers: a}", "must be a list"},
		{"{image: 'kubeval:v0.1'}", pod + "{containers: [{image: a}]}", "name: is required"},
		{"{image: kubeval}", widget, "no schema"},
		{"{image: kubeval, configMap: {ignore_missing_schemas: 'true'}}", widget, ""},
		{"{image: kubeval, configMap: {skip_kinds: 'Gadget,Widget'}}", widget, ""},
		{"{image: kubeconform}", widget, ""},
		{"{image: kubeconform, configMap: {schema_location: 'file:///schemas'}}", widget, "cannot run here"},
	} {
		pkg, err := regraft.FromMap(map[string]string{
			"Kptfile": "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: a}\npipeline:\n  validators: [" + c.step + "]\n", "a.yaml": c.resource,
		})
		if err != nil {
			t.Fatal(err)
		}
		_, err = render.New().Render(t.Context(), regraft.RenderRequest{Package: pkg})
		if (err == nil) != (c.wantError == "") || err != nil && !strings.Contains(err.Error(), c.wantError) {
			t.Errorf("%s on %s: got %v, want %q", c.step, c.resource, err, c.wantError)
		}
	}
}
