package localdir

import (
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
)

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
// a symlink that stays inside it, such as a symlink into .git. With a nil makeDir, a missing directory is an error.
func ensureParentDirs(d disk, file string, makeDir func(name string) error) error {
	if dir := path.Dir(file); dir == "." || d.isSurelyDir(dir) {
		return nil
	}
	for dir := range parents(file) {
		switch info, err := d.Lstat(dir); {
		case isAbsent(err) && makeDir != nil:
			if err := makeDir(dir); err != nil {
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
	if dir := path.Dir(file); dir == "." || d.isSurelyDir(dir) {
		return slices.Collect(parents(file))
	}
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
