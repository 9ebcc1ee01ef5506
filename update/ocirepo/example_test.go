package ocirepo_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/ocirepo"
)

// A package is cloned from a registry and edited. Then its tag moves, and it is updated.
func Example() {
	server, cache := httptest.NewServer(newRegistry()), must(os.MkdirTemp("", "regraft"))
	defer server.Close()
	defer os.RemoveAll(cache)
	ctx, repo := context.Background(), ocirepo.Scheme+server.Listener.Addr().String()+"/team/web"
	push(repo, "stable", archive(file("values.yaml", "image: web:1\nreplicas: 1\n")))

	engine := update.New(ocirepo.NewSource(ocirepo.WithCacheDir(cache)))
	files := must(engine.Clone(ctx, regraft.Ref{Repo: repo, Version: "stable"}, "shop")).Package.Map()
	files["values.yaml"] = strings.Replace(files["values.yaml"], "replicas: 1", "replicas: 4", 1)

	push(repo, "stable", archive(file("values.yaml", "image: web:2\nreplicas: 1\n")))
	res := must(engine.Update(ctx, update.Revision{Content: must(regraft.FromMap(files))}, regraft.Ref{}, nil))
	fmt.Print(res.Package.Map()["values.yaml"])
	// Output:
	// image: web:2
	// replicas: 4
}
