package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/tasks"
)

var errNoSource = errors.New("there is nowhere to take the upstream from; give the runner a Source")

// outage is a failure of a source or a renderer that says nothing against the task list.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// asOutage takes a failure for an outage, unless it says that what was asked for is missing or broken.
func asOutage(err error) error {
	_, isFileFault := errors.AsType[*regraft.FileError](err)
	if err == nil || isFileFault || errors.Is(err, regraft.ErrNotFound) || errors.Is(err, regraft.ErrFunctionUnavailable) {
		return err
	}
	return outage{err}
}

func mayPass(err error) bool {
	_, isOutage := errors.AsType[outage](err)
	return isOutage
}

func (r Runner) resolve(ctx context.Context, named tasks.Upstream) (lock regraft.Lock, err error) {
	switch ref, isRef := named.Ref(); {
	case isRef && r.Source == nil:
		return lock, errNoSource
	case isRef:
		lock, err = r.Source.Resolve(ctx, ref)
	case r.Locate == nil:
		return lock, fmt.Errorf("only Porch knows where revision %q lives; give a function that locates revisions", named.Revision.Name)
	default:
		lock, err = r.Locate(ctx, named.Revision.Name)
	}
	return lock, asOutage(err)
}

func (r Runner) fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if r.Source == nil {
		return nil, errNoSource
	}
	fetched, err := r.Source.Fetch(ctx, lock)
	return fetched, asOutage(err)
}

// inherit returns what a downstream takes from an upstream.
func (r Runner) inherit(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if r.Take != nil {
		taken, err := r.Take(ctx, lock)
		return taken, asOutage(err)
	}
	fetched, err := r.fetch(ctx, lock)
	if err != nil {
		return nil, err
	}
	return downstream.Inherit(fetched, lock.Ref)
}
