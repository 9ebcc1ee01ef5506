package update

import (
	"cmp"
	"context"
	"errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/parallel"
	"github.com/regraft/regraft/internal/unrender"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// ErrNoBase means that a Kptfile does not say what its package was taken from, or that this base can
// no longer be fetched. [Engine.Adopt] or [WithBase] gives the package a base.
var ErrNoBase = errors.New("no base to update from")

// Engine computes updates, and writes nothing. It is safe for concurrent use.
type Engine struct {
	source regraft.Source
	// cached is source with its content kept for a batch. The pointer tells this source's cache entries from another's.
	cached *cachedSource

	// The other fields are set by options.
	policy       merge.Policy
	decisions    map[string]regraft.Side
	always       bool
	base         regraft.Ref
	follow       *string
	seed         *regraft.Package
	mergeOptions []merge.Option
	renderer     regraft.Renderer
	steps        regraft.StepOptions
	guardrails   regraft.Guardrails
	checks       checkSettings
	skipTasks    bool
	skipCheck    bool
	forbidden    []tasks.Transition
	locate       func(ctx context.Context, revision string) (regraft.Lock, error)
}

// New returns an engine that takes upstream packages from source.
func New(source regraft.Source, opts ...Option) *Engine {
	return (&Engine{source: source, cached: &cachedSource{source}}).with(opts)
}

// Source returns the source that the engine takes upstream packages from.
func (e *Engine) Source() regraft.Source { return e.source }

// Batch returns a context whose calls share their work: each name is resolved once, so that all
// packages see the same upstream, and each pair of versions is fetched and compared once by each engine.
// What is shared is bounded in size and holds no error. Begin a new batch for each run, to see new tags.
func Batch(ctx context.Context) context.Context { return batch.Begin(ctx) }

// with returns a copy of the engine that has the options of one call.
func (e *Engine) with(opts []Option) *Engine {
	changed := *e
	for _, opt := range opts {
		opt(&changed)
	}
	changed.renderer = withSteps(changed.renderer, changed.steps)
	return &changed
}

// Update brings a revision to target. Fields that target leaves empty come from the Kptfile, and so
// does a nil strategy. The version may be anything that [Engine.Select] takes; without one, a package
// that follows a range (see [Follow]) takes the highest release there.
//
// If the package is on target already and the target has the same files as the base, nothing is
// rendered or moved. A package that is only a Kptfile with no lock is fetched. So is a subpackage
// that is such a Kptfile, or whose upstream.ref was edited.
func (e *Engine) Update(ctx context.Context, rev Revision, target regraft.Ref, strategy Strategy, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	in, err := e.resolve(ctx, rev, target)
	if err != nil {
		return nil, err
	}
	fetch, in, err := e.fetchSubpackages(ctx, in)
	if err != nil {
		return nil, err
	}
	res, err := e.runStages(ctx, in, strategy)
	if err != nil {
		return nil, err
	}
	return res.after(fetch), nil
}

// runStages is an update after its first stage, resolve. Each stage is in the file of its name.
// A nil strategy is the Kptfile's, which does not run if the target brings nothing.
func (e *Engine) runStages(ctx context.Context, in inputs, strategy Strategy) (_ *Result, err error) {
	if strategy == nil {
		if strategy, err = in.local.defaultStrategy(); err != nil {
			return nil, err
		}
		if in.bringsNothing() {
			return e.reportUnchanged(ctx, in, combined{})
		}
	}
	in = in.followRenames()
	unrendered, err := e.unrender(ctx, in)
	if err != nil {
		return nil, err
	}
	combined, err := e.runStrategy(ctx, in, unrendered, strategy)
	if err != nil {
		return nil, err
	}
	// The caller's own choice of strategy has run although the target brings nothing, since a strategy may discard edits.
	if in.bringsNothing() && combined.content.Equal(unrendered.Unrendered.Content) {
		return e.reportUnchanged(ctx, in, combined)
	}
	out, err := e.render(ctx, in, unrendered, combined, e.keepingEdits(in))
	if err != nil {
		return nil, err
	}
	if out, err = e.fixFindings(ctx, in, unrendered, combined, out); err != nil {
		return nil, err
	}
	// The checker changes nothing from here on, so it runs beside the last stages.
	var (
		checked  *CheckResult
		checkErr error
		res      *Result
	)
	parallel.Both(
		func() { checked, checkErr = e.runChecker(ctx, in, out) },
		func() { res, err = e.runLastStages(ctx, in, unrendered, out) },
	)
	if err = cmp.Or(checkErr, err); err != nil {
		return nil, err
	}
	return out.withChecks(in.cache, checked, res), nil
}

// runLastStages validates a rendered package, records the update in it, and reports.
func (e *Engine) runLastStages(ctx context.Context, in inputs, unrendered *unrender.Result, out rendered) (*Result, error) {
	findings, err := e.validate(ctx, out)
	if err != nil {
		return nil, err
	}
	recorded, err := e.record(ctx, in, out, func(final rendered) (history, error) { return e.appendUpdateTask(ctx, in, final) })
	if err != nil {
		return nil, err
	}
	return reportUpdate(in, unrendered, recorded, findings), nil
}
