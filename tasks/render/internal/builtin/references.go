package builtin

import (
	"cmp"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/kuberefs"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// renames holds the new names of resources by their old identity, with no group. Each is there
// with its namespace, and again with none, for those who refer to it from outside any namespace.
type renames map[regraft.ResourceID]string

func (r renames) add(old regraft.ResourceID, name string) {
	if name == old.Name {
		return
	}
	r[regraft.ResourceID{Kind: old.Kind, Name: old.Name}] = name
	if scopeOf(old) != clusterWide {
		r[regraft.ResourceID{Kind: old.Kind, Namespace: namespaceOrDefault(old.Namespace), Name: old.Name}] = name
	}
}

func (r renames) lookUp(kind, namespace, name string) (string, bool) {
	switch kind {
	case "ClusterRole", "IngressClass", "PersistentVolume", "PriorityClass", "StorageClass":
		namespace = ""
	}
	renamed, ok := r[regraft.ResourceID{Kind: kind, Namespace: namespace, Name: name}]
	return renamed, ok
}

// updateReferences updates the references in item.
func (r renames) updateReferences(item *yaml.RNode) {
	id := identify(item)
	namespace := ""
	if scopeOf(id) != clusterWide {
		namespace = namespaceOrDefault(id.Namespace)
	}
	r.updateReferencesIn(item.YNode(), kuberefs.ByKind[id.Kind], namespace)
	if path := podSpecPath(id.Kind); path != "" {
		for _, pod := range tree.Find(item.YNode(), path) {
			r.updateReferencesIn(pod, kuberefs.InPod, namespace)
		}
	}
	editDependencies(item, func(dependency *regraft.ResourceID) {
		if name, ok := r.lookUp(dependency.Kind, "", dependency.Name); ok {
			dependency.Name = name
		}
	})
}

func (r renames) updateReferencesIn(node *yaml.Node, references []kuberefs.Field, ownNamespace string) {
	for _, ref := range references {
		for _, holder := range tree.Find(node, ref.Path) {
			kind, namespace := cmp.Or(ref.Kind, tree.Text(holder, "kind")), cmp.Or(tree.Text(holder, "namespace"), ownNamespace)
			for _, name := range tree.Find(tree.Field(holder, ref.Key), "") {
				if renamed, ok := r.lookUp(kind, namespace, name.Value); ok {
					tree.SetText(name, renamed)
				}
			}
		}
	}
}
