package model

import (
	"slices"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// podPaths are where a workload keeps the spec of its pod, longest first.
var podPaths = [][]string{{"spec", "jobTemplate", "spec", "template", "spec"}, {"spec", "template", "spec"}, {"spec"}}

// PodPath returns the path of a workload's pod spec, or nil for a resource that has none.
func PodPath(resource *yamldoc.Node) []string {
	for _, path := range podPaths {
		if resource.Get(path...).Get("containers").Is(yamldoc.Sequence) && (len(path) > 1 || resource.Text("kind") == "Pod") {
			return path
		}
	}
	return nil
}

// specFields lists, for each built-in workload, the fields of its spec beside the template and the selector.
var specFields = map[string]string{
	"Deployment":            "replicas strategy minReadySeconds revisionHistoryLimit paused progressDeadlineSeconds",
	"DaemonSet":             "updateStrategy minReadySeconds revisionHistoryLimit",
	"ReplicaSet":            "replicas minReadySeconds",
	"ReplicationController": "replicas minReadySeconds",
	"StatefulSet": "replicas volumeClaimTemplates serviceName podManagementPolicy updateStrategy revisionHistoryLimit " +
		"minReadySeconds persistentVolumeClaimRetentionPolicy ordinals",
	"Job": "parallelism completions activeDeadlineSeconds podFailurePolicy successPolicy backoffLimit backoffLimitPerIndex " +
		"maxFailedIndexes manualSelector ttlSecondsAfterFinished completionMode suspend podReplacementPolicy managedBy",
}

// HasSpecField reports whether a kind of workload is known to have a field beside its pod template.
func HasSpecField(kind, field string) bool {
	if kind == "CronJob" {
		kind = "Job"
	}
	fields, isBuiltin := specFields[kind]
	if !isBuiltin {
		fields = "replicas" // which the scale subresource has made a convention
	}
	return field == "template" || field == "selector" || slices.Contains(strings.Fields(fields), field)
}

// WorkloadsNamed returns the workloads of any kind that have a name, in any file.
func (p *Package) WorkloadsNamed(name string) []*Resource {
	return slices.DeleteFunc(p.documentsMentioning("containers", name), func(r *Resource) bool {
		return r.OwnID.Name != name || PodPath(r.value) == nil
	})
}

// byWorkloadName matches a workload that kept its name and its pod under another kind.
func (m *Matcher) byWorkloadName(olds, news []*Resource) {
	name := ifNamed(func(r *Resource) matchKey {
		if PodPath(r.value) == nil || r.IsOverlaid() {
			return matchKey{}
		}
		id := regraft.ResourceID{Namespace: r.OwnID.Namespace, Name: r.OwnID.Name}
		if m.TrustMarks {
			id.Namespace = "" // a copy often has its own namespace
		}
		return matchKey{path: r.Package.PackageDir(r.Path), id: id}
	})
	m.forEachGroup(olds, news, name, name, func(olds, news []*Resource) {
		if len(olds) != 1 || len(news) != 1 || olds[0].OwnID.Kind == news[0].OwnID.Kind {
			return
		}
		old, found := olds[0].value, news[0].value
		// A CronJob that becomes a Job has no place for an edit to its schedule.
		oldPath, newPath := PodPath(old), PodPath(found)
		if len(newPath) >= len(oldPath) &&
			(runSameImage(old, found) || likeness(old.Get(oldPath...), found.Get(newPath...)) >= renameShare) {
			m.join(olds[0], news[0])
		}
	})
}

// runSameImage reports whether two workloads have a container with the same image, in any version and registry.
func runSameImage(a, b *yamldoc.Node) bool {
	images := func(workload *yamldoc.Node) (names []string) {
		for _, container := range workload.Get(PodPath(workload)...).Get("containers").Items() {
			if repository := listkeys.ImageRepository(container.Value.Text("image")); repository != "" {
				names = append(names, repository[strings.LastIndexByte(repository, '/')+1:])
			}
		}
		return names
	}
	others := images(b)
	return slices.ContainsFunc(images(a), func(image string) bool { return slices.Contains(others, image) })
}

// shareContainerName reports whether two workloads have a container with the same name.
func shareContainerName(a, b *yamldoc.Node) bool {
	containers := func(workload *yamldoc.Node) []*yamldoc.Entry {
		return workload.Get(PodPath(workload)...).Get("containers").Items()
	}
	return slices.ContainsFunc(containers(a), func(one *yamldoc.Entry) bool {
		return slices.ContainsFunc(containers(b), func(other *yamldoc.Entry) bool { return one.Value.Text("name") == other.Value.Text("name") })
	})
}
