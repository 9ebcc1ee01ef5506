package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/pin"
	"github.com/regraft/regraft/replay"
	"github.com/regraft/regraft/tasks"
)

// resolvedSource is the engine's source, with one name held to the lock that it is known to stand for.
type resolvedSource struct {
	engine *Engine
	lock   regraft.Lock
	// ref is another name for it, or zero.
	ref regraft.Ref
}

func (s resolvedSource) Resolve(ctx context.Context, ref regraft.Ref) (regraft.Lock, error) {
	if s.lock.Commit != "" && (isSameRef(ref, s.ref) || couldResolveTo(ref, s.lock)) {
		return s.lock, nil
	}
	return s.engine.source.Resolve(ctx, ref)
}

func (s resolvedSource) Fetch(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
	return s.engine.fetched(ctx, lock)
}

func (s resolvedSource) Versions(ctx context.Context, ref regraft.Ref) ([]string, error) {
	return s.engine.source.Versions(ctx, ref)
}

// runner runs the list of a revision. A task with no pin that names what the Kptfile has locked
// means that commit, wherever the branch or tag is by now.
func (e *Engine) runner(rev Revision, lock regraft.Lock) replay.Runner {
	runner := replay.Runner{
		Source: resolvedSource{engine: e, lock: lock}, Renderer: e.renderer, Locate: e.locate,
		Decisions: e.decisions, Policy: e.policy,
		Take: func(ctx context.Context, lock regraft.Lock) (*regraft.Package, error) {
			taken, err := e.baseSnapshot(ctx, lock, regraft.Ref{}, nil)
			return taken.Content, err
		},
	}
	if rev.Package != "" {
		runner.Name = path.Base(rev.Package)
	}
	return runner
}

// history is a pinned list that produces the content of a revision.
type history struct {
	tasks    []tasks.Task
	warnings []string
}

// historyOf returns the revision's own list, with a patch for edits that no task recorded. If that
// list does not stand on base, it returns the derived one. A base without content is fetched if needed.
func (e *Engine) historyOf(ctx context.Context, rev Revision, base Snapshot) (history, error) {
	if len(rev.Tasks) == 0 {
		return e.derivedHistory(ctx, rev, base, nil)
	}
	if origin := rev.Tasks[0].Type; origin == tasks.TypeEdit || origin == tasks.TypeUpgrade {
		return e.derivedHistory(ctx, rev, base, fmt.Errorf("it starts with an %s task", origin))
	}
	own, err := e.runner(rev, base.Lock).Extend(ctx, rev.Tasks, rev.Content)
	switch {
	case ctx.Err() != nil:
		return history{}, ctx.Err()
	case errors.Is(err, pin.ErrNewer):
		return history{}, err
	case err != nil:
		return e.derivedHistory(ctx, rev, base, err)
	}
	if listed, _ := tasks.Base(own.Tasks, nil); !isSameContent(listed.Lock, base.Lock) {
		return e.derivedHistory(ctx, rev, base, errors.New("it does not lead to the upstream that the package stands on"))
	}
	return history{tasks: own.Tasks}, nil
}

// derivedHistory returns a clone of base and one patch, in place of a list that has the given fault.
func (e *Engine) derivedHistory(ctx context.Context, rev Revision, base Snapshot, fault error) (h history, err error) {
	if fault != nil {
		h.warnings = []string{fmt.Sprintf("the task list is replaced by one that is derived from the content, since %v", fault)}
	}
	var origin *replay.Result
	if base.Lock.Commit == "" {
		origin, err = e.runner(rev, base.Lock).Run(ctx, []tasks.Task{{Type: tasks.TypeInit, Init: &tasks.Init{}}})
	} else {
		origin, err = e.derivedClone(ctx, rev.Content, base)
	}
	if err != nil {
		return history{}, err
	}
	h.tasks, err = withEdit(origin.Tasks, origin.Package, rev.Content)
	return h, err
}

type cloneKey struct {
	base Snapshot
	// unmarked names the files that the copy keeps without tracking marks.
	unmarked string
}

// derivedClone is shared among the copies of a release, since whatever sets one apart goes in its patch.
func (e *Engine) derivedClone(ctx context.Context, local *regraft.Package, base Snapshot) (_ *replay.Result, err error) {
	if base.Content == nil {
		pins, err := pinsOf(local)
		if err != nil {
			return nil, err
		}
		if base, err = e.baseSnapshot(ctx, base.Lock, pinAt(local, ".").Ref, pins); err != nil {
			return nil, err
		}
	}
	marked, err := base.marked(ctx)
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
	return batch.Once(ctx, key, func() (*replay.Result, error) {
		content, err := marked.Edit(unmarked)
		if err != nil {
			return nil, err
		}
		if content, err = withUpstream(content, base.Lock.Ref, base.Lock); err != nil {
			return nil, err
		}
		clone, err := e.pinnedClone(ctx, base.Lock.Ref, base.Lock, content)
		return &replay.Result{Package: content, Tasks: []tasks.Task{clone}}, err
	})
}

func (e *Engine) pinnedClone(ctx context.Context, ref regraft.Ref, lock regraft.Lock, content *regraft.Package) (tasks.Task, error) {
	fetched, err := e.fetched(ctx, lock)
	if err != nil {
		return tasks.Task{}, err
	}
	clone := tasks.NewClone(ref)
	return pin.On(clone, pin.Taken(clone.Clone.Upstream, lock, fetched, fetched, content)), nil
}

// withEdit returns a list that leads to before, extended to lead to after. Records are no edit, so
// they go in the last pin and not in a patch.
func withEdit(list []tasks.Task, before, after *regraft.Package) ([]tasks.Task, error) {
	patched, err := krm.WithRecordsOf(after, before)
	if err != nil {
		return nil, err
	}
	if !patched.Equal(before) {
		list = append(slices.Clip(list), pin.Patch(before, patched))
	}
	return amended(list, patched, &Result{Package: after}), nil
}

// amended returns a list that leads to before, with the engine's own work from there to a result in its last pin.
func amended(list []tasks.Task, before *regraft.Package, res *Result) []tasks.Task {
	list = slices.Clone(list)
	last := &list[len(list)-1]
	changed := pin.Edited(*last.Pin, before, res.beforeRender())
	if res.renderInput != nil {
		changed = pin.Rendered(changed, res.renderInput, res.Package, res.mandated)
	}
	*last = pin.On(*last, changed)
	return list
}

func (r *Result) beforeRender() *regraft.Package { return cmp.Or(r.renderInput, r.Package) }

// listClone gives a new downstream its list.
func (e *Engine) listClone(ctx context.Context, ref regraft.Ref, res *Result) error {
	if e.skipTasks {
		return nil
	}
	clone, err := e.pinnedClone(ctx, ref, res.To, res.beforeRender())
	if err == nil {
		res.Tasks = amended([]tasks.Task{clone}, res.beforeRender(), res)
	}
	return err
}

// listEdit gives its list to the result of an operation that takes nothing from upstream.
func (e *Engine) listEdit(ctx context.Context, rev Revision, res *Result) error {
	if e.skipTasks {
		return nil
	}
	// If the lock was changed, the list starts anew from there.
	if !isSameContent(res.From, res.To) {
		rev.Content = res.beforeRender()
	}
	h, err := e.historyOf(ctx, rev, Snapshot{Lock: res.To})
	if err == nil {
		h.tasks, err = withEdit(h.tasks, rev.Content, res.beforeRender())
	}
	if err == nil {
		res.Tasks, res.Warnings = amended(h.tasks, res.beforeRender(), res), append(res.Warnings, h.warnings...)
	}
	return err
}

// listUpdate gives the result of an update its list: the replayed one, or one with an update task more.
func (r Request) listUpdate(ctx context.Context, res *Result) error {
	switch {
	case r.engine.skipTasks:
		return nil
	case r.Base.Lock.IsZero():
		return r.engine.listClone(ctx, r.Ref, res)
	case res.replayed != nil:
		res.Tasks = amended(res.replayed.Tasks, res.replayed.Package, res)
		return nil
	}
	h, err := r.engine.historyOf(ctx, r.Local, r.Base)
	if err != nil {
		return err
	}
	res.Tasks, res.Warnings = h.tasks, append(res.Warnings, h.warnings...)
	if isAsked := r.task != nil && r.task.Update != nil; !isAsked && res.Outcome() == Unchanged {
		return nil
	}
	fetched, err := r.engine.fetched(ctx, r.Target.Lock)
	if err != nil {
		return err
	}
	last, _ := tasks.Base(h.tasks, nil)
	task := *cmp.Or(r.task, &tasks.Task{Type: tasks.TypeUpdate, Update: &tasks.Update{Upstream: last.Upstream.At(r.Ref)}})
	taken := pin.Decided(pin.Taken(task.Update.Upstream, r.Target.Lock, fetched, res.Before, res.beforeRender()), res.Conflicts)
	taken.Strategy = res.Strategy
	res.Tasks = amended(append(slices.Clip(h.tasks), pin.On(task, taken)), res.beforeRender(), res)
	return nil
}
