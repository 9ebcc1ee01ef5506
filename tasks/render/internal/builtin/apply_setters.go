package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/internal/yamldoc"
)

const setterComment = "# kpt-set: "

// SetterValues holds, by name, the values that setters are known to have had.
type SetterValues map[string][]string

func (v SetterValues) add(name, value string) {
	if !slices.Contains(v[name], value) {
		v[name] = append(v[name], value)
	}
}

type setters struct {
	values map[string]string
	// earlier holds the values that earlier steps gave, and those of the fields that one setter fills alone.
	earlier SetterValues
	// results holds what each pair of a comment and a value has become.
	results map[[2]string]string
	matched bool
}

func applySetters(ctx context.Context, call *Call) error {
	s := setters{values: call.configData(), earlier: call.Setters, results: map[[2]string]string{}}
	strict := call.olderThan("v0.2.0")
	if strict && len(s.values) == 0 {
		return errors.New("it is given no setters; list them in the configuration's data, or move to v0.2")
	}
	call.InputOf = func(key, value *yaml.Node) string {
		return strings.Join(s.givenNames(key.LineComment+value.LineComment), ", ")
	}
	marked := slices.DeleteFunc(slices.Clone(call.Items), func(item *yaml.RNode) bool { return !s.readMarkedFields(item.YNode()) })
	err := forEachItem(ctx, marked, func(item *yaml.RNode) error {
		return preserveTextFields(item, func() error { return s.walk(item.YNode()) })
	})
	for name, value := range s.values {
		s.earlier.add(name, value)
	}
	if err == nil && strict && !s.matched {
		return errors.New("no field has a kpt-set comment for these setters; remove the step, or move to v0.2")
	}
	return err
}

// HasSetterComment reports whether a node's line comment names setters.
func HasSetterComment(node *yaml.Node) bool {
	return strings.HasPrefix(node.LineComment, setterComment)
}

func patternOf(comment string) string {
	return strings.TrimSpace(strings.TrimPrefix(comment, setterComment))
}

// readMarkedFields reports whether node holds a setter comment, and notes the present values of setters.
func (s *setters) readMarkedFields(node *yaml.Node) (found bool) {
	// A few values tell how to read a field; thousands would only make every reading slow.
	const maxValues = 16
	if HasSetterComment(node) {
		found = true
		if name, ok := parsePattern(node.LineComment).onlySetter(); ok && len(s.earlier[name]) < maxValues {
			s.earlier.add(name, node.Value)
		}
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			found = found || HasSetterComment(child)
		} else if s.readMarkedFields(child) {
			found = true
		}
	}
	return found
}

func (s *setters) walk(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return s.setScalar(node)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if err := s.setList(child, node.Content[i+1]); err != nil {
				return err
			}
		} else if err := s.walk(child); err != nil {
			return err
		}
	}
	return nil
}

func (s *setters) setScalar(node *yaml.Node) error {
	if !HasSetterComment(node) || len(s.givenNames(node.LineComment)) == 0 {
		return nil
	}
	field := [2]string{node.LineComment, node.Value}
	value, known := s.results[field]
	if !known {
		filled, err := parsePattern(node.LineComment).fill(node.Value, s.values, s.earlier)
		if err != nil {
			return err
		}
		value, s.results[field] = filled, filled
	}
	node.Value, node.Tag, s.matched = value, "", true
	if value == "" {
		node.Style = yaml.DoubleQuotedStyle
	}
	return nil
}

func (s *setters) setList(key, list *yaml.Node) error {
	marked := key
	if list.Style == yaml.FlowStyle {
		marked = list
	}
	if list.Kind != yaml.SequenceNode || !HasSetterComment(marked) {
		return nil
	}
	comment, names := marked.LineComment, s.givenNames(marked.LineComment)
	if len(names) == 0 {
		return nil
	}
	name := names[0]
	if patternOf(comment) != "${"+name+"}" {
		return fmt.Errorf("%s is a list, which one setter fills as a whole; make its comment # kpt-set: ${%s}", key.Value, name)
	}
	s.matched, list.Content = true, nil
	if value := s.values[name]; value != "" {
		file, err := yamldoc.Parse(name, value)
		if err != nil || len(file.Docs) != 1 || !file.Docs[0].Root.Is(yamldoc.Sequence) {
			return fmt.Errorf("the setter %s fills a list, and its value is not one; write it as [a, b]", name)
		}
		list.Content = file.Docs[0].Root.YAML().Content
	}
	if len(list.Content) == 0 {
		key.LineComment, list.LineComment, list.Style = "", comment, yaml.FlowStyle
	} else {
		key.LineComment, list.LineComment, list.Style = comment, "", 0
	}
	return nil
}

// givenNames returns those of the given setters that a comment names.
func (s *setters) givenNames(comment string) []string {
	var names []string
	for _, name := range parsePattern(comment).names {
		if _, given := s.values[name]; given && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
