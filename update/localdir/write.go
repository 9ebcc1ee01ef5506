package localdir

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/regraft/regraft"
)

// Option changes how packages are written.
type Option func(*options)

type options struct{ sync, readOnly bool }

// WithSync makes a write outlast a loss of power too, at the cost of waiting for the disk.
func WithSync() Option { return func(o *options) { o.sync = true } }

// ReadOnly refuses every write. A [Store] then only reports an interrupted write, as a dry run should.
func ReadOnly() Option { return func(o *options) { o.readOnly = true } }

func newOptions(opts []Option) options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

var errReadOnly = fmt.Errorf("opened read-only: %w", fs.ErrPermission)

// Write turns the package in dir from before, which is what was loaded, into after. With a nil
// before it makes dir, if that is not there.
//
// It replaces only the files that differ, and keeps their permissions. If one of those is no longer
// as in before, it fails with [update.ErrStale]. After any failure the package is as it was.
//
// In a run as root, a file that is replaced keeps its owner and group, and new files and directories
// get those of dir.
func Write(ctx context.Context, dir string, before, after *regraft.Package, opts ...Option) error {
	return writeDir(ctx, dir, before, after, newOptions(opts))
}

func writeDir(ctx context.Context, dir string, before, after *regraft.Package, o options) error {
	if o.readOnly {
		return fmt.Errorf("write %s: %w", dir, errReadOnly)
	}
	if before == nil {
		created, err := makeDirs(dir)
		defer func() {
			for _, dir := range created {
				_ = os.Remove(dir) // goes only if nothing was written
			}
		}()
		if err != nil {
			return err
		}
	} else if before.Equal(after) {
		return nil
	}
	d, err := openLocked(ctx, dir, exclusive)
	if err != nil {
		return err
	}
	defer d.release()
	if err := write(d, before, after, o.sync); err != nil {
		return fmt.Errorf("write %s: %w", dir, err)
	}
	return nil
}

// makeDirs returns the directories that were missing, innermost first.
func makeDirs(dir string) (created []string, err error) {
	for missing := filepath.Clean(dir); filepath.Dir(missing) != missing; missing = filepath.Dir(missing) {
		if _, err := os.Lstat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		created = append(created, missing)
	}
	return created, os.MkdirAll(dir, 0o777)
}

// write needs the directory's exclusive lock.
func write(d disk, before, after *regraft.Package, sync bool) error {
	j, err := newJournal(before, after)
	if err != nil || len(j.Files) == 0 {
		return err
	}
	// Another process may have died here since the package was loaded.
	if interrupted, err := hasJournalFiles(d); err != nil {
		return err
	} else if interrupted {
		if err := recoverWrite(d); err != nil {
			return err
		}
	}
	w, err := newWriter(d, sync)
	if err != nil {
		return err
	}
	plan := swap{journal: j, to: newSide}
	for entry, file := range j.Files {
		old, _ := before.File(file.Path)
		plan.moves = append(plan.moves, j.moveTo(newSide, entry, old))
	}
	if err = w.stage(j, after); err == nil {
		err = w.run(plan)
	}
	if err == nil {
		err = d.Remove(journalName)
	}
	if err != nil {
		return errors.Join(err, undoWrite(d))
	}
	// The write is committed. If the clean-up fails, the next load repeats it.
	if !sync || syncDir(d, ".") == nil {
		for _, name := range plan.displaced() {
			_ = d.Remove(name)
		}
	}
	return nil
}

func hasJournalFiles(d disk) (bool, error) {
	dir, err := d.openDir(".")
	if err != nil {
		return false, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	return slices.ContainsFunc(names, isJournalFile), err
}

func newJournal(before, after *regraft.Package) (journal, error) {
	j := journal{Version: journalVersion, Commit: lockedCommit(before)}
	for path, file := range after.All() {
		old, existed := before.File(path)
		if existed && old == file {
			continue
		}
		if isReserved(path) {
			return journal{}, &regraft.FileError{Path: path, Err: fmt.Errorf("%w: regraft uses this name while it writes; rename the file", regraft.ErrUnsafePath)}
		}
		j.Files = append(j.Files, journalEntry{path, fingerprint(old, existed), fingerprint(file, true), old.Mode, file.Mode})
	}
	for path, old := range before.All() {
		if _, stays := after.File(path); !stays {
			j.Files = append(j.Files, journalEntry{Path: path, Old: fingerprint(old, true), OldMode: old.Mode})
		}
	}
	sortForWriting(j.Files)
	return j, nil
}

// sortForWriting gives the order in which half a write misleads least. Files are added before others
// change or go, so that a resource which moves is never missing. Kptfiles are last, the outermost at the
// very end, so that a lock names the new version only when all its files are there.
// Only a file that is in the way of a new one goes before all that.
func sortForWriting(files []journalEntry) {
	addedFiles, addedDirs := map[string]bool{}, map[string]bool{}
	for _, file := range files {
		if file.Old == "" {
			name := foldName(file.Path)
			addedFiles[name] = true
			for dir := range parents(name) {
				addedDirs[dir] = true
			}
		}
	}
	isInTheWay := func(name string) bool {
		return addedDirs[name] || slices.ContainsFunc(slices.Collect(parents(name+"/")), func(place string) bool { return addedFiles[place] })
	}
	const inTheWay, added, replaced, deleted, kptfile = 0, 1, 2, 3, math.MaxInt
	ranks := make(map[string]int, len(files))
	for _, file := range files {
		switch {
		case file.New == "" && isInTheWay(foldName(file.Path)):
			ranks[file.Path] = inTheWay
		case path.Base(file.Path) == regraft.KptfileName:
			ranks[file.Path] = kptfile - strings.Count(file.Path, "/")
		case file.Old == "":
			ranks[file.Path] = added
		case file.New == "":
			ranks[file.Path] = deleted
		default:
			ranks[file.Path] = replaced
		}
	}
	slices.SortStableFunc(files, func(a, b journalEntry) int { return cmp.Compare(ranks[a.Path], ranks[b.Path]) })
}

// foldName gives one spelling to the names that macOS or Windows take for the same.
func foldName(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// stage sets every new version aside and then writes the journal. No file of the package changes.
func (w writer) stage(j journal, after *regraft.Package) error {
	for entry, versions := range j.Files {
		file, exists := after.File(versions.Path)
		if !exists {
			continue
		}
		attrs, err := w.attributesFor(versions)
		if err == nil {
			err = createFile(w.disk, asideName(entry), file, attrs, w.sync)
		}
		if err != nil {
			return fileError(versions.Path, err)
		}
	}
	content, err := json.Marshal(j)
	if err != nil {
		return err
	}
	err = createFile(w.disk, draftName, regraft.File{Content: string(content)}, attributes{perm: 0o666, owner: w.owners.ofNewFiles()}, w.sync)
	if err == nil {
		err = w.Rename(draftName, journalName)
	}
	if err != nil {
		return fileError(j.Files[0].Path, err)
	}
	if w.sync {
		return syncDir(w.disk, ".")
	}
	return nil
}

// attributesFor returns the attributes of a file's new version, which inherits those of the old.
func (w writer) attributesFor(file journalEntry) (attributes, error) {
	attrs := attributes{perm: 0o666, owner: w.owners.ofNewFiles()}
	if file.Old != "" {
		info, err := w.Lstat(file.Path)
		switch {
		case isAbsent(err), err == nil && !info.Mode().IsRegular() && file.OldMode != regraft.Symlink:
			return attrs, errEdited
		case err != nil:
			return attrs, err
		case info.Mode().IsRegular():
			attrs.perm, attrs.exact = info.Mode().Perm(), true
		}
		attrs.owner = w.owners.inPlaceOf(info)
	}
	switch {
	case attrs.exact && file.OldMode == file.NewMode:
	case file.NewMode == regraft.Executable:
		attrs.perm |= attrs.perm & 0o444 >> 2 // for those who may read it
	default:
		attrs.perm &^= 0o111
	}
	return attrs, nil
}
