package yamldoc

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

type quoting uint8

const (
	plain quoting = iota
	singleQuoted
	doubleQuoted
	literal
	folded
)

func (q quoting) isBlock() bool { return q >= literal }

func quotingOf(style yaml.Style) quoting {
	switch {
	case style&yaml.SingleQuotedStyle != 0:
		return singleQuoted
	case style&yaml.DoubleQuotedStyle != 0:
		return doubleQuoted
	case style&yaml.LiteralStyle != 0:
		return literal
	case style&yaml.FoldedStyle != 0:
		return folded
	}
	return plain
}

// String returns a string, quoted only if it would otherwise be read as something else.
func String(value string) *Node { return newString(value, plain) }

// SingleQuoted returns a string, in single quotes if they can hold it.
func SingleQuoted(value string) *Node { return newString(value, singleQuoted) }

// WithString returns another string in this scalar's quoting and under its anchor.
func (n *Node) WithString(value string) *Node {
	edited := newString(value, n.scalar.quoting)
	if lines, old := edited.scalar.lines, n.scalar.lines; lines != nil && old != nil {
		lines.body, lines.step = indentLines(dedentLines(lines.body, lines.step), old.step), old.step
		edited.source.style = n.source.style
	}
	return edited.WithAnchor(n.Anchor())
}

func newPlain(tag, text string) *Node {
	return (&Node{Kind: Scalar, Value: text, tag: tag, scalar: scalarLayout{text: text}}).computeHash()
}

func newString(value string, wanted quoting) *Node {
	n := &Node{Kind: Scalar, tag: tagString, Value: value}
	oneLine := isPrintable(value, "")
	switch {
	case wanted == plain && oneLine && canBePlain(value):
		n.scalar.text = value
	case wanted == singleQuoted && oneLine:
		n.scalar.quoting, n.scalar.text = singleQuoted, "'"+strings.ReplaceAll(value, "'", "''")+"'"
	case (wanted.isBlock() || wanted == plain && !oneLine) && canBeLiteral(value):
		header := "|"
		if !strings.HasSuffix(value, "\n") {
			header, value = "|-", value+"\n"
		} else if strings.HasSuffix(value, "\n\n") {
			header = "|+"
		}
		n.scalar.quoting = literal
		n.scalar.lines = &blockScalar{header: header, body: indentLines(value, defaultStep), step: defaultStep}
	default:
		n.scalar.quoting, n.scalar.text = doubleQuoted, strconv.Quote(value)
	}
	return n.computeHash()
}

func isPrintable(text, alsoAllowed string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsGraphic(r) && !strings.ContainsRune(alsoAllowed, r)
	})
}

// sexagesimal matches what YAML 1.1 reads as a number in base 60, such as 12:30.
var sexagesimal = regexp.MustCompile(`^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?$`)

func canBePlain(text string) bool {
	return isPlainSyntax(text) && !isYAML11Bool(text) && text != "=" && text != "<<" &&
		resolvedTag(text) == tagString && !sexagesimal.MatchString(text)
}

func isPlainSyntax(text string) bool {
	return text != "" && text != "-" && text == strings.TrimSpace(text) &&
		!strings.ContainsAny(text[:1], "?:,[]{}#&*!|>'\"%@`") && !strings.HasSuffix(text, ":") &&
		!strings.HasPrefix(text, "- ") && !strings.HasPrefix(text, "---") && !strings.HasPrefix(text, "...") &&
		!strings.Contains(text, ": ") && !strings.Contains(text, " #")
}

func resolvedTag(text string) string {
	// Most text is a word that no other type could be: true, false and null are the only ones that begin with a letter.
	if text != "" && isLetter(text[0]) && (len(text) > len("false") || !strings.ContainsAny(text[:1], "tTfFnN")) {
		return tagString
	}
	return (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).ShortTag()
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

func canBeLiteral(text string) bool {
	content := strings.TrimLeft(text, "\n")
	return content != "" && content[0] != ' ' && content[0] != '\t' && isPrintable(text, "\n\t")
}

// FoldedLines returns the lines of a folded block scalar as they are written, less their indentation.
func (n *Node) FoldedLines() (string, bool) {
	if !n.Is(Scalar) || n.scalar.quoting != folded {
		return "", false
	}
	return dedentLines(n.scalar.lines.body, len(n.source.indent)+n.scalar.lines.step), true
}

// WithFoldedLines returns a folded block scalar with other lines. It ends as upstream's does, unless
// this one ends otherwise than base's.
func (n *Node) WithFoldedLines(lines string, base, upstream *Node) *Node {
	chomping := func(n *Node) string {
		if n.scalar.lines.unterminated {
			return "-"
		}
		return strings.Trim(n.scalar.lines.header, ">123456789")
	}
	header := ">" + chomping(n)
	if chomping(n) == chomping(base) {
		header = ">" + chomping(upstream)
	}
	step := min(n.scalar.lines.step, 9)
	if strings.HasPrefix(strings.TrimLeft(lines, "\n"), " ") {
		header += strconv.Itoa(step)
	}
	parsed, err := parseBody("k: "+header+"\n"+indentLines(lines, step), false)
	if err != nil {
		return n.WithString(lines)
	}
	edited := *parsed.root.Value.Get("k")
	edited.source.style = n.source.style
	return edited.WithAnchor(n.Anchor())
}

// flowText spells a scalar for a place between brackets.
func (n *Node) flowText(asJSON bool) string {
	tag, value := n.typedValue()
	switch {
	case asJSON && !n.scalar.quoting.isBlock() && json.Valid([]byte(n.scalar.text)):
		return n.scalar.text
	case tag == tagNull && (asJSON || n.isImplicitNull()):
		return "null"
	case asJSON && tag == tagBool:
		return strconv.FormatBool(value[0] == 't' || value[0] == 'y' || value == "on")
	case asJSON:
		return jsonString(n.Value)
	case n.scalar.quoting.isBlock(), n.scalar.quoting == plain && !n.scalar.inFlow && strings.ContainsAny(n.scalar.text, ",[]{}?"):
		return strconv.Quote(n.Value)
	}
	return n.scalar.text
}

func jsonString(value string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func formatKey(key string) string {
	if key == "<<" || isPrintable(key, "") && canBePlain(key) && !strings.ContainsAny(key, ",[]{}?") {
		return key
	}
	return strconv.Quote(key)
}
