package yamldoc

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/internal/yamlfault"
)

var yamlStyles = [...]yaml.Style{
	singleQuoted: yaml.SingleQuotedStyle, doubleQuoted: yaml.DoubleQuotedStyle,
	literal: yaml.LiteralStyle, folded: yaml.FoldedStyle,
}

// YAML returns a copy as go-yaml's nodes, with quoting and comments, and with aliases expanded.
func (n *Node) YAML() *yaml.Node {
	// The counts are of values, so mappings need room for their keys too.
	nodes := make([]yaml.Node, 2*n.size)
	return n.export(&nodes)
}

func (n *Node) export(free *[]yaml.Node) *yaml.Node {
	next := func() *yaml.Node {
		node := &(*free)[0]
		*free = (*free)[1:]
		return node
	}
	out := next()
	switch n.Kind {
	case Scalar:
		out.Kind, out.Tag, out.Value, out.Style = yaml.ScalarNode, n.tag, n.Value, yamlStyles[n.scalar.quoting]
		if n.props().tag != "" {
			out.Style |= yaml.TaggedStyle
		}
		return out
	case Mapping:
		out.Kind, out.Tag, out.Content = yaml.MappingNode, "!!map", make([]*yaml.Node, 0, 2*n.Len())
	case Sequence:
		out.Kind, out.Tag, out.Content = yaml.SequenceNode, "!!seq", make([]*yaml.Node, 0, n.Len())
	}
	if n.flow != nil {
		out.Style = yaml.FlowStyle
	}
	for _, entry := range n.Entries() {
		value := entry.Value.export(free)
		first, commented := value, value
		if n.Kind == Mapping {
			first = next()
			first.Kind, first.Tag, first.Value = yaml.ScalarNode, tagString, entry.Key
			if entry.Key == "<<" && strings.HasPrefix(entry.keyText, "<<") { // not in quotes
				first.Tag = tagMerge
			}
			if entry.Value.IsBlock() {
				commented = first
			}
			out.Content = append(out.Content, first)
		}
		commented.LineComment = entry.lineComment()
		if entry.head != "" {
			first.HeadComment = strings.TrimSpace(strings.Join(trimmedLines(entry.head), "\n"))
		}
		out.Content = append(out.Content, value)
	}
	return out
}

// FromYAML returns a copy of go-yaml's nodes, with quoting and comments, and with aliases expanded.
func FromYAML(tree *yaml.Node) (*Node, error) {
	if err := yamlfault.MeasureAliases(tree).Check(0); err != nil {
		return nil, err
	}
	return importNode(tree, imported{}, 0)
}

// Reimport is [FromYAML] for an edited version of tree, whose value n is. Where edited holds a node of tree
// at its old position, the result shares that part with n, so the cost is that of the edit.
func (n *Node) Reimport(tree, edited *yaml.Node) (*Node, error) {
	return importNode(edited, imported{tree, n}, 0)
}

// imported is a tree and its value. The zero imported knows no tree.
type imported struct {
	tree  *yaml.Node
	value *Node
}

func (known imported) entry(i int) imported {
	if known.value == nil || i >= known.value.Len() {
		return imported{}
	}
	if known.value.Kind == Mapping {
		return imported{known.tree.Content[2*i+1], known.value.Entries()[i].Value}
	}
	return imported{known.tree.Content[i], known.value.Entries()[i].Value}
}

func importNode(tree *yaml.Node, known imported, depth int) (*Node, error) {
	switch {
	case tree == known.tree:
		return known.value, nil
	case depth > MaxDepth:
		return nil, errTooDeep
	case tree.Kind == yaml.DocumentNode && len(tree.Content) == 1:
		return importNode(tree.Content[0], known, depth)
	case tree.Kind == yaml.AliasNode && tree.Alias != nil:
		return importNode(tree.Alias, imported{}, depth+1)
	case tree.Kind != yaml.MappingNode && tree.Kind != yaml.SequenceNode:
		return importScalar(tree), nil
	}
	n := &Node{Kind: Sequence, entries: make([]*Entry, 0, len(tree.Content))}
	if tree.Kind == yaml.MappingNode {
		n.Kind = Mapping
	}
	for rest := tree.Content; len(rest) > 0; rest = rest[1:] {
		first, entry := rest[0], &Entry{}
		if n.Kind == Mapping {
			if first.Kind != yaml.ScalarNode || len(rest) == 1 {
				return nil, errors.New("a key is not a single word or string")
			}
			entry.Key, rest = first.Value, rest[1:]
		}
		var err error
		if entry.Value, err = importNode(rest[0], known.entry(n.Len()), depth+1); err != nil {
			return nil, err
		}
		entry.importComments(first, rest[0])
		n.entries = append(n.entries, entry)
	}
	if tree.Style&yaml.FlowStyle != 0 {
		return (&Node{Kind: n.Kind, flow: &flowLayout{}}).computeHash().WithEntries(n.Entries()), nil
	}
	return n.computeHash(), nil
}

func importScalar(tree *yaml.Node) *Node {
	tag, quoting := tree.ShortTag(), quotingOf(tree.Style)
	resolved := resolvedTag(tree.Value)
	if quoting != plain && tree.Style&yaml.TaggedStyle == 0 {
		tag = tagString // as in go-yaml's output, quotes beat a tag that is not written
	}
	switch {
	case tag == tagString && quoting == plain && isYAML11Bool(tree.Value):
	case tag == tagString:
		return newString(tree.Value, quoting)
	case tag == tagNull && resolved != tagNull:
		return newPlain(tagNull, "null")
	case tag != resolved && tree.Style&yaml.TaggedStyle == 0 && strings.HasPrefix(tag, "!!") && tag != "!!binary":
		// A function changed the text and left the tag of the old one.
		if resolved == tagString {
			return newString(tree.Value, quoting)
		}
		tag = resolved
	case tag != resolved:
		tagged := newString(tree.Value, quoting)
		tagged.tag, tagged.properties = tag, &properties{tag: tag, text: tag}
		return tagged.computeHash()
	}
	return newPlain(tag, tree.Value)
}

func (e *Entry) importComments(first, value *yaml.Node) {
	for line := range strings.Lines(first.HeadComment) {
		e.head += asComment(line) + "\n"
	}
	for _, comment := range []string{first.LineComment, value.LineComment} {
		if comment != "" {
			e.tail = " " + asComment(comment)
		}
	}
}

// asComment makes any text one line of comment, or nothing.
func asComment(text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if !isPrintable(string(r), "\t") {
			return ' '
		}
		return r
	}, text))
	if text == "" || text[0] == '#' {
		return text
	}
	return "# " + text
}

// UpdateTo returns want's value, keeping as much of this node's spelling as possible. Comments stay
// too, except for line comments that want sets.
// The items of lists are paired by position.
func (n *Node) UpdateTo(want *Node) *Node { return n.UpdateMatched(want, nil) }

// ItemMatcher returns, for each item of the list want, the position of the same item in old, or -1.
type ItemMatcher func(old, want *Node) []int

// UpdateMatched is like [Node.UpdateTo], but asks match which item is which.
func (n *Node) UpdateMatched(want *Node, match ItemMatcher) *Node {
	switch {
	case n == nil || want == nil || n == want:
		return want
	case n.Kind == Scalar && n.Equal(want), n.Alias() != "" && n.Equal(want):
		return n
	case n.IsString() && want.IsString() && want.scalar.quoting == plain && n.scalar.quoting != plain && !n.scalar.quoting.isBlock():
		return n.WithString(want.Value)
	case n.Kind == Scalar || n.Kind != want.Kind || n.IsEmpty() && !want.IsEmpty():
		return want.WithAnchor(n.Anchor())
	case n.Kind == Mapping:
		return n.WithEntries(updateFields(n, want, match))
	}
	return n.WithEntries(updateItems(n, want, match))
}

func (e *Entry) updateTo(want *Entry, match ItemMatcher) *Entry {
	if comment := want.lineComment(); comment != "" && comment != e.lineComment() && (!e.inFlow || e.place.ownLine) {
		e = e.WithTail(" " + comment)
	}
	return e.WithValue(e.Value.UpdateMatched(want.Value, match))
}

// updateFields keeps the order of the keys that stay, and puts a new one after its predecessor.
func updateFields(n, want *Node, match ItemMatcher) []*Entry {
	positions := make(map[string]int, n.Len())
	for i, entry := range n.Entries() {
		positions[entry.Key] = i
	}
	kept, added := make([]*Entry, n.Len()), map[int][]*Entry{}
	previous := -1
	for _, entry := range want.Entries() {
		if i, ok := positions[entry.Key]; ok {
			kept[i], previous = n.Entries()[i].updateTo(entry, match), i
		} else {
			added[previous] = append(added[previous], entry)
		}
	}
	entries := append(make([]*Entry, 0, want.Len()), added[-1]...)
	for i, entry := range kept {
		if entry != nil {
			entries = append(append(entries, entry), added[i]...)
		}
	}
	return entries
}

func updateItems(n, want *Node, match ItemMatcher) []*Entry {
	var sources []int
	if match != nil && !n.Equal(want) {
		sources = match(n, want)
	}
	entries := slices.Clone(want.Entries())
	for j, wanted := range want.Entries() {
		i := j
		if sources != nil {
			i = sources[j]
		}
		if i >= 0 && i < n.Len() {
			entries[j] = n.Entries()[i].updateTo(wanted, match)
		}
	}
	return entries
}
