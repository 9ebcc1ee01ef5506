// Merge carries the changes between the directories v1 and v2 into ours, a copy of v1.
package main

import (
	"fmt"
	"os"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

func main() {
	load := func(dir string) *regraft.Package { return must(regraft.FromFS(os.DirFS(dir))) }
	res := must(merge.Packages(load("v1"), load("v2"), load("ours")))
	fmt.Printf("%sconflicts: %d\n", res.Package.Map()["settings.yaml"], len(res.Conflicts))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
