// Package fnfault tells a function that was cut short from one that gave its answer by failing.
package fnfault

import (
	"context"
	"errors"
	"syscall"

	"github.com/regraft/regraft"
)

// ErrMachine means that the machine did not let a function's process start, or end by itself.
var ErrMachine = errors.New("the machine did not let it run")

// IsCutShort reports whether a render ended for lack of time, memory or a process. Such a failure says nothing
// about the package, so no result may rest on it: the next run may get further.
func IsCutShort(err error) bool {
	_, isOfFunction := errors.AsType[*regraft.FunctionError](err)
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrMachine) || isOfFunction && errors.Is(err, regraft.ErrTooLarge)
}

// IsShortage reports whether a process could not be started for lack of memory, processes or open files.
func IsShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.ENOMEM || errno == syscall.EAGAIN || errno == syscall.EMFILE || errno == syscall.ENFILE
}
