package update_test

import (
	"context"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
)

func ExampleSkipFunctions() {
	content := must(regraft.FromMap(map[string]string{"Kptfile": `apiVersion: kpt.dev/v1
kind: Kptfile
metadata:
  name: shop
pipeline:
  mutators:
  - image: registry.example.com/fn/set-labels:v0.2
    configMap: {team: shop}
  validators:
  - image: gatekeeper:v0.3
`}))
	engine := update.New(nil, update.WithRenderer(render.New()),
		update.WithMirrors(regraft.Mirror{From: "gcr.io/kpt-fn", To: "registry.example.com/fn"}))
	res := must(engine.Render(context.Background(), update.Revision{Content: content}, update.SkipFunctions("gatekeeper")))

	for _, finding := range res.Findings {
		fmt.Printf("%s: %s: %s\n", finding.Severity, finding.Step, finding.Message)
	}
	fmt.Println("the pin notes", res.Tasks[len(res.Tasks)-1].Pin.Skipped)
	// Output:
	// warning: gatekeeper:v0.3: skipped on request, so this validator has not checked the package
	// the pin notes [gatekeeper]
}
