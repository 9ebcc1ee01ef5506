// Package suggest finds the names that a user may have meant.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Nearest lists the few names that take the fewest edits to reach. Of equals, it takes later versions.
func Nearest(wanted string, names []string) string {
	const shown, compared = 5, 100
	differ := diffmatchpatch.New()
	distances := make(map[string]int, len(names))
	for _, name := range names {
		a, b := wanted[:min(len(wanted), compared)], name[:min(len(name), compared)]
		distances[name] = differ.DiffLevenshtein(differ.DiffMain(strings.ToLower(a), strings.ToLower(b), false))
	}
	names = slices.Clone(names)
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(distances[a]-distances[b], strings.Compare(b, a)) })
	names = slices.Compact(names)
	return strings.Join(names[:min(len(names), shown)], ", ")
}
