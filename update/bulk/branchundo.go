package bulk

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/fnfault"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

func isReversal(entry *update.Entry) bool { return entry.Wave == undoWave }

func hasReversalOnBranch(m *member) bool { return slices.ContainsFunc(m.branchDrafts, isReversal) }

// undoOnBranch is undo in a store with branches. It deletes a package's unmerged drafts, and then
// drafts the reversal of what was merged.
func (r *run) undoOnBranch(ctx context.Context, m *member) (plannedAction, error) {
	drafts, err := r.readDrafts(ctx, m.branchDrafts)
	if err != nil {
		return plannedAction{}, err
	}
	var reversals []branchDraft
	var kept *branchDraft
	for _, draft := range drafts {
		switch {
		case isReversal(draft.entry):
			reversals = append(reversals, draft)
		case draft.edited:
			kept = &draft
		default:
			return plannedAction{op: deleteOp(draft.entry), retry: true}, nil
		}
	}
	switch record := r.recordOf(m.published); {
	case record != nil && !record.Undone:
		return r.draftReversal(ctx, m, reversals)
	case kept != nil:
		return noWrite(Skipped, "has changed since: someone has edited it on %s; delete that branch to drop the edit", kept.branch()), nil
	case record != nil || m.written != nil:
		return withdrawDrafts(m, noWrite(Undone, ""), reversals), nil
	}
	return withdrawDrafts(m, noWrite(Skipped, "holds nothing of this upgrade"), reversals), nil
}

func (r *run) draftReversal(ctx context.Context, m *member, drafts []branchDraft) (plannedAction, error) {
	record, first := m.published.Upgrade, r.firstOrigin(m)
	at := slices.IndexFunc(drafts, func(d branchDraft) bool { return d.edited })
	switch {
	case at >= 0 && m.isOvertaken(drafts[at].entry.Upgrade):
		return noWrite(Held, "someone has edited it on both %s and the main branch; merge or delete that branch", drafts[at].branch()), nil
	case at >= 0:
		return noWrite(Drafted, "someone has edited its reversal on %s, which stays as it is", drafts[at].branch()), nil
	case first == nil:
		return noWrite(Skipped, noEarlierContent), nil
	case m.goal.function == nil && m.published.Lock.Commit != record.Target:
		return withdrawDrafts(m, noWrite(Skipped, "has changed since: someone has updated it to another version"), drafts), nil
	}
	now, err := r.readRevision(ctx, m.published)
	if err != nil {
		return plannedAction{}, err
	}
	res, err := r.reverse(ctx, m, first, now)
	if err != nil {
		return holdIfViolation(err, "its earlier content cannot be published: ")
	}
	if res.Package.Equal(now.Content) && len(res.Conflicts) == 0 {
		return withdrawDrafts(m, noWrite(Undone, ""), drafts), nil
	}
	undone := update.UpgradeRecord{
		Version: update.UpgradeRecordVersion, Name: r.Name, Target: record.Target, From: r.originOf(m, now.Content), Undone: true,
	}
	action := r.replaceAction(m.published, undone, res, res.Conflicts, false)
	if action.outcome == Conflicted {
		action.reason = "a later edit collides with the reversal; keep: upstream in a decision restores the earlier value"
	}
	return r.placeDraft(m, action, drafts, wantedDraft{res.Package, action.op.Upgrade, undoWave, action.outcome == Conflicted}), nil
}

// reverse returns a package as it was before the upgrade, with the edits that people have made since.
func (r *run) reverse(ctx context.Context, m *member, first *update.Entry, now update.Revision) (*update.Result, error) {
	origin, err := r.readRevision(ctx, first)
	if err != nil {
		return nil, err
	}
	record := m.published.Upgrade
	res := &update.Result{Before: now.Content, Package: origin.Content, From: m.published.Lock, To: first.Lock}
	if now.Content.Digest() != record.Digest || record.From.Number != first.Number {
		// Whichever way someone has settled a conflict since, the earlier value is the local one.
		written, err := r.recompute(ctx, origin, record, m.published.Lock, update.OnConflict(merge.TakeUpstream))
		if err != nil {
			return nil, err
		}
		carried, err := r.carryLaterEdits(ctx, m, written, now.Content, origin.Content)
		if err != nil {
			return nil, err
		}
		res.Package, res.Conflicts, res.Warnings = carried.Package, carried.Conflicts, carried.Warnings
	}
	restored, err := r.makePublishable(ctx, update.Revision{Content: res.Package})
	if err != nil {
		return nil, err
	}
	res.Package, res.Changes = restored.Package, diff.Changes(now.Content, restored.Package, diff.Values())
	return res, nil
}

// carryLaterEdits merges the edits made since the upgrade into the earlier content. If someone has
// changed an input, a merge of rendered text takes the functions' output for edits, and brings
// resources back with the old input. So where either may be, it merges the unrendered packages.
func (r *run) carryLaterEdits(ctx context.Context, m *member, written, now, earlier *regraft.Package) (*merge.Result, error) {
	carried, err := carryEdits(written, now, earlier, r.decisionsFor(m))
	if err != nil {
		return nil, err
	}
	bringsBack := slices.ContainsFunc(carried.Changes, func(c regraft.Change) bool { return c.Kind == regraft.Added })
	if len(carried.Conflicts) == 0 && (!bringsBack || len(diff.Changes(written, now, diff.Values())) == 0) {
		return carried, nil
	}
	unrendered := []*regraft.Package{written, now, earlier}
	for i, content := range unrendered {
		res, err := r.renderAgain(ctx, update.Revision{Content: content}, update.WithGuardrails(nil))
		if fnfault.IsCutShort(err) {
			return nil, err
		} else if err != nil {
			carried.Warnings = append(carried.Warnings, "the reversal is not rendered, so check it if an input has changed since: "+err.Error())
			return carried, ctx.Err()
		}
		if res.Unrendered == nil {
			return carried, nil // there is no renderer
		}
		if unrendered[i], err = krm.WithRecordsOf(res.Unrendered, content); err != nil {
			return nil, err
		}
	}
	if carried, err = carryEdits(unrendered[0], unrendered[1], unrendered[2], r.decisionsFor(m)); err != nil {
		return nil, err
	}
	rendered, err := r.renderAgain(ctx, update.Revision{Content: carried.Package})
	if err != nil {
		return nil, err
	}
	carried.Package, carried.Warnings = rendered.Package, slices.Concat(carried.Warnings, rendered.Warnings)
	return carried, nil
}

// approveReversal publishes what an undo has drafted.
func (r *run) approveReversal(ctx context.Context, m *member) (plannedAction, error) {
	at := slices.IndexFunc(m.branchDrafts, isReversal)
	if at < 0 {
		if record := r.recordOf(m.published); record != nil && record.Undone {
			return noWrite(Undone, ""), nil
		}
		return noWrite(Skipped, "has no reversal to approve"), nil
	}
	m.draft = m.branchDrafts[at]
	switch {
	case m.draft.OnHold:
		return noWrite(Held, "a later edit collides with its reversal; decide that and undo again, or merge %s", m.draft.Self.Version), nil
	case m.isOvertaken(m.draft.Upgrade):
		return noWrite(Held, "its reversal is out of date; undo again"), nil
	}
	content, err := r.readContent(ctx, m.draft)
	if err != nil {
		return plannedAction{}, err
	}
	if err := r.checkGuardrails(ctx, content); err != nil {
		return holdIfViolation(err, "")
	}
	return r.publishAction(m, Undone), nil
}
