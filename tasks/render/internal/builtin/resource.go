package builtin

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

const (
	localConfigAnnotation = "config.kubernetes.io/local-config"
	dependsOnAnnotation   = "config.kubernetes.io/depends-on"
)

func identify(item *yaml.RNode) regraft.ResourceID { return tree.Identify(item.YNode()) }

func locate(item *yaml.RNode) regraft.Location {
	return regraft.Location{File: annotation(item, kioutil.PathAnnotation), Resource: identify(item)}
}

func annotation(item *yaml.RNode, key string) string {
	return tree.Text(item.YNode(), "metadata", "annotations", key)
}

// IsStepAnnotation reports whether an annotation is one that a renderer adds for the time of a step.
func IsStepAnnotation(key string) bool {
	switch key {
	case "config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id":
		return true
	}
	return strings.HasPrefix(key, "internal.config.kubernetes.io/")
}

func isLocalConfig(item *yaml.RNode) bool {
	value := annotation(item, localConfigAnnotation)
	return value != "" && value != "false"
}

func withoutLocalConfig(items []*yaml.RNode) []*yaml.RNode {
	return slices.DeleteFunc(slices.Clone(items), isLocalConfig)
}

// namespaceOrDefault returns the namespace that a resource without one is taken to be in.
func namespaceOrDefault(namespace string) string {
	if namespace == "" {
		return "default"
	}
	return namespace
}

// editDependencies lets edit change the namespace and name of each resource that item depends on.
func editDependencies(item *yaml.RNode, edit func(*regraft.ResourceID)) {
	node := tree.Field(item.YNode(), "metadata", "annotations", dependsOnAnnotation)
	if node == nil {
		return
	}
	references := strings.Split(node.Value, ",")
	for i, reference := range references {
		trimmed := strings.TrimSpace(reference)
		switch parts := strings.Split(trimmed, "/"); {
		case len(parts) == 5 && parts[1] == "namespaces":
			id := regraft.ResourceID{Group: parts[0], Namespace: parts[2], Kind: parts[3], Name: parts[4]}
			edit(&id)
			parts[2], parts[4] = id.Namespace, id.Name
			references[i] = strings.Replace(reference, trimmed, strings.Join(parts, "/"), 1)
		case len(parts) == 3:
			id := regraft.ResourceID{Group: parts[0], Kind: parts[1], Name: parts[2]}
			edit(&id)
			parts[2] = id.Name
			references[i] = strings.Replace(reference, trimmed, strings.Join(parts, "/"), 1)
		}
	}
	node.Value = strings.Join(references, ",")
}

// podSpecPath returns where a built-in kind keeps its pod, or "" if it has none.
func podSpecPath(kind string) string {
	switch kind {
	case "Pod":
		return "spec"
	case "PodTemplate":
		return "template/spec"
	case "CronJob":
		return "spec/jobTemplate/spec/template/spec"
	case "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "ReplicationController", "Job":
		return "spec/template/spec"
	}
	return ""
}

// scope says whether a kind lives in a namespace.
type scope int

const (
	unknownScope scope = iota
	namespaced
	clusterWide
)

// builtinKinds lists the kinds that Kubernetes itself serves, by API group.
var builtinKinds = map[string]struct{ namespaced, clusterWide []string }{
	"": {
		[]string{"ConfigMap", "Endpoints", "Event", "LimitRange", "PersistentVolumeClaim", "Pod", "PodTemplate",
			"ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount"},
		[]string{"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	},
	"admissionregistration.k8s.io": {nil, []string{"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
		"MutatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration"}},
	"apiextensions.k8s.io":         {nil, []string{"CustomResourceDefinition"}},
	"apiregistration.k8s.io":       {nil, []string{"APIService"}},
	"apps":                         {[]string{"ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"}, nil},
	"autoscaling":                  {[]string{"HorizontalPodAutoscaler"}, nil},
	"batch":                        {[]string{"CronJob", "Job"}, nil},
	"certificates.k8s.io":          {nil, []string{"CertificateSigningRequest", "ClusterTrustBundle"}},
	"coordination.k8s.io":          {[]string{"Lease", "LeaseCandidate"}, nil},
	"discovery.k8s.io":             {[]string{"EndpointSlice"}, nil},
	"events.k8s.io":                {[]string{"Event"}, nil},
	"extensions":                   {[]string{"Ingress"}, nil},
	"flowcontrol.apiserver.k8s.io": {nil, []string{"FlowSchema", "PriorityLevelConfiguration"}},
	"networking.k8s.io":            {[]string{"Ingress", "NetworkPolicy"}, []string{"IPAddress", "IngressClass", "ServiceCIDR"}},
	"node.k8s.io":                  {nil, []string{"RuntimeClass"}},
	"policy":                       {[]string{"PodDisruptionBudget"}, []string{"PodSecurityPolicy"}},
	"rbac.authorization.k8s.io":    {[]string{"Role", "RoleBinding"}, []string{"ClusterRole", "ClusterRoleBinding"}},
	"resource.k8s.io":              {[]string{"ResourceClaim", "ResourceClaimTemplate"}, []string{"DeviceClass", "ResourceSlice"}},
	"scheduling.k8s.io":            {nil, []string{"PriorityClass"}},
	"storage.k8s.io": {
		[]string{"CSIStorageCapacity"},
		[]string{"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	},
}

func scopeOf(id regraft.ResourceID) scope {
	switch kinds := builtinKinds[id.Group]; {
	case slices.Contains(kinds.namespaced, id.Kind):
		return namespaced
	case slices.Contains(kinds.clusterWide, id.Kind):
		return clusterWide
	}
	return unknownScope
}
