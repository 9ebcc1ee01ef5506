package bulk

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// Fleet carries out upgrades on the packages of a store. It is safe for concurrent use.
//
// The failure of a package is an outcome in the [Report]. An error means that the upgrade is not
// valid, the store failed or the context ended; a report that comes with one says how far it got.
type Fleet struct {
	store  update.Store
	engine *update.Engine

	gate           func(ctx context.Context, wave string) (bool, error)
	healthCheck    func(ctx context.Context, wave string, packages []string) error
	conditionCheck func(context.Context, ConditionGate) error
	progress       func(Progress)
	batchSize      int
	concurrency    int
}

// New returns a fleet whose packages are updated by engine, with its renderer and guardrails.
func New(store update.Store, engine *update.Engine, opts ...Option) *Fleet {
	f := &Fleet{store: store, engine: engine, progress: func(Progress) {}, concurrency: runtime.GOMAXPROCS(0)}
	for _, opt := range opts {
		opt(f)
	}
	return f
}

// Option changes how a [Fleet] works.
type Option func(*Fleet)

// WithGate sets who is asked whether a wave may start, once those before it are published. It is
// not asked about the first wave, or one with nothing to do. By default every wave may start.
func WithGate(gate func(ctx context.Context, wave string) (bool, error)) Option {
	return func(f *Fleet) { f.gate = gate }
}

// WithProgress sets a function to call after each package, and after each batch of them is
// concluded. The calls of one run never overlap.
func WithProgress(progress func(Progress)) Option {
	return func(f *Fleet) {
		if progress != nil {
			f.progress = progress
		}
	}
}

// WithBatchSize sets the most operations that go to the store in one write. The default is 500, or
// a fortieth of the targets if that is more.
func WithBatchSize(operations int) Option {
	return func(f *Fleet) { f.batchSize = max(1, operations) }
}

// WithConcurrency sets how many packages are worked on at once. The default is GOMAXPROCS.
func WithConcurrency(packages int) Option {
	return func(f *Fleet) { f.concurrency = max(1, packages) }
}

// Step is one of the four things that a [Fleet] does.
type Step string

// The steps.
const (
	Plan    Step = "plan"
	Apply   Step = "apply"
	Approve Step = "approve"
	Undo    Step = "undo"
)

// Progress says how far a run has come.
type Progress struct {
	Step Step
	Wave string
	// Done is how many of the wave's Total packages the step has looked at.
	Done, Total int
	// Counts holds the outcomes so far in all waves, and as its Total the number of targets.
	Counts Counts
	// Written is the number of operations that the store has performed in this run.
	Written int
}

// Plan reports what [Fleet.Apply] would come to in every wave, and writes nothing. Packages that a soak holds
// up are [Waiting], and the report has their changes too.
func (f *Fleet) Plan(ctx context.Context, upgrade Upgrade) (*Report, error) {
	return f.runStep(ctx, upgrade, Plan, func(ctx context.Context, r *run) error {
		if err := r.runByLevel(ctx, Progress{Step: Plan}, r.members, r.planWithDescendants); err != nil {
			return err
		}
		return r.planSoaks(ctx)
	})
}

// Apply updates the packages of each wave whose turn has come: in a new draft, in the newer draft
// that a package has, or in place if the store has no drafts. It also carries new decisions into
// what it wrote before. With [Automatic] approval it publishes too, and goes on to the next wave.
//
// In a store with branches, a wave's drafts are on the branch upgrade/NAME/WAVE, and those with a
// conflict or a hold on upgrade/NAME/WAVE-held. Merging them is the approval.
func (f *Fleet) Apply(ctx context.Context, upgrade Upgrade) (*Report, error) {
	return f.runStep(ctx, upgrade, Apply, func(ctx context.Context, r *run) error {
		return r.keepingBranches(ctx, func() error { return r.forEachWave(ctx, r.applyWave) })
	})
}

// Approve publishes the upgrade's drafts, and says of each one that it holds back why.
// In a store with branches it merges the wave's branch or, after an undo, the reversal.
// In a store without drafts it fails with [errors.ErrUnsupported].
func (f *Fleet) Approve(ctx context.Context, upgrade Upgrade) (*Report, error) {
	if !f.store.Capabilities().Drafts {
		return nil, fmt.Errorf("%w: this store has no drafts to approve; apply changed the packages in place, "+
			"and merging their pull request is the approval", errors.ErrUnsupported)
	}
	return f.runStep(ctx, upgrade, Approve, func(ctx context.Context, r *run) error {
		if slices.ContainsFunc(r.members, hasReversalOnBranch) {
			return r.runInBatches(ctx, Progress{Step: Approve}, r.members, r.approveReversal)
		}
		return r.forEachWave(ctx, func(ctx context.Context, w wave) error {
			return r.runByLevel(ctx, Progress{Step: Approve, Wave: w.name}, w.members, r.approve)
		})
	})
}

// Undo takes the upgrade back. It deletes the drafts that it made, restores those that it reused,
// and where it has published, publishes the earlier content as a new revision. It skips a package
// that has changed since. In a store without history it fails with [errors.ErrUnsupported].
//
// In a store with branches it publishes nothing. The reversal goes on the branch upgrade/NAME/undo,
// and is a three-way merge, so that later edits stay.
func (f *Fleet) Undo(ctx context.Context, upgrade Upgrade) (*Report, error) {
	if capabilities := f.store.Capabilities(); !capabilities.Drafts || !capabilities.History {
		return nil, fmt.Errorf("%w: this store keeps no earlier content to go back to; "+
			"undo with your version control, such as git restore or git revert", errors.ErrUnsupported)
	}
	return f.runStep(ctx, upgrade, Undo, func(ctx context.Context, r *run) error {
		undoAll := func() error { return r.undoByLevel(ctx) }
		if r.capabilities.Branches {
			return r.keepingBranches(ctx, undoAll)
		}
		if err := undoAll(); err != nil {
			return err
		}
		return r.removeFailedUndos(ctx)
	})
}

// Preview returns what the upgrade does to one package, or has done in its draft. The result's
// Diff method shows it.
func (f *Fleet) Preview(ctx context.Context, upgrade Upgrade, pkg string) (*update.Result, error) {
	ctx = update.Batch(ctx)
	r, err := f.newRun(ctx, upgrade, Plan)
	if err != nil {
		return nil, err
	}
	var named []*member
	for _, m := range r.members {
		if m.isNamed(pkg) {
			named = append(named, m)
		}
	}
	switch len(named) {
	case 0:
		return nil, fmt.Errorf("%w: %q is no target of the upgrade; its plan lists the targets", regraft.ErrNotFound, pkg)
	case 1:
		return r.preview(ctx, named[0])
	}
	return nil, fmt.Errorf("%q is in several repositories; write it as %s", pkg, named[0].name)
}

func (f *Fleet) runStep(ctx context.Context, upgrade Upgrade, step Step, work func(context.Context, *run) error) (*Report, error) {
	ctx = update.Batch(ctx)
	r, err := f.newRun(ctx, upgrade, step)
	if err != nil {
		return nil, err
	}
	err = work(ctx, r)
	return r.report(), err
}
