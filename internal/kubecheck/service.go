package kubecheck

import (
	"cmp"
	"slices"

	"github.com/regraft/regraft/internal/yamldoc"
)

func serviceTypeFaults(spec *yamldoc.Node) []string {
	var f faults
	kind := cmp.Or(spec.Text("type"), "ClusterIP")
	hasNodePorts := isOneOf(kind, "NodePort", "LoadBalancer")
	allowOnlyIf := func(isAllowed bool, fields ...string) {
		for _, field := range fields {
			f.addIf(!isAllowed && isSet(spec, field), field)
		}
	}
	allowOnlyIf(kind == "LoadBalancer", "loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts")
	allowOnlyIf(kind == "LoadBalancer" && spec.Text("externalTrafficPolicy") == "Local", "healthCheckNodePort")
	allowOnlyIf(hasNodePorts || kind == "ClusterIP" && isSet(spec, "externalIPs"), "externalTrafficPolicy")
	allowOnlyIf(kind != "ExternalName", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
	f.addIf(kind == "ExternalName" && !isSet(spec, "externalName"), "no externalName")
	f.addIf(hasNodePorts && spec.Text("clusterIP") == "None", "headless")
	f.addIf(kind == "ClusterIP" && slices.ContainsFunc(spec.Get("ports").Items(), func(port *yamldoc.Entry) bool {
		return isPort(port.Value, "nodePort")
	}), "nodePort")
	return f
}

func servicePortFaults(spec *yamldoc.Node) []string {
	var f faults
	ports, servedBy := spec.Get("ports").Items(), map[string]string{}
	f.addIf(len(ports) == 0, "no ports")
	for _, port := range ports {
		f.addIf(len(ports) > 1 && !isSet(port.Value, "name"), "no name")
		// Only the protocols of one port number may share a node port.
		if nodePort, number := port.Value.Text("nodePort"), port.Value.Text("port"); isPort(port.Value, "nodePort") {
			f.addIf(cmp.Or(servedBy[nodePort], number) != number, nodePort)
			servedBy[nodePort] = number
		}
	}
	return f
}

// The API server drops the settings of an affinity that is off.
func affinityFaults(spec *yamldoc.Node) []string {
	return faultIf(isSet(spec, "sessionAffinityConfig") && spec.Text("sessionAffinity") != "ClientIP")
}

func ipFamilyFaults(spec *yamldoc.Node) []string {
	isDual := len(spec.Get("ipFamilies").Items()) > 1 || len(spec.Get("clusterIPs").Items()) > 1
	return faultIf(isDual && isOneOf(spec.Text("ipFamilyPolicy"), "", "SingleStack"))
}

func peerFaults(peer *yamldoc.Node) []string {
	selects := peer.Get("podSelector").Is(yamldoc.Mapping) || peer.Get("namespaceSelector").Is(yamldoc.Mapping)
	return faultIf(selects == isSet(peer, "ipBlock"))
}
