package bulk

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/regraft/regraft"
)

// nameRun matches a word, or a path, a ref or Porch's name for a revision, with any quotes.
var nameRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_./"-]+`) })

// causeKey is the same for two packages whose reasons differ only in the packages' own names.
func causeKey(m *member) string {
	if violation, ok := errors.AsType[*regraft.ViolationError](m.err); ok {
		return strings.Join(mapped(violation.Violations, func(v regraft.Violation) string { return v.Rule }), "\n")
	}
	own := map[string]bool{m.workspace: true}
	for _, part := range splitName(m.fullName()) {
		own[part] = true
	}
	return nameRun().ReplaceAllStringFunc(m.reason, func(name string) string {
		if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" && len(name) < 3 {
			return name // a package may be called "a", and so is the article
		}
		var others []string
		for _, part := range splitName(name) {
			if !own[part] {
				others = append(others, part)
			}
		}
		return strings.Join(others, "/")
	})
}

func splitName(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '.' || r == '"' })
}
