package builtin

import (
	"cmp"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

// reference is a field that names another resource. Without a kind, a field beside it gives one.
type reference struct {
	kind string
	// path leads to what holds the name, and key to the name: a scalar or a list of them.
	path, key string
}

// podReferences are relative to a pod's spec.
var podReferences = []reference{
	{"ConfigMap", "volumes/configMap", "name"},
	{"ConfigMap", "volumes/projected/sources/configMap", "name"},
	{"ConfigMap", "containers/env/valueFrom/configMapKeyRef", "name"},
	{"ConfigMap", "containers/envFrom/configMapRef", "name"},
	{"ConfigMap", "initContainers/env/valueFrom/configMapKeyRef", "name"},
	{"ConfigMap", "initContainers/envFrom/configMapRef", "name"},
	{"Secret", "volumes/secret", "secretName"},
	{"Secret", "volumes/projected/sources/secret", "name"},
	{"Secret", "containers/env/valueFrom/secretKeyRef", "name"},
	{"Secret", "containers/envFrom/secretRef", "name"},
	{"Secret", "initContainers/env/valueFrom/secretKeyRef", "name"},
	{"Secret", "initContainers/envFrom/secretRef", "name"},
	{"Secret", "imagePullSecrets", "name"},
	{"PersistentVolumeClaim", "volumes/persistentVolumeClaim", "claimName"},
	{"ServiceAccount", "", "serviceAccountName"},
	{"PriorityClass", "", "priorityClassName"},
}

var (
	ruleReferences = []reference{
		{"ConfigMap", "rules", "resourceNames"}, {"Secret", "rules", "resourceNames"}, {"PersistentVolume", "rules", "resourceNames"},
	}
	bindingReferences = []reference{{"", "roleRef", "name"}, {"", "subjects", "name"}}
	webhookReferences = []reference{{"Service", "webhooks/clientConfig/service", "name"}}
)

// references lists the other fields that name a resource, by the kind that holds them.
var references = map[string][]reference{
	"APIService":               {{"Service", "spec/service", "name"}},
	"ClusterRole":              ruleReferences,
	"ClusterRoleBinding":       bindingReferences,
	"CustomResourceDefinition": {{"Service", "spec/conversion/webhook/clientConfig/service", "name"}},
	"HorizontalPodAutoscaler":  {{"", "spec/scaleTargetRef", "name"}},
	"Ingress": {
		{"Service", "spec/backend", "serviceName"},
		{"Service", "spec/defaultBackend/service", "name"},
		{"Service", "spec/rules/http/paths/backend", "serviceName"},
		{"Service", "spec/rules/http/paths/backend/service", "name"},
		{"IngressClass", "spec", "ingressClassName"},
		{"Secret", "spec/tls", "secretName"},
		{"Secret", "metadata/annotations", "ingress.kubernetes.io/auth-secret"},
		{"Secret", "metadata/annotations", "nginx.ingress.kubernetes.io/auth-secret"},
		{"Secret", "metadata/annotations", "nginx.ingress.kubernetes.io/auth-tls-secret"},
		{"ConfigMap", "metadata/annotations", "nginx.ingress.kubernetes.io/fastcgi-params-configmap"},
	},
	"MutatingWebhookConfiguration": webhookReferences,
	"Node":                         {{"ConfigMap", "spec/configSource/configMap", "name"}},
	"PersistentVolume":             {{"StorageClass", "spec", "storageClassName"}, {"Secret", "spec/azureFile", "secretName"}},
	"PersistentVolumeClaim":        {{"StorageClass", "spec", "storageClassName"}, {"PersistentVolume", "spec", "volumeName"}},
	"Role":                         ruleReferences,
	"RoleBinding":                  bindingReferences,
	"Service":                      {{"Secret", "spec/template/spec/containers/env/valueFrom/secretKeyRef", "name"}},
	"ServiceAccount":               {{"Secret", "imagePullSecrets", "name"}},
	"StatefulSet":                  {{"Service", "spec", "serviceName"}, {"StorageClass", "spec/volumeClaimTemplates/spec", "storageClassName"}},
	"StorageClass": {
		{"Secret", "parameters", "secretName"}, {"Secret", "parameters", "secretRef"},
		{"Secret", "parameters", "adminSecretName"}, {"Secret", "parameters", "userSecretName"},
	},
	"ValidatingAdmissionPolicyBinding": {{"ValidatingAdmissionPolicy", "spec", "policyName"}},
	"ValidatingWebhookConfiguration":   webhookReferences,
}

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
	r.updateReferencesIn(item.YNode(), references[id.Kind], namespace)
	if path := podSpecPath(id.Kind); path != "" {
		for _, pod := range tree.Find(item.YNode(), path) {
			r.updateReferencesIn(pod, podReferences, namespace)
		}
	}
	editDependencies(item, func(dependency *regraft.ResourceID) {
		if name, ok := r.lookUp(dependency.Kind, "", dependency.Name); ok {
			dependency.Name = name
		}
	})
}

func (r renames) updateReferencesIn(node *yaml.Node, references []reference, ownNamespace string) {
	for _, ref := range references {
		for _, holder := range tree.Find(node, ref.path) {
			kind, namespace := cmp.Or(ref.kind, tree.Text(holder, "kind")), cmp.Or(tree.Text(holder, "namespace"), ownNamespace)
			for _, name := range tree.Find(tree.Field(holder, ref.key), "") {
				if renamed, ok := r.lookUp(kind, namespace, name.Value); ok {
					tree.SetText(name, renamed)
				}
			}
		}
	}
}
