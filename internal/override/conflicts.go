package override

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
)

// conflictIndex holds the conflicts of a trial by all that can tie one to an override.
type conflictIndex struct {
	byResource diff.LocationIndex[*regraft.Conflict]
	bySubject  map[string][]*regraft.Conflict
	// ofFiles holds the conflicts that are outside resources, and hunks the texts of the same.
	ofFiles map[string][]*regraft.Conflict
	hunks   map[editedText]bool
	// renamedKeys holds the texts of the conflicts that are at no override's path.
	renamedKeys map[editedText]bool
	lostInputs  map[string]bool
}

// editedText is what the base and the local package have somewhere in a resource, or in a file.
type editedText struct {
	holder      regraft.Location
	base, local string
}

func hunkOf(file string, base, local regraft.Value) editedText {
	return editedText{regraft.Location{File: file}, base.Text, local.Text}
}

func (s *Set) indexConflicts(conflicts []regraft.Conflict) conflictIndex {
	if len(conflicts) == 0 {
		return conflictIndex{}
	}
	index := conflictIndex{
		bySubject: map[string][]*regraft.Conflict{}, ofFiles: map[string][]*regraft.Conflict{},
		hunks: map[editedText]bool{}, renamedKeys: map[editedText]bool{}, lostInputs: map[string]bool{},
	}
	type fieldOfKind struct {
		kind string
		path regraft.FieldPath
	}
	isOverridden := map[fieldOfKind]bool{}
	for _, o := range s.Overrides {
		isOverridden[fieldOfKind{o.Resource.Kind, o.Path}] = true
	}
	all := make([]*regraft.Conflict, len(conflicts))
	for i := range conflicts {
		c := &conflicts[i]
		all[i], index.bySubject[c.Subject] = c, append(index.bySubject[c.Subject], c)
		if c.Path == "" && c.Resource == (regraft.ResourceID{}) {
			index.ofFiles[c.File], index.hunks[hunkOf(c.File, c.Base, c.Local)] = append(index.ofFiles[c.File], c), true
		}
		if c.Local.Present && !isOverridden[fieldOfKind{c.Resource.Kind, c.Path}] {
			index.renamedKeys[editedText{diff.HolderOf(c.Location), c.Base.Text, c.Local.Text}] = true
		}
		if c.Kind == regraft.InputLost {
			for name := range strings.SplitSeq(c.Input, ", ") {
				index.lostInputs[name] = true
			}
		}
	}
	index.byResource = diff.IndexLocations(all, func(c *regraft.Conflict) regraft.Location { return c.Location })
	return index
}

func (index conflictIndex) isEmpty() bool { return len(index.byResource) == 0 }

// hasConflictAt reports whether a conflict names the place of an override or, for an input, the input.
func (f *Forecast) hasConflictAt(o *Override) bool {
	index := f.conflicts
	if o.field == nil {
		return index.hunks[hunkOf(o.File, o.Base, o.Local)] || slices.ContainsFunc(index.ofFiles[o.File], func(c *regraft.Conflict) bool {
			return o.Kind != regraft.Modified || strings.Contains(c.Base.Text, o.Base.Text) && strings.Contains(c.Local.Text, o.Local.Text)
		})
	}
	if index.lostInputs[o.field.Key()] && f.set.unrendered.IsInput(o.field) {
		return true
	}
	places := f.placesOf(o)
	holdsValues := !o.field.Reordered && o.Kind != regraft.Moved
	for _, at := range places {
		isAt := func(c *regraft.Conflict) bool { return holdsValues || c.Path.Contains(at.Path) }
		if slices.ContainsFunc(index.byResource.Overlapping(at), isAt) ||
			index.renamedKeys[editedText{diff.HolderOf(at), o.Base.Text, o.Local.Text}] {
			return true
		}
	}
	// Upstream may have renamed what holds the field.
	return slices.ContainsFunc(index.bySubject[o.field.Subject()], func(c *regraft.Conflict) bool {
		return !slices.ContainsFunc(places, func(at regraft.Location) bool { return diff.HolderOf(at) == diff.HolderOf(c.Location) })
	})
}

// placesOf returns where the field of an override is after the update. One in an item of a List is also a field of that List.
func (f *Forecast) placesOf(o *Override) []regraft.Location {
	at, resource := o.Location, o.resource
	if !o.isInGenerated {
		at, resource = f.result.Location(o.field), f.result.Slot(o.field).Resource
	}
	if resource == nil || resource.List == nil {
		return []regraft.Location{at}
	}
	return []regraft.Location{at, {File: at.File, Resource: resource.List.Name, Path: resource.DocumentPath(at.Path)}}
}
