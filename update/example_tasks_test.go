package update_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// Each merge takes the one before for its base, so a value that goes back to v1's is still a change.
func ExampleMerge() {
	b, cleanUp := exampleBlueprints(webV1, webV2, webV3, webV3.with("app.yaml", "256Mi", "128Mi"))
	defer cleanUp()
	rev := edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4")

	for _, version := range []string{"v2", "v3", "v4"} {
		base := must(tasks.Base(rev.Tasks, nil))
		rev = revisionOf(must(b.Update(ctx, rev, regraft.Ref{Version: version}, update.Merge())))
		fmt.Println("from", base.Lock.Version, line(rev.Content, "app.yaml", "memory"), line(rev.Content, "app.yaml", "replicas"))
	}
	fmt.Println(typesOf(rev.Tasks))
	// Output:
	// from web/v1 memory: 256Mi replicas: 4
	// from web/v2 memory: 256Mi replicas: 4
	// from web/v3 memory: 128Mi replicas: 4
	// [clone patch update update update]
}

// A function that was run once reaches a resource that is new upstream only in a replay.
func ExampleReplay() {
	b, cleanUp := exampleBlueprints(webV1, webV2.with("policy.yaml", "", networkPolicy))
	defer cleanUp()
	engine := b.rendering().Engine
	list := []tasks.Task{tasks.NewClone(b.ref("web", "v1")), tasks.NewEval("set-namespace:v0.4.1", map[string]string{"namespace": "shop"})}
	rev := revisionOf(must(engine.UpdateTasks(ctx, update.Revision{}, list)))

	for _, strategy := range []update.Strategy{update.Merge(), update.Replay()} {
		res, err := engine.Update(ctx, rev, regraft.Ref{Version: "v2"}, strategy)
		fmt.Println(must(res, err).Strategy, typesOf(res.Tasks), line(res.Package, "policy.yaml", "namespace:"))
	}
	// Output:
	// merge [clone eval update] namespace: example
	// replay [clone eval] namespace: shop
}

// A replayed package is as if it had been made from the new version.
func ExampleReplay_asIfNew() {
	b, cleanUp := exampleBlueprints(webV1, webV2.with("policy.yaml", "", networkPolicy))
	defer cleanUp()
	b = b.rendering()
	madeFrom := func(version string) update.Revision {
		labelled := must(b.request(b.clone(version), tasks.NewEval("set-labels:v0.2", map[string]string{"team": "shop"})))
		return edit(revisionOf(labelled), "app.yaml", "replicas: 1", "replicas: 4")
	}

	res := must(b.Update(ctx, madeFrom("v1"), regraft.Ref{Version: "v2"}, update.Replay()))
	fmt.Println(res.Package.Equal(madeFrom("v2").Content))
	// Output: true
}

// A server's update endpoint: a replay, then a merge, and then a replay, which is refused.
func ExampleEngine_UpdateTasks() {
	b, cleanUp := exampleBlueprints(webV1, webV2, webV3)
	defer cleanUp()
	engine, rev := b.Engine, edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4")
	requests := []func() []tasks.Task{
		func() []tasks.Task {
			return slices.Concat([]tasks.Task{tasks.NewClone(b.ref("web", "v2"))}, rev.Tasks[1:])
		},
		func() []tasks.Task { return append(rev.Tasks, tasks.NewUpdate(b.ref("web", "v3"))) },
		func() []tasks.Task {
			return slices.Concat([]tasks.Task{tasks.NewClone(b.ref("web", "v3"))}, rev.Tasks[1:])
		},
	}

	for _, request := range requests {
		requested := request()
		res, err := engine.UpdateTasks(ctx, rev, requested)
		if refusal, ok := errors.AsType[*tasks.Error](err); ok {
			fmt.Println("refused:", refusal.Reason, "at task", refusal.Index)
			continue
		}
		rev = revisionOf(must(res, err))
		fmt.Println(res.Strategy, typesOf(rev.Tasks), line(rev.Content, "app.yaml", "image"), line(rev.Content, "app.yaml", "replicas"))
	}
	// Output:
	// replay [clone patch] image: web:2.0 replicas: 4
	// merge [clone patch update] image: web:3.0 replicas: 4
	// refused: ReplayAfterMerge at task 0
}

func ExampleEngine_Drift() {
	b, cleanUp := exampleBlueprints(webV1)
	defer cleanUp()
	rev := edit(b.clone("v1"), "app.yaml", "replicas: 1", "replicas: 4")

	fmt.Println("drift at", must(b.Drift(ctx, rev)).Changes[0].Location)
	fmt.Println("recorded:", typesOf(must(b.RecordDrift(ctx, rev)).Tasks))
	fmt.Println("reverted:", line(must(b.RevertDrift(ctx, rev)).Package, "app.yaml", "replicas"))
	// Output:
	// drift at app.yaml:9: Deployment example/web: spec.replicas
	// recorded: [clone patch]
	// reverted: replicas: 1
}
