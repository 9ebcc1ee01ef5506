package render_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
)

func examplePackage(step string) *regraft.Package {
	pkg, err := regraft.FromMap(map[string]string{
		"Kptfile":      "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\npipeline:\n  mutators:\n  - " + step + "\n",
		"account.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n    name: web   # as the chart names it\n    namespace: example\n",
	})
	if err != nil {
		log.Fatal(err)
	}
	return pkg
}

// Only the value changes: the indentation and the comment stay as they were.
func ExampleRenderer_Render() {
	pkg := examplePackage("{image: 'set-namespace:v0.4.1', configMap: {namespace: shop}}")
	res, err := render.New().Render(context.Background(), regraft.RenderRequest{Package: pkg})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(res.Package.Map()["account.yaml"])
	// Output:
	// apiVersion: v1
	// kind: ServiceAccount
	// metadata:
	//     name: web   # as the chart names it
	//     namespace: shop
}

func ExampleWithFunc() {
	renderer := render.New(render.WithFunc("example.com/set-owner", func(_ context.Context, list *render.ResourceList) error {
		for _, item := range list.Items {
			if err := item.PipeE(yaml.SetLabel("owner", list.Config.GetDataMap()["owner"])); err != nil {
				return err
			}
		}
		return nil
	}))
	pkg := examplePackage("{image: 'example.com/set-owner:v1', configMap: {owner: platform}, selectors: [{kind: ServiceAccount}]}")
	res, err := renderer.Render(context.Background(), regraft.RenderRequest{Package: pkg, Trace: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Writes[0].Resource, res.Writes[0].Path)
	// Output: ServiceAccount example/web metadata.labels.owner
}

func ExampleWithIsolatedScripts() {
	renderer := render.New(
		render.WithIsolatedScripts(render.ScriptLimits{Memory: 256 << 20, Processes: 4}),
		render.WithTimeout(30*time.Second),
	)
	pkg := examplePackage(`{image: starlark, configMap: {source: 'padding = "x" * 1000000000'}}`)
	_, err := renderer.Render(context.Background(), regraft.RenderRequest{Package: pkg})
	fmt.Println(errors.Is(err, render.ErrScriptMemory))
	// Output: true
}
