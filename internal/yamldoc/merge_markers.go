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
		basePreamble, samePlace = base.preamble, base.wasFirst == upstream.wasFirst && base.wasFirst == d.wasFirst
	}
	preamble := mergeMarkers(basePreamble, upstream.preamble, d.preamble, samePlace)
	if preamble == d.preamble {
		return d
	}
	edited := *d
	edited.preamble, edited.wasFirst = preamble, true // so that a marker is supplied wherever it needs one
	return &edited
}

// MergeTrailer returns the file with upstream's changes to the text after its last document. Base may be nil.
func (f *File) MergeTrailer(base, upstream *File) *File {
	baseTrailer := ""
	if base != nil {
		baseTrailer = base.trailer
	}
	trailer := mergeMarkers(baseTrailer, upstream.trailer, f.trailer, base != nil)
	if trailer == f.trailer {
		return f
	}
	edited := *f
	edited.trailer, edited.content = trailer, ""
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
