package derived

import (
	"context"
	"path"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Values are what a package's functions derive from its base.
type Values struct {
	// Package is the base with those values: the package as it would be had nobody edited it.
	Package *regraft.Package

	base *regraft.Package
	// before and after are the two ends of the render, and writes its trace.
	before, after *regraft.Package
	writes        []regraft.Write
}

// None returns the values of a package in which every difference from the base is an edit.
func None(base *regraft.Package) *Values { return &Values{Package: base, base: base} }

// Render renders base, which has its tracking marks, with local's pipelines and inputs and then
// with the mandated mutators.
func Render(ctx context.Context, renderer regraft.Renderer, base, local *regraft.Package, mandated []regraft.Function) (*Values, error) {
	before, err := withInputs(base, local)
	if err != nil {
		return nil, err
	}
	rendered, err := renderer.Render(ctx, regraft.RenderRequest{
		Package: before, Extra: regraft.Pipeline{Mutators: mandated}, SkipValidators: true, Trace: true,
	})
	if err != nil {
		return nil, err
	}
	values := &Values{base: base, before: before, after: rendered.Package, writes: rendered.Writes}
	values.Package, err = withoutInputs(rendered.Package, base, before)
	return values, err
}

// Explains reports whether local's value in a conflict differs from the base's only by derived
// values, given the value that the unedited package has in a conflict about the same thing.
func Explains(conflict regraft.Conflict, unedited regraft.Value) bool {
	local := conflict.Local
	if local.Present == unedited.Present && local.Text == unedited.Text {
		return true
	}
	if !local.Present || !unedited.Present || !krm.IsStructured(conflict.File) {
		return false
	}
	own, others := parseValue(local), []*yamldoc.Node{parseValue(unedited), parseValue(conflict.Base)}
	return own != nil && len(own.Entries) > 0 && explained(own, others...)
}

func parseValue(value regraft.Value) *yamldoc.Node {
	file, err := yamldoc.Parse("value.yaml", value.Text)
	if err != nil || len(file.Docs) == 0 {
		return nil
	}
	return valuesOf(file)
}

// valuesOf returns the documents of a file as one list, without marks.
func valuesOf(file *yamldoc.File) *yamldoc.Node {
	if file == nil {
		return nil
	}
	return yamldoc.NewSequence(mapEach(file.Docs, func(doc *yamldoc.Doc) *yamldoc.Node {
		value, _ := krm.TakeMarks(doc.Root)
		return value
	})...)
}

// Without returns local with the base's version of each file that differs only by derived values.
func (v *Values) Without(local *regraft.Package) (*regraft.Package, error) {
	put := map[string]regraft.File{}
	var remove []string
	wasRendered := differing(v.base, v.Package)
	for _, pkg := range []*regraft.Package{v.base, v.Package} {
		for name := range pkg.All() {
			original, inBase := v.base.File(name)
			if !wasRendered(name) || krm.IsKptfile(name) || inBase && pkg != v.base {
				continue
			}
			own, present := local.File(name)
			values := valuesOf(parse(local, name))
			switch {
			case present && (values == nil || own.Mode != original.Mode):
			case !explained(values, valuesOf(parse(v.base, name)), valuesOf(parse(v.Package, name))):
			case inBase:
				put[name] = original
			default:
				remove = append(remove, name)
			}
		}
	}
	local, err := local.Edit(put, remove...)
	if err != nil {
		return nil, err
	}
	return v.withoutInKptfiles(local)
}

// withoutInKptfiles goes field by field, since a copy's Kptfile always differs from its blueprint's.
func (v *Values) withoutInKptfiles(local *regraft.Package) (*regraft.Package, error) {
	own := documents(local, krm.IsKptfile)
	inBase, inRendered := pair(own, documents(v.base, krm.IsKptfile)), pair(own, documents(v.Package, krm.IsKptfile))
	editor := newEditor(local)
	for _, d := range own {
		if inBase[d] != nil {
			editor.set(d, walk(change{old: inBase[d].value, new: d.value, others: []*yamldoc.Node{inRendered[d].node()}},
				func(c change) bool { return c.new.Equal(c.others[0]) }))
		}
	}
	return editor.result()
}

type written struct{ function, key, value string }

// DropDerived removes those overwrites that concern something added by hand, in a value that the
// same function wrote to the same key elsewhere: a label of the last release on the team's own
// resource, say. Rendering the base cannot show these, since the base lacks that resource.
func (v *Values) DropDerived(overwrites []Overwrite) []Overwrite {
	if !slices.ContainsFunc(overwrites, func(o Overwrite) bool { return o.added }) {
		return overwrites
	}
	known := map[written]bool{}
	var note func(function, key string, value *yamldoc.Node)
	note = func(function, key string, value *yamldoc.Node) {
		known[written{function, key, value.Canonical()}] = true
		for _, field := range value.Fields() {
			note(function, field.Key, field.Value)
		}
	}
	for _, o := range Overwrites(v.before, v.after, v.writes) {
		note(functionOf(o.Step), o.key, o.new)
	}
	return slices.DeleteFunc(overwrites, func(o Overwrite) bool {
		return o.added && known[written{functionOf(o.Step), o.key, o.old.Canonical()}]
	})
}

func functionOf(step string) string { return path.Base(fnimage.Parse(step).Repository) }
