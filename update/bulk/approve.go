package bulk

import (
	"context"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
)

// approve decides whether a package's draft is published.
func (r *run) approve(ctx context.Context, m *member) (plannedAction, error) {
	switch action, settled := r.outcomeFromList(m); {
	case settled:
		return action, action.err
	case m.draft == nil && action.outcome == Published:
		return r.checkMerged(ctx, m)
	case m.draft == nil:
		return r.approveWithoutDraft(ctx, m)
	case m.draft.Upgrade.Undone:
		return noWrite(Held, "is in the midst of an undo; undo or apply again"), nil
	case r.capabilities.Branches && (len(m.branchDrafts) > 1 || m.draft.Wave != branchWave(m) || m.isOvertaken(m.draft.Upgrade)):
		return noWrite(Held, "its branch is out of date; apply first"), nil
	case m.isOvertaken(m.draft.Upgrade):
		return noWrite(Held, "%s", overtakenHold(m)), nil
	case m.draft.Upgrade.Target != m.target:
		return noWrite(Held, "its draft is for another target; apply first"), nil
	}
	rev, err := r.readWritten(ctx, m.draft)
	if err != nil {
		return plannedAction{}, err
	}
	conflicts, err := r.engine.Conflicts(ctx, rev, r.options...)
	if err != nil || len(conflicts) > 0 {
		action := r.updatedAction(conflicts)
		if decided := r.decisionsFor(m); slices.ContainsFunc(conflicts, func(c regraft.Conflict) bool { return decided[c.ID] != "" }) {
			action.reason = "a decision has not reached its draft; apply first"
		}
		return action, err
	}
	if hold, err := r.publishHold(ctx, m, rev); hold != "" || err != nil {
		return noWrite(Held, "%s", hold), err
	}
	if err := r.checkGuardrails(ctx, rev.Content); err != nil {
		return holdIfViolation(err, "")
	}
	return r.publishAction(m, Published), nil
}

// approveWithoutDraft reads the package for a function upgrade, since no list shows whether it needs one.
func (r *run) approveWithoutDraft(ctx context.Context, m *member) (plannedAction, error) {
	if m.goal.function != nil {
		content, err := r.readContent(ctx, m.latest)
		if err != nil {
			return plannedAction{}, err
		}
		if moved, err := r.Spec.setFunctionVersion(content); err == nil && moved.Equal(content) {
			r.functions.add(content)
			return noWrite(UpToDate, ""), nil
		}
	}
	if m.divergence == update.EditedOnMain {
		return noWrite(Held, editedOnMain), nil
	}
	return noWrite(Waiting, "has no draft of this upgrade; apply makes one, or says why it cannot"), nil
}

func (r *run) publishAction(m *member, outcome Outcome) plannedAction {
	return plannedAction{outcome: outcome, op: &update.Operation{
		Action: update.Move, Revision: m.draft.RevisionInfo, Lifecycle: regraft.Published, Parent: m.publishedInfo(),
		Reviewed: r.isReview(),
	}}
}

// isReview reports whether a person is approving branches, and so has reviewed the commits on them.
func (r *run) isReview() bool { return r.capabilities.Branches && r.step == Approve }

// publishHold returns why a draft without open conflicts is not to be published, if it is not.
func (r *run) publishHold(ctx context.Context, m *member, draft update.Revision) (string, error) {
	record := m.draft.Upgrade
	edited := draft.Content.Digest() != record.Digest
	if !edited && !isReused(record) && r.wantsOtherContent(m, record) {
		return "its draft was made with other settings or decisions; apply first", nil
	}
	if hold := contractHold(record, draft.Content); hold != "" {
		return hold, nil
	}
	if (edited || isReused(record)) && !r.isReview() && !slices.ContainsFunc(r.Spec.PublishEditsOf, m.isNamed) {
		const hint = "; review them, and name the package in spec.publishEditsOf"
		published, err := r.readRevision(ctx, m.published)
		if err != nil {
			return "", err
		}
		if published.Content.Digest() != record.From.Digest {
			return "its draft held unpublished edits before the upgrade" + hint, nil
		}
		if place, err := r.findManualEdit(ctx, m.goal, record, published, draft); place != "" || err != nil {
			return "its draft holds someone's unpublished edits, as at " + place + hint, err
		}
	}
	return readinessHold(draft.Content)
}
