package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// The laws are tried on a model of a package that shares no code with the merge: trees that are
// edited at random, and then spelled in a random style.

type shape int

const (
	scalar shape = iota
	lines        // a multi-line string, with a child for each line
	mapping
	list
)

type tree struct {
	shape    shape
	key      string
	text     string // of a scalar, as it is spelled
	children []*tree

	flow, spaced bool
	above, aside string // comments
}

func (t *tree) clone() *tree {
	copied := *t
	copied.children = make([]*tree, len(t.children))
	for i, child := range t.children {
		copied.children[i] = child.clone()
	}
	return &copied
}

func field(key, text string) *tree { return &tree{key: key, text: text} }
func fields(key string, children ...*tree) *tree {
	return &tree{shape: mapping, key: key, children: children}
}
func items(key string, children ...*tree) *tree {
	return &tree{shape: list, key: key, children: children}
}

type modelResource struct {
	path string
	root *tree
}

type model []modelResource

func (m model) clone() model {
	copied := slices.Clone(m)
	for i := range copied {
		copied[i].root = m[i].root.clone()
	}
	return copied
}

// author makes and edits models. No word that it invents comes twice.
type author struct {
	*rand.Rand
	words int
}

func newAuthor(seed uint64) *author { return &author{Rand: rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](a *author, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *author) oneIn(n int) bool { return a.IntN(n) == 0 }

func (a *author) word(prefix string) string {
	a.words++
	return fmt.Sprintf("%s%d", prefix, a.words)
}

func (a *author) scalarText() string {
	return a.word(pick(a, "v", "v", "", "1.", "registry.example/app:v", "ключ-", "two words ")) + pick(a, "", "", "", "0")
}

func (a *author) value(key string) *tree {
	text := a.scalarText()
	return field(key, pick(a, text, text, text, `"`+text+`"`, `'`+text+`'`, `"`+text+` # kept: {x}"`))
}

func (a *author) several(most int, build func() *tree) (children []*tree) {
	for range 1 + a.IntN(most) {
		children = append(children, build())
	}
	return children
}

func (a *author) labels(key string) *tree {
	return fields(key, a.several(3, func() *tree { return a.value(a.word(pick(a, "label", "example.com/l"))) })...)
}

func (a *author) line() *tree { return field("", a.word("option ")+pick(a, " = on", ";", ": # yes")) }

func (a *author) variable() *tree { return fields("", field("name", a.word("VAR")), a.value("value")) }

func (a *author) container() *tree {
	return fields("", field("name", a.word("c")), a.value("image"),
		items("args", a.several(4, func() *tree { return field("", a.word("arg")) })...),
		items("env", a.several(3, a.variable)...),
		fields("resources", fields("limits", a.value("cpu"), a.value("memory"))))
}

func (a *author) resource() modelResource {
	head := func(apiVersion, kind string, body ...*tree) *tree {
		metadata := fields("metadata", field("name", a.word("r")), a.labels("labels"))
		return fields("", append([]*tree{field("apiVersion", apiVersion), field("kind", kind), metadata}, body...)...)
	}
	var root *tree
	switch a.IntN(3) {
	case 0:
		pod := fields("spec", items("containers", a.several(2, a.container)...), a.labels("nodeSelector"))
		root = head("apps/v1", "Deployment", fields("spec", a.value("replicas"), fields("template", pod)))
	case 1:
		script := &tree{shape: lines, key: "app.conf", children: a.several(6, a.line)}
		root = head("v1", "ConfigMap", fields("data", a.value("mode"), script, a.value("level")))
	default:
		root = head("example.com/v1", "Widget", fields("spec", a.labels("options"), items("parts", a.several(4, a.variable)...)))
	}
	for _, spot := range spots(root) {
		spot.node.flow = a.oneIn(10)
		spot.node.spaced = a.oneIn(20)
		if a.oneIn(8) {
			a.comment(spot.node)
		}
	}
	return modelResource{a.path(), root}
}

func (a *author) path() string { return pick(a, "app.yaml", "app.yaml", "more.yml", "dir/Other.YAML") }

func (a *author) comment(node *tree) {
	*pick(a, &node.above, &node.aside) = a.word("note ")
}

func (a *author) model() (m model) {
	for range 1 + a.IntN(4) {
		m = append(m, a.resource())
	}
	return m
}

type spot struct {
	parent, node *tree
}

// spots returns the nodes that may be edited: all but those that say which resource or item it is.
func spots(parent *tree) (found []spot) {
	for _, child := range parent.children {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "name"}, child.key) {
			found = append(found, spot{parent, child})
		}
		found = append(found, spots(child)...)
	}
	return found
}

// edited returns a model with a few edits of the kinds that people make.
func (a *author) edited(m model) model {
	m = m.clone()
	for range 1 + a.IntN(6) {
		i := a.IntN(len(m))
		switch a.IntN(20) {
		case 0:
			m = slices.Insert(m, i, a.resource())
		case 1:
			if len(m) > 1 {
				m = slices.Delete(m, i, i+1)
			}
		case 2:
			m[i].path = a.path()
		default:
			if editable := spots(m[i].root); len(editable) > 0 {
				a.edit(pick(a, editable...))
			}
		}
	}
	return m
}

func (a *author) edit(s spot) {
	siblings := &s.parent.children
	at := slices.Index(*siblings, s.node)
	switch choice := a.IntN(10); {
	case choice < 2:
		*siblings = slices.Insert(*siblings, at+a.IntN(2), a.sibling(s))
	case choice < 4 && (len(*siblings) > 1 || s.parent.shape != lines):
		*siblings = slices.Delete(*siblings, at, at+1)
	case choice == 4:
		a.comment(s.node)
	case choice == 5 && s.parent.shape != lines:
		other := a.IntN(len(*siblings))
		(*siblings)[at], (*siblings)[other] = (*siblings)[other], s.node
	case s.parent.shape != mapping:
		if s.node.shape == scalar {
			s.node.text = a.sibling(s).text
		}
	case choice == 6:
		s.node.shape, s.node.children, s.node.text = scalar, nil, pick(a, "null", "{}", "[]", `""`, "true")
	case s.node.shape == scalar:
		s.node.text = a.value("").text
	}
}

func (a *author) sibling(s spot) *tree {
	switch {
	case s.parent.shape == lines:
		return a.line()
	case s.parent.shape == mapping:
		return pick(a, a.value, a.labels)(a.word("key"))
	case s.node.shape == mapping:
		return a.variable()
	}
	return field("", a.word("arg"))
}
