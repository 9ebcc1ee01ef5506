package builtin

import (
	"context"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

const packageContextName = "kptfile.kpt.dev"

const packageContext = `apiVersion: v1
kind: ConfigMap
metadata:
  name: ` + packageContextName + `
  annotations:
    ` + localConfigAnnotation + `: "true"
    ` + kioutil.PathAnnotation + `: package-context.yaml
`

// PackagePathAnnotation holds the directory of the package that an item belongs to.
const PackagePathAnnotation = "internal.config.kubernetes.io/package-path"

// generatePackageContext gives the running package, whose Kptfile comes first, a context that holds
// its name. Other keys of an existing context are inputs of the variant, and stay.
func generatePackageContext(_ context.Context, call *Call) error {
	first := slices.IndexFunc(call.Items, func(item *yaml.RNode) bool {
		return annotation(item, kioutil.PathAnnotation) == regraft.KptfileName
	})
	if first < 0 {
		return nil
	}
	kptfile := call.Items[first]
	index := slices.IndexFunc(call.Items, func(item *yaml.RNode) bool {
		id := identify(item)
		return id.Kind == "ConfigMap" && id.Name == packageContextName &&
			annotation(item, PackagePathAnnotation) == annotation(kptfile, PackagePathAnnotation)
	})
	if index < 0 {
		index, call.Items = len(call.Items), append(call.Items, yaml.MustParse(packageContext))
	}
	call.InputOf = fixedInput("the Kptfile's metadata.name")
	return tree.Set(call.Items[index].YNode(), kptfile.GetName(), "data", "name")
}
