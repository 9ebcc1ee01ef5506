// Package tree reads and edits YAML nodes that hold no aliases. Unlike kyaml's helpers, it accepts
// nil and nodes of the wrong kind, and its errors quote no values.
package tree

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
)

// Entries yields the keys and values of a mapping, and nothing for any other node or nil.
func Entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// Field follows keys through mappings, and returns nil where one is missing.
func Field(node *yaml.Node, keys ...string) *yaml.Node {
	for _, name := range keys {
		var found *yaml.Node
		for key, value := range Entries(node) {
			if key.Value == name {
				found = value
				break
			}
		}
		node = found
	}
	return node
}

// Text returns the scalar at keys, and "" for anything else.
func Text(node *yaml.Node, keys ...string) string {
	if node = Field(node, keys...); node == nil || node.Kind != yaml.ScalarNode || IsNull(node) {
		return ""
	}
	return node.Value
}

// IsNull reports whether node is null.
func IsNull(node *yaml.Node) bool { return node.Tag == "!!null" }

// Find returns what lies at a slash-separated path, going into every element of the lists on the
// way and at its end. Nulls are left out.
func Find(node *yaml.Node, path string) []*yaml.Node {
	switch {
	case node == nil || IsNull(node):
		return nil
	case node.Kind == yaml.SequenceNode:
		var found []*yaml.Node
		for _, element := range node.Content {
			found = append(found, Find(element, path)...)
		}
		return found
	case path == "":
		return []*yaml.Node{node}
	}
	key, rest, _ := strings.Cut(path, "/")
	return Find(Field(node, key), rest)
}

// Ensure returns the node at keys. It adds what is missing, and a node that it adds is null.
func Ensure(node *yaml.Node, keys ...string) (*yaml.Node, error) {
	for _, key := range keys {
		if IsNull(node) {
			*node = *Mapping()
		}
		if node.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("cannot set %s: what should hold %q is not a mapping", strings.Join(keys, "."), key)
		}
		value := Field(node, key)
		if value == nil {
			value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
			Add(node, key, value)
		}
		node = value
	}
	return node, nil
}

// Set makes the field at keys a string.
func Set(node *yaml.Node, value string, keys ...string) error {
	target, err := Ensure(node, keys...)
	if err == nil {
		SetText(target, value)
	}
	return err
}

// SetText makes node a string, and keeps its quotes and comments.
func SetText(node *yaml.Node, value string) {
	if node.Kind != yaml.ScalarNode {
		node.Style, node.Content = 0, nil
	}
	node.Kind, node.Tag, node.Value = yaml.ScalarNode, "!!str", value
	// Kubernetes reads YAML 1.1, in which these words are booleans. Printers know only 1.2.
	if node.Style == 0 && len(value) <= len("yes") {
		switch strings.ToLower(value) {
		case "y", "yes", "on", "n", "no", "off":
			node.Style = yaml.DoubleQuotedStyle
		}
	}
}

// Delete removes the entries of a mapping whose key is picked.
func Delete(node *yaml.Node, picked func(key string) bool) {
	if node == nil || node.Kind != yaml.MappingNode {
		return
	}
	kept := node.Content[:0]
	for key, value := range Entries(node) {
		if !picked(key.Value) {
			kept = append(kept, key, value)
		}
	}
	node.Content = kept
}

// Identify names a resource.
func Identify(node *yaml.Node) regraft.ResourceID {
	group, _, hasGroup := strings.Cut(Text(node, "apiVersion"), "/")
	if !hasGroup {
		group = ""
	}
	return regraft.ResourceID{
		Group:     group,
		Kind:      Text(node, "kind"),
		Namespace: Text(node, "metadata", "namespace"),
		Name:      Text(node, "metadata", "name"),
	}
}

// String returns a new string.
func String(value string) *yaml.Node {
	node := new(yaml.Node)
	SetText(node, value)
	return node
}

// Mapping returns a new, empty mapping.
func Mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map"} }

// Strings returns a new mapping of strings, given its keys and values in turn.
func Strings(entries ...string) *yaml.Node {
	mapping := Mapping()
	AddStrings(mapping, entries...)
	return mapping
}

// AddStrings appends entries, given as keys and values in turn, to a mapping that has none of the keys.
func AddStrings(mapping *yaml.Node, entries ...string) {
	nodes := make([]yaml.Node, len(entries))
	mapping.Content = slices.Grow(mapping.Content, len(entries))
	for i, text := range entries {
		SetText(&nodes[i], text)
		mapping.Content = append(mapping.Content, &nodes[i])
	}
}

// Add appends an entry to a mapping that does not have the key.
func Add(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, String(key), value)
}

// Copy returns a deep copy, made in two allocations.
func Copy(node *yaml.Node) *yaml.Node {
	size := count(node)
	c := copier{nodes: make([]yaml.Node, size), contents: make([]*yaml.Node, size-1)}
	return c.copy(node)
}

func count(node *yaml.Node) int {
	size := 1
	for _, child := range node.Content {
		size += count(child)
	}
	return size
}

// copier holds the room that is left for a copy.
type copier struct {
	nodes    []yaml.Node
	contents []*yaml.Node
}

func (c *copier) copy(node *yaml.Node) *yaml.Node {
	copied, n := &c.nodes[0], len(node.Content)
	*copied, c.nodes = *node, c.nodes[1:]
	copied.Content, c.contents = c.contents[:n:n], c.contents[n:]
	for i, child := range node.Content {
		copied.Content[i] = c.copy(child)
	}
	return copied
}
