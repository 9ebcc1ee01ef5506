package gitrepo_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// withoutShallow hides the capability, and refuses a client that uses it all the same.
func withoutShallow(git http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body := peekBody(r); strings.Contains(body, "deepen ") || strings.Contains(body, "shallow") {
			http.Error(w, "Shallow fetches are not offered.", http.StatusUnauthorized)
			return
		}
		answer := httptest.NewRecorder()
		git.ServeHTTP(answer, r)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = io.WriteString(w, strings.Replace(answer.Body.String(), " shallow ", " another ", 1))
	})
}

// commitsIn asks git for the commits that a folder of a cache holds, with their parents.
func commitsIn(tb testing.TB, cache, folder string) map[string][]string {
	commits := map[string][]string{}
	dirs, _ := filepath.Glob(filepath.Join(cache, folder, "*"))
	for _, dir := range dirs {
		var names []string
		for line := range strings.Lines(gittest.Run(tb, dir, nil, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")) {
			if name, isCommit := strings.CutPrefix(line, "commit "); isCommit {
				names = append(names, name)
			}
		}
		var name string
		for line := range strings.Lines(gittest.Run(tb, dir, strings.NewReader(strings.Join(names, "")), "cat-file", "--batch")) {
			if words := strings.Fields(line); len(words) == 3 && words[1] == "commit" {
				name = words[0]
				commits[name] = nil
			} else if len(words) == 2 && words[0] == "parent" {
				commits[name] = append(commits[name], words[1])
			}
		}
	}
	return commits
}

// holds checks how many commits each copy of a cache has.
func holds(tb testing.TB, cache string, whole, shallow int) {
	tb.Helper()
	equal(tb, "commits in the whole and the shallow copy", []int{len(commitsIn(tb, cache, wholeCopy)), len(commitsIn(tb, cache, shallowCopy))}, []int{whole, shallow})
}

// importHistory adds commits to a repository, each with the parents of the given numbers and the edition of its own number.
// Their clocks are wrong. It returns their names, and leaves main at the last.
func importHistory(tb testing.TB, repo *gittest.Repo, parents [][]int) []string {
	var stream strings.Builder
	for i := range parents {
		fmt.Fprintf(&stream, "reset refs/heads/main\ncommit refs/heads/main\nmark :%d\ncommitter A <a@example.com> %d +0000\ndata 0\n", i+1, 1_700_000_000+i*7919%1000)
		for n, parent := range parents[i] {
			fmt.Fprintf(&stream, "%s :%d\n", []string{"from", "merge"}[min(n, 1)], parent+1)
		}
		for _, name := range []string{"Kptfile", "doc/notes.md"} {
			content := edition(fmt.Sprint(i))[name]
			fmt.Fprintf(&stream, "M 644 inline app/%s\ndata %d\n%s\n", name, len(content), content)
		}
		fmt.Fprintf(&stream, "\nget-mark :%d\n", i+1)
	}
	return strings.Fields(gittest.Run(tb, repo.Dir, strings.NewReader(stream.String()), "fast-import", "--quiet"))
}

// linearHistory returns a repository with one line of commits.
func linearHistory(tb testing.TB, length int) (*gittest.Repo, []string) {
	repo, parents := gittest.New(tb), make([][]int, length)
	for i := 1; i < length; i++ {
		parents[i] = []int{i - 1}
	}
	return repo, importHistory(tb, repo, parents)
}

func lockAt(url, commit string) regraft.Lock {
	return regraft.Lock{Ref: regraft.Ref{Repo: url, Directory: "/app"}, Commit: commit}
}

// fetches checks that a commit of an imported history holds its edition.
func fetches(ctx context.Context, tb testing.TB, source *gitrepo.Source, url string, commits []string, number int) {
	tb.Helper()
	pkg, err := source.Fetch(ctx, lockAt(url, commits[number]))
	check(tb, err)
	equal(tb, "files", pkg.Map(), edition(fmt.Sprint(number)))
}

func serveDaemon(tb testing.TB, repo *gittest.Repo) string {
	git := testenv.Program(tb, "git")
	return "git://" + gittest.Listen(tb, func(conn net.Conn) {
		daemon := exec.CommandContext(tb.Context(), git, "daemon", "--inetd", "--export-all", "--base-path="+filepath.Dir(repo.Dir))
		daemon.Stdin, daemon.Stdout = conn, conn
		_ = daemon.Run()
	}) + repo.URLPath()
}

// serveCounting adds up the bodies of all requests and responses.
func serveCounting(tb testing.TB, repo *gittest.Repo, traffic *atomic.Int64) string {
	_, url := front(tb, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		asked, answer := peekBody(r), httptest.NewRecorder()
		git.ServeHTTP(answer, r)
		traffic.Add(int64(len(asked) + answer.Body.Len()))
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = answer.Body.WriteTo(w)
	})
	return url
}

func TestOnlyTheCommitsInQuestionAreFetched(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 200)
	repo.Tag("v1", commits[100])
	repo.AnnotatedTag("v2", commits[120])
	repo.AnnotatedTag("v3", commits[130])
	repo.Tag("v8", repo.Git(t, "rev-parse", "main:app/Kptfile"))
	repo.Git(t, "tag", "-m", "A directory", "v9", "main:app")
	server := gittest.ServeSSH(t)
	for name, url := range map[string]string{"http": repo.Serve(t), "ssh": server.URL(repo), "git": serveDaemon(t, repo)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cache, ctx := t.TempDir(), t.Context()
			source := gitrepo.NewSource(gitrepo.WithCacheDir(cache), withAccess(gitrepo.Access{SSH: sshConfig(t, server)}))
			tags, err := source.Tags(ctx, regraft.Ref{Repo: url})
			check(t, err)
			equal(t, "tags of commits", tags, []string{"v1", "v2", "v3"})
			holds(t, cache, 0, 0)
			for _, number := range []int{100, 120, 199} {
				fetches(ctx, t, source, url, commits, number)
			}
			holds(t, cache, 0, 3)

			relations, err := source.Relate(ctx, lockAt(url, commits[120]), []regraft.Lock{lockAt(url, commits[100]), lockAt(url, commits[130])})
			check(t, err)
			equal(t, "relations", relations, []update.Relation{update.Ancestor, update.Descendant})
			holds(t, cache, 0, 1+130-100+32)
			fetches(ctx, t, source, url, commits, 110)

			states, err := source.Closest(ctx, regraft.Ref{Repo: url, Directory: "/app"}, packageOf(t, edition("3")), 1)
			check(t, err)
			equal(t, "the closest state", states[0].Commit.Commit, commits[3])
			verifyCopy(t, cache, shallowCopy)
		})
	}
}

func TestACommitWithoutARefIsFetchedAloneIfTheServerAllows(t *testing.T) {
	t.Parallel()
	server := gittest.ServeSSH(t)
	for setting, want := range map[string]struct{ whole, shallow int }{
		"allowAnySHA1InWant=true":       {0, 1},
		"allowReachableSHA1InWant=true": {0, 1},
		"allowTipSHA1InWant=true":       {40, 0}, // It invites the request, and then declines it.
		"allowTipSHA1InWant=false":      {0, 32},
	} {
		repo, commits := linearHistory(t, 40)
		key, value, _ := strings.Cut(setting, "=")
		repo.Git(t, "config", "uploadpack."+key, value)
		cache := t.TempDir()
		source := gitrepo.NewSource(gitrepo.WithCacheDir(cache), withAccess(gitrepo.Access{SSH: sshConfig(t, server)}))
		fetches(t.Context(), t, source, server.URL(repo), commits, 35)
		holds(t, cache, want.whole, want.shallow)
	}
}

func TestABaseIsLookedForOnItsBranchAndThenEverywhere(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 200)
	repo.Branch("main", commits[10])
	repo.Branch("stable", commits[190])
	repo.Branch("next", commits[199])
	url, cache := repo.Serve(t), t.TempDir()
	source := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
	for _, step := range []struct{ base, whole, shallow int }{{180, 0, 32}, {100, 0, 128}, {195, 200, 191}} {
		lock := lockAt(url, commits[step.base])
		lock.Version = "stable"
		pkg, err := source.Fetch(t.Context(), lock)
		check(t, err)
		equal(t, "files", pkg.Map(), edition(fmt.Sprint(step.base)))
		holds(t, cache, step.whole, step.shallow)
	}
}

func TestABusyServerIsNotAskedForTheWholeHistory(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	_, url := front(t, repo, refusingDepth(http.StatusTooManyRequests))
	_, err := get(t.Context(), newSource(t, gitrepo.Access{}), url, "v1")
	fails(t, err, regraft.ErrUnreachable, "try again later")
}

func refusingDepth(status int) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if strings.Contains(peekBody(r), "deepen") {
			failWith(w, status)
			return
		}
		git.ServeHTTP(w, r)
	}
}

// TestACacheIsSharedWithAClientOfWholeCopies stands for the first release, which takes any commit in the whole copy
// to have its history.
func TestACacheIsSharedWithAClientOfWholeCopies(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 5)
	url, cache, ctx := repo.Serve(t), t.TempDir(), t.Context()
	source := gitrepo.NewSource(gitrepo.WithCacheDir(cache))
	fetches(ctx, t, source, url, commits, 4)
	holds(t, cache, 0, 1)

	gittest.Run(t, copyIn(t, cache, wholeCopy), nil, "-c", "protocol.version=2", "fetch", "--quiet", url, "main:main")
	repo.Commit("main", "app", edition("skipped"))
	repo.Release("app", "v2", edition("v2"))
	gets(t, source, url, "v2")
	holds(t, cache, 7, 1)
	verifyCopy(t, cache, wholeCopy)
}

func TestServersThatBreakTheirPromiseOfShallowFetches(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 3)
	repo.Tag("v1", commits[0])
	// The last commit takes back a change, so its files are those of a commit below the boundary.
	restored := repo.CommitOn(commits[2:], "app", edition("1"))
	without := func(line string) func(http.ResponseWriter, *http.Request, http.Handler) {
		return func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			r.Body = io.NopCloser(strings.NewReader(regexp.MustCompile(`00..`+line+` .*\n`).ReplaceAllString(peekBody(r), "")))
			git.ServeHTTP(w, r)
		}
	}
	repo.Tag("v2", commits[1])
	repo.Tag("v3", restored)
	for name, handle := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"refuses the depth":    refusingDepth(http.StatusBadRequest),
		"fails at the depth":   refusingDepth(http.StatusInternalServerError),
		"ignores the depth":    without("deepen"),
		"ignores the boundary": without("shallow"),
	} {
		_, url := front(t, repo, handle)
		source := newSource(t, gitrepo.Access{})
		tags, err := source.Tags(t.Context(), regraft.Ref{Repo: url})
		check(t, err)
		equal(t, name, tags, []string{"v1", "v2", "v3"})
		for _, number := range []int{2, 1, 0} {
			fetches(t.Context(), t, source, url, commits, number)
		}
		relations, err := source.Relate(t.Context(), lockAt(url, restored), []regraft.Lock{lockAt(url, commits[0])})
		check(t, err)
		equal(t, name, relations, []update.Relation{update.Ancestor})
	}
}

func TestALaterFetchBringsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	repo, cache := gittest.New(t), t.TempDir()
	var traffic atomic.Int64
	url, files := serveCounting(t, repo, &traffic), map[string]string{}
	random := rand.New(rand.NewPCG(1, 1))
	for line := range 4000 {
		files[fmt.Sprint(line%4, ".txt")] += fmt.Sprintln(random.Int64())
	}
	for round := range 3 {
		for range 2 {
			files["0.txt"] += "more\n"
			repo.Commit("main", "app", files)
		}
		traffic.Store(0)
		pkg, err := get(t.Context(), gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, "main")
		check(t, err)
		equal(t, "files", pkg.Map(), files)
		if round > 0 && traffic.Load() > 2000 {
			t.Errorf("two more lines in a file of 20 KB took %d bytes", traffic.Load())
		}
	}
	verifyCopy(t, cache, shallowCopy)
}

func TestAShallowCopyThatLacksFilesIsPassedOver(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 1)
	// This commit's files come with its parent.
	same := repo.CommitOn(commits, "app", edition("0"))
	repo.Tag("v1", same)
	url, cache := repo.Serve(t), t.TempDir()
	fetches(t.Context(), t, gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, commits, 0)
	first, _ := filepath.Glob(filepath.Join(copyIn(t, cache, shallowCopy), "objects", "pack", "*.idx"))
	fetches(t.Context(), t, gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, []string{same}, 0)
	check(t, os.Remove(first[0]))
	fetches(t.Context(), t, gitrepo.NewSource(gitrepo.WithCacheDir(cache)), url, []string{same}, 0)
	holds(t, cache, 2, 1)
}

func TestABatchOfManyLocksTurnsToTheWholeHistory(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 40)
	repo.Git(t, "config", "uploadpack.allowReachableSHA1InWant", "true")
	var requests atomic.Int32
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		requests.Add(1)
		git.ServeHTTP(w, r)
	})
	source, batch := newSource(t, gitrepo.Access{}), update.Batch(t.Context())
	for number := range commits {
		fetches(batch, t, source, url, commits, number)
	}
	equal(t, "requests: a listing, the shallow fetches, and two for the whole history", requests.Load(), 1+16+2)
}

func TestManyCommitsAreRelatedByTheWholeHistory(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 70)
	url, cache := repo.Serve(t), t.TempDir()
	var others []regraft.Lock
	for _, commit := range commits[:69] {
		others = append(others, lockAt(url, commit))
	}
	relations, err := gitrepo.NewSource(gitrepo.WithCacheDir(cache)).Relate(t.Context(), lockAt(url, commits[69]), others)
	check(t, err)
	equal(t, "relations", relations, slices.Repeat([]update.Relation{update.Ancestor}, 69))
	holds(t, cache, 70, 0)
}

func TestOfflineNeverAnswersFromACutHistory(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 10)
	repo.Tag("v2", commits[2])
	repo.Tag("v1", commits[7])
	url, cache, ctx := repo.Serve(t), t.TempDir(), t.Context()
	online, offline := gitrepo.NewSource(gitrepo.WithCacheDir(cache)), gitrepo.NewSource(gitrepo.WithCacheDir(cache), gitrepo.Offline())
	current := regraft.Lock{Ref: regraft.Ref{Repo: url, Directory: "/app", Version: "v1"}, Commit: commits[7]}
	fetches(ctx, t, online, url, commits, 2)
	fetches(ctx, t, online, url, commits, 7)
	fetches(ctx, t, offline, url, commits, 7)

	_, err := update.New(offline).Available(ctx, current)
	fails(t, err, regraft.ErrOffline, "part of the repository's history")
	_, err = offline.Closest(ctx, current.Ref, packageOf(t, edition("3")), 1)
	fails(t, err, regraft.ErrOffline)
	_, err = get(ctx, offline, url, commits[7][:8])
	fails(t, err, regraft.ErrOffline)
	_, err = gitrepo.NewStore(url, gitrepo.WithCacheDir(cache), gitrepo.Offline()).List(ctx)
	fails(t, err, regraft.ErrOffline)

	for _, source := range []*gitrepo.Source{online, offline} {
		available, err := update.New(source).Available(ctx, current)
		check(t, err)
		equal(t, "updates, of which v2 is none, being older", len(available.Updates), 0)
	}
}

func TestABaseThatTheServerLostStaysInTheShallowCopy(t *testing.T) {
	t.Parallel()
	repo, commits := linearHistory(t, 4)
	url, source, ctx := repo.Serve(t), newSource(t, gitrepo.Access{}), t.Context()
	repo.Tag("v0", commits[0])
	repo.Tag("v1", commits[1])
	fetches(ctx, t, source, url, commits, 1)
	fetches(ctx, t, source, url, commits, 3)
	repo.DeleteRef("refs/tags/v1")
	repo.Branch("main", repo.CommitOn(commits[:1], "app", edition("rewritten")))
	others := []regraft.Lock{lockAt(url, commits[0]), lockAt(url, repo.Git(t, "rev-parse", "main"))}

	_, err := source.Relate(ctx, lockAt(url, commits[3]), others)
	fails(t, err, regraft.ErrNotFound, "rewritten")
	relations, err := source.Relate(ctx, lockAt(url, commits[1]), others)
	check(t, err)
	equal(t, "relations of the commit whose parent is left", relations, []update.Relation{update.Ancestor, update.Unrelated})
	pkg, err := get(ctx, source, url, commits[3][:10])
	check(t, err)
	equal(t, "files", pkg.Map(), edition("3"))
}

func TestAKnownAncestorIsNoUpdateThoughTheServerLostTheBase(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	commits := importHistory(t, repo, [][]int{nil, {0}, {0}, {1, 2}})
	url, source, ctx := repo.Serve(t), newSource(t, gitrepo.Access{}), t.Context()
	fetches(ctx, t, source, url, commits, 3)

	// The base is a merge. One parent keeps a tag, and the other is now in neither the cache nor the repository.
	repo.Branch("main", commits[0])
	repo.Tag("v9", commits[1])
	repo.Tag("v3", repo.CommitOn(commits[:1], "app", edition("v3")))
	current := lockAt(url, commits[3])
	current.Version = "v1"
	available, err := update.New(source).Available(ctx, current)
	check(t, err)
	equal(t, "updates", fmt.Sprint(available.Updates), "[v3]")
}

// TestRelationsAreThoseOfTheWholeHistory fetches parts of random histories in random order. It also checks
// that no request claims a commit that the cache lacks.
func TestRelationsAreThoseOfTheWholeHistory(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, repo, cache, ctx := rand.New(rand.NewPCG(seed, 1)), gittest.New(t), t.TempDir(), t.Context()
			parents := randomHistory(random, 400)
			commits := importHistory(t, repo, parents)
			repo.Git(t, "config", "uploadpack.allowAnySHA1InWant", "true")
			_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
				checkClaims(t, cache, peekBody(r))
				git.ServeHTTP(w, r)
			})
			online, offline := gitrepo.NewSource(gitrepo.WithCacheDir(cache)), gitrepo.NewSource(gitrepo.WithCacheDir(cache), gitrepo.Offline())
			compare := func(source *gitrepo.Source, a, b int) error {
				got, err := source.Relate(ctx, lockAt(url, commits[a]), []regraft.Lock{lockAt(url, commits[b])})
				if err == nil {
					equal(t, fmt.Sprint("what ", b, " is to ", a), got[0], trueRelation(parents, a, b))
				}
				return err
			}
			proven, unproven := 0, 0
			for range 4 {
				fetches(ctx, t, online, url, commits, random.IntN(len(commits)))
				a := 20 + random.IntN(len(commits)-40)
				check(t, compare(online, a, a-20+random.IntN(40)))
				inCache := commitsIn(t, cache, shallowCopy)
				var held []int
				for number, commit := range commits {
					if _, isHeld := inCache[commit]; isHeld {
						held = append(held, number)
						fetches(ctx, t, offline, url, commits, number)
					}
				}
				for range 100 {
					if err := compare(offline, held[random.IntN(len(held))], held[random.IntN(len(held))]); errors.Is(err, regraft.ErrOffline) {
						unproven++
					} else {
						check(t, err)
						proven++
					}
				}
			}
			equal(t, "commits in the whole copy", len(commitsIn(t, cache, wholeCopy)), 0)
			if proven == 0 || unproven == 0 {
				t.Errorf("%d answers were proven and %d were not; want both kinds", proven, unproven)
			}
		})
	}
}

// randomHistory returns the parents of commits on three lines, which now and then merge or fork.
func randomHistory(random *rand.Rand, length int) [][]int {
	parents, tips := make([][]int, length), make([]int, 3)
	for i := 1; i < length; i++ {
		line, other := random.IntN(len(tips)), tips[random.IntN(len(tips))]
		switch parents[i] = []int{tips[line]}; random.IntN(12) {
		case 0:
			parents[i] = slices.Compact(append(parents[i], other))
		case 1:
			parents[i] = []int{other}
		}
		tips[line] = i
	}
	return parents
}

func trueRelation(parents [][]int, a, b int) update.Relation {
	low, high := min(a, b), max(a, b)
	isReached := map[int]bool{high: true}
	for i := high; i > low; i-- {
		for _, parent := range parents[i] {
			isReached[parent] = isReached[parent] || isReached[i]
		}
	}
	switch {
	case a == b:
		return update.SameCommit
	case !isReached[low]:
		return update.Unrelated
	case b < a:
		return update.Ancestor
	}
	return update.Descendant
}

// checkClaims reads a request as a server does: the client has each "have" and its ancestors, down to each "shallow".
func checkClaims(t *testing.T, cache, request string) {
	var claimed []string
	for _, match := range regexp.MustCompile(`have (\w{40})`).FindAllStringSubmatch(request, -1) {
		claimed = append(claimed, match[1])
	}
	if len(claimed) == 0 {
		return
	}
	folder := wholeCopy
	if strings.Contains(request, "deepen") {
		folder = shallowCopy
	}
	held, seen := commitsIn(t, cache, folder), map[string]bool{}
	for ; len(claimed) > 0; claimed = claimed[1:] {
		commit := claimed[0]
		parents, isHeld := held[commit]
		if !isHeld {
			t.Errorf("the request claims %s, which the cache lacks", commit)
		}
		if !seen[commit] && !strings.Contains(request, "shallow "+commit) {
			seen[commit], claimed = true, append(claimed, parents...)
		}
	}
}
