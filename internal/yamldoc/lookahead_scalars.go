package yamldoc

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// This file finds where the scalars of ordinary YAML end. A scalar whose value is not simply its text, because
// of escapes or folded lines, is given to go-yaml by itself.

// hasOnlyOrdinaryCharacters reports whether text is free of what go-yaml refuses, skips, or takes for a line break.
func hasOnlyOrdinaryCharacters(text string) bool {
	for at := 0; at < len(text); at++ {
		if c := text[at]; ' ' <= c && c <= '~' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || 0xFFFD <= r && r <= 0xFFFF {
			return false
		}
		at += size - 1
	}
	return true
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// quotedEnd returns the offset after a quoted scalar, or -1.
func (l *lookahead) quotedEnd(start int) int {
	quote := l.text[start]
	for at := start + 1; at < len(l.text); at++ {
		switch c := l.text[at]; {
		case c == '\\' && quote == '"', c == '\'' && quote == '\'' && l.text[at+1] == '\'':
			at++
		case c == quote:
			return at + 1
		}
	}
	return -1
}

func setQuoted(node *yaml.Node, text string) error {
	style, special := yaml.DoubleQuotedStyle, "\\"
	if text[0] == '\'' {
		style, special = yaml.SingleQuotedStyle, "'"
	}
	node.Style, node.Tag, node.Value = style, tagString, text[1:len(text)-1]
	if strings.Contains(node.Value, special) || strings.Contains(node.Value, "\n") {
		return setFromLibrary(node, text)
	}
	return nil
}

// setFromLibrary gives a node the value of a scalar that stands alone in text, in the node's style.
func setFromLibrary(node *yaml.Node, text string) error {
	read, err := parseTree(text)
	if err != nil || read.Kind != yaml.ScalarNode || read.Style != node.Style {
		return errNotOrdinary
	}
	node.Value, node.Tag = read.Value, read.Tag
	return nil
}

// plainEnd returns the offset after the first line of a plain scalar, or start if none starts there.
func (l *lookahead) plainEnd(start int, inFlow bool) int {
	switch rest := l.text[start:]; rest[0] {
	case '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`', '\t':
		return start
	case '-', '.', '<':
		if l.isDash(start) || strings.HasPrefix(rest, "<<") || markerOf(rest) != "" {
			return start
		}
	}
	return l.wordsEnd(start, inFlow)
}

// wordsEnd returns the offset after the last word that a plain scalar has on this line.
func (l *lookahead) wordsEnd(start int, inFlow bool) int {
	end := start
	for at := start; ; at++ {
		switch l.text[at] {
		case ' ':
			if l.text[at+1] == '#' {
				return end
			}
			continue
		case '\n':
			return end
		case ':':
			if isSpace(l.text[at+1]) {
				return end
			}
		case ',', '?', '[', ']', '{', '}':
			if inFlow {
				return end
			}
		}
		end = at + 1
	}
}

// continuationEnd returns the offset after the last line of a plain scalar whose first line ends at end.
func (l *lookahead) continuationEnd(end, column int) int {
	for {
		at, found := l.nextToken(end)
		if found <= column || strings.Contains(l.text[end:at], "#") {
			return end
		}
		next := l.wordsEnd(at, false)
		if next == at {
			return end
		}
		end = next
	}
}

// blockScalarValue returns the value of a block scalar that the scanner has passed.
func (l *lookahead) blockScalarValue(lines *blockScalar, parentColumn int) (string, error) {
	// go-yaml takes a tab at the start of the first line for indentation.
	if content := strings.TrimLeft(lines.body, " \n"); content == "" || content[0] == '\t' {
		return "", errNotOrdinary
	}
	l.tabsInValues += strings.Count(lines.body, "\t")
	body, column := lines.body, parentColumn+lines.step
	if lines.unterminated {
		body = strings.TrimSuffix(body, "\n")
	}
	if lines.header != "|" && lines.header != "|-" {
		read, err := parseTree(spaces(parentColumn) + "- " + lines.header + "\n" + body)
		if err != nil || len(read.Content) != 1 {
			return "", errNotOrdinary
		}
		return read.Content[0].Value, nil
	}
	var value strings.Builder
	value.Grow(max(len(body)-column, 0))
	for line := range strings.Lines(body) {
		value.WriteString(line[min(column, leadingSpaces(line)):])
	}
	if lines.header == "|-" {
		return strings.TrimSuffix(value.String(), "\n"), nil
	}
	return value.String(), nil
}
