package skew

import (
	"cmp"
	"maps"
	"slices"
)

// Group is a management group: a core, and every provider that watches a namespace which the core watches.
type Group struct {
	// ID is the core's.
	ID string `json:"id"`
	// Providers are in the order of upgrade, so the core is first.
	Providers []Provider `json:"providers"`
}

// Groups divides an inventory into groups, in order of ID. If a provider is listed twice, or does
// not belong to exactly one core, the error is a *[Violation] with the reason [BadGroups].
func Groups(inventory []Provider) ([]Group, error) {
	groups, faults := splitIntoGroups(inventory)
	if violation := faults.violation(BadGroups); violation != nil {
		return nil, violation
	}
	return groups, nil
}

// splitIntoGroups returns the groups that are sound, and what is wrong with the other providers.
func splitIntoGroups(inventory []Provider) ([]Group, faults) {
	inventory = slices.SortedStableFunc(slices.Values(inventory), inUpgradeOrder)
	var cores []string
	coresByWatch := map[string][]string{}
	for _, provider := range inventory {
		if provider.Type == Core {
			cores = append(cores, provider.ID())
			coresByWatch[provider.Watches] = append(coresByWatch[provider.Watches], provider.ID())
		}
	}
	firstTwo := func(ids []string) []string { return ids[:min(len(ids), 2)] }
	byCore, listed, wrong := map[string]Group{}, map[string]bool{}, faults{}
	for _, provider := range inventory {
		overlapping := cores
		if provider.Watches != "" {
			overlapping = slices.Concat(firstTwo(coresByWatch[""]), firstTwo(coresByWatch[provider.Watches]))
		}
		switch id := provider.ID(); {
		case listed[id]:
			wrong.add(id, "is listed twice; give each instance a namespace of its own")
		case len(overlapping) == 0:
			wrong.add(id, "watches no namespace that a core provider watches; add a core, or change what it watches")
		case len(overlapping) > 1:
			wrong.add(id, "would belong to both %s and %s; let it watch the namespace of one", overlapping[0], overlapping[1])
		case provider.Type == Core || byCore[overlapping[0]].ID != "":
			byCore[overlapping[0]] = Group{ID: overlapping[0], Providers: append(byCore[overlapping[0]].Providers, provider)}
		}
		listed[provider.ID()] = true
	}
	return slices.SortedFunc(maps.Values(byCore), func(a, b Group) int { return cmp.Compare(a.ID, b.ID) }), wrong
}

// findOverlaps returns the instances of one provider that would act on the same objects. Cores are left to splitIntoGroups.
func findOverlaps(providers []Provider) faults {
	type scope struct{ name, watches string }
	instances, watchers := map[string]int{}, map[scope]int{}
	for _, provider := range providers {
		instances[provider.Name]++
		watchers[scope{provider.Name, provider.Watches}]++
	}
	wrong := faults{}
	for _, provider := range providers {
		shared := watchers[scope{provider.Name, ""}] > 0 || watchers[scope{provider.Name, provider.Watches}] > 1
		if shared && instances[provider.Name] > 1 && provider.Type != Core {
			wrong.add(provider.ID(), "watches a namespace that another instance of %s watches", provider.Name)
		}
	}
	return wrong
}
