package builtin

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// readConfig decodes the configuration, which is either a ConfigMap, whose data goes to fromData,
// or of one of the function's own kinds, which goes to fromKind as a whole. A nil fromData
// refuses ConfigMaps.
func (c *Call) readConfig(fromData, fromKind any, kinds ...string) error {
	if c.Config == nil {
		return errors.New("it has no configuration; give the step a configMap or a configPath")
	}
	var err error
	switch id := identify(c.Config); {
	case fromData != nil && id.Group == "" && id.Kind == "ConfigMap":
		if data := tree.Field(c.Config.YNode(), "data"); data != nil {
			err = data.Decode(fromData)
		}
	case id.Group == "fn.kpt.dev" && slices.Contains(kinds, id.Kind):
		err = c.Config.YNode().Decode(fromKind)
	case fromData == nil:
		return fmt.Errorf("its configuration is a %s %s; make it a fn.kpt.dev/v1alpha1 %s", c.Config.GetApiVersion(), id.Kind, kinds[0])
	default:
		return fmt.Errorf("its configuration is a %s %s; make it a v1 ConfigMap or a fn.kpt.dev/v1alpha1 %s",
			c.Config.GetApiVersion(), id.Kind, kinds[0])
	}
	if err != nil {
		return fmt.Errorf("its configuration is malformed: %w", err)
	}
	return nil
}

// configData returns the data of the configuration, whatever its kind.
func (c *Call) configData() map[string]string {
	data := map[string]string{}
	if c.Config != nil {
		for key, value := range tree.Entries(tree.Field(c.Config.YNode(), "data")) {
			data[key.Value] = value.Value
		}
	}
	return data
}

// extraFields returns the fields that a configuration adds, under the name that they have now or
// under their former one.
func extraFields(name string, current, former types.FsSlice) (types.FsSlice, error) {
	if current != nil && former != nil {
		return nil, fmt.Errorf("its configuration has both fieldSpecs and %s; move the former into the latter", name)
	}
	return append(current, former...), nil
}

// fieldSpecs returns field specs of the given paths for one kind.
func fieldSpecs(group, kind string, create bool, paths ...string) types.FsSlice {
	specs := make(types.FsSlice, len(paths))
	for i, path := range paths {
		specs[i] = types.FieldSpec{Path: path, CreateIfNotPresent: create}
		specs[i].Group, specs[i].Kind = group, kind
	}
	return specs
}

// applyFilter runs one of kustomize's filters on one item.
func applyFilter(filter kio.Filter, item *yaml.RNode) error {
	nulls := findNulls(item.YNode(), map[*yaml.Node]yaml.Node{})
	_, err := filter.Filter([]*yaml.RNode{item})
	// A filter turns a null on its way into an empty list or mapping, even if it then sets nothing there.
	for node, null := range nulls {
		if node.Kind != yaml.ScalarNode && len(node.Content) == 0 {
			*node = null
		}
	}
	return err
}

func findNulls(node *yaml.Node, nulls map[*yaml.Node]yaml.Node) map[*yaml.Node]yaml.Node {
	if tree.IsNull(node) {
		nulls[node] = *node
	}
	for _, child := range node.Content {
		findNulls(child, nulls)
	}
	return nulls
}
