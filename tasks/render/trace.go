package render

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/builtin"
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
	writes := slices.Grow([]regraft.Write(nil), len(w.writes))
	for _, write := range w.writes {
		location := write.resource.location()
		location.Path = write.path
		writes = append(writes, regraft.Write{Location: location, Step: write.step, Input: write.input})
	}
	return writes
}

// tracer records what one step changed in one resource. It walks the values as the model reads them,
// so that paths name list items as a merge does, and the function's own nodes beside them, for inputOf.
type tracer struct {
	*workspace
	step     string
	inputOf  func(key, value *yaml.Node) string
	resource *resource
	schema   *model.Resource
}

// setValue gives r the value that the step returned, and records what changed if the render is traced.
func (t tracer) setValue(r *resource, node *yaml.Node) error {
	if r.node != nil {
		node = tree.RestoreUnchanged(r.node, node)
	}
	if node == r.node {
		return nil
	}
	before, err := r.currentValue()
	if err != nil {
		return err
	}
	after, err := before.Reimport(r.node, node)
	if err != nil {
		return fmt.Errorf("%s: %w", tree.Identify(node), err)
	}
	r.node, r.imported, t.resource = node, after, r
	if !t.tracing {
		return nil
	}
	if before == nil {
		t.record(nil, &yaml.Node{}, node)
		return nil
	}
	t.schema = &model.Resource{Package: t.model, Path: r.file()}
	t.compare(nil, before, after, nil, node)
	return nil
}

// record adds a write of node, which is nil for a deletion. key is that of the nearest mapping.
func (t tracer) record(at *model.Place, key, node *yaml.Node) {
	t.writes = append(t.writes, pendingWrite{t.resource, at.Path(), t.step, t.findInput(key, node)})
}

// findInput returns the input that decided node, or else the first that decided a part of node.
func (t tracer) findInput(key, node *yaml.Node) string {
	if t.inputOf == nil || node == nil {
		return ""
	}
	input := t.inputOf(key, node)
	for i := 0; input == "" && i < len(node.Content); i++ {
		if node.Kind == yaml.MappingNode {
			key, i = node.Content[i], i+1
		}
		input = t.findInput(key, node.Content[i])
	}
	return input
}

// compare records the smallest fields that differ. A new mapping counts as its fields, since
// another step or an edit may own others beside them.
func (t tracer) compare(at *model.Place, before, after *yamldoc.Node, key, node *yaml.Node) {
	switch isNew := before == nil || before.IsEmpty(); {
	case before.Equal(after):
	case len(after.Fields()) > 0 && isNew, before.Is(yamldoc.Mapping) && after.Is(yamldoc.Mapping):
		t.compareFields(at, before, after, node)
	case before.Is(yamldoc.Sequence) && after.Is(yamldoc.Sequence) && !isFilledBySetter(key, node):
		t.compareItems(at, before, after, key, node)
	default:
		t.record(at, key, node)
	}
}

func (t tracer) compareFields(at *model.Place, before, after *yamldoc.Node, node *yaml.Node) {
	oldFields, newFields := model.IndexFields(before.Fields()), model.IndexFields(after.Entries())
	for i, field := range after.Entries() {
		var old *yamldoc.Node
		if j := oldFields.Of(field.Key); j >= 0 {
			old = before.Entries()[j].Value
		}
		if !old.Equal(field.Value) {
			t.compare(at.Field(field.Key, after, before), old, field.Value, node.Content[2*i], node.Content[2*i+1])
		}
	}
	for _, field := range before.Fields() {
		if newFields.Of(field.Key) < 0 {
			t.record(at.Field(field.Key), nil, nil)
		}
	}
}

func (t tracer) compareItems(at *model.Place, before, after *yamldoc.Node, key, node *yaml.Node) {
	alignment, first := model.AlignItems(t.schema, at, before, after), len(t.writes)
	namesakes := slices.Clone(alignment.Partner)
	for j, i := range alignment.JoinLeftovers().Source {
		item := at.Item(alignment.NewLabel(j), after, before)
		if i < 0 {
			t.record(item, key, node.Content[j])
		} else {
			t.compare(item, before.Entries()[i].Value, after.Entries()[j].Value, key, node.Content[j])
		}
	}
	for i, j := range alignment.Partner {
		switch item := at.Item(alignment.OldLabel(i)); {
		case namesakes[i] >= 0:
		case j >= 0:
			t.record(item, key, node.Content[j]) // whatever renamed the item took the old name away
		default:
			t.record(item, nil, nil)
		}
	}
	if len(t.writes) == first {
		t.record(at, key, node) // only the order changed
	}
}

// isFilledBySetter reports whether one setter gives a whole list, which then counts as one field.
func isFilledBySetter(key, list *yaml.Node) bool {
	return builtin.HasSetterComment(key) || builtin.HasSetterComment(list)
}
