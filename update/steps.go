package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

// SkipFunctions leaves out the steps of a package's pipelines that have these names, functions or images.
// Each gives a warning, and the task's pin keeps the names. A name that fits only a mandated step is an
// error. It adds to earlier uses, and applies to every method that runs functions.
func SkipFunctions(names ...string) Option {
	return func(e *Engine) { e.steps.Skip = slices.Concat(e.steps.Skip, names) }
}

// WithMirrors names registries to which images have been copied. A function under a mirror's To is the one
// under its From, and an image that local moved to To takes upstream's new tag there. It adds to earlier
// uses, and applies to every method that merges or runs functions.
func WithMirrors(mirrors ...regraft.Mirror) Option {
	return func(e *Engine) {
		if len(mirrors) > 0 {
			e.steps.Mirrors = slices.Concat(e.steps.Mirrors, mirrors)
			e.mergeOptions = append(slices.Clip(e.mergeOptions), merge.WithMirrors(e.steps.Mirrors...))
		}
	}
}

// stepRenderer adds an engine's step options to each request, so that unrendering and replay follow them too.
type stepRenderer struct {
	regraft.Renderer
	steps regraft.StepOptions
}

// withSteps returns a renderer that follows steps, in place of any that it followed before.
func withSteps(renderer regraft.Renderer, steps regraft.StepOptions) regraft.Renderer {
	if wrapped, ok := renderer.(*stepRenderer); ok {
		renderer = wrapped.Renderer
	}
	if renderer == nil || len(steps.Skip)+len(steps.Mirrors) == 0 {
		return renderer
	}
	return &stepRenderer{renderer, steps}
}

func (r *stepRenderer) Render(ctx context.Context, req regraft.RenderRequest) (*regraft.RenderResult, error) {
	req.Steps = regraft.StepOptions{Skip: slices.Concat(req.Steps.Skip, r.steps.Skip), Mirrors: r.steps.Mirrors}
	return r.Renderer.Render(ctx, req)
}
