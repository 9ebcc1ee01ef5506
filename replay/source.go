package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

var errNoSource = errors.New("there is nowhere to take the upstream from; give the runner a Source")

func (r Runner) resolve(ctx context.Context, named tasks.Upstream) (regraft.Lock, error) {
	switch ref, isRef := named.Ref(); {
	case isRef && r.Source == nil:
		return regraft.Lock{}, errNoSource
	case isRef:
		return r.Source.Resolve(ctx, ref)
	case r.Locate == nil:
		return regraft.Lock{}, fmt.Errorf("only Porch knows where revision %q lives; give a function that locates revisions", named.Revision.Name)
	}
	return r.Locate(ctx, named.Revision.Name)
}

func (r Runner) fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if r.Source == nil {
		return nil, errNoSource
	}
	return r.Source.Fetch(ctx, lock)
}

func (r Runner) take(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	if r.Take != nil {
		return r.Take(ctx, lock)
	}
	return r.fetch(ctx, lock)
}
