package gitdb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"github.com/regraft/regraft"
)

// Builder makes new objects in memory. Each comes after those that it names.
type Builder struct {
	db      *DB
	hashes  []Hash
	objects map[Hash]object
	pack    func() ([]byte, *idxfile.Writer)
}

// NewBuilder returns a builder that can refer to the repository's objects.
func (db *DB) NewBuilder() *Builder {
	b := &Builder{db: db, objects: map[Hash]object{}}
	b.pack = sync.OnceValues(b.encode)
	return b
}

// add leaves out an object that is the one which it replaces. It does not ask whether the
// repository has it, since what a cache has, the server may lack.
func (b *Builder) add(kind plumbing.ObjectType, data []byte, replaces Hash) Hash {
	hash := plumbing.ComputeHash(kind, data)
	if _, added := b.objects[hash]; !added && hash != replaces {
		b.hashes = append(b.hashes, hash)
		b.objects[hash] = object{kind, data}
	}
	return hash
}

// File adds a regular file, which has no name yet.
func (b *Builder) File(content []byte) Entry {
	return Entry{Mode: filemode.Regular, Hash: b.add(plumbing.BlobObject, content, Hash{})}
}

// Dir adds a directory.
func (b *Builder) Dir(entries []Entry) Entry { return b.dir(entries, Hash{}) }

func (b *Builder) dir(entries []Entry, replaces Hash) Entry {
	// git sorts a directory as if its name ended in a slash.
	slices.SortFunc(entries, func(a, b Entry) int {
		common := min(len(a.Name), len(b.Name))
		if order := strings.Compare(a.Name[:common], b.Name[:common]); order != 0 {
			return order
		}
		return a.byteAt(common) - b.byteAt(common)
	})
	data := make([]byte, 0, len(entries)*(hashSize+24))
	for _, entry := range entries {
		data = append(strconv.AppendUint(data, uint64(entry.Mode), 8), ' ')
		data = append(append(append(data, entry.Name...), 0), entry.Hash[:]...)
	}
	return Entry{Mode: filemode.Dir, Hash: b.add(plumbing.TreeObject, data, replaces)}
}

func (e Entry) byteAt(i int) int {
	switch {
	case i < len(e.Name):
		return int(e.Name[i])
	case e.IsDir():
		return '/'
	}
	return 0
}

var fileModes = [...]filemode.FileMode{regraft.Regular: filemode.Regular, regraft.Executable: filemode.Executable, regraft.Symlink: filemode.Symlink}

// Package adds the files in which a package differs from the directory that it replaces.
func (b *Builder) Package(pkg *regraft.Package, replaces Entry) (Entry, error) {
	paths := make([]string, 0, pkg.Len())
	for path := range pkg.All() {
		paths = append(paths, path)
	}
	return b.packageDir(pkg, "", paths, replaces)
}

func (b *Builder) packageDir(pkg *regraft.Package, prefix string, paths []string, replaces Entry) (Entry, error) {
	old, err := b.entriesOf(replaces)
	if err != nil {
		return Entry{}, err
	}
	var entries []Entry
	for len(paths) > 0 {
		name, _, isDir := strings.Cut(paths[0][len(prefix):], "/")
		entry, count := Entry{}, 1
		if isDir {
			for count < len(paths) && strings.HasPrefix(paths[count], prefix+name+"/") {
				count++
			}
			if entry, err = b.packageDir(pkg, prefix+name+"/", paths[:count], old.Get(name)); err != nil {
				return Entry{}, err
			}
		} else {
			file, _ := pkg.File(paths[0])
			if file.Mode == regraft.Symlink && strings.EqualFold(name, ".gitmodules") {
				return Entry{}, &regraft.FileError{Path: paths[0], Err: fmt.Errorf("%w: git allows no symlink of this name; remove it", regraft.ErrUnsafePath)}
			}
			entry.Mode = fileModes[min(file.Mode, regraft.Symlink)]
			entry.Hash = b.add(plumbing.BlobObject, []byte(file.Content), old.Get(name).Hash)
		}
		entry.Name = name
		entries, paths = append(entries, entry), paths[count:]
	}
	return b.dir(entries, replaces.Hash), nil
}

func (b *Builder) entriesOf(entry Entry) (Tree, error) {
	if !entry.IsDir() {
		return nil, nil
	}
	return b.db.Tree(entry.Hash)
}

// Edit adds a root tree that has the given entry at each path. A zero entry removes one, and with
// it the directories that become empty. No path may lie inside another.
func (b *Builder) Edit(root Hash, edits map[string]Entry) (Hash, error) {
	entries, err := b.edit(Entry{Mode: filemode.Dir, Hash: root}, edits)
	if err != nil {
		return Hash{}, err
	}
	return b.dir(entries, root).Hash, nil
}

func (b *Builder) edit(dir Entry, edits map[string]Entry) ([]Entry, error) {
	old, err := b.entriesOf(dir)
	if err != nil {
		return nil, err
	}
	here, below := map[string]Entry{}, map[string]map[string]Entry{}
	for path, entry := range edits {
		switch name, rest, nested := strings.Cut(path, "/"); {
		case !nested:
			here[name] = entry
		case below[name] == nil:
			below[name] = map[string]Entry{rest: entry}
		default:
			below[name][rest] = entry
		}
	}
	for name, edits := range below {
		entries, err := b.edit(old.Get(name), edits)
		if err != nil {
			return nil, err
		}
		if here[name] = (Entry{}); len(entries) > 0 {
			here[name] = b.dir(entries, old.Get(name).Hash)
		}
	}
	entries := make([]Entry, 0, len(old)+len(here))
	for _, entry := range old {
		if _, edited := here[entry.Name]; !edited {
			entries = append(entries, entry)
		}
	}
	for name, entry := range here {
		if entry.Name = name; !entry.Hash.IsZero() {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Signature says who made a commit, and when.
type Signature struct {
	Name, Email string
	When        time.Time
}

var delimiters = strings.NewReplacer("<", "", ">", "", "\n", " ", "\x00", "")

func withoutDelimiters(text string) string { return strings.TrimSpace(delimiters.Replace(text)) }

// Commit adds a commit, and sets its Hash.
func (b *Builder) Commit(commit *Commit, by Signature) {
	data := fmt.Appendf(nil, "tree %s\n", commit.Tree)
	for _, parent := range commit.Parents {
		data = fmt.Appendf(data, "parent %s\n", parent)
	}
	for _, role := range []string{"author", "committer"} {
		data = fmt.Appendf(data, "%s %s <%s> %d %s\n", role,
			withoutDelimiters(by.Name), withoutDelimiters(by.Email), by.When.Unix(), by.When.Format("-0700"))
	}
	commit.Hash = b.add(plumbing.CommitObject, append(append(data, '\n'), commit.Message...), Hash{})
}
