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

// The folders of a cache.
const (
	wholeCopy   = "v1"
	shallowCopy = "shallow-v1"
)

// copyIn returns the one repository that a folder of a cache holds.
func copyIn(tb testing.TB, cache, folder string) string {
	copies, err := filepath.Glob(filepath.Join(cache, folder, "*"))
	if err != nil || len(copies) != 1 {
		tb.Fatalf("the cache holds %v (%v)", copies, err)
	}
	return copies[0]
}

// forEachCopy runs a test with a server that leads to each kind of copy.
func forEachCopy(t *testing.T, test func(t *testing.T, folder string)) {
	t.Parallel()
	for _, folder := range []string{wholeCopy, shallowCopy} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			test(t, folder)
		})
	}
}

// frontFor is front with a server that leads to the given kind of copy.
func frontFor(tb testing.TB, folder string, repo *gittest.Repo, handle func(http.ResponseWriter, *http.Request, http.Handler)) (*httptest.Server, string) {
	return front(tb, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if folder == wholeCopy {
			git = withoutShallow(git)
		}
		handle(w, r, git)
	})
}

func passOn(w http.ResponseWriter, r *http.Request, git http.Handler) { git.ServeHTTP(w, r) }

// verifyCopy has git check a copy. The refs of a shallow one name objects that it lacks, so only its packs are checked.
func verifyCopy(tb testing.TB, cache, folder string) {
	dir := copyIn(tb, cache, folder)
	indexes, _ := filepath.Glob(filepath.Join(dir, "objects", "pack", "*.idx"))
	gittest.Run(tb, dir, nil, append([]string{"verify-pack"}, indexes...)...)
	gittest.Run(tb, copyIn(tb, cache, wholeCopy), nil, "fsck", "--strict")
}

func TestOneFetchServesABatchAndTheCacheNeedsNoNetwork(t *testing.T) {
	forEachCopy(t, func(t *testing.T, folder string) {
		repo, cache := gittest.New(t), t.TempDir()
		var locks []regraft.Lock
		for i := range 10 {
			locks = append(locks, repo.Release(fmt.Sprint("app-", i), "v1", edition(fmt.Sprint(i))))
		}
		var fetches atomic.Int32
		server, url := frontFor(t, folder, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			if r.Method == http.MethodPost {
				fetches.Add(1)
			}
			git.ServeHTTP(w, r)
		})
		for i := range locks {
			locks[i].Repo = url
		}
		// Each source stands for a process of its own.
		fetchAll := func(sources int, resolveFirst bool) {
			var done sync.WaitGroup
			for range sources {
				source, batch := gitrepo.NewSource(gitrepo.WithCacheDir(cache)), update.Batch(t.Context())
				for i := range locks {
					if resolveFirst {
						_, err := source.Resolve(batch, locks[i].Ref)
						check(t, err)
					}
				}
				for i, lock := range locks {
					done.Go(func() {
						if pkg, err := source.Fetch(batch, lock); err != nil || !pkg.Equal(packageOf(t, edition(fmt.Sprint(i)))) {
							t.Errorf("%s: %v, %v", lock.Directory, pkg.Map(), err)
						}
					})
				}
			}
			done.Wait()
		}
		fetchAll(3, true)
		equal(t, "fetches", fetches.Load(), 1)
		server.Close()
		fetchAll(1, false)
		_, err := get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "main")
		fails(t, err, regraft.ErrUnreachable, "check the URL")
		verifyCopy(t, cache, folder)
	})
}

func TestCacheMayBeDeletedAtAnyTime(t *testing.T) {
	forEachCopy(t, func(t *testing.T, folder string) {
		repo, _ := blueprint(t)
		_, url := frontFor(t, folder, repo, passOn)
		cache := t.TempDir()
		source := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
		gets(t, source, url, "v1")
		check(t, os.RemoveAll(cache))
		repo.Release("app", "v2", edition("v2"))
		gets(t, source, url, "v2")
	})
}

func TestProcessesShareACacheThoughOneIsKilledWhileItFetches(t *testing.T) {
	const variable = "REGRAFT_TEST_FETCH"
	if url, cache, isChild := strings.Cut(os.Getenv(variable), " "); isChild {
		source := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
		gets(t, source, url, "v1")
		// The server outlives this process, so a connection that Close left would fail the check for leaks.
		check(t, source.Close())
		return
	}
	name := t.Name()
	forEachCopy(t, func(t *testing.T, folder string) {
		repo, _ := blueprint(t)
		cache, halfSent := t.TempDir(), make(chan struct{})
		var fetches atomic.Int32
		_, url := frontFor(t, folder, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			if r.Method != http.MethodPost || fetches.Add(1) > 1 {
				git.ServeHTTP(w, r)
				return
			}
			sendHalf(w, r, git)
			close(halfSent)
			<-r.Context().Done()
		})
		start := func() *exec.Cmd {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+name+"$")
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
		verifyCopy(t, cache, folder)
	})
}

func sendHalf(w http.ResponseWriter, r *http.Request, git http.Handler) {
	whole := httptest.NewRecorder()
	git.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

func TestCancelInMidFetchLeavesNothing(t *testing.T) {
	forEachCopy(t, func(t *testing.T, folder string) {
		repo, _ := blueprint(t)
		ctx, cancel := context.WithCancel(t.Context())
		_, url := frontFor(t, folder, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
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
		left, _ := os.ReadDir(filepath.Join(copyIn(t, cache, folder), "objects", "pack"))
		equal(t, "files left", len(left), 0)
		gets(t, source, url, "v1")
	})
}

func TestCacheStaysTidyAndKeepsWhatTheServerDropped(t *testing.T) {
	forEachCopy(t, func(t *testing.T, folder string) {
		repo, cache := gittest.New(t), t.TempDir()
		_, url := frontFor(t, folder, repo, passOn)
		longLived := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
		editions, abandoned := map[string]string{}, ""
		for round := range 28 {
			// Each round is a history of its own, with deltas, and with a file that all others have.
			repo.DeleteRef("refs/heads/main")
			var commits []string
			for _, name := range []string{fmt.Sprint("first-", round), "common", fmt.Sprint("last-", round)} {
				commit := repo.Commit("main", "app", edition(name))
				editions[commit], commits = name, append(commits, commit)
			}
			source := longLived
			if round > 0 {
				source = gitrepo.NewSource(gitrepo.WithCacheDir(cache))
			}
			batch := update.Batch(t.Context())
			for i, commit := range commits {
				repo.Tag(fmt.Sprint("v", i), commit)
			}
			for _, version := range []string{"v0", "v1"} {
				_, err := source.Resolve(batch, regraft.Ref{Repo: url, Version: version})
				check(t, err)
			}
			_, err := get(batch, source, url, "main")
			check(t, err)
			if round == 0 {
				abandoned = filepath.Join(copyIn(t, cache, folder), "objects", "pack", "tmp_abandoned")
				writeFile(t, abandoned, "PACK")
				check(t, os.Chtimes(abandoned, time.Time{}, time.Now().AddDate(0, 0, -2)))
			}
		}
		if files, _ := os.ReadDir(filepath.Dir(abandoned)); len(files) != 2*4 {
			t.Errorf("want four packs with their indexes, got %v", files)
		}
		verifyCopy(t, cache, folder)
		check(t, os.RemoveAll(repo.Dir))
		for commit, name := range editions {
			pkg, err := longLived.Fetch(t.Context(), regraft.Lock{Ref: regraft.Ref{Repo: url, Directory: "/app"}, Commit: commit})
			check(t, err)
			equal(t, name, pkg.Map(), edition(name))
		}
	})
}

func TestCacheThatCannotBeUsedIsNamed(t *testing.T) {
	forEachCopy(t, func(t *testing.T, folder string) {
		repo, _ := blueprint(t)
		_, url := frontFor(t, folder, repo, passOn)
		cache := t.TempDir()
		writeFile(t, filepath.Join(cache, "file"), "")
		_, err := get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(filepath.Join(cache, "file"))), url, "v1")
		fails(t, err, nil, cache, "a cache directory that can be written")

		gets(t, gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "v1")
		indexes, _ := filepath.Glob(filepath.Join(copyIn(t, cache, folder), "objects", "pack", "*.idx"))
		check(t, errors.Join(os.Chmod(indexes[0], 0o644), os.Truncate(indexes[0], 100)))
		_, err = get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "v1")
		fails(t, err, nil, indexes[0], "delete that copy")
	})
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

func TestShallowCacheOfLayout1Opens(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	check(t, os.CopyFS(cache, os.DirFS("testdata/cache")))
	source := gitrepo.NewSource(gitrepo.WithCacheDir(cache), gitrepo.Offline())
	const url = "https://git.invalid/fleet.git"
	gets(t, source, url, "v2")
	tags, err := source.Tags(t.Context(), regraft.Ref{Repo: url})
	check(t, err)
	equal(t, "tags", tags, []string{"app/v1", "app/v2", "app/v3"})
	_, err = get(t.Context(), source, url, "v3")
	fails(t, err, regraft.ErrOffline)
}
