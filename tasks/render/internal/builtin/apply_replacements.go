package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/utils"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// replacer runs kustomize's replacements. Its filter cannot serve: the version that nearly every
// package pins skips missing fields and copies a value with its type, and the filter now does neither.
type replacer struct {
	items []*yaml.RNode
	// isEarlyVersion is true up to v0.1.1.
	isEarlyVersion bool
	// sources holds where each written node came from.
	sources map[*yaml.Node]string
}

func applyReplacements(ctx context.Context, call *Call) error {
	var config struct {
		Replacements []types.Replacement `yaml:"replacements"`
	}
	if err := call.readConfig(nil, &config, "ApplyReplacements"); err != nil {
		return err
	}
	r := replacer{items: call.Items, isEarlyVersion: call.olderThan("v0.1.2"), sources: map[*yaml.Node]string{}}
	call.InputOf = func(_, value *yaml.Node) string { return r.sources[value] }
	for i, replacement := range config.Replacements {
		if err := r.apply(ctx, replacement); err != nil {
			return fmt.Errorf("replacement %d: %w", i+1, err)
		}
	}
	return nil
}

func (r *replacer) apply(ctx context.Context, replacement types.Replacement) error {
	if replacement.Targets == nil {
		return errors.New("it has no targets; add one")
	}
	value, source, err := r.read(replacement)
	if err != nil {
		return err
	}
	for _, target := range replacement.Targets {
		if target == nil || target.Select == nil {
			return errors.New("a target has no select; say which resources it means")
		}
		err := forEachItem(ctx, r.items, func(item *yaml.RNode) error {
			if selected, err := isTarget(item, target); err != nil || !selected {
				return err
			}
			return preserveTextFields(item, func() error { return r.write(item, target, value, source) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns the value to copy, and a name for where it is.
func (r *replacer) read(replacement types.Replacement) (value *yaml.Node, source string, err error) {
	selector := replacement.Source
	if (selector == nil) == (replacement.SourceValue == nil) {
		return nil, "", errors.New("it needs either a source or a sourceValue")
	}
	if selector == nil {
		return yaml.NewScalarRNode(*replacement.SourceValue).YNode(), "sourceValue", nil
	}
	matches := slices.DeleteFunc(slices.Clone(r.items), func(item *yaml.RNode) bool { return !hasID(item, selector.ResId) })
	if len(matches) != 1 {
		wanted := strings.TrimSpace(selector.Kind + " " + selector.Name)
		return nil, "", fmt.Errorf("its source (%s) must match one resource, and matches %d", wanted, len(matches))
	}
	path := cmp.Or(selector.FieldPath, types.DefaultReplacementFieldPath)
	found, err := matches[0].Pipe(yaml.Lookup(utils.SmarterPathSplitter(path, ".")...))
	if err != nil || found.IsNilOrEmpty() {
		return nil, "", fmt.Errorf("its source, %s, has no value at %s; set one", locate(matches[0]), path)
	}
	value = yaml.CopyYNode(found.YNode())
	tree.Delete(value, IsStepAnnotation)
	tree.Delete(tree.Field(value, "annotations"), IsStepAnnotation)
	value.HeadComment, value.LineComment, value.FootComment = "", "", ""
	if options := selector.Options; options != nil && options.Delimiter != "" {
		parts := strings.Split(value.Value, options.Delimiter)
		if value.Kind != yaml.ScalarNode || options.Index < 0 || options.Index >= len(parts) {
			return nil, "", fmt.Errorf("its source, %s, has no part %d at %s; correct options.index", locate(matches[0]), options.Index, path)
		}
		setScalarText(value, parts[options.Index])
	}
	return value, path + " of " + identify(matches[0]).String(), nil
}

func (r *replacer) write(item *yaml.RNode, target *types.TargetSelector, value *yaml.Node, source string) error {
	var options types.FieldOptions
	if target.Options != nil {
		options = *target.Options
	}
	var create yaml.Kind
	if options.Create {
		create = value.Kind
	}
	paths := target.FieldPaths
	if len(paths) == 0 {
		paths = []string{types.DefaultReplacementFieldPath}
	}
	for _, path := range paths {
		nodes, err := r.lookUp(item, utils.SmarterPathSplitter(path, "."), create)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for _, node := range nodes {
			if err := r.replace(node, yaml.CopyYNode(value), options); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			recordInput(r.sources, node, source)
		}
	}
	return nil
}

var errNotAPath = errors.New("the path does not fit the resource's mappings and lists; correct fieldPaths")

// lookUp does not pass on kyaml's errors, which quote the resource's content.
func (r *replacer) lookUp(item *yaml.RNode, path []string, create yaml.Kind) ([]*yaml.Node, error) {
	if r.isEarlyVersion {
		found, err := item.Pipe(yaml.PathGetter{Path: path, Create: create})
		switch {
		case err != nil:
			return nil, errNotAPath
		case found.IsNil():
			return nil, nil
		}
		return []*yaml.Node{found.YNode()}, nil
	}
	found, err := item.Pipe(&yaml.PathMatcher{Path: path, Create: create})
	switch {
	case err != nil:
		return nil, errNotAPath
	case found.IsNil() || len(found.Content()) == 0:
		return nil, errors.New("the field is missing; add it, or set options.create")
	}
	return found.Content(), nil
}

func (r *replacer) replace(node, value *yaml.Node, options types.FieldOptions) error {
	if options.Delimiter != "" {
		if node.Kind != yaml.ScalarNode || value.Kind != yaml.ScalarNode {
			return errors.New("a delimiter needs a scalar; remove options.delimiter")
		}
		parts := strings.Split(node.Value, options.Delimiter)
		switch {
		case options.Index < 0:
			parts = slices.Insert(parts, 0, value.Value)
		case options.Index >= len(parts):
			parts = append(parts, value.Value)
		default:
			parts[options.Index] = value.Value
		}
		setScalarText(value, strings.Join(parts, options.Delimiter))
	}
	if r.isEarlyVersion || node.Kind != yaml.ScalarNode || value.Kind != yaml.ScalarNode {
		value.LineComment = node.LineComment
		*node = *value
	} else {
		setScalarText(node, value.Value)
	}
	return nil
}

// setScalarText changes the text of a scalar. A string stays one; any other type would turn the new text
// into a lie, such as the integer "db:5432", so the text decides it.
func setScalarText(node *yaml.Node, value string) {
	if node.Value = value; node.Tag != yaml.NodeTagString {
		node.Tag = ""
	}
}

func isTarget(item *yaml.RNode, target *types.TargetSelector) (bool, error) {
	if !hasID(item, target.Select.ResId) {
		return false, nil
	}
	for _, reject := range target.Reject {
		if reject == nil {
			continue
		}
		if !reject.IsEmpty() && hasID(item, reject.ResId) {
			return false, nil
		}
		if reject.LabelSelector != "" || reject.AnnotationSelector != "" {
			if rejected, err := hasMetadata(item, reject); err != nil || rejected {
				return false, err
			}
		}
	}
	return hasMetadata(item, target.Select)
}

func hasID(item *yaml.RNode, selector resid.ResId) bool {
	id := resid.ResId{Name: item.GetName(), Namespace: item.GetNamespace()}
	id.Kind = item.GetKind()
	id.Group, id.Version = resid.ParseGroupVersion(item.GetApiVersion())
	return id.IsSelectedBy(selector)
}

func hasMetadata(item *yaml.RNode, selector *types.Selector) (bool, error) {
	if matches, err := item.MatchesLabelSelector(selector.LabelSelector); err != nil || !matches {
		return false, err
	}
	return item.MatchesAnnotationSelector(selector.AnnotationSelector)
}
