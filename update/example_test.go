package update_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

func ExampleEngine_Update() {
	b, cleanUp := exampleBlueprints(webV1, webV2)
	defer cleanUp()
	local := edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi").Content

	engine := update.New(gitrepo.NewSource())
	res, err := engine.Update(ctx, update.Revision{Content: local}, regraft.Ref{Version: "v2"}, update.Merge())
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(res.Summary())
	for _, c := range res.Conflicts {
		fmt.Printf("%s:%d keeps %s against %s\n", c.File, c.Line, c.Local, c.Upstream)
	}
	// Output:
	// modified  app.yaml: Deployment example/web (spec.template.spec.containers[name=web].image)
	// app.yaml:17 keeps 512Mi against 256Mi
}

// A conflict outlives a commit, a fresh checkout and a later update, until someone settles it.
func ExampleEngine_Settle() {
	b, cleanUp := exampleBlueprints(webV1, webV2, webV3)
	defer cleanUp()
	engine := b.Engine
	res := must(engine.Update(ctx, edit(b.clone("v1"), "app.yaml", "128Mi", "512Mi"), regraft.Ref{Version: "v2"}, nil))
	commit := b.CommitPackage("deployments", "shop", res.Package)

	checkout := must(gitrepo.NewSource().Fetch(ctx, regraft.Lock{Ref: b.ref("shop", "deployments"), Commit: commit}))
	rev := revisionOf(must(engine.Update(ctx, update.Revision{Content: checkout}, regraft.Ref{Version: "v3"}, nil)))

	open := must(engine.Conflicts(ctx, rev))
	res = must(engine.Settle(ctx, rev, map[string]regraft.Side{open[0].ID: regraft.Upstream}))
	fmt.Println("open:", len(open), "with", open[0].Local, "against", open[0].Upstream)
	fmt.Println(line(res.Package, "app.yaml", "memory"), line(res.Package, "app.yaml", "image"))
	fmt.Println("on record:", strings.Contains(res.Package.Map()["Kptfile"], "regraft/"))
	// Output:
	// open: 1 with 512Mi against 256Mi
	// memory: 256Mi image: web:3.0
	// on record: false
}

func ExampleEngine_Adopt() {
	b, cleanUp := exampleBlueprints(webV1, webV2, webV3)
	defer cleanUp()
	copied := must(regraft.FromMap(webV2.with("app.yaml", "replicas: 1", "replicas: 4")))

	res := must(b.Adopt(ctx, update.Revision{Content: copied}, b.ref("web", "")))
	fmt.Println(res.To.Version, "with an edit at", res.Edits[0].Path)
	// Output: web/v2 with an edit at spec.replicas
}

// An image goes from dev to staging to prod. Each is a downstream of the one before.
func Example_promotion() {
	b, cleanUp := exampleBlueprints(webV1)
	defer cleanUp()
	dev := b.clone("v1")
	b.Release("dev", "v1", dev.Content.Map())
	staging := edit(revisionOf(must(b.Clone(ctx, b.ref("dev", "v1"), "staging"))), "app.yaml", "replicas: 1", "replicas: 2")
	b.Release("staging", "v1", staging.Content.Map())
	prod := edit(revisionOf(must(b.Clone(ctx, b.ref("staging", "v1"), "prod"))), "app.yaml", "replicas: 2", "replicas: 9")

	b.Release("dev", "v2", edit(dev, "app.yaml", "web:1.0", "web:1.1").Content.Map())
	for _, rev := range []update.Revision{staging, prod} {
		res := must(b.Update(ctx, rev, regraft.Ref{Version: update.Latest}, nil))
		name := must(res.Package.Kptfile()).Name
		b.Release(name, "v2", res.Package.Map())
		fmt.Println(name, line(res.Package, "app.yaml", "image"), line(res.Package, "app.yaml", "replicas"))
	}
	// Output:
	// staging image: web:1.1 replicas: 2
	// prod image: web:1.1 replicas: 9
}
