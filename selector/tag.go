package selector

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

// ParseTag reads a tag as a prefix and a version, and returns false if the tag has no version.
// It reads more spellings than [ParseVersion], and any prefix:
//
//	v1.2.3  controller-v1.8.0  app@1.2.3  go1.21.0   three numbers
//	1.5  helm-chart-4.1-rc.1                         two: 1.5 stands for 1.5.0
//	1.2.3.4                                          four: the last is ordered as build metadata
//	2026.01.05  2026-01-05  20260105                 a date, as year, month and day
//	v3  apps/web/v3                                  a revision
//
// A number that stands alone needs its "v", since build-1234567 may as well end in a commit.
func ParseTag(tag string) (Version, bool) {
	slash := strings.LastIndexByte(tag, '/')
	if strict, ok := parseStrictTag(tag[slash+1:], ""); ok {
		strict.tag, strict.prefixLength = tag, slash+1
		return strict, true
	}
	var best Version
	mostNumbers := 0
	for start := slash + 1; start < len(tag); start++ {
		isInsideNumber := start > 0 && strings.IndexByte(digits+".", tag[start-1]) >= 0
		if isInsideNumber || strings.IndexByte(digits, tag[start]) < 0 {
			continue
		}
		// Numbers can also be part of a prefix, as in k8s-1.28-v1.2.3, so the first of the longest counts.
		if version, numbers := parseVersionAt(tag, start); min(numbers, 3) > mostNumbers {
			best, mostNumbers = version, min(numbers, 3)
		}
	}
	return best, !best.IsZero()
}

const digits = "0123456789"

// Prefix returns what stands before the version in its tag, such as "controller-" or "apps/web/".
// A "v" belongs to the version.
func (v Version) Prefix() string { return v.tag[:v.prefixLength] }

// parseVersionAt reads the rest of a tag as a version whose first digit is at start. It also returns how
// many numbers the tag spells out, which is 0 if the rest is no version.
func parseVersionAt(tag string, start int) (Version, int) {
	prefix, hasV := cutV(tag[:start])
	text, build, hasBuild := strings.Cut(datesWithDots(tag[start:]), "+")
	text, prerelease, hasPrerelease := strings.Cut(text, "-")
	parts := strings.Split(text, ".")
	if len(parts) > 4 || len(parts) == 1 && !hasV || hasBuild && !isIdentifiers(build) || hasPrerelease && !isIdentifiers(prerelease) {
		return Version{}, 0
	}
	var numbers [4]uint64
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 64)
		if err != nil {
			return Version{}, 0
		}
		numbers[i] = number
	}
	if len(parts) == 4 {
		build = strings.TrimSuffix(parts[3]+"."+build, ".")
	}
	return Version{
		tag: tag, prefixLength: len(prefix), revision: len(parts) == 1,
		semver: *semver.New(numbers[0], numbers[1], numbers[2], prerelease, build),
	}, len(parts)
}

// cutV cuts a "v" from the end of a prefix, unless the "v" ends a word such as "dev".
func cutV(prefix string) (string, bool) {
	last := len(prefix) - 1
	if last >= 0 && (prefix[last] == 'v' || prefix[last] == 'V') && (last == 0 || !isLetterOrDigit(rune(prefix[last-1]))) {
		return prefix[:last], true
	}
	return prefix, false
}

// datesWithDots respells a date at the start of text as three numbers with dots.
func datesWithDots(text string) string {
	for _, layout := range []string{time.DateOnly, "20060102"} {
		if len(text) < len(layout) || !strings.HasPrefix(text, "20") || strings.IndexAny(text[len(layout):], digits) == 0 {
			continue
		}
		if date, err := time.Parse(layout, text[:len(layout)]); err == nil {
			return date.Format("2006.01.02") + text[len(layout):]
		}
	}
	return text
}

// isIdentifiers reports whether text can be a prerelease or build metadata, such as "rc.1".
func isIdentifiers(text string) bool {
	return !slices.Contains(strings.Split(text, "."), "") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !isLetterOrDigit(r) && r != '.' && r != '-' })
}

func isLetterOrDigit(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
