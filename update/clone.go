package update

import (
	"cmp"
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Clone returns a new downstream of ref: its files with their tracking marks, its subpackages filled
// in, and a Kptfile that has the given name and follows ref. With no name, upstream's stays.
func (e *Engine) Clone(ctx context.Context, ref regraft.Ref, name string, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	ref, lock, err := e.follow(ctx, ref, regraft.Lock{})
	if err != nil {
		return nil, err
	}
	upstream, err := e.snapshot(ctx, lock)
	if err != nil {
		return nil, err
	}
	content, err := upstream.marked(ctx)
	if err != nil {
		return nil, err
	}
	content, err = krm.EditKptfile(content, ".", func(root *yamldoc.Node) *yamldoc.Node {
		// How the blueprint follows its own upstream says nothing of how this copy does.
		return withDefaultStrategy(krm.SetUpstream(setName(root, name).Delete("upstream", "updateStrategy"), ref, lock))
	})
	if err != nil {
		return nil, err
	}
	res := &Result{Package: content, To: lock}
	for _, file := range *upstream.inventories {
		res.Warnings = append(res.Warnings, file+": the blueprint's inventory is left out, since copies that share one can prune each other's resources")
	}
	if err := e.render(ctx, res); err != nil {
		return nil, err
	}
	if err := e.guard(ctx, res); err != nil {
		return nil, err
	}
	return orFailure(res, e.listClone(ctx, ref, res))
}

// withDefaultStrategy spells out what kpt does when it makes a package.
func withDefaultStrategy(root *yamldoc.Node) *yamldoc.Node {
	return root.Set(cmp.Or(root.Get("upstream", "updateStrategy"), yamldoc.String("resource-merge")), "upstream", "updateStrategy")
}
