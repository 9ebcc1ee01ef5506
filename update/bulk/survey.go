package bulk

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/batch"
	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/update"
)

// newRun lists the store, and finds the upgrade's targets, their states and their waves.
func (f *Fleet) newRun(ctx context.Context, upgrade Upgrade, step Step) (*run, error) {
	r := &run{Fleet: f, step: step, capabilities: f.store.Capabilities(), changes: map[sampleKey]changeSample{}}
	r.parentGoals, r.isParentAt = map[regraft.Lock]*goal{}, map[parentState]bool{}
	var err error
	if r.request, err = newRequest(upgrade, r.capabilities); err != nil {
		return nil, err
	}
	if err := f.checkSoakSupport(r.Spec); err != nil {
		return nil, err
	}
	entries, err := r.listStore(ctx)
	if err != nil {
		return nil, err
	}
	r.severalRepositories = slices.ContainsFunc(entries, func(entry update.Entry) bool { return entry.Repository != entries[0].Repository })
	r.packageNames = packageNames(entries, r.severalRepositories)
	if r.members, err = r.selectTargets(entries); err != nil {
		return nil, err
	}
	r.counts.Total = int32(len(r.members))
	r.setListedStates(ctx, entries, r.members)
	if err := r.markDivergences(ctx); err != nil {
		return nil, err
	}
	for _, m := range r.members {
		if m.verdict.Reason == selector.Missing {
			_ = r.missingError(m) // only the first names get near matches, and threads must not decide which are first
		}
	}
	r.formWaves()
	if err := r.checkVersionNames(entries); err != nil {
		return nil, err
	}
	r.warnOfUnknownNames()
	r.warnOfUnusedSelectors()
	r.warnOfIgnoredVersions(ctx)
	return r, ctx.Err()
}

func (r *run) listStore(ctx context.Context) ([]update.Entry, error) {
	entries, err := r.store.List(ctx)
	if errors.Is(err, update.ErrPartial) {
		r.incomplete, err = err, nil
	}
	if r.capabilities.Branches {
		entries = r.setBranchDraftsAside(entries)
	}
	return entries, err
}

// relist brings the listed state of members up to date.
func (r *run) relist(ctx context.Context, members []*member) error {
	entries, err := r.listStore(ctx)
	if err == nil {
		r.setListedStates(ctx, entries, members)
	}
	return err
}

// setListedStates sets the listed state of members from the store's entries.
func (r *run) setListedStates(ctx context.Context, entries []update.Entry, members []*member) {
	byID := make(map[packageID]*member, len(members))
	for _, m := range members {
		if m.verdict.Reason != selector.NotLatest {
			m.listedState = listedState{verdict: selector.Verdict{Reason: selector.Missing}, goal: r.defaultGoal}
			byID[m.packageID] = m
		}
	}
	for i := range entries {
		if m := byID[idOf(&entries[i].RevisionInfo)]; m != nil {
			m.revisions = append(m.revisions, &entries[i])
		}
	}
	for m, verdict := range verdictsOf(members, noTarget) {
		m.published, m.latest = m.entryOf(verdict.Published), m.entryOf(verdict.Latest)
		for _, entry := range m.revisions {
			// After an undo, a reused draft belongs to its author again.
			if record := r.recordOf(entry); record != nil && isPending(entry) && (!record.Undone || !isReused(record)) {
				m.draft = entry
			}
		}
		if m.branchDrafts = r.branchDrafts[m.packageID]; len(m.branchDrafts) > 0 {
			m.draft = m.branchDrafts[0]
		}
	}
	r.judge(ctx, members)
	if r.step != Undo {
		r.markPendingInputs(ctx, members)
	}
}

// verdictsOf yields the verdict of each member that has a revision.
func verdictsOf(members []*member, resolve func(regraft.Lock) (regraft.Lock, error)) iter.Seq2[*member, selector.Verdict] {
	byID := make(map[packageID]*member, len(members))
	var infos []regraft.RevisionInfo
	for _, m := range members {
		byID[m.packageID] = m
		for _, entry := range m.revisions {
			info := entry.RevisionInfo
			if m.goal.function != nil {
				// A lock does not show which functions a package has, so every package is read.
				info.Lock = regraft.Lock{Commit: "unread"}
			}
			infos = append(infos, info)
		}
	}
	return func(yield func(*member, selector.Verdict) bool) {
		for _, verdict := range selector.Eligibility(infos, everyPackage, resolve) {
			if !yield(byID[idOf(verdict.Latest)], verdict) {
				return
			}
		}
	}
}

// judge sets the goal, the verdict and the target of members whose revisions are listed.
func (r *run) judge(ctx context.Context, members []*member) {
	byGoal, current := map[*goal][]*member{}, batch.Renew(ctx) // a descendant's lock may name a commit of this run
	for _, m := range members {
		if len(m.revisions) > 0 {
			m.goal = r.goalOf(current, m)
			byGoal[m.goal] = append(byGoal[m.goal], m)
		}
	}
	for goal, alike := range byGoal {
		resolve := r.targetResolver(ctx, goal)
		for m, verdict := range verdictsOf(alike, resolve) {
			target := verdict.Target
			m.verdict, m.targetErr = verdict, nil
			if m.draft != nil && !r.capabilities.Branches {
				target, m.targetErr = resolve(cmp.Or(m.draft.Lock, m.publishedInfo().Lock))
			} else if verdict.Reason == selector.TargetMissing || verdict.Reason == selector.TargetUnknown {
				_, m.targetErr = resolve(verdict.Latest.Lock) // the verdict has only the error's text
			}
			target = r.applySelection(ctx, m, target)
			m.targetLock, m.target = target, target.Commit
			if goal.function != nil {
				m.target = goal.function.Image + ":" + goal.function.Version
			}
		}
	}
}

// targetResolver returns the target of a package that has a goal, and is on a given lock. A fleet has few distinct ones.
func (r *run) targetResolver(ctx context.Context, goal *goal) func(regraft.Lock) (regraft.Lock, error) {
	switch {
	case goal.function != nil || goal.isNone() || r.step == Undo:
		return noTarget
	case goal.parent != nil:
		return func(current regraft.Lock) (regraft.Lock, error) { return goal.parent.lockFor(current.Ref), nil }
	}
	type answer struct {
		lock regraft.Lock
		err  error
	}
	answers := map[regraft.Lock]answer{}
	return func(current regraft.Lock) (regraft.Lock, error) {
		known, ok := answers[current]
		if !ok {
			known.lock, known.err = r.engine.Resolve(ctx, goal.refFor(current), current)
			answers[current] = known
		}
		return known.lock, known.err
	}
}

// noTarget is the resolver for verdicts whose target does not matter. No package is on its zero lock.
func noTarget(regraft.Lock) (regraft.Lock, error) { return regraft.Lock{}, nil }

// outcomeFromList returns a package's outcome where the list alone tells it, and no step has work to do.
func (r *run) outcomeFromList(m *member) (plannedAction, bool) {
	for _, entry := range []*update.Entry{m.draft, m.published} {
		if record := r.recordOf(entry); record != nil && record.Version > update.UpgradeRecordVersion {
			return noWrite(Held, "has an upgrade record of version %d; use the newer release of regraft that wrote it", record.Version), true
		}
	}
	reason, detail := m.verdict.Reason, m.verdict.Detail
	switch {
	case reason == selector.Managed:
		return noWrite(Managed, "%s", detail), true
	case reason == selector.DeletionProposed || reason == selector.NotLatest:
		return noWrite(Skipped, "%s", detail), true
	case reason == selector.Missing:
		return plannedAction{err: r.missingError(m)}, true
	case r.step == Undo:
		return plannedAction{}, false
	case m.divergence == update.RemovedFromMain:
		return noWrite(Skipped, removedFromMain), true
	case m.goal.isNone():
		return noWrite(Skipped, "has no intended version; add it to spec.versions, or set spec.targetVersion"), true
	}
	if m.parent != nil {
		if action, stays := r.outcomeFromParent(m); stays {
			return action, true
		}
	}
	switch {
	case m.draft != nil && m.divergence == update.EditedOnMain:
		return noWrite(Held, editedOnMain), true
	case m.draft != nil && !r.capabilities.Branches:
		return plannedAction{err: m.targetErr}, m.targetErr != nil
	case m.inputsErr != nil:
		return plannedAction{err: m.inputsErr}, true
	case m.hasPendingInputs:
		const hold = "has edits to its chart's values or a subpackage's upstream that no update has applied, and also a draft; publish or delete that first"
		return noWrite(Held, hold), len(m.verdict.Pending) > 0
	case r.isPublished(m):
		return noWrite(Published, ""), !r.publishesConflicts()
	case reason == selector.OnTarget && (m.published == nil || m.published.Lock.Commit != m.target):
		return noWrite(Held, "is on the target only in a draft that this upgrade did not write; its author publishes that"), true
	case reason == selector.OnTarget && m.cannotTell != "":
		return noWrite(Skipped, "cannot tell whether a release is newer: %s", m.cannotTell), true
	case reason == selector.OnTarget:
		return noWrite(UpToDate, ""), true
	case reason == selector.NoUpstream:
		return noWrite(Skipped, "%s", detail), true
	case reason == selector.TargetMissing || reason == selector.TargetUnknown:
		return plannedAction{err: m.targetErr}, true
	}
	return noWrite(Held, "%s", detail), !m.verdict.Eligible()
}

// publishesConflicts reports whether a conflict can be open in a published revision: the store
// writes in place, or people merge its branches.
func (r *run) publishesConflicts() bool { return !r.capabilities.Drafts || r.capabilities.Branches }

// isPublished reports whether the latest published revision is this upgrade's, for today's target.
func (r *run) isPublished(m *member) bool {
	record := r.recordOf(m.published)
	return record != nil && !record.Undone && record.Target == m.target && !m.hasPendingInputs &&
		(m.goal.function != nil || m.published.Lock.Commit == m.target)
}
