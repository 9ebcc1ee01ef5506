package unrender

import (
	"cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
)

// editedInputs compares the configuration of the unrendered package with that of its base.
func (r *Result) editedInputs() *diff.Comparison {
	if r.inputEdits == nil {
		if r.functions.Renderer == nil {
			r.configuration = configurationOf(r.Local) // which [None] has put off
		}
		options := diff.Rendered()
		options.Skip = func(name string) bool {
			file, _ := r.Unrendered.Content.File(name)
			return !r.configuration.mayBeIn(name, file)
		}
		r.inputEdits = diff.Compare(r.Unrendered, r.Base, options)
	}
	return r.inputEdits
}

// RemovesInput reports whether a conflict is upstream's removal of an input that the user set. Such a
// conflict is to be left open for [Result.Render], which knows whether the input was renamed and what it fed.
func (r *Result) RemovesInput(conflict regraft.Conflict) bool { return r.removedInput(conflict) != nil }

func (r *Result) removedInput(conflict regraft.Conflict) *diff.Field {
	if conflict.Kind != regraft.DeletedUpstream || !r.HasMutators() {
		return nil
	}
	for f := range r.editedInputs().All() {
		isSetting := f.Parent != nil && (f.Parent.Path() == "data" || f.Parent.Key() == "configMap")
		holder := cmp.Or(f.After.Resource, f.Before.Resource)
		if isSetting && r.configuration.isInput(f) && holder.SubjectAfter(r.Moves, f.Path()) == conflict.Subject {
			return f
		}
	}
	return nil
}

// withoutRemovedInputs takes out the inputs whose removal was decided for upstream.
func (run *rerun) withoutRemovedInputs(merged *model.Package) (*regraft.Package, error) {
	absent := map[*diff.Field]diff.Slot{}
	for _, f := range run.removed {
		absent[f] = diff.Slot{}
	}
	if len(absent) == 0 {
		return merged.Content, nil
	}
	return run.editedInputs().InPaired(merged, diff.PairUpdated(run.Unrendered, merged), nil).Write(absent)
}
