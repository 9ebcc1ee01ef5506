package adapter_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update/adapter"
)

// Options and Updater are declared as kpt declares them.
type (
	Options struct {
		RelPackagePath string
		LocalPath      string
		OriginPath     string
		UpdatedPath    string
		IsRoot         bool
	}
	Updater interface{ Update(Options) error }
)

type files = map[string]string

const plain = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\n"

func remote(version string) string {
	git := "  type: git\n  git:\n    repo: db.git\n    directory: /\n    ref: " + version + "\n"
	return fmt.Sprintf("%supstream:\n%supstreamLock:\n%[2]s    commit: commit-of-%s\n", plain, git, version)
}

// updateAsKpt calls the updater for the root and then for each of dirs, and returns local's files.
func updateAsKpt(t *testing.T, updater Updater, base, upstream, local files, dirs ...string) (files, error) {
	root := t.TempDir()
	for name, contents := range map[string]files{"base": base, "upstream": upstream, "local": local} {
		pkg, err := regraft.FromMap(contents)
		if err := errors.Join(err, os.CopyFS(filepath.Join(root, name), pkg.FS())); err != nil {
			t.Fatal(err)
		}
	}
	var errs []error
	for _, dir := range append([]string{"."}, dirs...) {
		errs = append(errs, updater.Update(Options{
			RelPackagePath: dir, IsRoot: dir == ".", LocalPath: filepath.Join(root, "local", dir),
			OriginPath: filepath.Join(root, "base", dir), UpdatedPath: filepath.Join(root, "upstream", dir),
		}))
	}
	got, err := regraft.FromFS(os.DirFS(filepath.Join(root, "local")))
	return got.Map(), errors.Join(append(errs, err)...)
}

func TestKptSubpackages(t *testing.T) {
	release := func(kptfile, text string) files {
		return files{"Kptfile": plain, "db/Kptfile": kptfile, "db/notes.txt": text + "\n"}
	}
	for name, test := range map[string]struct {
		base, upstream, local, want files
		calls                       []string
	}{
		"the root's call leaves a remote one alone": {
			release(remote("v1"), "old"), release(remote("v2"), "new"), release(remote("v1"), "old"), release(remote("v1"), "old"), nil,
		},
		"its own call moves its files and its lock": {
			release(remote("v1"), "old"), release(remote("v2"), "new"), release(remote("v1"), "old"), release(remote("v2"), "new"), []string{"db"},
		},
		"the user chose its version": {
			release(remote("v1"), "old"), release(remote("v2"), "new"), release(remote("v7"), "own"), release(remote("v7"), "own"), []string{"db"},
		},
		"base has no upstream": {
			release(plain, "old"), release(remote("v2"), "new"), release(remote("v1"), "old"), release(remote("v2"), "new"), []string{"db"},
		},
		"it gets its first upstream": {
			release(plain, "old"), release(remote("v2"), "new"), release(plain, "old"), release(remote("v2"), "new"), []string{"db"},
		},
		"a plain one is merged with the root": {
			release(plain, "old"), release(plain, "new"), release(plain, "old"), release(plain, "new"), nil,
		},
		"upstream drops its Kptfile": {
			files{"Kptfile": plain, "a.txt": "old"}, files{"a.txt": "new"}, files{"Kptfile": plain, "a.txt": "old"}, files{"Kptfile": plain, "a.txt": "new"}, nil,
		},
	} {
		got, err := updateAsKpt(t, adapter.Kpt[Options]{}, test.base, test.upstream, test.local, test.calls...)
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestAConflictThatNobodyHearsOfIsAnError(t *testing.T) {
	base, upstream, local := files{"a.txt": "old", "b.txt": "old"}, files{"a.txt": "new", "b.txt": "new"}, files{"a.txt": "own", "b.txt": "old"}
	got, err := updateAsKpt(t, adapter.Kpt[Options]{}, base, upstream, local)
	if _, refused := errors.AsType[*merge.ConflictError](err); !refused || !maps.Equal(got, local) {
		t.Errorf("without a policy: got %v, %v", got, err)
	}
	got, err = updateAsKpt(t, adapter.Kpt[Options]{Policy: merge.TakeUpstream}, base, upstream, local)
	if err != nil || !maps.Equal(got, upstream) {
		t.Errorf("with a policy: got %v, %v", got, err)
	}
}

func TestPorchStrategies(t *testing.T) {
	base := PackageResources{files{"Kptfile": plain, "a.txt": "old", "b.txt": "old"}}
	upstream := PackageResources{files{"Kptfile": plain, "a.txt": "new", "b.txt": "old"}}
	local := PackageResources{files{"Kptfile": remote("v1"), "a.txt": "old", "b.txt": "own", "c.txt": "own"}}
	var updater adapter.Porch[PackageResources]
	for strategy, want := range map[string]files{
		"":                     {"Kptfile": remote("v1"), "a.txt": "new", "b.txt": "own", "c.txt": "own"},
		"copy-merge":           {"Kptfile": remote("v1"), "a.txt": "new", "b.txt": "old", "c.txt": "own"},
		"force-delete-replace": {"Kptfile": remote("v1"), "a.txt": "new", "b.txt": "old"},
	} {
		got, err := updater.Update(t.Context(), local, base, upstream, strategy)
		if diff := cmp.Diff(want, got.Contents); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got):\n%s", strategy, err, diff)
		}
	}
	for strategy, want := range map[string]string{"fast-forward": "b.txt", "resource-mrege": "resource-mrege"} {
		if _, err := updater.Update(t.Context(), local, base, upstream, strategy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error about %s", strategy, err, want)
		}
	}
}
