package update

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/replay"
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

	Changes []regraft.Change
	// Conflicts are those of this operation, open or settled. Earlier are those that were on record
	// before it, and are still open.
	Conflicts, Earlier []regraft.Conflict
	// Edits is how an adopted package departs from the release that it now stands on.
	Edits []regraft.Change
	// Findings are what functions and guardrails had to say.
	Findings []regraft.Finding
	Warnings []string

	replayed    *replay.Result     // what the strategy replay made, with its list
	renderInput *regraft.Package   // what the functions started from, if they ran
	mandated    []regraft.Function // the mutators that ran besides the package's own, for the pin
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

func sortConflicts(conflicts []regraft.Conflict) {
	slices.SortStableFunc(conflicts, func(a, b regraft.Conflict) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
}

// setPackage replaces the package with an edited one, and keeps the lines of the report true.
func (r *Result) setPackage(edited *regraft.Package) {
	diffs := map[string][]textmerge.Hunk{}
	move := func(at *regraft.Location) {
		hunks, known := diffs[at.File]
		if !known {
			then, _ := r.Package.File(at.File)
			if now, _ := edited.File(at.File); now != then {
				hunks = textmerge.Diff(textmerge.Lines(then.Content), textmerge.Lines(now.Content))
				diffs[at.File] = hunks
			}
		}
		at.Line = textmerge.LineAfter(hunks, at.Line)
	}
	for i := range r.Changes {
		move(&r.Changes[i].Location)
	}
	for i := range r.Conflicts {
		move(&r.Conflicts[i].Location)
	}
	for i := range r.Earlier {
		move(&r.Earlier[i].Location)
	}
	r.Package = edited
}
