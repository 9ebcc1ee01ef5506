package gitdb

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// writerFile is what regraft's writers lock. The system frees it when its holder dies.
	writerFile = "regraft-writer"
	// markFile exists while a writer holds locks of git's kind, each of which is a link to it.
	markFile    = "regraft-writing"
	markContent = "locked by regraft\n"
	lockSuffix  = ".lock"

	lockPoll     = 5 * time.Millisecond
	lockPatience = 500 * time.Millisecond
)

// Lock waits until no other regraft writes to the repository. It does not keep git out.
func (db *DB) Lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(db.path(writerFile), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	unlock = func() { _ = lock.Unlock() }
	if err := db.clearDeadLocks(); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// FreeDeadLocks removes the locks that a killed regraft left, unless another one is writing.
func (db *DB) FreeDeadLocks() error {
	if _, err := os.Stat(db.path(markFile)); isAbsent(err) {
		return nil
	}
	lock := flock.New(db.path(writerFile), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	return errors.Join(db.clearDeadLocks(), lock.Unlock())
}

// clearDeadLocks removes the locks of a writer that was killed, and leaves those of git.
func (db *DB) clearDeadLocks() error {
	if _, err := os.Stat(db.path(markFile)); isAbsent(err) {
		return nil
	}
	locks := refLocks{db: db}
	collectLock := func(file string) error {
		if name, isLock := strings.CutSuffix(file, lockSuffix); isLock {
			if content, _ := os.ReadFile(db.path(file)); string(content) == markContent {
				locks.held = append(locks.held, name)
			}
		}
		return nil
	}
	if err := errors.Join(collectLock(packedRefsFile+lockSuffix), db.walkRefFiles(collectLock)); err != nil {
		return err
	}
	return locks.release()
}

// refLocks holds locks as git takes them: a file NAME.lock that only one process can create.
type refLocks struct {
	db       *DB
	held     []string
	deadline time.Time
}

func (db *DB) newRefLocks() (*refLocks, error) {
	return &refLocks{db: db}, os.WriteFile(db.path(markFile), []byte(markContent), 0o666)
}

// acquire waits a moment for a lock that is held, and then fails with [fs.ErrExist].
func (l *refLocks) acquire(name string) error {
	for {
		err := l.create(l.db.path(name + lockSuffix))
		if err == nil {
			l.held = append(l.held, name)
			return nil
		}
		if l.deadline.IsZero() {
			l.deadline = time.Now().Add(lockPatience)
		}
		// git removes empty directories, so one that was just made can be gone.
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) || time.Now().After(l.deadline) {
			return err
		}
		time.Sleep(lockPoll)
	}
}

// create makes a link where it can, since then the file never exists without the mark in it.
func (l *refLocks) create(lock string) error {
	if err := os.MkdirAll(filepath.Dir(lock), 0o777); err != nil {
		return err
	}
	if err := os.Link(l.db.path(markFile), lock); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(markContent)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(lock)
	}
	return err
}

func (l *refLocks) release() error {
	var errs []error
	for _, name := range l.held {
		errs = append(errs, os.Remove(l.db.path(name+lockSuffix)))
		// Unlike os.Remove, Rmdir cannot take a ref that git has made in a directory's place.
		for dir := path.Dir(name); strings.Count(dir, "/") > 1 && syscall.Rmdir(l.db.path(dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return os.Remove(l.db.path(markFile))
}
