package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// The laws are tried on a model of a package that shares no code with the merge: trees that are
// edited at random (edits_test.go), and then spelled in a random style (style_test.go).

type shape int

const (
	scalar shape = iota
	lines        // a multi-line string, with a child for each line
	mapping
	list
)

type brackets int

const (
	noBrackets brackets = iota
	oneLine
	manyLines
)

type tree struct {
	id       int // the same on each side
	shape    shape
	key      string
	text     string // of a scalar, as it is spelled
	children []*tree

	// A scalar with an alias is written as that alias, or as its text if no such anchor precedes it.
	anchor, alias string

	brackets brackets
	spaced   bool // a blank line stands above
	comments [commentPlaces][]string
}

// The places of a tree's comments.
const (
	apart  = iota // above, and parted from the key by a blank line
	above         // directly above
	beside        // on the line of the key, or of the opening bracket
	below         // after the value, and indented further than the key
	commentPlaces
)

func (t *tree) clone() *tree {
	copied := *t
	copied.children = make([]*tree, len(t.children))
	for i, child := range t.children {
		copied.children[i] = child.clone()
	}
	for place, comments := range t.comments {
		copied.comments[place] = slices.Clone(comments)
	}
	return &copied
}

func (t *tree) child(key string) *tree {
	if i := slices.IndexFunc(t.children, func(c *tree) bool { return c.key == key }); i >= 0 {
		return t.children[i]
	}
	return nil
}

// walk visits every tree below t.
func (t *tree) walk(visit func(parent, node *tree)) {
	for _, child := range t.children {
		visit(t, child)
		child.walk(visit)
	}
}

type modelDocument struct {
	path string
	root *tree
}

type modelPackage []modelDocument

func (m modelPackage) clone() modelPackage {
	copied := slices.Clone(m)
	for i := range copied {
		copied[i].root = m[i].root.clone()
	}
	return copied
}

// author makes and edits models. No word that it invents comes twice, so a word tells where it came from.
type author struct {
	// tape holds the next choices, so that a fuzzer can change one at a time. The rest are random.
	tape   []byte
	random *rand.Rand
	words  int
}

func newAuthor(seed uint64) *author {
	return &author{random: rand.New(rand.NewPCG(seed, 0))}
}

func (a *author) choose(n int) int {
	choice := a.random.IntN(n)
	if len(a.tape) > 0 {
		choice, a.tape = int(a.tape[0])%n, a.tape[1:]
	}
	return choice
}

func pick[T any](a *author, choices ...T) T { return choices[a.choose(len(choices))] }

func (a *author) oneIn(n int) bool { return a.choose(n) == n-1 }

func (a *author) number() int {
	a.words++
	return a.words
}

func (a *author) word(prefix string) string { return prefix + strconv.Itoa(a.number()) }

func (a *author) field(key, text string) *tree { return &tree{id: a.number(), key: key, text: text} }

func (a *author) collection(shape shape, key string, children ...*tree) *tree {
	return &tree{id: a.number(), shape: shape, key: key, children: children}
}

func (a *author) fields(key string, children ...*tree) *tree {
	return a.collection(mapping, key, children...)
}

// several returns a collection with at least one child.
func (a *author) several(shape shape, key string, most int) *tree {
	t := a.collection(shape, key)
	for range 1 + a.choose(most) {
		t.children = append(t.children, a.childFor(t))
	}
	return t
}

func (a *author) value(key string) *tree {
	text := a.word(pick(a, "v", "v", "", "1.", "registry.example/app:v", "ключ-", "two words "))
	return a.field(key, pick(a, text, text, text, `"`+text+`"`, `'`+text+`'`, `"`+text+` # kept: {x}"`))
}

// childFor returns a new child that suits a collection.
func (a *author) childFor(parent *tree) *tree {
	key := originalName(parent.key)
	switch {
	case parent.shape == lines && a.oneIn(6):
		return a.field("", "option end")
	case parent.shape == lines:
		return a.field("", a.word("option ")+pick(a, " = on", ";", ": # yes"))
	case parent.shape == mapping && key != "labels" && a.oneIn(4):
		return a.several(mapping, a.word("group"), 2)
	case parent.shape == mapping:
		return a.value(a.word(pick(a, "key", "example.com/key")))
	case key == "containers":
		return a.container()
	case key == "env", key == "parts":
		return a.fields("", a.field("name", a.word("VAR")), a.value("value"))
	case key == "ports":
		return a.fields("", a.field("name", a.word("port")), a.field("containerPort", a.freePort(parent)))
	case key == "rules":
		return a.fields("", a.value("verb"), a.value("target"))
	case key == "items":
		return a.resource()
	}
	return a.field("", a.argument(parent))
}

// argument returns a word, a flag with its value, or a flag that a list may well have twice.
func (a *author) argument(list *tree) string {
	hasHeap := slices.ContainsFunc(list.children, func(t *tree) bool { return strings.HasPrefix(t.text, "-Xmx") })
	switch choice := a.choose(8); {
	case choice < 2:
		return a.word("--flag") + a.word("=v")
	case choice == 2:
		return "--set"
	case choice == 3 && !hasHeap && originalName(list.key) == "args":
		return a.word("-Xmx") + "m"
	}
	return a.word("arg")
}

// freePort returns a number that the list lacks, and that the other side may well choose too.
func (a *author) freePort(ports *tree) string {
	for number := ports.id*10 + a.choose(3); ; number++ {
		isTaken := false
		ports.walk(func(_, t *tree) { isTaken = isTaken || t.text == strconv.Itoa(number) })
		if !isTaken {
			return strconv.Itoa(number)
		}
	}
}

func (a *author) container() *tree {
	container := a.fields("", a.field("name", a.word("c")), a.value("image"), a.several(list, "args", 4), a.several(list, "env", 2))
	if a.oneIn(2) {
		ports := a.several(list, "ports", 2)
		for _, port := range ports.children {
			port.child("containerPort").text = a.word("1000")
		}
		container.children = append(container.children, ports)
	}
	return container
}

func (a *author) resource() *tree {
	head := func(apiVersion, kind string, body *tree) *tree {
		metadata := a.fields("metadata", a.field("name", a.word("r")), a.several(mapping, "labels", 2))
		return a.fields("", a.field("apiVersion", apiVersion), a.field("kind", kind), metadata, body)
	}
	switch a.choose(3) {
	case 0:
		pod := a.fields("spec", a.several(list, "containers", 2))
		return head("apps/v1", "Deployment", a.fields("spec", a.value("replicas"), a.fields("template", pod)))
	case 1:
		data := a.fields("data", a.value("mode"))
		data.children = slices.Insert(data.children, a.choose(2), a.several(lines, "app.conf", 5))
		return head("v1", "ConfigMap", data)
	}
	return head("example.com/v1", "Widget",
		a.fields("spec", a.several(mapping, "options", 3), a.several(list, "parts", 3), a.several(list, "rules", 3)))
}

// The files that hold one document, which has no name.
const (
	valuesFile = "values.yaml"
	listFile   = "list.yaml"
)

func (a *author) path() string { return pick(a, "app.yaml", "app.yaml", "more.yml", "dir/Other.YAML") }

func (a *author) model() (m modelPackage) {
	for range 1 + a.choose(3) {
		m = append(m, a.document())
	}
	switch a.choose(6) {
	case 0, 1:
		root := a.several(mapping, "", 4)
		root.children = append(root.children, a.several(list, "hosts", 3), a.several(pick(a, lines, mapping), "extra", 3))
		m = append(m[1:], modelDocument{valuesFile, a.decorated(root)})
	case 2:
		root := a.fields("", a.field("apiVersion", "v1"), a.field("kind", "List"), a.several(list, "items", 2))
		m = append(m[1:], modelDocument{listFile, a.decorated(root)})
	}
	return m
}

func (a *author) document() modelDocument { return modelDocument{a.path(), a.decorated(a.resource())} }

// decorated gives a tree its brackets, blank lines, comments and anchors.
func (a *author) decorated(root *tree) *tree {
	root.walk(func(_, t *tree) {
		t.spaced = a.oneIn(15)
		if a.oneIn(10) {
			t.brackets = pick(a, oneLine, manyLines)
		}
		for i := 0; i < 3 && a.oneIn(6); i++ {
			a.addComment(t)
		}
	})
	if a.oneIn(4) {
		a.addAlias(root)
	}
	return root
}

// A renamed thing has its old name and a suffix, so that the laws can tell what it was.
func (a *author) renamed(name string) string {
	return fmt.Sprintf("%s-new%d", originalName(name), a.number())
}

func originalName(name string) string {
	name, _, _ = strings.Cut(name, "-new")
	return name
}
