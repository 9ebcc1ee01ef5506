package update

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// Result is a package as an operation of the [Engine] would leave it, and the report of that operation.
type Result struct {
	// Before is the content that the operation started from, and Package the new one.
	Before, Package *regraft.Package
	// Unrendered is Package before its own pipeline ran, but with the mandated mutators applied: what
	// to send to a server that renders whatever it is given. It is nil if nothing was rendered.
	Unrendered *regraft.Package
	// Tasks is the list that produces Package.
	Tasks []tasks.Task
	// From and To are the package's lock before and after.
	From, To regraft.Lock
	// Strategy names the strategy that ran, if one did.
	Strategy string

	// Changes are the values that differ between Before and Package, each with its cause.
	Changes []regraft.Change
	// Conflicts are those of this operation, open or settled. Earlier are those that were on record
	// before it, and are still open.
	Conflicts, Earlier []regraft.Conflict
	// Edits is how an adopted package departs from the release that it now stands on.
	Edits []regraft.Change
	// Similarity is the share of an adopted package that is no edit, from 0 to 1.
	Similarity float64
	// CannotTell, unless empty, says why no release could be compared with the package, which therefore stays.
	CannotTell string
	// Findings are what functions, guardrails and checks had to say.
	Findings []regraft.Finding
	Warnings []string
	// Checked says that a [Checker] has compared the two packages.
	Checked bool
}

// Outcome sums up a [Result].
type Outcome string

// The outcomes.
const (
	// Unchanged means that there is nothing to write.
	Unchanged Outcome = "unchanged"
	// Updated means that the package changed, and no conflict was left open.
	Updated Outcome = "updated"
	// Conflicted means that the package changed, and a conflict awaits a decision.
	Conflicted Outcome = "conflicted"
)

// Outcome says what the operation came to.
func (r *Result) Outcome() Outcome {
	switch {
	case r.Package.Equal(r.Before):
		return Unchanged
	case len(r.Earlier) > 0 || slices.ContainsFunc(r.Conflicts, isOpen):
		return Conflicted
	}
	return Updated
}

func isOpen(conflict regraft.Conflict) bool { return !conflict.Settled }
