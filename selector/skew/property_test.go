package skew_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/regraft/regraft/selector"
	"github.com/regraft/regraft/selector/skew"
)

// world is a small group in which release i of each provider is v1.i.0. It answers by brute force.
type world struct {
	providers  []modelProvider // the core is first
	compatible map[string][]string
}

type modelProvider struct {
	releases []modelRelease
	maxStep  int
}

type modelRelease struct {
	contract  string
	withdrawn bool
	// It can be reached from the releases from low to high.
	low, high int
}

type position [4]int

func randomWorld(random *rand.Rand) world {
	contracts := []string{"a", "b", "c", "d"}
	w := world{compatible: map[string][]string{}}
	for i := 1; i < len(contracts); i++ {
		if random.IntN(3) == 0 {
			w.compatible[contracts[i]] = []string{contracts[random.IntN(i)]}
		}
	}
	for range 2 + random.IntN(3) {
		provider, level := modelProvider{maxStep: random.IntN(4)}, random.IntN(8)/7
		for i := range 3 + random.IntN(5) {
			release := modelRelease{contract: contracts[level], withdrawn: random.IntN(10) == 0, high: i}
			if i > 0 && random.IntN(3) == 0 {
				release.low = random.IntN(i)
				release.high = release.low + random.IntN(3)
			}
			provider.releases = append(provider.releases, release)
			level = min(max(level+[]int{0, 0, 0, 0, 1, 1, 1, 2, -1}[random.IntN(9)], 0), len(contracts)-1)
		}
		w.providers = append(w.providers, provider)
	}
	return w
}

func modelVersion(i int) string { return fmt.Sprintf("v1.%d.0", i) }

func (w world) inventory(at position) []skew.Provider {
	var inventory []skew.Provider
	for i := range w.providers {
		inventory = append(inventory, skew.Provider{Namespace: "ns", Name: fmt.Sprint(i), Type: skew.Addon, Version: modelVersion(at[i])})
	}
	inventory[0].Type = skew.Core
	return inventory
}

func (w world) planner(t *testing.T) skew.Planner {
	planner := skew.Planner{Metadata: map[string]skew.Metadata{}, Compatible: w.compatible}
	for name, provider := range w.providers {
		metadata := skew.Metadata{MaxMinorStep: uint64(provider.maxStep)}
		for i, release := range provider.releases {
			from, err := selector.ParseConstraint(modelVersion(release.low) + " - " + modelVersion(release.high))
			if err != nil {
				t.Fatal(err)
			}
			metadata.Series = append(metadata.Series, skew.Series{Major: 1, Minor: uint64(i), Contract: release.contract})
			metadata.Releases = append(metadata.Releases, skew.Release{Release: selector.Release{Version: modelVersion(i), Withdrawn: release.withdrawn, UpgradeFrom: from}})
		}
		planner.Metadata[fmt.Sprint(name)] = metadata
	}
	return planner
}

func (w world) accepts(core, contract string) bool {
	return core == contract || slices.Contains(w.compatible[core], contract)
}

func (w world) targets(contract string) (targets position, exist bool) {
	for i, provider := range w.providers {
		targets[i] = -1
		for at, release := range provider.releases {
			if (at == 0 || !release.withdrawn) && w.accepts(contract, release.contract) && (i > 0 || release.contract == contract) {
				targets[i] = at
			}
		}
	}
	return targets, !slices.Contains(targets[:], -1)
}

// hops returns every position that one hop can end in, from the most preferred to the least.
func (w world) hops(from, targets position) []position {
	ends := []position{from}
	for i, provider := range w.providers {
		var longer []position
		for _, end := range ends {
			for end[i] = targets[i]; end[i] >= from[i]; end[i]-- {
				release := provider.releases[end[i]]
				mayStep := !release.withdrawn && release.low <= from[i] && from[i] <= release.high &&
					(provider.maxStep == 0 || end[i]-from[i] <= provider.maxStep)
				if (end[i] == from[i] || mayStep) && w.accepts(w.providers[0].releases[end[0]].contract, release.contract) {
					longer = append(longer, end)
				}
			}
		}
		ends = longer
	}
	return slices.DeleteFunc(ends, func(end position) bool { return end == from })
}

// search tries every hop, and returns the most preferred route.
func (w world) search(from, targets position, deadEnds map[position]bool) (route []position, found bool) {
	if from == targets || deadEnds[from] {
		return nil, from == targets
	}
	for _, end := range w.hops(from, targets) {
		if rest, found := w.search(end, targets, deadEnds); found {
			return append([]position{end}, rest...), true
		}
	}
	deadEnds[from] = true
	return nil, false
}

func TestPlansAgreeWithExhaustiveSearch(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(4000) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 0)))
		planner := w.planner(t)
		plans, err := planner.Plans(w.inventory(position{}))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, plan := range plans {
			targets, exist := w.targets(plan.Contract)
			var want []position
			deadEnds, found := map[position]bool{}, false
			if exist {
				want, found = w.search(position{}, targets, deadEnds)
			}
			if plan.Blocked != nil {
				seen[string(plan.Blocked.Reason)]++
				if found || exist != (plan.Blocked.Reason == skew.NoPath) {
					t.Fatalf("seed %d, contract %s: %v, but the search finds %v", seed, plan.Contract, plan.Blocked, want)
				}
				continue
			}
			if got := w.walk(t, planner, plan); !found || !slices.Equal(got, want) {
				t.Fatalf("seed %d, contract %s: route %v, want %v (found: %t)", seed, plan.Contract, got, want, found)
			}
			seen["several hops"] += min(len(want)/2, 1)
			seen["dead end avoided"] += min(len(deadEnds), 1)
		}
	}
	for _, kind := range []string{"no-path", "no-release", "several hops", "dead end avoided"} {
		if seen[kind] < 50 {
			t.Errorf("the generator is too tame: %q came up %d times", kind, seen[kind])
		}
	}
}

// walk returns the position after each hop, and checks it. It also stops after every step, as an
// interrupted run would.
func (w world) walk(t *testing.T, planner skew.Planner, plan *skew.Plan) (route []position) {
	var at position
	left := slices.Concat(plan.Hops...)
	for _, hop := range plan.Hops {
		for _, step := range hop {
			var provider, minor int
			if _, err := fmt.Sscanf(step.Provider+" "+step.To, "ns/%d v1.%d.0", &provider, &minor); err != nil {
				t.Fatal(err)
			}
			at[provider], left = minor, left[1:]
			if got, err := plan.Remaining(w.inventory(at)); err != nil || !slices.Equal(got, left) {
				t.Fatalf("after %v, %v remain (%v), want %v", step, got, err, left)
			}
			if _, err := planner.Plan(w.inventory(at), "", plan.Contract); err != nil {
				t.Fatalf("after %v of %v there is no new plan: %v", step, plan.Hops, err)
			}
		}
		if violations := planner.Check(w.inventory(at)); len(violations) > 0 {
			t.Fatalf("after the hop %v: %v", hop, violations)
		}
		route = append(route, at)
	}
	return route
}
