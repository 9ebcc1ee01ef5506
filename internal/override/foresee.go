package override

import (
	"slices"
	"strings"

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
	set   *Set
	trial Trial
	// The views are of the set's comparison.
	target, result, kept, taken *diff.View
	// fileChanges are upstream's changes outside resources.
	fileChanges []regraft.Change
}

// Foresee relates an update to the overrides.
func (s *Set) Foresee(trial Trial) *Forecast {
	view := func(content *regraft.Package) *diff.View {
		pkg := s.cache.Read(content)
		return s.comparison.InPaired(pkg, diff.PairUpdated(s.input, pkg), diff.PairUpdated(s.unrendered.Base, pkg))
	}
	f := &Forecast{set: s, trial: trial, target: view(trial.Target), kept: view(trial.Kept), taken: view(trial.Taken)}
	result := s.cache.Read(trial.Result)
	f.result = s.comparison.InPaired(result, diff.Chain(s.toInput, diff.PairUpdated(s.unrendered.Local, result)), nil)
	files := diff.Comparison{Before: s.unrendered.Base, After: f.target.Package}
	for _, o := range s.Overrides {
		if o.field == nil {
			files.Files = append(files.Files, o.File)
		}
	}
	files.Files = slices.Compact(files.Files)
	f.fileChanges = files.FileChanges()
	return f
}

// IsRedundant reports whether the target has made the same change.
func (f *Forecast) IsRedundant(o *Override) bool {
	switch {
	case o.isInGenerated || f.WillConflict(o):
		return false
	case o.field == nil:
		return slices.ContainsFunc(f.fileChanges, func(c regraft.Change) bool {
			return c.File == o.File && c.Base.Text == o.Base.Text && c.Result.Text == o.Local.Text && c.Kind == o.Kind
		})
	case o.Kind == regraft.Moved:
		return pathOf(f.target.Slot(o.field).Resource) == o.File
	}
	return f.target.Value(o.field).Equal(o.field.Before.Value)
}

// WillConflict reports whether a conflict is at the override, or deciding the conflicts for upstream would change it.
// The second test finds conflicts that stand elsewhere, as when two fields exclude each other.
func (f *Forecast) WillConflict(o *Override) bool {
	if len(f.trial.Conflicts) == 0 {
		return false
	}
	if slices.ContainsFunc(f.trial.Conflicts, func(c regraft.Conflict) bool { return f.IsAt(c, o) }) {
		return true
	}
	switch {
	case o.field == nil || o.isInGenerated || o.field.Reordered:
		return false
	case o.Kind == regraft.Moved:
		return pathOf(f.kept.Slot(o.field).Resource) != pathOf(f.taken.Slot(o.field).Resource)
	}
	return !f.kept.Value(o.field).Equal(f.taken.Value(o.field))
}

// IsAt reports whether a conflict names the place of an override or, for an input, the input.
func (f *Forecast) IsAt(c regraft.Conflict, o *Override) bool {
	if o.field == nil {
		holdsHunk := strings.Contains(c.Base.Text, o.Base.Text) && strings.Contains(c.Local.Text, o.Local.Text)
		isOfFile := c.Path == "" && c.Resource == regraft.ResourceID{}
		return isOfFile && c.File == o.File && (holdsHunk || o.Kind != regraft.Modified)
	}
	if c.Kind == regraft.InputLost && f.set.unrendered.IsInput(o.field) && slices.Contains(strings.Split(c.Input, ", "), o.field.Key()) {
		return true
	}
	at, resource := o.Location, o.resource
	if !o.isInGenerated {
		at, resource = f.result.Location(o.field), f.result.Slot(o.field).Resource
	}
	if resource != nil && resource.List != nil && c.Resource == resource.List.Name {
		at.Resource, at.Path = resource.List.Name, resource.DocumentPath(at.Path)
	}
	if c.File != at.File || c.Resource != at.Resource {
		// Upstream may have renamed what holds the field.
		return c.Subject == o.field.Subject()
	}
	holdsValues := !o.field.Reordered && o.Kind != regraft.Moved
	isRenamedKey := c.Local.Present && c.Local.Text == o.Local.Text && c.Base.Text == o.Base.Text && !f.hasOverrideAt(c.Location)
	return c.Path.Contains(at.Path) || holdsValues && at.Path.Contains(c.Path) || isRenamedKey
}

func (f *Forecast) hasOverrideAt(at regraft.Location) bool {
	return slices.ContainsFunc(f.set.Overrides, func(o *Override) bool { return o.Resource.Kind == at.Resource.Kind && o.Path == at.Path })
}

func pathOf(resource *model.Resource) string {
	if resource == nil {
		return ""
	}
	return resource.Path
}
