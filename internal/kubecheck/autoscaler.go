package kubecheck

import (
	"strings"

	"github.com/regraft/regraft/internal/yamldoc"
)

func replicaFaults(spec *yamldoc.Node) []string {
	return faultIf(exceeds(spec.Text("minReplicas"), spec.Text("maxReplicas")))
}

var metricSources = []string{"resource", "containerResource", "pods", "object", "external"}

func metricFaults(metric *yamldoc.Node) []string {
	var f faults
	for _, source := range metricSources {
		f.addIf(isSet(metric, source) != strings.EqualFold(metric.Text("type"), source), source)
	}
	return f
}

func targetFaults(target *yamldoc.Node) []string {
	return faultIf(isSet(target, "averageValue") == (isSet(target, "value") || isSet(target, "averageUtilization")))
}
