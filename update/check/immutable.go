package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/regraft/regraft/internal/kubeschema"
	"github.com/regraft/regraft/internal/yamldoc"
)

// immutableFields lists, by kind, the fields that can never change. changedImmutables has those that sometimes can.
var immutableFields = map[string][]string{
	"Deployment":               {"spec.selector"},
	"ReplicaSet":               {"spec.selector"},
	"DaemonSet":                {"spec.selector"},
	"StatefulSet":              {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	"Job":                      {"spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy"},
	"RoleBinding":              {"roleRef.kind", "roleRef.name"},
	"ClusterRoleBinding":       {"roleRef.kind", "roleRef.name"},
	"Secret":                   {"type"},
	"PersistentVolumeClaim":    {"spec.accessModes", "spec.volumeMode", "spec.selector", "spec.dataSource", "spec.dataSourceRef"},
	"PersistentVolume":         {"spec.volumeMode", "spec.hostPath", "spec.local", "spec.nfs", "spec.csi.driver", "spec.csi.volumeHandle", "spec.csi.volumeAttributes"},
	"StorageClass":             {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass":            {"value", "preemptionPolicy"},
	"IngressClass":             {"spec.controller"},
	"RuntimeClass":             {"handler"},
	"CSIDriver":                {"spec.attachRequired"},
	"ResourceQuota":            {"spec.scopes"},
	"EndpointSlice":            {"addressType"},
	"CustomResourceDefinition": {"spec.scope", "spec.names.kind"},
}

// checkImmutable finds the changes to an object that the API server refuses if the old object is live.
func (r *run) checkImmutable(ctx context.Context, o *object) (findings []finding) {
	old := o.partner
	if old == nil || old.liveID() != o.liveID() || old.value().Equal(o.value()) || isReplacedOnApply(o) {
		return nil
	}
	var changed []*field
	if kubeschema.IsBuiltinGroup(o.id.Group) {
		changed = changedImmutables(old, o)
	} else if old.value().Text("apiVersion") == o.value().Text("apiVersion") { // a conversion may move any field
		changed = changedByRules(r.schemaOf(ctx, o, r.crdsAfter).root, old.value(), o.top)
	}
	for _, at := range changed {
		findings = append(findings, o.report(ImmutableField, at, at.keys(), "the update changes this, which the API server refuses on a live "+
			o.id.Kind+". Keep the old value, or delete the "+o.id.Kind+" from the cluster before you apply"))
	}
	return findings
}

// isReplacedOnApply reports whether Argo CD or Flux deletes the live object to apply this one.
// A hook of Helm does not count, since Helm does not apply a package.
func isReplacedOnApply(o *object) bool {
	options := o.annotation("argocd.argoproj.io/sync-options")
	return o.annotation("argocd.argoproj.io/hook") != "" ||
		strings.Contains(options, "Replace=true") && strings.Contains(options, "Force=true") ||
		strings.EqualFold(o.annotation("kustomize.toolkit.fluxcd.io/force"), "enabled")
}

// transition is an object before and after, with the immutable fields that were found to differ.
type transition struct {
	old, next *field
	changed   []*field
}

// compare notes a field, given by keys that are joined by dots, if it differs.
func (t *transition) compare(keys string) {
	steps := strings.Split(keys, ".")
	t.compareValues(t.next.at(steps...), t.old.at(steps...).value, t.next.at(steps...).value)
}

func (t *transition) compareValues(at *field, old, next *yamldoc.Node) {
	if !normalize(at.step, old).Equal(normalize(at.step, next)) {
		t.changed = append(t.changed, at)
	}
}

func changedImmutables(old, next *object) []*field {
	t := transition{old: old.top, next: next.top}
	for _, keys := range immutableFields[next.id.Kind] {
		// Before apps/v1, a selector could be left out, and was then the labels of the pods.
		if keys != "spec.selector" || old.value().Get("spec", "selector") != nil || next.is("PersistentVolumeClaim") {
			t.compare(keys)
		}
	}
	switch next.id.Kind {
	case "ConfigMap", "Secret":
		t.compareData()
	case "Job":
		t.compareJob()
	case "Pod":
		t.comparePod()
	case "Service":
		t.compareService()
	case "PersistentVolumeClaim":
		t.compareClaim()
	case kubeschema.DefinitionKind:
		t.compareStoredVersion()
	}
	return t.changed
}

func (t *transition) compareData() {
	if !t.old.value.Get("immutable").IsTrue() {
		return
	}
	if !t.next.value.Get("immutable").IsTrue() {
		t.changed = append(t.changed, t.next.at("immutable"))
	}
	if !maps.Equal(storedData(t.old.value), storedData(t.next.value)) {
		t.changed = append(t.changed, t.next.at("data"))
	}
}

func (t *transition) compareJob() {
	old, next := t.old.value.Get("spec"), t.next.value.Get("spec")
	// A Job that sets neither count runs once.
	completions := func(spec *yamldoc.Node) string {
		if spec.Get("completions").IsNull() && spec.Get("parallelism").IsNull() {
			return "1"
		}
		return spec.Text("completions")
	}
	isElastic := next.Text("completionMode") == "Indexed" && next.Text("completions") == next.Text("parallelism")
	if completions(old) != completions(next) && !isElastic {
		t.changed = append(t.changed, t.next.at("spec", "completions"))
	}
	fixedPart := func(template *yamldoc.Node) *yamldoc.Node {
		if old.Get("suspend").IsTrue() { // until it first runs, a Job can be told where to
			return without(template, "metadata", "spec.nodeSelector", "spec.tolerations", "spec.schedulingGates", "spec.affinity.nodeAffinity")
		}
		return template
	}
	t.compareValues(t.next.at("spec", "template"), fixedPart(old.Get("template")), fixedPart(next.Get("template")))
}

func (t *transition) comparePod() {
	fixedPart := func(spec *yamldoc.Node) *yamldoc.Node {
		spec = without(spec, "activeDeadlineSeconds", "tolerations", "schedulingGates")
		for _, key := range []string{"containers", "initContainers"} {
			var containers []*yamldoc.Node
			for _, item := range spec.Get(key).Items() {
				containers = append(containers, without(item.Value, "image"))
			}
			if containers != nil {
				spec = spec.Set(yamldoc.NewSequence(containers...), key)
			}
		}
		return spec
	}
	spec := t.next.at("spec")
	t.compareValues(spec, fixedPart(normalize("", t.old.value.Get("spec"))), fixedPart(normalize("", spec.value)))
}

func (t *transition) compareService() {
	old, next := t.old.value.Get("spec"), t.next.value.Get("spec")
	// The API server keeps the live address if the new Service names none.
	if next.Text("clusterIP") != "" && old.Text("type") != "ExternalName" {
		t.compare("spec.clusterIP")
	}
	if old.Text("type") == "LoadBalancer" && next.Text("type") == "LoadBalancer" {
		t.compare("spec.loadBalancerClass")
	}
}

func (t *transition) compareClaim() {
	// Either may be set once.
	for _, key := range []string{"storageClassName", "volumeName"} {
		if !t.old.value.Get("spec", key).IsNull() {
			t.compare("spec." + key)
		}
	}
	storage := t.next.at("spec", "resources", "requests", "storage")
	oldSize, _ := kubeschema.ParseQuantity(t.old.at(storage.steps()...).value.Text())
	if size, ok := kubeschema.ParseQuantity(storage.value.Text()); ok && size.Cmp(oldSize) < 0 {
		t.changed = append(t.changed, storage)
	}
}

// compareStoredVersion finds a definition that drops the version in which its resources are stored.
func (t *transition) compareStoredVersion() {
	for _, old := range t.old.find("spec/versions") {
		isKept := func(version *field) bool { return version.value.Text("name") == old.value.Text("name") }
		if old.value.Get("storage").IsTrue() && !slices.ContainsFunc(t.next.find("spec/versions"), isKept) {
			t.changed = append(t.changed, t.next.at("spec", "versions"))
		}
	}
}

func without(value *yamldoc.Node, paths ...string) *yamldoc.Node {
	for _, keys := range paths {
		if steps := strings.Split(keys, "."); value.Get(steps...) != nil {
			value = value.Delete(steps...)
		}
	}
	return value
}
