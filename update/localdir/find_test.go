package localdir_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/regraft/regraft/update/localdir"
)

func ExampleFind() {
	const plain = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: any\n"
	const cloned = plain + "upstream:\n  type: git\n  git: {repo: https://example.com/blueprints, directory: /web, ref: v1}\n"
	dir, _ := os.MkdirTemp("", "regraft")
	defer os.RemoveAll(dir)
	_ = os.CopyFS(dir, fstest.MapFS{
		"zone/Kptfile":           {Data: []byte(plain)},
		"zone/web/Kptfile":       {Data: []byte(cloned)},
		"zone/web/cache/Kptfile": {Data: []byte(plain)},
		".hidden/Kptfile":        {Data: []byte(cloned)},
	})

	packages, err := localdir.Find(context.Background(), dir)
	for _, found := range packages {
		fmt.Println(filepath.Base(found.Dir), found.Nested, found.NoUpstream)
	}
	fmt.Println(err)
	// Output:
	// zone false true
	// web true false
	// <nil>
}
