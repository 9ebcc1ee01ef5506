// Replay moves ours, an edited clone of the directory v1, onto v2.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
)

func main() {
	load := func(dir string) *regraft.Package { return must(regraft.FromFS(os.DirFS(dir))) }
	runner := replay.Runner{Source: replay.Releases{"v1": load("v1"), "v2": load("v2")}}
	res := must(runner.Replay(context.Background(), replay.Request{
		Tasks:   []tasks.Task{tasks.NewClone(regraft.Ref{Repo: "web", Version: "v1"})},
		Content: load("ours"),
		Onto:    regraft.Ref{Repo: "web", Version: "v2"},
	}))
	fmt.Printf("%sconflicts: %d\n", res.Package.Map()["settings.yaml"], len(res.Conflicts))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
