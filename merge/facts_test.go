package merge_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
)

// fact is one thing that a package says: a field of a resource, or a member of a list or a text.
type fact struct {
	resource string
	path     regraft.FieldPath
	member   string
}

// factsOf reads a package with the YAML library, not with our own parser.
func factsOf(t *testing.T, pkg *regraft.Package) map[fact]string {
	t.Helper()
	facts := map[fact]string{}
	var walk func(n *yaml.Node, at fact)
	walk = func(n *yaml.Node, at fact) {
		if _, isTwice := facts[at]; isTwice {
			t.Errorf("%v is there twice", at)
		}
		facts[at] = n.ShortTag()
		switch {
		case n.Kind == yaml.MappingNode:
			for pair := range slices.Chunk(n.Content, 2) {
				walk(pair[1], fact{resource: at.resource, path: at.path.Key(pair[0].Value)})
			}
		case n.Kind == yaml.SequenceNode:
			for _, item := range n.Content {
				if item.Kind == yaml.MappingNode {
					walk(item, fact{resource: at.resource, path: at.path.Item("name=" + valueAt(item, "name").Value)})
				} else {
					walk(item, fact{at.resource, at.path, item.Value})
				}
			}
		case strings.HasPrefix(n.Value, "option ") || n.Value == "": // both sides together can delete every line
			for line := range strings.Lines(n.Value) {
				walk(&yaml.Node{}, fact{at.resource, at.path, line})
			}
		default:
			facts[at] += " " + n.Value
		}
	}
	for path, file := range pkg.All() {
		for decoder := yaml.NewDecoder(strings.NewReader(file.Content)); ; {
			var doc yaml.Node
			if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v\n%s", path, err, file.Content)
			}
			walk(doc.Content[0], fact{resource: valueAt(valueAt(doc.Content[0], "metadata"), "name").Value})
		}
	}
	return facts
}

func valueAt(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return &yaml.Node{}
}

func (f fact) isNamedBy(conflicts []regraft.Conflict) bool {
	return slices.ContainsFunc(conflicts, func(c regraft.Conflict) bool {
		return c.Resource.Name == f.resource && (c.Path.Contains(f.path) || f.member != "" && f.path.Contains(c.Path))
	})
}
