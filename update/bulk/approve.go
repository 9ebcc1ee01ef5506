package bulk

import (
	"context"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
	"github.com/regraft/regraft/update"
)

// approve decides whether a package's draft is published.
func (r *run) approve(ctx context.Context, m *member) (move, error) {
	switch mv, settled := r.listed(m); {
	case settled:
		return mv, mv.err
	case m.own == nil:
		return r.undrafted(ctx, m)
	case m.own.Upgrade.Undone:
		return stay(Held, "is in the midst of an undo; undo or apply again"), nil
	case m.own.Upgrade.From.Number != m.number():
		return stay(Held, "%s", overtakenHold(m)), nil
	case m.own.Upgrade.Target != m.target:
		return stay(Held, "its draft is for another target; apply first"), nil
	}
	rev, err := r.read(ctx, m.own)
	if err != nil {
		return move{}, err
	}
	conflicts, err := r.engine.Conflicts(ctx, rev, r.options...)
	if err != nil || len(conflicts) > 0 {
		mv := r.holding(conflicts)
		if decided := r.decisionsFor(m); slices.ContainsFunc(conflicts, func(c regraft.Conflict) bool { return decided[c.ID] != "" }) {
			mv.reason = "a decision has not reached its draft; apply first"
		}
		return mv, err
	}
	if hold, err := r.hold(ctx, m, rev); hold != "" || err != nil {
		return stay(Held, "%s", hold), err
	}
	return publish(m, Published), nil
}

// undrafted reads the package for a function upgrade, since no list shows whether it needs one.
func (r *run) undrafted(ctx context.Context, m *member) (move, error) {
	if function := r.Spec.TargetFunction; function != nil {
		content, err := r.content(ctx, m.latest)
		if err != nil {
			return move{}, err
		}
		if moved, err := tasks.SetFunctionVersion(content, function.Image, function.Version); err == nil && moved.Equal(content) {
			return stay(UpToDate, ""), nil
		}
	}
	return stay(Waiting, "has no draft of this upgrade; apply makes one, or says why it cannot"), nil
}

func publish(m *member, outcome Outcome) move {
	return move{outcome: outcome, op: &update.Operation{
		Action: update.Move, Revision: m.own.RevisionInfo, Lifecycle: regraft.Published, Parent: m.parent(),
	}}
}

// hold returns why a draft without open conflicts is not to be published, if it is not.
func (r *run) hold(ctx context.Context, m *member, draft update.Revision) (string, error) {
	record := m.own.Upgrade
	edited := draft.Content.Digest() != record.Digest
	if !edited && !isReused(record) && r.overrules(m, record) {
		return "its draft was made with other settings or decisions; apply first", nil
	}
	if hold := contractHold(record, draft.Content); hold != "" {
		return hold, nil
	}
	if (edited || isReused(record)) && !slices.ContainsFunc(r.Spec.PublishEditsOf, m.isNamed) {
		const wayOn = "; review them, and name the package in spec.publishEditsOf"
		published, err := r.read(ctx, m.published)
		if err != nil {
			return "", err
		}
		if published.Content.Digest() != record.From.Digest {
			return "its draft held unpublished edits before the upgrade" + wayOn, nil
		}
		if place, err := r.foreignEdit(ctx, record, published, draft); place != "" || err != nil {
			return "its draft holds someone's unpublished edits, as at " + place + wayOn, err
		}
	}
	kptfile, err := draft.Content.Kptfile()
	if err != nil {
		return "", err
	}
	for _, gate := range kptfile.ReadinessGates {
		at := slices.IndexFunc(kptfile.Conditions, func(c regraft.Condition) bool { return c.Type == gate })
		if at < 0 || kptfile.Conditions[at].Status != "True" {
			hold := fmt.Sprintf(`the readiness gate %s needs a condition with the status "True"`, gate)
			if at >= 0 && kptfile.Conditions[at].Message != "" {
				hold += ": " + kptfile.Conditions[at].Message
			}
			return hold, nil
		}
	}
	return r.guardrailHold(ctx, draft.Content)
}
