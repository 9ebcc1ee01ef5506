package builtin

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// generator collects the resources that a function makes from other resources.
type generator struct {
	call *Call
	// positions leads from each item's identity to its index in call.Items.
	positions map[generatedID]int
	generated map[*yaml.Node]bool
	// inputs holds, for each node of a generated resource, the field that the resource was made from.
	inputs map[*yaml.Node]string
}

type generatedID struct {
	regraft.ResourceID
	packageDir string
}

func generatedIDOf(item *yaml.RNode) generatedID {
	return generatedID{identify(item), annotation(item, PackagePathAnnotation)}
}

func newGenerator(call *Call) *generator {
	g := &generator{call, make(map[generatedID]int, len(call.Items)), map[*yaml.Node]bool{}, map[*yaml.Node]string{}}
	for i, item := range call.Items {
		g.positions[generatedIDOf(item)] = i
	}
	call.InputOf = func(_, value *yaml.Node) string { return g.inputs[value] }
	return g
}

// newResource returns a resource in the package and the namespace of source. It takes source's
// annotations if inherits is set, but for those that describe source itself.
func newResource(apiVersion, kind, name string, source *yaml.RNode, inherits bool) *yaml.Node {
	metadata, annotations := tree.Strings("name", name), tree.Mapping()
	if namespace := identify(source).Namespace; namespace != "" {
		tree.Add(metadata, "namespace", tree.String(namespace))
	}
	tree.Add(metadata, "annotations", annotations)
	own := []string{localConfigAnnotation, "config.k8s.io/function", krm.MarkAnnotation}
	for key, value := range tree.Entries(tree.Field(source.YNode(), "metadata", "annotations")) {
		if key.Value == PackagePathAnnotation || inherits && !IsStepAnnotation(key.Value) && !slices.Contains(own, key.Value) {
			tree.Add(annotations, key.Value, tree.String(value.Value))
		}
	}
	resource := tree.Strings("apiVersion", apiVersion, "kind", kind)
	tree.Add(resource, "metadata", metadata)
	return resource
}

// setAnnotation is for a resource of newResource, whose annotations are a mapping, so it cannot fail.
func setAnnotation(resource *yaml.Node, key, value string) {
	_ = tree.Set(resource, value, "metadata", "annotations", key)
}

// put adds a resource that was made from a field of source. An earlier version of the resource is
// replaced in its file, and hands on the marks that kpt left on it.
func (g *generator) put(resource *yaml.Node, source *yaml.RNode, field string) {
	item := yaml.NewRNode(resource)
	id := generatedIDOf(item)
	i, exists := g.positions[id]
	if !exists {
		i, g.positions[id], g.call.Items = len(g.call.Items), len(g.call.Items), append(g.call.Items, item)
	}
	for key, value := range tree.Entries(tree.Field(g.call.Items[i].YNode(), "metadata", "annotations")) {
		differsByUsageMark := key.Value == krm.UsageAnnotation &&
			krm.WithoutUsageMark(value.Value) == krm.WithoutUsageMark(annotation(item, key.Value))
		if exists && (IsStepAnnotation(key.Value) || key.Value == krm.MarkAnnotation || differsByUsageMark) {
			setAnnotation(resource, key.Value, value.Value)
		}
	}
	g.call.Items[i], g.generated[resource] = item, true
	recordInput(g.inputs, resource, field+" of "+identify(source).String())
}

// recordInput notes the input that decided a node and all its parts.
func recordInput(inputs map[*yaml.Node]string, node *yaml.Node, input string) {
	inputs[node] = input
	for _, child := range node.Content {
		recordInput(inputs, child, input)
	}
}
