package diff

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Field is a place in a [Comparison]: a resource, a key of a mapping or an item of a list.
type Field struct {
	// Parent is nil for a resource.
	Parent        *Field
	Before, After Slot
	// Reordered marks a field that stands for the order of its parent's items.
	Reordered bool

	place    *model.Place
	children []*Field
}

// Slot is what one package has at a [Field]. Value is nil if it has nothing there.
type Slot struct {
	// Resource is set if the package has the resource, even if the resource lacks the field.
	Resource *model.Resource
	// Entry is nil for a whole resource. Index is the entry's position in its mapping or list.
	Entry *yamldoc.Entry
	Index int
	Value *yamldoc.Node
	// Tail, unless empty, makes [View.Write] replace the comment on the entry's line.
	Tail string
}

// WithValue returns the slot with another value, and the same key and comments.
func (s Slot) WithValue(value *yamldoc.Node) Slot {
	s.Value = value
	return s
}

func (s Slot) child(i int) Slot {
	if i < 0 {
		return Slot{Resource: s.Resource, Index: -1}
	}
	entry := s.Value.Entries()[i]
	return Slot{Resource: s.Resource, Entry: entry, Index: i, Value: entry.Value}
}

// IsItem reports whether the field is an item of a list.
func (f *Field) IsItem() bool { return f.place != nil && f.place.IsItem && !f.Reordered }

// Key returns the field's key or, for an item, the key of its list.
func (f *Field) Key() string {
	for place := f.place; place != nil; place = place.Parent {
		if !place.IsItem {
			return place.Key
		}
	}
	return ""
}

// Path returns the field's path in its resource.
func (f *Field) Path() regraft.FieldPath { return f.place.Path() }

// Root returns the field of the whole resource.
func (f *Field) Root() *Field {
	for f.Parent != nil {
		f = f.Parent
	}
	return f
}

// Subject returns the [regraft.Conflict.Subject] that a merge would give the field.
func (f *Field) Subject() string {
	return cmp.Or(f.After.Resource, f.Before.Resource).Subject(f.Path())
}

// HoldsSecret reports whether any of the values, which stand at the field, is or holds a secret.
func (f *Field) HoldsSecret(values ...*yamldoc.Node) bool {
	return model.IsSetToPassword(f.Before.Entry) || model.IsSetToPassword(f.After.Entry) || f.place.HoldsSecret(values...)
}

// Describe returns a value at the field for a report. It is masked if any of the sides' values must be.
func (f *Field) Describe(value *yamldoc.Node) regraft.Value {
	return model.Describe(value, value != nil && f.HoldsSecret(value, f.Before.Value, f.After.Value))
}

func (f *Field) isMoved() bool {
	before, after := f.Before.Resource, f.After.Resource
	return f.Parent == nil && before != nil && after != nil && before.Path != after.Path
}

func (f *Field) walk(yield func(*Field) bool) bool {
	if !yield(f) {
		return false
	}
	for _, child := range f.children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// alignItems says which item is which, in two versions of the list at the field.
func (f *Field) alignItems(old, next Slot) *model.Alignment {
	return model.AlignItems(cmp.Or(f.After.Resource, f.Before.Resource), f.place, old.Value, next.Value)
}

func isIndex(label string) bool {
	_, err := strconv.Atoi(label)
	return err == nil && !strings.HasPrefix(label, "-")
}
