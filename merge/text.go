package merge

import (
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

// mergeLines merges texts whose lines all end in a line feed. It asks take about each of upstream's hunks.
func mergeLines(texts sides[string], secret bool, take func(hunk) bool) string {
	base, upstream, local := textmerge.Lines(texts.base), textmerge.Lines(texts.upstream), textmerge.Lines(texts.local)
	describe := func(lines []string, span textmerge.Span) regraft.Value {
		if span.Len() == 0 {
			return regraft.Value{}
		}
		return regraft.Value{Text: strings.TrimSuffix(strings.Join(textmerge.Slice(lines, span), ""), "\n"), Present: true, Secret: secret}
	}
	merged := make([]string, 0, len(local))
	for _, region := range textmerge.Merge(base, upstream, local) {
		lines := textmerge.Slice(local, region.Local)
		if region.Verdict != textmerge.KeepLocal {
			h := hunk{line: len(merged) + 1}
			h.values = sides[regraft.Value]{describe(base, region.Base), describe(upstream, region.Upstream), describe(local, region.Local)}
			if region.Verdict == textmerge.Conflict {
				h.cause = strconv.Itoa(region.FirstHunk.Start) + ":" + describe(upstream, region.FirstHunk).Text
			}
			if take(h) {
				lines = textmerge.Slice(upstream, region.Upstream)
			}
		}
		merged = append(merged, lines...)
	}
	return strings.Join(merged, "")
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
	// Folding joins lines, so a folded string is merged as it is written.
	base, baseFolds := v.base.FoldedLines()
	upstream, upstreamFolds := v.upstream.FoldedLines()
	local, localFolds := v.local.FoldedLines()
	if baseFolds && upstreamFolds && localFolds {
		return v.local.WithFoldedLines(mergeLines(sides[string]{base, upstream, local}, p.holdsSecret(v), take), v.base, v.upstream)
	}
	base, baseEnds := strings.CutSuffix(v.base.Value, "\n")
	upstream, upstreamEnds := strings.CutSuffix(v.upstream.Value, "\n")
	local, ends := strings.CutSuffix(v.local.Value, "\n")
	if ends == baseEnds {
		ends = upstreamEnds
	}
	merged := mergeLines(sides[string]{base + "\n", upstream + "\n", local + "\n"}, p.holdsSecret(v), take)
	if !ends {
		merged = strings.TrimSuffix(merged, "\n")
	}
	d.report.warnOfRepeatedKey(d.locate(p), merged, v.upstream.Value, v.local.Value)
	if merged == v.local.Value {
		return v.local
	}
	return v.local.WithString(merged)
}
