package gitrepo_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestResolve(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	own := repo.Release("apps/web", "v1", edition("own")).Commit
	above := repo.Commit("main", "apps/web", edition("above"))
	repo.Tag("apps/v1", above)
	repo.AnnotatedTag("apps/v2", above)
	root := repo.Commit("main", "apps/web", edition("root"))
	repo.Tag("v2", root)
	repo.Tag("v3", root)
	repo.Tag("both", own)
	repo.Branch("both", above)
	repo.Branch("cafe", own)
	tests := []struct{ version, wantVersion, wantCommit string }{
		{"v1", "apps/web/v1", own},
		{"apps/web/v1", "apps/web/v1", own},
		{"v2", "apps/v2", above},
		{"v3", "v3", root},
		{"both", "both", above},
		{"refs/tags/both", "refs/tags/both", own},
		{"cafe", "cafe", own},
		{"", "main", root},
		{"HEAD", "main", root},
		{own, own, own},
		{above[:8], above[:8], above},
		{repo.Git(t, "rev-parse", "apps/v2"), repo.Git(t, "rev-parse", "apps/v2"), above},
	}
	resolveAll := func(url string) {
		source := newSource(t, gitrepo.Access{})
		for _, test := range tests {
			ref := regraft.Ref{Repo: url, Directory: "/apps/web/", Version: test.version}
			lock, err := source.Resolve(t.Context(), ref)
			check(t, err)
			ref.Version = test.wantVersion
			equal(t, "lock of "+test.version, lock, regraft.Lock{Ref: ref, Commit: test.wantCommit})
		}
	}
	resolveAll(repo.Dir)
	repo.Git(t, "gc", "--quiet")
	resolveAll(repo.Dir)
	resolveAll(repo.Serve(t))
}

func TestVersionsAreThoseOfTheNearestDirectory(t *testing.T) {
	t.Parallel()
	repo, lock := blueprint(t)
	for _, tag := range []string{"app/v2", "app/sub/v7", "app-two/v8", "v9"} {
		repo.Tag(tag, lock.Commit)
	}
	for dir, want := range map[string][]string{"/app": {"v1", "v2"}, "app/other": {"v1", "v2"}, "/app/sub": {"v7"}, "/new": {"v9"}, "/": {"v9"}} {
		got, err := gitrepo.NewSource().Versions(t.Context(), regraft.Ref{Repo: repo.Dir, Directory: dir})
		check(t, err)
		equal(t, "versions of "+dir, slices.Sorted(slices.Values(got)), want)
	}
}

func TestPorchLeavesItsDirectoryOutOfALock(t *testing.T) {
	t.Parallel()
	repo, source := gittest.New(t), gitrepo.NewSource()
	repo.Commit("main", "web", edition("namesake"))
	first := repo.Release("base/web", "v1", edition("v1"))
	second := repo.Release("base/web", "v2", edition("v2"))
	asPorch := regraft.Ref{Repo: repo.Dir, Directory: "web", Version: "base/web/v1"}

	pkg, err := source.Fetch(t.Context(), regraft.Lock{Ref: asPorch, Commit: first.Commit})
	check(t, err)
	equal(t, "files", pkg.Map(), edition("v1"))
	versions, err := source.Versions(t.Context(), asPorch)
	check(t, err)
	equal(t, "versions", versions, []string{"base/web/v1", "base/web/v2"})
	asPorch.Version = "v2"
	lock, err := source.Resolve(t.Context(), asPorch)
	check(t, err)
	equal(t, "v2", []string{lock.Version, lock.Commit}, []string{"base/web/v2", second.Commit})

	pkg, err = source.Fetch(t.Context(), regraft.Lock{Ref: regraft.Ref{Repo: repo.Dir, Directory: "/web", Version: "base/web/v1"}, Commit: first.Commit})
	check(t, err)
	equal(t, "files of kpt's spelling", pkg.Map(), edition("namesake"))
}

func TestLocalRepositoriesOfEveryShape(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	dir := t.TempDir()
	gittest.Run(t, dir, nil, "clone", repo.Dir, "my clone")
	gittest.Run(t, dir, nil, "clone", "--shared", repo.Dir, "borrower")
	gittest.Run(t, dir, nil, "clone", "--depth=1", "file://"+repo.Dir, "shallow")
	gittest.Run(t, filepath.Join(dir, "my clone"), nil, "worktree", "add", "../linked")
	cwd, err := os.Getwd()
	check(t, err)
	relative, err := filepath.Rel(cwd, repo.Dir)
	check(t, err)
	for _, url := range []string{
		repo.Dir + "/", strings.TrimSuffix(repo.Dir, ".git"), relative, "file://localhost" + repo.Dir,
		dir + "/my clone", dir + "/my clone/.git", dir + "/my clone.git", "file://" + dir + "/my%20clone",
		dir + "/borrower", dir + "/shallow", dir + "/linked",
	} {
		gets(t, gitrepo.NewSource(), url, "v1")
	}
}

func TestFetchKeepsBytesAndModes(t *testing.T) {
	t.Parallel()
	want, err := regraft.NewPackage(map[string]regraft.File{
		"run.sh":       {Content: "#!/bin/sh\r\n", Mode: regraft.Executable},
		"outside":      {Content: "../../etc", Mode: regraft.Symlink},
		"données/空.md": {},
		"blob":         {Content: "\x00\xff" + strings.Repeat("large ", 100_000)},
	})
	check(t, err)
	repo := gittest.New(t)
	repo.CommitPackage("main", "app", want)
	for _, url := range []string{repo.Dir, repo.Serve(t)} {
		got, err := get(t.Context(), newSource(t, gitrepo.Access{}), url, "main")
		if check(t, err); !got.Equal(want) {
			t.Errorf("%s: the package differs", url)
		}
	}
}

func TestReadsDeltasWhileGitRepacks(t *testing.T) {
	t.Parallel()
	repo, source := gittest.New(t), gitrepo.NewSource()
	for round, deltas := range []string{"true", "false"} {
		var versions []string
		for i := range 20 {
			versions = append(versions, fmt.Sprintf("v%d.%d", round, i))
			repo.Release("app", versions[i], edition(versions[i]))
		}
		repo.Git(t, "-c", "repack.useDeltaBaseOffset="+deltas, "repack", "-adf")
		var readers sync.WaitGroup
		for _, version := range versions {
			readers.Go(func() {
				if pkg, err := get(t.Context(), source, repo.Dir, version); err != nil || !pkg.Equal(packageOf(t, edition(version))) {
					t.Errorf("%s: %v, %v", version, pkg.Map(), err)
				}
			})
		}
		repo.Git(t, "gc", "--quiet", "--prune=now")
		readers.Wait()
	}
}

func TestNamesAreResolvedOnceForABatch(t *testing.T) {
	t.Parallel()
	repo, first := blueprint(t)
	source, batch := gitrepo.NewSource(), update.Batch(t.Context())
	commitIn := func(ctx context.Context) string {
		lock, err := source.Resolve(ctx, regraft.Ref{Repo: repo.Dir, Version: "main"})
		check(t, err)
		return lock.Commit
	}
	equal(t, "before the move", commitIn(batch), first.Commit)
	moved := repo.Commit("main", "app", edition("moved"))
	equal(t, "in the same batch", commitIn(batch), first.Commit)
	equal(t, "after it", commitIn(t.Context()), moved)
}

func TestErrorsNameTheCauseAndTheWayOut(t *testing.T) {
	t.Parallel()
	repo, lock := blueprint(t)
	for _, tag := range []string{"v1.2.0", "v1.3.0", "v20.0.0", "nightly", "v5.5.5", "v6.6.6"} {
		repo.Tag("app/"+tag, lock.Commit)
	}
	elsewhere := t.TempDir()
	gittest.Run(t, elsewhere, nil, "init", "--bare", "--object-format=sha256", "new.git")
	repo.Git(t, "config", "uploadpack.allowFilter", "true")
	gittest.Run(t, elsewhere, nil, "clone", "--bare", "--filter=blob:none", "file://"+repo.Dir, "partial.git")
	newer := &gittest.Repo{Dir: filepath.Join(elsewhere, "new.git")}
	newer.Git(t, "tag", "v1", newer.Git(t, "commit-tree", "-m", "Empty", newer.Git(t, "mktree")))
	for _, test := range []struct {
		repo, dir, version string
		kind               error
		says               string
	}{
		{repo.Dir, "/app", "v1.2.1", regraft.ErrNotFound, "the nearest names are v1.2.0, v1.3.0"},
		{repo.Dir, "/app", "Main", regraft.ErrNotFound, "the nearest names are main"},
		{repo.Dir, "/app", "abcdef", regraft.ErrNotFound, "the nearest names are"},
		{repo.Dir, "/app", strings.Repeat("1", 40), regraft.ErrNotFound, "history may have been rewritten"},
		{repo.Dir, "/apq", "main", regraft.ErrNotFound, "the nearest are /app"},
		{repo.Dir, "/app/Kptfile", "main", regraft.ErrNotFound, "/app/Kptfile is a file"},
		{repo.Dir, "/app/../..", "main", regraft.ErrUnsafePath, `has ".."`},
		{gittest.New(t).Dir, "/app", "", regraft.ErrNotFound, "push one"},
		{gittest.New(t).Serve(t), "/app", "", regraft.ErrNotFound, "push one"},
		{filepath.Join(repo.Dir, "app"), "/", "v1", regraft.ErrUnreachable, "REPO//DIR"},
		{newer.Dir, "/", "v1", errors.ErrUnsupported, "SHA-256"},
		{newer.Serve(t), "/", "v1", errors.ErrUnsupported, "SHA-256"},
		{elsewhere + "/partial.git", "/app", "v1", nil, "partial clone"},
		{"ftp://127.0.0.1/repo.git", "/", "v1", errors.ErrUnsupported, "use https"},
		{"", "/", "v1", nil, "give a URL or a path"},
	} {
		source := newSource(t, gitrepo.Access{})
		lock, err := source.Resolve(t.Context(), regraft.Ref{Repo: test.repo, Directory: test.dir, Version: test.version})
		if err == nil {
			_, err = source.Fetch(t.Context(), lock)
		}
		fails(t, err, test.kind, test.repo, test.says)
	}
}

// TestTreesThatNoPackageMayHold makes them with git's plumbing, which allows what its porcelain does not.
func TestTreesThatNoPackageMayHold(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	blob := gittest.Run(t, repo.Dir, strings.NewReader("text"), "hash-object", "-w", "--stdin")
	tree := func(kind, hash string, names ...string) string {
		var entries strings.Builder
		for _, name := range names {
			fmt.Fprintf(&entries, "%s %s\t%s\n", kind, hash, name)
		}
		return gittest.Run(t, repo.Dir, strings.NewReader(entries.String()), "mktree")
	}
	files, multiplied := tree("100644 blob", blob, "config"), tree("100644 blob", blob)
	for range 10 {
		multiplied = tree("040000 tree", multiplied, strings.Split("abcdefghij", "")...)
	}
	huge := gittest.Run(t, repo.Dir, strings.NewReader(strings.Repeat("0", regraft.MaxFileSize+1)), "hash-object", "-w", "--stdin")
	for root, kind := range map[string]error{
		tree("040000 tree", files, ".."):   regraft.ErrUnsafePath,
		tree("040000 tree", files, ".GIT"): regraft.ErrUnsafePath,
		tree("100644 blob", huge, "huge"):  regraft.ErrTooLarge,
		multiplied:                         regraft.ErrTooLarge,
	} {
		commit := repo.Git(t, "commit-tree", "-m", "Odd tree", root)
		_, err := gitrepo.NewSource().Fetch(t.Context(), regraft.Lock{Ref: regraft.Ref{Repo: repo.Dir}, Commit: commit})
		fails(t, err, kind)
	}
}

func TestDamagedPackIsAnErrorAndNeverWrongContent(t *testing.T) {
	t.Parallel()
	repo, lock := blueprint(t)
	repo.Release("app", "v2", edition("v2"))
	repo.Git(t, "gc", "--quiet")
	packs, err := filepath.Glob(filepath.Join(repo.Dir, "objects", "pack", "*.pack"))
	check(t, err)
	whole, err := os.ReadFile(packs[0])
	check(t, errors.Join(err, os.Chmod(packs[0], 0o644)))
	noticed := 0
	for at := range whole {
		damaged := slices.Clone(whole)
		damaged[at] ^= 0xff
		check(t, os.WriteFile(packs[0], damaged, 0o644))
		if pkg, err := gitrepo.NewSource().Fetch(t.Context(), lock); err != nil {
			noticed++
		} else if !pkg.Equal(packageOf(t, edition("v1"))) {
			t.Fatalf("damage at byte %d gave %q", at, pkg.Map())
		}
	}
	if noticed == 0 {
		t.Error("no damage was noticed")
	}
}

func TestAccessRewritesOrRefuses(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	errNotAllowed := errors.New("not allowed")
	source := gitrepo.NewSource(gitrepo.WithAccess(func(_ context.Context, name string) (gitrepo.Access, error) {
		if name != "blueprints" {
			return gitrepo.Access{}, errNotAllowed
		}
		return gitrepo.Access{URL: repo.Dir}, nil
	}))
	gets(t, source, "blueprints", "v1")
	_, err := get(t.Context(), source, repo.Dir, "v1")
	fails(t, err, errNotAllowed)
}
