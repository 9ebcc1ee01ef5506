package localdir_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

type files = map[string]regraft.File

// oldFiles and newFiles differ in every way that a write has to handle.
var (
	oldFiles = files{
		"Kptfile":          {Content: "lock: v1\n"},
		"same.yaml":        {Content: "same\n"},
		"app/changed.yaml": {Content: "old\r\n"},
		"gone/deep/a.yaml": {Content: "gone\n"},
		"run.sh":           {Content: "true\n"},
		"link":             {Content: "same.yaml", Mode: regraft.Symlink},
		"was-file":         {Content: "file\n"},
		"was-dir/x/y":      {Content: "in a directory\n"},
	}
	newFiles = files{
		"Kptfile":          {Content: "lock: v2\n"},
		"same.yaml":        {Content: "same\n"},
		"app/changed.yaml": {Content: "new\r\n"},
		"added/日本/b.bin":   {Content: "\x00\xff"},
		"run.sh":           {Content: "true\n", Mode: regraft.Executable},
		"link":             {Content: "../outside", Mode: regraft.Symlink},
		"was-file/z":       {Content: "in a directory\n"},
		"was-dir":          {Content: "file\n"},
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func oldPackage() *regraft.Package { return must(regraft.NewPackage(oldFiles)) }
func newPackage() *regraft.Package { return must(regraft.NewPackage(newFiles)) }

func with(pkg *regraft.Package, path, content string) *regraft.Package {
	return must(pkg.Edit(files{path: {Content: content}}))
}

func dirOf(tb testing.TB, pkg *regraft.Package) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "pkg")
	check(tb, os.CopyFS(dir, pkg.FS()))
	return dir
}

func put(tb testing.TB, dir, path, content string) {
	tb.Helper()
	check(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
	check(tb, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o644))
}

// onDisk reads dir without localdir's help.
func onDisk(dir string) *regraft.Package { return must(regraft.FromFS(os.DirFS(dir))) }

func wantOnDisk(tb testing.TB, dir string, want *regraft.Package) {
	tb.Helper()
	if got := onDisk(dir); !got.Equal(want) {
		tb.Fatalf("the directory differs, in modes if nothing follows (-want +got):\n%s", cmp.Diff(want.Map(), got.Map()))
	}
	check(tb, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != dir && len(must(os.ReadDir(path))) == 0 {
			tb.Errorf("%s is left empty", path)
		}
		return err
	}))
}

func TestWriteTouchesOnlyWhatChanges(t *testing.T) {
	for name, opts := range map[string][]localdir.Option{"plain": nil, "synced": {localdir.WithSync()}} {
		t.Run(name, func(t *testing.T) {
			dir := dirOf(t, oldPackage())
			check(t, os.Chmod(filepath.Join(dir, "app/changed.yaml"), 0o660))
			check(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o640))
			untouched := must(os.Stat(filepath.Join(dir, "same.yaml")))

			check(t, localdir.Write(t.Context(), dir, must(localdir.Load(t.Context(), dir)), newPackage(), opts...))

			wantOnDisk(t, dir, newPackage())
			if now := must(os.Stat(filepath.Join(dir, "same.yaml"))); !os.SameFile(untouched, now) || !now.ModTime().Equal(untouched.ModTime()) {
				t.Error("a file that did not change was written")
			}
			for path, want := range map[string]fs.FileMode{"app/changed.yaml": 0o660, "run.sh": 0o750} {
				if got := must(os.Stat(filepath.Join(dir, path))).Mode().Perm(); got != want {
					t.Errorf("%s has the permissions %v, want %v", path, got, want)
				}
			}
		})
	}
}

func TestWriteMakesANewDirectory(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "a", "b")
	err := localdir.Write(t.Context(), dir, nil, with(newPackage(), "sub/.Regraft-Write", "{}"))
	if !errors.Is(err, regraft.ErrUnsafePath) {
		t.Errorf("a package with a journal of its own: got %v, want ErrUnsafePath", err)
	}
	wantOnDisk(t, top, nil)
	check(t, localdir.Write(t.Context(), dir, nil, newPackage()))
	wantOnDisk(t, dir, newPackage())
}

func TestWriteKeepsAnEditMadeAfterTheLoad(t *testing.T) {
	for name, edit := range map[string]func(t *testing.T, dir string){
		"a file to replace is edited":  func(t *testing.T, dir string) { put(t, dir, "app/changed.yaml", "mine") },
		"a file to delete is edited":   func(t *testing.T, dir string) { put(t, dir, "gone/deep/a.yaml", "mine") },
		"a file to replace is deleted": func(t *testing.T, dir string) { check(t, os.Remove(dir+"/run.sh")) },
		"a file to add is there":       func(t *testing.T, dir string) { put(t, dir, "added/日本/b.bin", "mine") },
		"a directory to add is a file": func(t *testing.T, dir string) { put(t, dir, "added", "mine") },
		"a directory to go has more":   func(t *testing.T, dir string) { put(t, dir, "was-dir/x/mine", "mine") },
		"the same write came first":    func(t *testing.T, dir string) { check(t, localdir.Write(t.Context(), dir, oldPackage(), newPackage())) },
		"a file became a directory": func(t *testing.T, dir string) {
			check(t, os.Remove(dir+"/run.sh"))
			put(t, dir, "run.sh/mine", "mine")
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := dirOf(t, oldPackage())
			edit(t, dir)
			edited := onDisk(dir)
			if err := localdir.Write(t.Context(), dir, oldPackage(), newPackage()); !errors.Is(err, update.ErrStale) {
				t.Errorf("got %v, want ErrStale", err)
			}
			wantOnDisk(t, dir, edited)
		})
	}
	t.Run("another file is edited", func(t *testing.T) {
		dir := dirOf(t, with(oldPackage(), "same.yaml", "mine"))
		check(t, localdir.Write(t.Context(), dir, oldPackage(), newPackage()))
		wantOnDisk(t, dir, with(newPackage(), "same.yaml", "mine"))
	})
}

func TestEditAtTheEndOfALargeFileIsSeen(t *testing.T) {
	for _, size := range []int{0, 1<<16 - 1, 1 << 16, 1<<17 + 5} {
		old := strings.Repeat("x", size)
		for _, edited := range []string{old, old + "x", strings.TrimSuffix(old, "x"), strings.TrimSuffix(old, "x") + "y"} {
			dir := dirOf(t, with(nil, "a.txt", edited))
			err := localdir.Write(t.Context(), dir, with(nil, "a.txt", old), with(nil, "a.txt", "new"))
			if edited == old && err != nil || edited != old && !errors.Is(err, update.ErrStale) {
				t.Errorf("%d bytes that were %d: got %v", len(edited), size, err)
			}
		}
	}
}

func TestSymlinksAreNeverFollowed(t *testing.T) {
	for _, target := range []string{"../outside", ".git"} {
		dir := dirOf(t, oldPackage())
		put(t, dir, target+"/config", "secret")
		check(t, os.Symlink(target, filepath.Join(dir, "added")))
		loaded := must(localdir.Load(t.Context(), dir))
		if want := must(oldPackage().Edit(files{"added": {Content: target, Mode: regraft.Symlink}})); !loaded.Equal(want) {
			t.Errorf("loaded %v", loaded.Map())
		}
		if err := localdir.Write(t.Context(), dir, oldPackage(), newPackage()); err == nil {
			t.Errorf("wrote through a link to %s", target)
		}
		wantOnDisk(t, dir, loaded)
		wantOnDisk(t, filepath.Join(dir, target), with(nil, "config", "secret"))
	}
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	dir := dirOf(t, oldPackage())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := localdir.Write(ctx, dir, oldPackage(), newPackage()); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
	if err := localdir.Write(t.Context(), dir, oldPackage(), newPackage(), localdir.ReadOnly()); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("read-only: got %v", err)
	}
	wantOnDisk(t, dir, oldPackage())
	if _, err := localdir.Load(t.Context(), dir+"/nowhere"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "nowhere") {
		t.Errorf("a missing directory: got %v", err)
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers, rounds = 4, 10
	counted := func(n int) *regraft.Package { return with(with(nil, "a", strconv.Itoa(n)), "b/c", strconv.Itoa(n)) }
	dir := dirOf(t, counted(0))
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for done := 0; done < rounds; {
				loaded := must(localdir.Load(t.Context(), dir))
				n := must(strconv.Atoi(loaded.Map()["a"]))
				if !loaded.Equal(counted(n)) {
					t.Errorf("loaded half a write: %v", loaded.Map())
				}
				if err := localdir.Write(t.Context(), dir, loaded, counted(n+1)); err == nil {
					done++
				} else if !errors.Is(err, update.ErrStale) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	wantOnDisk(t, dir, counted(writers*rounds))
}

func BenchmarkLoadAndWrite(b *testing.B) {
	var pkg *regraft.Package
	for i := range 11 {
		pkg = with(pkg, strconv.Itoa(i)+".yaml", strings.Repeat("key: value\n", 100))
	}
	dir, round := dirOf(b, pkg), 0
	for b.Loop() {
		before := must(localdir.Load(b.Context(), dir))
		round++
		changed := regraft.File{Content: strings.Repeat("key: "+strconv.Itoa(round)+"\n", 100)}
		check(b, localdir.Write(b.Context(), dir, before, must(before.Edit(files{"0.yaml": changed, "1.yaml": changed, "2.yaml": changed}))))
	}
}
