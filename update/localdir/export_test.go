package localdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/regraft/regraft"
)

// FileSystem says what a file system can do to replace a file.
type FileSystem string

const (
	Native    FileSystem = "native"
	OnlyLinks FileSystem = "only links"
	NoLinks   FileSystem = "no links"
)

// FaultyDisk is full at the change with the number At, counting from 0. If Dies is set it fails all
// later ones too, which leaves on disk what a process leaves that is killed at that point.
type FaultyDisk struct {
	disk
	Dir        string
	FileSystem FileSystem
	At         int
	Dies       bool
	// Instead, if it is set, is called in place of the fault.
	Instead func()
	// Struck says that the fault has happened.
	Struck bool
}

func (f *FaultyDisk) Write(before, after *regraft.Package) error {
	return f.whileLocked(func() error { return write(f, before, after, false) })
}

func (f *FaultyDisk) Recover() error { return f.whileLocked(func() error { return recoverWrite(f) }) }

func (f *FaultyDisk) whileLocked(do func() error) error {
	d, err := openLocked(context.Background(), f.Dir, exclusive)
	if err != nil {
		return err
	}
	defer d.release()
	f.disk = d
	return do()
}

func (f *FaultyDisk) change(do func() error) error {
	f.At--
	if f.At == -1 || f.Struck && f.Dies {
		f.Struck = true
		if f.Instead == nil {
			return syscall.ENOSPC
		}
		f.Instead()
	}
	return do()
}

func (f *FaultyDisk) open(name string, flag int, perm fs.FileMode) (file openFile, err error) {
	if flag&os.O_CREATE == 0 {
		return f.disk.open(name, flag, perm)
	}
	if err := f.change(func() error { file, err = f.disk.open(name, flag, perm); return err }); err != nil {
		return nil, err
	}
	// Filling the file is a change of its own.
	if err := f.change(func() error { return nil }); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (f *FaultyDisk) exchange(aside, name string) error {
	if f.FileSystem != Native {
		return errors.ErrUnsupported
	}
	return f.change(func() error { return f.disk.exchange(aside, name) })
}

func (f *FaultyDisk) Link(existing, name string) error {
	if f.FileSystem == NoLinks {
		return syscall.EPERM
	}
	return f.change(func() error { return f.disk.Link(existing, name) })
}

func (f *FaultyDisk) Symlink(target, name string) error {
	return f.change(func() error { return f.disk.Symlink(target, name) })
}

func (f *FaultyDisk) Mkdir(name string, perm fs.FileMode) error {
	return f.change(func() error { return f.disk.Mkdir(name, perm) })
}

func (f *FaultyDisk) Rename(from, to string) error {
	return f.change(func() error { return f.disk.Rename(from, to) })
}

func (f *FaultyDisk) Remove(name string) error {
	if !f.Dies {
		return f.disk.Remove(name) // a full disk does not refuse that
	}
	return f.change(func() error { return f.disk.Remove(name) })
}
