package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/merge"
)

// rendered is what the stage render gives: the new package as it will be written, without the records of conflicts.
type rendered struct {
	// combined has its content, conflicts, findings and warnings as they are after the render.
	combined
	// rendering is nil if the engine has no renderer.
	rendering *unrender.Rendering
	mandated  regraft.Pipeline
	// skipped has the names that were given to [SkipFunctions].
	skipped []string
	// forServer is the package for a server that runs the pipeline itself. See [Result.Unrendered].
	forServer *regraft.Package
	// checked is set if the checker has seen this content already, and fixes are the changes that its mends made.
	checked *CheckResult
	fixes   []regraft.Change
}

// overwriteRules say what becomes of the edits that a function would overwrite.
type overwriteRules struct {
	decisions map[string]regraft.Side
	policy    merge.Policy
	// held has the subjects of fields that an earlier conflict keeps as they are.
	held map[string]bool
	// asKpt is [unrender.Request.AsKpt].
	asKpt bool
}

// keepingEdits returns the rules of an update: an overwritten edit is a conflict like any other.
func (e *Engine) keepingEdits(in inputs) overwriteRules {
	return overwriteRules{decisions: e.decisions, policy: e.policyFor(in.local), held: heldFields(in.local.records)}
}

// render is the stage that runs the package's own mutators once, puts back the edits that they
// overwrote, and then runs the mandated mutators. [unrender.Result.Render] does that work, and also
// carries renamed setters over and raises the conflicts over lost inputs. With no renderer, only the setters are carried.
func (e *Engine) render(ctx context.Context, in inputs, unrendered *unrender.Result, merged combined, rules overwriteRules) (rendered, error) {
	out := rendered{combined: merged, skipped: e.steps.Skip}
	var err error
	if e.renderer != nil {
		if out.mandated, err = e.mandated(ctx, merged.content, lockOf(merged.content)); err != nil {
			return out, err
		}
	} else if !merged.removesInput {
		return out, nil
	}
	// A policy that refuses is asked about every conflict, so that the error lists them all.
	isRefused := false
	decide := func(conflict regraft.Conflict) (regraft.Conflict, error) {
		conflict, err := model.Decide(conflict, rules.policy, rules.decisions)
		if _, isRefusal := errors.AsType[*merge.ConflictError](err); isRefusal {
			isRefused, err = true, nil
		}
		return conflict, err
	}
	req := unrender.Request{
		Merged: merged.content, Conflicts: merged.conflicts, Target: in.cache.Read(in.target.Content), Mandated: out.mandated.Mutators,
		Decide: decide, Held: rules.held, AsKpt: rules.asKpt,
	}
	var rendering *unrender.Rendering
	if e.renderer == nil {
		rendering, err = unrendered.CarrySetters(req)
	} else {
		rendering, err = unrendered.Render(ctx, req)
	}
	if err != nil {
		return out, err
	}
	if isRefused {
		return out, &merge.ConflictError{Conflicts: rendering.Conflicts}
	}
	out.content, out.conflicts = rendering.Package.Content, rendering.Conflicts
	out.findings, out.warnings = slices.Concat(out.findings, rendering.Findings), slices.Concat(out.warnings, rendering.Warnings)
	if e.renderer == nil {
		return out, nil
	}
	out.rendering = rendering
	if unrendered.Fault != nil {
		out.warnings = append(out.warnings, fmt.Sprintf("the base does not render with this package's pipeline, "+
			"so what functions made here counts as an edit: %v", unrendered.Fault))
	}
	out.forServer, err = e.runMandated(ctx, out.rendering.Input.Content, out.mandated.Mutators)
	return out, err
}

func (e *Engine) runMandated(ctx context.Context, pkg *regraft.Package, mutators []regraft.Function) (*regraft.Package, error) {
	if len(mutators) == 0 {
		return pkg, nil
	}
	res, err := e.renderer.Render(ctx, regraft.RenderRequest{
		Package: pkg, Extra: regraft.Pipeline{Mutators: mutators}, SkipMutators: true, SkipValidators: true,
	})
	if err != nil {
		return nil, err
	}
	return res.Package, nil
}

// beforeRender returns the package that the functions started from, or the content itself if none ran.
func (r rendered) beforeRender() *regraft.Package {
	if r.rendering == nil {
		return r.content
	}
	return r.rendering.Input.Content
}

// repeatedRender is a package unrendered and rendered again as it is, with every edit kept.
type repeatedRender struct {
	unrendered *unrender.Result
	rendered
}

// renderAgain shows what the functions would do to a package. One operation does that once for each state.
func (e *Engine) renderAgain(ctx context.Context, in inputs) (again repeatedRender, err error) {
	if e.renderer == nil {
		return again, fmt.Errorf("%w: it is a conflict with a function; turn rendering on", regraft.ErrFunctionUnavailable)
	}
	key := [2]*regraft.Package{in.local.Content, in.base.Content}
	if known, ok := in.repeatedRenders[key]; ok {
		return known, nil
	}
	if again.unrendered, err = e.unrender(ctx, in); err != nil {
		return again, err
	}
	again.rendered, err = e.render(ctx, in, again.unrendered, combined{content: again.unrendered.Unrendered.Content}, overwriteRules{})
	if err == nil {
		in.repeatedRenders[key] = again
	}
	return again, err
}
