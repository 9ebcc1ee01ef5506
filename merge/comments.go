package merge

import (
	"slices"

	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
)

// entryWithComments returns local's entry with the merged value, and with the comments of both sides.
func (d *document) entryWithComments(p *place, e sides[*yamldoc.Entry], value *yamldoc.Node) *yamldoc.Entry {
	if d.holderOf(p).HeadEndsWith(e.upstream) && p.holder.local.Entries[0] == e.local {
		// The comments above a first entry are read as those of what holds it.
		e.upstream = e.upstream.WithHeadOf(e.base)
	}
	merged := e.local.WithValue(value).MergeComments(e.base, e.upstream)
	return merged.WithCommentsAbove(displacedComments(e, merged))
}

// holderOf returns local's entry whose value has the place in it.
func (d *document) holderOf(p *place) *yamldoc.Entry {
	if p.parent == nil {
		return d.track.local.Bare.RootEntry()
	}
	return p.parent.local
}

// displacedComments returns those that local wrote inside a value which upstream has replaced as a whole.
func displacedComments(e sides[*yamldoc.Entry], merged *yamldoc.Entry) []string {
	v := valuesOf(e)
	if len(v.local.Entries) == 0 || !v.base.Equal(v.local) || v.base.SameSource(v.local) || merged.Value.Equal(v.local) {
		return nil
	}
	missing := e.local.AddedComments(merged)
	return slices.DeleteFunc(e.local.AddedComments(e.base), func(comment string) bool { return !slices.Contains(missing, comment) })
}

// collected is the entries of a merged collection.
type collected struct {
	entries []*yamldoc.Entry
	// orphans are comments that local wrote on an entry that is gone. They pass to the next.
	orphans []string
}

func (c *collected) add(merged *yamldoc.Entry, from sides[*yamldoc.Entry]) {
	if merged != nil {
		c.entries, c.orphans = append(c.entries, merged.WithCommentsAbove(c.orphans)), nil
	} else if from.local != nil && from.base != nil {
		c.orphans = append(c.orphans, from.local.AddedComments(from.base)...)
	}
}

// build returns the merged collection, in the brackets of one side and with the closing comments of both.
func (c *collected) build(v nodes) *yamldoc.Node {
	shell := v.local
	if v.local.IsEmpty() && !v.upstream.IsEmpty() ||
		v.base.IsBlock() == v.local.IsBlock() && v.upstream.IsBlock() != v.local.IsBlock() && v.base.Equal(v.local) && !v.base.Equal(v.upstream) {
		shell = v.upstream // its change comes in its own brackets, or lack of them
	}
	merged := shell.WithEntries(c.entries)
	if shell == v.local {
		merged = merged.MergeFoot(v.base, v.upstream)
	}
	return merged.WithCommentsAfter(c.orphans)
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
	case local == nil && (d.options.withoutMarks || upstream.Doc.IsJSON()):
		return upstream.Doc
	case local == nil:
		return upstream.Doc.WithRoot(krm.AddMarks(upstream.Doc.Root))
	case upstream == nil:
		return local.Doc
	case inUpstreamsFile:
		return d.withBookkeeping(upstream.Bare)
	case d.isUpstreams() && !base.SameText(upstream) && upstream.Doc.IndentsLike(local.Doc):
		return d.withBookkeeping(upstream.Bare).InPlaceOf(local.Doc).MergePreamble(base.Doc, upstream.Doc)
	}
	return d.withBookkeeping(d.merged)
}

// withBookkeeping puts local's marks and Kptfile state on a merged document.
func (d *document) withBookkeeping(bare *yamldoc.Doc) *yamldoc.Doc {
	upstream, local := d.track.upstream, d.track.local
	marks, isKptfile := local.Marks, d.isKptfile()
	renamed := local.IsNamed() && upstream.IsNamed() && local.UpstreamID != upstream.UpstreamID
	switch {
	case bare == upstream.Bare && !isKptfile && (marks.IsZero() || marks.Covered(upstream.Marks)):
		return upstream.Doc
	case bare == local.Bare && (marks.IsZero() || !renamed):
		return local.Doc
	case renamed:
		return bare.WithRoot(local.WithBookkeepingAs(bare.Root, upstream.UpstreamID))
	}
	return bare.WithRoot(local.WithBookkeeping(bare.Root))
}
