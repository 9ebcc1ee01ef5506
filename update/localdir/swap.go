package localdir

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// swap takes a package from one side of a journal to the other, by renaming alone, so that it also
// works on a full disk.
//
// Every outgoing file leaves before the first incoming one arrives. So the package never shows both
// sides at once, and edits that are made after a crash all belong to one of them.
type swap struct {
	journal
	to side
	// out and in are the entries whose version has yet to leave, or to arrive.
	out, in []int
	sync    bool
}

func (s swap) run(d disk) error {
	for _, entry := range s.out {
		if err := s.moveAside(d, entry); err != nil {
			return fileError(s.Files[entry].Path, err)
		}
	}
	for _, entry := range s.in {
		if err := s.moveIntoPlace(d, entry); err != nil {
			return fileError(s.Files[entry].Path, err)
		}
	}
	for _, entry := range s.Files {
		if s.to.fingerprintIn(entry) == "" {
			pruneParents(d, entry.Path)
		}
	}
	if s.sync {
		return s.syncDirs(d)
	}
	return nil
}

var (
	errEdited   = fmt.Errorf("%w; run again to take in the edit", update.ErrStale)
	errOccupied = fmt.Errorf("something else is there, or has the same name in another case: %w", errEdited)
)

// moveAside checks a file after it has moved, when nobody can save over it any more.
func (s swap) moveAside(d disk, entry int) error {
	file, aside, want := s.Files[entry].Path, s.to.other().stagedName(entry), s.to.other().fingerprintIn(s.Files[entry])
	err := ensureParentDirs(d, file, false)
	if err == nil {
		err = d.Rename(file, aside)
	}
	if isAbsent(err) {
		return errEdited
	} else if err != nil {
		return err
	}
	if got, err := fingerprintAt(d, aside); err != nil || got == want {
		return err
	}
	return errors.Join(errEdited, d.Rename(aside, file))
}

func (s swap) moveIntoPlace(d disk, entry int) error {
	file := s.Files[entry].Path
	if err := ensureParentDirs(d, file, true); err != nil {
		return err
	}
	info, err := d.Lstat(file)
	switch {
	case err == nil && info.IsDir():
		err = removeEmptyTree(d, file)
	case err == nil:
		err = errOccupied
	}
	if err != nil && !isAbsent(err) {
		return err
	}
	return d.Rename(s.to.stagedName(entry), file)
}

func (s swap) syncDirs(d disk) error {
	dirs := map[string]bool{".": true}
	for _, entry := range s.Files {
		for _, dir := range existingParentDirs(d, entry.Path) {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		if err := syncDir(d, dir); err != nil {
			return err
		}
	}
	return nil
}

// fingerprintAt returns the fingerprint of a file or symlink, and "" for any other kind of entry.
func fingerprintAt(d disk, name string) (string, error) {
	info, err := d.Lstat(name)
	switch {
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := d.Readlink(name)
		return fingerprint(regraft.File{Content: target, Mode: regraft.Symlink}, true), err
	case !info.Mode().IsRegular():
		return "", nil
	}
	content, err := readFile(d, name)
	return fingerprint(regraft.File{Content: string(content)}, true), err
}

// parents yields the directories that lead to a file, outermost first.
func parents(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end, char := range file {
			if char == '/' && !yield(file[:end]) {
				return
			}
		}
	}
}

// ensureParentDirs makes sure that only real directories lead to a file. An os.Root alone would follow
// a symlink that stays inside it, such as a symlink into .git.
func ensureParentDirs(d disk, file string, create bool) error {
	for dir := range parents(file) {
		switch info, err := d.Lstat(dir); {
		case isAbsent(err) && create:
			if err := d.Mkdir(dir, 0o777); err != nil {
				return err
			}
		case err != nil:
			return err
		case !info.IsDir():
			return fmt.Errorf("%s is not a directory: %w", dir, errEdited)
		}
	}
	return nil
}

// existingParentDirs returns a file's parents, outermost first, up to the first that is no directory.
func existingParentDirs(d disk, file string) []string {
	var dirs []string
	for dir := range parents(file) {
		if info, err := d.Lstat(dir); err != nil || !info.IsDir() {
			break
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// pruneParents removes the directories that a deleted file leaves empty.
func pruneParents(d disk, file string) {
	for _, dir := range slices.Backward(existingParentDirs(d, file)) {
		if d.Remove(dir) != nil {
			return
		}
	}
}

// removeEmptyTree removes a directory that holds nothing but directories.
func removeEmptyTree(d disk, dir string) error {
	entries, err := fs.ReadDir(d.FS(), dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() || strings.EqualFold(entry.Name(), ".git") {
			return errOccupied
		}
		if err := removeEmptyTree(d, path.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return d.Remove(dir)
}
