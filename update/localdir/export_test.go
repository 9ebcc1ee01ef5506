package localdir

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/regraft/regraft"
)

// FaultyDisk is full at the change with the number At, counting from 0. If Dies is set it fails all
// later ones too, which leaves on disk what a process leaves that is killed at that point.
type FaultyDisk struct {
	*os.Root
	At   int
	Dies bool
	// Struck says that the fault has happened.
	Struck bool
}

func (f *FaultyDisk) Write(before, after *regraft.Package) error {
	return write(f, before, after, false)
}
func (f *FaultyDisk) Recover() error { return recoverRoot(f) }

func (f *FaultyDisk) change(do func() error) error {
	f.At--
	if f.At == -1 || f.Struck && f.Dies {
		f.Struck = true
		return syscall.ENOSPC
	}
	return do()
}

func (f *FaultyDisk) OpenFile(name string, flag int, perm fs.FileMode) (file *os.File, err error) {
	open := func() error { file, err = f.Root.OpenFile(name, flag, perm); return err }
	if flag&os.O_CREATE == 0 {
		return f.Root.OpenFile(name, flag, perm)
	}
	if err := f.change(open); err != nil {
		return nil, err
	}
	// Filling the file is a change of its own.
	if err := f.change(func() error { return nil }); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (f *FaultyDisk) Symlink(target, name string) error {
	return f.change(func() error { return f.Root.Symlink(target, name) })
}

func (f *FaultyDisk) Mkdir(name string, perm fs.FileMode) error {
	return f.change(func() error { return f.Root.Mkdir(name, perm) })
}

func (f *FaultyDisk) Rename(from, to string) error {
	return f.change(func() error { return f.Root.Rename(from, to) })
}

func (f *FaultyDisk) Remove(name string) error {
	if !f.Dies {
		return f.Root.Remove(name) // a full disk does not refuse that
	}
	return f.change(func() error { return f.Root.Remove(name) })
}
