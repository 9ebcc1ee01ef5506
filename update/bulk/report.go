package bulk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/update"
)

// Report says where each target of an upgrade stands after a step, and groups those that are alike.
// Groups come largest first, and packages by name. Values of Secrets are masked when it is printed
// or written as JSON.
type Report struct {
	// Upgrade is the upgrade's name.
	Upgrade string `json:"upgrade"`
	Step    Step   `json:"step"`
	Counts  Counts `json:"counts"`
	// Wave is the first wave that is not yet published.
	Wave string `json:"wave,omitempty"`

	// Changes groups the packages that this step updated, or would update, without an open conflict.
	Changes []ChangeGroup `json:"changes"`
	// Conflicts has a group for each conflict and the way in which it stands.
	Conflicts []ConflictGroup `json:"conflicts"`
	// Reasons groups the packages that failed, wait or were left alone.
	Reasons  []ReasonGroup   `json:"reasons"`
	Packages []PackageReport `json:"packages"`

	// Incomplete says what the store could not list. Packages there are not in the report.
	Incomplete string `json:"incomplete,omitempty"`
	// Warnings are about the upgrade as a whole.
	Warnings []string `json:"warnings,omitempty"`
}

// PackageReport is one package's part of a [Report].
type PackageReport struct {
	PackageStatus
	Wave string `json:"wave,omitempty"`
	// Version is the upstream version that the package is published at, or was before this step.
	Version string `json:"version,omitempty"`
	// Ref is the branch or tag of its Revision, in a store that has those.
	Ref string `json:"ref,omitempty"`
	// Conflicts holds the IDs of its open conflicts.
	Conflicts []string `json:"conflicts,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// ChangeGroup is the packages that take the same upstream changes, whatever they call their resources.
type ChangeGroup struct {
	// Changes are as the first package has them. There are none if only the lock moves.
	Changes  []regraft.Change `json:"changes"`
	Packages []string         `json:"packages"`
}

// ConflictGroup is the packages that have the same conflict, which one [Decision] settles.
type ConflictGroup struct {
	// Conflict has the place and the local value of the first package.
	regraft.Conflict
	Packages []string `json:"packages"`
}

// ReasonGroup is the packages that have the same outcome for the same reason.
type ReasonGroup struct {
	Status Outcome `json:"status"`
	// Reason is worded as for the first package.
	Reason string `json:"reason"`
	// Err is the first package's error, for [errors.Is] and [errors.As]. It is nil if no error is
	// behind the reason. Unlike Reason, its text may hold credentials.
	Err      error    `json:"-"`
	Packages []string `json:"packages"`
}

// changeKey is the same for equal sets of changes. The zero key is that of no update at all.
type changeKey [sha256.Size]byte

// changeKeyOf hashes changes without what differs between packages: local values, resource names and files.
func changeKeyOf(changes []regraft.Change) changeKey {
	lines := make([]string, len(changes))
	for i, change := range changes {
		place := cmp.Or(change.Resource.Kind, change.File)
		lines[i] = strings.Join([]string{string(change.Kind), change.Resource.Group, place, string(change.Path), change.Upstream.Text}, "\x00")
	}
	slices.Sort(lines)
	return sha256.Sum256([]byte(strings.Join(lines, "\x01")))
}

// recordOutcome keeps what the report needs of an action, but not the content, so that memory stays flat.
func (r *run) recordOutcome(m *member, action plannedAction) {
	if action.err != nil {
		action = plannedAction{outcome: Failed, reason: action.err.Error(), cause: action.err}
		m.changes, m.conflicts = changeKey{}, nil
	}
	r.counts.add(m.outcome, -1)
	r.counts.add(action.outcome, 1)
	m.outcome, m.reason, m.err = action.outcome, redact.URL(action.reason), action.cause
	if len(action.conflicts) > 0 {
		m.conflicts = action.conflicts
	}
	if action.result == nil {
		return
	}
	m.warnings = append(m.warnings, action.result.Warnings...)
	for _, finding := range action.result.Findings {
		if finding.Severity != regraft.SeverityInfo {
			m.warnings = append(m.warnings, finding.Step+": "+finding.Message)
		}
	}
	if action.result.From != action.result.To || len(action.result.Changes) > 0 {
		m.changes = changeKeyOf(action.result.Changes)
		if sample, known := r.changes[m.changes]; !known || m.name < sample.of {
			r.changes[m.changes] = changeSample{m.name, action.result.Changes}
		}
	}
}

// changeSample is a set of changes as one package has it.
type changeSample struct {
	of      string
	changes []regraft.Change
}

// recordUnreached gives an outcome to the packages that no step reached.
func (r *run) recordUnreached() {
	stopped := "the run stopped before its turn"
	if r.budgetIsSpent() {
		stopped = fmt.Sprintf("more packages failed than the failure budget of %d allows", *r.Spec.FailureBudget)
	}
	for _, w := range r.waves {
		for _, m := range w.members {
			if m.outcome != "" {
				continue
			}
			action, settled := r.outcomeFromList(m)
			if !settled && action.outcome != Published {
				action = noWrite(Waiting, "%s", cmp.Or(w.wait, stopped))
			}
			r.recordOutcome(m, action)
		}
	}
}

func (r *run) report() *Report {
	r.recordUnreached()
	report := &Report{Upgrade: r.Name, Step: r.step, Counts: r.counts, Packages: make([]PackageReport, len(r.members)), Warnings: r.warnings}
	if r.incomplete != nil {
		report.Incomplete = redact.URL(r.incomplete.Error())
	}
	for _, w := range r.waves {
		if r.step != Undo && report.Wave == "" && slices.ContainsFunc(w.members, isUnfinished) {
			report.Wave = w.name
		}
		if len(w.members) == 0 && w.name != "" {
			report.Warnings = append(report.Warnings, fmt.Sprintf("the wave %s has no package, so those after it do not start", w.name))
		}
	}

	type conflictKey struct {
		id      string
		kept    regraft.Side
		settled bool
	}
	changes, conflicts, reasons := map[changeKey]*ChangeGroup{}, map[conflictKey]*ConflictGroup{}, map[[2]string]*ReasonGroup{}
	for i, m := range r.members {
		pkg := r.packageReport(m)
		report.Packages[i] = pkg
		if m.changes != (changeKey{}) && len(pkg.Conflicts) == 0 {
			group := groupAt(changes, m.changes, ChangeGroup{Changes: append([]regraft.Change{}, r.changes[m.changes].changes...)})
			group.Packages = append(group.Packages, m.name)
		}
		for _, conflict := range m.conflicts {
			group := groupAt(conflicts, conflictKey{conflict.ID, conflict.Kept, conflict.Settled}, ConflictGroup{Conflict: conflict})
			if len(group.Packages) == 0 || group.Packages[len(group.Packages)-1] != m.name {
				group.Packages = append(group.Packages, m.name)
			}
		}
		if m.reason != "" && !strings.HasPrefix(m.reason, awaitsDecision) {
			group := groupAt(reasons, [2]string{string(m.outcome), causeKey(m)}, ReasonGroup{Status: m.outcome, Reason: m.reason, Err: m.err})
			group.Packages = append(group.Packages, m.name)
		}
	}
	report.Changes = largestFirst(changes, func(g ChangeGroup) ([]string, string) { return g.Packages, "" })
	report.Conflicts = largestFirst(conflicts, func(g ConflictGroup) ([]string, string) { return g.Packages, g.ID })
	report.Reasons = largestFirst(reasons, func(g ReasonGroup) ([]string, string) { return g.Packages, "" })
	if report.Counts.Conflicted > 0 {
		report.Warnings = append(report.Warnings, r.unusedDecisionWarnings()...)
	}
	return report
}

func (r *run) packageReport(m *member) PackageReport {
	pkg := PackageReport{PackageStatus: PackageStatus{Name: m.name, Status: m.outcome, Reason: m.reason}, Wave: m.wave, Version: m.publishedInfo().Lock.Version}
	entry := cmp.Or(m.written, m.draft)
	if entry == nil && (m.outcome == Published || m.outcome == UpToDate || m.outcome == Undone || r.isPublished(m)) {
		entry = m.published
	}
	if entry != nil && entry.Package != "" {
		pkg.Revision, pkg.Ref = revisionName(&entry.RevisionInfo), entry.Self.Version
	}
	for _, conflict := range m.conflicts {
		if !conflict.Settled {
			pkg.Conflicts = append(pkg.Conflicts, conflict.ID)
		}
	}
	for _, warning := range m.warnings {
		if warning = redact.URL(warning); !slices.Contains(pkg.Warnings, warning) {
			pkg.Warnings = append(pkg.Warnings, warning)
		}
	}
	return pkg
}

// unusedDecisionWarnings warns of decisions whose conflict no package has, as when an id is mistyped.
func (r *run) unusedDecisionWarnings() (warnings []string) {
	seen := map[string]bool{}
	for _, m := range r.members {
		for _, conflict := range m.conflicts {
			seen[conflict.ID] = true
		}
		for _, entry := range m.revisions {
			for id := range cmp.Or(r.recordOf(entry), new(update.UpgradeRecord)).Decisions {
				seen[id] = true
			}
		}
	}
	for _, decision := range r.Spec.Decisions {
		if !seen[decision.ID] {
			warnings = append(warnings, fmt.Sprintf("the decision on %q fits no conflict so far; check its id", decision.ID))
		}
	}
	return warnings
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
