package selector

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/regraft/regraft"
)

// Version is a semantic version or a Porch revision. The zero Version is none, and below all others.
type Version struct {
	tag      string
	semver   semver.Version
	revision bool
	// prefixLength is where the version starts in tag.
	prefixLength int
}

// ParseVersion reads a version such as 1.2.3, v1.2.3-rc.1+corp.2 or v10.
// For a tag that may carry a package's directory, use [VersionOf], and for any other prefix [ParseTag].
func ParseVersion(text string) (Version, error) {
	version, ok := parseStrictTag(text, "")
	if !ok {
		return Version{}, fmt.Errorf("%q is not a version; write three numbers such as v1.2.3, or a revision such as v3", text)
	}
	return version, nil
}

// VersionOf returns the version that ref names, and false for a branch or a commit. A tag may
// carry the package's directory, or one above it, as a prefix: apps/web/v3 or apps/v3.
func VersionOf(ref regraft.Ref) (Version, bool) {
	return parseStrictTag(ref.Version, ref.Dir())
}

func parseStrictTag(tag, dir string) (Version, bool) {
	slash := strings.LastIndexByte(tag, '/')
	if slash >= 0 && !isPrefixOf(tag[:slash], dir) {
		return Version{}, false
	}
	text, hasV := strings.CutPrefix(tag[slash+1:], "v")
	revision := hasV && isNumber(text)
	if revision {
		text += ".0.0"
	}
	parsed, err := semver.StrictNewVersion(text)
	if err != nil {
		return Version{}, false
	}
	return Version{tag: tag, semver: *parsed, revision: revision, prefixLength: slash + 1}, true
}

// isPrefixOf also accepts a prefix that ends in dir, since Porch leaves its Repository's directory out of
// a lock's directory, but not out of the tag. The names of Porch's drafts also end in dir, but are branches.
func isPrefixOf(prefix, dir string) bool {
	isDraft := strings.HasPrefix(prefix, "drafts/") || strings.HasPrefix(prefix, "proposed/")
	return dir != "" && (strings.HasPrefix(dir+"/", prefix+"/") || strings.HasSuffix(prefix, "/"+dir) && !isDraft)
}

// String returns the version as it was spelled, with its prefix if it had one.
func (v Version) String() string { return v.tag }

// IsZero reports whether v is no version.
func (v Version) IsZero() bool { return v.tag == "" }

// Major returns the first number, or that of a revision.
func (v Version) Major() uint64 { return v.semver.Major() }

// Minor returns the second number.
func (v Version) Minor() uint64 { return v.semver.Minor() }

// IsPrerelease reports whether v has a part such as "-rc.1".
func (v Version) IsPrerelease() bool { return v.semver.Prerelease() != "" }

// IsRevision reports whether v is a bare number such as v3.
func (v Version) IsRevision() bool { return v.revision }

// Compare returns -1, 0 or +1 as v is below, equal to or above other. Spelling does not count.
func (v Version) Compare(other Version) int {
	if v.IsZero() || other.IsZero() {
		return cmp.Compare(len(v.tag), len(other.tag))
	}
	return compareSemver(&v.semver, &other.semver)
}

// MarshalText returns the version as it was spelled.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.tag), nil }

// UnmarshalText reads what MarshalText wrote.
func (v *Version) UnmarshalText(text []byte) (err error) {
	var ok bool
	*v, ok = ParseTag(string(text))
	if !ok && len(text) > 0 {
		_, err = ParseVersion(string(text))
	}
	return err
}

func compareSemver(a, b *semver.Version) int {
	if order := a.Compare(b); order != 0 {
		return order
	}
	return compareDotted(a.Metadata(), b.Metadata())
}

// compareDotted orders lists such as "corp.9" part by part. A list is above its own beginning.
func compareDotted(a, b string) int {
	for a != "" && b != "" {
		var partA, partB string
		partA, a, _ = strings.Cut(a, ".")
		partB, b, _ = strings.Cut(b, ".")
		if order := comparePart(partA, partB); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// comparePart puts numbers, of any length, by their value and below text.
func comparePart(a, b string) int {
	switch numberA, numberB := isNumber(a), isNumber(b); {
	case numberA && numberB:
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	case numberA:
		return -1
	case numberB:
		return 1
	}
	return cmp.Compare(a, b)
}

func isNumber(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
