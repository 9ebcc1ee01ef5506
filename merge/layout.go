package merge

import (
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// This file chooses the spelling of what values.go has decided. See docs/internals/splicer.md.

// collected is the entries of a merged collection.
type collected struct{ entries []*yamldoc.Entry }

// add appends an entry, unless it is nil. The merge of comments finds the keys of a mapping again by
// name, and has to be told where any other entry comes from.
func (c *collected) add(merged *yamldoc.Entry, from sides[*yamldoc.Entry]) {
	if merged == nil {
		return
	}
	isRenamed := func(e *yamldoc.Entry) bool { return e != nil && e.Key != merged.Key }
	if merged.Key == "" || isRenamed(from.base) || isRenamed(from.upstream) || isRenamed(from.local) {
		merged = merged.MergedFrom(from.base, from.upstream, from.local)
	}
	c.entries = append(c.entries, merged)
}

// buildCollection returns the merged collection, in the brackets of one side or in its lack of them.
func (d *document) buildCollection(v nodes, entries []*yamldoc.Entry) *yamldoc.Node {
	untouched := v.base.SameSource(v.local)
	shell := v.local
	if v.local.IsEmpty() && !v.upstream.IsEmpty() || untouched && v.upstream.IsBlock() != v.local.IsBlock() {
		shell = v.upstream
	}
	merged := shell.WithEntries(entries)
	// Upstream's own node has all of its layout, but may lack the anchors that local's aliases need.
	if untouched && !merged.HasAliases() && !v.upstream.HasAliases() && merged.Equal(v.upstream) &&
		d.track.upstream.Doc.IndentsLike(d.track.local.Doc) && len(v.local.Anchors()) == 0 {
		return v.upstream
	}
	return merged
}

// isUpstreams reports whether local has no say in the document, so that it may become upstream's bytes.
func (d *document) isUpstreams() bool {
	t := d.track
	return t.upstream != nil && (t.local == nil || t.base.SameText(t.local))
}

// result returns the document to write. In a file that local never touched it is upstream's own.
func (d *document) result(inUpstreamsFile bool) *yamldoc.Doc {
	base, upstream, local := d.track.base, d.track.upstream, d.track.local
	switch {
	case local == nil || inUpstreamsFile:
		return d.withBookkeeping(upstream.Bare)
	case upstream == nil:
		return local.Doc
	case base == nil:
		return d.withBookkeeping(d.merged.MergeLayout(nil, upstream.Bare, local.Bare).MergePreamble(nil, upstream.Doc))
	}
	var doc *yamldoc.Doc
	switch {
	case base.SameText(upstream):
		doc = d.withBookkeeping(d.merged)
	case d.isUpstreams() && upstream.Doc.IndentsLike(local.Doc):
		doc = d.withBookkeeping(upstream.Bare).InPlaceOf(local.Doc)
	default:
		doc = d.withBookkeeping(d.merged.MergeLayout(base.Bare, upstream.Bare, local.Bare))
	}
	return doc.MergePreamble(base.Doc, upstream.Doc)
}

// withBookkeeping puts local's marks and Kptfile state on a merged document, or marks one that arrives.
func (d *document) withBookkeeping(bare *yamldoc.Doc) *yamldoc.Doc {
	upstream, local := d.track.upstream, d.track.local
	if local == nil {
		doc := upstream.Doc
		if bare != upstream.Bare {
			doc = bare.WithRoot(upstream.WithBookkeeping(bare.Root))
		}
		if d.options.withoutMarks || doc.IsJSON() {
			return doc
		}
		return doc.WithRoot(krm.AddMarks(doc.Root))
	}
	marks, isKptfile := local.Marks, d.isKptfile()
	if base := d.track.base; base != nil && upstream != nil {
		marks = marks.MergeUsage(base.Marks, upstream.Marks)
	}
	renamed := upstream != nil && local.IsNamed() && upstream.IsNamed() && local.UpstreamID != upstream.UpstreamID
	switch {
	case upstream != nil && bare == upstream.Bare && !isKptfile && marks.CoveredBy(upstream.Marks):
		return upstream.Doc
	case bare == local.Bare && (marks.IsZero() || !renamed):
		return local.Doc
	case renamed:
		marks = marks.Naming(upstream.UpstreamID)
	case bare.Root == local.Value():
		return bare.WithRoot(local.Written())
	}
	return bare.WithRoot(local.WithBookkeepingAs(bare.Root, marks))
}
