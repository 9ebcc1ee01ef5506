package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// search is the configuration of search-replace. What is empty is not given.
type search struct {
	value, path, filePath string
	regex                 *regexp.Regexp
	putValue, putComment  string
}

func searchReplace(ctx context.Context, call *Call) error {
	s, err := readSearch(call.configData())
	if err != nil {
		return err
	}
	call.InputOf = fixedInput("put-value")
	return forEachItem(ctx, call.Items, func(item *yaml.RNode) error {
		file := annotation(item, kioutil.PathAnnotation)
		if s.filePath != "" && !matchSteps(strings.Split(s.filePath, "/"), strings.Split(file, "/"), matchFileName) {
			return nil
		}
		return preserveTextFields(item, func() error {
			if s.createsField() {
				node, err := tree.Ensure(item.YNode(), strings.Split(s.path, ".")...)
				if err != nil {
					return err
				}
				tree.SetText(node, "")
				return s.put(node)
			}
			return s.walk(nil, item.YNode(), "", func(fieldPath string) {
				call.report(regraft.SeverityInfo, item, "matches")
				call.Findings[len(call.Findings)-1].Path = regraft.FieldPath(fieldPath)
			})
		})
	})
}

func readSearch(data map[string]string) (*search, error) {
	known := []string{"by-value", "by-value-regex", "by-path", "by-file-path", "put-value", "put-comment"}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("its configuration has the key %q; use %s", key, strings.Join(known, ", "))
		}
	}
	s := &search{
		value: data["by-value"], path: data["by-path"], filePath: data["by-file-path"],
		putValue: data["put-value"], putComment: data["put-comment"],
	}
	if _, err := path.Match(s.filePath, ""); err != nil {
		return nil, fmt.Errorf("by-file-path: %w", err)
	}
	if pattern := data["by-value-regex"]; pattern != "" {
		if s.value != "" {
			return nil, errors.New("its configuration has both by-value and by-value-regex; remove one")
		}
		var err error
		if s.regex, err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("by-value-regex: %w", err)
		}
	}
	return s, nil
}

// createsField reports whether the search names one field, which is then set wherever it is missing too.
func (s *search) createsField() bool {
	return s.putValue != "" && s.value == "" && s.regex == nil &&
		!strings.ContainsAny(s.path, "*[") && !slices.Contains(strings.Split(s.path, "."), "")
}

// walk edits the matches in node, which lies at a dotted path under key. A search that puts
// nothing tells found of them.
func (s *search) walk(key, node *yaml.Node, at string, found func(string)) error {
	switch node.Kind {
	case yaml.MappingNode:
		for key, value := range tree.Entries(node) {
			if at == "metadata.annotations" && IsStepAnnotation(key.Value) {
				continue
			}
			if err := s.walk(key, value, strings.TrimPrefix(at+"."+key.Value, "."), found); err != nil {
				return err
			}
		}
	case yaml.SequenceNode:
		if key != nil && s.putComment != "" && len(node.Content) > 0 && s.matchesPath(at) {
			comment, err := asComment(s.putComment)
			if err != nil {
				return err
			}
			key.LineComment, node.LineComment, node.Style = comment, "", 0
		}
		for i, element := range node.Content {
			if err := s.walk(nil, element, at+"["+strconv.Itoa(i)+"]", found); err != nil {
				return err
			}
		}
	default:
		switch {
		case !s.matches(node.Value, at):
		case s.putValue == "" && s.putComment == "":
			found(at)
		default:
			return s.put(node)
		}
	}
	return nil
}

func (s *search) matches(value, at string) bool {
	switch {
	case s.value != "" && s.value != value, s.regex != nil && !s.regex.MatchString(value):
		return false
	case s.path != "":
		return s.matchesPath(at)
	}
	return s.value != "" || s.regex != nil
}

func (s *search) matchesPath(at string) bool {
	return s.path != "" && matchSteps(strings.Split(s.path, "."), strings.Split(at, "."), matchFieldName)
}

func (s *search) put(node *yaml.Node) error {
	if s.putComment != "" {
		comment, err := s.expand(s.putComment, node.Value)
		if err == nil {
			node.LineComment, err = asComment(comment)
		}
		if err != nil {
			return err
		}
	}
	if s.putValue != "" {
		value, err := s.expand(s.putValue, node.Value)
		if err != nil {
			return err
		}
		node.Value, node.Tag = value, ""
	}
	return nil
}

func asComment(comment string) (string, error) {
	comment = strings.TrimSpace(comment)
	if strings.ContainsAny(comment, "\r\n\u0085\u2028\u2029") {
		return "", errors.New("put-comment gives more than one line; a field's comment must fit on one")
	}
	if !strings.HasPrefix(comment, "#") {
		comment = "# " + comment
	}
	return comment, nil
}

// expand fills ${1} and the like with the groups that the regular expression finds in value.
// Any other ${name} stays, since it may be a setter.
func (s *search) expand(template, value string) (string, error) {
	if s.regex == nil {
		return template, nil
	}
	groups := s.regex.FindStringSubmatch(value)
	parts := strings.Split(template, "${")
	for i, part := range parts[1:] {
		name, rest, closed := strings.Cut(part, "}")
		switch number, err := strconv.ParseUint(name, 10, 31); {
		case err != nil || !closed:
			parts[i+1] = "${" + part
		case number == 0 || int(number) >= len(groups):
			return "", fmt.Errorf("by-value-regex has no group %d; add one, or remove ${%d}", number, number)
		default:
			parts[i+1] = groups[number] + rest
		}
	}
	return strings.Join(parts, ""), nil
}

// matchSteps matches a path against a pattern in which ** stands for any number of steps.
func matchSteps(pattern, steps []string, match func(pattern, step string) bool) bool {
	// reached[n] says whether the pattern so far can stand for the first n steps.
	reached := make([]bool, len(steps)+1)
	reached[0] = true
	for _, part := range pattern {
		if part == "**" {
			for n := 1; n <= len(steps); n++ {
				reached[n] = reached[n] || reached[n-1]
			}
			continue
		}
		for n := len(steps); n > 0; n-- {
			reached[n] = reached[n-1] && match(part, steps[n-1])
		}
		reached[0] = false
	}
	return reached[len(steps)]
}

func matchFileName(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // readSearch checked the pattern
	return matched
}

// matchFieldName matches a step such as ports[0], in which the name and the index may each be a star.
func matchFieldName(pattern, step string) bool {
	if pattern == "*" || pattern == step {
		return true
	}
	wantName, wantIndex, wantsElement := strings.Cut(pattern, "[")
	name, index, isElement := strings.Cut(step, "[")
	return wantsElement && isElement && (wantName == "*" || wantName == name) && (wantIndex == "*]" || wantIndex == index)
}
