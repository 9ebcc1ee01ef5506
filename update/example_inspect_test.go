package update_test

import (
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

func ExampleEngine_Status() {
	engine, cleanUp := exampleBlueprints(webV1, webV2)
	defer cleanUp()
	rev := edit(engine.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4")

	status := must(engine.Status(ctx, rev))
	fmt.Println(status.Current.Version, status.Updates, status.Overrides, status.Conflicts)
	// Output: web/v1 [v2] 1 0
}

// The next release takes over one edit, and collides with another.
func ExampleEngine_Overrides() {
	engine, cleanUp := exampleBlueprints(webV1, webV2)
	defer cleanUp()
	rev := edit(edit(engine.clone("v1"), "app.yaml", "web:1.0", "web:2.0"), "app.yaml", "128Mi", "1Gi")

	for _, o := range must(engine.Overrides(ctx, rev, regraft.Ref{})).Overrides {
		fmt.Printf("%s -> %s, redundant: %t, will conflict: %t\n", o.Base, o.Local, o.Redundant, o.WillConflict)
	}
	// Output:
	// web:1.0 -> web:2.0, redundant: true, will conflict: false
	// 128Mi -> 1Gi, redundant: false, will conflict: true
}

// Two sites raise the memory, so the blueprint's default may be too low.
func ExampleCommonOverrides() {
	engine, cleanUp := exampleBlueprints(webV1)
	defer cleanUp()
	sites := map[string]*update.Customization{}
	for site, memory := range map[string]string{"berlin": "2Gi", "lima": "1Gi", "oslo": "1Gi"} {
		sites[site] = must(engine.Overrides(ctx, edit(engine.clone("v1"), "app.yaml", "128Mi", memory), regraft.Ref{}))
	}

	for _, common := range update.CommonOverrides(sites) {
		fmt.Println(common.Local, common.Packages)
	}
	// Output:
	// 1Gi [lima oslo]
	// 2Gi [berlin]
}

func ExampleEngine_Explain() {
	engine, cleanUp := exampleBlueprints(webV1)
	defer cleanUp()
	rev := edit(engine.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4")

	replicas := regraft.Location{Resource: regraft.ResourceID{Kind: "Deployment", Name: "web"}, Path: "spec.replicas"}
	field := must(engine.Explain(ctx, rev, replicas)).Fields[0]
	fmt.Printf("%s (%s): %s\n", field.Value, field.Origin, field.Detail)
	// Output: 4 (edit): edited by hand; was 1
}

func ExampleEngine_Revert() {
	engine, cleanUp := exampleBlueprints(webV1)
	defer cleanUp()
	rev := edit(edit(engine.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4"), "app.yaml", "128Mi", "1Gi")

	replicas := regraft.Location{Resource: regraft.ResourceID{Kind: "Deployment", Name: "web"}, Path: "spec.replicas"}
	fmt.Print(must(engine.Revert(ctx, rev, replicas)).ValueDiff())
	// Output:
	// modified  app.yaml: Deployment example/web
	// -   spec.replicas: 4
	// +   spec.replicas: 1
}
