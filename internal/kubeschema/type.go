// Package kubeschema holds the schemas of Kubernetes' own kinds, reads those of custom kinds from
// their definitions, and validates values by either.
//
// The built-in schemas are a table of text. A row is parsed when a value first needs it, so a program
// pays nothing at start-up and links none of the API's Go types.
package kubeschema

import "github.com/regraft/regraft/internal/yamldoc"

// shape is what a [Type] accepts. The table of built-in schemas spells scalars this way.
type shape string

const (
	anyShape    shape = "any"
	object      shape = "object"
	list        shape = "list"
	text        shape = "string"
	base64Text  shape = "bytes"
	boolean     shape = "bool"
	integer32   shape = "int32"
	integer64   shape = "int64"
	number      shape = "float64"
	quantity    shape = "quantity"
	intOrString shape = "int-or-string"
)

// Type is the schema of a value. A nil *Type accepts anything. It is safe for concurrent use.
type Type struct {
	shape shape
	// fields are the known keys of an object. Each is a function, since a type may hold itself.
	fields   map[string]func() *Type
	required []string
	// element is the type of a list's items, or of the values of an object that takes any key.
	element func() *Type
	enum    []*yamldoc.Node

	// Default is what the API server fills in. It and the fields below are set only for custom kinds.
	Default *yamldoc.Node
	// Rules are the CEL expressions that the value must satisfy.
	Rules []string
	// ListKeys are the fields that identify an item. IsUnordered says that the order of the items means nothing.
	ListKeys    []string
	IsUnordered bool
}

// Field returns the type of an object's key, and whether the object may have that key.
func (t *Type) Field(key string) (*Type, bool) {
	if t == nil || t.shape == anyShape {
		return nil, true
	}
	if field, ok := t.fields[key]; ok {
		return field(), true
	}
	return t.Element(), t.element != nil
}

// Element returns the type of a list's items.
func (t *Type) Element() *Type {
	if t == nil || t.element == nil {
		return nil
	}
	return t.element()
}

func constant(t *Type) func() *Type { return func() *Type { return t } }
