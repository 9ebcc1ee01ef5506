package textmerge

import "slices"

// Verdict says whose lines a [Region] takes.
type Verdict uint8

// The verdicts.
const (
	KeepLocal Verdict = iota
	TakeUpstream
	Conflict
)

// Region is one stretch of a three-way merge, as it stands on each side.
type Region struct {
	Verdict               Verdict
	Base, Upstream, Local Span
	// FirstHunk is, for a conflict, the lines of upstream's first hunk in the region. Unlike the
	// region's extent, FirstHunk does not depend on local.
	FirstHunk Span
}

// Slice returns the items of a span.
func Slice[T any](items []T, span Span) []T { return items[span.Start:span.End] }

// Merge cuts three versions into regions that, in order, cover each of them.
// Changes to neighbouring lines do not collide; two insertions at one place do.
func Merge(base, upstream, local []string) []Region {
	toUpstream, toLocal := Diff(base, upstream), Diff(base, local)
	upstreams := &cursor{hunks: splitSharedInsertions(toUpstream, upstream, insertions(toLocal, local))}
	locals := &cursor{hunks: splitSharedInsertions(toLocal, local, insertions(toUpstream, upstream))}
	var regions []Region
	advance := func(span Span, upstreamHunks, localHunks int) Region {
		return Region{Base: span, Upstream: upstreams.advance(span, upstreamHunks), Local: locals.advance(span, localHunks)}
	}
	done := 0
	for len(upstreams.hunks)+len(locals.hunks) > 0 {
		span, u, l := nextCluster(upstreams.hunks, locals.hunks, overlaps)
		if span.Start > done {
			regions = append(regions, advance(Span{done, span.Start}, 0, 0))
		}
		var firstHunk Span
		if u > 0 {
			firstHunk = upstreams.hunks[0].New
		}
		region := advance(span, u, l)
		switch {
		case u == 0:
			regions = append(regions, region)
		case l == 0:
			region.Verdict = TakeUpstream
			regions = append(regions, region)
		default:
			region.FirstHunk = firstHunk
			regions = append(regions, resolveOverlap(region, base, upstream, local)...)
		}
		done = span.End
	}
	if done < len(base) {
		regions = append(regions, advance(Span{done, len(base)}, 0, 0))
	}
	return regions
}

// insertions returns the lines that hunks insert, by the line of base that they precede.
func insertions(hunks []Hunk, lines []string) map[int][]string {
	inserted := map[int][]string{}
	for _, hunk := range hunks {
		if hunk.Old.Len() == 0 {
			inserted[hunk.Old.Start] = Slice(lines, hunk.New)
		}
	}
	return inserted
}

// splitSharedInsertions gives a separate hunk to each insertion that the other side made too. A diff
// joins such an insertion with a neighbouring change, and the lines would then be inserted twice.
func splitSharedInsertions(hunks []Hunk, lines []string, inserted map[int][]string) []Hunk {
	split := make([]Hunk, 0, len(hunks))
	for _, hunk := range hunks {
		old, rest := hunk.Old, hunk.New
		before, after := inserted[old.Start], inserted[old.End]
		if n := len(before); n > 0 && old.Len() > 0 && n <= rest.Len() && slices.Equal(before, lines[rest.Start:][:n]) {
			split = append(split, Hunk{Span{old.Start, old.Start}, Span{rest.Start, rest.Start + n}})
			rest.Start += n
		}
		if n := len(after); n > 0 && old.Len() > 0 && n <= rest.Len() && slices.Equal(after, lines[rest.End-n:][:n]) {
			split = append(split, Hunk{old, Span{rest.Start, rest.End - n}})
			old.Start, rest.Start = old.End, rest.End-n
		}
		split = append(split, Hunk{old, rest})
	}
	return split
}

// cursor walks the hunks of one side, and maps base's lines to that side's.
type cursor struct {
	hunks  []Hunk
	offset int
}

func (c *cursor) advance(span Span, hunks int) Span {
	start := span.Start + c.offset
	for _, hunk := range c.hunks[:hunks] {
		c.offset += hunk.New.Len() - hunk.Old.Len()
	}
	c.hunks = c.hunks[hunks:]
	return Span{start, span.End + c.offset}
}

func overlaps(span, next Span) bool { return next.Start < span.End || next == span }

// nextCluster returns the first run of hunks that collide, as a span of base and a count for each side.
func nextCluster(upstreams, locals []Hunk, collides func(span, next Span) bool) (span Span, u, l int) {
	precedes := func(a, b Span) bool { return a.Start < b.Start || a.Start == b.Start && a.End < b.End }
	if len(locals) == 0 || len(upstreams) > 0 && precedes(upstreams[0].Old, locals[0].Old) {
		span, u = upstreams[0].Old, 1
	} else {
		span, l = locals[0].Old, 1
	}
	for {
		switch {
		case u < len(upstreams) && collides(span, upstreams[u].Old):
			span.End, u = max(span.End, upstreams[u].Old.End), u+1
		case l < len(locals) && collides(span, locals[l].Old):
			span.End, l = max(span.End, locals[l].Old.End), l+1
		default:
			return span, u, l
		}
	}
}

// resolveOverlap decides a region that both sides changed. The collision may be only apparent: both
// sides made the same change, and a diff joined that change with its neighbours.
func resolveOverlap(region Region, base, upstream, local []string) []Region {
	b, u, l := Slice(base, region.Base), Slice(upstream, region.Upstream), Slice(local, region.Local)
	if lines, ok := mergeLineByLine(region, b, u, l); ok {
		return lines
	}
	switch {
	case slices.Equal(u, l) || includesChange(b, l, u):
		region.Verdict = KeepLocal
	case includesChange(b, u, l):
		region.Verdict = TakeUpstream
	default:
		region.Verdict = Conflict
	}
	return []Region{region}
}

func mergeLineByLine(region Region, base, upstream, local []string) ([]Region, bool) {
	if len(upstream) != len(base) || len(local) != len(base) {
		return nil, false
	}
	regions := make([]Region, len(base))
	for i := range base {
		line := func(span Span) Span { return Span{span.Start + i, span.Start + i + 1} }
		regions[i] = Region{Base: line(region.Base), Upstream: line(region.Upstream), Local: line(region.Local)}
		switch {
		case upstream[i] == base[i] || upstream[i] == local[i]:
		case local[i] == base[i]:
			regions[i].Verdict = TakeUpstream
		default:
			return nil, false
		}
	}
	return regions, true
}

// includesChange reports whether the edits from base to whole include all edits from base to part.
func includesChange(base, whole, part []string) bool {
	partRemoved, partAdded := distance(base, part)
	restRemoved, restAdded := distance(part, whole)
	removed, added := distance(base, whole)
	// A line that part deleted and whole rewrote passes the test of the sums too, but that is a real collision.
	rewroteDeleted := partRemoved > partAdded && restAdded > 0
	// So is a line that part rewrote and whole deleted, which the sums already rule out.
	return partRemoved+restRemoved == removed && partAdded+restAdded == added && !rewroteDeleted
}

func distance(a, b []string) (removed, added int) {
	for _, hunk := range Diff(a, b) {
		removed, added = removed+hunk.Old.Len(), added+hunk.New.Len()
	}
	return removed, added
}
