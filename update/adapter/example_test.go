package adapter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/adapter"
)

// PackageResources stands in for Porch's type of that name.
type PackageResources struct {
	Contents map[string]string
}

func ExamplePorch() {
	values := func(image, memory string) PackageResources {
		return PackageResources{map[string]string{"values.yaml": "image: " + image + "\nmemory: " + memory + "\n"}}
	}
	local, original, upstream := values("web:1", "512Mi"), values("web:1", "128Mi"), values("web:2", "256Mi")

	updater := adapter.Porch[PackageResources]{Report: func(res *update.Result) {
		for _, conflict := range res.Conflicts {
			fmt.Println("conflict at", conflict.Location)
		}
	}}
	merged, err := updater.Update(context.Background(), local, original, upstream, "resource-merge")
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(merged.Contents["values.yaml"])
	// Output:
	// conflict at values.yaml:2: memory
	// image: web:2
	// memory: 512Mi
}
