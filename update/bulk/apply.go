package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// apply decides what a package needs in order to be, or to stay, on the target.
func (r *run) apply(ctx context.Context, m *member) (move, error) {
	switch mv, settled := r.listed(m); {
	case settled:
		return mv, mv.err
	case m.own != nil:
		return r.revisit(ctx, m)
	case mv.outcome == Published:
		rev, err := r.read(ctx, m.published)
		if err != nil {
			return move{}, err
		}
		return r.settle(ctx, m, m.published, rev)
	}
	return r.start(ctx, m, m.latest)
}

// plan is apply without its write.
func (r *run) plan(ctx context.Context, m *member) (move, error) {
	mv, err := r.apply(ctx, m)
	switch {
	case mv.outcome == Managed && m.published != nil:
		return r.planManaged(ctx, m, mv), nil
	case mv.again && r.isPublished(m):
		return stay(Published, ""), err
	case mv.again && m.published != nil:
		mv, err = r.start(ctx, m, m.published)
	}
	if mv.op != nil && mv.outcome != Conflicted {
		mv.outcome = Pending
	}
	mv.op, mv.again = nil, false
	return mv, err
}

// planManaged shows what the update would be, for whoever changes the owner's upstream.
func (r *run) planManaged(ctx context.Context, m *member, managed move) move {
	rev, err := r.read(ctx, m.published)
	if err == nil {
		managed.result, err = r.compute(ctx, rev, r.decisionsFor(m))
	}
	if err != nil {
		return stay(Managed, "%s; its update would fail: %v", managed.reason, err)
	}
	managed.conflicts = managed.result.Conflicts
	return managed
}

func (r *run) preview(ctx context.Context, m *member) (*update.Result, error) {
	mv, err := r.plan(ctx, m)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", m.name, err)
	case m.own == nil && mv.result != nil:
		return mv.result, nil
	case m.own == nil:
		return nil, fmt.Errorf("%s has no change to show: %s", m.name, cmp.Or(mv.reason, "it is on the target already"))
	}
	// What matters of a draft is what publishing it would change.
	res := &update.Result{Conflicts: mv.conflicts, To: m.own.Lock}
	if mv.result != nil {
		res.Package, res.To = mv.result.Package, mv.result.To
	} else if res.Package, err = r.content(ctx, m.own); err != nil {
		return nil, err
	}
	res.From = m.parent().Lock
	res.Before, err = r.content(ctx, m.published)
	return res, err
}

func (r *run) content(ctx context.Context, entry *update.Entry) (*regraft.Package, error) {
	rev, err := r.read(ctx, entry)
	return rev.Content, err
}

func (r *run) engineOptions(decisions map[string]regraft.Side) []update.Option {
	return append(slices.Clip(r.options), update.WithDecisions(decisions))
}

// compute returns a revision as the upgrade leaves it.
func (r *run) compute(ctx context.Context, rev update.Revision, decisions map[string]regraft.Side) (*update.Result, error) {
	function := r.Spec.TargetFunction
	if function == nil {
		return r.engine.Update(ctx, rev, r.ref, r.strategy, r.engineOptions(decisions)...)
	}
	content, err := tasks.SetFunctionVersion(rev.Content, function.Image, function.Version)
	if err != nil || content.Equal(rev.Content) {
		return &update.Result{Before: rev.Content, Package: rev.Content, Tasks: rev.Tasks}, err
	}
	return r.engine.Edit(ctx, rev, content, r.engineOptions(decisions)...)
}

// start updates a package that the upgrade has not written yet, from its published revision or
// from someone's draft.
func (r *run) start(ctx context.Context, m *member, from *update.Entry) (move, error) {
	rev, err := r.read(ctx, from)
	if err != nil {
		return move{}, err
	}
	res, err := r.compute(ctx, rev, r.decisionsFor(m))
	if err != nil {
		return move{}, err
	}
	if res.Package.Equal(rev.Content) {
		return stay(UpToDate, ""), nil
	}
	record := update.UpgradeRecord{
		Version: update.UpgradeRecordVersion, Name: r.Name, Settings: r.settings,
		From: update.UpgradeOrigin{Number: m.number(), Digest: rev.Content.Digest()},
	}
	published := rev.Content
	if isPending(from) {
		if published, err = r.content(ctx, m.published); err != nil {
			return move{}, err
		}
		record.From.Draft = from.Token
		if !r.can.DraftHistory {
			record.From.Edits = editsToKeep(published, rev.Content)
		}
	}
	record.From.Contract = contractOf(cmp.Or(published, rev.Content))
	if hold := contractHold(&record, res.Package); hold != "" && !r.can.Drafts {
		return move{outcome: Held, reason: hold, result: res}, nil
	}

	record.Target = r.targetOf(m, res)
	mv := r.write(from, record, res, slices.Concat(res.Conflicts, res.Earlier), false)
	if r.can.Drafts && !isPending(from) {
		mv.op.Action, mv.op.Parent = update.Create, from.RevisionInfo
		mv.op.Revision = regraft.RevisionInfo{Repository: m.Repository, Package: m.Package, Workspace: workspace(&record)}
	}
	return mv, nil
}

func (r *run) targetOf(m *member, res *update.Result) string {
	if r.Spec.TargetFunction != nil {
		return m.target
	}
	return res.To.Commit
}

// revisit keeps the upgrade's own draft in step with the spec and with the package.
func (r *run) revisit(ctx context.Context, m *member) (move, error) {
	rev, err := r.read(ctx, m.own)
	if err != nil {
		return move{}, err
	}
	record := m.own.Upgrade
	edited, overtaken, retargeted := rev.Content.Digest() != record.Digest, record.From.Number != m.number(), record.Target != m.target
	switch {
	case !record.Undone && !overtaken && !retargeted && !r.overrules(m, record):
	case !edited && !isReused(record):
		// It holds nothing of anyone's, so it is made anew.
		return move{op: &update.Operation{Action: update.Delete, Revision: m.own.RevisionInfo}, again: true}, nil
	case record.Undone:
		return stay(Held, "has a draft from an undo that someone has edited; publish or delete it"), nil
	case overtaken:
		return stay(Held, "%s", overtakenHold(m)), nil
	case retargeted && m.own.Lifecycle == regraft.Proposed:
		return stay(Held, "is proposed for another target; approve or reject that first"), nil
	case retargeted:
		res, err := r.compute(ctx, rev, r.decisionsFor(m))
		if err != nil {
			return move{}, err
		}
		onward := *record
		onward.Target, onward.Settings = r.targetOf(m, res), r.settings
		return r.write(m.own, onward, res, slices.Concat(res.Conflicts, res.Earlier), edited), nil
	default:
		m.warnings = append(m.warnings, "its draft holds someone's edits, so it is not made anew for the spec's changed settings or decisions")
	}
	return r.settle(ctx, m, m.own, rev)
}

// settle carries the spec's decisions into a revision that the upgrade wrote earlier.
func (r *run) settle(ctx context.Context, m *member, entry *update.Entry, rev update.Revision) (move, error) {
	conflicts, err := r.engine.Conflicts(ctx, rev, r.options...)
	if err != nil {
		return move{}, err
	}
	decided, wanted := map[string]regraft.Side{}, r.decisionsFor(m)
	after := slices.Clone(conflicts)
	for i, conflict := range conflicts {
		if side := cmp.Or(wanted[conflict.ID], regraft.Side(r.Spec.OnConflict)); side == regraft.Local || side == regraft.Upstream {
			decided[conflict.ID], after[i].Kept, after[i].Settled = side, side, true
		}
	}
	edited := rev.Content.Digest() != entry.Upgrade.Digest
	switch {
	case entry.Lifecycle == regraft.Proposed && len(decided) > 0:
		return move{outcome: Conflicted, reason: "is proposed, so a decision cannot reach it; reject it first", conflicts: conflicts}, nil
	case entry.Lifecycle == regraft.Proposed || len(decided) == 0 && !edited:
		return r.holding(conflicts), nil
	}
	// With nothing decided, this still clears the record of a conflict that a hand edit has settled.
	res, err := r.engine.Settle(ctx, rev, decided, r.options...)
	if err != nil || res.Package.Equal(rev.Content) {
		return r.holding(conflicts), err
	}
	res.Changes = nil // they are not what sets this package's update apart
	return r.write(entry, *entry.Upgrade, res, after, edited), nil
}

const awaitsDecision = "awaits a decision on "

// holding is the move of a package that holds the update, with these conflicts.
func (r *run) holding(conflicts []regraft.Conflict) move {
	mv := move{outcome: Drafted, conflicts: conflicts}
	if !r.can.Drafts {
		mv.outcome = Published
	}
	var open []string
	for _, conflict := range conflicts {
		if !conflict.Settled {
			open = append(open, conflict.ID)
		}
	}
	if len(open) > 0 {
		mv.outcome, mv.reason = Conflicted, awaitsDecision+abridge(open, 3)
	}
	return mv
}

// write returns the move that puts a result in place of a revision. One that someone has edited
// keeps its recorded digest, so that the edit still shows.
func (r *run) write(entry *update.Entry, record update.UpgradeRecord, res *update.Result, conflicts []regraft.Conflict, edited bool) move {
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
	mv := r.holding(conflicts)
	mv.result = res
	mv.op = &update.Operation{
		Action: update.Replace, Revision: entry.RevisionInfo, Upgrade: &record,
		Content: res.Package, Tasks: res.Tasks, Unrendered: res.Unrendered, Check: r.check,
	}
	return mv
}

func (r *run) check(ctx context.Context, content *regraft.Package) error {
	_, err := r.engine.Check(ctx, content, r.options...)
	return err
}

// guardrailHold returns why guardrails keep content from being published, if they do.
func (r *run) guardrailHold(ctx context.Context, content *regraft.Package) (string, error) {
	err := r.check(ctx, content)
	if violation, ok := errors.AsType[*regraft.ViolationError](err); ok {
		return violation.Error(), nil
	}
	return "", err
}

func overtakenHold(m *member) string {
	return fmt.Sprintf("its draft is no longer based on the latest revision, v%d; "+
		"apply makes it anew, but if it holds someone's edits, save those and delete it first", m.number())
}

func contractOf(content *regraft.Package) string {
	kptfile, err := content.Kptfile()
	if err != nil {
		return ""
	}
	return skew.ContractOf(kptfile)
}

func contractHold(record *update.UpgradeRecord, content *regraft.Package) string {
	if contract := contractOf(content); contract != record.From.Contract {
		return fmt.Sprintf("its contract would change from %s to %s, which its whole group has to do together; use pkgupdate providers apply",
			cmp.Or(record.From.Contract, "none"), cmp.Or(contract, "none"))
	}
	return ""
}
