package render

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

const mergeKey = "<<"

// expandAliases returns a document as functions see it, with no aliases and no "<<" keys, so that a
// function which knows neither finds every field. An alias takes the line comment of its anchor,
// since a setter there is meant for both.
func expandAliases(stored *yamldoc.Node) *yaml.Node {
	comments := map[string]string{}
	var walk func(stored *yamldoc.Node, node *yaml.Node)
	walk = func(stored *yamldoc.Node, node *yaml.Node) {
		for i, entry := range stored.Entries() {
			value, commented := entryOf(node, i)
			if anchor := entry.Value.Anchor(); anchor != "" {
				comments[anchor] = commented.LineComment
			} else if alias := entry.Value.Alias(); alias != "" {
				commented.LineComment = cmp.Or(commented.LineComment, comments[alias])
			}
			walk(entry.Value, value)
		}
		applyMergeKey(node)
	}
	root := stored.YAML()
	walk(stored, root)
	return root
}

func hasAliases(stored *yamldoc.Node) bool {
	return stored.Alias() != "" || slices.ContainsFunc(stored.Entries(), func(entry *yamldoc.Entry) bool {
		return entry.Key == mergeKey || hasAliases(entry.Value)
	})
}

// entryOf returns the value of a collection's entry, and the node that holds the entry's line comment.
func entryOf(node *yaml.Node, i int) (value, commented *yaml.Node) {
	if node.Kind != yaml.MappingNode {
		return node.Content[i], node.Content[i]
	}
	key, value := node.Content[2*i], node.Content[2*i+1]
	if len(value.Content) > 0 && value.Style&yaml.FlowStyle == 0 {
		return value, key
	}
	return value, value
}

// applyMergeKey replaces a mapping's "<<" key with the entries that it brings.
func applyMergeKey(node *yaml.Node) {
	for key, merged := range tree.Entries(node) {
		if key.Tag != yaml.MergeTag {
			continue
		}
		tree.Delete(node, func(key string) bool { return key == mergeKey })
		present := map[string]bool{}
		for key := range tree.Entries(node) {
			present[key.Value] = true
		}
		for _, source := range tree.Find(merged, "") {
			for key, value := range tree.Entries(source) {
				if !present[key.Value] {
					present[key.Value], node.Content = true, append(node.Content, key, value)
				}
			}
		}
		return
	}
}

// restoreAliases undoes expandAliases in want, the new value of stored, as far as the values allow.
func restoreAliases(stored *yamldoc.Node, want *yaml.Node) {
	anchorValues{}.walk(stored, want)
}

// anchorValues holds the new value of each anchor, by name.
type anchorValues map[string]*yaml.Node

func (anchors anchorValues) walk(stored *yamldoc.Node, want *yaml.Node) {
	if stored.Kind == yamldoc.Mapping != (want.Kind == yaml.MappingNode) {
		return
	}
	places := map[string]int{}
	for i := 0; want.Kind == yaml.MappingNode && i < len(want.Content); i += 2 {
		places[want.Content[i].Value] = i / 2
	}
	for i, entry := range stored.Entries() {
		found := stored.Len() == len(want.Content)
		if stored.Kind == yamldoc.Mapping {
			i, found = places[entry.Key]
		}
		if !found {
			continue
		}
		value, commented := entryOf(want, i)
		if anchor := entry.Value.Anchor(); anchor != "" {
			anchors[anchor] = value
		}
		if entry.Value.Alias() != "" && entry.Tail() == "" && tree.SameValue(expandAliases(entry.Value), value) {
			commented.LineComment = ""
		}
		anchors.walk(entry.Value, value)
	}
	if merged := stored.Entry(mergeKey); merged != nil && tree.Field(want, mergeKey) == nil {
		anchors.restoreMergeKey(stored, merged.Value, want)
	}
}

// restoreMergeKey gives want its "<<" key back, unless that would bring back a field that was removed.
func (anchors anchorValues) restoreMergeKey(stored, merged *yamldoc.Node, want *yaml.Node) {
	key, source := &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.MergeTag, Value: mergeKey}, anchors.mergeSource(merged)
	inherited := tree.Mapping()
	inherited.Content = []*yaml.Node{key, yaml.CopyYNode(source)}
	applyMergeKeys(inherited)
	for key := range tree.Entries(inherited) {
		if tree.Field(want, key.Value) == nil {
			return
		}
	}
	redundant := map[string]bool{}
	for key, value := range tree.Entries(inherited) {
		redundant[key.Value] = stored.Entry(key.Value) == nil && tree.SameValue(value, tree.Field(want, key.Value))
	}
	tree.Delete(want, func(key string) bool { return redundant[key] })
	want.Content = slices.Insert(want.Content, 0, key, source)
}

// mergeSource returns the value of a "<<" key, with the new values of its anchors.
func (anchors anchorValues) mergeSource(merged *yamldoc.Node) *yaml.Node {
	if anchor := anchors[merged.Alias()]; anchor != nil && anchor.Kind == yaml.MappingNode {
		return anchor
	}
	node := merged.YAML()
	for i, item := range merged.Items() {
		node.Content[i] = anchors.mergeSource(item.Value)
	}
	return node
}

func applyMergeKeys(node *yaml.Node) {
	for _, child := range node.Content {
		applyMergeKeys(child)
	}
	applyMergeKey(node)
}
