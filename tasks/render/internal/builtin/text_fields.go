package builtin

import (
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// textFields returns the scalars of item that Kubernetes accepts only as strings.
func textFields(item *yaml.RNode) []*yaml.Node {
	if isLocalConfig(item) {
		return nil
	}
	fields := make([]*yaml.Node, 0, 32)
	addScalars := func(root *yaml.Node, paths ...string) {
		for _, path := range paths {
			fields = append(fields, tree.Find(root, path)...)
		}
	}
	addMaps := func(root *yaml.Node, paths ...string) {
		for _, path := range paths {
			for _, mapping := range tree.Find(root, path) {
				for _, value := range tree.Entries(mapping) {
					fields = append(fields, value)
				}
			}
		}
	}
	root, id := item.YNode(), identify(item)
	addScalars(root, "metadata/name", "metadata/namespace")
	addMaps(root, "metadata/labels", "metadata/annotations")
	if scopeOf(id) == unknownScope {
		return fields
	}
	addMaps(root, "spec/selector/matchLabels", "spec/podSelector/matchLabels")
	switch pod := podSpecPath(id.Kind); {
	case pod != "":
		template := strings.TrimSuffix(pod, "spec")
		addMaps(root, template+"metadata/labels", template+"metadata/annotations",
			"spec/jobTemplate/metadata/labels", "spec/jobTemplate/metadata/annotations")
		for _, spec := range tree.Find(root, pod) {
			addMaps(spec, "nodeSelector")
			addScalars(spec, "serviceAccountName", "tolerations/value")
			for _, container := range append(tree.Find(spec, "containers"), tree.Find(spec, "initContainers")...) {
				addScalars(container, "name", "image", "args", "command", "env/name", "env/value")
			}
		}
	case id.Kind == "ConfigMap" || id.Kind == "Secret":
		addMaps(root, "data", "stringData", "binaryData")
	case id.Kind == "RoleBinding" || id.Kind == "ClusterRoleBinding":
		addScalars(root, "roleRef/name", "subjects/name", "subjects/namespace")
	}
	if id.Kind == "Service" || id.Kind == "ReplicationController" {
		addMaps(root, "spec/selector")
	}
	return fields
}

// preserveTextFields runs an edit that lets a value's spelling decide its type. Each text field that the
// edit changed or created is then made a string, so that the label 1.10 leaves the resource valid.
func preserveTextFields(item *yaml.RNode, edit func() error) error {
	type state struct {
		value  string
		isText bool
	}
	stateOf := func(node *yaml.Node) state { return state{node.Value, node.ShortTag() == yaml.NodeTagString} }
	fields := textFields(item)
	before := make(map[*yaml.Node]state, len(fields))
	for _, node := range fields {
		before[node] = stateOf(node)
	}
	err := edit()
	for _, node := range textFields(item) {
		if old, existed := before[node]; node.Kind == yaml.ScalarNode && !tree.IsNull(node) && (!existed || old != stateOf(node)) {
			tree.SetText(node, node.Value)
		}
	}
	return err
}
