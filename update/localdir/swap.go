package localdir

import (
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// swap takes a package from one side of a journal to the other, a file at a time. A file that is
// on both sides is never missing, and a version that leaves is kept until the journal is gone.
type swap struct {
	journal
	to    side
	moves []move
}

// move is one step of a swap.
type move struct {
	kind        moveKind
	entry       int
	path, aside string
	// leaving is the version that has to be in place. Anything else there is an edit, and stays.
	leaving regraft.File
}

type moveKind int

const (
	moveIn moveKind = iota
	moveOut
	exchange
)

// moveTo returns the move that brings one file to a side.
func (j journal) moveTo(to side, entry int, leaving regraft.File) move {
	file := j.Files[entry]
	m := move{kind: exchange, entry: entry, path: file.Path, aside: asideName(entry), leaving: leaving}
	switch {
	case to.fingerprintIn(file) == "":
		m.kind = moveOut
	case to.other().fingerprintIn(file) == "":
		m.kind = moveIn
	}
	return m
}

// displaced returns the names under which the swap sets files aside.
func (s swap) displaced() []string {
	var names []string
	for _, m := range s.moves {
		if m.kind != moveIn {
			names = append(names, m.aside)
		}
	}
	return names
}

// writer changes a directory whose exclusive lock is held.
type writer struct {
	disk
	owners owners
	sync   bool
}

func newWriter(d disk, sync bool) (writer, error) {
	owners, err := findOwners(d)
	return writer{d, owners, sync}, err
}

func (w writer) run(s swap) error {
	for _, m := range s.moves {
		step := w.displace
		if m.kind == moveIn {
			step = w.moveIntoPlace
		}
		if err := step(m); err != nil {
			return fileError(m.path, err)
		}
	}
	for _, entry := range s.Files {
		if s.to.fingerprintIn(entry) == "" {
			pruneParents(w.disk, entry.Path)
		}
	}
	if w.sync {
		return w.syncDirs(s.journal)
	}
	return nil
}

var (
	errEdited   = fmt.Errorf("%w; run again to take in the edit", update.ErrStale)
	errOccupied = fmt.Errorf("something else is there, or has the same name in another case: %w", errEdited)
)

// displace sets a file aside, and checks the file there, where nobody can save over it any more.
func (w writer) displace(m move) error {
	do := func() error { return w.Rename(m.path, m.aside) }
	undo := func() error { return w.Rename(m.aside, m.path) }
	if m.kind == exchange {
		do = func() error { return w.exchangeVersions(m) }
		undo = do
	}
	err := ensureParentDirs(w.disk, m.path, nil)
	if err == nil {
		err = do()
	}
	switch {
	case isAbsent(err):
		return errEdited
	case err != nil || holds(w.disk, m.aside, m.leaving):
		return err
	}
	return errors.Join(errEdited, undo())
}

// exchangeVersions swaps the version in place and the one that is aside. Where that takes three steps,
// the spare counts as aside whenever nothing else is, so a recovery can tell the state after each.
func (w writer) exchangeVersions(m move) error {
	if err := w.exchange(m.aside, m.path); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	spare := spareName(m.entry)
	err := w.Link(m.path, spare)
	if err != nil {
		err = w.copyFile(m.path, spare)
	}
	if err == nil {
		err = w.Rename(m.aside, m.path)
	}
	if err == nil {
		err = w.Rename(spare, m.aside)
	}
	return err
}

// copyFile stands in for a hard link where the file system has none.
func (w writer) copyFile(from, to string) error {
	info, err := w.Lstat(from)
	if err != nil {
		return err
	}
	var file regraft.File
	if info.Mode().IsRegular() {
		var content []byte
		content, err = readFile(w.disk, from, info.Size())
		file.Content = string(content)
	} else {
		file.Mode = regraft.Symlink
		file.Content, err = w.Readlink(from)
	}
	if err != nil {
		return err
	}
	err = createFile(w.disk, to, file, attributes{info.Mode().Perm(), true, w.owners.inPlaceOf(info)}, w.sync)
	if err == nil && !holds(w.disk, from, file) {
		return errEdited // unlike a link, the copy misses what was saved while it was made
	}
	return err
}

func (w writer) moveIntoPlace(m move) error {
	if err := ensureParentDirs(w.disk, m.path, w.makeDir); err != nil {
		return err
	}
	info, err := w.Lstat(m.path)
	switch {
	case err == nil && info.IsDir():
		err = removeEmptyTree(w.disk, m.path)
	case err == nil:
		err = errOccupied
	}
	if err != nil && !isAbsent(err) {
		return err
	}
	return w.Rename(m.aside, m.path)
}

func (w writer) makeDir(name string) error {
	err := w.Mkdir(name, 0o777)
	if err == nil {
		w.owners.ofNewFiles().claim(w.disk, name)
	}
	return err
}

func (w writer) syncDirs(j journal) error {
	dirs := map[string]bool{".": true}
	for _, entry := range j.Files {
		for _, dir := range existingParentDirs(w.disk, entry.Path) {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		if err := syncDir(w.disk, dir); err != nil {
			return err
		}
	}
	return nil
}
