// Package kuberefs lists the fields by which Kubernetes' own kinds name other resources, as far as
// kustomize and the functions built on it follow them.
package kuberefs

// Field is a field that names another resource. Without a Kind, a field beside it gives one.
type Field struct {
	Kind string
	// Path leads to what holds the name, through any lists. Key leads on to the name: a scalar or a list of them.
	Path, Key string
}

// InPod lists the fields that are relative to a pod's spec.
var InPod = []Field{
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
	ruleReferences = []Field{
		{"ConfigMap", "rules", "resourceNames"}, {"Secret", "rules", "resourceNames"}, {"PersistentVolume", "rules", "resourceNames"},
	}
	bindingReferences = []Field{{"", "roleRef", "name"}, {"", "subjects", "name"}}
	webhookReferences = []Field{{"Service", "webhooks/clientConfig/service", "name"}}
)

// ByKind lists the other fields that name a resource, by the kind that holds them.
var ByKind = map[string][]Field{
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
