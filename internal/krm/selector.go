package krm

import "github.com/regraft/regraft"

// Selects reports whether a selector of a pipeline fits a resource. Field returns the text at a path of
// keys in the resource, and whether the resource has that field.
func Selects(selector regraft.ResourceSelector, field func(keys ...string) (string, bool)) bool {
	is := func(want string, keys ...string) bool {
		text, _ := field(keys...)
		return want == "" || want == text
	}
	hasAll := func(want map[string]string, mapping string) bool {
		for key, value := range want {
			if text, isThere := field("metadata", mapping, key); !isThere || text != value {
				return false
			}
		}
		return true
	}
	return is(selector.APIVersion, "apiVersion") && is(selector.Kind, "kind") &&
		is(selector.Name, "metadata", "name") && is(selector.Namespace, "metadata", "namespace") &&
		hasAll(selector.Labels, "labels") && hasAll(selector.Annotations, "annotations")
}
