package update

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// UpdateTasks classifies the change from a revision's list to the requested one, and performs it: it
// runs appended tasks, merges for an appended update task, and replays for a changed clone. An empty
// revision is a new package. This is what a server calls from its update endpoint.
//
// A refusal, and a task that fails, is a [*tasks.Error]. The result's list has its pins, and one more
// patch than requested if the content had edits that no task recorded.
func (e *Engine) UpdateTasks(ctx context.Context, rev Revision, requested []tasks.Task, opts ...Option) (*Result, error) {
	e, ctx = e.with(opts), Batch(ctx)
	e.skipTasks = false
	transition, err := tasks.Classify(rev.Tasks, requested, e.forbidden...)
	if err != nil {
		return nil, err
	}
	appended := requested[len(rev.Tasks):]
	switch transition {
	case tasks.Append:
		return e.appendTasks(ctx, rev, appended)
	case tasks.Replay:
		return e.updateFromTask(ctx, rev, requested, 0, Replay())
	case tasks.Merge:
		return e.appendAndMerge(ctx, rev, requested)
	}
	lock := lockOf(rev.Content)
	return &Result{Before: rev.Content, Package: rev.Content, Tasks: rev.Tasks, From: lock, To: lock}, nil
}

func (e *Engine) appendTasks(ctx context.Context, rev Revision, appended []tasks.Task) (*Result, error) {
	var h history
	lock := lockOf(rev.Content)
	switch {
	case len(rev.Tasks) > 0:
		var err error
		if h, err = e.historyOf(ctx, rev, Snapshot{Lock: lock}); err != nil {
			return nil, err
		}
	case rev.Content.Len() > 0:
		return nil, errors.New("the revision has content and no task list; take its list from RecordDrift, and append to that")
	}
	// A pin says what a task gave, which is for the engine to find out.
	appended = slices.Clone(appended)
	for i := range appended {
		appended[i].Pin = nil
	}
	ran, err := e.runner(rev, lock).Extend(ctx, h.tasks, rev.Content, appended...)
	if fault, ok := errors.AsType[*tasks.Error](err); ok && fault.Index >= len(h.tasks) {
		fault.Index += len(rev.Tasks) - len(h.tasks)
	}
	if err != nil {
		return nil, err
	}
	res, err := e.edit(ctx, rev, ran.Package, func(out rendered) (history, error) {
		return history{tasks: ran.Tasks, content: ran.Package}.amended(out), nil
	})
	if err != nil {
		return nil, err
	}
	res.Conflicts, res.Warnings = append(ran.Conflicts, res.Conflicts...), slices.Concat(h.warnings, ran.Warnings, res.Warnings)
	return res, nil
}

func (e *Engine) appendAndMerge(ctx context.Context, rev Revision, requested []tasks.Task) (*Result, error) {
	last := len(requested) - 1
	if last == len(rev.Tasks) {
		return e.updateFromTask(ctx, rev, requested, last, Merge())
	}
	// The guardrails judge the end, and not a state on the way.
	first, err := e.with([]Option{WithGuardrails(nil)}).appendTasks(ctx, rev, requested[len(rev.Tasks):last])
	if err != nil {
		return nil, err
	}
	res, err := e.updateFromTask(ctx, Revision{RevisionInfo: rev.RevisionInfo, Content: first.Package, Tasks: first.Tasks}, requested, last, Merge())
	if err == nil && res.Outcome() == Unchanged {
		res.Findings, err = e.Check(ctx, res.Package)
	}
	if err != nil {
		return nil, err
	}
	res.includeChangesOf(first)
	res.Warnings = append(first.Warnings, res.Warnings...)
	return res, nil
}

// updateFromTask updates a revision to the upstream that the clone or update task at index names.
func (e *Engine) updateFromTask(ctx context.Context, rev Revision, list []tasks.Task, index int, strategy Strategy) (*Result, error) {
	local, err := readLocal(rev)
	if err != nil {
		return nil, err
	}
	task := list[index]
	ref, lock, err := e.resolveTask(ctx, task, local.kptfile.Lock)
	if err == nil && local.kptfile.Lock.Commit == "" {
		err = fmt.Errorf("%w: the Kptfile has no commit in upstreamLock; adopt the release that the package was taken from", ErrNoBase)
	}
	var in inputs
	if err == nil {
		in, err = e.loadBaseAndTarget(ctx, local, ref, lock)
	}
	if err != nil {
		return nil, &tasks.Error{Index: index, Type: task.Type, Reason: tasks.ReasonFailed, Err: err}
	}
	in.task = &task
	return e.runStages(ctx, in, strategy)
}

func (e *Engine) resolveTask(ctx context.Context, task tasks.Task, current regraft.Lock) (regraft.Ref, regraft.Lock, error) {
	var named tasks.Upstream
	if task.Clone != nil {
		named = task.Clone.Upstream
	} else {
		named = task.Update.Upstream
	}
	if ref, isRef := named.Ref(); isRef {
		return e.resolveTarget(ctx, ref, current)
	}
	if e.locate == nil {
		return regraft.Ref{}, regraft.Lock{}, fmt.Errorf("only Porch knows where revision %q lives; give the engine WithRevisions", named)
	}
	lock, err := e.locate(ctx, named.Revision.Name)
	return lock.Ref, lock, err
}
