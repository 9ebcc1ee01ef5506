package gitrepo

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update/gitrepo/internal/gitdb"
)

// A few trees that name each other many times can stand for billions of directories.
const maxDirectories, maxPathLength = 2_000_000, 4096

var errTooManyDirectories = fmt.Errorf("%w: a repository may have %d directories outside its packages, with paths of up to %d bytes",
	regraft.ErrTooLarge, maxDirectories, maxPathLength)

// treeChange is a package or a file that two trees hold differently. A zero entry is an absent one.
type treeChange struct {
	path     string
	from, to gitdb.Entry
	// isPackage says that the entry "to" is a package, and no subpackage.
	isPackage bool
}

func sameEntry(a, b gitdb.Entry) bool { return a.Hash == b.Hash && a.Mode == b.Mode }

// treeDiffer finds the differences between two trees.
type treeDiffer struct {
	db *gitdb.DB
	// intoPackages divides a package into its files.
	intoPackages bool
	// packagesOnly leaves out other files, and hidden directories.
	packagesOnly bool

	changes     []treeChange
	directories int
}

// findPackages returns the packages in a tree, each as an addition. Its root is no package.
func findPackages(db *gitdb.DB, tree gitdb.Hash) ([]treeChange, error) {
	differ := treeDiffer{db: db, packagesOnly: true}
	err := differ.compare("", gitdb.Hash{}, tree)
	return differ.changes, err
}

func (d *treeDiffer) compare(dir string, from, to gitdb.Hash) error {
	d.directories++
	if d.directories > maxDirectories || len(dir) > maxPathLength {
		return errTooManyDirectories
	}
	before, errBefore := d.db.Tree(from)
	after, errAfter := d.db.Tree(to)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	for _, entry := range after {
		if err := d.compareEntries(dir, entry.Name, before.Get(entry.Name), entry); err != nil {
			return err
		}
	}
	for _, entry := range before {
		if after.Get(entry.Name).Name == "" {
			if err := d.compareEntries(dir, entry.Name, entry, gitdb.Entry{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *treeDiffer) compareEntries(dir, name string, from, to gitdb.Entry) error {
	if sameEntry(from, to) || d.packagesOnly && (!to.IsDir() || strings.HasPrefix(name, ".")) {
		return nil
	}
	if name == "." || name == ".." || strings.Contains(name, "/") {
		return fmt.Errorf("%w: git does not allow the name %q in %q; tell the repository's owner", regraft.ErrUnsafePath, name, "/"+dir)
	}
	change := treeChange{path: path.Join(dir, name), from: from, to: to}
	if to.IsDir() && !d.intoPackages {
		kptfile, err := d.db.Lookup(to.Hash, regraft.KptfileName)
		if err != nil {
			return err
		}
		change.isPackage = kptfile.IsFile()
	}
	if to.IsDir() && !change.isPackage && (from.IsDir() || from.Hash.IsZero()) {
		return d.compare(change.path, from.Hash, to.Hash)
	}
	d.changes = append(d.changes, change)
	return nil
}

// mergeChanges adds to edits what carries changes over to a tree, file by file. It returns the
// paths that the tree has changed too, in another way.
func mergeChanges(db *gitdb.DB, tree gitdb.Hash, changes []treeChange, edits map[string]gitdb.Entry) (conflicts []string, err error) {
	for _, change := range changes {
		current, err := db.Lookup(tree, change.path)
		if err != nil {
			return nil, err
		}
		blocker, err := findAbove(db, tree, change.path, func(entry gitdb.Entry) bool { return !entry.IsDir() })
		if err != nil {
			return nil, err
		}
		switch {
		case sameEntry(current, change.to):
		case sameEntry(current, change.from) && blocker == "":
			edits[change.path] = change.to
		case current.IsDir() && change.from.IsDir() && change.to.IsDir():
			files := treeDiffer{db: db, intoPackages: true}
			if err := files.compare(change.path, change.from.Hash, change.to.Hash); err != nil {
				return nil, err
			}
			inside, err := mergeChanges(db, tree, files.changes, edits)
			if err != nil {
				return nil, err
			}
			conflicts = append(conflicts, inside...)
		default:
			conflicts = append(conflicts, change.path)
		}
	}
	return conflicts, nil
}

// findAbove returns the nearest parent of a path that exists in a tree and matches, or "".
func findAbove(db *gitdb.DB, tree gitdb.Hash, below string, matches func(gitdb.Entry) bool) (string, error) {
	for dir := range selfAndParents(path.Dir(below)) {
		entry, err := db.Lookup(tree, dir)
		if err != nil || entry.Name != "" && matches(entry) {
			return dir, err
		}
	}
	return "", nil
}
