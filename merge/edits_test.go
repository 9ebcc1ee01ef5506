package merge_test

import (
	"slices"
	"strings"
)

// edited returns a model with a few edits of the kinds that people make.
func (a *author) edited(m modelPackage, edits int) modelPackage {
	m = m.clone()
	for range edits {
		i := a.choose(len(m))
		isResource := m[i].path != valuesFile && m[i].path != listFile
		switch choice := a.choose(24); {
		case choice == 0:
			m = slices.Insert(m, i, a.document())
		case choice == 1 && len(m) > 1:
			m = slices.Delete(m, i, i+1)
		case choice == 2 && isResource:
			m[i].path = a.path()
		case choice == 3 && isResource:
			name := m[i].root.child("metadata").child("name")
			name.text = a.renamed(name.text)
		case choice == 4:
			a.addAlias(m[i].root)
		case choice < 11:
			a.editLayout(pick(a, spots(m[i].root)...))
		default:
			a.editValue(pick(a, spots(m[i].root)...))
		}
	}
	return m
}

// spot is a tree in its parent.
type spot struct{ parent, node *tree }

func spots(root *tree) (found []spot) {
	root.walk(func(parent, node *tree) { found = append(found, spot{parent, node}) })
	return found
}

// isIdentity reports whether a tree says which resource or item it is in, so that it must stay.
func (t *tree) isIdentity() bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata", "name", "items", "containerPort"}, t.key)
}

func (a *author) addComment(t *tree) {
	place := pick(a, apart, above, above, beside, beside, below)
	if place == beside {
		t.comments[place] = nil
	}
	t.comments[place] = slices.Insert(t.comments[place], a.choose(len(t.comments[place])+1), a.word("note "))
}

func (a *author) editLayout(s spot) {
	t := s.node
	place := slices.IndexFunc(t.comments[:], func(comments []string) bool { return len(comments) > 0 })
	switch choice := a.choose(8); {
	case choice < 2 && place >= 0:
		t.comments[place][a.choose(len(t.comments[place]))] = a.word("note ")
	case choice < 4 && place >= 0:
		t.comments[place] = t.comments[place][1:]
	case choice == 4:
		t.spaced = !t.spaced
	case choice == 5 && t.shape != scalar:
		t.brackets = pick(a, noBrackets, oneLine, manyLines)
	case choice == 5 && s.parent.shape != lines && strings.HasPrefix(t.text, "v") && !t.isIdentity():
		t.text = `"` + t.text + `"`
	default:
		a.addComment(t)
	}
}

func (a *author) editValue(s spot) {
	siblings, t := &s.parent.children, s.node
	at := slices.Index(*siblings, t)
	switch choice := a.choose(12); {
	case choice < 2:
		*siblings = slices.Insert(*siblings, at+a.choose(2), a.decoratedChild(s.parent))
	case choice == 2:
		other := a.choose(len(*siblings))
		(*siblings)[at], (*siblings)[other] = (*siblings)[other], t
	case t.key == "name" && s.parent.key != "metadata":
		t.text = a.renamed(t.text)
	case t.key == "containerPort":
		t.text = a.word("2000")
	case t.isIdentity():
	case choice < 5:
		if len(*siblings) > 1 || s.parent.key != "" && s.parent.shape != lines {
			*siblings = slices.Delete(*siblings, at, at+1)
		}
	case s.parent.shape != mapping:
		a.editItem(s)
	case choice == 5:
		t.shape, t.children, t.alias, t.text = scalar, nil, "", pick(a, "null", "{}", "[]", `""`, "true")
	case t.shape == scalar:
		t.text, t.alias = a.value("").text, ""
	case choice < 8 && isFreeKey(t.key):
		t.key = a.renamed(t.key)
	}
}

// isFreeKey reports whether a key is one that no Kubernetes type prescribes.
func isFreeKey(key string) bool {
	return slices.ContainsFunc([]string{"group", "options", "parts", "rules", "hosts", "extra", "app.conf"}, func(prefix string) bool {
		return strings.HasPrefix(key, prefix)
	})
}

func (a *author) decoratedChild(parent *tree) *tree {
	child := a.childFor(parent)
	child.spaced = a.oneIn(6)
	if a.oneIn(3) {
		a.addComment(child)
	}
	return child
}

// editItem rewrites a line or a scalar item. A flag keeps its name.
func (a *author) editItem(s spot) {
	switch flag, _, hasValue := strings.Cut(s.node.text, "=v"); {
	case s.node.shape != scalar:
	case hasValue:
		s.node.text = flag + a.word("=v")
	case strings.HasPrefix(flag, "-Xmx"):
		s.node.text = a.word("-Xmx") + "m"
	default:
		s.node.text = a.childFor(s.parent).text
	}
}

// addAlias anchors the value of a key, and adds a key further down that refers to it.
func (a *author) addAlias(root *tree) {
	keys := slices.DeleteFunc(spots(root), func(s spot) bool {
		return s.parent.shape != mapping || s.node.isIdentity() || s.node.alias != ""
	})
	if len(keys) == 0 {
		return
	}
	i := a.choose(len(keys))
	target, later := keys[i].node, pick(a, keys[i:]...)
	if target.anchor == "" {
		target.anchor = a.word("anchor")
	}
	alias := a.value(a.word("key"))
	alias.alias = target.anchor
	later.parent.children = append(later.parent.children, alias)
}
