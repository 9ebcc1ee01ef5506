package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kptdev/krm-functions-catalog/functions/go/apply-setters/applysetters"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// setters gives the makers' filter one marked field at a time. Its own walk is quadratic in the
// size of a mapping, and it compiles three regular expressions for each field that it sets.
type setters struct {
	values map[string]string
	// results holds what each pair of a comment and a value has become.
	results map[[2]string]string
	matched bool
}

func applySetters(ctx context.Context, call *Call) error {
	s := setters{values: call.configData(), results: map[[2]string]string{}}
	strict := call.olderThan("v0.2.0")
	if strict && len(s.values) == 0 {
		return errors.New("it is given no setters; list them in the configuration's data, or move to v0.2")
	}
	call.InputOf = func(key, value *yaml.Node) string {
		return strings.Join(s.givenNames(key.LineComment+value.LineComment), ", ")
	}
	err := forEachItem(ctx, call.Items, func(item *yaml.RNode) error {
		if !containsSetter(item.YNode()) {
			return nil
		}
		return preserveTextFields(item, func() error { return s.walk(item.YNode()) })
	})
	if err == nil && strict && !s.matched {
		return errors.New("no field has a kpt-set comment for these setters; remove the step, or move to v0.2")
	}
	return err
}

// HasSetterComment reports whether a node's line comment names setters.
func HasSetterComment(node *yaml.Node) bool {
	return strings.HasPrefix(node.LineComment, applysetters.SetterCommentIdentifier)
}

func containsSetter(node *yaml.Node) bool {
	return HasSetterComment(node) || slices.ContainsFunc(node.Content, containsSetter)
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
		var filter applysetters.ApplySetters
		for _, name := range slices.Sorted(slices.Values(s.givenNames(node.LineComment))) {
			filter.Setters = append(filter.Setters, applysetters.Setter{Name: name, Value: s.values[name]})
		}
		holder := tree.Mapping()
		tree.Add(holder, "field", node)
		if err := applyFilter(&filter, yaml.NewRNode(holder)); err != nil {
			return err
		}
		value, s.results[field] = node.Value, node.Value
	}
	if node.Value, node.Tag, s.matched = value, "", true; value == "" {
		node.Style = yaml.DoubleQuotedStyle
	}
	return nil
}

// setList does without the filter, which would quote a value in its error and let aliases in.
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
	if strings.TrimSpace(strings.TrimPrefix(comment, applysetters.SetterCommentIdentifier)) != "${"+name+"}" {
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
	for _, part := range strings.Split(comment, "${")[1:] {
		name, _, closed := strings.Cut(part, "}")
		if _, given := s.values[name]; given && closed && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
