package bulk

import (
	"context"
	"errors"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// undo decides the next write that takes the upgrade out of a package.
func (r *run) undo(ctx context.Context, m *member) (move, error) {
	if mv, settled := r.listed(m); settled {
		return mv, mv.err
	}
	record := r.recordOf(m.published)
	isOurs := func(entry *update.Entry) bool { return r.recordOf(entry) != nil }
	switch {
	case m.own != nil && m.own.Upgrade.Undone:
		return r.finishUndo(ctx, m)
	case m.own != nil:
		return r.undoDraft(ctx, m)
	case record != nil && !record.Undone && len(m.verdict.Pending) > 0:
		return stay(Skipped, "has changed since: someone has begun a newer draft"), nil
	case record != nil && !record.Undone:
		return r.undoPublished(ctx, m)
	case record != nil || m.written != nil || isOurs(m.latest):
		return stay(Undone, ""), nil
	}
	var last *update.Entry
	for _, entry := range m.revisions {
		if isOurs(entry) && (last == nil || entry.Number > last.Number) {
			last = entry
		}
	}
	if last != nil && !last.Upgrade.Undone {
		return stay(Skipped, "has changed since: a later revision is published"), nil
	}
	return stay(Skipped, "holds nothing of this upgrade"), nil
}

func (r *run) undoDraft(ctx context.Context, m *member) (move, error) {
	record := *m.own.Upgrade
	origin, skip, err := r.originIfUnchanged(ctx, m, m.own, isReused(&record))
	if skip != "" || err != nil {
		return stay(Skipped, "%s", skip), err
	}
	op := &update.Operation{Revision: m.own.RevisionInfo}
	// An earlier target of the same upgrade may be published beneath the draft.
	beneath := r.recordOf(m.published)
	mv := move{outcome: Undone, op: op, again: beneath != nil && !beneath.Undone}
	switch {
	case !isReused(&record):
		op.Action = update.Delete
	case m.own.Lifecycle == regraft.Proposed:
		op.Action, op.Lifecycle, mv.again = update.Move, regraft.Draft, true
	default:
		record.Undone, record.Digest, record.From.Edits = true, origin.Content.Digest(), nil
		op.Action, op.Content, op.Tasks, op.Upgrade = update.Replace, origin.Content, origin.Tasks, &record
	}
	return mv, nil
}

// undoPublished drafts the earlier content. The next look, or the next run, publishes it.
func (r *run) undoPublished(ctx context.Context, m *member) (move, error) {
	origin, skip, err := r.originIfUnchanged(ctx, m, m.published, true)
	if skip != "" || err != nil {
		return stay(Skipped, "%s", skip), err
	}
	if hold, err := r.guardrailHold(ctx, origin.Content); hold != "" || err != nil {
		return stay(Held, "its earlier content cannot be published: %s", hold), err
	}
	record := &update.UpgradeRecord{
		Version: update.UpgradeRecordVersion, Name: r.Name, Target: m.published.Upgrade.Target, Undone: true,
		From: update.UpgradeOrigin{Number: m.number(), Digest: m.published.Upgrade.Digest}, Digest: origin.Content.Digest(),
	}
	return move{again: true, op: &update.Operation{
		Action: update.Create, Parent: m.parent(), Content: origin.Content, Tasks: origin.Tasks, Upgrade: record,
		Revision: regraft.RevisionInfo{Repository: m.Repository, Package: m.Package, Workspace: workspace(record)},
	}}, nil
}

func (r *run) finishUndo(ctx context.Context, m *member) (move, error) {
	switch edited, err := r.isEdited(ctx, m); {
	case err != nil:
		return move{}, err
	case edited:
		return stay(Skipped, "has changed since: someone has edited the draft that undoes the upgrade"), nil
	case m.own.Upgrade.From.Number != m.number():
		return move{
			outcome: Skipped, reason: "has changed since: a later revision is published",
			op: &update.Operation{Action: update.Delete, Revision: m.own.RevisionInfo},
		}, nil
	}
	return publish(m, Undone), nil
}

// isEdited does not read a draft again that is as this run wrote it.
func (r *run) isEdited(ctx context.Context, m *member) (bool, error) {
	if m.written != nil && m.written.Token == m.own.Token {
		return false, nil
	}
	content, err := r.content(ctx, m.own)
	return content.Digest() != m.own.Upgrade.Digest, err
}

// originIfUnchanged returns the state that the upgrade of a revision started from, or why that
// revision is to be left alone. Unless it is needed, the state may be left unread.
func (r *run) originIfUnchanged(ctx context.Context, m *member, entry *update.Entry, needed bool) (origin update.Revision, skip string, err error) {
	now, err := r.read(ctx, entry)
	if err != nil || !needed && now.Content.Digest() == entry.Upgrade.Digest {
		return origin, "", err
	}
	if origin, err = r.origin(ctx, m, entry); err != nil {
		return origin, "", err
	}
	if origin.Content.Digest() != entry.Upgrade.From.Digest {
		return origin, "the store no longer has its content from before the upgrade; update it to its earlier version instead", nil
	}
	place, err := r.foreignEdit(ctx, entry.Upgrade, origin, now)
	if place != "" {
		skip = "has changed since: someone has edited " + place
	}
	return origin, skip, err
}

// origin returns what the store has of the state that a revision's record names. It may be another.
func (r *run) origin(ctx context.Context, m *member, entry *update.Entry) (update.Revision, error) {
	from := entry.Upgrade.From
	if isReused(entry.Upgrade) && r.can.DraftHistory {
		rev, err := r.store.Read(ctx, regraft.RevisionInfo{
			Repository: m.Repository, Package: m.Package, Workspace: entry.Workspace, Lifecycle: regraft.Draft, Token: from.Draft,
		})
		if slices.ContainsFunc([]error{update.ErrStale, regraft.ErrNotFound}, func(gone error) bool { return errors.Is(err, gone) }) {
			return update.Revision{}, nil
		}
		return rev, err
	}
	rev, err := r.read(ctx, m.numbered(from.Number))
	if err == nil && len(from.Edits) > 0 {
		// If the patch does not fit, the digest tells.
		rev.Content, _ = (&tasks.Patch{Files: from.Edits}).Apply(rev.Content)
	}
	return rev, err
}
