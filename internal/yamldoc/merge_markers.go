package yamldoc

import (
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/textmerge"
)

// MergePreamble returns the document with upstream's changes to the markers and comments before it.
// Base may be nil.
func (d *Doc) MergePreamble(base, upstream *Doc) *Doc {
	basePreamble, samePlace := "", false
	if base != nil {
		movedUpstream, movedLocally := upstream.wasFirst != base.wasFirst, d.wasFirst != base.wasFirst
		basePreamble, samePlace = base.preamble, !movedUpstream && !movedLocally
	}
	preamble := mergeMarkers(basePreamble, upstream.preamble, d.preamble, samePlace)
	if preamble == d.preamble {
		return d
	}
	edited := *d
	edited.preamble, edited.wasFirst = preamble, true // so that a marker is supplied wherever it needs one
	return &edited
}

// MergeEnds returns the file with upstream's changes to the marker before its first document, and to
// the text after its last. Base may be nil.
func (f *File) MergeEnds(base, upstream *File) *File {
	if base == nil {
		base = &File{}
	}
	start, trailer := f.start, mergeMarkers(base.trailer, upstream.trailer, f.trailer, len(base.Docs) > 0)
	if start == base.start && upstream.start != unknownStart {
		start = upstream.start
	}
	if start == f.start && trailer == f.trailer {
		return f
	}
	edited := *f
	edited.start, edited.trailer, edited.content = start, trailer, ""
	return &edited
}

// mergeMarkers merges text that holds document markers and comments. A change to the markers alone
// counts only with samePlace, since a document gains or loses a marker when it moves in its file.
func mergeMarkers(base, upstream, local string, samePlace bool) string {
	comments := func(text string) []string {
		return slices.DeleteFunc(trimmedLines(text), func(line string) bool { return !strings.Contains(line, "#") })
	}
	wholeLines := func(text string) bool { return text == "" || strings.HasSuffix(text, "\n") }
	switch {
	case base == upstream || !wholeLines(upstream):
		return local
	case base == local && samePlace:
		return upstream
	case slices.Equal(comments(base), comments(upstream)):
		return local
	case slices.Equal(comments(base), comments(local)):
		return upstream
	case !wholeLines(local):
		return local
	}
	arriving, own := textmerge.Lines(upstream), textmerge.Lines(local)
	var merged []string
	for _, region := range textmerge.Merge(trimmedLines(base), trimmedLines(upstream), trimmedLines(local)) {
		if region.Verdict == textmerge.TakeUpstream {
			merged = append(merged, textmerge.Slice(arriving, region.Upstream)...)
		} else {
			merged = append(merged, textmerge.Slice(own, region.Local)...)
		}
	}
	return strings.Join(merged, "")
}
