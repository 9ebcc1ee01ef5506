package gittest

import (
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/regraft/regraft"
)

var (
	modes     = map[regraft.Mode]filemode.FileMode{regraft.Regular: filemode.Regular, regraft.Executable: filemode.Executable, regraft.Symlink: filemode.Symlink}
	emptyTree = plumbing.ComputeHash(plumbing.TreeObject, nil)
)

// replace returns the tree root with dir set to subtree. A zero root is an empty one.
func (r *Repo) replace(root plumbing.Hash, dir string, subtree plumbing.Hash) plumbing.Hash {
	if dir == "" {
		return subtree
	}
	var entries []object.TreeEntry
	if !root.IsZero() {
		tree, err := r.git.TreeObject(root)
		r.check(err)
		entries = tree.Entries
	}
	name, rest, _ := strings.Cut(dir, "/")
	var child plumbing.Hash
	if i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == name }); i >= 0 {
		child = entries[i].Hash
		entries = slices.Delete(entries, i, i+1)
	}
	if child = r.replace(child, rest, subtree); child != emptyTree {
		entries = append(entries, object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: child})
	}
	return r.writeEntries(entries)
}

func (r *Repo) writeTree(pkg *regraft.Package) plumbing.Hash {
	var entries []object.TreeEntry
	written := map[string]bool{}
	for path, file := range pkg.All() {
		switch name, _, nested := strings.Cut(path, "/"); {
		case !nested:
			entries = append(entries, object.TreeEntry{Name: name, Mode: modes[file.Mode], Hash: r.write(blob(file.Content))})
		case !written[name]:
			written[name] = true
			entries = append(entries, object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: r.writeTree(pkg.Sub(name))})
		}
	}
	return r.writeEntries(entries)
}

func (r *Repo) writeEntries(entries []object.TreeEntry) plumbing.Hash {
	sort.Sort(object.TreeEntrySorter(entries))
	return r.write(&object.Tree{Entries: entries})
}

type encoder interface {
	Encode(plumbing.EncodedObject) error
}

func (r *Repo) write(value encoder) plumbing.Hash {
	encoded := new(plumbing.MemoryObject)
	r.check(value.Encode(encoded))
	if r.git.Storer.HasEncodedObject(encoded.Hash()) != nil {
		_, err := r.git.Storer.SetEncodedObject(encoded)
		r.check(err)
	}
	return encoded.Hash()
}

type blob string

func (b blob) Encode(into plumbing.EncodedObject) error {
	into.SetType(plumbing.BlobObject)
	writer, err := into.Writer()
	if err != nil {
		return err
	}
	if _, err := writer.Write([]byte(b)); err != nil {
		return err
	}
	return writer.Close()
}
