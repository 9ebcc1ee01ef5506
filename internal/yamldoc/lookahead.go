package yamldoc

import (
	"errors"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// errNotOrdinary says that a text is left to go-yaml.
var errNotOrdinary = errors.New("the text is not ordinary YAML")

// lookahead tells the scanner what comes next in ordinary YAML, one entry at a time, as go-yaml's tree would.
// That is several times as fast as go-yaml, and needs no second tree.
//
// Ordinary YAML is a block collection with no anchors, aliases, tags or explicit keys, and with tabs only inside
// block scalars. At anything else, and at any doubt, the lookahead gives up. FuzzOrdinary holds it to go-yaml.
type lookahead struct {
	text string
	// levels holds the latest key and value for each depth of nesting.
	levels []*[2]yaml.Node
	// keyEnd is the offset after the colon of the latest key.
	keyEnd       int
	tabsInValues int
	// line is the number, from 0, of the line at the offset counted.
	line, counted int
}

var lookaheads = sync.Pool{New: func() any { return new(lookahead) }}

// newLookahead returns a lookahead that starts at an offset, which is on the given line.
func newLookahead(text string, at, line int) *lookahead {
	l, _ := lookaheads.Get().(*lookahead)
	*l = lookahead{text: text, levels: l.levels, line: line, counted: at}
	return l
}

func (l *lookahead) release() { lookaheads.Put(l) }

// lineAt returns the line of an offset, from 1.
func (l *lookahead) lineAt(at int) int {
	if at < l.counted {
		return l.line + 1 - strings.Count(l.text[at:l.counted], "\n")
	}
	l.line, l.counted = l.line+strings.Count(l.text[l.counted:at], "\n"), at
	return l.line + 1
}

func (l *lookahead) nodesAt(depth int) (key, value *yaml.Node) {
	for len(l.levels) <= depth {
		l.levels = append(l.levels, new([2]yaml.Node))
	}
	return &l.levels[depth][0], &l.levels[depth][1]
}

func (l *lookahead) set(node *yaml.Node, at int, kind yaml.Kind, style yaml.Style) {
	node.Kind, node.Style, node.Line, node.Tag, node.Value = kind, style, l.lineAt(at), "", ""
}

// nextToken returns the offset of the first character from at on that is no space and in no comment,
// and its column if it is on a later line, or else -1.
func (l *lookahead) nextToken(at int) (offset, column int) {
	lineStart := -1
	if at == 0 || l.text[at-1] == '\n' {
		lineStart = at
	}
	for ; at < len(l.text); at++ {
		switch l.text[at] {
		case ' ':
		case '\n':
			lineStart = at + 1
		case '#':
			at += strings.IndexByte(l.text[at:], '\n') - 1
		default:
			if lineStart < 0 {
				return at, -1
			}
			return at, at - lineStart
		}
	}
	return at, -1
}

func (l *lookahead) isDash(at int) bool { return l.text[at] == '-' && isSpace(l.text[at+1]) }

func (l *lookahead) readRoot() (*yaml.Node, error) {
	_, root := l.nodesAt(0)
	if at, _ := l.nextToken(0); at == len(l.text) || !hasOnlyOrdinaryCharacters(l.text) || !l.readBlockCollection(root, at) {
		return nil, errNotOrdinary
	}
	return root, nil
}

// readBlockCollection reports whether a block collection starts at an offset, and sets the node if so.
func (l *lookahead) readBlockCollection(node *yaml.Node, at int) bool {
	switch {
	case l.isDash(at):
		l.set(node, at, yaml.SequenceNode, 0)
	case l.findColon(at, false) >= 0:
		l.set(node, at, yaml.MappingNode, 0)
	default:
		return false
	}
	return true
}

// readEntry serves [scanner.nextEntry]. The scanner stands at the offset at, inside depth collections.
func (l *lookahead) readEntry(tree *yaml.Node, at, depth, i, column int) (key, value *yaml.Node, err error) {
	at, found := l.nextToken(at)
	key, value = l.nodesAt(depth)
	inFlow, isMapping := tree.Style == yaml.FlowStyle, tree.Kind == yaml.MappingNode
	switch {
	case at == len(l.text), inFlow && (l.text[at] == ']' || l.text[at] == '}'):
		return nil, nil, nil
	case inFlow:
	case i == 0:
		column = at - strings.LastIndexByte(l.text[:at], '\n') - 1
	case found > column:
		return nil, nil, errNotOrdinary
	case found < column, !isMapping && !l.isDash(at):
		return nil, nil, nil
	}
	switch {
	case isMapping:
		at, err = l.readKey(key, at, inFlow)
	case inFlow:
		key = nil
	default:
		key, at = nil, at+len("-")
	}
	switch {
	case err != nil:
	case inFlow:
		at, _ = l.nextToken(at)
		err = l.readInlineValue(value, at, true, 0)
	default:
		err = l.readBlockValue(value, at, column, isMapping)
	}
	if err != nil {
		return nil, nil, err
	}
	return key, value, nil
}

// readKey returns the offset after the key's colon.
func (l *lookahead) readKey(key *yaml.Node, at int, inFlow bool) (int, error) {
	colon := l.findColon(at, inFlow)
	if colon < 0 {
		return 0, errNotOrdinary
	}
	l.keyEnd = colon + 1
	l.set(key, at, yaml.ScalarNode, 0)
	key.Value = l.text[at:colon]
	if isQuote(l.text[at]) {
		return l.keyEnd, setQuoted(key, key.Value)
	}
	return l.keyEnd, nil
}

// findColon returns the offset of the colon that ends a key, or -1 if no ordinary key starts at the offset.
func (l *lookahead) findColon(at int, inFlow bool) int {
	const longKey = 1000 // go-yaml looks no further than 1024 characters for a colon
	var end int
	if isQuote(l.text[at]) {
		if end = l.quotedEnd(at); end < 0 || strings.Contains(l.text[at:end], "\n") {
			return -1
		}
	} else if end = l.plainEnd(at, inFlow); end == at {
		return -1
	}
	if l.text[end] != ':' || !isSpace(l.text[end+1]) || end-at > longKey {
		return -1
	}
	return end
}

// readBlockValue reads what follows the colon or dash of an entry that stands in the given column.
func (l *lookahead) readBlockValue(value *yaml.Node, after, column int, inMapping bool) error {
	at, found := l.nextToken(after)
	onLaterLine := found >= 0
	switch {
	case onLaterLine && found == column && inMapping && l.isDash(at):
		l.set(value, at, yaml.SequenceNode, 0)
	case at == len(l.text), onLaterLine && found <= column:
		if onLaterLine && found == column && !l.isDash(at) && l.findColon(at, false) < 0 {
			return errNotOrdinary // go-yaml takes a block scalar in the column of its key
		}
		l.set(value, after, yaml.ScalarNode, 0)
		value.Tag = tagNull
	case (onLaterLine || !inMapping) && l.readBlockCollection(value, at):
	case l.text[at] == '|':
		l.set(value, at, yaml.ScalarNode, yaml.LiteralStyle)
		value.Tag = tagString
	case l.text[at] == '>':
		l.set(value, at, yaml.ScalarNode, yaml.FoldedStyle)
		value.Tag = tagString
	default:
		return l.readInlineValue(value, at, false, column)
	}
	return nil
}

// readInlineValue reads a flow collection, or a plain or quoted scalar.
// Outside brackets, a plain scalar goes on in the lines that stand right of the given column.
func (l *lookahead) readInlineValue(value *yaml.Node, at int, inFlow bool, column int) error {
	if at == len(l.text) {
		return errNotOrdinary
	}
	switch l.text[at] {
	case '[':
		l.set(value, at, yaml.SequenceNode, yaml.FlowStyle)
		return nil
	case '{':
		l.set(value, at, yaml.MappingNode, yaml.FlowStyle)
		return nil
	case '"', '\'':
		end := l.quotedEnd(at)
		if end < 0 {
			return errNotOrdinary
		}
		l.set(value, at, yaml.ScalarNode, 0)
		return setQuoted(value, l.text[at:end])
	}
	end := l.plainEnd(at, inFlow)
	if end == at {
		return errNotOrdinary
	}
	l.set(value, at, yaml.ScalarNode, 0)
	if !inFlow {
		if last := l.continuationEnd(end, column); last > end {
			return setFromLibrary(value, l.text[at:last])
		}
	}
	value.Value = l.text[at:end]
	value.Tag = resolvedTag(value.Value)
	return nil
}
