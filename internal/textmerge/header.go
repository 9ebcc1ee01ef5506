package textmerge

import (
	"fmt"
	"strings"
	"unicode"
)

// GitHeader returns the line that starts git's diff of a file, and the two names to pass to [Unified].
func GitHeader(path string) (header, oldName, newName string) {
	oldName, newName = quoteName("a/"+path), quoteName("b/"+path)
	return "diff --git " + oldName + " " + newName + "\n", oldName, newName
}

// quoteName uses octal escapes, since git reads neither Go's \x nor its \u. A space alone needs quotes too:
// without them, a reader cannot tell where the first name ends.
func quoteName(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if r != '"' && unicode.IsGraphic(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&escaped, `\%03o`, b)
		}
	}
	if escaped.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + escaped.String() + `"`
}
