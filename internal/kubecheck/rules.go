// Package kubecheck holds the API server's rules that tie several fields together. Two valid edits to
// different fields can break such a rule, so the merge checks its result against them.
package kubecheck

import (
	"slices"

	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Rule is a condition on some fields of one Kubernetes type.
type Rule struct {
	// Subject names the fields for people.
	Subject string
	At      []model.Pattern
	// Fields are the paths, such as "ports.[].nodePort", that a conflict over this rule is about.
	// Upstream's values there go into the conflict's id.
	Fields []string
	// The rule is checked only if both sides changed something at Reads, which is Fields unless it is set.
	Reads []string
	// OnlyWith, if set, spares the check unless a side has one of these rare keys.
	OnlyWith []string
	// Faults returns a label for each way in which a value breaks the rule.
	Faults func(*yamldoc.Node) []string
}

var (
	serviceSpecs = []model.Pattern{"Service:spec", "*service.spec", "*serviceTemplate.spec", "*serviceSpec"}
	podSpecs     = []model.Pattern{"Pod:spec", "*template.spec", "*podSpec"}
	jobSpecs     = []model.Pattern{"Job:spec", "jobTemplate.spec"}
	workloads    = []model.Pattern{"Deployment:spec", "StatefulSet:spec", "DaemonSet:spec", "ReplicaSet:spec"}
	networkPeers = []model.Pattern{"NetworkPolicy:spec.ingress.[].from.[]", "NetworkPolicy:spec.egress.[].to.[]"}

	metricTargets = []model.Pattern{"metrics.[].resource.target", "metrics.[].containerResource.target", "metrics.[].external.target"}
)

var fieldsOfServiceTypes = []string{
	"externalTrafficPolicy", "externalIPs", "healthCheckNodePort", "loadBalancerSourceRanges", "loadBalancerClass",
	"allocateLoadBalancerNodePorts", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "externalName",
}

// Rules lists the rules. It must not be written to.
var Rules = []Rule{
	{
		Subject: "type and the fields that depend on the type", At: serviceSpecs, Faults: serviceTypeFaults,
		Fields: append([]string{"type", "ports.[].nodePort"}, fieldsOfServiceTypes...),
		Reads:  append([]string{"type", "ports"}, fieldsOfServiceTypes...), // a port need not have a name
	},
	{
		Subject: "ports", At: serviceSpecs, Faults: servicePortFaults,
		Fields: []string{"ports"},
	},
	{
		Subject: "session affinity", At: serviceSpecs, Faults: affinityFaults,
		Fields: []string{"sessionAffinity", "sessionAffinityConfig"},
	},
	{
		Subject: "IP families", At: serviceSpecs, Faults: ipFamilyFaults,
		Fields: []string{"ipFamilyPolicy", "ipFamilies", "clusterIPs"},
	},
	{
		Subject: "selector and pod labels", At: workloads, Faults: selectorFaults,
		Fields: []string{"selector.matchLabels", "selector.matchExpressions", "template.metadata.labels"},
	},
	{
		Subject: "deadlines", At: workloads[:1], Faults: deadlineFaults,
		Fields: []string{"minReadySeconds", "progressDeadlineSeconds"},
	},
	{
		Subject: "surge limits", At: []model.Pattern{"*strategy.rollingUpdate"}, Faults: surgeFaults,
		Fields: []string{"maxSurge", "maxUnavailable"},
	},
	{
		Subject: "completion settings", At: jobSpecs, Faults: completionFaults,
		Fields: []string{
			"completionMode", "completions", "parallelism", "backoffLimitPerIndex", "maxFailedIndexes", "successPolicy",
		},
	},
	{
		Subject: "failure policy", At: jobSpecs, Faults: failurePolicyFaults,
		Fields: []string{"podFailurePolicy", "podReplacementPolicy", "template.spec.restartPolicy"},
	},
	{
		Subject: "failure policy and containers", At: jobSpecs, Faults: exitCodeFaults,
		Fields: []string{"podFailurePolicy", "template.spec.containers", "template.spec.initContainers"},
		Reads:  []string{"podFailurePolicy", "template.spec.containers.[].name", "template.spec.initContainers.[].name"},
	},
	{
		Subject: "containers", At: podSpecs, Faults: containerFaults,
		Fields: []string{"containers", "initContainers"},
		Reads:  []string{"containers.[].name", "initContainers.[].name"},
	},
	{
		Subject: "volumes and mounts", At: podSpecs, Faults: mountFaults,
		Fields: []string{
			"volumes", "containers.[].volumeMounts", "initContainers.[].volumeMounts",
			"containers.[].volumeDevices", "initContainers.[].volumeDevices",
		},
	},
	{
		Subject: "host ports", At: podSpecs, Faults: hostPortFaults,
		Fields: []string{"hostNetwork", "containers.[].ports"},
	},
	{
		Subject: "DNS settings", At: podSpecs, Faults: dnsFaults,
		Fields: []string{"dnsPolicy", "dnsConfig"},
	},
	{
		Subject: "process namespace", At: podSpecs, Faults: processNamespaceFaults,
		Fields: []string{"hostPID", "shareProcessNamespace"},
	},
	{
		Subject: "requests and limits", At: []model.Pattern{"*resources"}, Faults: resourceFaults,
		Fields: []string{"requests", "limits"},
	},
	{
		Subject: "privileges", At: []model.Pattern{"*securityContext"}, Faults: privilegeFaults,
		Fields: []string{"privileged", "allowPrivilegeEscalation", "capabilities.add"},
	},
	{
		Subject: "privileges and mount propagation", At: []model.Pattern{"*containers.[]"}, Faults: propagationFaults,
		Fields: []string{"securityContext.privileged", "volumeMounts.[].mountPropagation"},
	},
	{
		Subject: "restart policy, probes and hooks", At: []model.Pattern{"*initContainers.[]"}, Faults: sidecarFaults,
		Fields: append([]string{"restartPolicy"}, fieldsOfSidecars...),
	},
	{
		Subject: "resource claims", At: podSpecs, Faults: claimFaults, OnlyWith: []string{"resourceClaims"},
		Fields: []string{"resourceClaims", "containers.[].resources.claims", "initContainers.[].resources.claims"},
	},
	{
		Subject: "profile", At: []model.Pattern{"seccompProfile", "appArmorProfile"}, Faults: profileFaults,
		Fields: []string{"type", "localhostProfile"},
	},
	{
		Subject: "toleration", At: []model.Pattern{"*tolerations.[]"}, Faults: tolerationFaults,
		Fields: []string{"operator", "key", "value", "effect", "tolerationSeconds"},
	},
	{
		Subject: "spread constraint", At: []model.Pattern{"topologySpreadConstraints.[]"}, Faults: spreadFaults,
		Fields: []string{"whenUnsatisfiable", "minDomains"},
	},
	{
		Subject: "resources and URLs", At: []model.Pattern{"ClusterRole:rules.[]"}, Faults: policyRuleFaults,
		Fields: []string{"nonResourceURLs", "apiGroups", "resources", "resourceNames"}, OnlyWith: []string{"nonResourceURLs"},
	},
	{
		Subject: "operator and values", At: []model.Pattern{"matchExpressions.[]"}, Faults: expressionFaults,
		Fields: []string{"operator", "values"},
	},
	{
		Subject: "replica limits", At: []model.Pattern{"HorizontalPodAutoscaler:spec"}, Faults: replicaFaults,
		Fields: []string{"minReplicas", "maxReplicas"},
	},
	{
		Subject: "metric source", At: []model.Pattern{"HorizontalPodAutoscaler:spec.metrics.[]"}, Faults: metricFaults,
		Fields: append([]string{"type"}, metricSources...),
	},
	{
		Subject: "metric target", At: metricTargets, Faults: targetFaults,
		Fields: []string{"type", "value", "averageValue", "averageUtilization"},
	},
	{
		Subject: "peer", At: networkPeers, Faults: peerFaults,
		Fields: []string{"ipBlock", "podSelector", "namespaceSelector"},
	},
	{
		Subject: "data", At: []model.Pattern{""}, Faults: dataFaults, OnlyWith: []string{"binaryData", "stringData"},
		Fields: []string{"data", "binaryData", "stringData"},
	},
}

// faults collects the labels of broken conditions.
type faults []string

func (f *faults) addIf(isBroken bool, label string) {
	if isBroken {
		*f = append(*f, label)
	}
}

func faultIf(isBroken bool) []string {
	if isBroken {
		return []string{"broken"}
	}
	return nil
}

// isSet reports whether a field has a value that the API server does not read as absent.
func isSet(n *yamldoc.Node, field string) bool {
	return len(n.Get(field).Items())+len(n.Get(field).Fields()) > 0 || n.Text(field) != ""
}

func isOneOf(text string, choices ...string) bool { return slices.Contains(choices, text) }

// isPort reports whether a field holds the number of a port. 0 stands for none.
func isPort(n *yamldoc.Node, field string) bool { return !isOneOf(n.Text(field), "", "0") }
