package yamldoc

import (
	"cmp"
	"strings"
)

// inline writes a node in flow style. Lines that it begins are indented below indent.
func (p *printer) inline(n *Node, indent string) {
	if n.Kind == Scalar {
		p.write(shiftRest(p.requote(n.flowText(p.json), n.Value, n.source.style), n.source.indent, indent))
		return
	}
	opening, closing := n.brackets()
	if n.flow != nil && n.flow.braceless && n.source.text != "" && !p.json && p.out.String() != "" && n.source.style == p.own && p.expanding == 0 {
		p.flowEntry(n, n.Entries()[0], indent)
		return
	}
	p.write(string(opening))
	tail := ""
	if n.flow != nil && p.expanding == 0 {
		tail = n.flow.openingTail
	}
	for i, entry := range n.Entries() {
		own := p.writeSeparator(n, p.placeOf(n, i), tail, entry.head, entry.indent, indent)
		p.flowEntry(n, entry, own)
		if i < n.Len()-1 || n.flow != nil && n.flow.trailingComma {
			p.write(shiftRest(entry.beforeComma, entry.indent, own))
			p.endBareKey(entry)
			p.write(",")
		}
		tail = p.tail(entry)
	}
	if n.Len() > 0 || n.flow != nil && (n.source.text != "" || n.foot != "") {
		p.writeSeparator(n, p.placeOf(n, n.Len()), tail, n.foot, n.footIndent(), indent)
	}
	if n.Len() > 0 {
		p.endBareKey(n.Entries()[n.Len()-1])
	}
	p.write(string(closing))
}

// endBareKey parts a key that has no value from the comma or bracket after it. go-yaml would read the
// colon as a part of the key.
func (p *printer) endBareKey(entry *Entry) {
	if strings.HasSuffix(p.out.String(), ":") && entry.Value.isImplicitNull() && needsSpaceAfter(p.key(entry, entry.indent, true), entry) {
		p.write(" ")
	}
}

// needsSpaceAfter reports whether the colon of a key, as written between brackets, only counts if a space follows.
// That is so unless the key is in quotes, but a plain key may end in a quote too.
func needsSpaceAfter(written string, entry *Entry) bool {
	if !strings.HasSuffix(written, `":`) && !strings.HasSuffix(written, `':`) {
		return written != entry.Key
	}
	return !isQuote(written[0]) && entry.Key != "" && strings.HasSuffix(written, entry.Key+":")
}

// placeOf returns where entry i stands, or past the last entry the closing bracket.
func (p *printer) placeOf(n *Node, i int) flowPlace {
	closes := i == n.Len()
	switch {
	case n.flow != nil && closes:
		return n.flow.closing
	case n.flow != nil:
		return n.Entries()[i].place
	case p.json && (p.style.flow != "" || p.own == nil):
		if closes {
			return flowPlace{ownLine: true, space: n.source.indent}
		}
		return flowPlace{ownLine: true, space: n.source.indent + cmp.Or(p.style.flow, spaces(defaultStep))}
	case i == 0 || closes:
		return flowPlace{}
	}
	return flowPlace{space: " "}
}

// writeSeparator writes what stands before an entry or the closing bracket, and returns the indentation
// of the line that it ends on.
func (p *printer) writeSeparator(n *Node, place flowPlace, tail, head, headIndent, indent string) string {
	if !place.ownLine {
		if n.flow != nil && !isBlank(tail) {
			p.write(tail, "\n", indent, " ")
		}
		p.write(place.space)
		return indent
	}
	own := place.space
	if step, ok := strings.CutPrefix(own, n.source.indent); ok {
		if n.source.style != nil && n.source.style != p.own && step == n.source.style.flow && step != "" {
			step = cmp.Or(p.style.flow, step)
		}
		if !p.json && n.source.style != p.own {
			step = strings.ReplaceAll(step, "\t", spaces(defaultStep)) // YAML allows no tab inside a block
		}
		own = indent + step
	}
	p.write(tail, "\n")
	if !p.json || isBlank(head) {
		p.comments(head, headIndent, own)
	}
	p.write(own)
	return own
}

func (p *printer) flowEntry(holder *Node, entry *Entry, indent string) {
	n, gap := entry.Value, ""
	if holder.Kind == Mapping {
		key := p.key(entry, indent, true)
		p.write(key)
		gap = shiftRest(entry.gap, entry.indent, indent)
		if !entry.inFlow || gap == "" && needsSpaceAfter(key, entry) {
			gap = " "
		}
	}
	if p.isAlias(n) {
		p.write(gap, "*", n.Alias())
		return
	}
	if n.Alias() != "" {
		p.expanding++
		defer func() { p.expanding-- }()
	}
	properties := p.properties(n)
	if properties != "" {
		p.write(gap, properties)
		gap = n.gapAfterProps()
	}
	if n.isImplicitNull() && n.scalar.inFlow && !p.json && (holder.Kind == Mapping || properties != "") {
		return
	}
	p.write(gap)
	p.inline(n, indent)
}
