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
	for rest := tree.Content; len(rest) > 0 && s.err == nil; rest = rest[1:] {
		entry := s.newEntry(rest[0])
		entry.inFlow, entry.indent = true, node.source.indent
		entry.head, entry.place = s.flowPlace(node, previous)
		if entry.place.ownLine {
			entry.indent = entry.place.space
			step := strings.TrimPrefix(entry.indent, node.source.indent)
			s.style.flow = cmp.Or(s.style.flow, step)
			s.otherSteps.flow |= 1 << len(step)
		}
		if node.Kind == Mapping {
			s.key(entry, rest[0])
			rest = rest[1:]
		}
		s.flowValue(entry, rest[0])
		if !flow.braceless {
			end := s.at
			entry.beforeComma = s.separation()
			flow.trailingComma = s.accept(',')
			if !flow.trailingComma {
				s.at, entry.beforeComma = end, ""
			}
		}
		node.Entries, previous = append(node.Entries, entry), entry
	}
	if !flow.braceless {
		node.foot, flow.closing = s.flowPlace(node, previous)
		s.expect(closing, tree)
	}
	node.source.text = s.since(start)
	s.depth--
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
		node.props.gap = s.separation()
	}
	s.inlineValue(node, tree)
	node.scalar.inFlow = true
	entry.Value = s.finishNode(node, tree)
}
