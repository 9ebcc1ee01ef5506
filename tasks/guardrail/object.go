package guardrail

import (
	"reflect"

	"go.yaml.in/yaml/v3"
)

// objectReader reads YAML as Kubernetes does: yes and off are booleans, a date is text, and a null
// field is an absent one.
type objectReader struct {
	// ambiguousKey is a key whose value depends on who reads it. By the specification a mapping's own
	// key wins over one that << brings; kubectl takes the later of the two.
	ambiguousKey string
}

func (r *objectReader) value(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		object := r.fields(node)
		for key, value := range object {
			if value == nil {
				delete(object, key)
			}
		}
		return object
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = r.value(item)
		}
		return list
	}
	return scalarValue(node)
}

// fields keeps nulls, since one of them hides what a later << would bring.
func (r *objectReader) fields(mapping *yaml.Node) map[string]any {
	object := make(map[string]any, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if key.Tag != "!!merge" {
			object[key.Value] = r.value(value)
			continue
		}
		for name, merged := range r.merged(value) {
			if own, isOwn := object[name]; !isOwn {
				object[name] = merged
			} else if !reflect.DeepEqual(own, merged) {
				r.ambiguousKey = max(r.ambiguousKey, name)
			}
		}
	}
	return object
}

// merged returns what a << brings: a mapping, or a list of mappings in which the first wins.
func (r *objectReader) merged(value *yaml.Node) map[string]any {
	if value.Kind != yaml.SequenceNode {
		return r.fields(value)
	}
	all := map[string]any{}
	for _, mapping := range value.Content {
		for name, field := range r.merged(mapping) {
			if _, taken := all[name]; !taken {
				all[name] = field
			}
		}
	}
	return all
}

func scalarValue(node *yaml.Node) any {
	var (
		truth bool
		value any
	)
	switch tag := node.ShortTag(); {
	case tag == "!!str" && node.Style == 0 && len(node.Value) <= len("off") && node.Decode(&truth) == nil:
		return truth
	case tag == "!!str", tag == "!!timestamp", node.Decode(&value) != nil:
		return node.Value
	}
	return value
}
