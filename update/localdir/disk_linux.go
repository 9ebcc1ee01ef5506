package localdir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// directory is a package's directory, open and locked.
type directory struct {
	*os.Root
	// top is the directory itself, and holds the lock.
	top *os.File
	// inner is the subdirectory that was used last. Files come in order of path, so the next is often there too.
	inner     *os.File
	innerName string
}

func (d *directory) lock(ctx context.Context, mode lockMode) (err error) {
	if d.top, err = d.openDir("."); err != nil {
		return err
	}
	how := unix.LOCK_SH
	if mode == exclusive {
		how = unix.LOCK_EX
	}
	for ctx.Err() == nil {
		if err := unix.Flock(int(d.top.Fd()), how|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return err
		}
		time.Sleep(lockRetryDelay)
	}
	return ctx.Err()
}

func (d *directory) release() { _, _, _ = d.inner.Close(), d.top.Close(), d.Close() }

// locate returns the descriptor of a file's directory, and the file's name there.
func (d *directory) locate(file string) (dirFD int, name string, err error) {
	dir, name := path.Split(file)
	if dir == "" {
		return int(d.top.Fd()), name, nil
	}
	if dir != d.innerName {
		inner, err := d.openRealDir(dir)
		if err != nil {
			inner, err = d.openDir(path.Clean(dir))
		}
		if err != nil {
			return 0, "", err
		}
		_ = d.inner.Close()
		d.inner, d.innerName = inner, dir
	}
	return int(d.inner.Fd()), name, nil
}

// openRealDir opens a directory at any depth with one system call, where an [os.Root] takes two for each level.
// It fails at any symlink, and on a kernel older than 5.6.
func (d *directory) openRealDir(name string) (*os.File, error) {
	fd, err := unix.Openat2(int(d.top.Fd()), name, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (d *directory) isSurelyDir(name string) bool {
	dir, err := d.openRealDir(name)
	return err == nil && dir.Close() == nil
}

func (d *directory) Remove(name string) error {
	d.innerName = "" // that directory may be the one that goes
	return d.Root.Remove(name)
}

func (d *directory) exchange(aside, file string) error {
	dirFD, name, err := d.locate(file)
	if err != nil {
		return err
	}
	_, err = retryInterrupted(func() (int, error) {
		return 0, unix.Renameat2(int(d.top.Fd()), aside, dirFD, name, unix.RENAME_EXCHANGE)
	})
	// NFS and others know no exchange. A container's filter of system calls may refuse it with EPERM.
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
		return errors.ErrUnsupported
	}
	return err
}

func (d *directory) open(file string, flag int, perm fs.FileMode) (openFile, error) {
	dirFD, name, err := d.locate(file)
	if err != nil {
		return nil, err
	}
	fd, err := retryInterrupted(func() (int, error) {
		return unix.Openat(dirFD, name, flag|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(perm))
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: file, Err: err}
	}
	return descriptor(fd), nil
}

// descriptor is an open file without the set-up of an [os.File], which costs as much as reading a small file.
type descriptor int

func (fd descriptor) Read(buffer []byte) (int, error) {
	n, err := retryInterrupted(func() (int, error) { return unix.Read(int(fd), buffer) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (fd descriptor) Write(data []byte) (written int, err error) {
	for written < len(data) {
		n, err := retryInterrupted(func() (int, error) { return unix.Write(int(fd), data[written:]) })
		if err != nil {
			return written, err
		} else if n == 0 {
			return written, io.ErrShortWrite
		}
		written += n
	}
	return written, nil
}

func (fd descriptor) Chmod(perm fs.FileMode) error { return unix.Fchmod(int(fd), uint32(perm)) }
func (fd descriptor) Chown(uid, gid int) error     { return unix.Fchown(int(fd), uid, gid) }
func (fd descriptor) Sync() error                  { return unix.Fsync(int(fd)) }
func (fd descriptor) Close() error                 { return unix.Close(int(fd)) }

// retryInterrupted repeats a system call that a signal cut short, as happens on network file systems.
func retryInterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
