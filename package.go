package regraft

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Mode is the kind of a [File]. These are the three kinds that git keeps.
type Mode uint8

// The kinds of file.
const (
	Regular Mode = iota
	Executable
	Symlink
)

// File is one file of a [Package]. Two files are the same if they are ==.
type File struct {
	// Content is the file's bytes, or the target of a symlink. It need not be text.
	Content string
	Mode    Mode
}

// Package is an immutable tree of files, addressed by slash-separated relative paths.
// It is safe for concurrent use, and a nil *Package is an empty one.
//
// No path leaves the tree, enters a .git directory or passes through another file, so a Package
// can be written to disk as it is.
type Package struct {
	files map[string]File
	paths []string

	// kptfile is shared with the packages that are edited from this one and keep its Kptfile. It may be nil.
	kptfile *parsedKptfile

	digestOnce sync.Once
	digest     string
}

// NewPackage returns a package of the given files.
func NewPackage(files map[string]File) (*Package, error) {
	return (*Package)(nil).Edit(files)
}

// FromMap returns a package of regular files, from the form in which Porch holds them.
func FromMap(contents map[string]string) (*Package, error) {
	files := make(map[string]File, len(contents))
	for path, content := range contents {
		files[path] = File{Content: content}
	}
	return NewPackage(files)
}

// Map returns the content of each file by path. Modes are lost.
func (p *Package) Map() map[string]string {
	contents := make(map[string]string, p.Len())
	for path, file := range p.All() {
		contents[path] = file.Content
	}
	return contents
}

// Len returns the number of files.
func (p *Package) Len() int {
	if p == nil {
		return 0
	}
	return len(p.paths)
}

// File returns the file at path, and whether there is one.
func (p *Package) File(path string) (File, bool) {
	if p == nil {
		return File{}, false
	}
	file, ok := p.files[path]
	return file, ok
}

// All yields the files in order of path.
func (p *Package) All() iter.Seq2[string, File] {
	return func(yield func(string, File) bool) {
		if p == nil {
			return
		}
		for _, path := range p.paths {
			if !yield(path, p.files[path]) {
				return
			}
		}
	}
}

// Edit returns a package without the paths in remove, and then with the files in put.
func (p *Package) Edit(put map[string]File, remove ...string) (*Package, error) {
	files := make(map[string]File, p.Len()+len(put))
	if p != nil {
		maps.Copy(files, p.files)
	}
	for _, path := range remove {
		delete(files, path)
	}
	maps.Copy(files, put)
	edited := &Package{files: files, paths: slices.Sorted(maps.Keys(files))}
	if err := edited.validate(); err != nil {
		return nil, err
	}
	if old, _ := p.File(KptfileName); p != nil && p.kptfile != nil && old == files[KptfileName] {
		edited.kptfile = p.kptfile
	} else {
		edited.kptfile = new(parsedKptfile)
	}
	return edited, nil
}

// Sub returns the files below dir, with paths relative to it.
func (p *Package) Sub(dir string) *Package {
	if dir == "." || dir == "" {
		return p
	}
	sub, prefix := &Package{files: map[string]File{}}, dir+"/"
	if p == nil {
		return sub
	}
	first, _ := slices.BinarySearch(p.paths, prefix)
	for _, path := range p.paths[first:] {
		relative, isBelow := strings.CutPrefix(path, prefix)
		if !isBelow {
			break
		}
		sub.files[relative], sub.paths = p.files[path], append(sub.paths, relative)
	}
	return sub
}

// Equal reports whether both packages hold the same paths, contents and modes.
func (p *Package) Equal(other *Package) bool {
	if p.Len() == 0 || other.Len() == 0 {
		return p.Len() == other.Len()
	}
	return p == other || maps.Equal(p.files, other.files)
}

// Digest returns "sha256:" and a hash of every path, mode and content.
// It is the same in every release, so it may be stored.
func (p *Package) Digest() string {
	if p == nil {
		return new(Package).Digest()
	}
	p.digestOnce.Do(func() {
		hash := sha256.New()
		buffered := bufio.NewWriterSize(hash, 1024) // a hash takes no string, and converting one would copy it whole
		for path, file := range p.All() {
			_, _ = fmt.Fprintf(buffered, "%d %d %s\x00", file.Mode, len(file.Content), path)
			_, _ = buffered.WriteString(file.Content)
		}
		_ = buffered.Flush()
		p.digest = "sha256:" + hex.EncodeToString(hash.Sum(nil))
	})
	return p.digest
}
