package gitdb

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The namespaces of refs that a repository publishes.
const (
	Branches = "refs/heads/"
	Tags     = "refs/tags/"
)

// Ref is a branch, a tag or another name for an object.
type Ref struct {
	Name string
	Hash Hash
	// Peeled is what an annotated tag leads to, where that is known.
	Peeled Hash
}

// Target returns what the ref leads to, as far as that is known without reading an object.
func (r Ref) Target() Hash { return cmp.Or(r.Peeled, r.Hash) }

// Refs is a list in order of name. It is shared, and must not be changed.
type Refs []Ref

// SortRefs orders a list in place. Of two with one name, the earlier stays.
func SortRefs(refs []Ref) Refs {
	slices.SortStableFunc(refs, func(a, b Ref) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(refs, func(a, b Ref) bool { return a.Name == b.Name })
}

func (r Refs) search(name string) (int, bool) {
	return slices.BinarySearchFunc(r, name, func(ref Ref, name string) int { return strings.Compare(ref.Name, name) })
}

// Get returns the ref of that name, and whether there is one.
func (r Refs) Get(name string) (Ref, bool) {
	if i, found := r.search(name); found {
		return r[i], true
	}
	return Ref{}, false
}

// Under returns the refs whose names start with a prefix that ends in a slash.
func (r Refs) Under(prefix string) Refs {
	from, _ := r.search(prefix)
	to, _ := r.search(prefix[:len(prefix)-1] + string(rune('/'+1)))
	return r[from:to]
}

// With returns the list with some refs replaced or added. A zero hash removes one.
func (r Refs) With(changes []Ref) Refs {
	if len(changes) == 0 {
		return r
	}
	merged := make(Refs, 0, len(r)+len(changes))
	for _, change := range SortRefs(slices.Clone(changes)) {
		i, found := r.search(change.Name)
		merged, r = append(merged, r[:i]...), r[i:]
		if found {
			r = r[1:]
		}
		if !change.Hash.IsZero() {
			merged = append(merged, change)
		}
	}
	return append(merged, r...)
}

// Refs reads all refs. It reads loose ones first, as git does, so that none is missed while
// somebody packs them.
func (db *DB) Refs() (Refs, error) {
	var loose []Ref
	var symbolic []string
	err := db.walkRefFiles(func(name string) error {
		if strings.HasSuffix(name, lockSuffix) {
			return nil
		}
		hash, err := db.looseRef(name)
		if hash.IsZero() {
			symbolic = append(symbolic, name)
		} else {
			loose = append(loose, Ref{Name: name, Hash: hash})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	packed, err := db.readPackedRefs()
	return db.withSymrefs(packed.refs.With(loose), symbolic), err
}

// Head returns the full name of the default branch, or the commit if HEAD is detached.
func (db *DB) Head() (string, error) {
	content, err := os.ReadFile(filepath.Join(db.headDir, "HEAD"))
	return strings.TrimPrefix(strings.TrimSpace(string(content)), "ref: "), err
}

// UsualMainBranches returns the full names that the main branch of a checkout is likely to have,
// since a checkout's HEAD is just the branch that someone is working on. A bare repository has none.
func (db *DB) UsualMainBranches() []string {
	if !db.hasWorkTree {
		return nil
	}
	origin, _ := os.ReadFile(db.path("refs/remotes/origin/HEAD"))
	return []string{Branches + strings.TrimPrefix(strings.TrimSpace(string(origin)), "ref: refs/remotes/origin/"), Branches + "master"}
}

func (db *DB) walkRefFiles(visit func(name string) error) error {
	return fs.WalkDir(os.DirFS(db.dir), "refs", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case isAbsent(err):
			return nil
		case err != nil || entry.IsDir():
			return err
		}
		return visit(name)
	})
}

// looseRef returns zero if the ref has no file of its own, or is symbolic or broken.
func (db *DB) looseRef(name string) (Hash, error) {
	content, err := os.ReadFile(db.path(name))
	if err != nil && !isAbsent(err) && !errors.Is(err, syscall.EISDIR) {
		return Hash{}, err
	}
	hash, _ := ParseHash(strings.TrimSpace(string(content)))
	return hash, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (db *DB) path(name string) string { return filepath.Join(db.dir, filepath.FromSlash(name)) }

// ParseHash reads forty hex digits.
func ParseHash(text string) (Hash, bool) {
	var hash Hash
	if len(text) != 2*hashSize {
		return hash, false
	}
	if _, err := hex.Decode(hash[:], []byte(text)); err != nil {
		return Hash{}, false
	}
	return hash, true
}
