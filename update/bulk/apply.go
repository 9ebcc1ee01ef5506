package bulk

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/update"
)

// apply decides what a package needs in order to be, or to stay, on the target.
func (r *run) apply(ctx context.Context, m *member) (plannedAction, error) {
	if r.capabilities.Branches {
		return r.applyOnBranch(ctx, m)
	}
	switch action, settled := r.outcomeFromList(m); {
	case settled:
		return action, action.err
	case m.draft != nil:
		return r.refreshDraft(ctx, m)
	case action.outcome == Published:
		rev, err := r.readRevision(ctx, m.published)
		if err != nil {
			return plannedAction{}, err
		}
		return r.applyDecisions(ctx, m, m.published, rev)
	}
	return r.updatePackage(ctx, m, m.latest)
}

func (r *run) engineOptions(decisions map[string]regraft.Side) []update.Option {
	return append(slices.Clip(r.options), update.WithDecisions(decisions))
}

// computeUpdate returns a revision as the upgrade leaves it.
func (r *run) computeUpdate(
	ctx context.Context, goal *goal, rev update.Revision, decisions map[string]regraft.Side,
) (*update.Result, error) {
	if goal.function == nil {
		return r.engine.Update(ctx, rev, goal.ref, r.strategy, append(r.engineOptions(decisions), goal.options...)...)
	}
	content, err := r.Spec.setFunctionVersion(rev.Content)
	if err != nil || content.Equal(rev.Content) {
		r.functions.add(rev.Content)
		return &update.Result{Before: rev.Content, Package: rev.Content, Tasks: rev.Tasks}, err
	}
	return r.engine.Edit(ctx, rev, content, r.engineOptions(decisions)...)
}

// updatePackage updates a package that the upgrade has not written yet, from its published revision or
// from someone's draft.
func (r *run) updatePackage(ctx context.Context, m *member, from *update.Entry) (plannedAction, error) {
	rev, err := r.readRevision(ctx, from)
	if err != nil {
		return plannedAction{}, err
	}
	res, err := r.computeUpdate(ctx, m.goal, rev, r.decisionsFor(m))
	if err != nil {
		return plannedAction{}, err
	}
	if res.Package.Equal(rev.Content) {
		return noWrite(UpToDate, ""), nil
	}
	if m.divergence == update.EditedOnMain {
		return noWrite(Held, editedOnMain), nil
	}
	if hold, isHeld := r.holdForFindings(res); isHeld {
		return hold, hold.err
	}
	record := update.UpgradeRecord{Version: update.UpgradeRecordVersion, Name: r.Name, Settings: r.settings, From: r.originOf(m, rev.Content)}
	published := rev.Content
	if isPending(from) {
		if published, err = r.readContent(ctx, m.published); err != nil {
			return plannedAction{}, err
		}
		record.From.Draft = from.Token
		if !r.capabilities.DraftHistory {
			record.From.Edits = editsToKeep(published, rev.Content)
		}
	}
	record.From.Contract = contractOf(cmp.Or(published, rev.Content))
	if hold := contractHold(&record, res.Package); hold != "" && !r.capabilities.Drafts {
		return plannedAction{outcome: Held, reason: hold, result: res}, nil
	}

	record.Target = r.targetOf(m, res)
	action := r.replaceAction(from, record, res, slices.Concat(res.Conflicts, res.Earlier), false)
	if r.capabilities.Drafts && !isPending(from) {
		action.op.Action, action.op.Parent = update.Create, from.RevisionInfo
		action.op.Revision = regraft.RevisionInfo{Repository: m.Repository, Package: m.Package, Workspace: workspaceName(&record)}
	}
	return action, nil
}

// originOf describes the state from which a write of a package starts.
func (r *run) originOf(m *member, content *regraft.Package) update.UpgradeOrigin {
	origin := update.UpgradeOrigin{Number: m.publishedNumber(), Digest: content.Digest()}
	if r.capabilities.Branches {
		origin.Token = m.publishedInfo().Token
	}
	return origin
}

func (r *run) targetOf(m *member, res *update.Result) string {
	if m.goal.function != nil {
		return m.target
	}
	return res.To.Commit
}

// refreshDraft keeps the upgrade's own draft in step with the spec and with the package.
func (r *run) refreshDraft(ctx context.Context, m *member) (plannedAction, error) {
	record, read := m.draft.Upgrade, r.readWritten
	overtaken, retargeted := m.isOvertaken(record), record.Target != m.target
	if retargeted {
		read = r.readRevision
	}
	rev, err := read(ctx, m.draft)
	if err != nil {
		return plannedAction{}, err
	}
	edited := rev.Content.Digest() != record.Digest
	switch {
	case !record.Undone && !overtaken && !retargeted && !r.wantsOtherContent(m, record):
	case !edited && !isReused(record):
		// Nobody has edited the draft, so it can be deleted and created again.
		return plannedAction{op: deleteOp(m.draft), retry: true}, nil
	case record.Undone:
		return noWrite(Held, "has a draft from an undo that someone has edited; publish or delete it"), nil
	case overtaken:
		return noWrite(Held, "%s", overtakenHold(m)), nil
	case retargeted && m.draft.Lifecycle == regraft.Proposed:
		return noWrite(Held, "is proposed for another target; approve or reject that first"), nil
	case retargeted:
		res, err := r.computeUpdate(ctx, m.goal, rev, r.decisionsFor(m))
		if err != nil {
			return plannedAction{}, err
		}
		if hold, isHeld := r.holdForFindings(res); isHeld {
			return hold, hold.err
		}
		onward := *record
		onward.Target, onward.Settings = r.targetOf(m, res), r.settings
		return r.replaceAction(m.draft, onward, res, slices.Concat(res.Conflicts, res.Earlier), edited), nil
	default:
		m.warnings = append(m.warnings, "its draft holds someone's edits, so it is not made anew for the spec's changed settings or decisions")
	}
	return r.applyDecisions(ctx, m, m.draft, rev)
}

// applyDecisions carries the spec's decisions into a revision that the upgrade wrote earlier.
func (r *run) applyDecisions(ctx context.Context, m *member, entry *update.Entry, rev update.Revision) (plannedAction, error) {
	conflicts, err := r.engine.Conflicts(ctx, rev, r.options...)
	if err != nil {
		return plannedAction{}, err
	}
	decided, after := r.decideConflicts(m, conflicts)
	edited := rev.Content.Digest() != entry.Upgrade.Digest
	switch {
	case entry.Lifecycle == regraft.Proposed && len(decided) > 0:
		return plannedAction{outcome: Conflicted, reason: "is proposed, so a decision cannot reach it; reject it first", conflicts: conflicts}, nil
	case entry.Lifecycle == regraft.Proposed || len(decided) == 0 && !edited:
		return r.updatedAction(conflicts), nil
	}
	// With nothing decided, this still clears the record of a conflict that a hand edit has settled.
	res, err := r.engine.Settle(ctx, rev, decided, r.options...)
	if err != nil || res.Package.Equal(rev.Content) {
		return r.updatedAction(conflicts), err
	}
	res.Changes = nil // settling is not part of the update by which packages are grouped
	return r.replaceAction(entry, *entry.Upgrade, res, after, edited), nil
}

// decideConflicts returns the sides that the spec chooses for open conflicts, and the conflicts as that leaves them.
func (r *run) decideConflicts(m *member, conflicts []regraft.Conflict) (map[string]regraft.Side, []regraft.Conflict) {
	decided, wanted := map[string]regraft.Side{}, r.decisionsFor(m)
	after := slices.Clone(conflicts)
	for i, conflict := range conflicts {
		if side := cmp.Or(wanted[conflict.ID], regraft.Side(r.Spec.OnConflict)); side == regraft.Local || side == regraft.Upstream {
			decided[conflict.ID], after[i].Kept, after[i].Settled = side, side, true
		}
	}
	return decided, after
}

const awaitsDecision = "awaits a decision on "

// updatedAction is the action of a package that already has the update, with these conflicts.
func (r *run) updatedAction(conflicts []regraft.Conflict) plannedAction {
	action := plannedAction{outcome: Drafted, conflicts: conflicts}
	if !r.capabilities.Drafts {
		action.outcome = Published
	}
	var open []string
	for _, conflict := range conflicts {
		if !conflict.Settled {
			open = append(open, conflict.ID)
		}
	}
	if len(open) > 0 {
		action.outcome, action.reason = Conflicted, awaitsDecision+prose.Abridge(open, 3, ", ")
	}
	return action
}

// replaceAction returns the action that replaces a revision with a result. A revision that someone has edited
// keeps its recorded digest, so that the edit still shows.
func (r *run) replaceAction(entry *update.Entry, record update.UpgradeRecord, res *update.Result, conflicts []regraft.Conflict, edited bool) plannedAction {
	if !edited {
		record.Digest = res.Package.Digest()
	}
	record.Decisions = maps.Clone(record.Decisions)
	for _, conflict := range conflicts {
		if conflict.Settled {
			if record.Decisions == nil {
				record.Decisions = map[string]regraft.Side{}
			}
			record.Decisions[conflict.ID] = conflict.Kept
		}
	}
	action := r.updatedAction(conflicts)
	action.result = res
	action.op = &update.Operation{
		Action: update.Replace, Revision: entry.RevisionInfo, Upgrade: &record,
		Content: res.Package, Tasks: res.Tasks, Unrendered: res.Unrendered, Check: r.checkGuardrails,
	}
	return action
}
