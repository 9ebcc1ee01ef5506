package bulk

import (
	"cmp"
	"fmt"
	"slices"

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
	// Wait is set if a soak or a gate holds up that wave.
	Wait *Wait `json:"wait,omitempty"`

	// Versions groups the packages by the upstream versions that they move from and to.
	Versions []VersionGroup `json:"versions,omitempty"`
	// Function is the target of an upgrade that moves a function.
	Function *FunctionVersion `json:"function,omitempty"`
	// Waves lists the waves in their order, if the upgrade has any.
	Waves []Group `json:"waves,omitempty"`
	// Levels lists the levels of a cascade, which are named "1", "2" and so on from the blueprint's direct downstreams.
	Levels []Group `json:"levels,omitempty"`
	// Branches lists the branches that await a merge, in a store that puts a wave on a branch.
	Branches []Group `json:"branches,omitempty"`

	// Changes groups the packages that this step updated, or would update, without an open conflict.
	Changes []ChangeGroup `json:"changes"`
	// ConflictedChanges does the same for those with an open conflict, which take their other changes too.
	ConflictedChanges []ChangeGroup `json:"conflictedChanges,omitempty"`
	// Conflicts has a group for each conflict and the way in which it stands.
	Conflicts []ConflictGroup `json:"conflicts"`
	// Findings has a group for each thing that the updates of this run would break.
	Findings []FindingGroup `json:"findings,omitempty"`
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
	// Parent is the target that a descendant in a cascade follows.
	Parent string `json:"parent,omitempty"`
	// Version is the upstream version that the package is published at, or was before this step.
	Version string `json:"version,omitempty"`
	// Ref is the branch or tag of its Revision, in a store that has those.
	Ref string `json:"ref,omitempty"`
	// Conflicts holds the IDs of its open conflicts.
	Conflicts []string `json:"conflicts,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Group is the packages of a wave, or those on a branch.
type Group struct {
	Name     string   `json:"name"`
	Packages []string `json:"packages"`
}

// VersionGroup is the packages that move between the same two upstream versions.
type VersionGroup struct {
	From     regraft.Lock `json:"from"`
	To       regraft.Lock `json:"to"`
	Packages []string     `json:"packages"`
}

// ChangeGroup is the packages that take the same changes: for the same causes, and with the same
// values before rendering, whatever they call their resources.
type ChangeGroup struct {
	// Changes are as the first package has them. There are none if only the lock moves.
	Changes []regraft.Change `json:"changes"`
	// ResultsDiffer says that some packages get other values than the first, from rendering or, in an undo, from their own past.
	ResultsDiffer bool     `json:"resultsDiffer,omitempty"`
	Packages      []string `json:"packages"`
}

// ConflictGroup is the packages that have the same conflict, which one [Decision] settles.
type ConflictGroup struct {
	// Conflict has the place and the local value of the first package.
	regraft.Conflict
	Packages []string `json:"packages"`
	// Locals has each distinct local value, since one decision replaces or keeps them all.
	Locals []LocalValueGroup `json:"locals"`
}

// LocalValueGroup is the packages that have the same local value in a conflict.
type LocalValueGroup struct {
	Local    regraft.Value `json:"local"`
	Packages []string      `json:"packages"`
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
		if w.name != "" {
			report.Waves = append(report.Waves, Group{Name: w.name, Packages: mapped(w.members, func(m *member) string { return m.name })})
		}
		if len(w.members) == 0 && w.name != "" {
			report.Warnings = append(report.Warnings, fmt.Sprintf("the wave %s has no package, so those after it do not start", w.name))
		}
	}

	report.Wait, report.Levels = r.wait, r.groupByLevel()
	for i, m := range r.members {
		report.Packages[i] = r.packageReport(m)
	}
	report.Function, report.Versions, report.Branches = r.Spec.TargetFunction, r.groupByVersion(), r.groupByBranch()
	report.Changes, report.ConflictedChanges = r.groupByChanges(false), r.groupByChanges(true)
	report.Conflicts, report.Reasons = r.groupByConflict(), r.groupByReason()
	report.Findings = r.groupByFinding()
	if r.healthCheck != nil && len(r.waves) == 1 && r.step != Undo {
		report.Warnings = append(report.Warnings, "the gate is never asked, since it runs between waves and all packages are in one; see spec.waves")
	}
	report.Warnings = append(report.Warnings, r.unknownFunctionWarnings()...)
	if report.Counts.Conflicted > 0 {
		report.Warnings = append(report.Warnings, r.unusedDecisionWarnings()...)
	}
	return report
}

func (r *run) packageReport(m *member) PackageReport {
	pkg := PackageReport{PackageStatus: PackageStatus{Name: m.name, Status: m.outcome, Reason: m.reason}, Wave: m.wave, Version: m.publishedInfo().Lock.Version}
	if m.parent != nil {
		pkg.Parent = m.parent.name
	}
	if entry := r.resultEntry(m); entry != nil {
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

// resultEntry returns the revision that holds a package's result, or nil.
func (r *run) resultEntry(m *member) *update.Entry {
	entry := cmp.Or(m.written, m.draft)
	if r.capabilities.Branches && m.written != nil && m.written.Package == "" {
		entry = m.draft // the last write deleted a draft, and the list since tells whether another is left
	}
	if entry == nil && (m.outcome == Published || m.outcome == UpToDate || m.outcome == Undone || r.isPublished(m)) {
		entry = m.published
	}
	if entry == nil || entry.Package == "" {
		return nil
	}
	return entry
}

// unusedDecisionWarnings warns of decisions whose conflict no package has, as when an id is mistyped.
func (r *run) unusedDecisionWarnings() (warnings []string) {
	seen := map[string]bool{}
	for _, m := range r.members {
		for _, conflict := range m.conflicts {
			seen[conflict.ID] = true
		}
		for _, entry := range slices.Concat(m.revisions, m.branchDrafts) {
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
