package localdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/regraft/regraft"
)

// Load reads the package in dir, after it has finished or undone any interrupted write there.
func Load(ctx context.Context, dir string) (*regraft.Package, error) {
	for {
		found, err := readWithJournal(ctx, dir)
		if err != nil {
			return nil, err
		}
		interrupted := interruptedDirs(found)
		if len(interrupted) == 0 {
			return found, nil
		}
		if err := recoverDir(ctx, filepath.Join(dir, filepath.FromSlash(interrupted[0]))); err != nil {
			return nil, err
		}
	}
}

// Peek returns what [Load] would, and changes nothing. It reports whether a write was interrupted.
func Peek(ctx context.Context, dir string) (pkg *regraft.Package, interrupted bool, err error) {
	if pkg, err = readWithJournal(ctx, dir); err != nil {
		return nil, false, err
	}
	for _, sub := range interruptedDirs(pkg) {
		interrupted = true
		plan, err := planRecovery(pkg.Sub(sub))
		if err == nil {
			pkg, err = plan.preview(pkg, sub)
		}
		if err != nil {
			return nil, true, fmt.Errorf("%s: %w", filepath.Join(dir, sub), err)
		}
	}
	return pkg, interrupted, nil
}

// readWithJournal returns all that is in dir, the files of an interrupted write included.
func readWithJournal(ctx context.Context, dir string) (*regraft.Package, error) {
	d, err := openLocked(ctx, dir, shared)
	if err != nil {
		return nil, err
	}
	defer d.release()
	if err := checkEnclosingWrite(dir); err != nil {
		return nil, err
	}
	found, err := readAll(d)
	if errors.Is(err, fs.ErrNotExist) {
		// A subpackage has a lock of its own, so its files may have been on the move.
		found, err = readAll(d)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", dir, err)
	}
	return found, nil
}

func recoverDir(ctx context.Context, dir string) error {
	d, err := openLocked(ctx, dir, exclusive)
	if err != nil {
		return err
	}
	defer d.release()
	if err := recoverWrite(d); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}
