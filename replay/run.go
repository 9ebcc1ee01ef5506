package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

func (r Runner) runAll(ctx context.Context, h *history, list []tasks.Task) error {
	for _, task := range list {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.run(ctx, h, task); err != nil {
			return h.failure(task, err)
		}
	}
	return nil
}

// run takes a task's result from its pin if that fits, and otherwise computes it as the pin describes.
func (r Runner) run(ctx context.Context, h *history, task tasks.Task) error {
	if task.Pin != nil && task.Pin.Version > tasks.PinVersion {
		return pin.ErrNewer
	}
	pinned := validPin(task)
	in, err := r.input(ctx, task, pinned, h.Package)
	if err != nil {
		return err
	}
	if pinned != nil {
		if unrendered, after, ok := pin.Restore(*pinned, in.start, in.fetched); ok {
			h.add(task, unrendered, after)
			return nil
		}
		decisions := map[string]regraft.Side{}
		maps.Copy(decisions, r.Decisions)
		maps.Copy(decisions, pinned.Decisions)
		r.Decisions = decisions
	}
	known := len(h.Conflicts)
	unrendered, err := r.compute(ctx, h, task, in)
	if err != nil {
		return err
	}
	fresh, after := pin.Decided(in.pin(unrendered), h.Conflicts[known:]), unrendered
	if pinned != nil && pinned.Rendered {
		if after, err = r.render(ctx, unrendered, pipelineOf(*pinned)); err != nil {
			return err
		}
		fresh = pin.Rendered(fresh, unrendered, after, pinned.Mandated)
		fresh.Skipped = pinned.Skipped
	}
	if pinned != nil && pinned.Digest != "" && pinned.Digest != fresh.Digest {
		h.Drifted = append(h.Drifted, len(h.Tasks))
	}
	h.add(pin.On(task, fresh), unrendered, after)
	return nil
}

// validPin returns the task's pin, unless it is void or of a format that this release does not know.
func validPin(task tasks.Task) *tasks.Pin {
	if task.Pin == nil || task.Pin.Version > tasks.PinVersion {
		return nil
	}
	if named, ok := upstreamOf(task); ok && task.Pin.Upstream != named.String() {
		return nil
	}
	return task.Pin
}

// upstreamOf returns the other package that a task takes files from, if it does.
func upstreamOf(task tasks.Task) (tasks.Upstream, bool) {
	switch task.Type {
	case tasks.TypeClone:
		return task.Clone.Upstream, true
	case tasks.TypeUpdate:
		return task.Update.Upstream, true
	case tasks.TypeUpgrade:
		return tasks.Upstream{Revision: task.Upgrade.NewUpstream}, true
	case tasks.TypeEdit:
		return tasks.Upstream{Revision: task.Edit.Source}, true
	}
	return tasks.Upstream{}, false
}

// input is what a task's pin builds on.
type input struct {
	// start is the first state of the pin's delta.
	start *regraft.Package

	// These are set for a task that takes from another package.
	named   tasks.Upstream
	lock    regraft.Lock
	fetched *regraft.Package
}

func (in input) pin(result *regraft.Package) tasks.Pin {
	if in.lock.IsZero() {
		return pin.Edited(tasks.Pin{Version: tasks.PinVersion}, in.start, result)
	}
	return pin.Taken(in.named, in.lock, in.fetched, in.start, result)
}

func (r Runner) input(ctx context.Context, task tasks.Task, pinned *tasks.Pin, state *regraft.Package) (in input, err error) {
	var takes bool
	if in.named, takes = upstreamOf(task); !takes {
		in.start, err = r.runOwnWork(ctx, task, state)
		return in, err
	}
	if pinned != nil && !pinned.Lock.IsZero() {
		in.lock = pinned.Lock
	} else if in.lock, err = r.resolve(ctx, in.named); err != nil {
		return in, err
	}
	in.fetched, err = r.fetch(ctx, in.lock)
	if in.start = in.fetched; task.Type == tasks.TypeUpdate {
		in.start = state
	}
	return in, err
}

// runOwnWork does what the task itself spells out.
func (r Runner) runOwnWork(ctx context.Context, task tasks.Task, state *regraft.Package) (*regraft.Package, error) {
	switch task.Type {
	case tasks.TypeInit:
		return state, nil
	case tasks.TypePatch:
		return task.Patch.Apply(state)
	case tasks.TypeEval, tasks.TypeRender:
		return r.render(ctx, state, functionsOf(task))
	}
	return nil, errors.New("this release cannot run a task of that type")
}

// compute does the part of a task that is regraft's, and that its pin holds from then on.
func (r Runner) compute(ctx context.Context, h *history, task tasks.Task, in input) (*regraft.Package, error) {
	switch task.Type {
	case tasks.TypeInit:
		return newPackage(r.Name, task.Init)
	case tasks.TypeClone:
		upstream, err := r.inherit(ctx, in.lock)
		if err != nil {
			return nil, err
		}
		return downstream.Clone(upstream, r.Name, task.Clone.Strategy, in.upstreamRef(), in.lock)
	case tasks.TypeUpdate:
		kptfile, err := h.Package.Kptfile()
		if err != nil {
			return nil, err
		}
		if task.Pin != nil && !isMerge(task.Pin.Strategy) {
			return nil, cannotRun(task.Pin.Strategy)
		}
		return r.update(ctx, h, h.Package, kptfile.Lock, in)
	case tasks.TypeUpgrade:
		return r.upgrade(ctx, h, task.Upgrade, in)
	}
	return in.start, nil
}

// upstreamRef returns what the Kptfile is to name as its upstream.
func (in input) upstreamRef() regraft.Ref {
	if ref, ok := in.named.Ref(); ok {
		return ref
	}
	return in.lock.Ref
}

func (r Runner) upgrade(ctx context.Context, h *history, upgrade *tasks.Upgrade, in input) (*regraft.Package, error) {
	if !isMerge(upgrade.Strategy) {
		return nil, cannotRun(upgrade.Strategy)
	}
	base, err := r.resolve(ctx, tasks.Upstream{Revision: upgrade.OldUpstream})
	if err != nil {
		return nil, err
	}
	localLock, err := r.resolve(ctx, tasks.Upstream{Revision: upgrade.Local})
	if err != nil {
		return nil, err
	}
	local, err := r.fetch(ctx, localLock)
	if err != nil {
		return nil, err
	}
	return r.update(ctx, h, local, base, in)
}

func (r Runner) update(ctx context.Context, h *history, local *regraft.Package, from regraft.Lock, in input) (*regraft.Package, error) {
	if from.IsZero() {
		return nil, errors.New("the Kptfile has no upstreamLock at this point, so there is no base to merge from")
	}
	base, err := r.inherit(ctx, from)
	if err != nil {
		return nil, err
	}
	upstream, err := r.inherit(ctx, in.lock)
	if err != nil {
		return nil, err
	}
	merged, err := r.merge(h, base, upstream, local)
	if err != nil {
		return nil, err
	}
	return setUpstream(merged.Package, in.upstreamRef(), in.lock)
}

func isMerge(strategy string) bool {
	return strategy == "" || strategy == "merge" || strategy == "resource-merge"
}

func cannotRun(strategy string) error {
	return fmt.Errorf("only the update engine can run the strategy %q anew: %w", strategy, errors.ErrUnsupported)
}

// merge is the merge of the task that is next to be added to h. It notes the conflicts there.
func (r Runner) merge(h *history, base, upstream, local *regraft.Package) (*merge.Result, error) {
	opts := append(slices.Clip(r.MergeOptions), merge.WithDecisions(r.Decisions))
	if r.Policy != nil {
		opts = append(opts, merge.OnConflict(func(conflict regraft.Conflict) (regraft.Side, error) {
			conflict.Task = len(h.Tasks)
			return r.Policy(conflict)
		}))
	}
	merged, err := merge.Packages(base, upstream, local, opts...)
	if err != nil {
		return nil, err
	}
	for _, conflict := range merged.Conflicts {
		conflict.Task = len(h.Tasks)
		h.Conflicts = append(h.Conflicts, conflict)
	}
	h.warn(merged.Warnings...)
	return merged, nil
}
