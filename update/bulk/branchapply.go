package bulk

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/update"
)

// applyOnBranch is apply in a store with branches. It computes the update from the main branch each
// time, so that the report always describes the whole branch, and writes only what differs.
func (r *run) applyOnBranch(ctx context.Context, m *member) (plannedAction, error) {
	listed, settled := r.outcomeFromList(m)
	if listed.err != nil || settled && listed.outcome == Held {
		return listed, listed.err
	}
	drafts, err := r.readDrafts(ctx, m.branchDrafts)
	if err != nil {
		return plannedAction{}, err
	}
	var edited *branchDraft
	for _, draft := range drafts {
		switch merged := r.recordOf(m.published); {
		case draft.entry.Upgrade.Undone && (draft.edited || merged != nil && !merged.Undone):
			// A pipeline that applies on every commit must not close the pull request of an undo.
			return noWrite(Held, "its reversal is on %s; merge or delete that branch", draft.branch()), nil
		case draft.edited && edited != nil && !edited.Content.Equal(draft.Content):
			return noWrite(Held, "someone has edited it on both %s and %s; revert one of the two", edited.branch(), draft.branch()), nil
		case draft.edited && edited == nil:
			edited = &draft
		}
	}
	if settled {
		return withdrawDrafts(m, listed, drafts), nil
	}

	var fresh plannedAction
	if r.isPublished(m) {
		fresh, err = r.settleMerged(ctx, m)
	} else {
		fresh, err = r.updatePackage(ctx, m, m.published)
	}
	if _, isViolation := errors.AsType[*regraft.ViolationError](err); isViolation && len(drafts) > 0 {
		// Guardrails have changed since the draft was made, so it must not stay ready to merge.
		kept := cmp.Or(edited, &drafts[0])
		held, _ := holdIfViolation(err, "")
		if m.isOvertaken(kept.entry.Upgrade) && edited == nil {
			return withdrawDrafts(m, held, drafts), nil
		}
		return r.placeDraft(m, held, drafts, wantedDraft{kept.Content, kept.entry.Upgrade, branchWave(m), true}), nil
	}
	if err != nil {
		return plannedAction{}, err
	}
	if fresh.op == nil {
		return withdrawDrafts(m, fresh, drafts), nil
	}

	action, wanted := fresh, wantedDraft{content: fresh.op.Content, record: fresh.op.Upgrade, wave: branchWave(m)}
	if edited != nil {
		if action, err = r.keepEdits(ctx, m, fresh, *edited, &wanted); err != nil || action.outcome == Held {
			return action, err
		}
	} else {
		r.keepEquivalentDraft(ctx, drafts, &wanted)
	}
	if action.outcome == Drafted {
		if action, err = r.holdIfUnfit(ctx, action, wanted, edited != nil); err != nil {
			return action, err
		}
	}
	// What someone mended on the branch for held packages is reviewed there.
	wanted.onHold = action.outcome != Drafted || slices.ContainsFunc(drafts, func(d branchDraft) bool { return d.edited && d.entry.OnHold })
	return r.placeDraft(m, action, drafts, wanted), nil
}

// checkMerged gives the outcome of a package whose upgrade is merged, perhaps with open conflicts.
func (r *run) checkMerged(ctx context.Context, m *member) (plannedAction, error) {
	action, _, err := r.readMerged(ctx, m)
	return action, err
}

func (r *run) readMerged(ctx context.Context, m *member) (plannedAction, update.Revision, error) {
	rev, err := r.readRevision(ctx, m.published)
	if err != nil {
		return plannedAction{}, rev, err
	}
	conflicts, err := r.engine.Conflicts(ctx, rev, r.options...)
	if err != nil || len(conflicts) == 0 {
		return noWrite(Published, ""), rev, err
	}
	const reason = "was merged with an open conflict; settle it by hand, or add a decision and apply again"
	return plannedAction{outcome: Conflicted, reason: reason, conflicts: conflicts}, rev, nil
}

// settleMerged drafts the spec's decisions on the conflicts with which a package was merged.
func (r *run) settleMerged(ctx context.Context, m *member) (plannedAction, error) {
	action, rev, err := r.readMerged(ctx, m)
	decided, after := r.decideConflicts(m, action.conflicts)
	if err != nil || len(decided) == 0 {
		return action, err
	}
	res, err := r.engine.Settle(ctx, rev, decided, r.options...)
	if err != nil {
		return plannedAction{}, err
	}
	record := *m.published.Upgrade
	record.From = r.originOf(m, rev.Content)
	record.From.Contract = contractOf(rev.Content)
	return r.replaceAction(m.published, record, res, after, false), nil
}

// keepEquivalentDraft keeps a draft that was made from the same inputs as the wanted one, and
// differs only as a function's random output does.
func (r *run) keepEquivalentDraft(ctx context.Context, drafts []branchDraft, wanted *wantedDraft) {
	for _, draft := range drafts {
		record := *draft.entry.Upgrade
		if record.Digest == wanted.record.Digest {
			return
		}
		record.Digest = wanted.record.Digest
		if sameRecord(record, *wanted.record) && r.checkGuardrails(ctx, draft.Content) == nil {
			wanted.content, wanted.record = draft.Content, draft.entry.Upgrade
			return
		}
	}
}

// keepEdits puts what people changed in a draft into the wanted one. If those edits collide with
// the fresh update, the package is held.
func (r *run) keepEdits(ctx context.Context, m *member, fresh plannedAction, draft branchDraft, wanted *wantedDraft) (plannedAction, error) {
	record := draft.entry.Upgrade
	action := fresh
	if !m.isOvertaken(record) && record.Target == wanted.record.Target && !r.wantsOtherContent(m, record) {
		settled, err := r.applyDecisions(ctx, m, draft.entry, draft.Revision)
		if err != nil {
			return settled, err
		}
		wanted.content, wanted.record = draft.Content, record
		if settled.op != nil {
			wanted.content, wanted.record = settled.op.Content, settled.op.Upgrade
		}
	} else {
		origin, err := r.readRevision(ctx, &update.Entry{RevisionInfo: regraft.RevisionInfo{Package: m.Package, Token: record.From.Token}})
		if err != nil {
			return plannedAction{}, err
		}
		written, err := r.recompute(ctx, origin, record, draft.entry.Lock)
		if err != nil {
			return plannedAction{}, err
		}
		carried, err := carryEdits(written, draft.Content, wanted.content, nil)
		if err != nil {
			return plannedAction{}, err
		}
		// Whoever merged the main branch into the draft's has chosen between its edits and the draft's.
		isReconciled := m.isOvertaken(record) && draft.entry.Parent == m.publishedNumber() && record.Target == wanted.record.Target
		if len(carried.Conflicts) > 0 && !isReconciled {
			place := carried.Conflicts[0].Location
			place.Line = 0
			return noWrite(Held, "someone's edit on %s collides with what the update now gives at %s; "+
				"merge the main branch into that branch, or revert the edit", draft.branch(), place), nil
		}
		wanted.content = carried.Package
	}

	open, err := r.engine.Conflicts(ctx, update.Revision{Content: wanted.content}, r.options...)
	if err != nil {
		return plannedAction{}, err
	}
	current := r.updatedAction(slices.Concat(slices.DeleteFunc(slices.Clone(fresh.conflicts), isOpen), open))
	action.outcome, action.reason, action.conflicts = current.outcome, current.reason, current.conflicts
	action.result = withEdits(fresh.result, wanted.content)
	if len(action.result.Changes) > len(fresh.result.Changes) {
		m.warnings = append(m.warnings, "someone has edited it on its branch; those are the changes without a cause")
	}
	return action, nil
}

// withEdits returns the result of an update as it is after people's edits, which it lists as further changes.
func withEdits(res *update.Result, edited *regraft.Package) *update.Result {
	after := *res
	after.Package, after.Changes = edited, slices.Concat(res.Changes, diff.Changes(res.Package, edited, diff.Values()))
	return &after
}

// holdIfUnfit holds a draft that approving would hold, since a forge merges whatever is on a branch.
func (r *run) holdIfUnfit(ctx context.Context, action plannedAction, wanted wantedDraft, isUnchecked bool) (plannedAction, error) {
	gate, err := readinessHold(wanted.content)
	if err != nil {
		return action, err
	}
	held := noWrite(Held, "%s", cmp.Or(contractHold(wanted.record, wanted.content), gate))
	if held.reason == "" && isUnchecked {
		if held, err = holdIfViolation(r.checkGuardrails(ctx, wanted.content), ""); err != nil {
			return action, err
		}
	}
	if held.reason != "" {
		action.outcome, action.reason, action.cause = Held, held.reason, held.cause
	}
	return action, nil
}
