package gitrepo_test

import (
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/gittest"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestSourceReadsLooseAndPacked(t *testing.T) {
	repo := gittest.New(t)
	lock := repo.Release("app", "v1", map[string]string{"Kptfile": "one", "a/b.yaml": ""})
	repo.AnnotatedTag("app/v1", lock.Commit)
	for range 2 {
		source := gitrepo.NewSource()
		got, err := source.Resolve(t.Context(), regraft.Ref{Repo: repo.Dir, Directory: "/app", Version: "v1"})
		if err != nil || got != lock {
			t.Fatalf("Resolve = %v, %v; want %v", got, err, lock)
		}
		if pkg, err := source.Fetch(t.Context(), lock); err != nil || pkg.Len() != 2 {
			t.Fatalf("Fetch = %v, %v", pkg.Map(), err)
		}
		repo.Git(t, "gc", "-q")
	}
}
