package skew

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Planner checks inventories and plans upgrades. Its methods change neither it nor their arguments.
type Planner struct {
	// Metadata is keyed by provider name.
	Metadata map[string]Metadata
	// Compatible has, for a contract, the others that a core on it accepts.
	// That goes one way, and does not chain.
	Compatible map[string][]string
}

func (p Planner) accepts(core, contract string) bool {
	return contract != "" && (contract == core || slices.Contains(p.Compatible[core], contract))
}

// cluster is an inventory, with what a planner knows about it.
type cluster struct {
	Planner
	groups    []Group
	timelines map[string]*timeline
	// groupsWith has the IDs of the groups that have each provider.
	groupsWith map[string][]string
}

func (p Planner) newCluster(groups []Group) *cluster {
	c := &cluster{Planner: p, groups: groups, timelines: map[string]*timeline{}, groupsWith: map[string][]string{}}
	for _, group := range groups {
		for _, provider := range group.Providers {
			ids := c.groupsWith[provider.Name]
			if len(ids) == 0 {
				c.timelines[provider.Name] = newTimeline(p.Metadata[provider.Name])
			}
			if len(ids) == 0 || ids[len(ids)-1] != group.ID {
				c.groupsWith[provider.Name] = append(ids, group.ID)
			}
		}
	}
	return c
}

func (c *cluster) installed(provider Provider) release {
	return c.timelines[provider.Name].installed(provider)
}

// Check returns every violation in an inventory, present or proposed: those of its structure, and
// then those of each group.
func (p Planner) Check(inventory []Provider) []*Violation {
	groups, misplaced := splitIntoGroups(inventory)
	c := p.newCluster(groups)
	violations := []*Violation{misplaced.violation(BadGroups), findOverlaps(inventory).violation(Overlap)}
	for _, group := range groups {
		undeclared, mismatched := faults{}, faults{}
		core := c.installed(group.Providers[0])
		for _, provider := range group.Providers {
			if contract := c.installed(provider).Contract; contract == "" {
				undeclared.add(provider.ID(), "is on %s, whose contract nothing declares", provider.Version)
			} else if core.Contract != "" && !p.accepts(core.Contract, contract) {
				mismatched.add(provider.ID(), "is on %s, which %s on %s does not accept", contract, group.ID, core.Contract)
			}
		}
		violations = append(violations, c.checkVersions(group), undeclared.violation(UnknownContract), mismatched.violation(ContractMismatch))
	}
	return slices.DeleteFunc(violations, func(v *Violation) bool { return v == nil })
}

func (c *cluster) checkVersions(group Group) *Violation {
	wrong := faults{}
	for _, provider := range group.Providers {
		if c.installed(provider).version.IsZero() {
			wrong.add(provider.ID(), "is on %q, which is not a version; put it on a release first", provider.Version)
		}
	}
	return wrong.violation(UnknownVersion)
}

// Plans returns a plan for each group, and each contract of its core from the installed one on.
// Some may be blocked. The inventory may be mixed, as after an interrupted upgrade.
func (p Planner) Plans(inventory []Provider) ([]*Plan, error) {
	groups, err := Groups(inventory)
	if err != nil {
		return nil, err
	}
	c := p.newCluster(groups)
	var plans []*Plan
	for _, group := range groups {
		core := group.Providers[0]
		contracts := c.timelines[core.Name].contractsFrom(c.installed(core))
		if len(contracts) == 0 {
			contracts = []string{""} // so that the group shows up, as blocked
		}
		for _, contract := range contracts {
			plan, err := c.plan(group, contract)
			if err != nil {
				return nil, err
			}
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// Plan returns the plan that moves a whole group to a contract. The group may be left empty if
// there is only one. A refusal is a *[Violation]; if the plan is blocked, it is returned too.
func (p Planner) Plan(inventory []Provider, group, contract string) (*Plan, error) {
	c, chosen, err := p.findGroup(inventory, group)
	if err != nil {
		return nil, err
	}
	plan, err := c.plan(chosen, contract)
	if err == nil && plan.Blocked != nil {
		return plan, plan.Blocked
	}
	return plan, err
}

func (p Planner) findGroup(inventory []Provider, id string) (*cluster, Group, error) {
	groups, err := Groups(inventory)
	if err != nil {
		return nil, Group{}, err
	}
	var ids []string
	for _, group := range groups {
		if group.ID == id || id == "" && len(groups) == 1 {
			return p.newCluster(groups), group, nil
		}
		ids = append(ids, group.ID)
	}
	detail := fmt.Sprintf("there is no management group %q; name one of [%s]", id, strings.Join(ids, ", "))
	return nil, Group{}, &Violation{Reason: UnknownGroup, Providers: ids, Detail: detail}
}

func (c *cluster) plan(group Group, contract string) (*Plan, error) {
	plan := newPlan(group, contract)
	plan.Warnings = append(c.skippedReleases(group), c.groupWarnings(group)...)
	if plan.Blocked = c.checkVersions(group); plan.Blocked != nil {
		return plan, nil //nolint:nilerr // A blocked plan is an answer.
	}
	tracks, trackOf, blocked := c.buildTracks(group, contract)
	if plan.Blocked = blocked; blocked != nil {
		return plan, nil //nolint:nilerr // A blocked plan is an answer.
	}
	route, err := findRoute(c.accepts, tracks)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", group.ID, err)
	}
	if route == nil {
		plan.Blocked, err = explainNoRoute(c.accepts, tracks)
		return plan, err
	}
	for hop := 1; hop < len(route); hop++ {
		var steps []Step
		for i, provider := range group.Providers {
			track := trackOf[i]
			if from, to := route[hop-1][track], route[hop][track]; from != to {
				stops := tracks[track].stops
				steps = append(steps, Step{Provider: provider.ID(), From: stops[from].Version, To: stops[to].Version})
			}
		}
		plan.Hops = append(plan.Hops, steps)
	}
	return plan, nil
}

// buildTracks finds each provider's target. The core's track is the first, and trackOf has an index
// into tracks for each of the group's providers.
func (c *cluster) buildTracks(group Group, contract string) (tracks []*track, trackOf []int, blocked *Violation) {
	known, withoutRelease := map[Provider]int{}, faults{}
	for _, provider := range group.Providers {
		alike := provider
		alike.Namespace, alike.Watches = "", ""
		fits := func(r release) bool {
			return c.accepts(contract, r.Contract) && (provider.Type != Core || r.Contract == contract)
		}
		at, ok := known[alike]
		if !ok {
			at, known[alike] = len(tracks), len(tracks)
			tracks = append(tracks, newTrack(c.timelines[provider.Name], c.installed(provider), fits))
		}
		tracks[at].ids, trackOf = append(tracks[at].ids, provider.ID()), append(trackOf, at)
		if target := tracks[at].target(); !fits(target) {
			withoutRelease.add(provider.ID(), "has no release for %s above %s, which is on %s",
				cmp.Or(contract, "any contract"), target.Version, cmp.Or(target.Contract, "no declared contract"))
		}
	}
	return tracks, trackOf, withoutRelease.violation(NoRelease)
}

// skippedReleases warns of releases that are newer than some instance, and have no contract.
func (c *cluster) skippedReleases(group Group) []Warning {
	newer := map[string][]release{}
	var names []string
	for _, provider := range group.Providers {
		if releases := c.timelines[provider.Name].newerThan(c.installed(provider).version); len(releases) > len(newer[provider.Name]) {
			newer[provider.Name], names = releases, append(names, provider.Name)
		}
	}
	slices.Sort(names)
	var warnings []Warning
	for _, name := range slices.Compact(names) {
		for _, r := range newer[name] {
			if r.Contract == "" {
				detail := fmt.Sprintf("%s %s is skipped, since nothing declares its contract", name, r.Version)
				warnings = append(warnings, Warning{Reason: NoSeries, Name: name, Version: r.Version, Detail: detail})
			}
		}
	}
	return warnings
}

func (c *cluster) groupWarnings(group Group) []Warning {
	var warnings []Warning
	if overlap := findOverlaps(group.Providers).violation(Overlap); overlap != nil {
		warnings = append(warnings, Warning{Reason: Overlap, Detail: overlap.Detail})
	}
	warned := map[string]bool{}
	for _, provider := range group.Providers {
		if c.installed(provider).Contract == "" {
			detail := fmt.Sprintf("%s is on %s, whose contract nothing declares", provider.ID(), provider.Version)
			warnings = append(warnings, Warning{Reason: UnknownContract, Name: provider.Name, Version: provider.Version, Detail: detail})
		}
		if ids := c.groupsWith[provider.Name]; len(ids) > 1 && !warned[provider.Name] {
			others := ids[slices.IndexFunc(ids, func(id string) bool { return id != group.ID })]
			if len(ids) > 2 {
				others += fmt.Sprintf(" and %d more", len(ids)-2)
			}
			detail := fmt.Sprintf("the CRDs and webhooks of %s are shared with the group %s; keep them at the highest version in use", provider.Name, others)
			warnings, warned[provider.Name] = append(warnings, Warning{Reason: SharedCRDs, Name: provider.Name, Detail: detail}), true
		}
	}
	return warnings
}
