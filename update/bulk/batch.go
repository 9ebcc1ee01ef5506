package bulk

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/regraft/regraft/internal/batch"
)

// This file plans the packages of a step in batches, so that only a few batches' content is in memory.

const (
	// The default batch has usualBatchSize packages, unless that would make more than mostBatches. A write to git
	// costs a root tree and a list of refs, which grow with the fleet, so the number of writes must not.
	usualBatchSize, mostBatches = 500, 40
	// maxBatchBytes ends a batch of large packages early.
	maxBatchBytes = 64 << 20
)

// batchSizeFor returns the most packages in one write of a step.
func (r *run) batchSizeFor(step Step) int {
	switch {
	case r.capabilities.Branches && step == Approve:
		return len(r.members) // a branch is merged in one write
	case r.batchSize > 0:
		return r.batchSize
	}
	return max(usualBatchSize, len(r.members)/mostBatches)
}

// plannedMember is a member with the action that a step has planned for it.
type plannedMember struct {
	*member
	action plannedAction
	// bytes is the size of the action's content.
	bytes int
	// earlierWarnings is the number of warnings that the member had before it was planned.
	earlierWarnings int
}

// batchPlanner plans members in their order, on several goroutines. Where a batch ends does not depend on those.
type batchPlanner struct {
	step                   stepFunc
	batchSize, concurrency int
	onPlanned              func()

	// waiting holds the members that are not planned yet, and surplus those that are but did not fit the last batch.
	waiting []*member
	surplus []plannedMember
	stopped atomic.Bool
}

// batches yields each batch. With planAhead, the next is planned while the caller writes one.
func (p *batchPlanner) batches(ctx context.Context, planAhead bool) iter.Seq[[]plannedMember] {
	return func(yield func([]plannedMember) bool) {
		var planning sync.WaitGroup
		next := p.planBatch(ctx)
		for len(next) > 0 {
			current, planNext := next, func() { next = p.planBatch(ctx) }
			if planAhead {
				planning.Go(planNext)
			}
			if !yield(current) {
				p.stopped.Store(true)
				planning.Wait()
				if planAhead {
					forget(next)
				}
				forget(p.surplus)
				return
			}
			if !planAhead {
				planNext()
			}
			planning.Wait()
		}
	}
}

// forget takes back the only trace that planning leaves, since how far a stopped run has planned is a matter of chance.
func forget(unwritten []plannedMember) {
	for _, m := range unwritten {
		m.warnings = m.warnings[:m.earlierWarnings]
	}
}

// planBatch returns the next members with their actions, or none once all are planned or ctx has ended.
func (p *batchPlanner) planBatch(ctx context.Context) []plannedMember {
	planned, bytes := slices.Concat(p.surplus, p.planWaiting(ctx)), 0
	end := slices.IndexFunc(planned, func(m plannedMember) bool {
		isFull := bytes >= maxBatchBytes
		bytes += m.bytes
		return isFull
	})
	if end < 0 {
		end = len(planned)
	}
	p.surplus = slices.Clone(planned[end:])
	return planned[:end]
}

// planWaiting plans the first waiting members, until they and the surplus fill a batch.
func (p *batchPlanner) planWaiting(ctx context.Context) []plannedMember {
	var (
		workers        sync.WaitGroup
		claimed, bytes atomic.Int64
	)
	for _, m := range p.surplus {
		bytes.Add(int64(m.bytes))
	}
	planned := make([]plannedMember, min(len(p.waiting), p.batchSize-len(p.surplus)))
	for range min(p.concurrency, len(planned)) {
		workers.Go(func() {
			for bytes.Load() < maxBatchBytes && ctx.Err() == nil && !p.stopped.Load() {
				i := int(claimed.Add(1)) - 1
				if i >= len(planned) {
					return
				}
				planned[i] = p.planMember(ctx, p.waiting[i])
				bytes.Add(int64(planned[i].bytes))
				p.onPlanned()
			}
		})
	}
	workers.Wait()
	planned = planned[:min(int(claimed.Load()), len(planned))]
	p.waiting = p.waiting[len(planned):]
	return planned
}

func (p *batchPlanner) planMember(ctx context.Context, m *member) plannedMember {
	planned := plannedMember{member: m, earlierWarnings: len(m.warnings)}
	action, err := p.step(ctx, m)
	if action.err = err; action.result != nil {
		planned.bytes = batch.PackageSize(action.result.Package)
	} else if action.op != nil {
		planned.bytes = batch.PackageSize(action.op.Content)
	}
	planned.action = action
	return planned
}
