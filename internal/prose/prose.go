// Package prose puts names and lists into messages and reports.
package prose

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// OneLine escapes line breaks and other control characters, so that a name from a package can
// neither start a line of a report nor steer a terminal.
func OneLine(text string) string {
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var line strings.Builder
	for _, r := range text {
		if needsEscape(r) {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}

func needsEscape(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

// Abridge joins the first limit items and counts the rest, as in "a, b and 3 more".
func Abridge(items []string, limit int, separator string) string {
	if len(items) <= limit {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], separator), len(items)-limit)
}
