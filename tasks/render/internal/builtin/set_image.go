package builtin

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

func setImage(ctx context.Context, call *Call) error {
	var config struct {
		Image  types.Image   `yaml:"image"`
		Fields types.FsSlice `yaml:"additionalImageFields"`
	}
	if err := call.readConfig(&config.Image, &config, "SetImage"); err != nil {
		return err
	}
	image := config.Image
	switch {
	case image.Name == "":
		return errors.New("its configuration has no name; set it to the image to replace")
	case image.NewName == "" && image.NewTag == "" && image.Digest == "":
		return errors.New("its configuration changes nothing; set newName, newTag or digest")
	case image.NewTag != "" && image.Digest != "" && call.olderThan("v0.1.2"):
		return errors.New("its configuration has both newTag and digest; remove one")
	case image.Digest != "":
		image.NewTag = ""
		call.InputOf = fixedInput("digest")
	case image.NewTag != "":
		call.InputOf = fixedInput("newTag")
	default:
		call.InputOf = fixedInput("newName")
	}
	// The filter would panic on such a name.
	if _, err := regexp.Compile(image.Name); err != nil {
		return fmt.Errorf("its configuration's name must be a regular expression: %w", err)
	}
	filter := imagetag.Filter{ImageTag: image, FsSlice: append(config.Fields, fieldSpecs("", "", false,
		"spec/containers[]/image", "spec/initContainers[]/image",
		"spec/template/spec/containers[]/image", "spec/template/spec/initContainers[]/image")...)}
	return forEachItem(ctx, call.Items, func(item *yaml.RNode) error { return applyFilter(filter, item) })
}
