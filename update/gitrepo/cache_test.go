package gitrepo_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// copyIn returns the one repository that a cache holds.
func copyIn(tb testing.TB, cache string) string {
	copies, err := filepath.Glob(filepath.Join(cache, "v1", "*"))
	if err != nil || len(copies) != 1 {
		tb.Fatalf("the cache holds %v (%v)", copies, err)
	}
	return copies[0]
}

func TestOneFetchServesABatchAndTheCacheNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	repo, cache := gittest.New(t), t.TempDir()
	var locks []regraft.Lock
	for i := range 10 {
		locks = append(locks, repo.Release(fmt.Sprint("app-", i), "v1", edition(fmt.Sprint(i))))
	}
	var fetches atomic.Int32
	server, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method == http.MethodPost {
			fetches.Add(1)
		}
		git.ServeHTTP(w, r)
	})
	// Each source stands for a process of its own.
	fetchAll := func(sources int) {
		var done sync.WaitGroup
		for range sources {
			source, batch := gitrepo.NewSource(gitrepo.WithCacheDir(cache)), update.Batch(t.Context())
			for i, lock := range locks {
				done.Go(func() {
					lock.Repo = url
					if pkg, err := source.Fetch(batch, lock); err != nil || !pkg.Equal(packageOf(t, edition(fmt.Sprint(i)))) {
						t.Errorf("%s: %v, %v", lock.Directory, pkg.Map(), err)
					}
				})
			}
		}
		done.Wait()
	}
	fetchAll(3)
	equal(t, "fetches", fetches.Load(), 1)
	server.Close()
	fetchAll(1)
	_, err := get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "main")
	fails(t, err, regraft.ErrUnreachable, "check the URL")
	gittest.Run(t, copyIn(t, cache), nil, "fsck", "--strict")
}

func TestCacheMayBeDeletedAtAnyTime(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	url, cache := repo.Serve(t), t.TempDir()
	source := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
	gets(t, source, url, "v1")
	check(t, os.RemoveAll(cache))
	repo.Release("app", "v2", edition("v2"))
	gets(t, source, url, "v2")
}

func TestProcessesShareACacheThoughOneIsKilledWhileItFetches(t *testing.T) {
	const variable = "REGRAFT_TEST_FETCH"
	if url, cache, isChild := strings.Cut(os.Getenv(variable), " "); isChild {
		gets(t, gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "v1")
		return
	}
	t.Parallel()
	repo, _ := blueprint(t)
	cache, halfSent := t.TempDir(), make(chan struct{})
	var fetches atomic.Int32
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method != http.MethodPost || fetches.Add(1) > 1 {
			git.ServeHTTP(w, r)
			return
		}
		sendHalf(w, r, git)
		close(halfSent)
		<-r.Context().Done()
	})
	start := func() *exec.Cmd {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.Stdout = append(os.Environ(), variable+"="+url+" "+cache), new(strings.Builder)
		check(t, child.Start())
		return child
	}
	victim := start()
	<-halfSent
	others := []*exec.Cmd{start(), start(), start()}
	check(t, victim.Process.Kill())
	_ = victim.Wait()
	for _, other := range others {
		if err := other.Wait(); err != nil {
			t.Errorf("%v: %s", err, other.Stdout)
		}
	}
	equal(t, "fetches", fetches.Load(), 2)
	gittest.Run(t, copyIn(t, cache), nil, "fsck", "--strict")
}

func sendHalf(w http.ResponseWriter, r *http.Request, git http.Handler) {
	whole := httptest.NewRecorder()
	git.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

func TestCancelInMidFetchLeavesNothing(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.Method != http.MethodPost || ctx.Err() != nil {
			git.ServeHTTP(w, r)
			return
		}
		sendHalf(w, r, git)
		cancel()
		<-r.Context().Done()
	})
	cache := t.TempDir()
	source := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
	_, err := get(ctx, source, url, "v1")
	fails(t, err, context.Canceled)
	left, _ := os.ReadDir(filepath.Join(copyIn(t, cache), "objects", "pack"))
	equal(t, "files left", len(left), 0)
	gets(t, source, url, "v1")
}

func TestCacheStaysTidyAndKeepsWhatTheServerDropped(t *testing.T) {
	t.Parallel()
	repo, cache := gittest.New(t), t.TempDir()
	url, longLived := repo.Serve(t), gitrepo.NewSource(gitrepo.WithCacheDir(cache))
	editions, abandoned := map[string]string{}, ""
	for round := range 28 {
		// Each round is a history of its own, with deltas, and with a file that all others have.
		repo.DeleteRef("refs/heads/main")
		for _, name := range []string{fmt.Sprint("first-", round), "common", fmt.Sprint("last-", round)} {
			editions[repo.Commit("main", "app", edition(name))] = name
		}
		source := longLived
		if round > 0 {
			source = gitrepo.NewSource(gitrepo.WithCacheDir(cache))
		}
		_, err := get(t.Context(), source, url, "main")
		check(t, err)
		if round == 0 {
			abandoned = filepath.Join(copyIn(t, cache), "objects", "pack", "tmp_abandoned")
			writeFile(t, abandoned, "PACK")
			check(t, os.Chtimes(abandoned, time.Time{}, time.Now().AddDate(0, 0, -2)))
		}
	}
	if files, _ := os.ReadDir(filepath.Dir(abandoned)); len(files) != 2*4 {
		t.Errorf("want four packs with their indexes, got %v", files)
	}
	gittest.Run(t, copyIn(t, cache), nil, "fsck", "--strict")
	check(t, os.RemoveAll(repo.Dir))
	for commit, name := range editions {
		pkg, err := longLived.Fetch(t.Context(), regraft.Lock{Ref: regraft.Ref{Repo: url, Directory: "/app"}, Commit: commit})
		check(t, err)
		equal(t, name, pkg.Map(), edition(name))
	}
}

func TestCacheThatCannotBeUsedIsNamed(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	url, cache := repo.Serve(t), t.TempDir()
	writeFile(t, filepath.Join(cache, "file"), "")
	_, err := get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(filepath.Join(cache, "file"))), url, "v1")
	fails(t, err, nil, cache, "a cache directory that can be written")

	gets(t, gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "v1")
	indexes, _ := filepath.Glob(filepath.Join(copyIn(t, cache), "objects", "pack", "*.idx"))
	check(t, errors.Join(os.Chmod(indexes[0], 0o644), os.Truncate(indexes[0], 100)))
	_, err = get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "v1")
	fails(t, err, nil, indexes[0], "delete that copy")
}

func TestCacheOfLayout1Opens(t *testing.T) {
	t.Parallel()
	repo, cache := imported(t, "store-v1.fast-export"), t.TempDir()
	lock := regraft.Lock{Ref: regraft.Ref{Repo: "https://robot@git.invalid/fleet.git/", Directory: "/eu/web"}, Commit: repo.Git(t, "rev-parse", "eu/web/v1")}
	gittest.Run(t, cache, nil, "clone", "--bare", repo.Dir, "v1/7798930cc7455798eabf312880fa8321")
	offline := gitrepo.Access{Proxy: func(*http.Request) (*url.URL, error) { return nil, errors.New("offline") }}
	pkg, err := gitrepo.NewSource(gitrepo.WithCacheDir(cache), withAccess(offline)).Fetch(t.Context(), lock)
	check(t, err)
	equal(t, "files", pkg.Map(), edition("first"))
}
