package render

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// pendingWrite is a [regraft.Write] whose resource may still be renamed or moved.
type pendingWrite struct {
	resource    *resource
	path        regraft.FieldPath
	step, input string
}

// locatedWrites gives each write the file and the names that its resource ends up with.
func (w *workspace) locatedWrites() []regraft.Write {
	var writes []regraft.Write
	for _, write := range w.writes {
		location := write.resource.location()
		location.Path = write.path
		writes = append(writes, regraft.Write{Location: location, Step: write.step, Input: write.input})
	}
	return writes
}

// tracer records what one step changed.
type tracer struct {
	*workspace
	step    string
	inputOf func(key, value *yaml.Node) string
	current *resource
}

// traceResource records the changes to r. before is nil for a new resource, and after for a deleted one.
func (t tracer) traceResource(r *resource, before, after *yaml.Node) {
	if t.current = r; !t.tracing {
		return
	}
	if before == nil || after == nil {
		t.record("", nil, nil)
		return
	}
	t.compare("", nil, before, after)
}

func (t tracer) record(path regraft.FieldPath, key, value *yaml.Node) {
	input := ""
	if t.inputOf != nil && key != nil && value != nil {
		input = t.inputOf(key, value)
	}
	t.writes = append(t.writes, pendingWrite{t.current, path, t.step, input})
}

// compare records the smallest fields that differ. A new mapping counts as its fields, since
// another step or an edit may own others beside them.
func (t tracer) compare(path regraft.FieldPath, key, before, after *yaml.Node) {
	if after.Kind == yaml.MappingNode && len(after.Content) > 0 && (before == nil || tree.IsNull(before)) {
		before = tree.Mapping()
	}
	switch {
	case before == after:
	case before == nil || before.Kind != after.Kind:
		t.record(path, key, after)
	case after.Kind == yaml.MappingNode:
		t.compareFields(path, before, after)
	case after.Kind == yaml.SequenceNode:
		t.compareItems(path, key, before, after)
	case !tree.SameValue(before, after):
		t.record(path, key, after)
	}
}

func (t tracer) compareFields(path regraft.FieldPath, before, after *yaml.Node) {
	kept := make([]bool, len(before.Content))
	for i, at := range tree.PairKeys(before, after) {
		var old *yaml.Node
		if at >= 0 {
			old, kept[at] = before.Content[at+1], true
		}
		if key, value := after.Content[i], after.Content[i+1]; old != value {
			t.compare(path.Key(key.Value), key, old, value)
		}
	}
	for at := 0; at < len(kept); at += 2 {
		if !kept[at] {
			t.record(path.Key(before.Content[at].Value), nil, nil)
		}
	}
}

// compareItems takes a list as one field if a setter fills it, or its items cannot be told apart.
func (t tracer) compareItems(path regraft.FieldPath, key, before, after *yaml.Node) {
	pairs := tree.PairElements(before, after)
	if tree.SameValue(before, after) {
		return
	}
	inPlace := len(before.Content) == len(after.Content) && slices.IsSorted(pairs) && !slices.Contains(pairs, -1)
	named := !slices.ContainsFunc(slices.Concat(before.Content, after.Content), func(item *yaml.Node) bool { return tree.Text(item, "name") == "" })
	if !inPlace && !named || strings.HasPrefix(key.LineComment, "# kpt-set: ") {
		t.record(path, key, after)
		return
	}
	kept := make([]bool, len(before.Content))
	for i, at := range pairs {
		if at < 0 {
			t.record(path.Item(itemName(after.Content[i], i)), key, after.Content[i])
			continue
		}
		kept[at] = true
		t.compare(path.Item(itemName(after.Content[i], i)), key, before.Content[at], after.Content[i])
	}
	for at, item := range before.Content {
		if !kept[at] {
			t.record(path.Item(itemName(item, at)), nil, nil)
		}
	}
}

func itemName(item *yaml.Node, index int) string {
	if name := tree.Text(item, "name"); name != "" {
		return "name=" + name
	}
	return strconv.Itoa(index)
}
