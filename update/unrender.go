package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
)

// unrender is the stage that takes out of the local package what its functions derived. With no renderer,
// or a base that cannot be rendered, nothing is taken out and every difference from the base is an edit.
func (e *Engine) unrender(ctx context.Context, in inputs) (*unrender.Result, error) {
	functions := unrender.Functions{Renderer: e.renderer, Cache: in.cache}
	if e.renderer == nil {
		return unrender.None(functions, in.base.Content, in.local.Content), nil
	}
	var fault error
	functions.Mandated, fault = e.lastMandated(ctx, in)
	none := unrender.None(functions, in.base.Content, in.local.Content)
	none.Fault = fault
	if fault != nil || !none.HasMutators() {
		return none, ctx.Err()
	}
	base, err := in.baseAsLocalHasIt(ctx)
	if err != nil {
		return nil, err
	}
	unrendered, err := unrender.Package(ctx, functions, base, in.local.Content)
	if err != nil {
		return nil, err
	}
	unrendered.Moves = model.MatchSubpackages(unrendered.Base, in.cache.Read(in.target.Content))
	return unrendered, nil
}

// baseAsLocalHasIt returns the base with tracking marks. Functions run in local's directories, so the base's
// subpackages go where local has moved them.
func (in inputs) baseAsLocalHasIt(ctx context.Context) (*regraft.Package, error) {
	shared := sharedCache(ctx, in.base.Content, in.target.Content)
	base, err := in.base.marked(ctx, shared)
	if err != nil {
		return nil, err
	}
	if moved, fits := model.MatchSubpackages(shared.Read(base), in.cache.Read(in.local.Content)).Apply(base); fits {
		return moved, nil
	}
	return base, nil
}

// lastMandated returns the mutators that the package was last rendered with besides its own. A pin
// knows best, since the repository's settings may have changed.
func (e *Engine) lastMandated(ctx context.Context, in inputs) ([]regraft.Function, error) {
	for _, task := range slices.Backward(in.local.Tasks) {
		if task.Pin != nil && task.Pin.Rendered {
			return task.Pin.Mandated, nil
		}
	}
	mandated, err := e.mandated(ctx, in.local.Content, in.base.Lock)
	return mandated.Mutators, err
}
