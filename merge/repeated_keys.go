package merge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/textmerge"
)

// property matches the start of a line that sets a key in a properties, INI or environment file.
var property = regexp.MustCompile(`^(?:export )?([\w.-]+)[ \t]*=`)

// repeatedKey is a key that a text sets twice.
type repeatedKey struct {
	// path is the key with the section or the keys above it.
	path string
	// settings are the lines of each setting. They are empty if removing one might damage the text.
	settings [2]textmerge.Span
}

// warnOfRepeatedKey leaves out the key, as the text may be secret.
func (r *report) warnOfRepeatedKey(location regraft.Location) {
	r.warn("%s: the merged text sets one key twice, since both sides added it at different lines; remove one", location)
}

// findNewRepeatedKeys returns the keys that merged sets twice, and that neither side does.
func findNewRepeatedKeys(merged, upstream, local []string) []repeatedKey {
	if slices.Equal(merged, upstream) || slices.Equal(merged, local) {
		return nil
	}
	repeated := findRepeatedKeys(merged)
	if len(repeated) == 0 {
		return nil
	}
	isKnown := map[string]bool{}
	for _, key := range slices.Concat(findRepeatedKeys(upstream), findRepeatedKeys(local)) {
		isKnown[key.path] = true
	}
	return slices.DeleteFunc(repeated, func(key repeatedKey) bool { return isKnown[key.path] })
}

func findRepeatedKeys(lines []string) (repeated []repeatedKey) {
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, ""))); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return append(repeated, findRepeatedProperties(lines)...)
		}
		repeated = append(repeated, findRepeatedYAMLKeys(&document, "", lines)...)
	}
}

func findRepeatedYAMLKeys(n *yaml.Node, path string, lines []string) (repeated []repeatedKey) {
	if n.Kind != yaml.MappingNode {
		for _, child := range n.Content {
			repeated = append(repeated, findRepeatedYAMLKeys(child, path, lines)...)
		}
		return repeated
	}
	first := map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, keyPath := pair[0], path+strconv.Quote(pair[0].Value)
		if earlier := first[key.Value]; earlier == nil {
			first[key.Value] = key
		} else if key.Kind == yaml.ScalarNode {
			repeated = append(repeated, repeatedKey{keyPath, [2]textmerge.Span{linesOfKey(earlier, lines), linesOfKey(key, lines)}})
		}
		repeated = append(repeated, findRepeatedYAMLKeys(pair[1], keyPath, lines)...)
	}
	return repeated
}

// linesOfKey returns the lines of a key and its value, or none if the key does not start a line.
func linesOfKey(key *yaml.Node, lines []string) textmerge.Span {
	indentOf := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	start, indent := key.Line-1, key.Column-1
	if start >= len(lines) || indentOf(lines[start]) != indent {
		return textmerge.Span{}
	}
	span := textmerge.Span{Start: start, End: start + 1}
	for i := span.End; i < len(lines); i++ {
		text := strings.TrimSpace(lines[i])
		if text == "" || text[0] == '#' {
			continue
		}
		continues := text == "-" || strings.HasPrefix(text, "- ") || text[0] == '}' || text[0] == ']'
		if indentOf(lines[i]) < indent || indentOf(lines[i]) == indent && !continues {
			break
		}
		span.End = i + 1
	}
	return span
}

// findRepeatedProperties returns the keys that are set more than once within one [section].
func findRepeatedProperties(lines []string) (repeated []repeatedKey) {
	section, first, isScript := "", map[string]textmerge.Span{}, false
	for i := 0; i < len(lines); i++ {
		text, match := strings.TrimSpace(lines[i]), property.FindStringSubmatch(lines[i])
		switch {
		case strings.HasPrefix(lines[i], "["):
			section, first = text, map[string]textmerge.Span{}
		case match != nil:
			span := textmerge.Span{Start: i}
			for i+1 < len(lines) && strings.HasSuffix(lines[i], "\\\n") {
				i++
			}
			span.End = i + 1
			if earlier, isSet := first[match[1]]; isSet {
				repeated = append(repeated, repeatedKey{section + match[1], [2]textmerge.Span{earlier, span}})
			} else {
				first[match[1]] = span
			}
		case strings.HasPrefix(text, "#!"), text != "" && !strings.ContainsAny(text[:1], "#;!") && !property.MatchString(text):
			isScript = true
		}
	}
	if isScript { // a program may well set a variable twice
		for i := range repeated {
			repeated[i].settings = [2]textmerge.Span{}
		}
	}
	return repeated
}
