package localdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/regraft/regraft"
)

// disk is what a write needs of an [os.Root].
type disk interface {
	FS() fs.FS
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Symlink(target, name string) error
	Mkdir(name string, perm fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
}

type lockMode func(*flock.Flock, context.Context, time.Duration) (bool, error)

var (
	shared    lockMode = (*flock.Flock).TryRLockContext
	exclusive lockMode = (*flock.Flock).TryLockContext
)

// openLocked opens a package's directory. The lock is on the directory itself, so it leaves no
// file behind and ends with the process.
func openLocked(ctx context.Context, dir string, acquire lockMode) (root *os.Root, release func(), err error) {
	if root, err = os.OpenRoot(dir); err != nil {
		return nil, nil, fmt.Errorf("%w; name the directory of a package", err)
	}
	lock := flock.New(dir, flock.SetFlag(readFlags))
	if runtime.GOOS == "windows" { // which cannot lock a directory
		absolute, _ := filepath.Abs(dir)
		lock = flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("regraft-%x.lock", sha256.Sum256([]byte(strings.ToLower(absolute))))))
	}
	if _, err := acquire(lock, ctx, 2*time.Millisecond); err != nil {
		_ = root.Close()
		return nil, nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return root, func() { _, _ = lock.Close(), root.Close() }, nil
}

// readFlags has O_NONBLOCK so that a named pipe cannot block a read. It also saves four system calls.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

// packageFS reads whole files with fewer system calls than the file system of an [os.Root].
type packageFS struct {
	rootFS
	disk disk
}

type rootFS interface {
	fs.ReadDirFS
	fs.ReadLinkFS
	fs.StatFS
}

func newPackageFS(d disk) packageFS { return packageFS{d.FS().(rootFS), d} }

func (p packageFS) ReadFile(name string) ([]byte, error) { return readFile(p.disk, name) }

func readFile(d disk, name string) ([]byte, error) {
	file, err := d.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > regraft.MaxFileSize {
		return nil, &regraft.FileError{Path: name, Err: regraft.ErrTooLarge}
	}
	// A read that stops at the known size has seen the end, which saves a second read.
	start := make([]byte, info.Size()+1)
	n, err := io.ReadAtLeast(file, start, max(1, int(info.Size())))
	if n < len(start) && (err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return start[:n], nil
	} else if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(io.LimitReader(file, regraft.MaxFileSize))
	return append(start, rest...), err
}

// createFile makes a file that is not there yet. Unless exact, the umask applies to perm.
func createFile(d disk, name, content string, perm fs.FileMode, exact, sync bool) error {
	file, err := d.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return err
	}
	if exact {
		_ = file.Chmod(perm) // refused where the file system keeps no permissions
	}
	if _, err = file.WriteString(content); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func syncDir(d disk, name string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	dir, err := d.OpenFile(name, readFlags, 0)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// fileError reports a disk error under the path of a package file. It leaves out the system call,
// whose path is a staged file that the user never sees.
func fileError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	switch {
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		err = fmt.Errorf("%w; make its directory writable, and run again", err)
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		err = fmt.Errorf("%w; free some space, and run again", err)
	}
	return &regraft.FileError{Path: path, Err: err}
}

// isAbsent reports whether err says that nothing is at a path.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
