package bulk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// run is one call of a [Fleet].
type run struct {
	*Fleet
	request
	step         Step
	capabilities update.Capabilities

	members []*member // by name
	waves   []wave
	// wait is set once a soak or a gate has held up a wave.
	wait *Wait
	// parentGoals holds the goal of descendants by their parent's revision, and isParentAt the answers of hasContentAt.
	parentGoals map[regraft.Lock]*goal
	isParentAt  map[parentState]bool
	// severalRepositories says that a package's path alone does not name it.
	severalRepositories bool
	// packageNames holds the names of all the store's packages, to suggest near matches.
	packageNames []string
	comparisons  atomic.Int64
	// incomplete is the store's error about the revisions that it could not list.
	incomplete error
	warnings   []string
	// branchDrafts holds the upgrade's drafts in a store with branches, as last listed.
	branchDrafts map[packageID][]*update.Entry
	// functions collects the functions of packages that a function upgrade did not change.
	functions functionSet
	// changes holds one sample of each set of changes, so that a fleet's are not kept 10,000 times.
	changes map[sampleKey]changeSample
	// counts holds the outcomes recorded so far, and written the operations that were performed.
	counts  Counts
	written int
	// wrote says that a write was tried, so the list is out of date.
	wrote bool
}

// plannedAction is what a step decides for one package: an outcome, and the write that leads to it.
type plannedAction struct {
	// outcome and reason hold once op, if there is one, has happened.
	outcome Outcome
	reason  string
	op      *update.Operation
	// retry says that op is only a preparation: the package is listed and planned again afterwards.
	retry bool

	// result is what the engine computed, if it ran.
	result *update.Result
	// conflicts are those that the package has or would have, open or settled.
	conflicts []regraft.Conflict
	// err fails the package. cause is the error behind another outcome, such as a hold.
	err, cause error
}

func noWrite(outcome Outcome, format string, args ...any) plannedAction {
	return plannedAction{outcome: outcome, reason: fmt.Sprintf(format, args...)}
}

// stepFunc plans one package's action. Calls run concurrently, and write nothing.
type stepFunc func(context.Context, *member) (plannedAction, error)

const (
	// maxRounds bounds the retries for a package that other writers keep changing.
	maxRounds = 8
	// maxBatchBytes ends a batch of large packages early, so that memory stays flat.
	maxBatchBytes = 64 << 20
)

// runInBatches takes members through a step in batches, and retries the members that changed meanwhile.
func (r *run) runInBatches(ctx context.Context, progress Progress, members []*member, step stepFunc) error {
	var mutex sync.Mutex
	progress.Total = len(members)
	reportProgress := func(looked int) {
		mutex.Lock()
		defer mutex.Unlock()
		progress.Done, progress.Counts, progress.Written = min(progress.Done+looked, progress.Total), r.counts, r.written
		r.progress(progress)
	}
	batchSize := r.batchSize
	if r.capabilities.Branches && progress.Step == Approve {
		batchSize = len(members) // a branch is merged in one write
	}
	for round := 1; ; round++ {
		var again []*member
		for len(members) > 0 && !r.budgetIsSpent() {
			actions := r.planBatch(ctx, members[:min(len(members), batchSize)], step, func() { reportProgress(1) })
			if err := ctx.Err(); err != nil {
				return err
			}
			unsettled, err := r.writeBatch(ctx, members[:len(actions)], actions, round == maxRounds)
			if err != nil {
				return err
			}
			reportProgress(0)
			again, members = append(again, unsettled...), members[len(actions):]
		}
		if len(again) == 0 || r.budgetIsSpent() {
			return nil
		}
		if err := r.relist(ctx, again); err != nil {
			return err
		}
		members = again
	}
}

// planBatch plans the actions of the first members, as many as fit in one batch.
func (r *run) planBatch(ctx context.Context, members []*member, step stepFunc, onPlanned func()) []plannedAction {
	var (
		group errgroup.Group
		bytes atomic.Int64
	)
	group.SetLimit(r.concurrency)
	actions := make([]plannedAction, 0, len(members))
	for i := 0; i < cap(actions) && bytes.Load() < maxBatchBytes && ctx.Err() == nil; i++ {
		actions = append(actions, plannedAction{})
		slot := &actions[i]
		group.Go(func() error {
			decided, err := step(ctx, members[i])
			decided.err = err
			if decided.result != nil {
				bytes.Add(packageSize(decided.result.Package))
			} else if decided.op != nil {
				bytes.Add(packageSize(decided.op.Content))
			}
			*slot = decided
			onPlanned()
			return nil
		})
	}
	_ = group.Wait()
	return actions
}

func packageSize(pkg *regraft.Package) (bytes int64) {
	for _, file := range pkg.All() {
		bytes += int64(len(file.Content))
	}
	return bytes
}

// writeBatch writes a batch and records the outcomes. It returns the members to retry.
// Members are in order of name, so the failure budget stops every run at the same package.
func (r *run) writeBatch(ctx context.Context, members []*member, actions []plannedAction, isLastRound bool) (again []*member, err error) {
	conclude := func(m *member, action plannedAction) {
		switch {
		case !isLastRound && (action.err == nil && action.retry || isStale(action.err)):
			again = append(again, m)
		case action.err == nil && action.retry:
			action.err = fmt.Errorf("%w, time after time; run again when others have stopped writing", update.ErrStale)
			fallthrough
		default:
			r.recordOutcome(m, action)
		}
	}
	var ops []update.Operation
	var writers []int
	for i, action := range actions {
		switch {
		case action.op == nil || action.err != nil:
			conclude(members[i], action)
		case !r.budgetIsSpent():
			ops, writers = append(ops, *action.op), append(writers, i)
		}
	}
	if len(ops) == 0 {
		return again, nil
	}
	r.wrote = true
	results, err := r.store.Write(ctx, ops)
	if err != nil {
		return nil, fmt.Errorf("%w; run again to go on from here", err)
	}
	for at, i := range writers {
		m, action, written := members[i], actions[i], results[at]
		action.err, m.workspace = written.Err, action.op.Revision.Workspace
		if action.err == nil {
			m.written, m.warnings = &written.Entry, append(m.warnings, written.Warnings...)
			r.written++
		}
		if written.Held != "" && action.outcome != Conflicted && !action.retry {
			action.outcome, action.reason = Held, written.Held
		}
		conclude(m, action)
	}
	slices.SortFunc(again, byName)
	return again, ctx.Err()
}

func isStale(err error) bool {
	return errors.Is(err, update.ErrStale) || errors.Is(err, update.ErrExists)
}

func (r *run) budgetIsSpent() bool {
	return r.step != Plan && r.step != Undo && r.Spec.FailureBudget != nil && r.counts.Failed > *r.Spec.FailureBudget
}

// readRevision gives an empty revision for no entry, and ErrStale for one that has gone since it was listed.
func (r *run) readRevision(ctx context.Context, entry *update.Entry) (update.Revision, error) {
	if entry == nil {
		return update.Revision{}, nil
	}
	rev, err := r.store.Read(ctx, entry.RevisionInfo)
	if errors.Is(err, regraft.ErrNotFound) {
		err = fmt.Errorf("%w: %w", update.ErrStale, err)
	}
	return rev, err
}

func (r *run) readContent(ctx context.Context, entry *update.Entry) (*regraft.Package, error) {
	rev, err := r.readRevision(ctx, entry)
	return rev.Content, err
}
