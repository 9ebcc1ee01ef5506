package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kptdev/krm-functions-catalog/functions/go/apply-setters/applysetters"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func applySetters(ctx context.Context, call *Call) error {
	values := call.configData()
	var filter applysetters.ApplySetters
	for _, name := range slices.Sorted(maps.Keys(values)) {
		filter.Setters = append(filter.Setters, applysetters.Setter{Name: name, Value: values[name]})
	}
	strict := call.before("v0.2.0")
	if strict && len(values) == 0 {
		return errors.New("it is given no setters; list them in the configuration's data, or move to v0.2")
	}
	call.InputOf = func(key, value *yaml.Node) string {
		return strings.Join(settersNamed(key.LineComment+value.LineComment, values), ", ")
	}
	err := forEach(ctx, call.Items, func(item *yaml.RNode) error {
		if !hasSetter(item.YNode()) {
			return nil
		}
		defer tidyLists(item.YNode())
		return withoutValue(keepingText(item, func() error { return applyFilter(&filter, item) }), values)
	})
	if err == nil && strict && len(filter.Results) == 0 {
		return errors.New("no field has a kpt-set comment for these setters; remove the step, or move to v0.2")
	}
	return err
}

// withoutValue rewords the one error of the makers' filter that quotes a setter's value, which may be secret.
func withoutValue(err error, values map[string]string) error {
	if err == nil || !strings.Contains(err.Error(), "input to array setter") {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool {
		return !strings.HasSuffix(err.Error(), strconv.Quote(values[name]))
	})
	return fmt.Errorf("the setter %s fills a list, and its value is not one; write it as [a, b]", strings.Join(names, " or "))
}

func hasSetter(node *yaml.Node) bool {
	return strings.HasPrefix(node.LineComment, applysetters.SetterCommentIdentifier) || slices.ContainsFunc(node.Content, hasSetter)
}

// tidyLists mends the lists that the makers' filter set: it marks block style with a style meant
// for scalars, and leaves the comment on both the key and the list.
func tidyLists(node *yaml.Node) {
	if node.Kind == yaml.SequenceNode && node.Style == yaml.FoldedStyle {
		node.Style, node.LineComment = 0, ""
	}
	for _, child := range node.Content {
		tidyLists(child)
	}
}

// settersNamed returns those of the given setters that a comment names.
func settersNamed(comment string, given map[string]string) []string {
	var names []string
	for _, part := range strings.Split(comment, "${")[1:] {
		name, _, _ := strings.Cut(part, "}")
		if _, ok := given[name]; ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
