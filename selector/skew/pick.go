package skew

import (
	"cmp"
	"maps"

	"github.com/regraft/regraft/selector"
)

// Pick returns the plan that moves some of a group's providers in one hop. Targets has a version,
// which may be a prerelease, for each provider ID. The group may be left empty if there is only one.
//
// A refusal is a *[Violation] with all who fail the first of these checks: [NotInGroup],
// [UnknownVersion], [Downgrade], [NoPath], [ContractMismatch], [LeftBehind].
func (p Planner) Pick(inventory []Provider, group string, targets map[string]string) (*Plan, error) {
	c, chosen, err := p.findGroup(inventory, group)
	if err != nil {
		return nil, err
	}
	checks := []Reason{NotInGroup, UnknownVersion, Downgrade, NoPath, ContractMismatch, LeftBehind}
	failed := map[Reason]faults{}
	for _, check := range checks {
		failed[check] = faults{}
	}
	var plan *Plan
	var steps []Step
	notInGroup := maps.Clone(targets)
	for _, provider := range chosen.Providers {
		id, from := provider.ID(), c.installed(provider)
		delete(notInGroup, id)
		to, mismatch, remedy := from, LeftBehind, "pick a version for it too"
		if target, picked := targets[id]; picked {
			to, mismatch, remedy = c.timelines[provider.Name].checkPick(id, from, target, failed), ContractMismatch, "pick another version"
		}
		if plan == nil { // the core comes first
			plan = newPlan(chosen, to.Contract)
		}
		if !p.accepts(plan.Contract, to.Contract) {
			failed[mismatch].add(id, "%s is on %s and the core would be on %s; %s, or apply by contract",
				to.Version, cmp.Or(to.Contract, "no declared contract"), cmp.Or(plan.Contract, "none"), remedy)
		}
		if to.Version != from.Version {
			steps = append(steps, Step{Provider: id, From: from.Version, To: to.Version})
		}
	}
	for id := range notInGroup {
		failed[NotInGroup].add(id, "is not in the group %s", chosen.ID)
	}
	for _, check := range checks {
		if violation := failed[check].violation(check); violation != nil {
			return nil, violation
		}
	}
	if len(steps) > 0 {
		plan.Hops = append(plan.Hops, steps)
	}
	plan.Warnings = c.groupWarnings(chosen)
	return plan, nil
}

// checkPick returns the release that a provider ends on, and notes in failed any check that the pick fails.
func (t *timeline) checkPick(id string, from release, target string, failed map[Reason]faults) release {
	version, err := selector.ParseVersion(target)
	if err == nil && version.Compare(from.version) == 0 {
		return from
	}
	at, found := t.search(version)
	if !found {
		failed[UnknownVersion].add(id, "has no release %q", target)
		return from
	}
	switch to := t.releases[at]; {
	case from.version.IsZero():
		failed[UnknownVersion].add(id, "is on %q, which is not a version; put it on a release first", from.Version)
	case version.Compare(from.version) < 0:
		failed[Downgrade].add(id, "would go down from %s to %s", from.Version, to.Version)
	case to.Withdrawn:
		failed[UnknownVersion].add(id, "%s is withdrawn", to.Version)
	case to.Contract == "":
		failed[UnknownVersion].add(id, "%s has no declared contract", to.Version)
	case !t.withinStepLimit(&from, &to):
		failed[NoPath].add(id, "may span %d minor versions at once, and not %s to %s; apply by contract", t.maxMinorStep, from.Version, to.Version)
	case !t.canStep(&from, &to):
		failed[NoPath].add(id, "%s can only be reached from %s, not from %s; apply by contract", to.Version, to.UpgradeFrom, from.Version)
	default:
		return to
	}
	return from
}
