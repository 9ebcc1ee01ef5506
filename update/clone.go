package update

import (
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
)

// defaultStrategyName is what kpt writes when it makes a package.
const defaultStrategyName = "resource-merge"

// Clone returns a new downstream of ref: its files with their tracking marks, its subpackages filled
// in, and a Kptfile that has the given name and follows ref. With no name, upstream's stays.
func (e *Engine) Clone(ctx context.Context, ref regraft.Ref, name string, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	selection, err := e.selectTarget(ctx, versionRequest{target: ref})
	if err != nil {
		return nil, err
	}
	ref, lock := selection.Ref, selection.Lock
	upstream, warnings, err := e.loadForClone(ctx, lock, name)
	if err != nil {
		return nil, err
	}
	clone := combined{warnings: warnings}
	if clone.content, err = downstream.Clone(upstream.Content, name, defaultStrategyName, ref, lock); err != nil {
		return nil, err
	}
	for _, file := range upstream.inventoryFiles() {
		clone.warnings = append(clone.warnings, file+": the blueprint's inventory is left out, since copies that share one can prune each other's resources")
	}
	// A clone is its own base, so nothing in it is an edit.
	in := inputs{target: Snapshot{Content: clone.content}, workMemory: workMemory{cache: model.NewCache(nil)}}
	unedited := unrender.None(unrender.Functions{Renderer: e.renderer, Cache: in.cache}, clone.content, clone.content)
	out, err := e.render(ctx, in, unedited, clone, overwriteRules{})
	if err != nil {
		return nil, err
	}
	findings, err := e.validate(ctx, out)
	if err != nil {
		return nil, err
	}
	h, err := e.newCloneHistory(ctx, ref, lock, out)
	if err != nil {
		return nil, err
	}
	res := newResult(nil, recorded{rendered: out}.withHistory(h), findings)
	res.To = lock
	selection.addTo(res)
	return res, nil
}
