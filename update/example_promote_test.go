package update_test

import (
	"fmt"
	"log"
)

// Production takes the image that a setter gives dev, and none of dev's other edits.
func ExampleEngine_Promote() {
	blueprints, cleanUp := exampleBlueprints(shop(" # kpt-set: example.com/web:${tag}", "apply-setters:v0.2.0, configMap: {tag: '1.0'}"))
	defer cleanUp()
	engine := blueprints.rendering()
	dev := customised(engine, []replacement{{"Kptfile", "tag: '1.0'", "tag: '1.1'"}, {"cm.yaml", `debug: "false"`, `debug: "true"`}})
	prod := customised(engine, []replacement{{"app.yaml", "replicas: 1", "replicas: 9"}})

	promotion, err := engine.Promote(ctx, dev, prod)
	if err != nil {
		log.Panic(err)
	}
	for _, change := range promotion.Changes {
		fmt.Println(change.File, change.Result, change.Cause)
	}
	// Output:
	// Kptfile '1.1' edit
	// app.yaml example.com/web:1.1 function
}
