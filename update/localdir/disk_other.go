//go:build !linux

package localdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

// directory is a package's directory, open and locked.
type directory struct {
	*os.Root
	flock *flock.Flock
}

func (d *directory) lock(ctx context.Context, mode lockMode) error {
	d.flock = flock.New(d.Name(), flock.SetFlag(readFlags))
	if runtime.GOOS == "windows" { // which cannot lock a directory
		absolute, _ := filepath.Abs(d.Name())
		d.flock = flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("regraft-%x.lock", sha256.Sum256([]byte(strings.ToLower(absolute))))))
	}
	acquire := d.flock.TryRLockContext
	if mode == exclusive {
		acquire = d.flock.TryLockContext
	}
	_, err := acquire(ctx, lockRetryDelay)
	return err
}

func (d *directory) release() { _, _ = d.flock.Close(), d.Close() }

func (d *directory) isSurelyDir(string) bool { return false }

func (d *directory) exchange(_, _ string) error { return errors.ErrUnsupported }

func (d *directory) open(name string, flag int, perm fs.FileMode) (openFile, error) {
	return d.OpenFile(name, flag, perm)
}
