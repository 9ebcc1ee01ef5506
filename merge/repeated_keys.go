package merge

import (
	"regexp"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// property matches the start of a line that sets a key in a properties, INI or environment file.
var property = regexp.MustCompile(`^(?:export )?([\w.-]+)[ \t]*=`)

// warnOfRepeatedKey warns if a merge by lines gave a text one key twice, which neither side has. It is no
// conflict, since the format of a text is a guess. The warning leaves out the key, as the text may be secret.
func (r *report) warnOfRepeatedKey(location regraft.Location, merged, upstream, local string) {
	if merged == upstream || merged == local {
		return
	}
	if repeatsYAMLKey(merged) && !repeatsYAMLKey(upstream) && !repeatsYAMLKey(local) || repeatsPropertyAnew(merged, upstream, local) {
		r.warn("%s: the merged text sets one key twice, since both sides added it at different lines; remove one", location)
	}
}

// repeatsYAMLKey reports whether a text is YAML or JSON but for a key that a mapping has twice.
func repeatsYAMLKey(text string) bool {
	_, err := yamldoc.Parse("text.yaml", text)
	return err != nil && strings.Contains(err.Error(), "is given twice")
}

func repeatsPropertyAnew(merged, upstream, local string) bool {
	repeated := repeatedProperties(merged)
	if len(repeated) == 0 {
		return false
	}
	inUpstream, inLocal := repeatedProperties(upstream), repeatedProperties(local)
	for key := range repeated {
		if !inUpstream[key] && !inLocal[key] {
			return true
		}
	}
	return false
}

// repeatedProperties returns the keys that are set more than once within one [section].
func repeatedProperties(text string) map[string]bool {
	repeated, inSection := map[string]bool{}, map[string]bool{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") {
			inSection = map[string]bool{}
		} else if match := property.FindStringSubmatch(line); match != nil {
			if inSection[match[1]] {
				repeated[match[1]] = true
			}
			inSection[match[1]] = true
		}
	}
	return repeated
}
