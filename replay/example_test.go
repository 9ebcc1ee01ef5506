package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
)

func values(content string) *regraft.Package {
	pkg, err := regraft.FromMap(map[string]string{"values.yaml": content})
	if err != nil {
		log.Fatal(err)
	}
	return pkg
}

func release(version string) regraft.Ref {
	return regraft.Ref{Repo: "blueprints/web", Version: version}
}

func ExampleRunner_Run() {
	v1 := values("image: web:1\nreplicas: 1\n")
	runner := replay.Runner{Source: replay.Releases{"v1": v1}}

	res, err := runner.Run(context.Background(), []tasks.Task{
		tasks.NewClone(release("v1")),
		tasks.NewPatch(v1, values("image: web:1\nreplicas: 3\n")),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(res.Package.Map()["values.yaml"])
	// Output:
	// image: web:1
	// replicas: 3
}

// The patch would not apply to v2, since a line of its context has changed. It is merged instead,
// and recorded again.
func ExampleRunner_Replay() {
	v1, v2 := values("image: web:1\nreplicas: 1\n"), values("image: web:2\nreplicas: 2\n")
	list := []tasks.Task{tasks.NewClone(release("v1")), tasks.NewPatch(v1, values("image: web:1\nreplicas: 3\n"))}

	runner := replay.Runner{Source: replay.Releases{"v1": v1, "v2": v2}}
	res, err := runner.Replay(context.Background(), replay.Request{Tasks: list, Onto: release("v2")})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range res.Conflicts {
		fmt.Printf("task %d: %s: kept %s, upstream has %s\n", c.Task, c.Location, c.Local, c.Upstream)
	}
	fmt.Print(res.Tasks[1].Patch.Files[0].Contents)
	// Output:
	// task 1: values.yaml:2: replicas: kept 3, upstream has 2
	// diff --git a/values.yaml b/values.yaml
	// --- a/values.yaml
	// +++ b/values.yaml
	// @@ -1,2 +1,2 @@
	//  image: web:2
	// -replicas: 2
	// +replicas: 3
}

// An edit that left no task becomes a patch before the new task runs.
func ExampleRunner_Extend() {
	ctx := context.Background()
	runner := replay.Runner{Source: replay.Releases{"v1": values("image: web:1\n"), "v2": values("image: web:2\n")}}
	clone, err := runner.Run(ctx, []tasks.Task{tasks.NewClone(release("v1"))})
	if err != nil {
		log.Fatal(err)
	}
	edited, err := clone.Package.Edit(map[string]regraft.File{"NOTES": {Content: "ours\n"}})
	if err != nil {
		log.Fatal(err)
	}

	res, err := runner.Extend(ctx, clone.Tasks, edited, tasks.NewUpdate(release("v2")))
	if err != nil {
		log.Fatal(err)
	}
	for _, task := range res.Tasks {
		fmt.Println(task.Type)
	}
	// Output:
	// clone
	// patch
	// update
}
