package textmerge

import (
	"fmt"
	"strings"
)

const contextLines = 3

// Unified returns the unified diff between two texts, or "" if they are equal.
// The names are written as given.
func Unified(oldName, newName, oldText, newText string) string {
	if oldText == newText {
		return ""
	}
	a, b := Lines(oldText), Lines(newText)
	var out strings.Builder
	out.Grow(min(len(oldText), 2048)) // spares a small diff the steps of growing
	write := func(sign byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(sign)
			out.WriteString(line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
	for hunks := Diff(a, b); len(hunks) > 0; {
		n := 1
		for n < len(hunks) && hunks[n].Old.Start-hunks[n-1].Old.End <= 2*contextLines {
			n++
		}
		first, last := hunks[0], hunks[n-1]
		before, after := min(contextLines, first.Old.Start), min(contextLines, len(a)-last.Old.End)
		fmt.Fprintf(&out, "@@ -%s +%s @@\n",
			formatRange(Span{first.Old.Start - before, last.Old.End + after}),
			formatRange(Span{first.New.Start - before, last.New.End + after}))
		next := first.Old.Start - before
		for _, hunk := range hunks[:n] {
			write(' ', a[next:hunk.Old.Start])
			write('-', a[hunk.Old.Start:hunk.Old.End])
			write('+', b[hunk.New.Start:hunk.New.End])
			next = hunk.Old.End
		}
		write(' ', a[next:next+after])
		hunks = hunks[n:]
	}
	return out.String()
}

func formatRange(span Span) string {
	switch span.Len() {
	case 0:
		return fmt.Sprintf("%d,0", span.Start)
	case 1:
		return fmt.Sprint(span.End)
	}
	return fmt.Sprintf("%d,%d", span.Start+1, span.Len())
}
