package update

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/derived"
)

// rendering is one package on its way through the functions.
type rendering struct {
	engine   *Engine
	mandated regraft.Pipeline
	// input is the package before any function, own what its own mutators made of it, and output
	// what the mandated ones made of that.
	input       *regraft.Package
	own, output *regraft.RenderResult
}

// startRendering runs all mutators over input, as a downstream of lock.
func (e *Engine) startRendering(ctx context.Context, input *regraft.Package, lock regraft.Lock) (*rendering, error) {
	mandated, err := e.mandated(ctx, input, lock)
	if err != nil {
		return nil, err
	}
	r := &rendering{engine: e, mandated: mandated, input: input}
	r.own, err = e.renderer.Render(ctx, regraft.RenderRequest{Package: input, Omit: mandated.Mutators, SkipValidators: true, Trace: true})
	if err != nil {
		return nil, err
	}
	r.output, err = r.runMandated(ctx, r.own.Package)
	return r, err
}

func (r *rendering) runMandated(ctx context.Context, pkg *regraft.Package) (*regraft.RenderResult, error) {
	if len(r.mandated.Mutators) == 0 {
		return &regraft.RenderResult{Package: pkg}, nil
	}
	return r.engine.renderer.Render(ctx, regraft.RenderRequest{
		Package: pkg, Extra: regraft.Pipeline{Mutators: r.mandated.Mutators}, SkipMutators: true, SkipValidators: true, Trace: true,
	})
}

// overwrites returns what the mutators changed, but for values that one of the unedited packages has too.
func (r *rendering) overwrites(unedited ...*regraft.Package) []derived.Overwrite {
	return derived.Overwrites(r.input, r.output.Package, slices.Concat(r.own.Writes, r.output.Writes), unedited...)
}

// keep puts edits back before the mandated mutators run, and returns the subjects of those that these
// overwrite all the same.
func (r *rendering) keep(ctx context.Context, edits []derived.Overwrite) (lost map[string]bool, err error) {
	if len(edits) == 0 {
		return nil, nil
	}
	wanted := map[string]bool{}
	for _, edit := range edits {
		wanted[edit.Subject] = true
	}
	restored, err := derived.Restore(r.own.Package, slices.DeleteFunc(derived.Overwrites(r.input, r.own.Package, nil),
		func(o derived.Overwrite) bool { return !wanted[o.Subject] }))
	if err != nil {
		return nil, err
	}
	if r.output, err = r.runMandated(ctx, restored); err != nil {
		return nil, err
	}
	lost = map[string]bool{}
	for _, o := range r.overwrites() {
		lost[o.Subject] = wanted[o.Subject]
	}
	return lost, nil
}

// finish makes the rendered package that of the result. The mandated validators are left to the guardrails.
func (r *rendering) finish(ctx context.Context, res *Result, validate bool) error {
	res.Findings = slices.Concat(res.Findings, r.own.Findings, r.output.Findings)
	if validate {
		validated, err := r.engine.renderer.Render(ctx, regraft.RenderRequest{Package: r.output.Package, Omit: r.mandated.Validators, SkipMutators: true})
		if err != nil {
			return err
		}
		res.Findings = append(res.Findings, validated.Findings...)
	}
	forServer, err := r.runMandated(ctx, r.input)
	if err != nil {
		return err
	}
	res.renderInput, res.Unrendered, res.mandated = r.input, forServer.Package, r.mandated.Mutators
	res.setPackage(r.output.Package)
	return nil
}

// render renders a result's package, if the engine has a renderer. It spares no edit.
func (e *Engine) render(ctx context.Context, res *Result) error {
	if e.renderer == nil {
		return nil
	}
	kptfile, err := res.Package.Kptfile()
	if err != nil {
		return err
	}
	r, err := e.startRendering(ctx, res.Package, kptfile.Lock)
	if err != nil {
		return err
	}
	return r.finish(ctx, res, true)
}
