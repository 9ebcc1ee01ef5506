package merge

import (
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textmerge"
	"github.com/regraft/regraft/internal/yamldoc"
)

// hunk is a run of lines that upstream changed.
type hunk struct {
	values sides[regraft.Value]
	// line counts from 1 in the result.
	line int
	// cause stands for upstream's change in a conflict's id. It is empty if local has no change there.
	cause string
}

// textLine is a line of upstream's text or of local's.
type textLine struct {
	side  regraft.Side
	index int
}

// lineMerge is the merge of three texts by line.
type lineMerge struct {
	sides[[]string]
	secret  bool
	regions []textmerge.Region
	// take reports a hunk of upstream's, and says whether it goes into the result.
	take func(hunk) bool
	// dropped holds the lines that lost to another setting of their key.
	dropped map[textLine]bool
	// endsObject holds the lines that lose their comma, since the last key of their JSON object was dropped.
	endsObject map[textLine]bool
}

// mergeLines merges texts whose lines all end in a line feed. It asks take about each of upstream's hunks.
// repeatsKey says that the result sets a key twice, in a way that no conflict could avoid.
func mergeLines(texts sides[string], secret bool, take func(hunk) bool) (text string, repeatsKey bool) {
	m := lineMerge{secret: secret, take: take}
	m.base, m.upstream, m.local = textmerge.Lines(texts.base), textmerge.Lines(texts.upstream), textmerge.Lines(texts.local)
	m.regions = textmerge.Merge(m.base, m.upstream, m.local)
	byDefault := m.collect(func(region textmerge.Region, _ int) bool { return region.Verdict == textmerge.TakeUpstream })
	repeated := findNewRepeatedKeys(m.textOf(byDefault), m.upstream, m.local)
	for _, key := range repeated {
		m.decideRepeatedKey(key, byDefault)
	}
	m.findObjectEnds(byDefault)
	merged := m.collect(m.takesRegion)
	if !slices.Equal(merged, byDefault) {
		repeated = findNewRepeatedKeys(m.textOf(merged), m.upstream, m.local)
	}
	return strings.Join(m.textOf(merged), ""), len(repeated) > 0
}

// collect returns the lines of a result. It asks takes about each region that upstream changed, and gives its line.
func (m *lineMerge) collect(takes func(region textmerge.Region, line int) bool) []textLine {
	merged := make([]textLine, 0, len(m.local))
	for _, region := range m.regions {
		side, span := regraft.Local, region.Local
		if region.Verdict != textmerge.KeepLocal && takes(region, len(merged)+1) {
			side, span = regraft.Upstream, region.Upstream
		}
		merged = m.appendKept(merged, side, span)
	}
	return merged
}

func (m *lineMerge) appendKept(lines []textLine, side regraft.Side, span textmerge.Span) []textLine {
	for i := span.Start; i < span.End; i++ {
		if line := (textLine{side, i}); !m.dropped[line] {
			lines = append(lines, line)
		}
	}
	return lines
}

func (m *lineMerge) textOf(lines []textLine) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		from := m.local
		if line.side == regraft.Upstream {
			from = m.upstream
		}
		texts[i] = from[line.index]
		if m.endsObject[line] {
			texts[i] = strings.TrimSuffix(texts[i], ",\n") + "\n"
		}
	}
	return texts
}

func (m *lineMerge) describe(lines []string) regraft.Value {
	if len(lines) == 0 {
		return regraft.Value{}
	}
	return regraft.Value{Text: strings.TrimSuffix(strings.Join(lines, ""), "\n"), Present: true, Secret: m.secret}
}

func (m *lineMerge) takesRegion(region textmerge.Region, line int) bool {
	h := hunk{line: line}
	h.values.base, h.values.local = m.describe(textmerge.Slice(m.base, region.Base)), m.describe(textmerge.Slice(m.local, region.Local))
	h.values.upstream = m.describe(m.textOf(m.appendKept(nil, regraft.Upstream, region.Upstream)))
	if region.Verdict == textmerge.Conflict {
		h.cause = strconv.Itoa(region.FirstHunk.Start) + ":" + m.describe(textmerge.Slice(m.upstream, region.FirstHunk)).Text
	}
	return (h.values.upstream.Present || h.values.local.Present) && m.take(h)
}

// decideRepeatedKey drops one side's setting of a key that each side added at another line. Unless the two are
// equal, that is a conflict.
func (m *lineMerge) decideRepeatedKey(key repeatedKey, merged []textLine) {
	inUpstream, inLocal := key.settings[0], key.settings[1]
	isFrom := func(span textmerge.Span, side regraft.Side) bool {
		return span.Len() > 0 && !slices.ContainsFunc(textmerge.Slice(merged, span), func(line textLine) bool { return line.side != side })
	}
	if isFrom(inUpstream, regraft.Local) {
		inUpstream, inLocal = inLocal, inUpstream
	}
	if !isFrom(inUpstream, regraft.Upstream) || !isFrom(inLocal, regraft.Local) {
		return
	}
	upstream, loser := textmerge.Slice(merged, inUpstream), inUpstream
	h := hunk{line: inLocal.Start + 1}
	if inUpstream.Start < inLocal.Start {
		h.line -= inUpstream.Len()
	}
	h.values.upstream, h.values.local = m.describe(m.textOf(upstream)), m.describe(m.textOf(textmerge.Slice(merged, inLocal)))
	h.cause = strconv.Itoa(upstream[0].index) + ":" + h.values.upstream.Text
	if strings.TrimSuffix(h.values.upstream.Text, ",") != strings.TrimSuffix(h.values.local.Text, ",") && m.take(h) {
		loser = inLocal
	}
	if m.dropped == nil {
		m.dropped = map[textLine]bool{}
	}
	for _, line := range textmerge.Slice(merged, loser) {
		m.dropped[line] = true
	}
}

func (m *lineMerge) findObjectEnds(merged []textLine) {
	if len(m.dropped) == 0 {
		return
	}
	m.endsObject = map[textLine]bool{}
	texts, lastKept := m.textOf(merged), 0
	for i, line := range merged {
		if m.dropped[line] {
			continue
		}
		if lastKept < i-1 && strings.HasPrefix(strings.TrimSpace(texts[i]), "}") && strings.HasSuffix(texts[lastKept], ",\n") {
			m.endsObject[merged[lastKept]] = true
		}
		lastKept = i
	}
}

func isMultiline(v nodes) bool {
	hasLines := func(n *yamldoc.Node) bool {
		return n.IsBlockScalar() || strings.Contains(n.Value, "\n")
	}
	return v.base.IsString() && v.upstream.IsString() && v.local.IsString() && hasLines(v.upstream) && hasLines(v.local)
}

// mergeMultiline merges a string that both sides changed, by line.
func (d *document) mergeMultiline(p *place, v nodes) *yamldoc.Node {
	take := func(h hunk) bool {
		if h.cause == "" {
			d.trackLine(d.report.change(newHunkChange(d.locate(p), h)), p, h.line)
			return true
		}
		conflict := d.decide(d.locate(p), d.subject(p), regraft.BothChanged, h.values, h.cause)
		d.trackLine(&conflict.Location, p, h.line)
		return conflict.Kept == regraft.Upstream
	}
	merge := func(texts sides[string]) string {
		merged, repeatsKey := mergeLines(texts, p.holdsSecret(v), take)
		if repeatsKey {
			d.report.warnOfRepeatedKey(d.locate(p))
		}
		return merged
	}
	// Folding joins lines, so a folded string is merged as it is written.
	base, baseFolds := v.base.FoldedLines()
	upstream, upstreamFolds := v.upstream.FoldedLines()
	local, localFolds := v.local.FoldedLines()
	if baseFolds && upstreamFolds && localFolds {
		return v.local.WithFoldedLines(merge(sides[string]{base, upstream, local}), v.base, v.upstream)
	}
	base, baseEnds := strings.CutSuffix(v.base.Value, "\n")
	upstream, upstreamEnds := strings.CutSuffix(v.upstream.Value, "\n")
	local, ends := strings.CutSuffix(v.local.Value, "\n")
	if ends == baseEnds {
		ends = upstreamEnds
	}
	merged := merge(sides[string]{base + "\n", upstream + "\n", local + "\n"})
	if !ends {
		merged = strings.TrimSuffix(merged, "\n")
	}
	if merged == v.local.Value {
		return v.local
	}
	return v.local.WithString(merged)
}
