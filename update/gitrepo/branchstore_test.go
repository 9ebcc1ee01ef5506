package gitrepo_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/storetest"
)

func TestBranchStoreConforms(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]func(*testing.T, *gittest.Repo) string{
		"local": func(_ *testing.T, repo *gittest.Repo) string { return repo.Dir },
		"http":  func(t *testing.T, repo *gittest.Repo) string { return repo.Serve(t) },
		"without deletes and forced pushes": func(t *testing.T, repo *gittest.Repo) string {
			repo.Git(t, "config", "receive.denyDeletes", "true")
			repo.Git(t, "config", "receive.denyNonFastForwards", "true")
			return repo.Serve(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) storetest.Subject {
				repo := gittest.New(t)
				repo.Commit("main", "", map[string]string{"README.md": "Our sites\n"})
				url, cache := url(t, repo), gitrepo.WithCacheDir(t.TempDir())
				return storetest.Subject{
					Store:  gitrepo.NewBranchStore(url, gitrepo.WithCacheDir(t.TempDir())),
					Reopen: func() update.Store { return gitrepo.NewBranchStore(url, cache) },
				}
			})
		})
	}
}

func TestBranchStoreReadsFormat1(t *testing.T) {
	repo := imported(t, "branches-v1.fast-export")
	store := gitrepo.NewBranchStore(repo.Dir)
	entries, err := store.List(t.Context())
	check(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, fmt.Sprint(entry.Package, " ", entry.Lifecycle, entry.Number, " ", entry.Lock.Version, " ", entry.Wave))
		rev, err := store.Read(t.Context(), entry.RevisionInfo)
		check(t, err)
		if entry.Upgrade != nil {
			equal(t, "the recorded digest", entry.Upgrade.Digest, rev.Content.Digest())
		}
	}
	equal(t, "revisions", got, []string{"a Published2 v2 ", "a Published1 v1 ", "b Published1 v1 ", "b Draft0 v2 rest"})

	// Only a branch whose commits are known to be regraft's is rebuilt without a merge.
	repo.Commit("main", "docs", map[string]string{"README.md": "Our sites\n"})
	_, err = store.Write(t.Context(), []update.Operation{{Action: update.SyncBranches, Upgrade: &update.UpgradeRecord{Name: "web-v2"}}})
	check(t, err)
	equal(t, "the branch's parents", repo.Git(t, "rev-parse", "upgrade/web-v2/rest^@"), repo.Git(t, "rev-parse", "main"))
}

func TestBranchStoreInACheckout(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) string { return gittest.Run(t, dir, nil, args...) }
	for name, content := range edition("v1") {
		writeFile(t, filepath.Join(dir, "web", name), content)
	}
	git("init", "-q", "-b", "master")
	git("add", "-A")
	git("commit", "-q", "-m", "Add web")
	git("checkout", "-q", "-b", "feature")
	git("rm", "-qr", "web")
	git("commit", "-q", "-m", "Remove web")

	store := gitrepo.NewBranchStore(dir)
	entries, err := store.List(t.Context())
	if err != nil || len(entries) != 1 || entries[0].Self.Version != "master" {
		t.Fatalf("got %+v and %v, want the package of master", entries, err)
	}
	git("checkout", "-q", "master")
	op := update.Operation{Action: update.Create, Revision: regraft.RevisionInfo{Package: "web", Workspace: "next"}, Content: packageOf(t, edition("v2"))}
	results, err := store.Write(t.Context(), []update.Operation{op})
	check(t, errors.Join(err, results[0].Err))
	results, err = store.Write(t.Context(), []update.Operation{move(results[0].Entry, regraft.Published)})
	check(t, err)
	fails(t, results[0].Err, nil, "checked out", "pull request from upgrade/next/rest")
	equal(t, "status", git("status", "--porcelain"), "")
}
