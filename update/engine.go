package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// ErrNoBase means that a Kptfile does not say what its package was taken from, or that this can
// no longer be fetched. [Engine.Adopt] and [WithBase] are the ways on.
var ErrNoBase = errors.New("no base to update from")

// Engine computes updates, and writes nothing. It is safe for concurrent use.
type Engine struct {
	source     regraft.Source
	policy     merge.Policy
	decisions  map[string]regraft.Side
	always     bool
	base       regraft.Ref
	renderer   regraft.Renderer
	guardrails regraft.Guardrails
	skipTasks  bool
	forbidden  []tasks.Transition
	locate     func(ctx context.Context, revision string) (regraft.Lock, error)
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

// Update brings a revision to target. Fields that target leaves empty come from the Kptfile, and so
// does a nil strategy. The version may be anything that [Engine.Resolve] takes.
//
// If the package already follows target and its files there are still those of the base, nothing is
// rendered or moved. A package that is only a Kptfile with no lock is fetched.
func (e *Engine) Update(ctx context.Context, rev Revision, target regraft.Ref, strategy Strategy, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	req, err := e.newRequest(rev)
	if err != nil {
		return nil, err
	}
	wasChosen := strategy != nil
	if !wasChosen {
		if strategy, err = StrategyNamed(req.kptfile.UpdateStrategy); err != nil {
			return nil, &regraft.FileError{Path: regraft.KptfileName, Err: fmt.Errorf("upstream.updateStrategy: %w", err)}
		}
	}
	target = completed(target, cmp.Or(req.kptfile.Upstream, req.kptfile.Lock.Ref))
	if target.Repo == "" {
		return nil, fmt.Errorf("%w: the Kptfile names no upstream; if the package is a copy of a blueprint, adopt that first", ErrNoBase)
	}
	ref, lock, err := e.follow(ctx, target, req.kptfile.Lock)
	if err != nil {
		return nil, err
	}
	if err := req.aim(ctx, ref, lock); err != nil {
		return nil, err
	}
	return req.perform(ctx, strategy, wasChosen)
}

// perform runs an update whose base and target are known.
func (r Request) perform(ctx context.Context, strategy Strategy, wasChosen bool) (res *Result, err error) {
	if r.Base.Lock.IsZero() {
		strategy = Merge()
	}
	if r.bringsNothing() {
		r.Target = r.Base
		// A strategy that the caller chose may still have work to do, such as discarding edits.
		res = &Result{Package: r.Local.Content}
		if wasChosen {
			if res, err = r.engine.combine(ctx, r, strategy); err != nil {
				return nil, err
			}
		}
		if res.Package.Equal(r.Local.Content) {
			return r.unchanged(ctx, res)
		}
	}
	if res, err = r.engine.combineAndRender(ctx, r, strategy); err != nil {
		return nil, err
	}
	res.Before, res.From, res.To = r.Local.Content, r.kptfile.Lock, r.Target.Lock
	if err := r.conclude(ctx, res); err != nil {
		return nil, err
	}
	return orFailure(res, r.listUpdate(ctx, res))
}

// orFailure hands out no result together with an error.
func orFailure(res *Result, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return res, nil
}

// aim takes the request's target, and finds its base.
func (r *Request) aim(ctx context.Context, ref regraft.Ref, lock regraft.Lock) (err error) {
	r.Ref = ref
	if base := r.kptfile.Lock; base.Commit != "" && base.Repo == lock.Repo {
		// The batch keeps what this fetches, or its error, for when the base is asked for below.
		var early sync.WaitGroup
		defer early.Wait()
		early.Go(func() { _, _ = r.engine.fetched(ctx, base) })
	}
	if r.Target, err = r.engine.snapshot(ctx, lock); err != nil {
		return err
	}
	switch lock = r.kptfile.Lock; {
	case r.engine.base != regraft.Ref{}:
		if lock, err = r.standIn(ctx); err != nil {
			return fmt.Errorf("the stand-in for the base: %w", err)
		}
	case lock.Commit == "" && r.Local.Content.Len() == 1:
		return nil
	case lock.Commit == "":
		return fmt.Errorf("%w: the Kptfile has no commit in upstreamLock, so edits cannot be told from upstream's changes; "+
			"adopt the release that the package was taken from, or name it as the base", ErrNoBase)
	}
	r.Base, err = r.engine.baseSnapshot(ctx, lock, r.Ref, r.pins)
	if errors.Is(err, regraft.ErrNotFound) {
		return fmt.Errorf("%w: %w", ErrNoBase, err)
	}
	return err
}

// follow resolves target, and returns what a Kptfile is to name for it.
func (e *Engine) follow(ctx context.Context, target regraft.Ref, current regraft.Lock) (regraft.Ref, regraft.Lock, error) {
	ref, lock, err := e.selectVersion(ctx, target, current)
	ref.Version = cmp.Or(ref.Version, lock.Version)
	return ref, lock, err
}

// standIn resolves the base that the caller named, in the old place or else in the new.
func (r *Request) standIn(ctx context.Context) (regraft.Lock, error) {
	e := r.engine
	lock, err := e.resolveBeside(ctx, completed(e.base, cmp.Or(r.kptfile.Lock.Ref, r.Ref)), r.kptfile.Lock)
	if err != nil {
		if moved, movedErr := e.source.Resolve(ctx, completed(e.base, r.Ref)); movedErr == nil {
			return moved, nil
		}
	}
	return lock, err
}

func completed(ref, defaults regraft.Ref) regraft.Ref {
	return regraft.Ref{
		Repo:      cmp.Or(ref.Repo, defaults.Repo),
		Directory: cmp.Or(ref.Directory, defaults.Directory),
		Version:   cmp.Or(ref.Version, defaults.Version),
	}
}

// bringsNothing is also true of a branch that has moved only outside the package.
func (r *Request) bringsNothing() bool {
	return r.Base.Lock == r.kptfile.Lock && isSameRef(r.Ref, r.kptfile.Upstream) && isSameRef(r.Target.Lock.Ref, r.Base.Lock.Ref) &&
		r.Base.Content.Equal(r.Target.Content)
}

// combine runs the strategy, and moves the lock.
func (e *Engine) combine(ctx context.Context, req Request, strategy Strategy) (*Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	aligned, ofSubpackages, err := req.alignSubpackages(ctx)
	if err != nil {
		return nil, err
	}
	res, err := strategy.Update(ctx, aligned)
	switch {
	case err != nil:
		return nil, err
	case res == nil || res.Package == nil:
		return nil, errors.New("the strategy returned no package")
	}
	res.addSubpackageConflicts(ofSubpackages)
	res.Warnings = append(res.Warnings, req.inventoryWarnings(res.Package)...)
	if req.inPlace {
		return res, nil
	}
	locked, err := withUpstream(res.Package, req.Ref, req.Target.Lock)
	if err != nil {
		return nil, err
	}
	res.setPackage(locked)
	return res, nil
}

// conclude puts the open conflicts of a result on record, and holds it to the guardrails.
func (r Request) conclude(ctx context.Context, res *Result) error {
	if err := r.record(ctx, res); err != nil {
		return err
	}
	return r.engine.guard(ctx, res)
}

// unchanged returns the result of an update that has nothing to do.
func (r Request) unchanged(ctx context.Context, combined *Result) (*Result, error) {
	res := &Result{
		Before: r.Local.Content, Package: r.Local.Content, From: r.kptfile.Lock, To: r.kptfile.Lock,
		Strategy: combined.Strategy, replayed: combined.replayed,
	}
	earlier, err := r.standing(ctx, r.records)
	if err != nil {
		return nil, err
	}
	res.Earlier = conflictsOf(earlier)
	return orFailure(res, r.listUpdate(ctx, res))
}
