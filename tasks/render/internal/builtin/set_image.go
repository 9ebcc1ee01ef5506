package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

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
	image, isFirstVersion := config.Image, call.olderThan("v0.1.2")
	for _, key := range slices.Sorted(maps.Keys(call.configData())) {
		if !isFirstVersion && !slices.Contains([]string{"name", "newName", "newTag", "digest"}, key) {
			return fmt.Errorf("its configuration has the key %q; use name, newName, newTag and digest", key)
		}
	}
	switch {
	case image.Name == "":
		return errors.New("its configuration has no name; set it to the image to replace")
	case image.NewName == "" && image.NewTag == "" && image.Digest == "":
		return errors.New("its configuration changes nothing; set newName, newTag or digest")
	case image.NewTag != "" && image.Digest != "" && isFirstVersion:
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
	filter := imagetag.Filter{ImageTag: image, FsSlice: append(config.Fields, imageFields(isFirstVersion)...)}
	return forEachItem(ctx, call.Items, func(item *yaml.RNode) error { return applyFilter(filter, item) })
}

// imageFields returns the containers of any kind for v0.1, and those of five kinds for later versions.
func imageFields(anyKind bool) types.FsSlice {
	pod := []string{"spec/containers[]/image", "spec/initContainers[]/image"}
	template := []string{"spec/template/" + pod[0], "spec/template/" + pod[1]}
	if anyKind {
		return fieldSpecs("", "", false, append(pod, template...)...)
	}
	fields := fieldSpecs("", "Pod", false, pod...)
	for _, kind := range []string{"Deployment", "StatefulSet", "ReplicaSet", "DaemonSet"} {
		fields = append(fields, fieldSpecs("apps", kind, false, template...)...)
	}
	return fields
}
