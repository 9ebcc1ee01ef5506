package kubeschema

import (
	"sync"

	"github.com/regraft/regraft/internal/yamldoc"
)

// DefinitionKind is the kind that defines custom kinds.
const DefinitionKind = "CustomResourceDefinition"

// Defines reports whether a resource is the CustomResourceDefinition of a kind.
func Defines(crd *yamldoc.Node, group, kind string) bool {
	return crd.Text("kind") == DefinitionKind && crd.Text("spec", "group") == group && crd.Text("spec", "names", "kind") == kind
}

// FromCRD returns the schema of one version of a custom kind, and whether the definition serves that version.
// The schema is nil for a definition older than apiextensions.k8s.io/v1, whose rules were looser.
func FromCRD(crd *yamldoc.Node, version string) (schema *Type, isServed bool) {
	if crd.Text("apiVersion") != "apiextensions.k8s.io/v1" {
		return nil, true
	}
	for _, item := range crd.Get("spec", "versions").Items() {
		if item.Value.Text("name") == version {
			return fromOpenAPI(item.Value.Get("schema", "openAPIV3Schema"), true), item.Value.Get("served").IsTrue()
		}
	}
	return nil, false
}

func fromOpenAPI(schema *yamldoc.Node, isResource bool) *Type {
	if !schema.Is(yamldoc.Mapping) {
		return nil
	}
	listType := schema.Text("x-kubernetes-list-type")
	t := &Type{
		shape: shapeOf(schema), Default: schema.Get("default"),
		ListKeys: textsOf(schema.Get("x-kubernetes-list-map-keys")), IsUnordered: listType == "set" || listType == "map",
	}
	for _, item := range schema.Get("enum").Items() {
		t.enum = append(t.enum, item.Value)
	}
	for _, item := range schema.Get("x-kubernetes-validations").Items() {
		t.Rules = append(t.Rules, item.Value.Text("rule"))
	}
	switch t.shape {
	case list:
		t.element = readLater(schema.Get("items"))
	case object:
		t.readFields(schema, isResource || schema.Get("x-kubernetes-embedded-resource").IsTrue())
	default: // a scalar has no parts
	}
	return t
}

// readLater reads a schema on first use. A resource uses few of the fields that a large definition has.
func readLater(schema *yamldoc.Node) func() *Type {
	return sync.OnceValue(func() *Type { return fromOpenAPI(schema, false) })
}

func (t *Type) readFields(schema *yamldoc.Node, isResource bool) {
	t.fields = map[string]func() *Type{}
	for _, property := range schema.Get("properties").Fields() {
		t.fields[property.Key] = readLater(property.Value)
	}
	for _, key := range textsOf(schema.Get("required")) {
		if schema.Get("properties", key, "default") == nil {
			t.required = append(t.required, key)
		}
	}
	if others := schema.Get("additionalProperties"); others != nil || schema.Get("x-kubernetes-preserve-unknown-fields").IsTrue() {
		t.element = readLater(others)
	}
	if isResource {
		t.fields["apiVersion"], t.fields["kind"] = constant(&Type{shape: text}), constant(&Type{shape: text})
		t.fields["metadata"] = builtin().lazily("meta.v1.ObjectMeta")
	}
}

func shapeOf(schema *yamldoc.Node) shape {
	if schema.Get("x-kubernetes-int-or-string").IsTrue() {
		return intOrString
	}
	switch schema.Text("type") {
	case "object":
		return object
	case "array":
		return list
	case "string":
		return text
	case "boolean":
		return boolean
	case "integer":
		return integer64
	case "number":
		return number
	}
	return anyShape
}

func textsOf(sequence *yamldoc.Node) (texts []string) {
	for _, item := range sequence.Items() {
		texts = append(texts, item.Value.Text())
	}
	return texts
}
