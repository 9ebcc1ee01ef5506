package update

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/downstream"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
)

// lockedSource is the engine's source for running a task list. One name is held to the lock that it is known to stand for.
type lockedSource struct {
	*cachedSource
	lock regraft.Lock
	// alias is another name for the lock, or zero.
	alias regraft.Ref
	// repo is where the package's base is now.
	repo string
}

func (s lockedSource) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if s.lock.Commit != "" && (isSameRef(ref, s.alias) || couldResolveTo(ref, s.lock)) {
		return s.lock, nil
	}
	lock, err := s.cachedSource.Resolve(ctx, ref)
	return lock, notFoundIfLeft(ctx, err, ref.Repo, s.repo)
}

func (s lockedSource) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	fetched, err := s.cachedSource.Fetch(ctx, lock)
	if lock != s.lock {
		err = notFoundIfLeft(ctx, err, lock.Repo, s.repo)
	}
	return fetched, err
}

// notFoundIfLeft takes a failure of a repository that the blueprint has left for final: it may never answer again.
func notFoundIfLeft(ctx context.Context, err error, failed, current string) error {
	if err == nil || ctx.Err() != nil || current == "" || (regraft.Ref{Repo: failed}).SamePackage(regraft.Ref{Repo: current}) {
		return err
	}
	return fmt.Errorf("its former repository is %w: %w", regraft.ErrNotFound, err)
}

// runner runs the list of a revision. A task with no pin that names what the Kptfile has locked
// means that commit, wherever the branch or tag is by now.
func (e *Engine) runner(rev Revision, lock regraft.Lock) replay.Runner {
	runner := replay.Runner{
		Source: lockedSource{cachedSource: e.cached, lock: lock, repo: lock.Repo}, Renderer: e.renderer, Locate: e.locate,
		Decisions: e.decisions, Policy: e.policy, MergeOptions: e.mergeOptions,
		Take: func(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
			taken, err := e.loadBaseOf(ctx, rev.Content, lock, regraft.Ref{}, nil)
			return taken.Content, err
		},
	}
	if rev.Package != "" {
		runner.Name = path.Base(rev.Package)
	}
	return runner
}

// runEval returns what an eval task makes of a revision's content.
func (e *Engine) runEval(ctx context.Context, rev Revision, eval tasks.Task) (*regraft.Package, error) {
	origin := pin.On(tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{}}, pin.New(rev.Content))
	eval.Pin = nil
	ran, err := e.runner(rev, regraft.Lock{}).Extend(ctx, []tasks.Task{origin}, rev.Content, eval)
	if err != nil {
		return nil, err
	}
	return ran.Package, nil
}

// history is a pinned task list, and the content that it produces.
type history struct {
	tasks    []tasks.Task
	content  *regraft.Package
	warnings []string
}

// historyOf returns the revision's own list, with a patch for edits that no task recorded. If that
// list does not stand on base, or cannot be run, it returns a synthetic one.
// A failure that may pass is an error, and never replaces a list. A base without content is fetched if needed.
func (e *Engine) historyOf(ctx context.Context, rev Revision, base Snapshot) (history, error) {
	if len(rev.Tasks) == 0 {
		return e.syntheticHistory(ctx, rev, base, nil)
	}
	if origin := rev.Tasks[0].Type; origin == tasks.TypeEdit || origin == tasks.TypeUpgrade {
		return e.syntheticHistory(ctx, rev, base, fmt.Errorf("it starts with an %s task", origin))
	}
	if err := tasks.Validate(rev.Tasks); err != nil {
		return e.syntheticHistory(ctx, rev, base, err)
	}
	own, err := e.runner(rev, base.Lock).Extend(ctx, rev.Tasks, rev.Content)
	switch {
	case errors.Is(err, replay.ErrNotReproducible):
		return e.syntheticHistory(ctx, rev, base, err)
	case err != nil:
		return history{}, err
	}
	if listed, _ := tasks.Base(own.Tasks, nil); !isSameContent(listed.Lock, base.Lock) {
		return e.syntheticHistory(ctx, rev, base, errors.New("it does not lead to the upstream that the package stands on"))
	}
	return history{tasks: own.Tasks, content: rev.Content}, nil
}

// syntheticHistory returns a clone of base and one patch, in place of a list that has the given fault.
func (e *Engine) syntheticHistory(ctx context.Context, rev Revision, base Snapshot, fault error) (h history, err error) {
	if fault != nil {
		h.warnings = []string{fmt.Sprintf("the task list is replaced by a clone of the base and one patch, since %v", fault)}
	}
	var origin *replay.Result
	if base.Lock.Commit == "" {
		origin, err = e.runner(rev, base.Lock).Run(ctx, []tasks.Task{{Type: tasks.TypeInit, Init: &tasks.Init{}}})
	} else {
		origin, err = e.syntheticClone(ctx, rev.Content, base)
	}
	if err != nil {
		return history{}, err
	}
	h.tasks, h.content = origin.Tasks, origin.Package
	return h.withEdit(rev.Content)
}

type cloneKey struct {
	base Snapshot
	// unmarked names the files that the copy keeps without tracking marks.
	unmarked string
}

// syntheticClone is shared among the copies of a release, since whatever sets one apart goes in its patch.
func (e *Engine) syntheticClone(ctx context.Context, local *regraft.Package, base Snapshot) (_ *replay.Result, err error) {
	if base.Content == nil {
		subpackages, err := subpackagesOf(local)
		if err != nil {
			return nil, err
		}
		if base, err = e.loadBaseOf(ctx, local, base.Lock, upstreamAt(local, ".").Ref, subpackages); err != nil {
			return nil, err
		}
	}
	marked, err := base.marked(ctx, nil)
	if err != nil {
		return nil, err
	}
	unmarked, key := map[string]regraft.File{}, cloneKey{base: base}
	for name, file := range base.Content.All() {
		if copied, _ := local.File(name); !krm.MayHaveMarks(copied.Content) {
			unmarked[name] = file
		}
	}
	key.unmarked = strings.Join(slices.Sorted(maps.Keys(unmarked)), "\x00")
	size := func(clone *replay.Result) int { return batch.PackageSize(clone.Package) }
	return batch.OnceSized(ctx, key, size, func() (*replay.Result, error) {
		content, err := marked.Edit(unmarked)
		if err != nil {
			return nil, err
		}
		if content, err = downstream.WithUpstream(content, base.Lock.Ref, base.Lock); err != nil {
			return nil, err
		}
		clone, err := e.pinnedClone(ctx, base.Lock.Ref, base.Lock, content)
		return &replay.Result{Package: content, Tasks: []tasks.Task{clone}}, err
	})
}

func (e *Engine) pinnedClone(ctx context.Context, ref regraft.Ref, lock regraft.Lock, content *regraft.Package) (tasks.Task, error) {
	fetched, err := e.cached.Fetch(ctx, lock)
	if err != nil {
		return tasks.Task{}, err
	}
	clone := tasks.NewClone(ref)
	return pin.On(clone, pin.Taken(clone.Clone.Upstream, lock, fetched, fetched, content)), nil
}

// withEdit returns the history extended to produce after. Records are no edit, so they go in the last pin
// and not in a patch.
func (h history) withEdit(after *regraft.Package) (history, error) {
	patched, err := krm.WithRecordsOf(after, h.content)
	if err != nil {
		return h, err
	}
	if !patched.Equal(h.content) {
		h.tasks, h.content = append(slices.Clip(h.tasks), pin.Patch(h.content, patched)), patched
	}
	return h.amended(rendered{combined: combined{content: after}}), nil
}

// amended returns the history with the engine's own work, from its content to out's, in the last pin.
func (h history) amended(out rendered) history {
	h.tasks = slices.Clone(h.tasks)
	last := &h.tasks[len(h.tasks)-1]
	changed := pin.Edited(*last.Pin, h.content, out.beforeRender())
	if out.rendering != nil {
		changed = pin.Rendered(changed, out.beforeRender(), out.content, out.mandated.Mutators)
		changed.Skipped = out.skipped
	}
	*last, h.content = pin.On(*last, changed), out.content
	return h
}

// newCloneHistory returns the list of a new downstream.
func (e *Engine) newCloneHistory(ctx context.Context, ref regraft.Ref, lock regraft.Lock, out rendered) (history, error) {
	if e.skipTasks {
		return history{}, nil
	}
	clone, err := e.pinnedClone(ctx, ref, lock, out.beforeRender())
	if err != nil {
		return history{}, err
	}
	return history{tasks: []tasks.Task{clone}, content: out.beforeRender()}.amended(out), nil
}

// appendEditTask returns a revision's list with a patch that leads to edited, and then the engine's work up to out.
func (e *Engine) appendEditTask(ctx context.Context, rev Revision, edited *regraft.Package, out rendered) (history, error) {
	if e.skipTasks {
		return history{}, nil
	}
	lock := lockOf(edited)
	if !isSameContent(lockOf(rev.Content), lock) {
		rev.Content = edited // the list starts anew from the other upstream
	}
	h, err := e.historyOf(ctx, rev, Snapshot{Lock: lock})
	if err != nil {
		return h, err
	}
	if h, err = h.withEdit(edited); err != nil {
		return h, err
	}
	return h.amended(out), nil
}

// appendUpdateTask returns the list of an update's result: the replayed one, or the old one with an update task more.
func (e *Engine) appendUpdateTask(ctx context.Context, in inputs, out rendered) (history, error) {
	switch {
	case e.skipTasks:
		return history{}, nil
	case in.base.Lock.IsZero():
		return e.newCloneHistory(ctx, in.ref, in.target.Lock, out)
	case out.replayed != nil:
		return out.replayed.amended(out).withClone(in.task), nil
	}
	h, err := e.historyOf(ctx, in.local.Revision, in.base)
	if err != nil {
		return h, err
	}
	if isAsked := in.task != nil && in.task.Update != nil; !isAsked && out.content.Equal(in.local.Content) {
		return h.withClone(in.task), nil
	}
	fetched, err := e.cached.Fetch(ctx, in.target.Lock)
	if err != nil {
		return h, err
	}
	last, _ := tasks.Base(h.tasks, nil)
	task := tasks.Task{Type: tasks.TypeUpdate, Update: &tasks.Update{Upstream: last.Upstream.At(in.ref)}}
	if in.task != nil && in.task.Update != nil {
		task = *in.task
	}
	taken := pin.Decided(pin.Taken(task.Update.Upstream, in.target.Lock, fetched, h.content, out.beforeRender()), out.conflicts)
	taken.Strategy = out.strategy
	h.tasks, h.content = append(slices.Clip(h.tasks), pin.On(task, taken)), out.beforeRender()
	return h.amended(out), nil
}

// withClone puts the caller's clone task, if that is one, in place of the list's. It may name the same
// upstream in another way than by reference.
func (h history) withClone(task *tasks.Task) history {
	if task == nil || task.Clone == nil {
		return h
	}
	pinned := *h.tasks[0].Pin
	pinned.Upstream = task.Clone.Upstream.String()
	h.tasks = slices.Concat([]tasks.Task{pin.On(*task, pinned)}, h.tasks[1:])
	return h
}
