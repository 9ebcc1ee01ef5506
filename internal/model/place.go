package model

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Place is a key or an item that a walk over one or more versions of a resource has reached.
// A nil *Place is the whole resource.
type Place struct {
	Parent *Place
	// Holders are the versions of the mapping or list that the place is in, newest first. Some may be nil.
	Holders [3]*yamldoc.Node
	Key     string
	IsItem  bool
	// Label names an item in a field path.
	Label string
}

// Field returns the place of a key in the mapping at p, given up to three versions of that mapping.
func (p *Place) Field(key string, holders ...*yamldoc.Node) *Place {
	field := &Place{Parent: p, Key: key}
	copy(field.Holders[:], holders)
	return field
}

// Item returns the place of an item in the list at p. [Alignment] gives the label.
func (p *Place) Item(label string, holders ...*yamldoc.Node) *Place {
	item := &Place{Parent: p, IsItem: true, Label: label}
	copy(item.Holders[:], holders)
	return item
}

// Path returns the field path from the top of the walk.
func (p *Place) Path() regraft.FieldPath {
	switch {
	case p == nil:
		return ""
	case p.IsItem:
		return p.Parent.Path().Item(p.Label)
	}
	return p.Parent.Path().Key(p.Key)
}

// schemaPath returns the innermost resource around the place, which may be an item of a List, and
// the keys and [listkeys.AnyItem]s that lead from that resource to the place.
func (p *Place) schemaPath() (resource *yamldoc.Node, steps []string) {
	for ; p != nil; p = p.Parent {
		step := p.Key
		if p.IsItem {
			step = listkeys.AnyItem
		}
		resource, steps = cmp.Or(p.Holders[:]...), append(steps, step)
		if _, isResource := krm.ID(resource); isResource {
			break
		}
	}
	slices.Reverse(steps)
	return resource, steps
}
