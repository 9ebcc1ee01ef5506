package yamldoc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/internal/yamlfault"
)

// scanner walks a text, and hands every byte to a node or an entry. A tree of go-yaml's nodes says what comes
// next, so the scanner only has to find where that ends. The text ends in a line feed.
type scanner struct {
	text         string
	unterminated bool // see parseBody
	skipsCR      bool // in JSON, a lone carriage return is a space
	at           int
	err          error
	// ahead is set if the tree has no content, and the scanner reads each next node from the text.
	ahead *lookahead

	style                     *style
	mappings, sequences, item histogram
	otherSteps                StepSet // of block scalars and flow collections
	flowStep                  string  // the first one

	anchored          map[*yaml.Node]*Node
	depth             int
	endsInBlockScalar bool // the text does
	afterBlockScalar  bool // the latest value was one
	comments          int  // counts the comments and blank lines passed, some of them twice

	nodes   arena[Node]
	entries arena[Entry]
	lazies  arena[lazyEntries]
	open    []*Entry // of the collections that have not ended yet
	// lazyLimit is the length of text up to which a block collection is lazy, or 0.
	lazyLimit int
}

func newScanner(text string, unterminated bool) *scanner {
	return &scanner{text: text, unterminated: unterminated, style: &style{}}
}

// document passes the whole text.
func (s *scanner) document(tree *yaml.Node) (body, error) {
	root := s.newEntry(tree)
	root.head = s.commentLines()
	s.blockValue(root, tree, -1)
	foot := s.commentLines()
	if s.at < len(s.text) {
		s.failOutOfSync(tree)
	}
	*s.style = style{mapping: s.mappings.mode(), sequence: s.sequences.mode(), item: s.item.mode(), flow: s.flowStep}
	return body{
		text: s.text, sizeHint: len(s.text), style: s.style, steps: s.usedSteps(), root: root, foot: foot,
		endsInBlockScalar: s.endsInBlockScalar,
	}, s.err
}

// nextEntry returns the nodes of the entry at position i of a collection, or no value after the last entry.
// The key is nil in a sequence. The entries of a block collection stand in the given column.
func (s *scanner) nextEntry(tree *yaml.Node, i, column int) (key, value *yaml.Node) {
	switch {
	case s.err != nil:
	case s.ahead != nil:
		key, value, s.err = s.ahead.readEntry(tree, s.at, s.depth, i, column)
	case tree.Kind == yaml.MappingNode && 2*i < len(tree.Content):
		return tree.Content[2*i], tree.Content[2*i+1]
	case tree.Kind == yaml.SequenceNode && i < len(tree.Content):
		return nil, tree.Content[i]
	}
	return key, value
}

// closeCollection gives a collection the entries that were opened from position first on.
func (s *scanner) closeCollection(node *Node, first int) {
	node.entries = slices.Clone(s.open[first:])
	s.open = s.open[:first]
	s.depth--
}

func (s *scanner) usedSteps() StepSet {
	steps := s.otherSteps
	steps.mapping |= s.mappings.set()
	steps.sequence, steps.item = s.sequences.set(), s.item.set()
	return steps
}

func (s *scanner) newEntry(tree *yaml.Node) *Entry {
	entry := s.entries.take()
	entry.style, entry.line, entry.parsed = s.style, tree.Line-1, entry
	return entry
}

func (s *scanner) newNode(tree *yaml.Node, indent string) *Node {
	node := s.nodes.take()
	node.source.style, node.source.indent = s.style, indent
	switch tree.Kind {
	case yaml.MappingNode:
		node.Kind = Mapping
	case yaml.SequenceNode:
		node.Kind = Sequence
	default:
		node.Value, node.tag, node.scalar.quoting = tree.Value, tree.Tag, quotingOf(tree.Style)
	}
	return node
}

func (s *scanner) fail(tree *yaml.Node, err error) {
	if s.err == nil {
		s.err = &lineError{tree.Line, err}
	}
	s.at = len(s.text)
}

// failOutOfSync reports text that go-yaml reads in a way that the scanner does not follow.
func (s *scanner) failOutOfSync(tree *yaml.Node) {
	s.fail(tree, errors.New("the YAML at or below this line cannot be edited safely; look for a stray carriage return or another invisible character, and remove it"))
}

func (s *scanner) peek() byte {
	if s.at >= len(s.text) {
		return 0
	}
	return s.text[s.at]
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte, tree *yaml.Node) {
	if !s.accept(c) {
		s.failOutOfSync(tree)
	}
}

// acceptIndicator passes a character that only counts when a space follows it.
func (s *scanner) acceptIndicator(c byte) bool {
	return s.peek() == c && isSpace(s.text[s.at+1]) && s.accept(c)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func (s *scanner) since(start int) string { return s.text[start:s.at] }

func (s *scanner) line() string {
	return s.text[s.at : s.at+strings.IndexByte(s.text[s.at:], '\n')+1]
}

func (s *scanner) column() int { return s.at - strings.LastIndexByte(s.text[:s.at], '\n') - 1 }

func (s *scanner) spaces() string {
	start := s.at
	for s.peek() == ' ' || s.peek() == '\t' || s.peek() == '\r' && s.skipsCR {
		s.at++
	}
	return s.since(start)
}

// restOfLine passes spaces and a comment if nothing else is left on the line.
func (s *scanner) restOfLine() (tail string, ok bool) {
	start := s.at
	if s.spaces(); s.peek() == '#' {
		// For go-yaml, a carriage return ends a comment, so what follows one is no part of it.
		if line := s.line(); !strings.Contains(strings.TrimRight(line, "\r\n"), "\r") {
			s.at += len(line) - 1
		}
		s.comments++
	}
	if s.peek() != '\n' {
		s.at = start
		return "", false
	}
	return s.since(start), true
}

func (s *scanner) endLine(tree *yaml.Node) string {
	tail, _ := s.restOfLine()
	s.expect('\n', tree)
	return tail
}

// commentLines passes whole lines that are blank or hold a comment.
func (s *scanner) commentLines() string {
	start := s.at
	for {
		if _, ok := s.restOfLine(); !ok {
			return s.since(start)
		}
		s.at++
		s.comments++
	}
}

// separation passes everything up to the next token.
func (s *scanner) separation() string {
	start := s.at
	s.commentLines()
	s.spaces()
	return s.since(start)
}

func hasProperties(tree *yaml.Node) bool {
	return tree.Anchor != "" || tree.Style&yaml.TaggedStyle != 0
}

// isImplicitNull reports whether a value is the null that is spelled as nothing.
func isImplicitNull(tree *yaml.Node) bool {
	return tree.Kind == yaml.ScalarNode && tree.Value == "" && quotingOf(tree.Style) == plain
}

func isBlockCollection(tree *yaml.Node) bool {
	return (tree.Kind == yaml.MappingNode || tree.Kind == yaml.SequenceNode) && tree.Style&yaml.FlowStyle == 0
}

// properties passes a node's anchor and tag. Before a block mapping, only the tree tells them from its first key's.
func (s *scanner) properties(node *Node, tree *yaml.Node) {
	if s.ahead != nil {
		return // ordinary YAML has none
	}
	start, end := s.at, s.at
	wantsAnchor := tree.Anchor != ""
	wantsTag := tree.Style&yaml.TaggedStyle != 0 || !isBlockCollection(tree) && !isImplicitNull(tree)
	var anchor, tag string
	for {
		switch token := s.at; {
		case wantsAnchor && s.accept('&'):
			s.at = min(s.at+len(tree.Anchor), len(s.text))
			anchor, wantsAnchor = tree.Anchor, false
		case wantsTag && s.accept('!'):
			for s.at < len(s.text) && !isSpace(s.peek()) {
				s.at++
			}
			tag, wantsTag = s.since(token), false
		default:
			if s.at = end; end > start {
				node.properties = &properties{anchor: anchor, tag: tag, text: s.since(start)}
			}
			return
		}
		end = s.at
		s.separation()
	}
}

// propertiesGap passes what stands between a node's properties and its value.
func (s *scanner) propertiesGap(node *Node) {
	if node.properties != nil {
		node.properties.gap = s.separation()
		node.properties.abuts = node.properties.gap == ""
	}
}

// finishNode checks and hashes a node, and records its anchor for later aliases.
func (s *scanner) finishNode(node *Node, tree *yaml.Node) *Node {
	if s.err != nil {
		return node
	}
	if node.Kind == Mapping {
		s.refuseRepeatedKeys(node)
	}
	if tree.Anchor != "" {
		if s.anchored == nil {
			s.anchored = map[*yaml.Node]*Node{}
		}
		s.anchored[tree] = node
	}
	return node.computeHash()
}

func (s *scanner) refuseRepeatedKeys(node *Node) {
	const fewKeys = 16
	var positions map[string]int
	if node.Len() > fewKeys {
		positions = make(map[string]int, node.Len())
	}
	for i, entry := range node.Entries() {
		first := i
		if positions == nil {
			first = node.Index(entry.Key)
		} else if earlier, seen := positions[entry.Key]; seen {
			first = earlier
		} else {
			positions[entry.Key] = i
		}
		if first != i {
			s.fail(&yaml.Node{Line: entry.line + 1}, fmt.Errorf("the key %q is given twice; remove one", entry.Key))
			return
		}
	}
}

func (s *scanner) alias(tree *yaml.Node) *Node {
	s.expect('*', tree)
	s.at = min(s.at+len(tree.Value), len(s.text))
	target := s.anchored[tree.Alias]
	if target == nil {
		s.fail(tree, yamlfault.ErrEndlessAlias)
		return &Node{}
	}
	return target.asAlias(tree.Value)
}

// enterCollection counts a level of nesting, which the caller leaves again.
func (s *scanner) enterCollection(tree *yaml.Node) {
	if s.depth++; s.depth > MaxDepth {
		s.fail(tree, errTooDeep)
	}
}

// key passes a key and its colon, which an explicit or a flow key may lack.
func (s *scanner) key(entry *Entry, tree *yaml.Node) {
	start := s.at
	if s.ahead != nil {
		s.at = s.ahead.keyEnd
		entry.Key, entry.keyText = tree.Value, s.since(start)
		return
	}
	explicit := s.acceptIndicator('?')
	if explicit {
		s.separation()
	}
	switch {
	case tree.Kind == yaml.AliasNode && tree.Alias.Kind == yaml.ScalarNode:
		entry.Key = s.alias(tree).Value
	case tree.Kind == yaml.ScalarNode && !quotingOf(tree.Style).isBlock():
		entry.Key = tree.Value
		key := Node{Value: tree.Value, tag: tree.Tag, scalar: scalarLayout{quoting: quotingOf(tree.Style)}}
		if s.properties(&key, tree); key.props().text != "" {
			s.spaces()
		}
		key.scalar.text = s.scalar(tree)
		if tree.Anchor != "" {
			anchored := key
			entry.keyAnchor = s.finishNode(&anchored, tree).props().anchor
		}
	default:
		s.fail(tree, errors.New(`a key is not a single word or string; if this is a template's "{{", quote the value`))
	}
	end := s.at
	if s.separation(); !s.accept(':') {
		s.at = end
	}
	entry.keyText = s.since(start)
}

// scalar passes a plain or quoted scalar.
func (s *scanner) scalar(tree *yaml.Node) string {
	start := s.at
	switch quoting := quotingOf(tree.Style); {
	case quoting == singleQuoted:
		for s.expect('\'', tree); s.at < len(s.text); {
			if s.at++; s.text[s.at-1] == '\'' && !s.accept('\'') {
				break
			}
		}
	case quoting == doubleQuoted:
		for s.expect('"', tree); s.at < len(s.text) && !s.accept('"'); s.at++ {
			s.accept('\\')
		}
	case strings.HasPrefix(s.text[s.at:], tree.Value):
		s.at += len(tree.Value)
	default:
		// A plain scalar over several lines differs from its value in white space alone.
		for word := range strings.FieldsFuncSeq(tree.Value, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }) {
			for isSpace(s.peek()) {
				s.at++
			}
			if !strings.HasPrefix(s.text[s.at:], word) {
				s.failOutOfSync(tree)
				break
			}
			s.at += len(word)
		}
	}
	return s.since(start)
}
