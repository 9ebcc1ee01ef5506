package gitrepo_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/update/gitrepo"
)

func TestCloseReleasesPackFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists a process's open files in a directory")
	}
	repo := gittest.New(t)
	kptfile := "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: web\n"
	first := repo.Release("web", "v1", map[string]string{"Kptfile": kptfile})
	second := repo.Release("web", "v2", map[string]string{"Kptfile": kptfile, "notes.txt": "two\n"})
	repo.Git(t, "repack", "-a", "-d")
	countOpenFiles := func() (count int) {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, repo.Dir) {
				count++
			}
		}
		return count
	}

	source, store := gitrepo.NewSource(), gitrepo.NewStore(repo.Dir)
	if _, err := source.Fetch(t.Context(), first); err != nil {
		t.Fatal(err)
	}
	if _, err := store.List(t.Context()); err != nil {
		t.Fatal(err)
	}
	if open := countOpenFiles(); open != 2 {
		t.Fatalf("%d files are open before Close, want 2", open)
	}
	if err := store.Close(); err != nil || countOpenFiles() != 1 {
		t.Errorf("the store's Close leaves %d files open: %v", countOpenFiles(), err)
	}
	if err := source.Close(); err != nil || countOpenFiles() != 0 {
		t.Errorf("the source's Close leaves %d files open: %v", countOpenFiles(), err)
	}
	if pkg, err := source.Fetch(t.Context(), second); err != nil || pkg.Len() != 2 {
		t.Errorf("Fetch after Close = %v, %v", pkg.Map(), err)
	}
	if err := source.Close(); err != nil || countOpenFiles() != 0 {
		t.Errorf("a second Close leaves %d files open: %v", countOpenFiles(), err)
	}
}
