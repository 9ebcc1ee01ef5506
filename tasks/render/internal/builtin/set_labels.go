package builtin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/filters/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

type labelsConfig struct {
	Labels       map[string]string `yaml:"labels"`
	Fields       types.FsSlice     `yaml:"additionalLabelFields"`
	FormerFields types.FsSlice     `yaml:"fieldSpecs"`
}

func setLabels(ctx context.Context, call *Call) error {
	call.InputOf = keyAsInput
	var config labelsConfig
	if call.olderThan("v0.2.0") {
		if err := call.readConfig(&config.Labels, &config, "SetLabels", "SetLabelConfig"); err != nil {
			return err
		}
		return setCommonLabels(ctx, call, config)
	}
	if err := call.readConfig(&config.Labels, &config, "SetLabels"); err != nil {
		return err
	}
	if len(config.Labels) == 0 {
		call.report(regraft.SeverityWarning, nil, "its configuration has no labels")
		return nil
	}
	if config.Fields != nil || config.FormerFields != nil {
		call.report(regraft.SeverityWarning, nil, "only v0.1 takes additional fields; this version leaves them out")
	}
	keys := slices.Sorted(maps.Keys(config.Labels))
	return forEachItem(ctx, withoutLocalConfig(call.Items), func(item *yaml.RNode) error {
		added, overwritten := labelPlaces(item)
		for _, key := range keys {
			for _, place := range added {
				if err := tree.Set(place.holder, config.Labels[key], append(slices.Clip(place.keys), key)...); err != nil {
					return err
				}
			}
			for _, selector := range overwritten {
				if value := tree.Field(selector, "matchLabels", key); value != nil {
					tree.SetText(value, config.Labels[key])
				}
			}
		}
		return nil
	})
}

// labelPlace is a map of labels, which is made inside its holder if it is missing.
type labelPlace struct {
	holder *yaml.Node
	keys   []string
}

// labelPlaces returns where v0.2 adds labels, and the selectors in which it only overwrites them.
func labelPlaces(item *yaml.RNode) (added []labelPlace, overwritten []*yaml.Node) {
	root, id := item.YNode(), identify(item)
	label := func(path string) {
		for _, holder := range tree.Find(root, path) {
			added = append(added, labelPlace{holder, []string{"metadata", "labels"}})
		}
	}
	overwrite := func(path string) { overwritten = append(overwritten, tree.Find(root, path)...) }
	pod := func(path string) {
		label(path)
		overwrite(path + "/spec/topologySpreadConstraints/labelSelector")
	}
	label("")
	if scopeOf(id) == unknownScope && id.Group != "" && id.Group != "extensions" {
		return added, nil
	}
	switch id.Kind {
	case "Service", "ReplicationController":
		added = append(added, labelPlace{root, []string{"spec", "selector"}})
		pod("spec/template")
	case "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet":
		added = append(added, labelPlace{root, []string{"spec", "selector", "matchLabels"}})
		pod("spec/template")
		label("spec/volumeClaimTemplates")
		overwrite("spec/volumeClaimTemplates/selector")
	case "Job":
		overwrite("spec/selector")
		pod("spec/template")
	case "CronJob":
		label("spec/jobTemplate")
		overwrite("spec/jobTemplate/spec/selector")
		pod("spec/jobTemplate/spec/template")
	case "PodDisruptionBudget":
		overwrite("spec/selector")
	case "NetworkPolicy":
		overwrite("spec/podSelector")
		overwrite("spec/ingress/from/podSelector")
		overwrite("spec/egress/to/podSelector")
	}
	return added, overwritten
}

// setCommonLabels is v0.1, which is kustomize's commonLabels.
func setCommonLabels(ctx context.Context, call *Call, config labelsConfig) error {
	if len(config.Labels) == 0 {
		return errors.New("its configuration has no labels; set some, or remove the step")
	}
	extra, err := extraFields("additionalLabelFields", config.Fields, config.FormerFields)
	if err != nil {
		return err
	}
	others := slices.Concat(extra, commonLabelFields())
	// A field spec cannot ask for the core group, and other groups' Services have no selector.
	core := slices.Concat(others, fieldSpecs("", "Service", true, "spec/selector"))
	return forEachItem(ctx, call.Items, func(item *yaml.RNode) error {
		filter := labels.Filter{Labels: config.Labels, FsSlice: others}
		if identify(item).Group == "" {
			filter.FsSlice = core
		}
		return applyFilter(filter, item)
	})
}

func commonLabelFields() types.FsSlice {
	const selector = "spec/selector/matchLabels"
	scheduling := []string{"spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels"}
	for _, affinity := range []string{"spec/template/spec/affinity/podAffinity/", "spec/template/spec/affinity/podAntiAffinity/"} {
		scheduling = append(scheduling,
			affinity+"preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
			affinity+"requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels")
	}
	return slices.Concat(
		metadataFields("labels"),
		fieldSpecs("", "ReplicationController", true, "spec/selector"),
		fieldSpecs("", "Deployment", true, selector),
		fieldSpecs("", "ReplicaSet", true, selector),
		fieldSpecs("", "DaemonSet", true, selector),
		fieldSpecs("apps", "StatefulSet", true, selector, "spec/volumeClaimTemplates[]/metadata/labels"),
		fieldSpecs("apps", "Deployment", false, scheduling...),
		fieldSpecs("apps", "StatefulSet", false, scheduling...),
		fieldSpecs("batch", "Job", false, selector),
		fieldSpecs("batch", "CronJob", false, "spec/jobTemplate/spec/selector/matchLabels"),
		fieldSpecs("policy", "PodDisruptionBudget", false, selector),
		fieldSpecs("networking.k8s.io", "NetworkPolicy", false,
			"spec/podSelector/matchLabels", "spec/ingress/from/podSelector/matchLabels", "spec/egress/to/podSelector/matchLabels"),
	)
}

// metadataFields returns one map in the metadata of every resource, and of the templates of workloads.
func metadataFields(name string) types.FsSlice {
	own := "metadata/" + name
	template := "spec/template/" + own
	return slices.Concat(
		fieldSpecs("", "", true, own),
		fieldSpecs("", "ReplicationController", true, template),
		fieldSpecs("", "Deployment", true, template),
		fieldSpecs("", "ReplicaSet", true, template),
		fieldSpecs("", "DaemonSet", true, template),
		fieldSpecs("apps", "StatefulSet", true, template),
		fieldSpecs("batch", "Job", true, template),
		fieldSpecs("batch", "CronJob", true, "spec/jobTemplate/"+own, "spec/jobTemplate/"+template),
	)
}
