package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// releaseAll tags each version of a package, and returns the locks by version.
func releaseAll(repo *gittest.Repo, dir, versions string) map[string]regraft.Lock {
	locks := map[string]regraft.Lock{}
	for version := range strings.FieldsSeq(versions) {
		locks[version] = repo.Release(dir, version, map[string]string{"version.txt": version})
	}
	return locks
}

func TestResolveTakesLatestAndConstraints(t *testing.T) {
	repo := gittest.New(t)
	locks := releaseAll(repo, "web", "v1.2.0 v1.10.0 v2.0.0 v2.1.0-rc.1 nightly")
	repo.Branch("1.2.x", locks["nightly"].Commit)
	releaseAll(repo, "db", "v9.0.0")
	engine := update.New(gitrepo.NewSource())
	for _, test := range []struct{ current, target, want string }{
		{"", "latest", "web/v2.0.0"},
		{"v1.2.0", "^1.2", "web/v1.10.0"},
		{"v1.2.0", ">=1.0.0, <1.5 || 3.x", "web/v1.2.0"},
		{"v1.2.0", "1.10.0", "web/v1.10.0"},
		{"v1.2.0", "2.1.0-rc.1", "web/v2.1.0-rc.1"},
		{"v1.2.0", "1.2.x", "1.2.x"},
		{"v2.0.0", "~1.2", "web/v1.2.0"},
		{"v2.1.0-rc.1", "latest", "web/v2.1.0-rc.1"},
		{"nightly", "latest", "web/nightly"},
		{"v1.2.0", "^3", "version not found: v2.1.0-rc.1 is outside ^3"},
		{"v1.2.0", "v1.3.0", `version "v1.3.0" not found`},
		{"v1.2.0", "mian", `version "mian" not found`},
		{"v1.2.0", ">=1.2.y", "column 3"},
	} {
		lock, err := engine.Resolve(t.Context(), regraft.Ref{Repo: repo.Dir, Directory: "/web", Version: test.target}, locks[test.current])
		if err == nil && lock.Version != test.want || err != nil && !strings.Contains(err.Error(), " "+test.want) && !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%+v: got %q, %v", test, lock.Version, err)
		}
	}

	repo.Tag("web/latest", locks["v1.2.0"].Commit)
	lock, err := engine.Resolve(t.Context(), regraft.Ref{Repo: repo.Dir, Directory: "/web", Version: update.Latest}, regraft.Lock{})
	if lock.Commit != locks["v1.2.0"].Commit {
		t.Errorf("a tag named latest did not win: %v, %v", lock, err)
	}
}

func TestResolveFollowsPorchsShortDirectory(t *testing.T) {
	repo := gittest.New(t)
	releaseAll(repo, "other/web", "v1 v2 v20")
	locks := releaseAll(repo, "base/web", "v1 v2 v10")
	current := locks["v1"]
	current.Directory = "web"
	for target, want := range map[string]string{"v2": "v2", "latest": "v10"} {
		lock, err := update.New(gitrepo.NewSource()).Resolve(t.Context(), regraft.Ref{Repo: repo.Dir, Directory: "web", Version: target}, current)
		if lock.Commit != locks[want].Commit {
			t.Errorf("%s: got %v, %v", target, lock, err)
		}
	}
}

func TestAvailableVersions(t *testing.T) {
	repo := gittest.New(t)
	locks := releaseAll(repo, "web", "v1.0.0 v1.1.0-rc.1 v1.1.0 v1.10.0 v2.0.0-rc.1")
	repo.Tag("web/v1.1.0", locks["v1.10.0"].Commit)
	repo.DeleteRef("refs/tags/web/v1.0.0")
	engine := update.New(gitrepo.NewSource())
	for current, want := range map[string]string{
		"v1.0.0":      "[v1.1.0 v1.10.0] [v2.0.0-rc.1] false",
		"v1.1.0":      "[v1.10.0] [v2.0.0-rc.1] true",
		"v2.0.0-rc.1": "[] [] false",
	} {
		available, err := engine.Available(t.Context(), locks[current])
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(available.Updates, available.Prereleases, !available.Moved.IsZero()); got != want {
			t.Errorf("%s: got %s, want %s", current, got, want)
		}
	}
	if _, err := engine.Available(t.Context(), regraft.Lock{}); !strings.Contains(fmt.Sprint(err), "adopt") {
		t.Errorf("without a lock: %v", err)
	}
}
