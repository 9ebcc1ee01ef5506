package yamldoc

import "strings"

// A site is a place in a merged document where comment lines and blank lines can stand. Sites are
// numbered in the order of the text. This file lists them, and reads each side's lines into them.
type site struct {
	indent string // that the site's lines are relative to
	depth  int
	holder int // the site above the entry that this site is inside of, or noSite
	// isEntry is true above a key or an item, and at the end of the document.
	isEntry bool

	sides bySide[siteContent]
	// lostEntries says that the entry below has fewer children than local gave it.
	lostEntries bool
	// restored says that the site belongs to an entry that one side deleted and a conflict has kept.
	restored bool
	merged   string
}

const noSite = -1

// isOneSided reports whether only one of upstream and local has the site.
func (s *site) isOneSided() bool { return s.sides[upstreamSide].present != s.sides[localSide].present }

// siteContent is what one side has at a site.
type siteContent struct {
	present     bool
	indent      string
	lines       []line
	lineComment string // of the entry below
}

// line is a comment line, a blank line, or a stand-in for the line of an entry.
type line struct {
	text string // as written, with its line feed; "" for an entry
	// key is what a diff compares: a comment without the spaces around it, "" for a blank line.
	key  string
	side side
	site int
	// attached says that no blank line parts the comment from the entry below.
	attached bool
	// orphaned says that the comment is in, or attached to, an entry that the merge dropped.
	orphaned bool
	// inherited says that all sides have the line, and added that the line replaces no comment of base.
	inherited, added bool
	// forced says that the line is a part of local's version of a comment that both sides changed.
	forced bool
}

func (l line) isEntry() bool   { return l.text == "" }
func (l line) isComment() bool { return l.text != "" && l.key != "" }

// listSites appends the sites at and below an entry.
func listSites(sites []site, p *pairing, holder, depth int, inFlow bool) []site {
	add := func(s site) int {
		sites = append(sites, s)
		return len(sites) - 1
	}
	value := p.entry.Value
	// The comments above a document are also those above its first key, so nothing parts the two sites.
	p.head = add(site{indent: p.entry.indent, holder: holder, depth: depth, isEntry: depth > 0 || !value.startsWithEntry()})
	if p.isSkipped {
		return sites
	}
	sites[p.head].lostEntries = len(p.children) < len(p.from[localSide].Node().ownEntries())
	if p.entry.inFlow == inFlow && strings.Contains(p.entry.gap, "\n") {
		p.gap = add(site{indent: p.entry.indent, holder: p.head, depth: depth})
	}
	for i := range p.children {
		sites = listSites(sites, &p.children[i], p.head, depth+1, inFlow || value.flow != nil)
	}
	if value.Alias() == "" && (value.IsBlock() && !inFlow || value.flow != nil && value.flow.closing.ownLine) {
		p.foot = add(site{indent: value.footIndent(), holder: p.head, depth: depth + 1})
	}
	return sites
}

// countSites returns how many sites an entry usually has, at and below it.
func (p *pairing) countSites() int {
	count := 1 + min(len(p.children), 1)
	for i := range p.children {
		count += p.children[i].countSites()
	}
	return count
}

// startsWithEntry reports whether nothing is written before the node's first key or dash.
func (n *Node) startsWithEntry() bool { return n.IsBlock() && n.props().text == "" }

// siteReader hands the lines of one side to the sites. A line whose own place is not in the merged
// document goes to the next site that is.
type siteReader struct {
	sites    []site
	side     side
	pairings map[*Entry]*pairing // by the side's entry as it was parsed
	pending  []line
}

func readSites(sites []site, root *pairing, s side, doc *Doc) {
	r := &siteReader{sites: sites, side: s, pairings: make(map[*Entry]*pairing, len(sites))}
	r.index(root)
	header, aboveFirst := doc.root.head, ""
	if doc.Root.startsWithEntry() && !sites[root.head].isEntry {
		header, aboveFirst = cutAttached(header, doc.Root.Entries()[0].indent)
	}
	r.addLines(header, false, false)
	r.flush(root.head, "")
	r.addLines(aboveFirst, true, false)
	r.readValue(doc.root, root)
	r.addLines(doc.foot, false, false)
	r.flush(len(sites)-1, "")
}

func (r *siteReader) index(p *pairing) {
	for i := range p.children {
		child := &p.children[i]
		if entry := child.from[r.side]; entry != nil && entry.parsed != nil {
			r.pairings[entry.parsed] = child
		}
		r.index(child)
	}
}

func (r *siteReader) readEntry(entry *Entry) {
	p := r.pairings[entry.parsed]
	detached, attached := cutAttached(entry.head, entry.indent)
	r.addLines(detached, false, false)
	r.addLines(attached, true, p == nil)
	if p == nil {
		r.addOrphans(entry.lineTexts())
		r.readDropped(entry.Value)
		return
	}
	if _, between, _ := splitGap(entry.gap); p.gap == noSite {
		r.addOrphans(between)
	}
	isLeaf := p.children == nil && p.foot == noSite
	if isLeaf && !p.isSkipped {
		r.readDropped(entry.Value) // the key is the nearest thing left to the comments in the value
	}
	r.flush(p.head, entry.indent)
	if entry.hasTailText() {
		r.sites[p.head].sides[r.side].lineComment = strings.TrimSpace(joinTails(entry.tails()))
	}
	if isLeaf {
		r.readGap(entry, p)
	} else {
		r.readValue(entry, p)
	}
}

func (r *siteReader) readValue(entry *Entry, p *pairing) {
	r.readGap(entry, p)
	value := entry.Value
	if value.Alias() != "" {
		return
	}
	for _, child := range value.Entries() {
		r.readEntry(child)
	}
	r.addLines(value.foot, false, false)
	if p.foot != noSite && value.Kind != Scalar {
		r.flush(p.foot, value.footIndent())
	}
}

func (r *siteReader) readGap(entry *Entry, p *pairing) {
	if p.gap != noSite {
		_, between, _ := splitGap(entry.gap)
		r.addLines(between, false, false)
		r.flush(p.gap, entry.indent)
	}
}

// readDropped reads the comments inside a value that the merged document does not have.
func (r *siteReader) readDropped(value *Node) {
	for _, child := range value.ownEntries() {
		if r.pairings[child.parsed] != nil {
			r.readEntry(child)
			continue
		}
		r.addOrphans(child.head + child.lineTexts())
		r.readDropped(child.Value)
	}
	if value.Alias() == "" {
		r.addOrphans(value.foot)
	}
}

func (r *siteReader) addLines(text string, attached, orphaned bool) {
	for written := range strings.Lines(text) {
		r.pending = append(r.pending, line{text: written, key: strings.TrimSpace(written), attached: attached, orphaned: orphaned})
	}
}

// addOrphans adds the comments in text, without their indentation, which belongs to what is gone.
func (r *siteReader) addOrphans(text string) {
	for written := range strings.Lines(text) {
		if comment := strings.TrimSpace(written); comment != "" {
			r.addLines(comment+"\n", true, true)
		}
	}
}

func (r *siteReader) flush(to int, indent string) {
	for i := range r.pending {
		l := &r.pending[i]
		l.side, l.site = r.side, to
		if l.orphaned {
			l.text = indent + l.key + "\n"
		}
	}
	r.sites[to].sides[r.side] = siteContent{present: true, indent: indent, lines: r.pending}
	r.pending = nil
}

// cutAttached cuts off the last comment lines of head, back to a blank line or a line that stands
// further right than the entry. Such a line is an example for the entry above.
func cutAttached(head, indent string) (detached, attached string) {
	cut, at := 0, 0
	for written := range strings.Lines(head) {
		at += len(written)
		if isBlank(written) || leadingSpaces(written) > len(indent) {
			cut = at
		}
	}
	return head[:cut], head[cut:]
}

// splitGap splits a gap that spans lines into the rest of the key's line, whole lines, and the value's indentation.
func splitGap(gap string) (keyLine, between, indent string) {
	keyLine, rest, found := strings.Cut(gap, "\n")
	if !found {
		return "", "", gap
	}
	end := strings.LastIndexByte(rest, '\n') + 1
	return keyLine, rest[:end], rest[end:]
}

// lineTexts returns the spaces and comments between the entry's key and the end of its line, one a line.
func (e *Entry) lineTexts() string {
	_, between, _ := splitGap(e.gap)
	return between + strings.Join(e.tails(), "\n")
}
