package gitrepo_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/gitrepo"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// fails checks an error's kind, unless that is nil, and its text.
func fails(tb testing.TB, err, kind error, phrases ...string) {
	tb.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		tb.Fatalf("got %v, want an error of the kind %v", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			tb.Errorf("error does not say %q: %v", phrase, err)
		}
	}
}

func writeFile(tb testing.TB, path, content string) {
	tb.Helper()
	check(tb, os.MkdirAll(filepath.Dir(path), 0o755))
	check(tb, os.WriteFile(path, []byte(content), 0o755))
}

// edition returns the files of a package whose label and text show a name.
func edition(name string) map[string]string {
	return map[string]string{
		"Kptfile":      "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\n  labels:\n    edition: " + name + "\n",
		"doc/notes.md": strings.Repeat("A line that every edition has.\n", 40) + name + "\n",
	}
}

func packageOf(tb testing.TB, files map[string]string) *regraft.Package {
	tb.Helper()
	pkg, err := regraft.FromMap(files)
	check(tb, err)
	return pkg
}

// blueprint returns a repository in which app/v1 is released.
func blueprint(tb testing.TB) (*gittest.Repo, regraft.Lock) {
	repo := gittest.New(tb)
	return repo, repo.Release("app", "v1", edition("v1"))
}

func withAccess(access gitrepo.Access) gitrepo.Option {
	return gitrepo.WithAccess(func(context.Context, string) (gitrepo.Access, error) { return access, nil })
}

// newSource returns a source with a cache of its own.
func newSource(tb testing.TB, access gitrepo.Access) *gitrepo.Source {
	source := gitrepo.NewSource(gitrepo.WithCacheDir(tb.TempDir()), withAccess(access))
	tb.Cleanup(func() { _ = source.Close() })
	return source
}

func newStore(tb testing.TB, url string, options ...gitrepo.Option) *gitrepo.Store {
	return gitrepo.NewStore(url, append(options, gitrepo.WithCacheDir(tb.TempDir()))...)
}

func get(ctx context.Context, source *gitrepo.Source, repo, version string) (*regraft.Package, error) {
	lock, err := source.Resolve(ctx, regraft.Ref{Repo: repo, Directory: "/app", Version: version})
	if err != nil {
		return nil, err
	}
	return source.Fetch(ctx, lock)
}

// gets checks that a version of app holds the edition of the same name.
func gets(tb testing.TB, source *gitrepo.Source, repo, version string) {
	tb.Helper()
	pkg, err := get(tb.Context(), source, repo, version)
	check(tb, err)
	equal(tb, "files of "+version, pkg.Map(), edition(version))
}

func create(tb testing.TB, pkg, workspace string) update.Operation {
	return update.Operation{
		Action:   update.Create,
		Revision: regraft.RevisionInfo{Package: pkg, Workspace: workspace},
		Content:  packageOf(tb, edition(workspace)),
		Tasks:    []tasks.Task{{Type: tasks.TypeInit, Init: &tasks.Init{Description: pkg}}},
	}
}

func move(entry update.Entry, to regraft.Lifecycle) update.Operation {
	return update.Operation{Action: update.Move, Revision: entry.RevisionInfo, Lifecycle: to}
}

func write(tb testing.TB, store *gitrepo.Store, ops ...update.Operation) []update.WriteResult {
	tb.Helper()
	results, err := store.Write(tb.Context(), ops)
	check(tb, err)
	return results
}

// do performs an operation that must succeed.
func do(tb testing.TB, store *gitrepo.Store, op update.Operation) update.Entry {
	tb.Helper()
	result := write(tb, store, op)[0]
	check(tb, result.Err)
	return result.Entry
}

func list(tb testing.TB, store *gitrepo.Store) []update.Entry {
	tb.Helper()
	entries, err := store.List(tb.Context())
	check(tb, err)
	return entries
}

func read(tb testing.TB, store *gitrepo.Store, entry update.Entry) update.Revision {
	tb.Helper()
	revision, err := store.Read(tb.Context(), entry.RevisionInfo)
	check(tb, err)
	return revision
}

func refNames(tb testing.TB, repo *gittest.Repo) []string {
	tb.Helper()
	return strings.Fields(repo.Git(tb, "for-each-ref", "--format=%(refname:short)"))
}

func imported(tb testing.TB, file string) *gittest.Repo {
	tb.Helper()
	stream, err := os.Open(filepath.Join("testdata", file))
	check(tb, err)
	defer stream.Close()
	repo := gittest.New(tb)
	gittest.Run(tb, repo.Dir, stream, "fast-import", "--quiet")
	return repo
}
