package yamldoc

import (
	"cmp"
	"strconv"
	"strings"
)

// printer writes one document. Indentation is relative: each piece of text records the indentation
// of its entry in the source, and is shifted to the entry's indentation in the output.
type printer struct {
	out  output
	json bool
	// Nodes of the own document keep their indentation, and all others take that of style.
	own   *style
	style style

	anchors   map[string]*Node
	expanding int // above 0 inside an expanded alias, whose anchors and comments stand elsewhere

	// dashes holds the dashes of compact items, still to be written before the next key or value.
	dashes string
	// openBlock is a block scalar that the next line could run on from, and blockColumn its column.
	openBlock   *blockScalar
	blockColumn int
	// endOfFile is the value that no line end will follow, if any.
	endOfFile *Node
}

// print returns the document in the target style. With unterminated, the caller will drop the final newline.
func (d *Doc) print(target *fileStyle, unterminated bool) string {
	return d.printExpecting("", target, unterminated)
}

// printExpecting is print, and takes no memory if the result is the expected text.
func (d *Doc) printExpecting(expected string, target *fileStyle, unterminated bool) string {
	p := &printer{out: output{expected: expected, sizeHint: d.sizeHint + d.sizeHint/8}, own: d.style, style: *d.style}
	if unterminated && d.foot == "" {
		p.endOfFile = d.Root.lastValue()
	}
	switch {
	case target == nil:
	case d.fileStyle == target:
		p.json, p.style = target.json, d.style.withDefaults(target.style)
	default:
		p.json, p.style, p.own = target.json, target.style, nil
	}
	if !p.json {
		p.comments(d.root.head, "", "")
	}
	p.blockValue(d.root, "", atRoot)
	if !p.json || isBlank(d.foot) {
		p.comments(d.foot, "", "")
	}
	return p.out.String()
}

// String returns the node as YAML without a final newline, for showing to people.
func (n *Node) String() string {
	if n.Kind == Scalar && !n.scalar.quoting.isBlock() && !strings.Contains(n.scalar.text, "\n") {
		return cmp.Or(n.scalar.text, "null")
	}
	p := &printer{own: n.source.style, expanding: 1}
	p.blockValue(NewEntry("", n), "", atRoot)
	return strings.TrimSuffix(p.out.String(), "\n")
}

// parent is what holds a value.
type parent uint8

const (
	atRoot parent = iota
	inMapping
	inSequence
)

func (p *printer) write(pieces ...string) {
	for _, piece := range pieces {
		p.out.write(piece)
	}
}

// comments writes whole lines of comments, and keeps them out of a block scalar above.
func (p *printer) comments(lines, from, to string) {
	if p.expanding > 0 {
		return
	}
	for line := range strings.Lines(shiftLines(lines, from, to)) {
		switch {
		case p.openBlock == nil:
		case isBlank(line) && p.openBlock.keepsBlankLines():
			continue
		case isBlank(line) && (len(line) > p.blockColumn+1 || strings.Contains(line, "\t")):
			line = "\n"
		case !isBlank(line):
			if leadingSpaces(line) >= p.blockColumn {
				line = spaces(min(len(to), p.blockColumn-1)) + strings.TrimLeft(line, " \t")
			}
			p.openBlock = nil
		}
		p.write(line)
	}
}

func (p *printer) tail(entry *Entry) string {
	if p.expanding > 0 || p.json && !isBlank(entry.tail) {
		return ""
	}
	return entry.tail
}

// isAlias reports whether the node can be written as the alias that it was.
func (p *printer) isAlias(n *Node) bool {
	return n.Alias() != "" && !p.json && p.anchors[n.Alias()].Equal(n)
}

// properties returns the anchor and tag to write before a node.
func (p *printer) properties(n *Node) string {
	switch {
	case p.json:
		return ""
	case p.expanding > 0:
		return n.props().tag
	}
	p.recordAnchor(n.props().anchor, n)
	return n.props().text
}

func (p *printer) recordAnchor(name string, n *Node) {
	if name == "" {
		return
	}
	if p.anchors == nil {
		p.anchors = map[string]*Node{}
	}
	p.anchors[name] = n
}

// blockValue writes what follows the key or dash of an entry, to the end of its last line.
func (p *printer) blockValue(entry *Entry, indent string, holder parent) {
	n, tail := entry.Value, p.tail(entry)
	shiftGap := func(gap, from string) string {
		gap = shiftRest(gap, from, indent)
		// A value that stood at the margin has no indentation to shift.
		if strings.HasSuffix(gap, "\n") && holder != atRoot && (indent != "" || !n.IsBlockScalar()) {
			return gap + spaces(len(indent)+defaultStep)
		}
		return gap
	}
	gap := shiftGap(entry.gap, entry.indent)
	if holder != atRoot && (gap == "" || entry.inFlow) {
		gap = " "
	}
	if p.isAlias(n) {
		p.write(gap, "*", n.Alias(), tail, "\n")
		return
	}
	if n.Alias() != "" {
		p.expanding++
		defer func() { p.expanding-- }()
	}
	properties := shiftRest(p.properties(n), n.source.indent, indent)
	if properties != "" {
		p.write(gap, properties)
		gap = shiftGap(n.gapAfterProps(), n.source.indent)
	}
	switch {
	case p.json || n.Kind != Scalar && !n.IsBlock():
		p.write(gap)
		p.inline(n, indent)
		p.write(tail, "\n")
		if n.flow == nil && !p.json {
			p.comments(n.foot, n.source.indent, indent)
		}
	case n.IsBlock():
		if holder != atRoot || properties != "" {
			p.write(tail, "\n")
		}
		p.blockCollection(n, spaces(len(indent)+p.step(n, holder)))
	case n.IsBlockScalar():
		p.blockScalar(n, gap, tail, indent, holder)
	case n.isImplicitNull() && (holder != atRoot || properties != ""):
		p.write(tail, "\n")
	case holder != atRoot && n.continuesAtMargin():
		p.write(gap, shiftRest(n.scalar.text, "", spaces(len(indent)+defaultStep)), tail, "\n")
	default:
		p.write(gap, cmp.Or(shiftRest(p.requote(n.scalar.text, n.Value, n.source.style), n.source.indent, indent), "null"), tail, "\n")
	}
}

func (p *printer) blockScalar(n *Node, gap, tail, indent string, holder parent) {
	if n.scalar.lines.unterminated && n != p.endOfFile {
		n = n.withTerminatedLines()
	}
	lines := n.scalar.lines
	if lines == nil {
		p.write(gap, n.scalar.text, tail, "\n")
		return
	}
	p.write(gap, lines.header, tail, "\n")
	step := lines.step
	if holder == inMapping && !strings.ContainsAny(lines.header, "123456789") {
		step = p.adaptStep(n, step, func(s style) int { return s.mapping })
	}
	p.openBlock, p.blockColumn = lines, len(indent)+step
	p.write(shiftLines(lines.body, spaces(len(n.source.indent)+lines.step), spaces(p.blockColumn)))
}

// adaptStep returns step, or the output's step if the node comes from a document with other indentation.
func (p *printer) adaptStep(n *Node, step int, trait func(style) int) int {
	wanted := trait(p.style)
	if wanted == 0 || n.source.style != nil && (n.source.style == p.own || trait(*n.source.style) == wanted) {
		return step
	}
	return wanted
}

// step returns how far the entries of a block collection stand right of what holds it.
func (p *printer) step(n *Node, holder parent) int {
	mapping := func(s style) int { return s.mapping }
	switch {
	case holder == atRoot && n.source.style == p.own && n.source.indent == "" && p.expanding == 0:
		return n.block.step
	case holder == atRoot:
		return 0
	case holder == inSequence && n.block.compact:
		return max(p.adaptStep(n, n.block.step, func(s style) int { return s.item }), defaultStep)
	case holder == inSequence || n.Kind == Mapping:
		return cmp.Or(p.adaptStep(n, n.block.step, mapping), defaultStep)
	case p.style.sequence == 0 && n.block.step > 0:
		return p.adaptStep(n, n.block.step, mapping)
	}
	return p.adaptStep(n, n.block.step+1, func(s style) int { return s.sequence }) - 1
}

// canCopy reports whether a block collection would come out as it was read.
func (p *printer) canCopy(n *Node, indent string) bool {
	dashes := 0
	if n.block.compact {
		dashes = len(n.source.indent) + len("-")
	}
	// The printer has to see anchors for later aliases, and a last block scalar for the lines below.
	return n.isBlockAsRead() && !n.block.mayHaveAnchors && !n.block.endsInBlockScalar && n.source.style == p.own &&
		p.expanding == 0 && len(indent) == len(n.source.indent)+n.block.step && len(p.dashes) == dashes
}

func (p *printer) blockCollection(n *Node, indent string) {
	if p.canCopy(n, indent) {
		p.write(p.dashes, n.source.text)
		p.dashes, p.openBlock = "", nil
		return
	}
	for _, entry := range n.Entries() {
		p.comments(entry.head, entry.indent, indent)
		start := p.dashes + indent[len(p.dashes):]
		if n.Kind == Sequence && p.isCompact(entry) {
			p.dashes = start + "-"
			item := entry.Value
			if item.Alias() != "" {
				p.expanding++
			}
			p.blockCollection(item, spaces(len(indent)+max(p.step(item, inSequence), defaultStep)))
			if item.Alias() != "" {
				p.expanding--
			}
			continue
		}
		p.dashes, p.openBlock = "", nil
		if n.Kind == Sequence {
			p.write(start, "-")
			p.blockValue(entry, indent, inSequence)
		} else {
			p.write(start, p.key(entry, indent, false))
			p.blockValue(entry, indent, inMapping)
		}
	}
	if n.foot != "" {
		p.comments(n.foot, spaces(len(n.source.indent)+n.block.step), indent)
	}
}

// isCompact reports whether an item's first entry goes on the line of its dash.
func (p *printer) isCompact(item *Entry) bool {
	n := item.Value
	if n.Alias() != "" {
		return n.IsBlock() && !p.isAlias(n) && n.props().tag == "" && p.tail(item) == ""
	}
	return n.IsBlock() && (n.block.compact || n.source.style == nil) && n.props().text == "" && item.tail == ""
}

// key returns an entry's key and colon.
func (p *printer) key(entry *Entry, indent string, inFlow bool) string {
	written := entry.keyText
	isOwn := entry.inFlow == inFlow && entry.style == p.own && p.expanding == 0
	hasColon := strings.HasSuffix(written, ":") && written != entry.Key // go-yaml reads {a:} as the key "a:"
	switch {
	case p.json && strings.HasPrefix(written, `"`) && entry.inFlow:
		return written
	case p.json:
		return jsonString(entry.Key) + ":"
	case isOwn && written != "" && (hasColon || entry.Value.isImplicitNull()):
		if entry.keyAnchor != "" {
			p.recordAnchor(entry.keyAnchor, String(entry.Key))
		}
		return shiftRest(written, entry.indent, indent)
	case hasColon && !strings.ContainsAny(written, "\n&*?,[]{}"):
		return p.requote(strings.TrimSuffix(written, ":"), entry.Key, entry.style) + ":"
	}
	return formatKey(entry.Key) + ":"
}

// requote returns a scalar's text, or another spelling of its value if the text comes from JSON and go-yaml would misread it.
func (p *printer) requote(text, value string, from *style) string {
	if p.json || from == p.own || !strings.HasPrefix(text, `"`) ||
		hasOnlyOrdinaryCharacters(text) && !strings.Contains(text, `\/`) && !strings.Contains(strings.ToLower(text), `\ud`) {
		return text
	}
	return strconv.Quote(value)
}
