package bulk

import (
	"slices"
	"strings"
)

// Outcome says where one package stands.
type Outcome string

// The outcomes. Later releases may add more.
const (
	// Pending means that the package takes the update cleanly, and nothing is written yet.
	Pending Outcome = "Pending"
	// Conflicted means that a conflict awaits a decision, in the plan or in what was written.
	Conflicted Outcome = "Conflicted"
	// Waiting means that the package's turn has not come.
	Waiting Outcome = "Waiting"
	// Drafted means that the update is in a draft, which awaits approval.
	Drafted Outcome = "Drafted"
	// Held means that a person has to act before the package can go on.
	Held Outcome = "Held"
	// Published means that this upgrade's change is in the package's latest revision.
	Published Outcome = "Published"
	// UpToDate means that the package is on the target without this upgrade.
	UpToDate Outcome = "UpToDate"
	// Managed means that a controller owns the package, so it is previewed and never written.
	Managed Outcome = "Managed"
	// Skipped means that the upgrade, or undoing it, does not apply to the package.
	Skipped Outcome = "Skipped"
	// Failed means that the package could not be updated, and is as it was.
	Failed Outcome = "Failed"
	// Undone means that the upgrade was taken back.
	Undone Outcome = "Undone"
)

// Status is the short form of a report, which fits in a Kubernetes resource.
type Status struct {
	// Counts holds the number of packages with each outcome.
	Counts Counts `json:"counts"`
	// Wave is the first wave that is not yet published.
	Wave string `json:"wave,omitempty"`
	// WaitingFor names the soak or the gate that holds up that wave.
	WaitingFor string `json:"waitingFor,omitempty"`
	// Packages lists the targets. In a large fleet it lists only those that need attention.
	Packages []PackageStatus `json:"packages,omitempty"`
	// Unlisted is the number of targets that are counted but not listed.
	Unlisted int32 `json:"unlisted,omitempty"`
}

// PackageStatus says where one package stands, and why.
type PackageStatus struct {
	// Name is the package's path, after its repository and a slash where the store has several.
	Name string `json:"name"`
	// Status is the package's outcome.
	Status Outcome `json:"status"`
	// Revision names the revision that holds the result, once there is one.
	Revision string `json:"revision,omitempty"`
	// Reason explains the status, and gives the way on where one is needed.
	Reason string `json:"reason,omitempty"`
}

// Counts holds the number of targets, and how many have each outcome.
type Counts struct {
	Total      int32 `json:"total"`
	Pending    int32 `json:"pending"`
	Conflicted int32 `json:"conflicted"`
	Waiting    int32 `json:"waiting"`
	Drafted    int32 `json:"drafted"`
	Held       int32 `json:"held"`
	Published  int32 `json:"published"`
	UpToDate   int32 `json:"upToDate"`
	Managed    int32 `json:"managed"`
	Skipped    int32 `json:"skipped"`
	Failed     int32 `json:"failed"`
	Undone     int32 `json:"undone"`
}

type outcomeCount struct {
	outcome  Outcome
	packages *int32
}

func (c *Counts) byOutcome() []outcomeCount {
	return []outcomeCount{
		{Published, &c.Published}, {Undone, &c.Undone}, {Drafted, &c.Drafted}, {Pending, &c.Pending},
		{Conflicted, &c.Conflicted}, {Held, &c.Held}, {Failed, &c.Failed}, {Waiting, &c.Waiting},
		{UpToDate, &c.UpToDate}, {Managed, &c.Managed}, {Skipped, &c.Skipped},
	}
}

func (c *Counts) add(outcome Outcome, packages int32) {
	for _, count := range c.byOutcome() {
		if count.outcome == outcome {
			*count.packages += packages
		}
	}
}

// maxStatusReason bounds a reason in a [Status], in bytes.
const maxStatusReason = 400

func statusReason(reason string) string {
	reason = oneLine(reason)
	if len(reason) > maxStatusReason {
		return strings.ToValidUTF8(reason[:maxStatusReason-3], "") + "..."
	}
	return reason
}

// Status returns the short form of the report. If there are more than maxListed packages, it lists
// only those that failed, are held or have a conflict, in that order and up to that number.
func (r *Report) Status(maxListed int) Status {
	status := Status{Counts: r.Counts, Wave: r.Wave}
	if r.Wait != nil {
		status.WaitingFor = statusReason(r.Wait.Reason)
	}
	listed := r.Packages
	if len(listed) > maxListed {
		urgency := func(pkg PackageReport) int { return slices.Index([]Outcome{Failed, Held, Conflicted}, pkg.Status) }
		listed = slices.DeleteFunc(slices.Clone(listed), func(pkg PackageReport) bool { return urgency(pkg) < 0 })
		slices.SortStableFunc(listed, func(a, b PackageReport) int { return urgency(a) - urgency(b) })
		listed = listed[:max(0, min(len(listed), maxListed))]
	}
	for _, pkg := range listed {
		pkg.Reason = statusReason(pkg.Reason)
		status.Packages = append(status.Packages, pkg.PackageStatus)
	}
	status.Unlisted = int32(len(r.Packages) - len(listed))
	return status
}
