package update

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/promote"
)

// Promotion is the result of [Engine.Promote].
type Promotion struct {
	*Result
	// OnlyInFrom and OnlyInTo are the containers that only one of the two packages has. None is added or removed.
	OnlyInFrom, OnlyInTo []regraft.Location
}

// Promote gives each container in to the image, with its tag or digest, that the same container has in from.
// The two must descend from one blueprint. Resources are the same by their upstream identity, and containers by name.
//
// Where a function sets an image, Promote changes the function's input and renders. Other fields that the input feeds
// change with it, which is a warning if the input holds the image's version, and otherwise an error. Nothing else changes.
func (e *Engine) Promote(ctx context.Context, from, to Revision, opts ...Option) (*Promotion, error) {
	e, ctx = e.with(opts), Batch(ctx)
	local, err := readLocal(to)
	if err != nil {
		return nil, err
	}
	sibling, err := from.Content.Kptfile()
	if err != nil {
		return nil, fmt.Errorf("the package to promote from: %w", err)
	}
	if err := e.checkSiblings(ctx, sibling.Lock, local.kptfile.Lock); err != nil {
		return nil, err
	}
	warnings, err := e.checkImagesAreRendered(ctx, from, sibling)
	if err != nil {
		return nil, err
	}
	in := inputs{local: local}.withCache(ctx)
	if e.renderer != nil {
		if in, err = e.resolveInPlace(ctx, local); err != nil {
			return nil, err
		}
	}
	plan := promote.NewPlan(in.cache.Read(from.Content), in.cache.Read(to.Content))
	res := &Result{Before: to.Content, Package: to.Content, Tasks: to.Tasks, From: local.kptfile.Lock, To: local.kptfile.Lock}
	if !plan.IsEmpty() {
		if res, err = e.promote(ctx, in, plan); err != nil {
			return nil, err
		}
	}
	res.Warnings = slices.Concat(warnings, plan.Warnings, res.Warnings)
	return &Promotion{Result: res, OnlyInFrom: plan.OnlyInFrom, OnlyInTo: plan.OnlyInTo}, nil
}

// checkImagesAreRendered refuses a package whose inputs ask for other images than its containers have, since
// nothing says which of the two are meant. An image that may be a hand edit gets a warning.
func (e *Engine) checkImagesAreRendered(ctx context.Context, from Revision, kptfile *regraft.Kptfile) (warnings []string, err error) {
	if e.renderer == nil || len(kptfile.Pipeline.Mutators) == 0 && len(model.Subpackages(from.Content)) == 0 {
		return nil, nil
	}
	idle, err := e.Edit(ctx, from, from.Content, WithoutTasks(), OnConflict(nil))
	if fnfault.IsCutShort(err) {
		return nil, err
	} else if err != nil {
		return []string{fmt.Sprintf("cannot tell whether the package to promote from is rendered, so its images are taken as written: %v", err)}, ctx.Err()
	}
	if stale := promote.NewPlan(model.Read(idle.Package), model.Read(from.Content)).Stale(); len(stale) > 0 {
		return nil, fmt.Errorf("the package to promote from is not rendered: its functions would change %s; render it first", stale[0])
	}
	for _, c := range idle.Conflicts {
		if c.Kind == regraft.Overwritten && strings.HasSuffix(string(c.Path), ".image") {
			warnings = append(warnings, fmt.Sprintf("in the package to promote from, %s is taken as written, "+
				"though a render would make it %s; render that package first if you meant this image", c.Location, c.Upstream))
		}
	}
	return warnings, nil
}

// promote runs the stages of an edit, with the plan's edit in place of a strategy.
func (e *Engine) promote(ctx context.Context, in inputs, plan *promote.Plan) (*Result, error) {
	edit, err := e.findPromotionEdit(ctx, in, plan)
	if err != nil {
		return nil, err
	}
	to, editor := in.local.Revision, e
	if e.renderer != nil {
		// Whatever a render would change by itself is no part of the promotion.
		idle, err := e.Edit(ctx, to, to.Content, WithoutTasks())
		switch {
		case err != nil && (edit.ChangesInputs || ctx.Err() != nil || fnfault.IsCutShort(err)):
			return nil, err
		case edit.ChangesInputs && len(idle.Changes) > 0:
			return nil, fmt.Errorf("a function sets an image, and rendering would also change %s, which has nothing to do with it; "+
				"render the package first", idle.Changes[0].Location)
		case !edit.ChangesInputs && (err != nil || !idle.Package.Equal(to.Content)):
			editor = e.with([]Option{WithRenderer(nil)})
		}
	}
	// An input that gives way to another, as a digest does to a tag, is lost on purpose.
	isReplacedInput := func(c regraft.Conflict) bool { return c.Kind == regraft.InputLost }
	res, err := editor.Edit(ctx, to, edit.Content, OnConflict(func(c regraft.Conflict) (regraft.Side, error) {
		if isReplacedInput(c) {
			return regraft.Upstream, nil
		}
		return "", nil
	}))
	if err != nil {
		return nil, err
	}
	res.Conflicts = slices.DeleteFunc(res.Conflicts, isReplacedInput)
	res.Warnings = slices.Concat(edit.Warnings, res.Warnings)
	return res, plan.Verify(in.cache.Read(res.Package))
}

func (e *Engine) findPromotionEdit(ctx context.Context, in inputs, plan *promote.Plan) (promote.Edit, error) {
	unrendered, err := e.unrender(ctx, in)
	switch {
	case err != nil:
		return promote.Edit{}, err
	case e.renderer == nil || !unrendered.HasMutators():
		return plan.EditFields()
	}
	return plan.EditFieldsAndInputs(ctx, unrendered)
}

// checkSiblings refuses packages of unrelated blueprints, whose resources may share their names and nothing else.
// A package without a lock passes, since nothing is known of it.
func (e *Engine) checkSiblings(ctx context.Context, a, b regraft.Lock) error {
	if a.IsZero() || b.IsZero() || a.SamePackage(b.Ref) {
		return nil
	}
	aboveA, errA := e.listAncestors(ctx, a)
	aboveB, errB := e.listAncestors(ctx, b)
	if slices.ContainsFunc(aboveA, func(ref regraft.Ref) bool { return slices.ContainsFunc(aboveB, ref.SamePackage) }) {
		return nil
	}
	if err := errors.Join(errA, errB); err != nil {
		return fmt.Errorf("cannot tell whether the two packages descend from one blueprint: %w", err)
	}
	return fmt.Errorf("the two packages are no siblings: one comes from %s, and the other from %s; "+
		"if that is one blueprint that has moved, update both to its new place first", a.Ref, b.Ref)
}

// listAncestors returns a lock's package and those that it descends from, as far as they can be read.
func (e *Engine) listAncestors(ctx context.Context, lock regraft.Lock) (ancestors []regraft.Ref, err error) {
	for lock.Commit != "" && !slices.ContainsFunc(ancestors, lock.SamePackage) {
		ancestors = append(ancestors, lock.Ref)
		content, err := e.cached.Fetch(ctx, lock)
		if err != nil {
			return ancestors, err
		}
		lock = lockOf(content)
	}
	return ancestors, nil
}
