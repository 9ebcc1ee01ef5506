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
//
// It needs the source and the renderer of an [Engine], so it refuses a [Request] that no engine made.
func Replay() Strategy { return replayStrategy{} }

type replayStrategy struct{ builtin }

func (replayStrategy) Update(ctx context.Context, req Request) (*Result, error) {
	if req.origin == nil {
		return nil, errors.New("a replay needs the request that an Engine made; without an engine, use replay.Runner")
	}
	e, in := req.origin.engine, req.origin.inputs
	unrendered, err := req.content()
	if err != nil || req.Base == req.Target {
		return &Result{Package: unrendered, Strategy: "replay"}, err
	}
	if req.Base.Lock == req.Target.Lock && e.isGenerated(ctx, req.Target.Lock) {
		return mergeAs(ctx, "replay", req) // only the package's inputs have changed, and no task can name those
	}
	var h history
	if len(req.Local.Tasks) > 0 && (req.Base != in.base || req.Target != in.target) {
		h, err = e.syntheticHistory(ctx, req.Local, req.Base, errors.New("both sides changed what a subpackage follows"))
	} else {
		h, err = e.historyOf(ctx, req.Local, req.Base)
	}
	if err != nil {
		return nil, err
	}
	replayed, err := e.replayHistory(ctx, req, h, unrendered)
	if errors.Is(err, replay.ErrNotReproducible) {
		if h, err = e.syntheticHistory(ctx, req.Local, req.Base, err); err == nil {
			replayed, err = e.replayHistory(ctx, req, h, unrendered)
		}
	}
	if err != nil {
		return nil, err
	}
	res := &Result{
		Package: replayed.Package, Tasks: replayed.Tasks, Strategy: "replay", Changes: replayed.Changes, Conflicts: replayed.Conflicts,
		Warnings: append(h.warnings, replayed.Warnings...),
	}
	if len(req.Local.Tasks) > 0 {
		for _, index := range replayed.Absorbed {
			res.Warnings = append(res.Warnings, fmt.Sprintf("task %d (patch) is empty now, since upstream has made the same change", index))
		}
	}
	return res, nil
}

type releasesBetweenKey struct {
	source   *cachedSource
	from, to regraft.Lock
}

func (e *Engine) replayHistory(ctx context.Context, req Request, h history, unrendered *regraft.Package) (*replay.Result, error) {
	between, err := batch.Once(ctx, releasesBetweenKey{e.cached, req.Base.Lock, req.Target.Lock}, func() ([]regraft.Lock, error) {
		return e.releasesBetween(ctx, req.Base.Lock, req.Target.Lock)
	})
	if err != nil {
		return nil, err
	}
	toReplay := replay.Request{Tasks: h.tasks, Content: req.Local.Content, Onto: req.Ref}
	if e.renderer != nil {
		toReplay.Unrendered = unrendered
	}
	for _, release := range between {
		toReplay.Through = append(toReplay.Through, release.Ref)
	}
	runner := e.runner(req.Local, req.Base.Lock)
	runner.Source = lockedSource{cachedSource: e.cached, lock: req.Target.Lock, alias: req.Ref, repo: req.Base.Lock.Repo}
	runner.Decisions, runner.Policy = req.Decisions, req.Policy
	runner.Take = func(_ context.Context, lock regraft.Lock) (*regraft.Package, error) {
		if lock == req.Target.Lock {
			return req.Target.Content, nil
		}
		return req.Base.Content, nil
	}
	return runner.Replay(ctx, toReplay)
}
