package bulk_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/bulk"
	"github.com/regraft/regraft/update/gitrepo"
)

// clusterVariants publishes a variant of the blueprint "app" for each cluster, labelled with its region.
func clusterVariants(ctx context.Context, dir string, clusters ...string) update.Store {
	fail := func(err error) { log.Panic(err) }
	blueprints, variants := gittest.Init(filepath.Join(dir, "blueprints.git"), fail), gittest.Init(filepath.Join(dir, "clusters.git"), fail)
	v1 := blueprints.Release("app", "v1", release("1.0", "128Mi"))
	blueprints.Release("app", "v2", release("2.0", "128Mi"))
	for _, cluster := range clusters {
		files := must(update.New(gitrepo.NewSource()).Clone(ctx, v1.Ref, cluster)).Package.Map()
		region, _, _ := strings.Cut(cluster, "-")
		files[regraft.KptfileName] = strings.Replace(files[regraft.KptfileName], "  annotations:", "  labels: {region: "+region+"}\n  annotations:", 1)
		variants.Release(cluster, "v1", files)
	}
	return gitrepo.NewStore(variants.Dir)
}

// A multi-cluster blueprint goes out to its per-cluster variants, wave by wave.
func ExampleFleet_Apply() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "regraft"))
	defer os.RemoveAll(dir)
	store := clusterVariants(ctx, dir, "eu-1", "eu-2", "eu-3", "us-1", "us-2")

	fleet := bulk.New(store, update.New(gitrepo.NewSource()))
	upgrade := bulk.Upgrade{Name: "app-v2", Spec: bulk.Spec{
		TargetPackages: bulk.Targets{ParentPackage: "app"},
		TargetVersion:  "v2",
		Waves: []bulk.Wave{
			{Name: "canary", Packages: []string{"eu-1"}},
			{Name: "europe", Selector: &bulk.LabelSelector{MatchLabels: map[string]string{"region": "eu"}}},
		},
	}}
	for range 3 {
		applied := must(fleet.Apply(ctx, upgrade))
		approved := must(fleet.Approve(ctx, upgrade))
		fmt.Printf("%s: %d drafted, %d published so far\n", applied.Wave, applied.Counts.Drafted, approved.Counts.Published)
	}
	// Output:
	// canary: 1 drafted, 1 published so far
	// europe: 2 drafted, 3 published so far
	// rest: 2 drafted, 5 published so far
}
