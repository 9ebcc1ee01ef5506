package textmerge

import (
	"slices"
	"strings"
)

// Update is upstream's change to a text, compared once for any number of merges.
type Update struct {
	Base, Upstream string

	base, upstream []string
	hunks          []Hunk
}

// NewUpdate compares the lines of base and upstream.
func NewUpdate(base, upstream string) *Update {
	u := &Update{Base: base, Upstream: upstream, base: Lines(base), upstream: Lines(upstream)}
	u.hunks = Diff(u.base, u.upstream)
	return u
}

// mustCollide spares a diff. A hunk merges only if local has its lines and their two neighbours, as they are in base
// or as they are in upstream. Each search reads all of local, so only the first hunks get one.
func (u *Update) mustCollide(localText string) bool {
	const searchedHunks = 4
	isInLocal := func(lines []string, span Span) bool {
		window := strings.Join(lines[max(span.Start-1, 0):min(span.End+1, len(lines))], "")
		return strings.Contains(localText, strings.TrimLeft(window, " ")) // a search that starts with spaces is slow
	}
	return slices.ContainsFunc(u.hunks[:min(len(u.hunks), searchedHunks)], func(hunk Hunk) bool {
		return !isInLocal(u.base, hunk.Old) && !isInLocal(u.upstream, hunk.New)
	})
}

// MergeClean merges the update into a text by git's rule, which is stricter than that of [Merge]: changes to
// neighbouring lines collide, unless both sides made the same. It reports false on a collision.
func (u *Update) MergeClean(localText string) (merged string, clean bool) {
	if u.mustCollide(localText) {
		return "", false
	}
	base, upstream, local := u.base, u.upstream, Lines(localText)
	upstreams, locals := &cursor{hunks: u.hunks}, &cursor{hunks: Diff(base, local)}
	var out strings.Builder
	out.Grow(max(len(u.Upstream), len(localText)))
	write := func(lines []string) {
		for _, line := range lines {
			out.WriteString(line)
		}
	}
	touches := func(span, next Span) bool { return next.Start <= span.End }
	done := 0
	for len(upstreams.hunks)+len(locals.hunks) > 0 {
		span, inUpstream, inLocal := nextCluster(upstreams.hunks, locals.hunks, touches)
		arriving, lines := Slice(upstream, upstreams.advance(span, inUpstream)), Slice(local, locals.advance(span, inLocal))
		if inLocal == 0 {
			lines = arriving
		} else if inUpstream > 0 && !slices.Equal(arriving, lines) {
			return "", false
		}
		write(base[done:span.Start])
		write(lines)
		done = span.End
	}
	write(base[done:])
	return out.String(), true
}
