package textmerge

import (
	"slices"
	"strings"
)

// MergeClean merges three texts by git's rule, which is stricter than that of [Merge]: changes to
// neighbouring lines collide, unless both sides made the same. It reports false on a collision.
func MergeClean(baseText, upstreamText, localText string) (merged string, clean bool) {
	base, upstream, local := Lines(baseText), Lines(upstreamText), Lines(localText)
	upstreams, locals := &cursor{hunks: Diff(base, upstream)}, &cursor{hunks: Diff(base, local)}
	var out strings.Builder
	out.Grow(max(len(upstreamText), len(localText)))
	write := func(lines []string) {
		for _, line := range lines {
			out.WriteString(line)
		}
	}
	touches := func(span, next Span) bool { return next.Start <= span.End }
	done := 0
	for len(upstreams.hunks)+len(locals.hunks) > 0 {
		span, u, l := nextCluster(upstreams.hunks, locals.hunks, touches)
		arriving, lines := Slice(upstream, upstreams.advance(span, u)), Slice(local, locals.advance(span, l))
		if l == 0 {
			lines = arriving
		} else if u > 0 && !slices.Equal(arriving, lines) {
			return "", false
		}
		write(base[done:span.Start])
		write(lines)
		done = span.End
	}
	write(base[done:])
	return out.String(), true
}
