package update_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// blueprint is the model from which the releases of the property test are written.
type blueprint struct {
	things []thing
	// setters has the default of each setter. A setter named "team", "zone" or "size" can be set by the user.
	setters map[string]string
	// names has each setter's present name, by the one that it had in the first release.
	names map[string]string
	steps []string
	// hasSubpackage adds a subpackage whose setter the parent's apply-setters writes.
	hasSubpackage bool
	notes         int
}

type thing struct {
	id, file string
	inList   bool
	// nameSetter, unless empty, fills in a part of the name.
	nameSetter string
	fields     []thingField
}

type thingField struct{ key, value, setter string }

// The steps that a blueprint can have. Half of them garble their own output.
var stepTexts = map[string]string{
	"setters":   "image: apply-setters:v0.2\n    configPath: setters.yaml",
	"namespace": "image: set-namespace:v0.4.1\n    configPath: package-context.yaml",
	"labels":    "image: set-labels:v0.2\n    configMap: {tier: web}",
	"replace":   "image: apply-replacements:v0.1.1\n    configPath: rules.yaml",
	"append": starlarkStep("append", `for r in ctx.resource_list["items"]:
  if r["kind"] == "Thing":
    r["spec"]["trail"] = r["spec"]["trail"] + "-once"
    r["spec"]["mounts"] = r["spec"]["mounts"] + [{"name": "injected"}]`),
	"generate": starlarkStep("generate", `def generate(items):
  for r in list(items):
    if r["kind"] == "Site":
      items.append({"apiVersion": "example.com/v1", "kind": "Route", "metadata": {"name": "route"}, "spec": {"host": r["spec"]["id"], "weight": "even"}})
generate(ctx.resource_list["items"])`),
}

func starlarkStep(name, source string) string {
	return "name: " + name + "\n    image: starlark:v0.5\n    configMap:\n      source: |\n        " + strings.ReplaceAll(source, "\n", "\n        ")
}

const replacementRules = `apiVersion: fn.kpt.dev/v1alpha1
kind: ApplyReplacements
metadata:
  name: rules
` + localConfig + `replacements:
- source: {kind: Site, fieldPath: spec.id}
  targets:
  - select: {kind: Thing}
    fieldPaths: [spec.claim]
    options: {delimiter: "-", index: 0}
`

type generator struct {
	*rand.Rand
	counter int
}

func (g *generator) word(prefix string) string {
	g.counter++
	return fmt.Sprint(prefix, g.counter)
}

func pick[T any](g *generator, items []T) T { return items[g.IntN(len(items))] }

func (g *generator) field(b blueprint) thingField {
	field := thingField{key: g.word("key"), value: g.word("value")}
	if g.IntN(2) == 0 {
		field.setter = pick(g, slices.Sorted(maps.Keys(b.setters)))
	}
	return field
}

func (g *generator) thing(b blueprint) thing {
	t := thing{id: g.word("thing"), file: pick(g, []string{"a.yaml", "b.yaml", "list.yaml"})}
	t.inList = t.file == "list.yaml"
	if g.IntN(3) == 0 {
		t.nameSetter = pick(g, slices.Sorted(maps.Keys(b.setters)))
	}
	for range 2 + g.IntN(3) {
		t.fields = append(t.fields, g.field(b))
	}
	return t
}

func (g *generator) blueprint() blueprint {
	b := blueprint{setters: map[string]string{}, names: map[string]string{}, steps: []string{"setters"}, hasSubpackage: g.IntN(3) == 0}
	for _, name := range []string{"team", "zone", "size", "unset"} {
		b.setters[name], b.names[name] = g.word("default"), name
	}
	for _, step := range []string{"namespace", "labels", "replace", "append", "generate"} {
		if g.IntN(2) == 0 {
			b.steps = append(b.steps, step)
		}
	}
	for range 2 + g.IntN(3) {
		b.things = append(b.things, g.thing(b))
	}
	return b
}

// next returns a later release.
func (g *generator) next(b blueprint) blueprint {
	b.setters, b.names, b.steps, b.things = maps.Clone(b.setters), maps.Clone(b.names), slices.Clone(b.steps), slices.Clone(b.things)
	for i := range b.things {
		b.things[i].fields = slices.Clone(b.things[i].fields)
	}
	b.notes++
	for range 1 + g.IntN(3) {
		t := &b.things[g.IntN(len(b.things))]
		field := &t.fields[g.IntN(len(t.fields))]
		switch g.IntN(11) {
		case 0, 1:
			field.value = g.word("value")
		case 2:
			t.fields = append(t.fields, g.field(b))
		case 3:
			t.fields = t.fields[:max(1, len(t.fields)-1)]
		case 4:
			b.things = append(b.things, g.thing(b))
		case 5:
			b.things = b.things[:max(1, len(b.things)-1)]
		case 6:
			b.setters["unset"] = g.word("default")
		case 7:
			b.names[pick(g, slices.Sorted(maps.Keys(b.setters)))] = g.word("renamed")
		case 8:
			field.setter, t.nameSetter = "", ""
		case 9:
			delete(b.setters, pick(g, []string{"zone", "size"}))
		default:
			step := pick(g, []string{"namespace", "labels", "replace", "append", "generate"})
			if others := slices.DeleteFunc(slices.Clone(b.steps), func(s string) bool { return s == step }); len(others) < len(b.steps) {
				b.steps = others
			} else {
				b.steps = append(b.steps, step)
			}
		}
	}
	return b
}

func (b blueprint) marked(value, setter, suffix string) string {
	if _, exists := b.setters[setter]; !exists {
		return value + suffix
	}
	return fmt.Sprintf("%s%s # kpt-set: ${%s}%s", value, suffix, b.names[setter], suffix)
}

func (b blueprint) text(t thing) string {
	text := fmt.Sprintf("apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: %s\n  namespace: example\nspec:\n  id: %s\n", b.marked("name", t.nameSetter, "-"+t.id), t.id)
	text += "  claim: example-data\n  trail: start\n  mounts:\n  - name: own\n"
	text += fmt.Sprintf("  refs:\n  - name: %s\n", b.marked("ref", t.nameSetter, "-ref"))
	for _, field := range t.fields {
		text += fmt.Sprintf("  %s: %s\n", field.key, b.marked(field.value, field.setter, "-x"))
	}
	return text
}

func settersFile(lines string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: setters\n" + localConfig + "data:\n" + lines
}

func (b blueprint) files() files {
	f := files{
		"Kptfile": kptfile("web") + "pipeline:\n  mutators:\n", "package-context.yaml": packageContext, "rules.yaml": replacementRules,
		"site.yaml": "apiVersion: example.com/v1\nkind: Site\nmetadata:\n  name: site\n  namespace: example\nspec:\n  id: example\n",
		"NOTES":     fmt.Sprintln(b.notes),
	}
	for _, step := range b.steps {
		f["Kptfile"] += "  - " + stepTexts[step] + "\n"
	}
	var setters string
	for _, name := range slices.Sorted(maps.Keys(b.setters)) {
		setters += fmt.Sprintf("  %s: %s\n", b.names[name], b.setters[name])
		// A rename is defined by the fields that both releases mark, so each setter has one that stays.
		f["site.yaml"] += fmt.Sprintf("  %s: %s\n", name, b.marked("placeholder", name, ""))
	}
	f["setters.yaml"] = settersFile(setters)
	for _, t := range b.things {
		switch {
		case t.inList && f[t.file] == "":
			f[t.file] = "apiVersion: v1\nkind: List\nitems:\n"
			fallthrough
		case t.inList:
			f[t.file] += "- " + strings.TrimSuffix(strings.ReplaceAll(b.text(t), "\n", "\n  "), "  ")
		default:
			f[t.file] += "---\n" + b.text(t)
		}
	}
	if b.hasSubpackage {
		f["sub/Kptfile"] = kptfile("sub") + "pipeline:\n  mutators:\n  - " + stepTexts["setters"] + "\n"
		f["sub/setters.yaml"] = settersFile("  inner: " + b.marked("inner", "team", "-sub") + "\n")
		f["sub/db.yaml"] = configMap("db", "owner: nobody # kpt-set: ${inner}")
	}
	return f
}
