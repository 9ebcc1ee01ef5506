package gitrepo_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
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

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

// withAndWithoutAtomic runs a test on a repository that has app/v1, for both kinds of server.
func withAndWithoutAtomic(t *testing.T, test func(t *testing.T, repo *gittest.Repo)) {
	t.Parallel()
	for _, atomic := range []string{"true", "false"} {
		t.Run("atomic="+atomic, func(t *testing.T) {
			t.Parallel()
			repo, _ := blueprint(t)
			repo.Git(t, "config", "receive.advertiseAtomic", atomic)
			test(t, repo)
		})
	}
}

// overtaken returns a store whose first push arrives just after rival has run.
func overtaken(t *testing.T, repo *gittest.Repo, rival func()) *gitrepo.Store {
	var once sync.Once
	_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if isPush(r) {
			once.Do(rival)
		}
		git.ServeHTTP(w, r)
	})
	return newStore(t, url)
}

func TestLosingARaceFailsOnlyTheStaleOperation(t *testing.T) {
	withAndWithoutAtomic(t, func(t *testing.T, repo *gittest.Repo) {
		rival := gitrepo.NewStore(repo.Dir)
		drafts := write(t, rival, creates(t, 3, "one")...)
		store := overtaken(t, repo, func() {
			repo.Commit("drafts/site-0/one", "site-0", edition("by-hand"))
			do(t, rival, move(drafts[1].Entry, regraft.Published))
		})
		results := write(t, store, move(drafts[0].Entry, regraft.Published), move(drafts[2].Entry, regraft.Published))
		fails(t, results[0].Err, update.ErrStale)
		check(t, results[1].Err)
		equal(t, "refs", refNames(t, repo), []string{"drafts/site-0/one", "main", "app/v1", "site-1/v1", "site-2/v1"})
		equal(t, "main", repo.Git(t, "ls-tree", "--name-only", "main"), "app\nsite-1\nsite-2")
	})
}

func TestDraftThatWasPublishedMeanwhileIsNotMadeAgain(t *testing.T) {
	withAndWithoutAtomic(t, func(t *testing.T, repo *gittest.Repo) {
		rival := gitrepo.NewStore(repo.Dir, gitrepo.WithAuthor("Rival", "rival@example.com"))
		store := overtaken(t, repo, func() { do(t, rival, move(do(t, rival, create(t, "app", "next")), regraft.Published)) })
		fails(t, write(t, store, create(t, "app", "next"))[0].Err, update.ErrExists)
		equal(t, "refs", refNames(t, repo), []string{"main", "app/v1", "app/v2"})
	})
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	withAndWithoutAtomic(t, func(t *testing.T, repo *gittest.Repo) {
		const packages = 12
		served := repo.Serve(t)
		var writers sync.WaitGroup
		var published atomic.Int32
		for _, url := range []string{served, served, repo.Dir, repo.Dir} {
			store := newStore(t, url)
			writers.Go(func() {
				write(t, store, creates(t, packages, "one")...)
				for _, result := range publishDrafts(t, store) {
					if result.Err == nil {
						published.Add(1)
					}
				}
			})
		}
		writers.Wait()
		published.Add(int32(len(publishDrafts(t, gitrepo.NewStore(repo.Dir)))))
		equal(t, "reports of success", published.Load(), packages)
		isPublishedOnce(t, repo, packages, 1)
	})
}

// isPublishedOnce checks that each site has one revision for each round, the last of them on main.
func isPublishedOnce(t *testing.T, repo *gittest.Repo, packages, rounds int) {
	t.Helper()
	numbers := map[string]int{}
	for _, entry := range list(t, gitrepo.NewStore(repo.Dir)) {
		if numbers[entry.Package]++; entry.Number != numbers[entry.Package] {
			t.Errorf("unexpected %+v", entry.RevisionInfo)
		}
	}
	var onMain, tagged []string
	for i := range packages {
		pkg := fmt.Sprint("site-", i)
		equal(t, "revisions of "+pkg, numbers[pkg], rounds)
		onMain, tagged = append(onMain, "main:"+pkg), append(tagged, fmt.Sprintf("%s/v%d:%[1]s", pkg, rounds))
	}
	equal(t, "main", repo.Git(t, append([]string{"rev-parse"}, onMain...)...), repo.Git(t, append([]string{"rev-parse"}, tagged...)...))
	repo.Git(t, "fsck", "--strict")
}

func TestHookThatRefusesOneRefDoesNotStopTheOthers(t *testing.T) {
	withAndWithoutAtomic(t, func(t *testing.T, repo *gittest.Repo) {
		writeFile(t, filepath.Join(repo.Dir, "hooks", "update"), "#!/bin/sh\ncase $1 in */site-1/*) echo 'site-1 is frozen'; exit 1;; esac\n")
		results := write(t, newStore(t, repo.Serve(t)), creates(t, 3, "one")...)
		fails(t, results[1].Err, nil, "hook declined", "site-1 is frozen")
		equal(t, "refs", refNames(t, repo), []string{"drafts/site-0/one", "drafts/site-2/one", "main", "app/v1"})
	})
}

func TestConnectionLostAtEachStepOfAPublication(t *testing.T) {
	withAndWithoutAtomic(t, func(t *testing.T, repo *gittest.Repo) {
		var pushesLeft atomic.Int32
		_, url := front(t, repo, func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			if isPush(r) && pushesLeft.Add(-1) == 0 {
				git.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			git.ServeHTTP(w, r)
		})
		store := newStore(t, url)
		for step := 1; step <= 3; step++ {
			pushesLeft.Store(-1)
			draft := write(t, store, creates(t, 1, fmt.Sprint("step-", step))...)[0]
			pushesLeft.Store(int32(step))
			if _, err := store.Write(t.Context(), []update.Operation{move(draft.Entry, regraft.Published)}); pushesLeft.Swap(-1) == 0 {
				fails(t, err, regraft.ErrUnreachable)
			}
			publishDrafts(t, store)
			isPublishedOnce(t, repo, 1, step)
		}
	})
}

func TestGitsOwnLockIsRespected(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	store, lock := gitrepo.NewStore(repo.Dir), filepath.Join(repo.Dir, "refs", "heads", "drafts", "site-0", "one.lock")
	writeFile(t, lock, "")
	results := write(t, store, creates(t, 2, "one")...)
	fails(t, results[0].Err, nil, lock, "remove the file")
	check(t, results[1].Err)
	check(t, os.Remove(lock))
	do(t, store, creates(t, 1, "one")[0])
}

const (
	victimVariable = "REGRAFT_TEST_VICTIM"
	victimPackages = 30
)

// upgradeAll gives each site a revision for each round, going on from where an earlier run stopped.
func upgradeAll(t *testing.T, dir string, rounds int) {
	store := gitrepo.NewStore(dir)
	for round := (len(list(t, store)) - 2) / victimPackages; round < rounds; round++ {
		write(t, store, creates(t, victimPackages, fmt.Sprint("round-", round))...)
		publishDrafts(t, store)
	}
}

func TestKillLeavesEachBatchWholeOrUndone(t *testing.T) {
	if dir := os.Getenv(victimVariable); dir != "" {
		fmt.Println("started")
		upgradeAll(t, dir, 1000)
		return
	}
	t.Parallel()
	repo, _ := blueprint(t)
	random, rounds := rand.New(rand.NewPCG(1, 2)), 0
	for range 15 {
		victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), victimVariable+"="+repo.Dir)
		output, err := victim.StdoutPipe()
		check(t, err)
		check(t, victim.Start())
		bufio.NewScanner(output).Scan()
		// Half of the kills wait for the moment at which locks are held.
		time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		for deadline, waits := time.Now().Add(time.Second), random.IntN(2) == 0; waits && time.Now().Before(deadline) && len(lockFiles(t, repo)) == 0; {
			time.Sleep(100 * time.Microsecond)
		}
		check(t, victim.Process.Kill())
		_ = victim.Wait()

		repo.Git(t, "fsck", "--strict")
		revisions := len(list(t, gitrepo.NewStore(repo.Dir))) - 1
		equal(t, "revisions beyond whole batches", revisions%victimPackages, 0)
		rounds = revisions/victimPackages + 1
	}
	upgradeAll(t, repo.Dir, rounds)
	isPublishedOnce(t, repo, victimPackages, rounds)
	equal(t, "locks", lockFiles(t, repo), nil)
}

func lockFiles(t *testing.T, repo *gittest.Repo) (locks []string) {
	check(t, fs.WalkDir(os.DirFS(repo.Dir), ".", func(path string, _ fs.DirEntry, _ error) error {
		if path == "objects" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".lock") {
			locks = append(locks, path)
		}
		return nil
	}))
	return locks
}
