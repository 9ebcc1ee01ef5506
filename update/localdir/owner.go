package localdir

import (
	"io/fs"
	"os"
)

// owner is the user and the group of a file.
type owner struct{ uid, gid int }

// claim gives a directory or symlink to the owner, if there is one and the file system keeps owners.
func (o *owner) claim(d disk, name string) {
	if o != nil {
		_ = d.Lchown(name, o.uid, o.gid)
	}
}

// owners decides who owns what a write creates. A result of nil means that the system gives the right owner.
type owners struct{ process, dir owner }

func findOwners(d disk) (owners, error) {
	info, err := d.Lstat(".")
	if err != nil {
		return owners{}, err
	}
	return owners{process: owner{os.Geteuid(), os.Getegid()}, dir: ownerOf(info)}, nil
}

func (o owners) isRoot() bool { return o.process.uid == 0 }

func (o owners) ofNewFiles() *owner {
	if !o.isRoot() || o.dir == o.process {
		return nil
	}
	return &o.dir
}

// inPlaceOf returns the owner of a file that replaces old. Any user but root can keep only the group.
func (o owners) inPlaceOf(old fs.FileInfo) *owner {
	kept := ownerOf(old)
	if !o.isRoot() {
		kept.uid = o.process.uid
	}
	// A new file has the group of the process or that of the directory.
	if kept == o.process && kept.gid == o.dir.gid {
		return nil
	}
	return &kept
}
