package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/fsslice"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/tasks/render/internal/tree"
)

func ensureNameSubstring(ctx context.Context, call *Call) error {
	var (
		data   map[string]string
		config struct {
			Substring    string        `yaml:"substring"`
			EditMode     string        `yaml:"editMode"`
			Fields       types.FsSlice `yaml:"additionalNameFields"`
			FormerFields types.FsSlice `yaml:"fieldSpecs"`
		}
	)
	if err := call.readConfig(&data, &config, "EnsureNameSubstring"); err != nil {
		return err
	}
	call.InputOf = fixedInput("substring")
	for key, value := range data {
		config.EditMode, config.Substring, call.InputOf = key, value, fixedInput(key)
	}
	switch {
	case len(data) > 1:
		return errors.New("its configuration has several keys; keep either prepend or append")
	case !slices.Contains([]string{"", "prepend", "append"}, config.EditMode):
		return fmt.Errorf("its configuration asks for %q; write prepend or append", config.EditMode)
	case config.Substring == "":
		return errors.New("its configuration has no substring; set one")
	}
	extra, err := extraFields("additionalNameFields", config.Fields, config.FormerFields)
	if err != nil {
		return err
	}
	filter := fsslice.Filter{
		FsSlice:    append(fieldSpecs("", "", false, "metadata/name"), extra...),
		CreateKind: yaml.ScalarNode,
		SetValue: func(name *yaml.RNode) error {
			switch node := name.YNode(); {
			case node.Kind != yaml.ScalarNode:
				return errors.New("a name must be a scalar")
			case strings.Contains(node.Value, config.Substring):
			case config.EditMode == "append":
				tree.SetText(node, node.Value+config.Substring)
			default:
				tree.SetText(node, config.Substring+node.Value)
			}
			return nil
		},
	}
	renamed := renames{}
	err = forEachItem(ctx, call.Items, func(item *yaml.RNode) error {
		id := identify(item)
		if slices.Contains([]string{"CustomResourceDefinition", "APIService", "Namespace", "Kptfile"}, id.Kind) {
			return nil
		}
		err := item.PipeE(filter)
		renamed.add(id, item.GetName())
		return err
	})
	if err != nil {
		return err
	}
	for _, item := range call.Items {
		renamed.updateReferences(item)
	}
	return nil
}
