package tasks_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

func ExampleClassify() {
	namespace := tasks.NewEval("set-namespace:v0.4", map[string]string{"namespace": "shop"})
	stored := []tasks.Task{tasks.NewClone(web("v1")), namespace}

	for _, requested := range [][]tasks.Task{
		{tasks.NewClone(web("v2")), namespace},
		{tasks.NewClone(web("v1")), namespace, tasks.NewUpdate(web("v2"))},
		{tasks.NewClone(web("v2")), namespace, tasks.NewUpdate(web("v3"))},
	} {
		transition, err := tasks.Classify(stored, requested)
		if refusal, ok := errors.AsType[*tasks.Error](err); ok {
			fmt.Println("refused:", refusal.Reason, "at task", refusal.Index)
			continue
		}
		fmt.Println(transition)
	}
	// Output:
	// replay
	// merge
	// refused: Mixed at task 2
}

func ExampleBase() {
	list := []tasks.Task{tasks.NewClone(web("v1")), tasks.NewUpdate(web("v2")), tasks.NewUpdate(web("v3"))}
	base, err := tasks.Base(list, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(base.Upstream)
	// Output: https://example.com/blueprints.git/web@v3
}

func ExampleNewPatch() {
	before, _ := regraft.FromMap(map[string]string{"values.yaml": "image: web:1\nreplicas: 1\n"})
	after, _ := regraft.FromMap(map[string]string{"values.yaml": "image: web:1\nreplicas: 3\n"})

	task := tasks.NewPatch(before, after)
	fmt.Print(task.Patch.Files[0].Contents)
	// Output:
	// diff --git a/values.yaml b/values.yaml
	// --- a/values.yaml
	// +++ b/values.yaml
	// @@ -1,2 +1,2 @@
	//  image: web:1
	// -replicas: 1
	// +replicas: 3
}
