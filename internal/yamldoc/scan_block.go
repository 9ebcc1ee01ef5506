package yamldoc

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// blockValue passes the value of an entry in a block collection, and the rest of its last line.
// The entry stands in the given column, which is -1 for a document's root.
func (s *scanner) blockValue(entry *Entry, tree *yaml.Node, column int) {
	s.endsInBlockScalar, s.afterBlockScalar = false, false
	if tree.Kind == yaml.AliasNode {
		entry.gap = s.separation()
		entry.Value = s.alias(tree)
		entry.tail = s.endLine(tree)
		return
	}
	node := s.newNode(tree, entry.indent)
	hasText := !isBlockCollection(tree) && !isImplicitNull(tree)
	if hasText || hasProperties(tree) {
		entry.gap = s.separation()
		s.properties(node, tree)
	}
	if hasText {
		s.propertiesGap(node)
	}
	switch {
	case isBlockCollection(tree):
		if column >= 0 || node.props().text != "" {
			tail, ends := s.restOfLine()
			entry.tail, node.block.compact = tail, !ends || !s.accept('\n')
		}
		start := s.mark()
		s.blockCollection(node, tree, column)
		s.countIndentStep(entry, node, column)
		if entry.Value = s.finishNode(node, tree); s.err == nil && len(node.source.text) <= s.lazyLimit {
			s.makeLazy(node, start, column)
		}
		return
	case node.scalar.quoting.isBlock():
		start := s.at
		for strings.IndexByte("|>+-123456789", s.peek()) >= 0 {
			s.at++
		}
		node.scalar.lines = &blockScalar{header: s.since(start)}
		entry.tail = s.endLine(tree)
		s.blockScalar(node.scalar.lines, column)
		s.afterBlockScalar = true
		if s.ahead != nil && s.err == nil {
			node.Value, s.err = s.ahead.blockScalarValue(node.scalar.lines, column)
		}
		if entry.keyText != "-" && node.scalar.lines.body != "" {
			s.otherSteps.mapping |= 1 << node.scalar.lines.step
		}
	default:
		s.inlineValue(node, tree)
		entry.tail = s.endLine(tree)
	}
	entry.Value = s.finishNode(node, tree)
}

func (s *scanner) countIndentStep(entry *Entry, node *Node, column int) {
	switch {
	case column < 0, s.err != nil:
	case node.block.compact:
		s.item.add(node.block.step)
	case entry.keyText == "-":
	case node.Kind == Mapping:
		s.mappings.add(node.block.step)
	default:
		s.sequences.add(node.block.step + 1)
	}
}

func (s *scanner) blockCollection(node *Node, tree *yaml.Node, parentColumn int) {
	s.enterCollection(tree)
	start, first, column, comments := s.at, len(s.open), 0, s.comments
	for i := 0; ; i++ {
		key, value := s.nextEntry(tree, i, column)
		if value == nil {
			break
		}
		entry := s.newEntry(cmp.Or(key, value))
		if i > 0 || !node.block.compact {
			entry.head = s.commentLines()
		}
		if s.spaces(); i == 0 {
			column = s.column()
		}
		entry.indent = spaces(column)
		if key != nil {
			s.key(entry, key)
		} else {
			s.expect('-', value)
			entry.keyText = "-"
		}
		s.blockValue(entry, value, column)
		s.open = append(s.open, entry)
	}
	node.block.step = column - max(parentColumn, 0)
	node.block.mayHaveComments = s.comments > comments
	if parentColumn >= 0 && node.block.step > 0 {
		node.foot = s.foot(column)
	}
	node.block.mayHaveComments = node.block.mayHaveComments || node.foot != ""
	node.block.mayHaveAnchors, node.block.endsInBlockScalar = len(s.anchored) > 0, s.afterBlockScalar
	node.source.text = s.since(start)
	s.closeCollection(node, first)
}

// foot passes the comments after a collection that stand at least as far right as its entries.
func (s *scanner) foot(column int) string {
	start, at, end := s.at, s.at, s.at
	for line := range strings.Lines(s.commentLines()) {
		if !isBlank(line) && leadingSpaces(line) < column {
			break
		}
		if at += len(line); !isBlank(line) {
			end = at
		}
	}
	s.at = end
	return s.since(start)
}

// blockScalar passes the lines of a block scalar. Blank lines at its end are left to what follows,
// unless they are a part of its value.
func (s *scanner) blockScalar(lines *blockScalar, parentColumn int) {
	var column int
	if digit := strings.IndexAny(lines.header, "123456789"); digit >= 0 {
		column = max(parentColumn, 0) + int(lines.header[digit]-'0')
	} else {
		column = max(parentColumn+1, 1)
		for line := range strings.Lines(s.text[s.at:]) {
			column = max(column, leadingSpaces(line))
			if line[leadingSpaces(line)] != '\n' {
				break
			}
		}
	}
	start, end := s.at, s.at
	for line := range strings.Lines(s.text[s.at:]) {
		indent := leadingSpaces(line)
		empty := line[indent] == '\n' && indent <= column
		if !empty && indent < column {
			break
		}
		if s.at += len(line); !empty || lines.keepsBlankLines() {
			end = s.at
		}
	}
	s.at = end
	lines.body, lines.step = s.since(start), column-max(parentColumn, 0)
	s.endsInBlockScalar = end == len(s.text) && !strings.Contains(lines.header, "-")
	lines.unterminated = s.unterminated && s.endsInBlockScalar
}
