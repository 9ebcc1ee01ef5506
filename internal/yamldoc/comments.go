package yamldoc

import (
	"strings"

	"github.com/regraft/regraft/internal/textmerge"
)

// Tail returns what follows the entry on its line: spaces and a comment, or nothing.
func (e *Entry) Tail() string {
	if e == nil {
		return ""
	}
	return e.tail
}

// WithTail returns the entry with another tail, which must be one line that starts with a space, or empty.
func (e *Entry) WithTail(tail string) *Entry {
	if tail == e.tail {
		return e
	}
	edited := *e
	edited.tail = tail
	return &edited
}

// lineComment returns the comment after the entry, without the spaces around it.
func (e *Entry) lineComment() string { return strings.TrimSpace(e.Tail()) }

func trimmedLines(text string) []string {
	lines := textmerge.Lines(text)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}

// AddsComments reports whether the document has a comment that base lacks.
func (d *Doc) AddsComments(base *Doc) bool {
	known, adds := map[string]bool{}, false
	base.eachComment(func(comment string) { known[comment] = true })
	d.eachComment(func(comment string) { adds = adds || !known[comment] })
	return adds
}

// AddsComments reports whether there is a comment inside the value that base lacks.
func (n *Node) AddsComments(base *Node) bool {
	return !n.SameSource(base) && NewDoc(n).AddsComments(NewDoc(base))
}

func (d *Doc) eachComment(visit func(string)) {
	root := *d.root
	root.head = d.preamble + root.head + d.foot
	root.eachComment(visit)
}

func (e *Entry) eachComment(visit func(string)) {
	each := func(text string) {
		for line := range strings.Lines(text) {
			if start := strings.IndexByte(line, '#'); start >= 0 {
				visit(strings.TrimSpace(line[start:]))
			}
		}
	}
	each(e.head + e.lineTexts())
	if e.Value.Alias() == "" && (!e.Value.isBlockAsRead() || e.Value.block.mayHaveComments) {
		for _, entry := range e.Value.Entries() {
			entry.eachComment(visit)
		}
		each(e.Value.foot)
	}
}
