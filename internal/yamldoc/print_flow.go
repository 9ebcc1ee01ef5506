package yamldoc

import (
	"cmp"
	"strings"
)

// inline writes a node in flow style. Lines that it begins are indented below indent.
func (p *printer) inline(n *Node, indent string) {
	if n.Kind == Scalar {
		p.write(shiftRest(n.flowText(p.json, n.flow), n.indent, indent))
		return
	}
	opening, closing := n.brackets()
	if n.flow && n.compact && n.source != "" && !p.json && p.out.Len() > 0 && n.origin == p.own && p.expanding == 0 {
		p.flowEntry(n, n.Entries[0], indent)
		return
	}
	p.out.WriteByte(opening)
	tail := ""
	if n.flow && p.expanding == 0 {
		tail = n.text
	}
	for i, entry := range n.Entries {
		own := p.writeSeparator(n, p.placeOf(n, i), tail, entry.head, entry.indent, indent)
		p.flowEntry(n, entry, own)
		if i < len(n.Entries)-1 || n.comma {
			p.write(shiftRest(entry.beforeComma, entry.indent, own), ",")
		}
		tail = p.tail(entry)
	}
	if len(n.Entries) > 0 || n.flow && (n.source != "" || n.foot != "") {
		p.writeSeparator(n, p.placeOf(n, len(n.Entries)), tail, n.foot, n.closing.space, indent)
	}
	p.out.WriteByte(closing)
}

// placeOf returns where entry i stands, or past the last entry the closing bracket.
func (p *printer) placeOf(n *Node, i int) flowPlace {
	closes := i == len(n.Entries)
	switch {
	case n.flow && closes:
		return n.closing
	case n.flow:
		return n.Entries[i].place
	case p.json && (p.style.flow != "" || p.own == nil):
		if closes {
			return flowPlace{ownLine: true, space: n.indent}
		}
		return flowPlace{ownLine: true, space: n.indent + cmp.Or(p.style.flow, spaces(defaultStep))}
	case i == 0 || closes:
		return flowPlace{}
	}
	return flowPlace{space: " "}
}

// writeSeparator writes what stands before an entry or the closing bracket, and returns the indentation
// of the line that it ends on.
func (p *printer) writeSeparator(n *Node, place flowPlace, tail, head, headIndent, indent string) string {
	if !place.ownLine {
		if n.flow && !isBlank(tail) {
			p.write(tail, "\n", indent, " ")
		}
		p.write(place.space)
		return indent
	}
	own := place.space
	if step, ok := strings.CutPrefix(own, n.indent); ok {
		if n.origin != nil && n.origin != p.own && step == n.origin.flow && step != "" {
			step = cmp.Or(p.style.flow, step)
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
		if !entry.flow || gap == "" && !strings.HasSuffix(key, `":`) && !strings.HasSuffix(key, `':`) {
			gap = " "
		}
	}
	if p.isAlias(n) {
		p.write(gap, "*", n.alias)
		return
	}
	if n.alias != "" {
		p.expanding++
		defer func() { p.expanding-- }()
	}
	properties := p.properties(n)
	if properties != "" {
		p.write(gap, properties)
		gap = cmp.Or(n.spacing, " ")
	}
	if n.Kind == Scalar && n.text == "" && n.flow && !p.json && (holder.Kind == Mapping || properties != "") {
		return
	}
	p.write(gap)
	p.inline(n, indent)
}
