package providers_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/localdir"
	"github.com/regraft/regraft/update/providers"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func ExampleRun() {
	ctx, source, root := context.Background(), gitrepo.NewSource(), must(os.MkdirTemp("", "regraft"))
	defer os.RemoveAll(root)
	repo, dir := gittest.Init(filepath.Join(root, "providers.git"), func(err error) { log.Panic(err) }), filepath.Join(root, "management")
	for _, name := range []string{"core", "docker"} {
		release(repo, name, "v1.0.0", "contract: v1beta1")
		release(repo, name, "v1.1.0", "contract: v1beta2")
		clone := must(update.New(source).Clone(ctx, regraft.Ref{Repo: repo.Dir, Directory: name, Version: "v1.0.0"}, name))
		if err := localdir.Write(ctx, filepath.Join(dir, name), nil, clone.Package); err != nil {
			log.Panic(err)
		}
	}

	packages := providers.Packages{Dir: dir, Engine: update.New(source)}
	inventory, upstreams := must(packages.Inventory(ctx)), must(packages.Upstreams(ctx))
	planner := must(providers.NewPlanner(ctx, source, inventory, upstreams))
	plan := must(planner.Plan(inventory, "system/core", "v1beta2"))
	done, err := providers.Run(ctx, plan, packages)
	for _, step := range must(done, err) {
		fmt.Println(step.Provider, step.From, "to", step.To)
	}
	// Output:
	// system/core v1.0.0 to v1.1.0
	// system/docker v1.0.0 to v1.1.0
}
