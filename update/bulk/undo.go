package bulk

import (
	"context"
	"errors"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

const noEarlierContent = "the store no longer has its content from before the upgrade; update it to its earlier version instead"

// undo decides the next write that takes the upgrade out of a package.
func (r *run) undo(ctx context.Context, m *member) (plannedAction, error) {
	if action, settled := r.outcomeFromList(m); settled {
		return action, action.err
	}
	if r.capabilities.Branches {
		return r.undoOnBranch(ctx, m)
	}
	record := r.recordOf(m.published)
	isOurs := func(entry *update.Entry) bool { return r.recordOf(entry) != nil }
	switch {
	case m.draft != nil && m.draft.Upgrade.Undone:
		return r.finishUndo(ctx, m)
	case m.draft != nil:
		return r.undoDraft(ctx, m)
	case record != nil && !record.Undone && m.divergence != "":
		return noWrite(Skipped, changedOnMain), nil
	case record != nil && !record.Undone && len(m.verdict.Pending) > 0:
		return noWrite(Skipped, "has changed since: someone has begun a newer draft"), nil
	case record != nil && !record.Undone:
		return r.undoPublished(ctx, m)
	case record != nil || m.written != nil || isOurs(m.latest):
		return noWrite(Undone, ""), nil
	}
	var last *update.Entry
	for _, entry := range m.revisions {
		if isOurs(entry) && (last == nil || entry.Number > last.Number) {
			last = entry
		}
	}
	if last != nil && !last.Upgrade.Undone {
		return noWrite(Skipped, "has changed since: a later revision is published"), nil
	}
	return noWrite(Skipped, "holds nothing of this upgrade"), nil
}

func (r *run) undoDraft(ctx context.Context, m *member) (plannedAction, error) {
	record := *m.draft.Upgrade
	origin, skip, err := r.originIfUnchanged(ctx, m, m.draft, isReused(&record))
	if skip != "" || err != nil {
		return noWrite(Skipped, "%s", skip), err
	}
	op := &update.Operation{Revision: m.draft.RevisionInfo}
	// An earlier target of the same upgrade may be published beneath the draft.
	beneath := r.recordOf(m.published)
	action := plannedAction{outcome: Undone, op: op, retry: beneath != nil && !beneath.Undone}
	switch {
	case !isReused(&record):
		op.Action = update.Delete
	case m.draft.Lifecycle == regraft.Proposed:
		op.Action, op.Lifecycle, action.retry = update.Move, regraft.Draft, true
	default:
		record.Undone, record.Digest, record.From.Edits = true, origin.Content.Digest(), nil
		op.Action, op.Content, op.Tasks, op.Upgrade = update.Replace, origin.Content, origin.Tasks, &record
		op.Unrendered = r.unrenderForStore(ctx, origin, update.WithGuardrails(nil))
	}
	return action, nil
}

// undoPublished drafts the earlier content. The retry, or the next run, publishes the draft.
func (r *run) undoPublished(ctx context.Context, m *member) (plannedAction, error) {
	origin, skip, err := r.originIfUnchanged(ctx, m, m.published, true)
	if skip != "" || err != nil {
		return noWrite(Skipped, "%s", skip), err
	}
	restored, err := r.makePublishable(ctx, origin)
	if err != nil {
		return holdIfViolation(err, "its earlier content cannot be published: ")
	}
	record := &update.UpgradeRecord{
		Version: update.UpgradeRecordVersion, Name: r.Name, Target: m.published.Upgrade.Target, Undone: true,
		From: update.UpgradeOrigin{Number: m.publishedNumber(), Digest: m.published.Upgrade.Digest}, Digest: restored.Package.Digest(),
	}
	return plannedAction{retry: true, op: &update.Operation{
		Action: update.Create, Parent: m.publishedInfo(), Content: restored.Package, Tasks: restored.Tasks, Upgrade: record,
		Unrendered: restored.Unrendered, Check: r.checkGuardrails,
		Revision: regraft.RevisionInfo{Repository: m.Repository, Package: m.Package, Workspace: workspaceName(record)},
	}}, nil
}

// makePublishable returns earlier content as it can be published today: as it was if guardrails
// allow that, and otherwise with the mutators that have been mandated since.
func (r *run) makePublishable(ctx context.Context, earlier update.Revision) (*update.Result, error) {
	err := r.checkGuardrails(ctx, earlier.Content)
	if _, isViolation := errors.AsType[*regraft.ViolationError](err); isViolation {
		return r.renderAgain(ctx, earlier)
	}
	return &update.Result{Package: earlier.Content, Tasks: earlier.Tasks, Unrendered: r.unrenderForStore(ctx, earlier)}, err
}

// renderAgain renders content once from its unrendered state, and keeps every edit.
func (r *run) renderAgain(ctx context.Context, rev update.Revision, options ...update.Option) (*update.Result, error) {
	return r.engine.Edit(ctx, rev, rev.Content, slices.Concat(r.options, options, []update.Option{update.OnConflict(merge.KeepLocal)})...)
}

// unrenderForStore returns what to send to a store that renders whatever it is given. Where that
// cannot be found it returns nil, and the store holds the draft if its render changes a value.
func (r *run) unrenderForStore(ctx context.Context, rev update.Revision, options ...update.Option) *regraft.Package {
	if r.capabilities.ExactBytes {
		return nil
	}
	res, err := r.renderAgain(ctx, rev, options...)
	if err != nil {
		return nil
	}
	return res.Unrendered
}

func (r *run) finishUndo(ctx context.Context, m *member) (plannedAction, error) {
	switch edited, err := r.isEdited(ctx, m); {
	case err != nil:
		return plannedAction{}, err
	case edited:
		return noWrite(Skipped, "has changed since: someone has edited the draft that undoes the upgrade"), nil
	case m.divergence != "":
		return plannedAction{outcome: Skipped, reason: changedOnMain, op: deleteOp(m.draft)}, nil
	case m.isOvertaken(m.draft.Upgrade):
		return plannedAction{outcome: Skipped, reason: "has changed since: a later revision is published", op: deleteOp(m.draft)}, nil
	}
	if !r.capabilities.ExactBytes {
		// A store that renders marks a draft that did not come out as it was sent.
		content, err := r.readContent(ctx, m.draft)
		if err != nil {
			return plannedAction{}, err
		}
		if hold, err := readinessHold(content); hold != "" || err != nil {
			return noWrite(Held, "its earlier content cannot be published: %s", hold), err
		}
	}
	return r.publishAction(m, Undone), nil
}

func deleteOp(draft *update.Entry) *update.Operation {
	return &update.Operation{Action: update.Delete, Revision: draft.RevisionInfo}
}

// removeFailedUndos deletes the drafts that this undo made and could not publish.
func (r *run) removeFailedUndos(ctx context.Context) error {
	var ops []update.Operation
	var owners []*member
	for _, m := range r.members {
		if m.outcome != Failed || m.draft == nil || !m.draft.Upgrade.Undone {
			continue
		}
		if edited, err := r.isEdited(ctx, m); err == nil && !edited {
			ops, owners = append(ops, *deleteOp(m.draft)), append(owners, m)
		}
	}
	if len(ops) == 0 {
		return nil
	}
	results, err := r.store.Write(ctx, ops)
	for i, result := range results {
		if m := owners[i]; result.Err != nil {
			m.warnings = append(m.warnings, "the draft that would undo it is left: "+result.Err.Error())
		} else {
			m.written, m.draft = nil, nil
		}
	}
	return err
}

// isEdited reports whether someone edited the upgrade's draft. A draft that this run wrote is not read again.
func (r *run) isEdited(ctx context.Context, m *member) (bool, error) {
	if m.written != nil && m.written.Token == m.draft.Token {
		return false, nil
	}
	content, err := r.readContent(ctx, m.draft)
	return content.Digest() != m.draft.Upgrade.Digest, err
}

// originIfUnchanged returns the state that the upgrade of a revision started from, or why that
// revision is to be left alone. Unless needed is set, an unedited revision's origin is not read.
func (r *run) originIfUnchanged(ctx context.Context, m *member, entry *update.Entry, needed bool) (origin update.Revision, skip string, err error) {
	now, err := r.readWritten(ctx, entry)
	if err != nil || !needed && now.Content.Digest() == entry.Upgrade.Digest {
		return origin, "", err
	}
	if origin, err = r.readOrigin(ctx, m, entry); err != nil {
		return origin, "", err
	}
	if origin.Content.Digest() != entry.Upgrade.From.Digest {
		return origin, noEarlierContent, nil
	}
	place, err := r.findManualEdit(ctx, m.goal, entry.Upgrade, origin, now)
	if place != "" {
		skip = "has changed since: someone has edited " + place
	}
	return origin, skip, err
}

// readOrigin reads the state that a revision's record started from. The caller must check the digest.
func (r *run) readOrigin(ctx context.Context, m *member, entry *update.Entry) (update.Revision, error) {
	from := entry.Upgrade.From
	if isReused(entry.Upgrade) && r.capabilities.DraftHistory {
		rev, err := r.store.Read(ctx, regraft.RevisionInfo{
			Repository: m.Repository, Package: m.Package, Workspace: entry.Workspace, Lifecycle: regraft.Draft, Token: from.Draft,
		})
		if slices.ContainsFunc([]error{update.ErrStale, regraft.ErrNotFound}, func(gone error) bool { return errors.Is(err, gone) }) {
			return update.Revision{}, nil
		}
		return rev, err
	}
	rev, err := r.readRevision(ctx, m.publishedRevision(from.Number))
	if err == nil && len(from.Edits) > 0 {
		// If the patch does not fit, the digest tells.
		rev.Content, _ = (&tasks.Patch{Files: from.Edits}).Apply(rev.Content)
	}
	return rev, err
}
