package gitdb

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/nocopy"
)

// Entry is a file or directory. The zero Entry is one that does not exist.
type Entry struct {
	Name string
	Mode filemode.FileMode
	Hash Hash
}

// IsDir reports whether the entry is a directory.
func (e Entry) IsDir() bool { return e.Mode == filemode.Dir }

// IsFile reports whether the entry is a file, and no symlink.
func (e Entry) IsFile() bool { return e.Mode.IsFile() && e.Mode != filemode.Symlink }

// Tree is the entries of a directory in order of name, which is not quite git's order.
// It is shared, and must not be changed.
type Tree []Entry

func byName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

// Get returns the entry of that name.
func (t Tree) Get(name string) Entry {
	if i, found := slices.BinarySearchFunc(t, Entry{Name: name}, byName); found {
		return t[i]
	}
	return Entry{}
}

// Tree reads a directory. The zero hash is an empty one.
func (db *DB) Tree(hash Hash) (Tree, error) {
	tree, cached := db.trees.Get(hash)
	if cached || hash.IsZero() {
		return tree, nil
	}
	data, err := db.readAs(plumbing.TreeObject, hash)
	if err != nil {
		return nil, err
	}
	if tree, err = parseTree(string(data)); err != nil {
		return nil, fmt.Errorf("tree %s: %w", hash, err)
	}
	// A wide root must not push out the few others that it is compared with, or that the next is a delta of.
	const rootsKept = 8
	db.trees.Grow(rootsKept * 3 * len(data))
	db.deltaBases.Grow(rootsKept * len(data))
	db.trees.Add(hash, tree, 3*len(data))
	return tree, nil
}

func parseTree(data string) (Tree, error) {
	tree := make(Tree, 0, len(data)/(hashSize+16))
	for data != "" {
		header, rest, _ := strings.Cut(data, "\x00")
		modeText, name, _ := strings.Cut(header, " ")
		mode, err := strconv.ParseUint(modeText, 8, 32)
		if err != nil || name == "" || len(rest) < hashSize {
			return nil, errDamaged
		}
		entry := Entry{Name: name, Mode: filemode.FileMode(mode)}
		data = rest[copy(entry.Hash[:], rest):]
		tree = append(tree, entry)
	}
	slices.SortFunc(tree, byName)
	return tree, nil
}

// Lookup returns what lies at a slash-separated path below a tree. It follows no symlink.
func (db *DB) Lookup(root Hash, path string) (Entry, error) {
	entry := Entry{Mode: filemode.Dir, Hash: root}
	if path == "" {
		return entry, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if !entry.IsDir() {
			return Entry{}, nil
		}
		tree, err := db.Tree(entry.Hash)
		if err != nil {
			return Entry{}, err
		}
		entry = tree.Get(name)
	}
	return entry, nil
}

// Package reads all files below a tree. It leaves submodules out, and returns their paths.
func (db *DB) Package(ctx context.Context, root Hash) (pkg *regraft.Package, submodules []string, err error) {
	reader := packageReader{db: db, files: map[string]regraft.File{}}
	if err := reader.readDir(ctx, root, ""); err != nil {
		return nil, nil, err
	}
	pkg, err = regraft.NewPackage(reader.files)
	return pkg, reader.submodules, err
}

// packageReader checks the limits as it goes, since a few trees that name each other many times
// can stand for billions of files.
type packageReader struct {
	db          *DB
	files       map[string]regraft.File
	submodules  []string
	dirs, bytes int
}

const maxPathLength = 4096

func (r *packageReader) readDir(ctx context.Context, hash Hash, dir string) error {
	tree, err := r.db.Tree(hash)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for i, entry := range tree {
		name := dir + entry.Name
		switch {
		case entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") || i > 0 && entry.Name == tree[i-1].Name:
			return &regraft.FileError{Path: name, Err: fmt.Errorf("%w: git does not allow this name, or has it twice; tell the repository's owner", regraft.ErrUnsafePath)}
		case len(name) > maxPathLength:
			return fmt.Errorf("%w: a path may have %d bytes; shorten those in %s", regraft.ErrTooLarge, maxPathLength, path.Dir(name[:100]))
		case len(r.files) > regraft.MaxFiles || r.dirs > regraft.MaxFiles || r.bytes > regraft.MaxPackageSize:
			return fmt.Errorf("%w: a package may have %d files and %d MiB; name a smaller directory", regraft.ErrTooLarge, regraft.MaxFiles, regraft.MaxPackageSize>>20)
		case entry.IsDir():
			r.dirs++
			err = r.readDir(ctx, entry.Hash, name+"/")
		case entry.Mode == filemode.Submodule:
			r.dirs++
			r.submodules = append(r.submodules, name)
		default:
			err = r.readFile(entry, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *packageReader) readFile(entry Entry, name string) error {
	content, err := r.db.Blob(entry.Hash)
	if err != nil {
		return &regraft.FileError{Path: name, Err: err}
	}
	file := regraft.File{Content: nocopy.String(content)}
	if entry.Mode == filemode.Symlink {
		file.Mode = regraft.Symlink
	} else if entry.Mode&0o100 != 0 {
		file.Mode = regraft.Executable
	}
	r.files[name] = file
	r.bytes += len(content)
	return nil
}
