package porchclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// create cannot tell a draft that a crash left unfinished from one that another process is filling,
// so it takes over either. A process that loses its draft in that way backs off, so that the other can finish.
func (s *Store) create(ctx context.Context, op update.Operation) (update.WriteResult, error) {
	for backoff := s.client.backoff; ; {
		revisions, err := s.history(ctx, op.Revision)
		if err != nil {
			return update.WriteResult{}, err
		}
		result, err := s.createOnce(ctx, op, revisions)
		if !errors.Is(err, update.ErrStale) || revisions.checkParent(op.Parent) != nil || backoff.Steps == 0 {
			return result, err
		}
		if err := sleep(ctx, backoff.Step()); err != nil {
			return update.WriteResult{}, err
		}
	}
}

// createOnce has Porch make a draft, or finds an unfinished draft, and writes the files to it.
func (s *Store) createOnce(ctx context.Context, op update.Operation, revisions history) (update.WriteResult, error) {
	draft := revisions.inWorkspace(op.Revision.Workspace)
	if draft != nil && !draft.isUnfinished() {
		return update.WriteResult{}, fmt.Errorf("%s %w", draft.Name, update.ErrExists)
	}
	if err := revisions.checkParent(op.Parent); err != nil {
		return update.WriteResult{}, err
	}
	w, err := s.newDraftWrite(op)
	if err != nil {
		return update.WriteResult{}, err
	}
	w.hasNoUserEdits = true

	if owner := revisions.owner(); owner != "" {
		if draft = revisions.variantDraft(); draft == nil || !s.variantDrafts {
			return update.WriteResult{}, fmt.Errorf("%s is managed by %s; change that instead", op.Revision.Package, owner)
		}
		if draft.hasNotes() && !draft.isUnfinished() {
			return update.WriteResult{}, fmt.Errorf("%s %w", draft.Name, update.ErrExists)
		}
		return w.writeVariantDraft(ctx, draft, revisions.latest())
	}

	if err := s.removeAbandoned(ctx, op, revisions); err != nil {
		return update.WriteResult{}, err
	}
	if draft != nil && s.porchStrategy != "" {
		// An interrupted run may have left other files there than Porch's.
		if err := s.client.Delete(ctx, draft); err != nil {
			return update.WriteResult{}, err
		}
		draft = nil
	}
	if draft == nil {
		if draft, err = w.createDraft(ctx, revisions); err != nil {
			return update.WriteResult{}, err
		}
	}
	result, err := w.writeNewDraft(ctx, draft)
	if isPermanentFailure(err) {
		// Trying again would not help. If the draft cannot be deleted, its gate still holds it.
		_ = s.client.Delete(ctx, draft)
	}
	return result, err
}

// removeAbandoned deletes what an interrupted run of the same upgrade began for another target.
func (s *Store) removeAbandoned(ctx context.Context, op update.Operation, revisions history) error {
	for _, rev := range revisions {
		if record := rev.record(); rev.isUnfinished() && rev.Workspace != op.Revision.Workspace &&
			record != nil && op.Upgrade != nil && record.Name == op.Upgrade.Name {
			if err := s.client.Delete(ctx, rev); err != nil {
				return err
			}
		}
	}
	return nil
}

// createDraft creates the draft with the task that best describes the draft's origin.
func (w *draftWrite) createDraft(ctx context.Context, revisions history) (*Revision, error) {
	info := w.op.Revision
	draft := Draft{Repository: info.Repository, Package: info.Package, Workspace: info.Workspace, ReadinessGates: []string{mergedGate}}
	annotations, err := notes{revision: revisionNote(info.Package, info.Workspace), record: w.op.Upgrade}.annotations()
	if err != nil {
		return nil, err
	}
	post := func(task tasks.Task) (*Revision, error) { return w.store.client.post(ctx, draft, task, annotations) }

	parent := revisions.latest()
	if parent == nil {
		return w.createFirstDraft(ctx, revisions, post)
	}
	draft.Labels, draft.Annotations = maps.Clone(parent.Labels), withoutSoaks(parent.Annotations)
	delete(draft.Labels, porchapi.LatestLabel)
	draft.ReadinessGates = append(slices.DeleteFunc(slices.Clone(parent.ReadinessGates), isStoreGate), mergedGate)
	if w.lock.Commit == parent.Lock.Commit && w.lock.SamePackage(parent.Lock.Ref) {
		return post(editTask(parent.Name))
	}

	upgrade, obstacle, err := w.upgradeTask(ctx, parent)
	if err != nil {
		return nil, err
	}
	if obstacle == nil {
		made, err := post(upgrade)
		if !isMergeFailure(err) {
			return made, err
		}
		obstacle = fmt.Errorf("the upgrade task failed (%w)", err)
	}
	if w.store.porchStrategy != "" {
		return nil, fmt.Errorf("cannot use Porch's strategy %s: %w", w.store.porchStrategy, obstacle)
	}
	w.warn("the draft was made with an edit task, since %v; porchctl will not know the package's new base, "+
		"and Porch will not protect that from deletion", obstacle)
	return post(editTask(parent.Name))
}

// isMergeFailure reports whether Porch's own merge, or the render after it, is what went wrong.
func isMergeFailure(err error) bool {
	return errors.Is(err, ErrRender) || apierrors.IsInternalError(err) && strings.Contains(err.Error(), "error updating the package")
}

// upgradeTask returns the task that moves parent to the new lock, or why there is none.
func (w *draftWrite) upgradeTask(ctx context.Context, parent *Revision) (task tasks.Task, obstacle, err error) {
	upgrade := &tasks.Upgrade{Local: tasks.NameRef{Name: parent.Name}, Strategy: cmp.Or(w.store.porchStrategy, porchapi.ResourceMerge)}
	for _, side := range []struct {
		lock regraft.Lock
		ref  *tasks.NameRef
	}{{parent.Lock, &upgrade.OldUpstream}, {w.lock, &upgrade.NewUpstream}} {
		if side.lock.IsZero() {
			return tasks.Task{}, errors.New("the package has no upstream"), nil
		}
		rev, err := w.store.source.revision(ctx, side.lock)
		if err != nil {
			return tasks.Task{}, nil, err
		}
		if rev == nil || rev.isPlaceholder() {
			return tasks.Task{}, fmt.Errorf("the upstream %s is not a registered revision", side.lock.Ref), nil
		}
		side.ref.Name = rev.Name
	}
	return tasks.Task{Type: tasks.TypeUpgrade, Upgrade: upgrade}, nil, nil
}

// createFirstDraft creates a draft of a package that has no published revision.
func (w *draftWrite) createFirstDraft(ctx context.Context, revisions history, post func(tasks.Task) (*Revision, error)) (*Revision, error) {
	if len(revisions) > 0 {
		return nil, fmt.Errorf("%w: Porch makes no second draft of %s before the first is published; write to %s",
			errors.ErrUnsupported, w.op.Revision.Package, revisions[0].Name)
	}
	if !w.lock.IsZero() {
		upstream, err := w.store.source.revision(ctx, w.lock)
		if err != nil {
			return nil, err
		}
		if upstream != nil && !upstream.isPlaceholder() {
			return post(tasks.Task{Type: tasks.TypeClone, Clone: &tasks.Clone{Upstream: tasks.Upstream{Revision: tasks.NameRef{Name: upstream.Name}}}})
		}
	}
	return post(tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{}})
}

// writeNewDraft writes the files to a draft that the store has created.
func (w *draftWrite) writeNewDraft(ctx context.Context, draft *Revision) (update.WriteResult, error) {
	if w.store.porchStrategy != "" && draft.Task.Type == tasks.TypeUpgrade {
		made, err := w.store.readAt(ctx, draft.RevisionInfo)
		if err != nil {
			return update.WriteResult{}, err
		}
		w.expected, w.send = made.Content, made.Content
	}
	return w.writeFiles(ctx, draft, &Resources{Name: draft.Name, Token: draft.Token})
}
