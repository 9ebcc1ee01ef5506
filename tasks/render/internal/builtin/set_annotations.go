package builtin

import (
	"context"
	"errors"

	"sigs.k8s.io/kustomize/api/filters/annotations"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func setAnnotations(ctx context.Context, call *Call) error {
	var config struct {
		Annotations  map[string]string `yaml:"annotations"`
		Fields       types.FsSlice     `yaml:"additionalAnnotationFields"`
		FormerFields types.FsSlice     `yaml:"fieldSpecs"`
	}
	if err := call.readConfig(&config.Annotations, &config, "SetAnnotations", "SetAnnotationConfig"); err != nil {
		return err
	}
	if len(config.Annotations) == 0 {
		return errors.New("its configuration has no annotations; set some, or remove the step")
	}
	extra, err := extraFields("additionalAnnotationFields", config.Fields, config.FormerFields)
	if err != nil {
		return err
	}
	call.InputOf = keyAsInput
	filter := annotations.Filter{Annotations: config.Annotations, FsSlice: append(extra, metadataFields("annotations")...)}
	return forEachItem(ctx, call.Items, func(item *yaml.RNode) error { return applyFilter(filter, item) })
}
