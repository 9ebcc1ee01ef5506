package yamldoc

import (
	"sync"

	"go.yaml.in/yaml/v3"
)

// A tree takes some twenty times the memory of its text, and an update looks at little of a large document. So the
// scanner makes the smaller collections of such a document lazy: it checks and hashes them, and then drops their entries.
// [Node.Entries] scans a lazy collection again.

// lazyLimit returns the length up to which the collections in a text of the given length are lazy.
// The limit falls with each load, so that a walk of the whole tree scans each byte only a few times.
func lazyLimit(length int) int {
	const shortText, parts = 8 << 10, 16
	if length < shortText {
		return 0
	}
	return length / parts
}

// lazyEntries is what the scanner needs to read a block collection again.
type lazyEntries struct {
	// text is the whole document, since what follows a collection decides where the collection ends.
	text             string
	style            *style
	start, end, line int
	parentColumn     int
	count            int
	kind             Kind
	compact          bool
	unterminated     bool

	once    sync.Once
	entries []*Entry
}

// scanMark is where a scanner stood before a collection.
type scanMark struct{ at, nodes, entries, lazies int }

func (s *scanner) mark() scanMark {
	return scanMark{s.at, s.nodes.taken, s.entries.taken, s.lazies.taken}
}

// makeLazy drops the entries of the collection that the scanner has just passed.
func (s *scanner) makeLazy(node *Node, start scanMark, parentColumn int) {
	s.lazies.keepFirst(start.lazies)
	node.lazy = s.lazies.take()
	*node.lazy = lazyEntries{
		text: s.text, style: s.style, start: start.at, end: s.at, line: s.ahead.lineAt(start.at) - 1, parentColumn: parentColumn,
		count: len(node.entries), kind: node.Kind, compact: node.block.compact, unterminated: s.unterminated,
	}
	node.entries = nil
	s.nodes.keepFirst(start.nodes)
	s.entries.keepFirst(start.entries)
}

// load returns the entries, which are the same ones on every call.
func (f *lazyEntries) load() []*Entry {
	f.once.Do(func() {
		s := newScanner(f.text, f.unterminated)
		s.at, s.style, s.lazyLimit = f.start, f.style, lazyLimit(f.end-f.start)
		s.ahead = newLookahead(f.text, f.start, f.line)
		defer s.ahead.release()
		node, tree := Node{Kind: f.kind, block: blockLayout{compact: f.compact}}, yaml.Node{Kind: yaml.SequenceNode}
		if f.kind == Mapping {
			tree.Kind = yaml.MappingNode
		}
		s.blockCollection(&node, &tree, f.parentColumn) // the first scan of this text had no error
		f.entries = node.entries
	})
	return f.entries
}
