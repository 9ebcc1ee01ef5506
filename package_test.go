package regraft_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func everyKind() *regraft.Package {
	return must(regraft.NewPackage(map[string]regraft.File{
		"a.yaml":     {Content: "a: 1\r\n"},
		"bin/run.sh": {Content: "#!/bin/sh", Mode: regraft.Executable},
		"bin/blob":   {Content: "\x00\xff"},
		"link":       {Content: "bin/run.sh", Mode: regraft.Symlink},
		"名前.yml":     {},
	}))
}

func TestPackageSurvivesTheDisk(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, everyKind().FS()); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, ".git"), fstest.MapFS{"HEAD": {}}); err != nil {
		t.Fatal(err)
	}
	if got := must(regraft.FromFS(os.DirFS(dir))); !got.Equal(everyKind()) {
		t.Errorf("got %q, want %q with their modes", got.Map(), everyKind().Map())
	}
}

func TestDigestHoldsForGood(t *testing.T) {
	if got, want := everyKind().Digest(), "sha256:fb0c2faafd45d794f2e30490e1ba52e8a572ca6d50995d6a1428afeed8f371b1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	otherMode := must(everyKind().Edit(map[string]regraft.File{"bin/run.sh": {Content: "#!/bin/sh"}}))
	if otherMode.Digest() == everyKind().Digest() || otherMode.Equal(everyKind()) {
		t.Error("a mode makes no difference")
	}
}

func TestEditLeavesTheOriginal(t *testing.T) {
	original := everyKind()
	edited := must(original.Edit(map[string]regraft.File{"bin/new": {Content: "x"}}, "bin/blob"))
	if diff := cmp.Diff(map[string]string{"new": "x", "run.sh": "#!/bin/sh"}, edited.Sub("bin").Map()); diff != "" {
		t.Error(diff)
	}
	if !original.Equal(everyKind()) {
		t.Error("the original changed")
	}
}

func TestUnsafePaths(t *testing.T) {
	for _, path := range []string{
		"", ".", "..", "../x", "/etc/x", "a//b", "a/../b", `..\x`, "a\x00", "\xff", "link/x", "a.yaml/x",
		".git", "sub/.git/config", ".GIT/x", ".git./x", "GIT~1/x", ".g\u200cit/x", ".git::$INDEX_ALLOCATION/x",
	} {
		if _, err := everyKind().Edit(map[string]regraft.File{path: {}}); !errors.Is(err, regraft.ErrUnsafePath) {
			t.Errorf("%q: got %v, want ErrUnsafePath", path, err)
		}
	}
	if _, err := regraft.FromMap(map[string]string{".gitignore": "", ".github/x": "", "..a": "", "a b:c": ""}); err != nil {
		t.Error(err)
	}
}

// unreadable lists a directory, and opens no file of it.
type unreadable struct{ fs.FS }

func (u unreadable) Open(name string) (fs.File, error) {
	if name != "." {
		return nil, fs.ErrPermission
	}
	return u.FS.Open(name)
}

func TestHugeFileIsRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	file := must(os.Create(filepath.Join(dir, "dump.yaml")))
	if err := errors.Join(file.Truncate(regraft.MaxFileSize+1), file.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := regraft.FromFS(unreadable{os.DirFS(dir)}); !errors.Is(err, regraft.ErrTooLarge) || !strings.Contains(err.Error(), "dump.yaml") {
		t.Errorf("got %v, want ErrTooLarge for dump.yaml", err)
	}
}
