package override

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/suggest"
)

// Selection is the part of a package that a user named: a file, a resource or a field.
type Selection struct {
	// Location has the whole name of the resource, if one was named, and its file.
	regraft.Location

	set *Set
	// outline has every place in the selected resources that exist, and leaves the smallest at or below Path.
	outline *diff.Comparison
	leaves  []*diff.Field
	// overrides are those at, below or around Path.
	overrides []*Override
}

// candidate is a resource that a name may stand for. It has no resource if it was deleted.
type candidate struct {
	regraft.Location
	resource *model.Resource
}

// Select finds what at names. A resource needs only its kind, in any case, and its name. With no resource,
// at names all of a file. What is not there is [regraft.ErrNotFound], with the nearest names.
func (s *Set) Select(at regraft.Location) (*Selection, error) {
	found, err := s.findResources(at)
	if err != nil {
		return nil, err
	}
	sel := &Selection{set: s, Location: regraft.Location{File: at.File, Path: at.Path}}
	if at.Resource != (regraft.ResourceID{}) {
		sel.File, sel.Resource = found[0].File, found[0].Resource
	}
	var resources []*model.Resource
	for _, c := range found {
		if c.resource != nil {
			resources = append(resources, c.resource)
		}
	}
	sel.outline = diff.Outline(s.unrendered.Local, resources, diff.Rendered())
	sel.leaves = slices.DeleteFunc(sel.outline.Leaves(), func(f *diff.Field) bool { return !at.Path.Contains(f.Path()) })
	for _, o := range s.Overrides {
		isInResource := o.File == sel.File && (sel.Resource == regraft.ResourceID{} || o.Resource == sel.Resource)
		if isInResource && sel.touches(o) {
			sel.overrides = append(sel.overrides, o)
		}
	}
	if at.Path != "" && len(sel.leaves) == 0 && !slices.ContainsFunc(sel.overrides, sel.isWhyAbsent) {
		return nil, sel.fieldNotFound()
	}
	return sel, nil
}

// touches reports whether an override of a selected resource changed a value at the selected path.
func (sel *Selection) touches(o *Override) bool {
	return sel.Path.Contains(o.Path) || slices.ContainsFunc(o.parts, func(p part) bool {
		return sel.Path.Contains(p.path) || p.path.Contains(sel.Path) && !p.field.Reordered
	})
}

// isWhyAbsent reports whether an override may have removed the selected field.
func (sel *Selection) isWhyAbsent(o *Override) bool {
	return o.Base.Present && (!o.Local.Present || sel.Path.Contains(o.Path))
}

func (sel *Selection) fieldNotFound() error {
	var paths []string
	for f := range sel.outline.All() {
		if f.Parent != nil {
			paths = append(paths, string(f.Path()))
		}
	}
	for _, o := range sel.set.Overrides {
		if o.File == sel.File && o.Resource == sel.Resource && o.Path != "" {
			paths = append(paths, string(o.Path))
		}
	}
	// Someone who names only the last key means a field that ends so.
	endingAlike := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.HasSuffix(path, "."+string(sel.Path)) })
	if len(endingAlike) > 0 {
		paths = endingAlike
	}
	return notFound(sel.Location.String()+": field", string(sel.Path), paths)
}

func notFound(what, name string, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("%s %w", what, regraft.ErrNotFound)
	}
	return fmt.Errorf("%s %w; the nearest are %s", what, regraft.ErrNotFound, redact.URL(prose.OneLine(suggest.Nearest(name, names))))
}

func (s *Set) findResources(at regraft.Location) ([]candidate, error) {
	all, files := s.candidates(at.File)
	switch {
	case at.File != "" && !slices.Contains(files, at.File):
		return nil, notFound("file "+prose.OneLine(at.File), at.File, files)
	case at.Resource == regraft.ResourceID{} && at.File == "":
		return nil, errors.New("name a resource or a file")
	case at.Resource == regraft.ResourceID{}:
		return all, nil
	}
	want := at.Resource
	found := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool {
		id := c.Resource
		return !strings.EqualFold(id.Kind, want.Kind) || id.Name != want.Name ||
			want.Namespace != "" && id.Namespace != want.Namespace || want.Group != "" && id.Group != want.Group
	})
	// An empty namespace or group fits any, unless a resource has none.
	found = prefer(found, func(c candidate) bool { return c.Resource.Namespace == want.Namespace })
	found = prefer(found, func(c candidate) bool { return c.Resource.Group == want.Group })
	var names []string
	switch len(found) {
	case 1:
		return found, nil
	case 0:
		for _, c := range all {
			if id := c.Resource; id.Name != "" {
				names = append(names, spell(id, want.Namespace != ""))
			}
		}
		return nil, notFound("resource "+prose.OneLine(spell(want, true)), spell(want, true), names)
	}
	for _, c := range found {
		names = append(names, prose.OneLine(spell(c.Resource, true)+" in "+c.File))
	}
	return nil, fmt.Errorf("%s could be %s; add its namespace or its file", prose.OneLine(spell(want, true)), prose.Abridge(names, 5, " or "))
}

// candidates returns the resources that are or were in a file, or in any if file is empty, and the names of all files.
func (s *Set) candidates(file string) (all []candidate, files []string) {
	for name := range s.unrendered.Local.Content.All() {
		files = append(files, name)
		if file == "" || file == name {
			for _, resource := range s.unrendered.Local.File(name).Resources() {
				all = append(all, candidate{regraft.Location{File: name, Resource: resource.Name}, resource})
			}
		}
	}
	for _, o := range s.Overrides {
		files = append(files, o.File)
		if o.field != nil && o.resource == nil && (file == "" || file == o.File) {
			all = append(all, candidate{Location: o.Location})
		}
	}
	return all, files
}

// prefer returns the candidates that pass a test, or all if none does.
func prefer(all []candidate, test func(candidate) bool) []candidate {
	if !slices.ContainsFunc(all, test) {
		return all
	}
	return slices.DeleteFunc(all, func(c candidate) bool { return !test(c) })
}

// spell returns KIND/NAME or KIND/NAMESPACE/NAME.
func spell(id regraft.ResourceID, withNamespace bool) string {
	if withNamespace && id.Namespace != "" {
		return id.Kind + "/" + id.Namespace + "/" + id.Name
	}
	return id.Kind + "/" + id.Name
}
