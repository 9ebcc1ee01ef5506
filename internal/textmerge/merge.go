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
	// Cause is, for a conflict, the lines of upstream's first hunk in it. Unlike the region's
	// extent, that owes nothing to local.
	Cause Span
}

// Of returns the items of a span.
func Of[T any](items []T, span Span) []T { return items[span.Start:span.End] }

// Merge cuts three versions into regions that, in order, cover each of them.
// Changes to neighbouring lines do not collide; two insertions at one place do.
func Merge(base, upstream, local []string) []Region {
	toUpstream, toLocal := Diff(base, upstream), Diff(base, local)
	ups := &cursor{hunks: splitShared(toUpstream, upstream, insertions(toLocal, local))}
	locals := &cursor{hunks: splitShared(toLocal, local, insertions(toUpstream, upstream))}
	var regions []Region
	advance := func(span Span, upstreamHunks, localHunks int) Region {
		return Region{Base: span, Upstream: ups.pass(span, upstreamHunks), Local: locals.pass(span, localHunks)}
	}
	done := 0
	for len(ups.hunks)+len(locals.hunks) > 0 {
		span, u, l := nextCluster(ups.hunks, locals.hunks)
		if span.Start > done {
			regions = append(regions, advance(Span{done, span.Start}, 0, 0))
		}
		var cause Span
		if u > 0 {
			cause = ups.hunks[0].New
		}
		region := advance(span, u, l)
		switch {
		case u == 0:
			regions = append(regions, region)
		case l == 0:
			region.Verdict = TakeUpstream
			regions = append(regions, region)
		default:
			region.Cause = cause
			regions = append(regions, reconcile(region, base, upstream, local)...)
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
			inserted[hunk.Old.Start] = Of(lines, hunk.New)
		}
	}
	return inserted
}

// splitShared makes hunks of their own of the insertions that the other side made too. A diff joins
// them with a change beside them, and they would then be inserted twice.
func splitShared(hunks []Hunk, lines []string, inserted map[int][]string) []Hunk {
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

func (c *cursor) pass(span Span, hunks int) Span {
	start := span.Start + c.offset
	for _, hunk := range c.hunks[:hunks] {
		c.offset += hunk.New.Len() - hunk.Old.Len()
	}
	c.hunks = c.hunks[hunks:]
	return Span{start, span.End + c.offset}
}

// nextCluster returns the first run of hunks that overlap, as a span of base and a count for each side.
func nextCluster(ups, locals []Hunk) (span Span, u, l int) {
	precedes := func(a, b Span) bool { return a.Start < b.Start || a.Start == b.Start && a.End < b.End }
	if len(locals) == 0 || len(ups) > 0 && precedes(ups[0].Old, locals[0].Old) {
		span, u = ups[0].Old, 1
	} else {
		span, l = locals[0].Old, 1
	}
	overlaps := func(other Span) bool { return other.Start < span.End || other == span }
	for {
		switch {
		case u < len(ups) && overlaps(ups[u].Old):
			span.End, u = max(span.End, ups[u].Old.End), u+1
		case l < len(locals) && overlaps(locals[l].Old):
			span.End, l = max(span.End, locals[l].Old.End), l+1
		default:
			return span, u, l
		}
	}
}

// reconcile decides a region that both sides changed. They may only seem to collide, because both
// made one change and a diff joins it with the changes beside it.
func reconcile(region Region, base, upstream, local []string) []Region {
	b, u, l := Of(base, region.Base), Of(upstream, region.Upstream), Of(local, region.Local)
	if lines, ok := lineByLine(region, b, u, l); ok {
		return lines
	}
	switch {
	case slices.Equal(u, l) || includes(b, l, u):
		region.Verdict = KeepLocal
	case includes(b, u, l):
		region.Verdict = TakeUpstream
	default:
		region.Verdict = Conflict
	}
	return []Region{region}
}

func lineByLine(region Region, base, upstream, local []string) ([]Region, bool) {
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

// includes reports whether the way from base to whole leads through part.
func includes(base, whole, part []string) bool {
	partRemoved, partAdded := distance(base, part)
	restRemoved, restAdded := distance(part, whole)
	removed, added := distance(base, whole)
	// A line that part deleted and whole rewrote is on the way too, but that is a real collision.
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
