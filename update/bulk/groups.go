package bulk

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
)

func (r *run) groupByVersion() []VersionGroup {
	groups := map[[2]regraft.Lock]*VersionGroup{}
	for _, m := range r.members {
		from, to := m.from, m.to
		if from == to && m.outcome != Skipped && m.outcome != Undone {
			from, to = m.publishedInfo().Lock, m.targetLock
			if origin := r.firstOrigin(m); origin != nil && r.isPublished(m) {
				from = origin.Lock
			}
		}
		if !from.IsZero() && !to.IsZero() {
			from.Repo, to.Repo = redact.URL(from.Repo), redact.URL(to.Repo)
			from.Directory, to.Directory = from.Dir(), to.Dir()
			group := groupAt(groups, [2]regraft.Lock{from, to}, VersionGroup{From: from, To: to})
			group.Packages = append(group.Packages, m.name)
		}
	}
	return largestFirst(groups, func(g VersionGroup) ([]string, string) { return g.Packages, "" })
}

func (r *run) groupByLevel() (levels []Group) {
	if !r.Spec.TargetPackages.Descendants {
		return nil
	}
	for i, level := range byLevel(r.members) {
		levels = append(levels, Group{Name: strconv.Itoa(i + 1), Packages: mapped(level, func(m *member) string { return m.name })})
	}
	return levels
}

// groupByBranch returns the branches in order of name.
func (r *run) groupByBranch() (branches []Group) {
	if !r.capabilities.Branches {
		return nil
	}
	packages := map[string][]string{}
	for _, m := range r.members {
		if entry := r.resultEntry(m); entry != nil && isPending(entry) {
			packages[entry.Self.Version] = append(packages[entry.Self.Version], m.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		branches = append(branches, Group{Name: name, Packages: packages[name]})
	}
	return branches
}

// groupByChanges groups the packages that have an open conflict, or those that have none.
func (r *run) groupByChanges(conflicted bool) []ChangeGroup {
	groups, first := map[changeKey]*ChangeGroup{}, map[changeKey]*member{}
	for _, m := range r.members {
		if m.changes == (changeKey{}) || slices.ContainsFunc(m.conflicts, isOpen) != conflicted {
			continue
		}
		if groups[m.changes] == nil {
			sample := r.changes[sampleKey{m.changes, conflicted}]
			groups[m.changes], first[m.changes] = &ChangeGroup{Changes: append([]regraft.Change{}, sample.changes...)}, m
		}
		group := groups[m.changes]
		group.Packages = append(group.Packages, m.name)
		group.ResultsDiffer = group.ResultsDiffer || m.resultsKey != first[m.changes].resultsKey
	}
	return largestFirst(groups, func(g ChangeGroup) ([]string, string) { return g.Packages, "" })
}

func isOpen(conflict regraft.Conflict) bool { return !conflict.Settled }

func (r *run) groupByConflict() []ConflictGroup {
	type conflictKey struct {
		id      string
		kept    regraft.Side
		settled bool
	}
	groups, locals := map[conflictKey]*ConflictGroup{}, map[conflictKey]map[regraft.Value]*LocalValueGroup{}
	for _, m := range r.members {
		for _, conflict := range m.conflicts {
			key := conflictKey{conflict.ID, conflict.Kept, conflict.Settled}
			if groups[key] == nil {
				groups[key], locals[key] = &ConflictGroup{Conflict: conflict}, map[regraft.Value]*LocalValueGroup{}
			}
			local := groupAt(locals[key], conflict.Local, LocalValueGroup{Local: conflict.Local})
			// A package can have one conflict in several places.
			groups[key].Packages, local.Packages = appendOnce(groups[key].Packages, m.name), appendOnce(local.Packages, m.name)
		}
	}
	for key, group := range groups {
		group.Locals = largestFirst(locals[key], func(g LocalValueGroup) ([]string, string) { return g.Packages, g.Local.Text })
	}
	return largestFirst(groups, func(g ConflictGroup) ([]string, string) { return g.Packages, g.ID })
}

func appendOnce(names []string, name string) []string {
	if len(names) > 0 && names[len(names)-1] == name {
		return names
	}
	return append(names, name)
}

func (r *run) groupByReason() []ReasonGroup {
	groups := map[[2]string]*ReasonGroup{}
	for _, m := range r.members {
		// The groups of conflicts say all there is to say about a package that awaits a decision.
		if m.reason != "" && !strings.HasPrefix(m.reason, awaitsDecision) {
			group := groupAt(groups, [2]string{string(m.outcome), causeKey(m)}, ReasonGroup{Status: m.outcome, Reason: m.reason, Err: m.err})
			group.Packages = append(group.Packages, m.name)
		}
	}
	return largestFirst(groups, func(g ReasonGroup) ([]string, string) { return g.Packages, "" })
}

func groupAt[K comparable, G any](groups map[K]*G, key K, first G) *G {
	if groups[key] == nil {
		groups[key] = new(first)
	}
	return groups[key]
}

// largestFirst never returns nil, so that JSON has a list. A group's order comes from its packages,
// and then from its tie-breaker.
func largestFirst[K comparable, G any](groups map[K]*G, order func(G) (packages []string, tieBreaker string)) []G {
	sorted := make([]G, 0, len(groups))
	for group := range maps.Values(groups) {
		sorted = append(sorted, *group)
	}
	slices.SortFunc(sorted, func(a, b G) int {
		packagesA, tieA := order(a)
		packagesB, tieB := order(b)
		return cmp.Or(len(packagesB)-len(packagesA), cmp.Compare(packagesA[0], packagesB[0]), cmp.Compare(tieA, tieB))
	})
	return sorted
}
