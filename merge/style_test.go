package merge_test

import (
	"strings"

	"github.com/regraft/regraft"
)

// style is one way in which people save YAML.
type style struct {
	indent, dashIndent        int
	crlf, bom, opens, unended bool
}

func (a *author) style() style {
	indent := pick(a, 2, 2, 3, 4)
	return style{indent, pick(a, 0, indent), a.oneIn(5), a.oneIn(8), a.oneIn(3), a.oneIn(5)}
}

// restyled returns the style in which a side saves what it got in the usual one.
func (a *author) restyled(usual style) style {
	switch a.choose(8) {
	case 0:
		return a.style()
	case 1:
		usual.unended = !usual.unended
	}
	return usual
}

func (s style) spell(m modelPackage) *regraft.Package {
	files := map[string]string{}
	for _, doc := range m {
		if files[doc.path] != "" || s.opens {
			files[doc.path] += "---\n"
		}
		files[doc.path] += (&speller{style: s, anchors: map[string]bool{}}).block(doc.root, 0)
	}
	for path, text := range files {
		if s.unended {
			text = strings.TrimSuffix(text, "\n")
		}
		if s.crlf {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		if s.bom {
			text = "\ufeff" + text
		}
		files[path] = text
	}
	return must(regraft.FromMap(files))
}

// speller writes one document.
type speller struct {
	style
	anchors map[string]bool // those whose value has been written
}

func margin(column int) string { return strings.Repeat(" ", column) }

func commentLines(comments []string, column int) (text string) {
	for _, comment := range comments {
		text += margin(column) + "# " + comment + "\n"
	}
	return text
}

func (t *tree) linesAbove(column int) (text string) {
	if t.spaced {
		text = "\n"
	}
	if len(t.comments[apart]) > 0 {
		text += commentLines(t.comments[apart], column) + "\n"
	}
	return text + commentLines(t.comments[above], column)
}

func (t *tree) lineEnd() string {
	if len(t.comments[beside]) == 0 {
		return "\n"
	}
	return " # " + t.comments[beside][0] + "\n"
}

func (t *tree) anchorText() string {
	if t.anchor == "" {
		return ""
	}
	return " &" + t.anchor
}

func (t *tree) hasLines() bool {
	found := t.shape == lines
	t.walk(func(_, node *tree) { found = found || node.shape == lines })
	return found
}

func (t *tree) endsInLines() bool {
	return t.shape == lines || len(t.children) > 0 && t.children[len(t.children)-1].endsInLines()
}

func (s *speller) block(parent *tree, column int) (text string) {
	for _, t := range parent.children {
		opener := t.key + ":"
		if parent.shape == list {
			opener = "-"
		}
		text += t.linesAbove(column) + margin(column) + opener + s.blockValue(parent, t, column)
		s.anchors[t.anchor] = true
		if !t.endsInLines() { // of which the comment would be one more
			text += commentLines(t.comments[below], column+s.indent)
		}
	}
	return text
}

// blockValue returns what follows a key or a dash.
func (s *speller) blockValue(parent, t *tree, column int) string {
	switch {
	case t.shape == lines:
		text := t.anchorText() + " |" + t.lineEnd()
		for _, line := range t.children {
			text += margin(column+s.indent) + line.text + "\n"
		}
		return text
	case len(t.children) == 0 || t.brackets == oneLine && !t.hasLines():
		return s.flow(t) + t.lineEnd()
	case t.brackets == manyLines && !t.hasLines():
		return s.flowOverLines(t, column)
	case parent.shape == list:
		item := s.block(t, column+2)
		if t.lineEnd() != "\n" || t.children[0].linesAbove(0) != "" {
			return t.lineEnd() + item
		}
		return item[column+1:]
	case t.shape == list:
		return t.anchorText() + t.lineEnd() + s.block(t, column+s.dashIndent)
	}
	return t.anchorText() + t.lineEnd() + s.block(t, column+s.indent)
}

func (t *tree) bracketPair() (opening, closing string) {
	if t.shape == mapping {
		return "{", "}"
	}
	return "[", "]"
}

// flow returns a space, and the value on one line.
func (s *speller) flow(t *tree) string {
	defer func() { s.anchors[t.anchor] = true }()
	if t.alias != "" && s.anchors[t.alias] && t.anchor == "" {
		return " *" + t.alias
	}
	if t.shape == scalar {
		return t.anchorText() + " " + t.text
	}
	parts := make([]string, len(t.children))
	for i, child := range t.children {
		parts[i] = s.flowEntry(t, child)
	}
	opening, closing := t.bracketPair()
	return t.anchorText() + " " + opening + strings.Join(parts, ", ") + closing
}

func (s *speller) flowEntry(parent, t *tree) string {
	if parent.shape == list {
		return s.flow(t)[1:]
	}
	return t.key + ":" + s.flow(t)
}

func (s *speller) flowOverLines(t *tree, column int) string {
	opening, closing := t.bracketPair()
	text, inner := t.anchorText()+" "+opening+t.lineEnd(), column+s.indent
	for _, child := range t.children {
		text += child.linesAbove(inner) + margin(inner) + s.flowEntry(t, child) + "," + child.lineEnd()
		text += commentLines(child.comments[below], inner+s.indent)
	}
	return text + margin(column) + closing + "\n"
}
