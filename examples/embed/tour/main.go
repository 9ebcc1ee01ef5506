// Command tour is the program behind docs/guides/api.md and docs/guides/extending.md. It takes one package through
// an update and a fleet through an upgrade, with a source, a strategy, a function and a store of its own.
package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/localdir"
)

//go:embed releases
var releases embed.FS

var webV1 = regraft.Ref{Repo: "releases", Directory: "web", Version: "v1"}

func main() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "tour"))
	defer func() { check(os.RemoveAll(dir)) }()

	source := dirSource{releases}
	renderer := render.New(render.WithFunc("example.com/set-owner", setOwner))
	engine := update.New(source, update.WithRenderer(renderer))

	getAndCustomise(ctx, engine, dir)
	updateAndSettle(ctx, engine, dir)
	updateWithOwnStrategy(ctx, engine)
	upgradeFleet(ctx, engine)
}

func getAndCustomise(ctx context.Context, engine *update.Engine, dir string) {
	cloned := must(engine.Clone(ctx, webV1, "shop")).Package

	settings, _ := cloned.File("settings.yaml")
	settings.Content = strings.Replace(settings.Content, "128Mi", "512Mi", 1)
	edited := must(cloned.Edit(map[string]regraft.File{"settings.yaml": settings}))
	check(localdir.Write(ctx, dir, nil, edited))
}

func updateAndSettle(ctx context.Context, engine *update.Engine, dir string) {
	local := update.Revision{Content: must(localdir.Load(ctx, dir))}
	res := must(engine.Update(ctx, local, regraft.Ref{Version: "v2"}, update.Merge()))
	for _, conflict := range res.Conflicts {
		fmt.Printf("%s: kept %s, upstream has %s\n", conflict.Location, conflict.Local, conflict.Upstream)
	}
	check(localdir.Write(ctx, dir, res.Before, res.Package))

	updated := update.Revision{Content: res.Package}
	open := must(engine.Conflicts(ctx, updated))
	res = must(engine.Settle(ctx, updated, map[string]regraft.Side{open[0].ID: regraft.Upstream}))
	check(localdir.Write(ctx, dir, res.Before, res.Package))

	fmt.Print(must(localdir.Load(ctx, dir)).Map()["settings.yaml"])
}

func updateWithOwnStrategy(ctx context.Context, engine *update.Engine) {
	local := update.Revision{Content: must(engine.Clone(ctx, webV1, "blog")).Package}
	res := must(engine.Update(ctx, local, regraft.Ref{Version: "v2"}, mergeExcept{"banner.txt"}))
	fmt.Println(res.Outcome(), "to", res.To.Version, res.Warnings)
	fmt.Print(res.Package.Map()["banner.txt"])
}

func upgradeFleet(ctx context.Context, engine *update.Engine) {
	store := newMemoryStore()
	for _, site := range []string{"berlin", "lima"} {
		check(store.Add("sites/"+site, must(engine.Clone(ctx, webV1, site)).Package))
	}

	report := must(bulk.New(store, engine).Apply(ctx, bulk.Upgrade{
		Name: "web-latest",
		Spec: bulk.Spec{TargetPackages: bulk.Targets{List: []string{"sites/*"}}, TargetVersion: "latest"},
	}))
	for _, pkg := range report.Packages {
		fmt.Println(pkg.Name, pkg.Status)
	}
	fmt.Println("now on", must(store.List(ctx))[0].Lock.Version)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
