package yamldoc

import (
	"cmp"
	"slices"
	"strings"
)

// MergeLayout returns a document with merged values, with the comments and blank lines of its three
// sides merged too, and with upstream's spelling of the keys and scalars that local did not respell.
// No value changes. Base may be nil.
func (d *Doc) MergeLayout(base, upstream, local *Doc) *Doc {
	docs := bySide[*Doc]{base, upstream, local}
	var roots bySide[*Entry]
	for s, doc := range docs {
		if doc != nil {
			roots[s] = doc.root
		}
	}
	root := pairEntries(d.root, roots, false)
	if upstream.IsJSON() == local.IsJSON() {
		root.takeUpstreamSpelling()
	}
	sites := append(listSites(make([]site, 0, root.countSites()+1), &root, noSite, 0, false), site{holder: noSite, isEntry: true})
	for s, doc := range docs {
		if doc != nil {
			readSites(sites, &root, side(s), doc)
		}
	}
	mergeLines(sites, upstream.IndentsLike(local))
	merged := d.withEntry(root.rebuild(sites, false))
	if foot := sites[len(sites)-1].merged; foot != d.foot {
		edited := *merged
		edited.foot, edited.text = foot, ""
		return &edited
	}
	return merged
}

// takeUpstreamSpelling respells each key and scalar that upstream respelled and local did not.
func (p *pairing) takeUpstreamSpelling() {
	for i := range p.children {
		p.children[i].takeUpstreamSpelling()
	}
	base, upstream, local := p.from[baseSide], p.from[upstreamSide], p.from[localSide]
	if base == nil || upstream == nil || local == nil {
		return
	}
	if value := p.entry.Value; value.isSpelledLike(base.Value) && upstream.Value.isOwnScalar() &&
		value.Equal(upstream.Value) && !value.isSpelledLike(upstream.Value) {
		p.entry = p.entry.WithValue(upstream.Value.WithAnchor(value.Anchor()))
	}
	edited := *p.entry
	if edited.inFlow != upstream.inFlow {
		return
	}
	if edited.Key == upstream.Key && edited.keyText == base.keyText && edited.keyAnchor+upstream.keyAnchor == "" {
		edited.keyText = upstream.keyText
	}
	if value := edited.Value; local.gap == base.gap && upstream.gap != base.gap && value.isWrittenLike(upstream.Value) {
		edited.gap = shiftRest(upstream.gap, upstream.indent, edited.indent)
	}
	p.entry = p.entry.orCopyOf(edited)
}

// orCopyOf returns the entry itself if an edit of its copy has changed nothing.
func (e *Entry) orCopyOf(edited Entry) *Entry {
	if edited == *e {
		return e
	}
	return new(edited)
}

func (n *Node) isOwnScalar() bool { return n.Kind == Scalar && n.Alias() == "" }

// isSpelledLike reports whether both are scalars with the same text, indentation aside.
func (n *Node) isSpelledLike(other *Node) bool {
	if !n.isOwnScalar() || !other.isOwnScalar() || n.scalar.quoting != other.scalar.quoting || n.props().tag != other.props().tag {
		return false
	}
	text, otherText := n.scalar.text, other.scalar.text
	if n.IsBlockScalar() {
		text, otherText = n.scalar.lines.header+"\n"+n.scalar.lines.body, other.scalar.lines.header+"\n"+other.scalar.lines.body
	}
	return text == otherText || strings.Contains(text, "\n") && slices.Equal(trimmedLines(text), trimmedLines(otherText))
}

// isWrittenLike reports whether a gap that suits other suits the node too.
func (n *Node) isWrittenLike(other *Node) bool {
	return n.Equal(other) && n.IsBlock() == other.IsBlock() && n.IsBlockScalar() == other.IsBlockScalar() &&
		n.props().text == other.props().text && n.Alias() == other.Alias() && n.isImplicitNull() == other.isImplicitNull()
}

// rebuild returns the entry with the merged lines of its sites, and with merged tails.
func (p *pairing) rebuild(sites []site, inFlow bool) *Entry {
	at := sites[p.head].sides
	if !at[upstreamSide].present && !at[localSide].present {
		return p.entry // it was made by code, or comes from another document
	}
	edited := *p.entry
	edited.head, edited.mergedFrom = sites[p.head].merged, nil
	if edited.Value.Kind != Scalar && edited.Value.Alias() == "" && !p.isSkipped {
		edited.Value = p.rebuildCollection(sites, inFlow)
	}
	if p.gap != noSite {
		keyLine, _, indent := splitGap(edited.gap)
		edited.gap = keyLine + "\n" + sites[p.gap].merged + indent
	}
	if edited.hasTailText() || slices.ContainsFunc(p.from[:], (*Entry).hasTailText) {
		if tails := p.mergeTails(edited.tails()); !slices.Equal(tails, edited.tails()) {
			edited.setTails(tails)
		}
	}
	return p.entry.orCopyOf(edited)
}

func (p *pairing) rebuildCollection(sites []site, inFlow bool) *Node {
	n := p.entry.Value
	entries, foot := make([]*Entry, len(p.children)), ""
	for i := range p.children {
		entries[i] = p.children[i].rebuild(sites, inFlow || n.flow != nil)
	}
	if p.foot != noSite {
		foot = sites[p.foot].merged
	}
	// A block collection that has moved between brackets is printed on one line, unless it gets brackets of its own.
	needsBrackets := inFlow && n.flow == nil && slices.ContainsFunc(entries, (*Entry).needsOwnLine)
	if !needsBrackets && foot == n.foot && slices.Equal(entries, n.Entries()) {
		return n
	}
	edited := *n
	edited.setEntries(entries)
	edited.foot = foot
	if needsBrackets || n.flow != nil && (edited.lacksRoomForComments() || opensMoreLines(entries, n.Entries())) {
		edited.putEntriesOnOwnLines()
	}
	return &edited
}

func (e *Entry) needsOwnLine() bool { return !isBlank(e.head+e.tail) || e.Value.endsLineAtBracket() }

// opensMoreLines reports whether an entry that shares its line has a value that spans lines now.
func opensMoreLines(entries, before []*Entry) bool {
	for i, entry := range entries {
		if !entry.place.ownLine && entry.Value.endsLineAtBracket() && !before[i].Value.endsLineAtBracket() {
			return true
		}
	}
	return false
}

// lacksRoomForComments reports whether a comment in a flow collection would swallow the rest of its line.
func (n *Node) lacksRoomForComments() bool {
	tail := n.flow.openingTail
	for _, entry := range n.Entries() {
		if !entry.place.ownLine && !isBlank(tail+entry.head) {
			return true
		}
		tail = entry.tail
	}
	return !n.flow.closing.ownLine && !isBlank(tail)
}

// putEntriesOnOwnLines edits a collection in place, and leaves it in flow style.
func (n *Node) putEntriesOnOwnLines() {
	var flow flowLayout
	if n.flow != nil {
		flow = *n.flow
	}
	flow.closing = flowPlace{ownLine: true, space: n.source.indent}
	n.flow = &flow
	place := flowPlace{ownLine: true, space: n.source.indent + spaces(defaultStep)}
	for i, entry := range n.Entries() {
		moved := *entry
		moved.place, moved.indent, moved.head = place, place.space, shiftLines(entry.head, entry.indent, place.space)
		n.entries[i] = &moved
	}
}

// tails returns the ends of the entry's own lines, each of which may hold a comment: after a key whose
// value is on a later line, after an opening bracket that ends its line, and after the value.
func (e *Entry) tails() []string {
	var tails []string
	if keyLine, _, found := strings.Cut(e.gap, "\n"); found {
		tails = append(tails, keyLine)
	}
	if e.Value.endsLineAtBracket() {
		tails = append(tails, e.Value.flow.openingTail)
	}
	return append(tails, e.tail)
}

// hasTailText reports false if the entry is absent, or its only tail is empty.
func (e *Entry) hasTailText() bool {
	return e != nil && (e.tail != "" || e.Value.flow != nil || strings.Contains(e.gap, "\n"))
}

// setTails edits the entry in place. It takes as many tails as [Entry.tails] returns.
func (e *Entry) setTails(tails []string) {
	if _, rest, found := strings.Cut(e.gap, "\n"); found {
		e.gap, tails = tails[0]+"\n"+rest, tails[1:]
	}
	if e.Value.endsLineAtBracket() {
		value, flow := *e.Value, *e.Value.flow
		flow.openingTail, tails = tails[0], tails[1:]
		value.flow, value.source.text = &flow, ""
		e.Value = &value
	}
	e.tail = tails[0]
}

func (n *Node) endsLineAtBracket() bool {
	switch {
	case n.flow == nil || n.Alias() != "" || n.flow.braceless:
		return false
	case n.Len() == 0:
		return n.flow.closing.ownLine && (n.source.text != "" || n.foot != "")
	}
	return n.Entries()[0].place.ownLine
}

// mergeTails returns as many tails as own has. Where the sides have different numbers of them, because
// one side changed the style, an entry's comments count as one.
func (p *pairing) mergeTails(own []string) []string {
	var tails bySide[[]string]
	sameShape := true
	for s, entry := range p.from {
		tails[s] = make([]string, len(own))
		if entry != nil {
			tails[s] = entry.tails()
		}
		sameShape = sameShape && len(tails[s]) == len(own)
	}
	if p.from[upstreamSide] == nil {
		tails[upstreamSide] = tails[baseSide]
	} else if p.from[localSide] == nil {
		tails[localSide] = tails[baseSide]
	}
	merged := make([]string, len(own))
	if sameShape {
		for i := range merged {
			merged[i] = mergeTail(tails[baseSide][i], tails[upstreamSide][i], tails[localSide][i])
		}
		return merged
	}
	comment := mergeTail(joinTails(tails[baseSide]), joinTails(tails[upstreamSide]), joinTails(tails[localSide]))
	for _, candidate := range [][]string{tails[localSide], tails[upstreamSide]} {
		if len(candidate) == len(own) && strings.TrimSpace(joinTails(candidate)) == strings.TrimSpace(comment) {
			return candidate
		}
	}
	merged[0] = comment
	return merged
}

func joinTails(tails []string) (joined string) {
	for _, tail := range tails {
		if !isBlank(tail) {
			joined += cmp.Or(indentation(tail), " ") + strings.TrimSpace(tail)
		}
	}
	return joined
}

// mergeTail takes upstream's change to the comment, or to the spaces, unless local changed the same.
func mergeTail(base, upstream, local string) string {
	own, arriving := strings.TrimSpace(local), strings.TrimSpace(upstream)
	switch {
	case upstream == base:
		return local
	case local != base && (own != strings.TrimSpace(base) || own == arriving):
		return local
	case arriving == "":
		return upstream
	case local != base && own != "":
		return cmp.Or(indentation(local), " ") + arriving
	case indentation(upstream) == "":
		return " " + upstream
	}
	return upstream
}
