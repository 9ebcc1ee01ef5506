package merge_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
)

// location is a field of a document, under the names that both had in base. It ends at a list whose
// items have no names.
type location struct {
	document string // the name of a resource, or the path of a file that is none
	path     regraft.FieldPath
}

func (l location) contains(other location) bool {
	return l.document == other.document && l.path.Contains(other.path)
}

func (l location) overlaps(other location) bool { return l.contains(other) || other.contains(l) }

// fact is one thing that a package says: a scalar, a member of a list or of a text, or a new name.
type fact struct {
	location
	text string
}

// reading is what a package says. The YAML library reads it from the final bytes, not our own parser.
type reading struct {
	t     *testing.T
	facts map[fact]int
	// items has, for a fact in an item with no name, all that the item says.
	items map[fact]string
	// order lists the keys, the named items or the members of each collection and text.
	order map[location][]string
	// names holds the names that each resource, item and key has. There are two where a rename was not followed.
	names   map[location][]string
	aliases map[location]string
	// anchorsBefore counts the anchors that precede a key, and anchors lists them.
	anchorsBefore map[location]int
	anchors       []string
	// collections has all that have entries or lines, and sequences those of them in which order is a part of the value.
	collections, sequences, texts map[location]bool

	itemFacts []fact   // of the item being read
	trail     []string // the names that lead to the value being read
	trails    map[string]bool
}

func decodeAll(content string) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document.Content[0])
	}
}

func read(t *testing.T, pkg *regraft.Package) *reading {
	t.Helper()
	r := &reading{
		t: t, facts: map[fact]int{}, order: map[location][]string{}, names: map[location][]string{}, aliases: map[location]string{},
		anchorsBefore: map[location]int{}, collections: map[location]bool{}, sequences: map[location]bool{},
		items: map[fact]string{}, texts: map[location]bool{}, trails: map[string]bool{},
	}
	for path, file := range pkg.All() {
		documents, err := decodeAll(file.Content)
		if err != nil {
			t.Fatalf("%s: %v\n%s", path, err, file.Content)
		}
		for _, root := range documents {
			name := nameOf(root)
			if name == "" {
				name = path
			}
			r.readNamed(root, location{document: originalName(name)}, name)
		}
	}
	return r
}

func nameOf(n *yaml.Node) string {
	return valueAt(n, "name").Value + valueAt(valueAt(n, "metadata"), "name").Value
}

func valueAt(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return &yaml.Node{}
}

func (r *reading) readNamed(n *yaml.Node, at location, name string) {
	r.trail = append(r.trail, name)
	if trail := strings.Join(r.trail, " "); r.trails[trail] {
		r.t.Errorf("%s is there twice", trail)
	} else {
		r.trails[trail] = true
	}
	r.names[at] = append(r.names[at], name)
	r.anchorsBefore[at] = len(r.anchors)
	r.readValue(n, at, "")
	r.trail = r.trail[:len(r.trail)-1]
}

const (
	emptyValue = "(empty) "
	newName    = "(renamed) "
)

// readValue adds the facts of a value. Inside an item with no name, member is the path from that item.
func (r *reading) readValue(n *yaml.Node, at location, member string) {
	if n.Anchor != "" {
		defer func() { r.anchors = append(r.anchors, n.Anchor) }()
	}
	switch {
	case n.Kind == yaml.AliasNode:
		r.aliases[at] = n.Value
		r.add(at, member+"*"+n.Value)
	case n.Kind != yaml.ScalarNode && len(n.Content) == 0 || n.ShortTag() == "!!null":
		r.add(at, emptyValue+member+n.ShortTag())
	case n.Kind == yaml.MappingNode:
		r.readMapping(n, at, member)
	case n.Kind == yaml.SequenceNode:
		r.readList(n, at)
	case strings.HasPrefix(n.Value, "option ") || n.Value == "\n":
		r.readLines(n.Value, at)
	default:
		r.add(at, member+n.ShortTag()+" "+n.Value)
	}
}

func (r *reading) add(at location, text string) {
	r.facts[fact{at, text}]++
	r.itemFacts = append(r.itemFacts, fact{at, text})
}

func (r *reading) readMapping(n *yaml.Node, at location, member string) {
	r.collections[at] = true
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0].Value
		if member != "" {
			r.readValue(pair[1], at, member+originalName(key)+": ")
			continue
		}
		below := location{at.document, at.path.Key(originalName(key))}
		r.order[at] = append(r.order[at], originalName(key))
		if key != originalName(key) {
			r.add(below, newName+key)
		}
		r.readNamed(pair[1], below, key)
	}
}

func (r *reading) readList(n *yaml.Node, at location) {
	r.collections[at], r.sequences[at] = true, true
	var keys []string
	for _, item := range n.Content {
		name := nameOf(item)
		if name != "" && !strings.HasSuffix(string(at.path), "ports") {
			r.order[at] = append(r.order[at], originalName(name))
			r.readNamed(item, location{at.document, at.path.Item("name=" + originalName(name))}, name)
			continue
		}
		r.order[at] = append(r.order[at], item.Value+name+valueAt(item, "verb").Value+valueAt(item, "target").Value)
		r.itemFacts = nil
		r.readValue(item, at, "- ")
		whole := fmt.Sprint(r.itemFacts)
		for _, f := range r.itemFacts {
			r.items[f] = whole
		}
		if key := valueAt(item, "containerPort").Value + flagName.FindString(item.Value); key != "" {
			if slices.Contains(keys, key) {
				r.t.Errorf("%v has %s twice", at, key)
			}
			keys = append(keys, key)
		}
	}
}

var flagName = regexp.MustCompile(`^(--flag\d+=|-Xmx)`)

const noFinalNewline = "(no final newline)"

func (r *reading) readLines(text string, at location) {
	r.collections[at], r.sequences[at], r.texts[at] = true, true, true
	for line := range strings.Lines(text) {
		line, ends := strings.CutSuffix(line, "\n")
		r.add(at, line)
		r.order[at] = append(r.order[at], line)
		if !ends {
			r.add(at, noFinalNewline)
		}
	}
}

var (
	renameSuffix = regexp.MustCompile(`-new\d+`)
	listItem     = regexp.MustCompile(`^items\[[^\]]*\b(r\d+)"?\]`)
	// unnamedItem matches a path from the first item that has no name.
	unnamedItem = regexp.MustCompile(`(ports)\[.*|\[(?:[^n"]).*`)
)

// locationOf returns the location that a conflict names.
func locationOf(c regraft.Conflict) location {
	document := originalName(c.Resource.Name)
	if c.File == valuesFile || c.File == listFile {
		document = c.File
	}
	path := renameSuffix.ReplaceAllString(string(c.Path), "")
	path = unnamedItem.ReplaceAllString(listItem.ReplaceAllString(path, "items[name=$1]"), "$1")
	return location{document, regraft.FieldPath(path)}
}
