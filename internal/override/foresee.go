package override

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
)

// Trial is an update of the package that was computed and not written.
type Trial struct {
	// Target is the new upstream, and Result the updated package, in which the Conflicts are located.
	Target, Result *regraft.Package
	Conflicts      []regraft.Conflict
	// Kept and Taken are the update before its render, with all conflicts decided for local and for upstream.
	Kept, Taken *regraft.Package
}

// Forecast says what an update would make of each override.
type Forecast struct {
	set       *Set
	conflicts conflictIndex
	// The views are of the set's comparison.
	target, result, kept, taken *diff.View
	// fileChanges are upstream's changes outside resources.
	fileChanges map[fileChange]bool
}

type fileChange struct {
	kind                regraft.ChangeKind
	file, before, after string
}

// Foresee relates an update to the overrides.
func (s *Set) Foresee(trial Trial) *Forecast {
	view := func(content *regraft.Package) *diff.View {
		pkg := s.cache.Read(content)
		return s.comparison.InPaired(pkg, diff.PairUpdated(s.input, pkg), diff.PairUpdated(s.unrendered.Base, pkg))
	}
	f := &Forecast{set: s, conflicts: s.indexConflicts(trial.Conflicts), target: view(trial.Target), kept: view(trial.Kept), taken: view(trial.Taken)}
	result := s.cache.Read(trial.Result)
	f.result = s.comparison.InPaired(result, diff.Chain(s.toInput, diff.PairUpdated(s.unrendered.Local, result)), nil)
	files := diff.Comparison{Before: s.unrendered.Base, After: f.target.Package}
	for _, o := range s.Overrides {
		if o.field == nil {
			files.Files = append(files.Files, o.File)
		}
	}
	files.Files = slices.Compact(files.Files)
	f.fileChanges = map[fileChange]bool{}
	for _, c := range files.FileChanges() {
		f.fileChanges[fileChange{c.Kind, c.File, c.Base.Text, c.Result.Text}] = true
	}
	return f
}

// IsRedundant reports whether the target has made the same change.
func (f *Forecast) IsRedundant(o *Override) bool {
	switch {
	case o.isInGenerated || f.WillConflict(o):
		return false
	case o.field == nil:
		return f.fileChanges[fileChange{o.Kind, o.File, o.Base.Text, o.Local.Text}]
	case o.Kind == regraft.Moved:
		return pathOf(f.target.Slot(o.field).Resource) == o.File
	}
	return f.target.Value(o.field).Equal(o.field.Before.Value)
}

// WillConflict reports whether a conflict is at the override, or deciding the conflicts for upstream would change it.
// The second test finds conflicts that stand elsewhere, as when two fields exclude each other.
func (f *Forecast) WillConflict(o *Override) bool {
	switch {
	case f.conflicts.isEmpty():
		return false
	case f.hasConflictAt(o):
		return true
	case o.field == nil || o.isInGenerated || o.field.Reordered:
		return false
	case o.Kind == regraft.Moved:
		return pathOf(f.kept.Slot(o.field).Resource) != pathOf(f.taken.Slot(o.field).Resource)
	}
	return !f.kept.Value(o.field).Equal(f.taken.Value(o.field))
}

func pathOf(resource *model.Resource) string {
	if resource == nil {
		return ""
	}
	return resource.Path
}
