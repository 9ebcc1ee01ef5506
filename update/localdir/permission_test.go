//go:build unix

package localdir_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/localdir"
)

// dropPrivileges makes permissions count for a test that runs as root.
func dropPrivileges(t *testing.T) {
	if os.Geteuid() == 0 {
		const nobody = 65534
		check(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { check(t, syscall.Seteuid(0)) })
	}
}

func restrict(t *testing.T, path string, perm fs.FileMode) {
	check(t, os.Chmod(path, perm))
	t.Cleanup(func() { check(t, os.Chmod(path, 0o755)) })
}

func TestReadOnlyDirectory(t *testing.T) {
	dropPrivileges(t)
	for _, locked := range []string{".", "app", "gone/deep", "was-dir/x", "was-dir"} {
		t.Run(locked, func(t *testing.T) {
			dir := dirOf(t, oldPackage())
			restrict(t, filepath.Join(dir, locked), 0o555)
			err := localdir.Write(t.Context(), dir, must(localdir.Load(t.Context(), dir)), newPackage())
			if !errors.Is(err, fs.ErrPermission) || errors.Is(err, update.ErrStale) || !strings.Contains(err.Error(), "writable") {
				t.Errorf("got %v, want a refusal and the way out", err)
			} else if strings.Contains(err.Error(), ".regraft-write") {
				t.Errorf("%q names a file that the user never sees", err)
			}
			wantOnDisk(t, dir, oldPackage())
		})
	}
}

func TestReadOnlyFileIsReplacedAndStaysReadOnly(t *testing.T) {
	dropPrivileges(t)
	dir := dirOf(t, oldPackage())
	check(t, os.Chmod(dir+"/Kptfile", 0o444))
	check(t, localdir.Write(t.Context(), dir, oldPackage(), newPackage()))
	wantOnDisk(t, dir, newPackage())
	if perm := must(os.Stat(dir + "/Kptfile")).Mode().Perm(); perm != 0o444 {
		t.Errorf("the permissions are now %v", perm)
	}
}

func TestUnreadablePackageLeavesTheOthersListed(t *testing.T) {
	dropPrivileges(t)
	dir := t.TempDir()
	for _, path := range []string{"a/Kptfile", "b/Kptfile", "b/private.yaml", "team/c/Kptfile"} {
		put(t, dir, path, kptfile)
	}
	restrict(t, dir+"/b/private.yaml", 0)
	restrict(t, dir+"/team", 0)
	entries, err := localdir.NewStore(dir).List(t.Context())
	if len(entries) != 1 || !errors.Is(err, update.ErrPartial) || !strings.Contains(err.Error(), "private.yaml") || !strings.Contains(err.Error(), "team") {
		t.Errorf("got %q and %v", names(entries), err)
	}
}

func TestNamedPipeIsPassedOver(t *testing.T) {
	dir := dirOf(t, oldPackage())
	check(t, syscall.Mkfifo(dir+"/pipe.yaml", 0o644))
	wantLoads(t, dir, oldPackage())
}

func TestRootKeepsOwners(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	type owner struct{ uid, gid uint32 }
	ofDir, ofFiles := owner{1001, 2001}, owner{1002, 2002}
	onEachFileSystem(t, func(t *testing.T, system localdir.FileSystem) {
		dir := dirOf(t, oldPackage())
		check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				return os.Lchown(path, int(ofDir.uid), int(ofDir.gid))
			}
			return os.Lchown(path, int(ofFiles.uid), int(ofFiles.gid))
		}))
		check(t, faulty(dir, system, -1, false).Write(oldPackage(), newPackage()))
		check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
			want := ofDir
			if _, existed := oldFiles[path]; existed && !entry.IsDir() {
				want = ofFiles
			}
			if stat := must(entry.Info()).Sys().(*syscall.Stat_t); (owner{stat.Uid, stat.Gid}) != want {
				t.Errorf("%s belongs to %d:%d, want %v", path, stat.Uid, stat.Gid, want)
			}
			return err
		}))
	})
}
