package update

import (
	"context"
	"errors"
	"fmt"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/replay"
)

// Replay returns the strategy that clones the target and does the package's tasks again, as package
// replay describes. A package with no list is replayed as a clone of its base and one patch.
// A list that has been merged into is refused with a [*tasks.Error].
func Replay() Strategy { return replayStrategy{} }

type replayStrategy struct{}

func (replayStrategy) Update(ctx context.Context, req Request) (*Result, error) {
	switch {
	case req.engine == nil:
		return nil, errors.New("a replay needs the request that an Engine made; without an engine, use replay.Runner")
	case req.Base == req.Target && req.task == nil:
		return &Result{Package: req.Local.Content, Strategy: "replay"}, nil
	}
	h, err := req.historyToReplay(ctx)
	if err != nil {
		return nil, err
	}
	replayed, err := req.replay(ctx, h)
	if errors.Is(err, replay.ErrNotReproducible) {
		if h, err = req.engine.derivedHistory(ctx, req.Local, req.Base, err); err == nil {
			replayed, err = req.replay(ctx, h)
		}
	}
	if err != nil {
		return nil, err
	}
	res := &Result{
		Package: replayed.Package, Strategy: "replay", Changes: replayed.Changes, Conflicts: replayed.Conflicts,
		Warnings: append(h.warnings, replayed.Warnings...), replayed: replayed,
	}
	sortConflicts(res.Conflicts)
	if len(req.Local.Tasks) > 0 {
		for _, index := range replayed.Absorbed {
			res.Warnings = append(res.Warnings, fmt.Sprintf("task %d (patch) is empty now, since upstream has made the same change", index))
		}
	}
	return res, nil
}

func (r Request) historyToReplay(ctx context.Context) (history, error) {
	if r.ownSides && len(r.Local.Tasks) > 0 {
		return r.engine.derivedHistory(ctx, r.Local, r.Base, errors.New("both sides changed what a subpackage follows"))
	}
	return r.engine.historyOf(ctx, r.Local, r.Base)
}

type betweenKey struct{ from, to regraft.Lock }

func (r Request) replay(ctx context.Context, h history) (*replay.Result, error) {
	between, err := batch.Once(ctx, betweenKey{r.Base.Lock, r.Target.Lock}, func() ([]regraft.Lock, error) {
		return r.engine.releasesBetween(ctx, r.Base.Lock, r.Target.Lock)
	})
	if err != nil {
		return nil, err
	}
	req := replay.Request{Tasks: h.tasks, Content: r.Local.Content, Onto: r.Ref}
	for _, release := range between {
		req.Through = append(req.Through, release.Ref)
	}
	runner := r.engine.runner(r.Local, r.Base.Lock)
	runner.Source = resolvedSource{engine: r.engine, lock: r.Target.Lock, ref: r.Ref}
	runner.Decisions, runner.Policy = r.Decisions, r.Policy
	runner.Take = func(_ context.Context, lock regraft.Lock) (*regraft.Package, error) {
		if lock == r.Target.Lock {
			return r.Target.Content, nil
		}
		return r.Base.Content, nil
	}
	replayed, err := runner.Replay(ctx, req)
	if err == nil && r.task != nil {
		// The caller's clone may name its upstream in another way than by reference.
		clone, pinned := *r.task, *replayed.Tasks[0].Pin
		clone.Pin, pinned.Upstream = &pinned, clone.Clone.Upstream.String()
		replayed.Tasks[0] = clone
	}
	return replayed, err
}
