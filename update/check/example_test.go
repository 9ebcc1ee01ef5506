package check_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/check"
	"github.com/regraft/regraft/update/gitrepo"
)

// renamedUpstream returns a package with an autoscaler of its own, whose upstream renames the Deployment in v2.
func renamedUpstream() (_ update.Revision, cleanUp func()) {
	dir := must(os.MkdirTemp("", "regraft"))
	repo, v1 := gittest.Init(dir, func(err error) { log.Panic(err) }), files{"Kptfile": kptfile, "web.yaml": deployment("web")}
	repo.Release("web", "v1", v1)
	repo.Release("web", "v2", v1.with("web.yaml", "name: web", "name: site"))
	clone := must(update.New(gitrepo.NewSource()).Clone(context.Background(), regraft.Ref{Repo: dir, Directory: "/web", Version: "v1"}, "shop"))
	scaler := resource("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", "spec:\n  scaleTargetRef: {kind: Deployment, name: web}")
	content := must(clone.Package.Edit(map[string]regraft.File{"scaler.yaml": {Content: scaler}}))
	return update.Revision{Content: content, Tasks: clone.Tasks}, func() { _ = os.RemoveAll(dir) }
}

func Example() {
	ctx := context.Background()
	rev, cleanUp := renamedUpstream()
	defer cleanUp()

	checker, err := check.New(check.Options{KubeVersion: "1.33"})
	if err != nil {
		log.Panic(err)
	}
	engine := update.New(gitrepo.NewSource(), update.WithChecker(checker))
	res, err := engine.Update(ctx, rev, regraft.Ref{Version: "v2"}, nil)
	if err != nil {
		log.Panic(err)
	}
	for _, finding := range res.Findings {
		fmt.Println(finding.Check, finding.Location)
		fmt.Println(finding.Message)
	}
	// Output:
	// dangling-reference scaler.yaml:6: HorizontalPodAutoscaler scaler: spec.scaleTargetRef.name
	// names the Deployment web, which the update renames to site, so nothing will be scaled. Write site here
}

// Mend what can be mended, and refuse an update that would still break something.
func Example_fix() {
	rev, cleanUp := renamedUpstream()
	defer cleanUp()

	engine := update.New(gitrepo.NewSource(), update.WithChecker(checker), update.WithFixes(), update.RefuseFindings())
	res, err := engine.Update(context.Background(), rev, regraft.Ref{Version: "v2"}, nil)
	if err != nil {
		log.Panic(err)
	}
	for _, change := range res.Changes {
		fmt.Println(change.Cause, change.File, change.Path, change.Result)
	}
	// Output:
	// fix scaler.yaml spec.scaleTargetRef.name site
	// upstream web.yaml metadata.name site
}

func ExampleChecker_Check() {
	pkg := files{"robot.yaml": resource("v1", "ServiceAccount", "robot", "automountToken: false")}.pkg()

	res, err := checker.Check(context.Background(), update.CheckRequest{After: pkg})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(res.Findings[0].Check, res.Findings[0].Location)
	// Output: invalid robot.yaml:5: ServiceAccount robot: automountToken
}
