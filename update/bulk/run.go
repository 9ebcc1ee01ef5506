package bulk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/readhint"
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

// maxRounds bounds the retries for a package that other writers keep changing.
const maxRounds = 8

// runInBatches takes members through a step in batches, and retries the members that changed meanwhile.
func (r *run) runInBatches(ctx context.Context, progress Progress, members []*member, step stepFunc) error {
	var mutex sync.Mutex
	progress.Total, progress.Counts, progress.Written = len(members), r.counts, r.written
	reportProgress := func(advance func()) {
		mutex.Lock()
		defer mutex.Unlock()
		advance()
		r.progress(progress)
	}
	planner := &batchPlanner{step: step, batchSize: r.batchSizeFor(progress.Step), concurrency: r.concurrency, waiting: members}
	planner.onPlanned = func() { reportProgress(func() { progress.Done = min(progress.Done+1, progress.Total) }) }
	// A failure budget is to stop the run before it looks at another batch.
	planAhead := r.concurrency > 1 && r.Spec.FailureBudget == nil
	for round := 1; !r.budgetIsSpent(); round++ {
		var again []*member
		for planned := range planner.batches(ctx, planAhead) {
			if err := ctx.Err(); err != nil {
				return err
			}
			unsettled, err := r.writeBatch(ctx, planned, round == maxRounds)
			if err != nil {
				return err
			}
			reportProgress(func() { progress.Counts, progress.Written = r.counts, r.written })
			if again = append(again, unsettled...); r.budgetIsSpent() {
				return nil
			}
		}
		if len(again) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		if err := r.relist(ctx, again); err != nil {
			return err
		}
		planner.waiting = again
	}
	return nil
}

// writeBatch writes a batch and records the outcomes. It returns the members to retry.
// Members are in order of name, so the failure budget stops every run at the same package.
func (r *run) writeBatch(ctx context.Context, planned []plannedMember, isLastRound bool) (again []*member, err error) {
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
	for i, m := range planned {
		switch {
		case m.action.op == nil || m.action.err != nil:
			conclude(m.member, m.action)
		case !r.budgetIsSpent():
			ops, writers = append(ops, *m.action.op), append(writers, i)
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
		m, action, written := planned[i].member, planned[i].action, results[at]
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

func withoutTasks(ctx context.Context) context.Context {
	return readhint.TasksOnlyIf(ctx, func(*regraft.Package) bool { return false })
}

func (r *run) readContent(ctx context.Context, entry *update.Entry) (*regraft.Package, error) {
	rev, err := r.readRevision(withoutTasks(ctx), entry)
	return rev.Content, err
}

// readWritten reads a revision that the upgrade wrote, to find and settle its conflicts. That takes the
// task list only if the Kptfile has records, or someone has edited the content.
func (r *run) readWritten(ctx context.Context, entry *update.Entry) (update.Revision, error) {
	return r.readRevision(readhint.TasksOnlyIf(ctx, func(content *regraft.Package) bool {
		kptfile, err := content.Kptfile()
		return err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(kptfile.Annotations)), krm.IsRecord) || content.Digest() != entry.Upgrade.Digest
	}), entry)
}
