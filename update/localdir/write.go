package localdir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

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
	root, release, err := openLocked(ctx, dir, exclusive)
	if err != nil {
		return err
	}
	defer release()
	if err := write(root, before, after, o.sync); err != nil {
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
	plan, err := planWrite(before, after)
	if err != nil || len(plan.Files) == 0 {
		return err
	}
	plan.sync = sync
	// Another process may have died here since the package was loaded.
	if interrupted, err := hasJournalFiles(d); err != nil {
		return err
	} else if interrupted {
		if err := recoverRoot(d); err != nil {
			return err
		}
	}
	if err = plan.stage(d, before, after); err == nil {
		err = plan.run(d)
	}
	if err == nil {
		err = d.Remove(journalName)
	}
	if err != nil {
		return errors.Join(err, recoverRoot(d))
	}
	// The write is committed. If the clean-up fails, the next load repeats it.
	if !sync || syncDir(d, ".") == nil {
		for _, entry := range plan.out {
			_ = d.Remove(oldSide.stagedName(entry))
		}
	}
	return nil
}

func hasJournalFiles(d disk) (bool, error) {
	dir, err := d.OpenFile(".", readFlags, 0)
	if err != nil {
		return false, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if isJournalFile(name) {
			return true, nil
		}
	}
	return false, err
}

func planWrite(before, after *regraft.Package) (swap, error) {
	plan := swap{journal: journal{Version: journalVersion}, to: newSide}
	for path, file := range after.All() {
		old, existed := before.File(path)
		if existed && old == file {
			continue
		}
		if isReserved(path) {
			return swap{}, &regraft.FileError{Path: path, Err: fmt.Errorf("%w: regraft uses this name while it writes; rename the file", regraft.ErrUnsafePath)}
		}
		if existed {
			plan.out = append(plan.out, len(plan.Files))
		}
		plan.in = append(plan.in, len(plan.Files))
		plan.Files = append(plan.Files, journalEntry{path, fingerprint(old, existed), fingerprint(file, true)})
	}
	for path, old := range before.All() {
		if _, stays := after.File(path); !stays {
			plan.out = append(plan.out, len(plan.Files))
			plan.Files = append(plan.Files, journalEntry{Path: path, Old: fingerprint(old, true)})
		}
	}
	return plan, nil
}

// stage sets every new version aside and then writes the journal. No later step needs disk space.
func (s swap) stage(d disk, before, after *regraft.Package) error {
	for _, entry := range s.in {
		if err := s.stageFile(d, entry, before, after); err != nil {
			return fileError(s.Files[entry].Path, err)
		}
	}
	content, err := json.Marshal(s.journal)
	if err != nil {
		return err
	}
	if err := createFile(d, journalName, string(content), 0o666, false, s.sync); err != nil {
		return fileError(s.Files[0].Path, err)
	}
	if s.sync {
		return syncDir(d, ".")
	}
	return nil
}

func (s swap) stageFile(d disk, entry int, before, after *regraft.Package) error {
	path := s.Files[entry].Path
	file, _ := after.File(path)
	if file.Mode == regraft.Symlink {
		return d.Symlink(file.Content, newSide.stagedName(entry))
	}
	perm, inherited := fs.FileMode(0o666), false
	old, existed := before.File(path)
	if existed {
		if info, err := d.Lstat(path); err == nil && info.Mode().IsRegular() {
			perm, inherited = info.Mode().Perm(), true
		}
	}
	switch {
	case inherited && old.Mode == file.Mode:
	case file.Mode == regraft.Executable:
		perm |= perm & 0o444 >> 2 // for those who may read it
	default:
		perm &^= 0o111
	}
	return createFile(d, newSide.stagedName(entry), file.Content, perm, inherited, s.sync)
}
