package yamldoc

import (
	"cmp"
	"strings"
)

// The types of this file say how a [Node] is spelled. The scanner fills them in, and the printer reads them.

// source says where a node was read. It is zero for a node made by code.
type source struct {
	style  *style // of the document
	indent string // of the entry that held the node
	text   string // a collection as written; "" after an edit
}

// properties are the anchor and the tag before a value. Few nodes have any, so a node holds them by pointer.
type properties struct {
	anchor string
	tag    string
	text   string // both, as written
	gap    string // between text and the value
	// abuts says that there was no gap, as go-yaml allows between an anchor and a scalar that starts with ":" or "?".
	abuts bool

	// alias is set on a node that was written as an alias. The node's other fields are copies of the
	// anchored node's, so that the alias can be expanded if the anchor goes or gets another value.
	alias        string
	tracksAnchor bool // see [Node.TrackAnchors]
}

var noProperties properties

// props returns the node's properties, which must not be written to.
func (n *Node) props() *properties { return cmp.Or(n.properties, &noProperties) }

// gapAfterProps returns what to write between the node's properties and its value.
func (n *Node) gapAfterProps() string {
	if n.props().abuts && strings.IndexAny(n.scalar.text, ":?") == 0 {
		return ""
	}
	return cmp.Or(n.props().gap, " ")
}

func (n *Node) withProps(props properties) *Node {
	edited := *n
	edited.properties = &props
	return &edited
}

// scalarLayout is the spelling of a scalar.
type scalarLayout struct {
	quoting quoting
	inFlow  bool         // the scalar was read between brackets, so text is safe there
	text    string       // a plain or quoted scalar as written; "" for a null that is spelled as nothing
	lines   *blockScalar // set if quoting is literal or folded
}

// blockScalar is the spelling of a string whose lines stand below its key.
type blockScalar struct {
	header string // "|" or ">", and the indicators
	body   string
	step   int // columns from the entry to the body
	// unterminated says that the body ends a file that has no final newline. The value then lacks
	// that newline too, whatever the header says.
	unterminated bool
}

func (b *blockScalar) keepsBlankLines() bool { return strings.Contains(b.header, "+") }

// blockLayout is the spelling of a collection without brackets.
type blockLayout struct {
	step    int  // columns from the entry that holds the collection to the collection's entries
	compact bool // the first entry stands on the line of a dash

	// These describe the text of the source, so that a walk need not look inside. Blank lines count as comments.
	mayHaveComments, mayHaveAnchors, endsInBlockScalar bool
}

// isBlockAsRead reports whether the node is a block collection with no edit at any depth.
func (n *Node) isBlockAsRead() bool { return n != nil && n.flow == nil && n.source.text != "" }

// flowLayout is the spelling of a collection in brackets.
type flowLayout struct {
	openingTail   string // spaces and a comment after the opening bracket
	closing       flowPlace
	trailingComma bool
	braceless     bool // a mapping of one pair inside a sequence, as in [key: value]
}

// flowPlace says where an entry or the closing bracket of a flow collection stands.
type flowPlace struct {
	ownLine bool
	space   string // the indentation of its own line, or else the spaces before it
}

// isImplicitNull reports whether the node is the null that is spelled as nothing.
func (n *Node) isImplicitNull() bool {
	return n.Kind == Scalar && n.scalar.text == "" && n.scalar.lines == nil
}

// continuesAtMargin reports whether a plain scalar has a later line that is not indented, as it may in brackets or as a root.
func (n *Node) continuesAtMargin() bool {
	_, rest, _ := strings.Cut(n.scalar.text, "\n")
	for line := range strings.Lines(rest) {
		if !isBlank(line) && leadingSpaces(line) <= len(n.source.indent) {
			return n.scalar.quoting == plain
		}
	}
	return false
}

// footIndent returns the indentation that a collection's foot is relative to.
func (n *Node) footIndent() string {
	if n.flow != nil {
		return n.flow.closing.space
	}
	return spaces(len(n.source.indent) + n.block.step)
}

// withTerminatedLines returns a block scalar in a spelling that keeps its value if a line end follows.
func (n *Node) withTerminatedLines() *Node {
	if strings.HasSuffix(n.Value, "\n") {
		return n.WithString(n.Value)
	}
	edited, lines := *n, *n.scalar.lines
	lines.header, lines.unterminated = strings.ReplaceAll(lines.header, "+", "")+"-", false
	edited.scalar.lines = &lines
	return &edited
}

// lastValue returns the value that the node's last line belongs to, or nil if that line is a comment.
func (n *Node) lastValue() *Node {
	for n.IsBlock() && n.Alias() == "" {
		if n.foot != "" {
			return nil
		}
		n = n.Entries()[n.Len()-1].Value
	}
	return n
}

// EndsUnterminated reports whether the node ends in a block scalar whose value depends on its
// being the end of a file. Anything written below would change the scalar's header.
func (n *Node) EndsUnterminated() bool {
	last := n.lastValue()
	return last.IsBlockScalar() && last.Alias() == "" && last.scalar.lines.unterminated
}
