package model

import (
	"regexp"
	"strings"

	"github.com/regraft/regraft/internal/yamldoc"
)

// SetterComment starts the comment that says how apply-setters fills a field.
const SetterComment = "kpt-set:"

var setterReference = regexp.MustCompile(`\$\{([^}]+)\}`)

// setterPattern returns the pattern in a field's setter comment, such as ${team}-reader, or "".
func setterPattern(entry *yamldoc.Entry) string {
	_, pattern, _ := strings.Cut(entry.Tail(), SetterComment)
	return strings.TrimSpace(pattern)
}

// SettersOf returns the setters that the comment on a field names, in order.
func SettersOf(entry *yamldoc.Entry) (names []string) {
	for _, match := range setterReference.FindAllStringSubmatch(setterPattern(entry), -1) {
		names = append(names, match[1])
	}
	return names
}

// bySetterPatterns matches resources whose names differ only in the text that setters replace. A new placeholder
// changes many fields at once, so the resources need not be similar. The second round allows for renamed setters.
func (m *Matcher) bySetterPatterns(olds, news []*Resource) {
	asWritten := func(pattern string) string { return pattern }
	withoutSetterNames := func(pattern string) string {
		if setterReference.ReplaceAllString(pattern, "") == "" {
			return pattern // nothing else would be left to tell two names apart
		}
		return setterReference.ReplaceAllLiteralString(pattern, "${}")
	}
	for _, key := range []keyFunc{namePatterns(asWritten), namePatterns(withoutSetterNames)} {
		m.forEachGroup(olds, news, key, key, func(olds, news []*Resource) {
			if len(olds) == 1 && len(news) == 1 {
				m.join(olds[0], news[0])
			}
		})
	}
}

// namePatterns returns the key of a resource in its file, with setter patterns in place of its name and namespace.
func namePatterns(normalise func(pattern string) string) keyFunc {
	return ifNamed(func(r *Resource) matchKey {
		metadata := r.Written().Get("metadata")
		id := r.OwnID
		if pattern := setterPattern(metadata.Entry("name")); pattern != "" {
			id.Name = normalise(pattern)
		}
		if pattern := setterPattern(metadata.Entry("namespace")); pattern != "" {
			id.Namespace = normalise(pattern)
		}
		return matchKey{path: r.Path, id: id}
	})
}
