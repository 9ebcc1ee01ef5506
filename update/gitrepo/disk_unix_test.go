//go:build unix

package gitrepo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

// TestFullDiskLeavesEverythingWhole stands a limit on the size of files in for a disk that fills
// up. The limit holds for a whole process, so the test starts one.
func TestFullDiskLeavesEverythingWhole(t *testing.T) {
	const variable = "REGRAFT_TEST_FULL_DISK"
	if url, dir, isChild := strings.Cut(os.Getenv(variable), " "); isChild {
		fillDisk(t, url, dir)
		return
	}
	t.Parallel()
	repo, _ := blueprint(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+repo.Serve(t)+" "+repo.Dir)
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	isPublishedOnce(t, repo, 60, 1)
	equal(t, "locks", lockFiles(t, repo), nil)
	for _, pattern := range []string{"tmp_*", "objects/*/tmp_*"} {
		left, _ := filepath.Glob(filepath.Join(repo.Dir, pattern))
		equal(t, "temporary files", left, nil)
	}
}

func fillDisk(t *testing.T, url, dir string) {
	var unlimited syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	// withMoreAndMoreRoom makes each file that attempt writes the one that does not fit.
	withMoreAndMoreRoom := func(attempt func() error, afterFailure func()) {
		limit := unlimited
		for limit.Cur = 1; ; limit.Cur *= 2 {
			check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
			err := attempt()
			check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
			if err == nil && limit.Cur > 1 {
				return
			}
			fails(t, err, syscall.EFBIG)
			afterFailure()
		}
	}
	store := gitrepo.NewStore(dir)
	for _, next := range []func() []update.Operation{
		func() []update.Operation { return creates(t, 60, "one") },
		func() []update.Operation { return publications(t, store) },
	} {
		ops, before := next(), list(t, store)
		withMoreAndMoreRoom(func() error {
			_, err := store.Write(t.Context(), ops)
			return err
		}, func() { equal(t, "revisions", list(t, gitrepo.NewStore(dir)), before) })
	}
	source := newSource(t, gitrepo.Access{})
	withMoreAndMoreRoom(func() error {
		_, err := get(t.Context(), source, url, "v1")
		return err
	}, func() {})
	gets(t, source, url, "v1")
}
