package gittest_test

import (
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
)

func TestGitClonesWhatWasBuilt(t *testing.T) {
	repo := gittest.New(t)
	repo.Release("apps/web", "v1", map[string]string{"Kptfile": "one", "old/a.yaml": "a"})
	repo.Release("base", "v1", map[string]string{"Kptfile": "base"})
	lock := repo.Release("apps/web", "v2", map[string]string{"Kptfile": "two", "db.yaml": "b", "db/c.yaml": "c"})
	repo.AnnotatedTag("stable", lock.Commit)
	repo.Git(t, "fsck", "--strict")

	clone := t.TempDir()
	gittest.Run(t, clone, nil, "clone", "--branch", "stable", repo.Serve(t), ".")
	want := "apps/web/Kptfile\napps/web/db.yaml\napps/web/db/c.yaml\nbase/Kptfile"
	if got := gittest.Run(t, clone, nil, "ls-files"); got != want {
		t.Errorf("files = %q, want %q", got, want)
	}
	if got := gittest.Run(t, clone, nil, "rev-parse", "apps/web/v2"); got != lock.Commit {
		t.Errorf("tag is at %s, want %s", got, lock.Commit)
	}
}
