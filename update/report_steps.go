package update

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
)

// includeChangesOf makes the result of an operation's second step start where its first step did. The changes
// are one diff from there to the end, and each has the cause that the last step to make it gave.
func (r *Result) includeChangesOf(first *Result) {
	secondChanges, isSecondIdle := r.Changes, r.Package.Equal(r.Before)
	r.Before, r.From = first.Before, first.From
	if isSecondIdle {
		r.Changes = first.Changes
		return
	}
	before := model.Read(first.Before)
	between := model.Read(first.Package, before)
	after := model.Read(r.Package, between)
	fromBefore, fromAfter := diff.PairUpdated(before, between), diff.PairUpdated(after, between)
	options := allValues
	options.Pairing = diff.Chain(fromBefore, fromAfter)
	comparison := diff.Compare(before, after, options)
	inBetween := comparison.InPaired(between, fromBefore, fromAfter)

	ofFirst, ofSecond := indexChanges(first.Changes), indexChanges(secondChanges)
	r.Changes = comparison.Changes(func(f *diff.Field, change *regraft.Change) {
		// A step may have brought a whole resource, in which the other step then changed a field.
		inFirst, inSecond := ofFirst.around(inBetween.Location(f)), ofSecond.around(change.Location)
		if inSecond != nil && (inFirst == nil || inSecond.Path.Contains(change.Path)) {
			explainBy(change, inSecond)
		} else if inFirst != nil {
			explainBy(change, inFirst)
		}
	})
	both := slices.Concat(secondChanges, first.Changes)
	causes := map[string]regraft.Cause{}
	for _, change := range slices.Backward(both) {
		causes[change.File] = change.Cause
	}
	for i, change := range r.Changes {
		if change.Cause == "" {
			r.Changes[i].Cause = cmp.Or(causes[change.File], regraft.CauseUpstream)
		}
	}
	r.addMoves(slices.DeleteFunc(both, func(c regraft.Change) bool { return !isMove(c) }))
}

// explainBy gives a change what one step's report says of the same field, or of one that holds it or lies in it.
func explainBy(change, ofStep *regraft.Change) {
	change.Cause, change.Step, change.Input = ofStep.Cause, ofStep.Step, ofStep.Input
	if ofStep.Path == change.Path {
		change.Base, change.Upstream = ofStep.Base, ofStep.Upstream
	}
}

// stepChanges holds the changes of values, by their file and resource.
type stepChanges struct {
	diff.LocationIndex[regraft.Change]
}

func indexChanges(changes []regraft.Change) stepChanges {
	ofValues := slices.DeleteFunc(slices.Clone(changes), isMove)
	return stepChanges{diff.IndexLocations(ofValues, func(c regraft.Change) regraft.Location { return c.Location })}
}

// around returns the change of a field, or of one that holds it or lies in it, or else nil.
func (c stepChanges) around(at regraft.Location) *regraft.Change {
	if found := c.Overlapping(at); len(found) > 0 {
		return &found[0]
	}
	return nil
}
