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
	step Step
	can  update.Capabilities

	members []*member // by name
	waves   []wave
	// severalRepositories says that a package's path alone does not name it.
	severalRepositories bool
	// incomplete is the store's word on what its list lacks.
	incomplete error
	warnings   []string
	// changes holds one sample of each set of changes, so that a fleet's are not kept 10,000 times.
	changes map[changeKey]changeSample
	// counts holds the outcomes that are noted, and written the operations that were performed.
	counts  Counts
	written int
	// wrote says that a write was tried, so the list is out of date.
	wrote bool
}

// move is what a step decides for one package.
type move struct {
	// outcome and reason hold once op, if there is one, has happened.
	outcome Outcome
	reason  string
	op      *update.Operation
	// again says that op only clears the way, and the package needs another look.
	again bool

	// result is what the engine computed, if it ran.
	result *update.Result
	// conflicts are those that the package has or would have, open or settled.
	conflicts []regraft.Conflict
	err       error
}

func stay(outcome Outcome, format string, args ...any) move {
	return move{outcome: outcome, reason: fmt.Sprintf(format, args...)}
}

// stepFunc decides a package's move. It is called concurrently, and writes nothing.
type stepFunc func(context.Context, *member) (move, error)

const (
	// maxRounds bounds the looks at a package that keeps changing under us.
	maxRounds = 8
	// maxBatchBytes ends a batch of large packages early, so that memory stays flat.
	maxBatchBytes = 64 << 20
)

// sweep takes members through a step in batches, and then again those that changed meanwhile.
func (r *run) sweep(ctx context.Context, progress Progress, members []*member, step stepFunc) error {
	var mutex sync.Mutex
	progress.Total = len(members)
	tell := func(looked int) {
		mutex.Lock()
		defer mutex.Unlock()
		progress.Done, progress.Counts, progress.Written = min(progress.Done+looked, progress.Total), r.counts, r.written
		r.progress(progress)
	}
	for round := 1; ; round++ {
		var again []*member
		for len(members) > 0 && !r.budgetIsSpent() {
			moves := r.decide(ctx, members, step, func() { tell(1) })
			if err := ctx.Err(); err != nil {
				return err
			}
			unsettled, err := r.perform(ctx, members[:len(moves)], moves, round == maxRounds)
			if err != nil {
				return err
			}
			tell(0)
			again, members = append(again, unsettled...), members[len(moves):]
		}
		if len(again) == 0 || r.budgetIsSpent() {
			return nil
		}
		if err := r.refresh(ctx, again); err != nil {
			return err
		}
		members = again
	}
}

// decide returns the moves of as many members as make a batch.
func (r *run) decide(ctx context.Context, members []*member, step stepFunc, tick func()) []move {
	var (
		group errgroup.Group
		bytes atomic.Int64
	)
	group.SetLimit(r.concurrency)
	moves := make([]move, 0, min(len(members), r.batchSize))
	for i := 0; i < cap(moves) && bytes.Load() < maxBatchBytes && ctx.Err() == nil; i++ {
		moves = append(moves, move{})
		slot := &moves[i]
		group.Go(func() error {
			decided, err := step(ctx, members[i])
			decided.err = err
			if decided.result != nil {
				bytes.Add(size(decided.result.Package))
			} else if decided.op != nil {
				bytes.Add(size(decided.op.Content))
			}
			*slot = decided
			tick()
			return nil
		})
	}
	_ = group.Wait()
	return moves
}

func size(pkg *regraft.Package) (bytes int64) {
	for _, file := range pkg.All() {
		bytes += int64(len(file.Content))
	}
	return bytes
}

// perform writes a batch and notes its outcomes. It returns the members that need another look.
// Going by name, it lets the failure budget stop every run at the same package.
func (r *run) perform(ctx context.Context, members []*member, moves []move, isLastRound bool) (again []*member, err error) {
	conclude := func(m *member, mv move) {
		switch {
		case !isLastRound && (mv.err == nil && mv.again || hasChanged(mv.err)):
			again = append(again, m)
		case mv.err == nil && mv.again:
			mv.err = fmt.Errorf("%w, time after time; run again when others have stopped writing", update.ErrStale)
			fallthrough
		default:
			r.note(m, mv)
		}
	}
	var ops []update.Operation
	var writers []int
	for i, mv := range moves {
		switch {
		case mv.op == nil || mv.err != nil:
			conclude(members[i], mv)
		case !r.budgetIsSpent():
			ops, writers = append(ops, *mv.op), append(writers, i)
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
		m, mv, written := members[i], moves[i], results[at]
		if mv.err = written.Err; mv.err == nil {
			m.written, m.warnings = &written.Entry, append(m.warnings, written.Warnings...)
			r.written++
		}
		if written.Held != "" && mv.outcome == Drafted {
			mv.outcome, mv.reason = Held, written.Held
		}
		conclude(m, mv)
	}
	slices.SortFunc(again, byName)
	return again, ctx.Err()
}

func hasChanged(err error) bool {
	return errors.Is(err, update.ErrStale) || errors.Is(err, update.ErrExists)
}

func (r *run) budgetIsSpent() bool {
	return r.step != Plan && r.step != Undo && r.Spec.FailureBudget != nil && r.counts.Failed > *r.Spec.FailureBudget
}

// read gives an empty revision for no entry, and ErrStale for one that has gone since it was listed.
func (r *run) read(ctx context.Context, entry *update.Entry) (update.Revision, error) {
	if entry == nil {
		return update.Revision{}, nil
	}
	rev, err := r.store.Read(ctx, entry.RevisionInfo)
	if errors.Is(err, regraft.ErrNotFound) {
		err = fmt.Errorf("%w: %w", update.ErrStale, err)
	}
	return rev, err
}
