package gitrepo_test

import (
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestSymbolicBranchIsFollowed(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"local", "http"} {
		t.Run(transport, func(t *testing.T) {
			repo, first := blueprint(t)
			repo.Git(t, "pack-refs", "--all")
			for name, target := range map[string]string{
				"refs/heads/master": "main", "refs/heads/stable": "master", "HEAD": "stable", "refs/heads/dangling": "gone",
			} {
				repo.Git(t, "symbolic-ref", name, "refs/heads/"+target)
			}
			url := repo.Dir
			if transport == "http" {
				url = repo.Serve(t)
			}
			source := newSource(t, gitrepo.Access{})
			for _, version := range []string{"master", "stable", ""} {
				lock, err := source.Resolve(t.Context(), regraft.Ref{Repo: url, Directory: "/app", Version: version})
				check(t, err)
				equal(t, "commit of "+version, lock.Commit, first.Commit)
			}
			_, err := get(t.Context(), source, url, "dangling")
			fails(t, err, regraft.ErrNotFound)

			store := newStore(t, url, gitrepo.WithBranch("master"))
			do(t, store, move(do(t, store, create(t, "web", "first")), regraft.Published))
			equal(t, "main", repo.Git(t, "rev-parse", "main"), repo.Git(t, "rev-parse", "web/v1^{commit}"))
			equal(t, "master", repo.Git(t, "symbolic-ref", "refs/heads/master"), "refs/heads/main")
		})
	}
}

func TestVersionWithASlashInABrowserAddressIsExplained(t *testing.T) {
	t.Parallel()
	repo, first := blueprint(t)
	repo.Branch("feature/big/new", first.Commit)
	for ref, want := range map[regraft.Ref]string{
		{Repo: repo.Dir, Version: "feature", Directory: "/big/new/app"}: "/app@feature/big/new",
		{Repo: repo.Dir, Version: "app", Directory: "/v1/app"}:          "/app@app/v1",
	} {
		_, err := newSource(t, gitrepo.Access{}).Resolve(t.Context(), ref)
		fails(t, err, regraft.ErrNotFound, "write "+repo.Dir+want)
	}
}
