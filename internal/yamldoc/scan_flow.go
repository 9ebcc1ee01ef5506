package yamldoc

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// inlineValue passes a flow collection, or a plain or quoted scalar.
func (s *scanner) inlineValue(node *Node, tree *yaml.Node) {
	if node.Kind == Scalar {
		node.scalar.text = s.scalar(tree)
		return
	}
	s.enterCollection(tree)
	start := s.at
	flow := &flowLayout{}
	node.flow = flow
	opening, closing := node.brackets()
	// A mapping of one pair needs no braces inside a sequence.
	flow.braceless = !s.accept(opening)
	var previous *Entry
	first := len(s.open)
	for i := 0; ; i++ {
		key, value := s.nextEntry(tree, i, 0)
		if value == nil {
			break
		}
		if previous != nil && !flow.trailingComma {
			s.failOutOfSync(value)
			break
		}
		entry := s.newEntry(cmp.Or(key, value))
		entry.inFlow, entry.indent = true, node.source.indent
		entry.head, entry.place = s.flowPlace(node, previous)
		if entry.place.ownLine {
			entry.indent = entry.place.space
			step := strings.TrimPrefix(entry.indent, node.source.indent)
			s.flowStep = cmp.Or(s.flowStep, step)
			s.otherSteps.flow |= 1 << len(step)
		}
		if key != nil {
			s.key(entry, key)
		}
		s.flowValue(entry, value)
		if !flow.braceless {
			end := s.at
			entry.beforeComma = s.separation()
			flow.trailingComma = s.accept(',')
			if !flow.trailingComma {
				s.at, entry.beforeComma = end, ""
			}
		}
		s.open, previous = append(s.open, entry), entry
	}
	if !flow.braceless {
		node.foot, flow.closing = s.flowPlace(node, previous)
		s.expect(closing, tree)
	}
	node.source.text = s.since(start)
	s.closeCollection(node, first)
}

func (n *Node) brackets() (opening, closing byte) {
	if n.Kind == Mapping {
		return '{', '}'
	}
	return '[', ']'
}

// flowPlace passes what stands before an entry or the closing bracket. The rest of the line before
// goes to the previous entry, or to the opening bracket.
func (s *scanner) flowPlace(node *Node, previous *Entry) (head string, place flowPlace) {
	if tail, ends := s.restOfLine(); ends {
		if previous != nil {
			previous.tail = tail
		} else {
			node.flow.openingTail = tail
		}
		s.at++
		head, place.ownLine = s.commentLines(), true
	}
	place.space = s.spaces()
	return head, place
}

func (s *scanner) flowValue(entry *Entry, tree *yaml.Node) {
	if !isImplicitNull(tree) || hasProperties(tree) {
		entry.gap = s.separation()
	}
	if tree.Kind == yaml.AliasNode {
		entry.Value = s.alias(tree)
		return
	}
	node := s.newNode(tree, entry.indent)
	if s.properties(node, tree); !isImplicitNull(tree) {
		s.propertiesGap(node)
	}
	s.inlineValue(node, tree)
	node.scalar.inFlow = true
	entry.Value = s.finishNode(node, tree)
}
