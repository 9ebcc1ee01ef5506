package yamldoc

import (
	"slices"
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

// commentBlock is whole lines of comments, and the indentation that they belong under.
type commentBlock struct{ lines, indent string }

func (e *Entry) headBlock() commentBlock {
	if e == nil {
		return commentBlock{}
	}
	return commentBlock{e.head, e.indent}
}

func (n *Node) footBlock() commentBlock {
	switch {
	case n == nil || n.alias.name != "":
		return commentBlock{}
	case n.flow != nil:
		return commentBlock{n.foot, n.flow.closing.space}
	}
	return commentBlock{n.foot, spaces(len(n.source.indent) + n.block.step)}
}

// cutBlankLines separates the blank lines at the start, which are layout, from the rest.
func cutBlankLines(text string) (blank, rest string) {
	start := strings.LastIndexByte(text[:len(text)-len(strings.TrimLeft(text, " \t\n"))], '\n') + 1
	return text[:start], text[start:]
}

func trimmedLines(text string) []string {
	lines := textmerge.Lines(text)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}

// mergeBlocks merges comments by line. Where both sides changed a line, local's line stays.
func mergeBlocks(base, upstream, local commentBlock) string {
	if base.lines == upstream.lines || upstream.lines == local.lines {
		return local.lines
	}
	baseBlank, baseText := cutBlankLines(base.lines)
	upstreamBlank, upstreamText := cutBlankLines(upstream.lines)
	blank, localText := cutBlankLines(local.lines)
	baseLines, upstreamLines := trimmedLines(baseText), trimmedLines(upstreamText)
	if slices.Equal(baseLines, upstreamLines) {
		return local.lines
	}
	if blank == baseBlank && (localText == "" || upstreamText == "") {
		blank = upstreamBlank
	}
	arriving, own := textmerge.Lines(shiftLines(upstreamText, upstream.indent, local.indent)), textmerge.Lines(localText)
	merged := []string{blank}
	for _, region := range textmerge.Merge(baseLines, upstreamLines, trimmedLines(localText)) {
		if region.Verdict == textmerge.TakeUpstream {
			merged = append(merged, textmerge.Slice(arriving, region.Upstream)...)
		} else {
			merged = append(merged, textmerge.Slice(own, region.Local)...)
		}
	}
	return strings.Join(merged, "")
}

// MergeComments returns the entry with the changes that upstream made to the comments above and
// after it. Base may be nil.
func (e *Entry) MergeComments(base, upstream *Entry) *Entry {
	head, tail := mergeBlocks(base.headBlock(), upstream.headBlock(), e.headBlock()), e.tail
	if own, arriving := e.lineComment(), upstream.lineComment(); own == base.lineComment() && own != arriving {
		tail = upstream.tail
		if own != "" && arriving != "" {
			tail = indentation(e.tail) + arriving
		} else if arriving != "" && indentation(tail) == "" {
			tail = " " + tail
		}
	}
	if head == e.head && tail == e.tail || e.inFlow && !e.place.ownLine {
		return e
	}
	merged := *e
	merged.head, merged.tail = head, tail
	return &merged
}

// HeadEndsWith reports whether the comments above the entry end with all the comments above other.
func (e *Entry) HeadEndsWith(other *Entry) bool {
	if other.head == "" {
		return false
	}
	_, comments := cutBlankLines(other.head)
	own, wanted := trimmedLines(e.headBlock().lines), trimmedLines(comments)
	return len(wanted) > 0 && len(own) >= len(wanted) && slices.Equal(own[len(own)-len(wanted):], wanted)
}

// WithHeadOf returns the entry with the comments that stand above other, which may be nil.
func (e *Entry) WithHeadOf(other *Entry) *Entry {
	edited := *e
	edited.head = other.headBlock().lines
	return &edited
}

// RootEntry returns the entry that holds the document's value, and the comments above that.
func (d *Doc) RootEntry() *Entry { return d.root }

// MergeFoot returns the collection with the changes that upstream made to the comments that close it.
func (n *Node) MergeFoot(base, upstream *Node) *Node {
	if n.alias.name != "" || upstream.alias.name != "" {
		return n
	}
	return n.withFoot(mergeBlocks(base.footBlock(), upstream.footBlock(), n.footBlock()))
}

func (n *Node) withFoot(foot string) *Node {
	if foot == n.foot || n.flow != nil && !n.flow.closing.ownLine {
		return n
	}
	edited := *n
	edited.foot, edited.source.text = foot, ""
	return &edited
}

// MergeComments returns the document with the changes that upstream made to the comments above
// and below it, and to those among the markers before it. Base may be nil.
func (d *Doc) MergeComments(base, upstream *Doc) *Doc {
	if base == nil {
		base = NewDoc(nil)
	}
	merged := d.withEntry(d.root.MergeComments(base.root, upstream.root))
	if foot := mergeBlocks(commentBlock{lines: base.foot}, commentBlock{lines: upstream.foot}, commentBlock{lines: d.foot}); foot != d.foot {
		edited := *merged
		edited.foot, edited.text = foot, ""
		merged = &edited
	}
	return merged.MergePreamble(base, upstream)
}

// MergePreamble returns the document with the changes that upstream made to the comments among the markers before it.
func (d *Doc) MergePreamble(base, upstream *Doc) *Doc {
	preamble := mergeMarkers(base.preamble, upstream.preamble, d.preamble)
	if preamble == d.preamble {
		return d
	}
	edited := *d
	edited.preamble, edited.wasFirst = preamble, true // so that a marker is supplied wherever it needs one
	return &edited
}

// MergeTrailer returns the file with the changes that upstream made to the comments after its last document.
func (f *File) MergeTrailer(base, upstream *File) *File {
	baseTrailer := ""
	if base != nil {
		baseTrailer = base.trailer
	}
	trailer := mergeMarkers(baseTrailer, upstream.trailer, f.trailer)
	if trailer == f.trailer {
		return f
	}
	edited := *f
	edited.trailer, edited.content = trailer, ""
	return &edited
}

// mergeMarkers merges text that holds document markers. Markers alone are layout, and stay local's.
func mergeMarkers(base, upstream, local string) string {
	comments := func(text string) []string {
		return slices.DeleteFunc(trimmedLines(text), func(line string) bool { return !strings.Contains(line, "#") })
	}
	if base == upstream || slices.Equal(comments(base), comments(upstream)) {
		return local
	}
	if slices.Equal(comments(base), comments(local)) && strings.HasSuffix("\n"+upstream, "\n") {
		return upstream
	}
	if !strings.HasSuffix(upstream, "\n") || !strings.HasSuffix(local, "\n") {
		return local
	}
	return mergeBlocks(commentBlock{lines: base}, commentBlock{lines: upstream}, commentBlock{lines: local})
}

// AddedComments returns the comments at and below the entry that base lacks there, one a line.
func (e *Entry) AddedComments(base *Entry) []string {
	known := map[string]bool{}
	base.eachComment(func(comment string) { known[comment] = true })
	var added []string
	e.eachComment(func(comment string) {
		if !known[comment] {
			added = append(added, comment)
		}
	})
	return added
}

// AddedComments returns the comments of the document that base lacks, one a line.
func (d *Doc) AddedComments(base *Doc) []string {
	whole := func(d *Doc) *Entry {
		root := *d.root
		root.head = d.preamble + root.head + d.foot
		return &root
	}
	return whole(d).AddedComments(whole(base))
}

func (e *Entry) eachComment(visit func(string)) {
	each := func(text string) {
		for line := range strings.Lines(text) {
			if start := strings.IndexByte(line, '#'); start >= 0 {
				visit(strings.TrimSpace(line[start:]))
			}
		}
	}
	each(e.head)
	each(e.gap)
	each(e.tail)
	if e.Value.alias.name == "" {
		for _, entry := range e.Value.Entries {
			entry.eachComment(visit)
		}
		each(e.Value.foot)
	}
}

func commentLines(comments []string, indent string) string {
	var lines strings.Builder
	for _, comment := range comments {
		lines.WriteString(indent + comment + "\n")
	}
	return lines.String()
}

// WithCommentsAbove returns the entry with more comments above it.
func (e *Entry) WithCommentsAbove(comments []string) *Entry {
	if len(comments) == 0 {
		return e
	}
	edited := *e
	edited.head = commentLines(comments, e.indent) + e.head
	return &edited
}

// WithCommentsAfter returns the collection with more comments after its last entry.
func (n *Node) WithCommentsAfter(comments []string) *Node {
	if len(comments) == 0 {
		return n
	}
	return n.withFoot(commentLines(comments, n.footBlock().indent) + n.foot)
}
