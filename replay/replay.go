package replay

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
)

// Request says what to replay, and onto what.
type Request struct {
	// Tasks is the stored list. It starts with a clone, and has no update task.
	Tasks []tasks.Task
	// Content is the stored content, whose edits are kept even if no task recorded them.
	// Nil means that it is what Tasks produce.
	Content *regraft.Package
	// Unrendered, unless nil, is Content without what its pipeline derived. The replay then leaves its
	// result unrendered too, for a caller that renders it.
	Unrendered *regraft.Package
	// Onto is the new upstream.
	Onto regraft.Ref
	// Through lists the releases between the old upstream and the new one, in the order of travel.
	// The replay follows each resource from release to release, so one that is renamed in the first
	// and rewritten in the next keeps its local edits. Values are compared only between the two
	// ends: one that upstream changed and changed back is no conflict.
	Through []regraft.Ref
}

// Replay clones another upstream and does the list's tasks again. The new list has the same tasks,
// and one more patch if the content had edits that no task recorded.
//
// An eval runs again. Where it would newly overwrite what an earlier patch set, the conflict is of the
// kind [regraft.Overwritten]. A patch is merged into the new state, and recorded again against it. A state
// that was rendered is unrendered, merged and rendered once; with no Renderer it is merged as it is.
// The conflicts are those of the final state, so a patch that a later one takes back raises none.
//
// If the stored list cannot be run, the error is [ErrNotReproducible].
func (r Runner) Replay(ctx context.Context, req Request) (*Result, error) {
	if err := checkReplayable(req.Tasks); err != nil {
		return nil, err
	}
	ctx = batch.Begin(ctx)
	old, err := r.reproduce(ctx, req.Tasks, req.Content)
	if err != nil {
		return nil, err
	}
	ends, err := r.resolveEnds(ctx, old.Tasks[0], req)
	if err != nil {
		return nil, new(history).failure(old.Tasks[0], err)
	}
	res, err := r.rebase(ctx, old, ends, req.Unrendered)
	if err != nil {
		return nil, err
	}
	// The policy is asked only about the final state. Where it takes upstream's side, earlier tasks must see that too.
	decided := pin.Decided(tasks.Pin{}, res.Conflicts).Decisions
	isNew := func(c regraft.Conflict) bool {
		return c.Kept == regraft.Upstream && r.Decisions[c.ID] == "" && c.Task < len(old.Tasks)-1
	}
	if !slices.ContainsFunc(res.Conflicts, isNew) {
		return res, nil
	}
	maps.Copy(decided, r.Decisions)
	r.Decisions, r.Policy = decided, skipping(r.Policy, res.Conflicts)
	return r.rebase(ctx, old, ends, req.Unrendered)
}

// skipping returns a policy that is not asked again about the given conflicts.
func skipping(policy merge.Policy, asked []regraft.Conflict) merge.Policy {
	return func(conflict regraft.Conflict) (regraft.Side, error) {
		if policy == nil || slices.ContainsFunc(asked, func(c regraft.Conflict) bool { return c.ID == conflict.ID }) {
			return "", nil
		}
		return policy(conflict)
	}
}

func checkReplayable(list []tasks.Task) error {
	if err := tasks.Validate(list); err != nil {
		return err
	}
	if list[0].Type != tasks.TypeClone {
		return &tasks.Error{Type: list[0].Type, Reason: tasks.ReasonNoUpstream, Err: errors.New("only a list that starts with a clone can be replayed")}
	}
	if i := slices.IndexFunc(list, func(task tasks.Task) bool { return task.Type == tasks.TypeUpdate }); i >= 0 {
		return &tasks.Error{Index: i, Type: tasks.TypeUpdate, Reason: tasks.ReasonReplayAfterMerge,
			Err: errors.New("a package cannot be replayed once it has been merged into; merge again instead")}
	}
	return nil
}
