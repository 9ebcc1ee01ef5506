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
	return style{indent, pick(a, 0, indent), a.oneIn(5), a.oneIn(8), a.oneIn(3), a.oneIn(8)}
}

func (s style) spell(m model) *regraft.Package {
	files := map[string]string{}
	for _, r := range m {
		if files[r.path] != "" || s.opens {
			files[r.path] += "---\n"
		}
		files[r.path] += s.block(r.root, 0)
	}
	for path, text := range files {
		// Without its line end, a multi-line string at the end of a file would be another value.
		if s.unended && !strings.Contains(text[strings.LastIndexByte(text[:len(text)-1], '\n'):], "option ") {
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

func (s style) block(parent *tree, column int) (text string) {
	margin := strings.Repeat(" ", column)
	for _, t := range parent.children {
		if parent.shape == lines {
			text += margin + t.text + "\n"
			continue
		}
		if t.spaced && text != "" {
			text += "\n"
		}
		if t.above != "" && (text != "" || parent.key != "") {
			text += margin + "# " + t.above + "\n"
		}
		opener, end := t.key+":", "\n"
		if parent.shape == list {
			opener = "-"
		}
		if t.aside != "" {
			end = " # " + t.aside + "\n"
		}
		switch {
		case t.shape == lines:
			text += margin + opener + " |" + end + s.block(t, column+s.indent)
		case t.shape == scalar || len(t.children) == 0 || t.flow && t.key != "data":
			text += margin + opener + " " + flow(t) + end
		case parent.shape == list:
			text += margin + "- " + s.block(t, column+2)[column+2:]
		case t.shape == list:
			text += margin + opener + end + s.block(t, column+s.dashIndent)
		default:
			text += margin + opener + end + s.block(t, column+s.indent)
		}
	}
	return text
}

func flow(t *tree) string {
	parts := make([]string, len(t.children))
	for i, child := range t.children {
		if parts[i] = flow(child); t.shape == mapping {
			parts[i] = child.key + ": " + parts[i]
		}
	}
	switch t.shape {
	case mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	case list:
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return t.text
}
