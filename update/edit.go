package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/unrender"
)

// Edit returns a revision with other content, after all that follows an update: it is rendered, an
// edit that a function would overwrite is a conflict, guardrails are checked and the task list grows.
func (e *Engine) Edit(ctx context.Context, rev Revision, content *regraft.Package, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	return e.edit(ctx, rev, content, func(out rendered) (history, error) { return e.appendEditTask(ctx, rev, content, out) })
}

// edit runs the stages with the caller's content in place of a strategy's. extendList gives the result its task list.
func (e *Engine) edit(ctx context.Context, rev Revision, content *regraft.Package, extendList func(rendered) (history, error)) (*Result, error) {
	local, err := readLocal(Revision{Content: content, Tasks: rev.Tasks})
	if err != nil {
		return nil, err
	}
	in := inputs{local: local}.withCache(ctx)
	if e.renderer != nil || len(local.records) > 0 {
		if in, err = e.resolveInPlace(ctx, local); err != nil {
			return nil, err
		}
	}
	unrendered, edited, err := e.unrenderEdit(ctx, in, rev.Content)
	if err != nil {
		return nil, err
	}
	out, err := e.render(ctx, in, unrendered, combined{content: edited}, e.keepingEdits(in))
	if err != nil {
		return nil, err
	}
	findings, err := e.validate(ctx, out)
	if err != nil {
		return nil, err
	}
	rec, err := e.record(ctx, in, out, extendList)
	if err != nil {
		return nil, err
	}
	if unrendered.Local.Content != rev.Content { // the report starts from what was stored
		unrendered = unrender.None(unrender.Functions{Cache: in.cache}, nil, rev.Content)
	}
	return reportInPlace(in, unrendered, rec, findings, regraft.CauseEdit), nil
}

// unrenderEdit unrenders the old content, and takes the values that were derived in it out of the new content.
// Only the pipeline and the inputs that the functions last ran with show which those are.
func (e *Engine) unrenderEdit(ctx context.Context, in inputs, old *regraft.Package) (_ *unrender.Result, edited *regraft.Package, err error) {
	edited = in.local.Content
	if old.Len() > 0 && isSameContent(lockOf(old), in.local.kptfile.Lock) {
		in.local.Content = old
	}
	unrendered, err := e.unrender(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	edited, err = unrendered.Strip(edited, nil)
	return unrendered, edited, err
}

// Render returns a revision as its functions and the mandated ones leave it. What they derived before is
// taken back first, so rendering twice gives what rendering once does.
//
// As in kpt, functions overwrite edits, and [Result.Changes] lists what they set. A field is spared only if
// it has an open conflict, or a lasting decision for local. [Engine.Edit] spares all edits.
func (e *Engine) Render(ctx context.Context, rev Revision, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	if e.renderer == nil {
		return nil, errors.New("the engine has no renderer; give it WithRenderer")
	}
	local, err := readLocal(rev)
	if err != nil {
		return nil, err
	}
	var start combined
	in, err := e.resolveInPlace(ctx, local)
	if err != nil {
		start.warnings = []string{fmt.Sprintf("the package is rendered on top of any earlier render, since its base cannot be fetched: %v", err)}
	}
	open, err := e.newFinder(local, in.base, in.workMemory).findOpen(ctx, local.records)
	if err != nil {
		return nil, err
	}
	unrendered, err := e.unrender(ctx, in)
	if err == nil {
		unrendered, err = unrendered.WithInputsAsTheyAre()
	}
	if err != nil {
		return nil, err
	}
	start.content = unrendered.Unrendered.Content
	out, err := e.render(ctx, in, unrendered, start, overwritingEdits(local, open))
	if err != nil {
		return nil, err
	}
	// An edit that a function overwrote is a change here, and no conflict.
	out.conflicts = slices.DeleteFunc(out.conflicts, func(c regraft.Conflict) bool { return c.Kept == regraft.Upstream })
	findings, err := e.validate(ctx, out)
	if err != nil {
		return nil, err
	}
	rec, err := e.recordConflicts(ctx, in, out, open, nil)
	if err != nil {
		return nil, err
	}
	h, err := e.appendEditTask(ctx, rev, rev.Content, rec.rendered)
	if err != nil {
		return nil, err
	}
	return reportInPlace(in, unrendered, rec.withHistory(h).withLastingAsWarnings(local), findings, regraft.CauseEdit), nil
}

// overwritingEdits returns the rules of [Engine.Render].
func overwritingEdits(local localPackage, open []openConflict) overwriteRules {
	rules := overwriteRules{held: heldFields(local.records), asKpt: true}
	for _, c := range open {
		rules.held[c.Subject] = true
	}
	rules.policy = func(conflict regraft.Conflict) (regraft.Side, error) {
		switch {
		case conflict.Kind != regraft.Overwritten:
			return "", nil
		case local.lasting.of(conflict, local.Content) == regraft.Local:
			return regraft.Local, nil
		}
		return regraft.Upstream, nil
	}
	return rules
}
