package skew

import (
	"cmp"
	"fmt"
	"slices"
)

const planFormat = 1

// Plan says what moves, to where and in which order. It is data: store it with encoding/json.
type Plan struct {
	// Format is the version of the stored form, which is 1.
	Format int `json:"format"`
	// Group is the core's ID, and Contract the one that it ends on.
	Group    string `json:"group"`
	Contract string `json:"contract"`
	// Providers is the group as the plan found it, in the order of upgrade.
	Providers []Provider `json:"providers"`
	// Hops is empty if the group is up to date, or the plan is blocked. After each hop the group
	// is free of skew.
	Hops     [][]Step   `json:"hops"`
	Blocked  *Violation `json:"blocked,omitempty"`
	Warnings []Warning  `json:"warnings,omitempty"`
}

// Step is the upgrade of one provider, named by its ID.
type Step struct {
	Provider string `json:"provider"`
	From     string `json:"from"`
	To       string `json:"to"`
}

func newPlan(group Group, contract string) *Plan {
	return &Plan{Format: planFormat, Group: group.ID, Contract: contract, Providers: slices.Clone(group.Providers), Hops: [][]Step{}}
}

// Remaining returns the steps that are still to do, in order. The group must be as the plan found
// it, or as some of its first steps left it; otherwise the error is a *[Violation] with the reason
// [Stale]. Other groups may have changed.
func (p *Plan) Remaining(inventory []Provider) ([]Step, error) {
	if p.Format != planFormat {
		return nil, fmt.Errorf("the plan is of format %d, and only %d is known; plan again", p.Format, planFormat)
	}
	if p.Blocked != nil {
		return nil, p.Blocked
	}
	groups, err := Groups(inventory)
	if err != nil {
		return nil, err
	}
	present, expected := map[string]Provider{}, map[string]Provider{}
	if at := slices.IndexFunc(groups, func(group Group) bool { return group.ID == p.Group }); at >= 0 {
		for _, provider := range groups[at].Providers {
			present[provider.ID()] = provider
		}
	}
	for _, provider := range p.Providers {
		expected[provider.ID()] = provider
	}
	steps := slices.Concat(p.Hops...)
	if err := checkChained(p.Providers, steps); err != nil {
		return nil, err
	}
	// Versions only rise, so a step is done if its provider has left where the step begins.
	for len(steps) > 0 && present[steps[0].Provider].Version != steps[0].From {
		moved := expected[steps[0].Provider]
		moved.Version = steps[0].To
		expected[moved.ID()], steps = moved, steps[1:]
	}
	if violation := compareProviders(expected, present).violation(Stale); violation != nil {
		violation.Detail += "; plan again"
		return nil, violation
	}
	return steps, nil
}

// checkChained guards against a stored plan that was edited so that its steps no longer connect.
func checkChained(providers []Provider, steps []Step) error {
	versions := map[string]string{}
	for _, provider := range providers {
		versions[provider.ID()] = provider.Version
	}
	for _, step := range steps {
		if version, known := versions[step.Provider]; !known || version != step.From {
			return fmt.Errorf("the plan moves %s from %s, but has it on %s by then; plan again", step.Provider, step.From, cmp.Or(version, "nothing"))
		}
		versions[step.Provider] = step.To
	}
	return nil
}

func compareProviders(expected, present map[string]Provider) faults {
	wrong := faults{}
	for id, want := range expected {
		switch got, isPresent := present[id]; {
		case !isPresent:
			wrong.add(id, "has left the group")
		case got.Type != want.Type || got.Watches != want.Watches:
			wrong.add(id, "has changed its type, or what it watches")
		case got.Version != want.Version:
			wrong.add(id, "is on %s, where the plan expects %s", got.Version, want.Version)
		}
	}
	for id := range present {
		if _, isExpected := expected[id]; !isExpected {
			wrong.add(id, "has joined the group")
		}
	}
	return wrong
}
