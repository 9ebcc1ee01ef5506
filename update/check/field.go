package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// field is a value with the way to it from the top of its document.
type field struct {
	parent *field
	// step is a key, or the index of an item.
	step string
	// value is nil if the document has nothing there.
	value *yamldoc.Node
}

func topOf(value *yamldoc.Node) *field { return &field{value: value} }

// at returns the field that the steps lead to.
func (f *field) at(steps ...string) *field {
	for _, step := range steps {
		value := f.value.Get(step)
		if items := f.value.Items(); items != nil {
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
				value = items[i].Value
			}
		}
		f = &field{f, step, value}
	}
	return f
}

// each returns the items of a list, a lone value by itself, and nothing for null.
func (f *field) each() (fields []*field) {
	if !f.value.Is(yamldoc.Sequence) && !f.value.IsNull() {
		return []*field{f}
	}
	for i, item := range f.value.Items() {
		fields = append(fields, &field{f, strconv.Itoa(i), item.Value})
	}
	return fields
}

// find returns the values at keys that are joined by slashes. It enters every list on the way and at the end.
func (f *field) find(keys string) (found []*field) {
	if keys == "" {
		return []*field{f}
	}
	key, rest, _ := strings.Cut(keys, "/")
	if f.value.Get(key) == nil {
		return nil
	}
	for _, child := range f.at(key).each() {
		found = append(found, child.find(rest)...)
	}
	return found
}

func (f *field) isItem() bool { return f.parent != nil && f.parent.value.Is(yamldoc.Sequence) }

func (f *field) steps() []string {
	if f.parent == nil {
		return nil
	}
	return append(f.parent.steps(), f.step)
}

// keys returns the path without its items, whose labels and positions differ from package to package.
func (f *field) keys() string {
	switch {
	case f.parent == nil:
		return ""
	case f.isItem():
		return f.parent.keys()
	}
	return f.parent.keys() + "/" + f.step
}

// labeller names list items as reports do. It remembers each list, since many findings may lie in one.
type labeller map[*yamldoc.Node]*model.Alignment

func (l labeller) place(f *field, resource *model.Resource) *model.Place {
	if f.parent == nil {
		return nil
	}
	parent, holder := l.place(f.parent, resource), f.parent.value
	i, err := strconv.Atoi(f.step)
	if err != nil || i < 0 || i >= len(holder.Items()) {
		return parent.Field(f.step, holder)
	}
	if l[holder] == nil {
		l[holder] = model.AlignItems(resource, parent, holder, holder)
	}
	return parent.Item(l[holder].NewLabel(i), holder)
}

// locate returns where a field is written in a resource. The field may be of what kustomize made of the resource.
func (l labeller) locate(f *field, resource *model.Resource) regraft.Location {
	location := regraft.Location{File: resource.Path, Resource: resource.Name, Path: l.place(f, resource).Path()}
	var entry *yamldoc.Entry
	if resource.List != nil {
		entry = resource.Doc.Root.Get("items").Entries()[resource.ItemIndex]
	}
	holder := resource.Written()
	for _, step := range f.steps() {
		i := indexOf(holder, step)
		if i < 0 || holder.Alias() != "" {
			break
		}
		entry, holder = holder.Entries()[i], holder.Entries()[i].Value
	}
	location.Line = resource.Doc.Line(entry)
	return location
}

// indexOf returns the position of a step among a collection's own entries, or -1.
func indexOf(holder *yamldoc.Node, step string) int {
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(holder.Items()) {
		return i
	}
	return holder.Index(step)
}

// withString returns value with other text at the steps. It reports false if the text is not written there,
// but reached through an alias, or shared through an anchor.
func withString(value *yamldoc.Node, steps []string, text string) (*yamldoc.Node, bool) {
	if value.Alias() != "" || value.Anchor() != "" {
		return value, false
	}
	if len(steps) == 0 {
		return value.WithString(text), value.Is(yamldoc.Scalar)
	}
	i := indexOf(value, steps[0])
	if i < 0 {
		return value, false
	}
	edited, ok := withString(value.Entries()[i].Value, steps[1:], text)
	return value.Replace(i, value.Entries()[i].WithValue(edited)), ok
}

func keysOf(mappings ...*yamldoc.Node) (keys []string) {
	for _, mapping := range mappings {
		for _, entry := range mapping.MergedFields() {
			keys = append(keys, entry.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
