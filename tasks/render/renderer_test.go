package render_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

// witness reports its id, and the names of the resources that it is given.
func witness(_ context.Context, list *render.ResourceList) error {
	message := list.Config.GetDataMap()["id"] + ":"
	for _, item := range list.Items {
		message += " " + item.GetName()
	}
	list.Findings = append(list.Findings, regraft.Finding{Severity: regraft.SeverityInfo, Message: message})
	return nil
}

func witnessStep(id string) regraft.Function {
	return regraft.Function{Image: "witness", ConfigMap: map[string]string{"id": id}}
}

func witnessedKptfile(name, annotations string) string {
	return fmt.Sprintf("apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: %s, annotations: {%s}}\npipeline:\n"+
		"  validators: [{image: witness, configMap: {id: check-%[1]s}}]\n  mutators: [{image: witness, configMap: {id: %[1]s}}]\n", name, annotations)
}

func TestOrderAndInput(t *testing.T) {
	const all = ": root a deep b"
	for name, test := range map[string]struct {
		annotations string
		req         regraft.RenderRequest
		want        []string
	}{
		"children first": {want: []string{
			"deep: deep", "check-deep: deep", "a: a deep", "check-a: a deep", "b: b", "check-b: b", "root" + all, "check-root" + all,
		}},
		"level by level": {
			annotations: `kpt.dev/bfs-rendering: "true"`,
			req:         regraft.RenderRequest{SkipValidators: true},
			want:        []string{"root" + all, "a: a deep", "b: b", "deep: deep"},
		},
		"omitted": {
			req:  regraft.RenderRequest{SkipMutators: true, Omit: []regraft.Function{witnessStep("check-a")}},
			want: []string{"check-deep: deep", "check-b: b", "check-root" + all},
		},
		"extra steps run once, see what is hidden, and go before every validator": {
			req: regraft.RenderRequest{Extra: regraft.Pipeline{
				Mutators: []regraft.Function{witnessStep("a")}, Validators: []regraft.Function{witnessStep("last")},
			}},
			want: []string{
				"deep: deep", "b: b", "root" + all, "a: root hidden a deep b",
				"check-deep: deep", "check-a: a deep", "check-b: b", "check-root" + all, "last: root hidden a deep b",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.req.Package = must(regraft.FromMap(map[string]string{
				"Kptfile":          witnessedKptfile("root", test.annotations),
				"a/Kptfile":        witnessedKptfile("a", ""),
				"a/x/deep/Kptfile": witnessedKptfile("deep", ""),
				"a-b/Kptfile":      witnessedKptfile("b", ""),
				".krmignore":       "hidden.yaml\n",
				"hidden.yaml":      "{apiVersion: v1, kind: Pod, metadata: {name: hidden}}\n",
			}))
			res, err := render.New(render.WithFunc("witness", witness)).Render(t.Context(), test.req)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, finding := range res.Findings {
				got = append(got, finding.Message)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("steps (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFuncsComeBeforeBuiltIns(t *testing.T) {
	says := func(message string) render.Func {
		return func(_ context.Context, list *render.ResourceList) error {
			list.Findings = append(list.Findings, regraft.Finding{Message: message})
			return nil
		}
	}
	renderer := render.New(render.WithFunc("gcr.io/kpt-fn/set-labels", says("any")), render.WithFunc("set-labels:v0.1", says("pinned")))
	res, err := renderer.Render(t.Context(), shop("- image: set-labels:v0.2\n- image: ghcr.io/kptdev/krm-functions-catalog/set-labels:v0.1"))
	if err != nil {
		t.Fatal(err)
	}
	if got := describe(res.Findings); !slices.EqualFunc(got, []string{"any", "pinned"}, strings.HasSuffix) {
		t.Errorf("ran %q", got)
	}
}

func TestFuncsThatMisbehave(t *testing.T) {
	errMine := errors.New("out of paper")
	for want, fn := range map[string]render.Func{
		"out of paper": func(context.Context, *render.ResourceList) error { return errMine },
		"it panicked":  func(context.Context, *render.ResourceList) error { panic("oops") },
		"item 3 of its output": func(_ context.Context, list *render.ResourceList) error {
			list.Items = append(list.Items, nil)
			return nil
		},
		"did not finish": func(ctx context.Context, _ *render.ResourceList) error {
			<-ctx.Done()
			return nil
		},
	} {
		renderer := render.New(render.WithFunc("example.com/fn", fn), render.WithTimeout(200*time.Millisecond))
		res, err := renderer.Render(t.Context(), shop("- {name: mine, image: 'example.com/fn:v1'}"))
		wantError(t, err, want)
		if failure, ok := errors.AsType[*regraft.FunctionError](err); !ok || res != nil || failure.Step != "mine" || failure.Image != "example.com/fn:v1" {
			t.Errorf("%s: got %#v and %v", want, err, res)
		}
		if errors.Is(err, errMine) != (want == errMine.Error()) {
			t.Errorf("%s: the function's own error is not what is wrapped: %v", want, err)
		}
	}
}

func TestWritesNameStepAndInput(t *testing.T) {
	req := shop("- {name: inputs, image: apply-setters, configMap: {replicas: '3'}}\n- {image: 'set-namespace:v0.4.1', configMap: {namespace: team}}")
	req.Trace = true
	res, err := render.New().Render(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	at := func(path regraft.FieldPath) regraft.Location {
		return regraft.Location{File: "app.yaml", Resource: regraft.ResourceID{Kind: "ConfigMap", Namespace: "team", Name: "settings"}, Path: path}
	}
	want := []regraft.Write{
		{Location: at("data.replicas"), Step: "inputs", Input: "replicas"},
		{Location: at("metadata.namespace"), Step: "set-namespace:v0.4.1", Input: "namespace"},
	}
	if diff := cmp.Diff(want, res.Writes); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func TestWritesNameListItemsAsTheMergeDoes(t *testing.T) {
	const list = `apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
    - name: app
      args:
      - --quiet
      - --level=info # kpt-set: --level=${level}
      ports:
      - containerPort: 80
        hostPort: 1 # kpt-set: ${port}
      env:
      - name: OLD # kpt-set: ${variable}
`
	pkg := must(regraft.FromMap(map[string]string{"Kptfile": kptfileHead, "sub/app.yaml": list, "sub/Kptfile": withMutators(
		"- {name: inputs, image: apply-setters, configMap: {level: debug, port: '2', variable: NEW}}")}))
	res := must(render.New().Render(t.Context(), regraft.RenderRequest{Package: pkg, Trace: true}))
	var got []string
	for _, write := range res.Writes {
		got = append(got, fmt.Sprintf("%s by %s from %s", write.Location, write.Step, write.Input))
	}
	const at = "sub/app.yaml: Pod web: spec.containers[name=app]."
	want := []string{
		at + "args[--level] by inputs from level",
		at + "ports[containerPort=80,protocol=TCP].hostPort by inputs from port",
		at + "env[name=NEW].name by inputs from variable",
		at + "env[name=OLD] by inputs from variable",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func TestGeneratorsNameTheirInputs(t *testing.T) {
	pkg := must(regraft.FromMap(loadCases(t)["generators/services"].before))
	var got []string
	for _, write := range must(render.New().Render(t.Context(), regraft.RenderRequest{Package: pkg, Trace: true})).Writes {
		if write.Input != "" {
			got = append(got, fmt.Sprintf("%s %s from %s", write.Resource.Name, write.Path, write.Input))
		}
	}
	want := []string{
		"shop-iam spec.projectRef.external from spec.projectID of ProjectServiceSet projects/shop",
		"shop-dns  from spec.services of ProjectServiceSet projects/shop",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func TestOneRendererServesManyAtOnce(t *testing.T) {
	renderer := render.New()
	var group sync.WaitGroup
	for name, c := range loadCases(t) {
		if c.failure != nil {
			continue
		}
		pkg := must(regraft.FromMap(c.before))
		for range 2 {
			group.Go(func() {
				res, err := renderer.Render(t.Context(), regraft.RenderRequest{Package: pkg})
				if err != nil || !cmp.Equal(c.after, res.Package.Map()) {
					t.Errorf("%s renders otherwise beside others: %v", name, err)
				}
			})
		}
	}
	group.Wait()
}
