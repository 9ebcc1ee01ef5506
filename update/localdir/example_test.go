package localdir_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

// An edit that is saved between the load and the write is not overwritten.
func ExampleWrite() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "package"))
	defer os.RemoveAll(dir)
	if err := localdir.Write(ctx, dir, nil, must(regraft.FromMap(map[string]string{"app.yaml": "replicas: 1\n"}))); err != nil {
		log.Panic(err)
	}

	before := must(localdir.Load(ctx, dir))
	after := must(before.Edit(map[string]regraft.File{"app.yaml": {Content: "replicas: 2\n"}}))
	_ = os.WriteFile(filepath.Join(dir, "app.yaml"), []byte("replicas: 5\n"), 0o644)

	err := localdir.Write(ctx, dir, before, after)
	fmt.Println("stale:", errors.Is(err, update.ErrStale))
	fmt.Print(must(localdir.Load(ctx, dir)).Map()["app.yaml"])
	// Output:
	// stale: true
	// replicas: 5
}

func ExampleStore() {
	dir := must(os.MkdirTemp("", "monorepo"))
	defer os.RemoveAll(dir)
	monorepo := must(regraft.FromMap(map[string]string{"dev/web/Kptfile": kptfile, "prod/web/Kptfile": kptfile}))
	if err := os.CopyFS(dir, monorepo.FS()); err != nil {
		log.Panic(err)
	}

	for _, entry := range must(localdir.NewStore(dir).List(context.Background())) {
		fmt.Println(entry.Package, entry.Lifecycle)
	}
	// Output:
	// dev/web Published
	// prod/web Published
}
