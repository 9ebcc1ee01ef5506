package localdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/nocopy"
)

// disk is a package's directory. Its exported methods are those of [os.Root].
type disk interface {
	FS() fs.FS
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Symlink(target, name string) error
	Link(existing, name string) error
	Mkdir(name string, perm fs.FileMode) error
	Lchown(name string, uid, gid int) error
	Rename(from, to string) error
	Remove(name string) error

	open(name string, flag int, perm fs.FileMode) (openFile, error)
	openDir(name string) (*os.File, error)
	// isSurelyDir reports whether only real directories lead to a directory. Where the system cannot tell in one step, it says no.
	isSurelyDir(name string) bool
	// exchange swaps two files in one step, or fails with [errors.ErrUnsupported].
	// The file that is aside lies in the package's directory itself.
	exchange(aside, name string) error
}

// openFile is what reading and writing need of an [os.File].
type openFile interface {
	io.ReadWriteCloser
	Chmod(fs.FileMode) error
	Chown(uid, gid int) error
	Sync() error
}

// readFlags has O_NONBLOCK so that a named pipe cannot block a read. It also saves four system calls.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

type lockMode int

const (
	shared lockMode = iota
	exclusive
)

const lockRetryDelay = 2 * time.Millisecond

// openLocked opens a package's directory. The lock is on the directory itself, so it leaves no
// file behind and ends with the process.
func openLocked(ctx context.Context, dir string, mode lockMode) (*directory, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; name the directory of a package", err)
	}
	d := &directory{Root: root}
	if err := d.lock(ctx, mode); err != nil {
		d.release()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return d, nil
}

func (d *directory) openDir(name string) (*os.File, error) { return d.OpenFile(name, readFlags, 0) }

// readAll returns all that is in a directory, the files of an interrupted write included.
func readAll(d disk) (*regraft.Package, error) {
	return regraft.FromFS(packageFS{d.FS().(rootFS), d, map[string]int64{}})
}

// packageFS reads whole files with fewer system calls than the file system of an [os.Root].
type packageFS struct {
	rootFS
	disk disk
	// sizes holds what the listings of directories said.
	sizes map[string]int64
}

type rootFS interface {
	fs.ReadLinkFS
	fs.StatFS
}

func (p packageFS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := p.disk.openDir(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // which a listing in an os.Root has at hand
			p.sizes[path.Join(name, entry.Name())] = info.Size()
		}
	}
	return entries, err
}

func (p packageFS) ReadFile(name string) ([]byte, error) {
	return readFile(p.disk, name, p.sizes[name])
}

// readFile reads a whole file, with a single read if the file has the expected size.
func readFile(d disk, name string, expectedSize int64) ([]byte, error) {
	file, err := d.open(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A read that stops at the expected size has seen the end.
	start := make([]byte, min(expectedSize, regraft.MaxFileSize)+1)
	n, err := io.ReadAtLeast(file, start, max(1, len(start)-1))
	if n < len(start) && (err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return start[:n], nil
	} else if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(io.LimitReader(file, regraft.MaxFileSize))
	return append(start, rest...), err
}

// holds reports whether a file or symlink has the content of want.
func holds(d disk, name string, want regraft.File) bool {
	if want.Mode == regraft.Symlink {
		target, err := d.Readlink(name)
		return err == nil && target == want.Content
	}
	file, err := d.open(name, readFlags, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	// A large file is compared piece by piece. A short read that stops at the expected size has seen the end.
	const largestPiece = 64 << 10
	piece := make([]byte, min(len(want.Content)+1, largestPiece))
	for rest := want.Content; ; {
		n, err := file.Read(piece)
		if n > len(rest) || string(piece[:n]) != rest[:n] {
			return false
		}
		if rest = rest[n:]; err != nil || rest == "" && n < len(piece) {
			return rest == "" && (err == nil || errors.Is(err, io.EOF))
		}
	}
}

// attributes are what a file has beside its content.
type attributes struct {
	perm fs.FileMode
	// exact says that the umask does not apply to perm.
	exact bool
	// owner is nil for the owner that the system gives.
	owner *owner
}

// createFile makes a file or symlink that is not there yet. A file system that keeps no permissions
// or owners refuses to set them, so such a refusal is no error.
func createFile(d disk, name string, content regraft.File, attrs attributes, sync bool) error {
	if content.Mode == regraft.Symlink {
		err := d.Symlink(content.Content, name)
		if err == nil {
			attrs.owner.claim(d, name)
		}
		return err
	}
	file, err := d.open(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, attrs.perm)
	if err != nil {
		return err
	}
	if attrs.exact {
		_ = file.Chmod(attrs.perm)
	}
	if attrs.owner != nil {
		_ = file.Chown(attrs.owner.uid, attrs.owner.gid)
	}
	if _, err = file.Write(nocopy.Bytes(content.Content)); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func syncDir(d disk, name string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	dir, err := d.openDir(name)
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
