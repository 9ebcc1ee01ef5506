package gitrepo_test

import (
	"testing"

	"github.com/regraft/regraft/internal/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
	"github.com/regraft/regraft/update/storetest"
)

func TestStoreConforms(t *testing.T) {
	for name, url := range map[string]func(*testing.T, *gittest.Repo) string{
		"local": func(_ *testing.T, repo *gittest.Repo) string { return repo.Dir },
		"http":  func(t *testing.T, repo *gittest.Repo) string { return repo.Serve(t) },
		"without atomic push": func(t *testing.T, repo *gittest.Repo) string {
			repo.Git(t, "config", "receive.advertiseAtomic", "false")
			return repo.Serve(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, func(t *testing.T) storetest.Subject {
				repo := gittest.New(t)
				url, cache := url(t, repo), gitrepo.WithCacheDir(t.TempDir())
				return storetest.Subject{
					Store:      gitrepo.NewStore(url, gitrepo.WithCacheDir(t.TempDir())),
					Repository: "repo",
					Reopen:     func() update.Store { return gitrepo.NewStore(url, cache) },
				}
			})
		})
	}
}
