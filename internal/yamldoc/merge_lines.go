package yamldoc

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/regraft/regraft/internal/textmerge"
)

// lineMerger merges the comment lines and blank lines of a document as a text of their own. In that
// text each entry of the merged document is one line, so that a comment keeps its place among the
// entries whichever entry a parser would give it to.
type lineMerger struct {
	sites []site
	// counts says how often each side has a comment.
	counts map[string]bySide[int]
	// indentsAlike says that upstream's spaces may replace local's.
	indentsAlike bool
	// upstreamTails holds the comments that upstream has at the ends of lines.
	upstreamTails map[string]bool
	out           []line
}

// mergeLines fills in the merged text of each site.
func mergeLines(sites []site, indentsAlike bool) {
	if !hasLines(sites) {
		return
	}
	m := &lineMerger{sites: sites, counts: map[string]bySide[int]{}, upstreamTails: map[string]bool{}, indentsAlike: indentsAlike}
	m.treatRestoredAsAdded()
	m.countComments()
	// The entries that both upstream and local have cut the text into runs that merge separately.
	var run bySide[[]line]
	for i, at := range sites {
		isShared := at.isEntry && at.sides[upstreamSide].present && at.sides[localSide].present
		for s, content := range at.sides {
			run[s] = append(run[s], content.lines...)
			if at.isEntry && content.present && !isShared {
				run[s] = append(run[s], line{key: strconv.Itoa(i), side: side(s), site: i})
			}
		}
		if isShared {
			m.mergeRun(run)
			m.out = append(m.out, line{site: i})
			run = bySide[[]line]{}
		}
	}
	m.dropCopies()
	m.distribute()
}

func hasLines(sites []site) bool {
	for i := range sites {
		if len(sites[i].sides[upstreamSide].lines)+len(sites[i].sides[localSide].lines) > 0 {
			return true
		}
	}
	return false
}

// treatRestoredAsAdded takes out of base each entry that one side deleted and a conflict has kept.
// The entry then counts as an addition of the other side, and so keeps all of its comments.
func (m *lineMerger) treatRestoredAsAdded() {
	for i := range m.sites {
		at := &m.sites[i]
		base := &at.sides[baseSide]
		switch {
		case at.holder != noSite && m.sites[at.holder].restored:
			at.restored, *base = true, siteContent{}
		case at.isEntry && base.present && at.isOneSided() && !at.lostEntries:
			at.restored, base.present = true, false
			base.lines = slices.DeleteFunc(base.lines, func(l line) bool { return l.attached && !l.orphaned })
		}
	}
}

func (m *lineMerger) countComments() {
	for _, at := range m.sites {
		if tail := at.sides[upstreamSide].lineComment; tail != "" {
			m.upstreamTails[tail] = true
		}
		for s, content := range at.sides {
			for _, l := range content.lines {
				count := m.counts[l.key]
				count[s]++
				m.counts[l.key] = count
			}
		}
	}
}

func keysOf(lines []line) []string {
	keys := make([]string, len(lines))
	for i, l := range lines {
		keys[i] = l.key
	}
	return keys
}

func (m *lineMerger) mergeRun(run bySide[[]line]) {
	if len(run[upstreamSide])+len(run[localSide]) == 0 {
		return
	}
	isRestored := func(l line) bool { return m.sites[l.site].restored }
	hasRestored := slices.ContainsFunc(run[upstreamSide], isRestored) || slices.ContainsFunc(run[localSide], isRestored)
	for _, region := range textmerge.Merge(keysOf(run[baseSide]), keysOf(run[upstreamSide]), keysOf(run[localSide])) {
		base := textmerge.Slice(run[baseSide], region.Base)
		upstream := textmerge.Slice(run[upstreamSide], region.Upstream)
		local := textmerge.Slice(run[localSide], region.Local)
		onlyBlanks := !slices.ContainsFunc(base, line.isComment)
		if onlyBlanks {
			markAdded(upstream)
			markAdded(local)
		}
		switch {
		case slices.Equal(keysOf(base), keysOf(upstream)) && slices.Equal(keysOf(base), keysOf(local)):
			m.keepUnchanged(base, upstream, local)
		case hasRestored && len(base) > 0 && onlyBlanks && (len(upstream) == 0 || len(local) == 0):
			// The blank lines that went with the entry come back with it.
			m.out = append(append(m.out, upstream...), local...)
		case region.Verdict == textmerge.Conflict:
			m.combine(base, upstream, local)
		case region.Verdict == textmerge.TakeUpstream:
			m.out = append(m.out, slices.DeleteFunc(upstream, func(l line) bool { return l.added && m.isUnwanted(l) })...)
		default:
			m.out = append(m.out, local...)
		}
	}
}

func markAdded(lines []line) {
	for i := range lines {
		lines[i].added = lines[i].isComment()
	}
}

// keepUnchanged keeps lines that all sides have. Upstream's spaces arrive where local left base's.
func (m *lineMerger) keepUnchanged(base, upstream, local []line) {
	for i, l := range local {
		if !upstream[i].orphaned && (l.orphaned || m.indentsAlike && l.text == base[i].text) {
			l = upstream[i]
		}
		l.inherited = true
		m.out = append(m.out, l)
	}
}

// isUnwanted reports whether upstream wrote the line on something that is not in the merged document.
func (m *lineMerger) isUnwanted(l line) bool {
	return l.side == upstreamSide && l.orphaned && !m.isOnceOnEachSide(l)
}

func (m *lineMerger) isOnceOnEachSide(l line) bool { return m.counts[l.key] == bySide[int]{1, 1, 1} }

// isOnNewEntry reports whether the line is in, or attached to, an entry that only the line's side has.
func (m *lineMerger) isOnNewEntry(l line) bool {
	at := m.sites[l.site]
	return !l.orphaned && (l.attached && at.isOneSided() || at.holder != noSite && m.sites[at.holder].isOneSided())
}

// combine merges lines that both sides changed. What either side added stays, unless both rewrote the
// same comment: then local's version of that comment stays whole.
func (m *lineMerger) combine(base, upstream, local []line) {
	type owner struct {
		site     int
		orphaned bool
	}
	inBase, inUpstream, inLocal := countKeys(base), countKeys(upstream), countKeys(local)
	contested := map[owner]bool{}
	for _, l := range base {
		if l.isComment() && inUpstream[l.key] == 0 && inLocal[l.key] == 0 {
			contested[owner{l.site, l.orphaned}] = true
		}
	}
	// A comment may stand several times, so only as many copies go or arrive as upstream removed or added.
	var own, arriving []line
	removed, seen := map[string]int{}, map[string]int{}
	for _, l := range local {
		l.forced = contested[owner{l.site, l.orphaned}] && !l.orphaned
		if !l.forced && l.isComment() && removed[l.key] < min(inBase[l.key], inLocal[l.key])-inUpstream[l.key] {
			removed[l.key]++
			continue
		}
		own = append(own, l)
	}
	for _, l := range upstream {
		seen[l.key]++
		isAdded := seen[l.key] > inBase[l.key]
		isNew := isAdded && !contested[owner{l.site, l.orphaned}] && !m.isUnwanted(l)
		var arrives bool
		switch {
		case !l.isComment():
			arrives = l.isEntry() || m.sites[l.site].isOneSided() || inBase[l.key] == 0
		case m.isOnNewEntry(l) && isAdded:
			arrives = true
		default:
			arrives = seen[l.key] > inLocal[l.key] && (isNew || m.isOnceOnEachSide(l))
		}
		if arrives {
			arriving = append(arriving, l)
		}
	}
	if !slices.ContainsFunc(arriving, func(l line) bool { return l.key != "" }) {
		arriving = nil // blank lines alone give way to local's lines
	}
	m.interleave(own, arriving)
}

func countKeys(lines []line) map[string]int {
	counts := make(map[string]int, len(lines))
	for _, l := range lines {
		counts[l.key]++
	}
	return counts
}

// interleave puts the lines of two sides in the order of their entries. Of equals, first's go first.
func (m *lineMerger) interleave(first, second []line) {
	type ranked struct {
		line
		rank int
	}
	var all []ranked
	for _, lines := range [][]line{first, second} {
		// What trails a side's last entry stays below it, unless it is attached to the next.
		end, last := len(lines), noSite
		for i, l := range lines {
			if l.isEntry() {
				end, last = i+1, l.site
			}
		}
		rank := 0
		for i, l := range lines {
			if i >= end && !l.attached && m.sites[l.site].isEntry {
				rank = max(rank, last)
			} else {
				rank = max(rank, l.site)
			}
			all = append(all, ranked{l, rank})
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	for _, r := range all {
		m.out = append(m.out, r.line)
	}
}

// dropCopies undoes what a move does to a diff. A comment that no side has twice is not there twice,
// and it is not there at all if one side moved it and the other removed it.
func (m *lineMerger) dropCopies() {
	fromLocal := map[string]bool{}
	for _, l := range m.out {
		if l.side == localSide {
			fromLocal[l.key] = true
		}
	}
	m.out = slices.DeleteFunc(m.out, func(l line) bool {
		count := m.counts[l.key]
		if l.orphaned && count[baseSide] == 0 && m.upstreamTails[l.key] {
			return true
		}
		if !l.isComment() || slices.Max(count[:]) > 1 {
			return false
		}
		onNewEntry := m.isOnNewEntry(l)
		if count[baseSide] == 1 && count[upstreamSide] != count[localSide] {
			return !l.forced && !onNewEntry
		}
		return l.side == upstreamSide && fromLocal[l.key] && (count[baseSide] == 1 || !onNewEntry)
	})
}

// distribute gives each line to a site, which is that of the entry below unless the line's own fits.
func (m *lineMerger) distribute() {
	targets, goesLast := make([]int, len(m.out)), make([]bool, len(m.out))
	endsInBlank := make([]bool, len(m.sites))
	below, limit := len(m.sites)-1, len(m.sites)-1
	lastInherited := len(m.sites) // the nearest site below that has a comment from base
	for i, l := range slices.Backward(m.out) {
		switch {
		case l.isEntry():
			below, limit = l.site, l.site
		case l.site > below && l.attached && !l.inherited && l.site <= lastInherited:
			// One side wrote the comment on an entry, and the other put a new entry between the two.
			targets[i], goesLast[i] = l.site, endsInBlank[l.site]
			continue
		case l.site < limit && !m.hasEntryBetween(l.site, below):
			limit = l.site
		}
		targets[i] = limit
		// Nor does a blank line of the other side come between a new comment and its entry.
		goesLast[i] = l.added && l.attached && l.site == limit && endsInBlank[limit]
		endsInBlank[limit] = endsInBlank[limit] || l.text != "" && l.key == "" && lastInherited > limit
		if l.inherited && l.isComment() {
			lastInherited = below
		}
	}
	texts := make([][]byte, len(m.sites))
	for _, last := range []bool{false, true} {
		for i, l := range m.out {
			if goesLast[i] == last {
				texts[targets[i]] = append(texts[targets[i]], m.textAt(l, targets[i])...)
			}
		}
	}
	for i, text := range texts {
		m.sites[i].merged = string(text)
	}
}

func (m *lineMerger) hasEntryBetween(from, to int) bool {
	return slices.ContainsFunc(m.sites[from:to], func(s site) bool { return s.isEntry })
}

// textAt returns the line as it is indented at a site.
func (m *lineMerger) textAt(l line, target int) string {
	to, own := m.sites[target], m.sites[l.site]
	switch {
	case l.isEntry():
		return ""
	case l.orphaned:
		return to.indent + l.key + "\n"
	case to.sides[l.side].present:
		return shiftLines(l.text, to.sides[l.side].indent, to.indent)
	case to.depth == own.depth:
		return shiftLines(l.text, own.sides[l.side].indent, to.indent)
	}
	return l.text
}
