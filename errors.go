package regraft

import (
	"errors"
	"fmt"

	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/yamlfault"
)

// Errors to branch on with [errors.Is].
var (
	// ErrNotFound means that a version, commit, directory or revision does not exist.
	ErrNotFound = errors.New("not found")
	// ErrUnreachable means that a repository could not be reached, or is not there.
	ErrUnreachable = errors.New("unreachable")
	// ErrOffline is the [ErrUnreachable] of a source that was told to contact no server.
	ErrOffline = fmt.Errorf("%w while offline", ErrUnreachable)
	// ErrUnauthorized means that a repository wants credentials, or refused those it was given.
	ErrUnauthorized = errors.New("not authorized")
	// ErrNoKptfile means that a package has no Kptfile at its root.
	ErrNoKptfile = errors.New("no Kptfile")
	// ErrOldKptfile means that a Kptfile is of version v1alpha1 or v1alpha2.
	ErrOldKptfile = errors.New("outdated Kptfile")
	// ErrUnsafePath means that a path would lead out of a package, into .git or through a file.
	ErrUnsafePath = errors.New("unsafe path")
	// ErrTooLarge means that input is past a stated limit of size or nesting.
	ErrTooLarge = yamlfault.ErrTooLarge
)

// FileError is a fault in one file of a package.
type FileError struct {
	Path string
	// Line counts from 1, and is 0 when the fault is not on one line.
	Line int
	Err  error
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", prose.OneLine(e.Path), e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", prose.OneLine(e.Path), e.Line, e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }
