package gitrepo_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update/gitrepo"
)

// Every directory with a Kptfile on the main branch is a package, without any tag.
func ExampleNewBranchStore() {
	repo, err := os.MkdirTemp("", "regraft")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(repo)
	sites := gittest.Init(repo, func(err error) { log.Panic(err) })
	for _, site := range []string{"eu/paris", "us/ohio"} {
		sites.Commit("production", site, map[string]string{"Kptfile": "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: site\n"})
	}

	store := gitrepo.NewBranchStore(repo, gitrepo.WithBranch("production"))
	defer store.Close()
	entries, err := store.List(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, entry := range entries {
		fmt.Println(entry.Package, entry.Lifecycle)
	}
	// Output:
	// eu/paris Published
	// us/ohio Published
}
