package update

import (
	"context"
	"errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
)

// given is the strategy of an operation that has its content already.
type given struct{ content *regraft.Package }

func (g given) Update(context.Context, Request) (*Result, error) {
	return &Result{Package: g.content}, nil
}

// Edit returns a revision with other content, after all that follows an update: it is rendered, an
// edit that a function would overwrite is a conflict, guardrails are checked and the task list grows.
func (e *Engine) Edit(ctx context.Context, rev Revision, content *regraft.Package, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	res, err := e.edit(ctx, rev, content)
	if err != nil {
		return nil, err
	}
	return orFailure(res, e.listEdit(ctx, rev, res))
}

// edit leaves the task list to its caller.
func (e *Engine) edit(ctx context.Context, rev Revision, content *regraft.Package) (*Result, error) {
	req, err := e.newRequest(Revision{Content: content})
	if err != nil {
		return nil, err
	}
	if req.inPlace = true; e.renderer != nil || len(req.records) > 0 {
		if err := req.stay(ctx); err != nil {
			return nil, err
		}
	}
	// What functions derived is found with the pipeline and the inputs that they last ran with.
	old := req
	if rev.Content.Len() > 0 {
		old.Local = rev
	}
	res, err := e.combineAndRender(ctx, old, given{content})
	if err != nil {
		return nil, err
	}
	res.Before, res.From, res.To = rev.Content, lockOf(rev.Content), req.kptfile.Lock
	res.Changes = merge.Diff(rev.Content, res.Package)
	return orFailure(res, req.conclude(ctx, res))
}

// Render returns a revision as its functions and the mandated ones leave it. As in kpt, they have the
// last word: [Result.Changes] lists what they set. [Engine.Edit] spares edits instead.
func (e *Engine) Render(ctx context.Context, rev Revision, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	if e.renderer == nil {
		return nil, errors.New("the engine has no renderer; give it WithRenderer")
	}
	lock := lockOf(rev.Content)
	res := &Result{Before: rev.Content, Package: rev.Content, From: lock, To: lock}
	if err := e.render(ctx, res); err != nil {
		return nil, err
	}
	if err := e.guard(ctx, res); err != nil {
		return nil, err
	}
	res.Changes = merge.Diff(res.Before, res.Package)
	return orFailure(res, e.listEdit(ctx, rev, res))
}
