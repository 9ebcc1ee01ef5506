// Package listkeys knows what tells the items of a list apart.
package listkeys

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft/internal/yamldoc"
)

//go:generate go run ./generate builtin.txt

// builtinTable lists the keyed lists of Kubernetes' own kinds, but for those keyed by name alone.
//
//go:embed builtin.txt
var builtinTable string

// The steps of a path that are not keys.
const (
	AnyItem = "[]"
	anyKey  = "*"
)

// Key is a field that, with others, identifies an item.
type Key struct{ Field, Default string }

// Kind is a kind of resource.
type Kind struct{ Group, Name string }

// Schema lists the keyed lists of one kind.
type Schema []list

type list struct {
	path []string
	keys []Key
}

// At returns the keys of the list at a path of keys and [AnyItem]s, or nothing.
func (s Schema) At(path []string) []Key {
	for _, list := range s {
		if slices.EqualFunc(list.path, path, func(want, got string) bool { return want == got || want == anyKey && got != AnyItem }) {
			return list.keys
		}
	}
	return nil
}

var builtin = sync.OnceValue(func() map[Kind]Schema {
	schemas := map[Kind]Schema{}
	for line := range strings.Lines(builtinTable) {
		columns := strings.Fields(line)
		if columns[0] == "#" {
			continue
		}
		name, group, _ := strings.Cut(columns[0], ".")
		keyed := list{path: strings.Split(columns[1], ".")}
		for _, key := range columns[2:] {
			field, fallback, _ := strings.Cut(key, "=")
			keyed.keys = append(keyed.keys, Key{field, fallback})
		}
		schemas[Kind{group, name}] = append(schemas[Kind{group, name}], keyed)
	}
	return schemas
})

// Builtin returns the schema of one of Kubernetes' own kinds, or nothing.
func Builtin(kind Kind) Schema { return builtin()[kind] }

// KeysField stands in every CRD that has a keyed list.
const KeysField = "x-kubernetes-list-map-keys"

// FromCRD returns the kind that a CustomResourceDefinition defines, and its keyed lists in the
// given version or, failing that, in any.
func FromCRD(root *yamldoc.Node, version string) (Kind, Schema) {
	spec := root.Get("spec")
	var preferred, others Schema
	others.collect(spec.Get("validation", "openAPIV3Schema"), nil)
	for _, item := range spec.Get("versions").Items() {
		into := &others
		if item.Value.Text("name") == version {
			into = &preferred
		}
		into.collect(item.Value.Get("schema", "openAPIV3Schema"), nil)
	}
	if preferred == nil {
		preferred = others
	}
	return Kind{spec.Text("group"), spec.Text("names", "kind")}, preferred
}

func (s *Schema) collect(schema *yamldoc.Node, path []string) {
	if !schema.Is(yamldoc.Mapping) || !schema.MayMention(KeysField) {
		return
	}
	var keys []Key
	for _, item := range schema.Get(KeysField).Items() {
		field := item.Value.Text()
		keys = append(keys, Key{field, schema.Text("items", "properties", field, "default")})
	}
	if keys != nil {
		*s = append(*s, list{slices.Clone(path), keys})
	}
	for _, property := range schema.Get("properties").Fields() {
		s.collect(property.Value, append(path, property.Key))
	}
	s.collect(schema.Get("additionalProperties"), append(path, anyKey))
	s.collect(schema.Get("items"), append(path, AnyItem))
}
