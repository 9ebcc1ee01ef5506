package kubecheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/yamldoc"
)

func selectorFaults(spec *yamldoc.Node) []string {
	var f faults
	selector := spec.Get("selector", "matchLabels")
	expressions := spec.Get("selector", "matchExpressions").Items()
	f.addIf(selector.IsEmpty() && len(expressions) == 0, "")
	for _, item := range expressions {
		key, operator := item.Value.Text("key"), item.Value.Text("operator")
		label := spec.Get("template", "metadata", "labels", key)
		isFound := label != nil
		if isOneOf(operator, "In", "NotIn") {
			isFound = slices.ContainsFunc(item.Value.Get("values").Items(), func(value *yamldoc.Entry) bool { return value.Value.Equal(label) })
		}
		f.addIf(isFound != isOneOf(operator, "In", "Exists"), key)
	}
	for _, label := range selector.Fields() {
		f.addIf(!label.Value.Equal(spec.Get("template", "metadata", "labels", label.Key)), label.Key)
	}
	return f
}

func deadlineFaults(spec *yamldoc.Node) []string {
	const defaultDeadline = "600"
	ready, deadline := spec.Text("minReadySeconds"), cmp.Or(spec.Text("progressDeadlineSeconds"), defaultDeadline)
	return faultIf(ready == deadline || exceeds(ready, deadline))
}

func surgeFaults(rolling *yamldoc.Node) []string {
	isZero := func(field string) bool { return strings.TrimSuffix(rolling.Text(field), "%") == "0" }
	return faultIf(isZero("maxSurge") && isZero("maxUnavailable"))
}

func completionFaults(job *yamldoc.Node) []string {
	var f faults
	isIndexed, completions := job.Text("completionMode") == "Indexed", job.Text("completions")
	if !isSet(job, "parallelism") {
		completions = cmp.Or(completions, "1")
	}
	f.addIf(isIndexed && completions == "", "completions")
	f.addIf(!isIndexed && isSet(job, "backoffLimitPerIndex"), "backoffLimitPerIndex")
	f.addIf(!isIndexed && isSet(job, "successPolicy"), "successPolicy")
	f.addIf(isSet(job, "maxFailedIndexes") && !isSet(job, "backoffLimitPerIndex"), "maxFailedIndexes")
	f.addIf(exceeds(job.Text("maxFailedIndexes"), completions), "too many failed indexes")
	for _, rule := range job.Get("successPolicy", "rules").Items() {
		f.addIf(exceeds(rule.Value.Text("succeededCount"), completions), "succeededCount")
	}
	return f
}

func failurePolicyFaults(job *yamldoc.Node) []string {
	return faultIf(isSet(job, "podFailurePolicy") &&
		(job.Text("template", "spec", "restartPolicy") != "Never" || job.Text("podReplacementPolicy") == "TerminatingOrFailed"))
}

func exitCodeFaults(job *yamldoc.Node) []string {
	var f faults
	pod := job.Get("template", "spec")
	isContainer, isInit := namesOf(pod.Get("containers")), namesOf(pod.Get("initContainers"))
	for _, rule := range job.Get("podFailurePolicy", "rules").Items() {
		name := rule.Value.Text("onExitCodes", "containerName")
		f.addIf(name != "" && !isContainer[name] && !isInit[name], name)
	}
	return f
}

func allContainers(pod *yamldoc.Node) []*yamldoc.Entry {
	return slices.Concat(pod.Get("initContainers").Items(), pod.Get("containers").Items())
}

func containerFaults(pod *yamldoc.Node) []string {
	var f faults
	f.addIf(!isSet(pod, "containers"), "")
	isInit := namesOf(pod.Get("initContainers"))
	for _, container := range pod.Get("containers").Items() {
		f.addIf(isInit[container.Value.Text("name")], container.Value.Text("name"))
	}
	return f
}

func namesOf(list *yamldoc.Node) map[string]bool {
	names := map[string]bool{}
	for _, item := range list.Items() {
		names[item.Value.Text("name")] = true
	}
	return names
}

func mountFaults(pod *yamldoc.Node) []string {
	var f faults
	isVolume := namesOf(pod.Get("volumes"))
	for _, container := range allContainers(pod) {
		for _, mount := range slices.Concat(container.Value.Get("volumeMounts").Items(), container.Value.Get("volumeDevices").Items()) {
			f.addIf(!isVolume[mount.Value.Text("name")], mount.Value.Text("name"))
		}
	}
	return f
}

func hostPortFaults(pod *yamldoc.Node) []string {
	var f faults
	isTaken, onHostNetwork := map[string]bool{}, pod.Text("hostNetwork") == "true"
	for _, container := range pod.Get("containers").Items() {
		for _, item := range container.Value.Get("ports").Items() {
			port, field := item.Value, "hostPort"
			if onHostNetwork {
				f.addIf(isPort(port, field) && port.Text(field) != port.Text("containerPort"), port.Text(field))
				field = "containerPort"
			}
			address := port.Text("hostIP") + ":" + port.Text(field) + "/" + cmp.Or(port.Text("protocol"), "TCP")
			f.addIf(isTaken[address], address)
			isTaken[address] = isPort(port, field)
		}
	}
	return f
}

func dnsFaults(pod *yamldoc.Node) []string {
	return faultIf(pod.Text("dnsPolicy") == "None" && !isSet(pod.Get("dnsConfig"), "nameservers"))
}

func processNamespaceFaults(pod *yamldoc.Node) []string {
	return faultIf(pod.Text("hostPID") == "true" && pod.Text("shareProcessNamespace") == "true")
}

func resourceFaults(resources *yamldoc.Node) []string {
	var f faults
	for _, request := range resources.Get("requests").Fields() {
		f.addIf(exceeds(request.Value.Text(), resources.Text("limits", request.Key)), request.Key)
	}
	return f
}

func privilegeFaults(context *yamldoc.Node) []string {
	isAdmin := slices.ContainsFunc(context.Get("capabilities", "add").Items(), func(capability *yamldoc.Entry) bool {
		return capability.Value.Text() == "CAP_SYS_ADMIN"
	})
	return faultIf((isAdmin || context.Text("privileged") == "true") && context.Text("allowPrivilegeEscalation") == "false")
}

func propagationFaults(container *yamldoc.Node) []string {
	return faultIf(container.Text("securityContext", "privileged") != "true" &&
		slices.ContainsFunc(container.Get("volumeMounts").Items(), func(mount *yamldoc.Entry) bool {
			return mount.Value.Text("mountPropagation") == "Bidirectional"
		}))
}

// fieldsOfSidecars are allowed in an init container only if it keeps running.
var fieldsOfSidecars = []string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle"}

func sidecarFaults(container *yamldoc.Node) []string {
	var f faults
	for _, field := range fieldsOfSidecars {
		f.addIf(isSet(container, field) && container.Text("restartPolicy") != "Always", field)
	}
	return f
}

func claimFaults(pod *yamldoc.Node) []string {
	var f faults
	isClaim := namesOf(pod.Get("resourceClaims"))
	for _, container := range allContainers(pod) {
		for _, claim := range container.Value.Get("resources", "claims").Items() {
			f.addIf(!isClaim[claim.Value.Text("name")], claim.Value.Text("name"))
		}
	}
	return f
}

func profileFaults(profile *yamldoc.Node) []string {
	return faultIf(isSet(profile, "localhostProfile") != (profile.Text("type") == "Localhost"))
}

func tolerationFaults(toleration *yamldoc.Node) []string {
	var f faults
	exists := toleration.Text("operator") == "Exists"
	f.addIf(exists && isSet(toleration, "value"), "value")
	f.addIf(!exists && !isSet(toleration, "key"), "key")
	f.addIf(isSet(toleration, "tolerationSeconds") && toleration.Text("effect") != "NoExecute", "tolerationSeconds")
	return f
}

func expressionFaults(expression *yamldoc.Node) []string {
	return faultIf(isSet(expression, "values") == isOneOf(expression.Text("operator"), "Exists", "DoesNotExist"))
}

func spreadFaults(constraint *yamldoc.Node) []string {
	return faultIf(isSet(constraint, "minDomains") && constraint.Text("whenUnsatisfiable") != "DoNotSchedule")
}
