package update

import (
	"cmp"
	"context"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
)

// Engine computes updates, and writes nothing. It is safe for concurrent use.
type Engine struct {
	source     regraft.Source
	policy     func(regraft.Conflict) (regraft.Side, error)
	decisions  map[string]regraft.Side
	renderer   regraft.Renderer
	guardrails regraft.Guardrails
}

// New returns an engine that takes upstream packages from source.
func New(source regraft.Source, opts ...Option) *Engine {
	return (&Engine{source: source}).with(opts)
}

// Batch returns a context whose calls share their work: each name is resolved once, so that all
// packages see the same upstream, and each pair of versions is fetched and compared once.
// What is shared is held until the context is dropped, so begin a new batch for each run.
func Batch(ctx context.Context) context.Context { return batch.Begin(ctx) }

func (e *Engine) with(opts []Option) *Engine {
	changed := *e
	for _, opt := range opts {
		opt(&changed)
	}
	return &changed
}

// Update brings a revision to target. Fields that target leaves empty come from the Kptfile.
func (e *Engine) Update(ctx context.Context, rev Revision, target regraft.Ref, strategy Strategy, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	kptfile, err := rev.Content.Kptfile()
	if err != nil {
		return nil, err
	}
	req := Request{Local: rev, Decisions: e.decisions, Policy: e.policy, engine: e, kptfile: kptfile}
	req.Ref = regraft.Ref{
		Repo:      cmp.Or(target.Repo, kptfile.Upstream.Repo),
		Directory: cmp.Or(target.Directory, kptfile.Upstream.Directory),
		Version:   cmp.Or(target.Version, kptfile.Upstream.Version),
	}
	lock, err := e.source.Resolve(ctx, req.Ref)
	if err != nil {
		return nil, err
	}
	if req.Target, err = e.snapshot(ctx, lock); err != nil {
		return nil, err
	}
	if req.Base, err = e.snapshot(ctx, kptfile.Lock); err != nil {
		return nil, err
	}
	res, err := strategy.Update(ctx, req)
	if err != nil {
		return nil, err
	}
	res.Before, res.From, res.To = rev.Content, kptfile.Lock, lock
	return res, nil
}

func (e *Engine) snapshot(ctx context.Context, lock regraft.Lock) (Snapshot, error) {
	content, err := e.source.Fetch(ctx, lock)
	return Snapshot{Lock: lock, Content: content}, err
}
