package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/filtersutil"
	"sigs.k8s.io/kustomize/api/filters/fsslice"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks/render/internal/tree"
)

type namespaceConfig struct {
	Namespace string `yaml:"namespace"`
	Matcher   string `yaml:"namespaceMatcher"`

	Fields       types.FsSlice `yaml:"additionalNamespaceFields"`
	FormerFields types.FsSlice `yaml:"fieldSpecs"`
}

func setNamespace(ctx context.Context, call *Call) error {
	config, err := readNamespaceConfig(call)
	switch {
	case err != nil && (call.olderThan("v0.3.0") || !call.olderThan("v0.4.0") && call.olderThan("v0.4.2")):
		return err
	case err != nil:
		// These versions exit with 0, and packages carry the step unconfigured.
		call.report(regraft.SeverityError, nil, "no namespace was set: %v", err)
		return nil
	case call.olderThan("v0.3.0"):
		return setEveryNamespace(ctx, call, config)
	case call.olderThan("v0.4.0"):
		return replaceOneNamespace(call, config)
	}
	return replaceNamespaces(call, config)
}

func readNamespaceConfig(call *Call) (namespaceConfig, error) {
	var config namespaceConfig
	kinds := []string{"SetNamespace"}
	if call.olderThan("v0.3.0") {
		kinds = append(kinds, "SetNamespaceConfig")
	}
	if err := call.readConfig(&config, &config, kinds...); err != nil {
		return config, err
	}
	input := "namespace"
	if config.Namespace == "" && call.Config.GetName() == packageContextName && !call.olderThan("v0.3.0") {
		input, config.Namespace = "name", call.configData()["name"]
	}
	if config.Namespace == "" {
		return config, fmt.Errorf("its configuration has no %s; set one", input)
	}
	if config.Matcher == "" {
		config.Matcher = call.configData()["namespaceMatcher"]
	}
	if (config.Fields != nil || config.FormerFields != nil) && !call.olderThan("v0.3.0") {
		call.report(regraft.SeverityWarning, nil, "only v0.1 and v0.2 take additional fields; this version leaves them out")
	}
	call.InputOf = fixedInput(input)
	return config, nil
}

// namespaceField is a place that holds a namespace, or may be given one.
type namespaceField struct {
	item   *yaml.RNode
	holder *yaml.Node
	key    string
}

func (f namespaceField) get() string { return tree.Text(f.holder, f.key) }

func (f namespaceField) set(namespace string) error {
	if err := tree.Set(f.holder, namespace, f.key); err != nil {
		return fmt.Errorf("%s: %w", locate(f.item), err)
	}
	return nil
}

func (f namespaceField) isOwn() bool { return f.holder == tree.Field(f.item.YNode(), "metadata") }

func (f namespaceField) isNamespaceObject() bool { return f.key == "name" }

// namespaceFields returns the places in item that the function sets. The versions differ in
// whether that includes the item's own namespace, and in the subjects of a binding.
func namespaceFields(item *yaml.RNode, own bool, subject func(*yaml.Node) bool) []namespaceField {
	root := item.YNode()
	var holders []*yaml.Node
	switch id := identify(item); {
	case id.Group == "" && id.Kind == "Namespace":
		return []namespaceField{{item, tree.Field(root, "metadata"), "name"}}
	case id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition":
		holders = tree.Find(root, "spec/conversion/webhook/clientConfig/service")
	case id.Group == "apiregistration.k8s.io" && id.Kind == "APIService":
		holders = tree.Find(root, "spec/service")
	case id.Kind == "RoleBinding" || id.Kind == "ClusterRoleBinding":
		holders = slices.DeleteFunc(tree.Find(root, "subjects"), func(node *yaml.Node) bool { return !subject(node) })
	}
	if own {
		holders = append(holders, tree.Field(root, "metadata"))
	}
	fields := make([]namespaceField, len(holders))
	for i, holder := range holders {
		fields[i] = namespaceField{item, holder, "namespace"}
	}
	return fields
}

func hasNamespace(node *yaml.Node) bool { return tree.Field(node, "namespace") != nil }

// setEveryNamespace is v0.1 and v0.2, which take any kind that they do not know to be namespaced.
// kustomize's filter for this reads kyaml's shared table of scopes, so only its field specs are used.
func setEveryNamespace(ctx context.Context, call *Call, config namespaceConfig) error {
	extra, err := extraFields("additionalNamespaceFields", config.Fields, config.FormerFields)
	if err != nil {
		return err
	}
	accounts := map[string]bool{}
	if !call.olderThan("v0.2.0") {
		for _, item := range call.Items {
			if id := identify(item); id.Kind == "ServiceAccount" {
				accounts[id.Name] = true
			}
		}
	}
	subject := func(node *yaml.Node) bool {
		name := tree.Text(node, "name")
		return name == "default" || tree.Text(node, "kind") == "ServiceAccount" && accounts[name]
	}
	return forEachItem(ctx, call.Items, func(item *yaml.RNode) error {
		for _, f := range namespaceFields(item, scopeOf(identify(item)) != clusterWide, subject) {
			if err := tree.Set(f.holder, config.Namespace, f.key); err != nil {
				return err
			}
		}
		return item.PipeE(fsslice.Filter{
			FsSlice:    extra,
			SetValue:   filtersutil.SetEntry("", config.Namespace, yaml.NodeTagString),
			CreateKind: yaml.ScalarNode,
			CreateTag:  yaml.NodeTagString,
		})
	})
}

// replaceOneNamespace is v0.3.
func replaceOneNamespace(call *Call, config namespaceConfig) error {
	items := withoutLocalConfig(call.Items)
	var fields []namespaceField
	for _, item := range items {
		fields = append(fields, namespaceFields(item, hasNamespace(tree.Field(item.YNode(), "metadata")), hasNamespace)...)
	}
	old, err := namespaceToReplace(fields, config.Matcher)
	if err != nil {
		call.report(regraft.SeverityError, nil, "no namespace was set: %v", err)
		return nil
	}
	return setNamespaceFields(config.Namespace, items, slices.DeleteFunc(fields, func(f namespaceField) bool { return f.get() != old }))
}

func namespaceToReplace(fields []namespaceField, matcher string) (string, error) {
	var objects []string
	inUse := map[string]bool{}
	for _, f := range fields {
		if f.isNamespaceObject() {
			objects = append(objects, f.get())
		}
		if f.get() != "" {
			inUse[f.get()] = true
		}
	}
	switch names := slices.Sorted(maps.Keys(inUse)); {
	case matcher != "" && len(objects) > 0:
		return "", errors.New("v0.3 takes no namespaceMatcher beside a Namespace object; remove one of them")
	case matcher != "":
		return matcher, nil
	case len(objects) > 1:
		return "", fmt.Errorf("v0.3 takes one Namespace object, and there are %d; move to v0.4", len(objects))
	case len(objects) == 1:
		return objects[0], nil
	case len(names) > 1:
		return "", fmt.Errorf("v0.3 replaces one namespace, and there are %s; set namespaceMatcher, or move to v0.4", strings.Join(names, ", "))
	case len(names) == 0:
		return "", errors.New("v0.3 only replaces a namespace, and no resource has one; move to v0.4")
	default:
		return names[0], nil
	}
}

// replaceNamespaces is v0.4.
func replaceNamespaces(call *Call, config namespaceConfig) error {
	isEarlyVersion, items := call.olderThan("v0.4.2"), withoutLocalConfig(call.Items)
	var fields []namespaceField
	for _, item := range items {
		id := identify(item)
		own := scopeOf(id) == namespaced || scopeOf(id) == unknownScope && hasNamespace(tree.Field(item.YNode(), "metadata"))
		fields = append(fields, namespaceFields(item, own, func(subject *yaml.Node) bool {
			return hasNamespace(subject) && (isEarlyVersion || id.Kind == "ClusterRoleBinding")
		})...)
	}
	if config.Matcher != "" && !isEarlyVersion {
		fields = slices.DeleteFunc(fields, func(f namespaceField) bool {
			return namespaceOrDefault(f.get()) != config.Matcher && upstreamNamespace(f) != config.Matcher
		})
	}
	if err := setNamespaceFields(config.Namespace, items, fields); err != nil {
		return err
	}
	if isEarlyVersion {
		reportDuplicates(call, items)
	}
	return nil
}

// upstreamNamespace returns what the field held in the blueprint, if its tracking mark says so.
func upstreamNamespace(f namespaceField) string {
	switch mark := strings.Split(annotation(f.item, "internal.kpt.dev/upstream-identifier"), "|"); {
	case len(mark) != 4 || !f.isOwn():
		return ""
	case f.isNamespaceObject():
		return mark[3]
	default:
		return mark[2]
	}
}

// setNamespaceFields sets the fields, and lets dependencies on resources that are now in the namespace follow.
func setNamespaceFields(namespace string, items []*yaml.RNode, fields []namespaceField) error {
	left := map[string]bool{}
	for _, f := range fields {
		left[namespaceOrDefault(f.get())] = true
		if err := f.set(namespace); err != nil {
			return err
		}
	}
	present := make(map[regraft.ResourceID]bool, len(items))
	for _, item := range items {
		present[identify(item)] = true
	}
	for _, item := range items {
		editDependencies(item, func(id *regraft.ResourceID) {
			moved := *id
			moved.Namespace = namespace
			if left[id.Namespace] && present[moved] && !present[*id] {
				*id = moved
			}
		})
	}
	return nil
}

func reportDuplicates(call *Call, items []*yaml.RNode) {
	seen := make(map[regraft.ResourceID]bool, len(items))
	for _, item := range items {
		id := identify(item)
		if seen[id] {
			call.report(regraft.SeverityError, item, "the package has this resource more than once; rename one, or exclude it from the step")
		}
		seen[id] = true
	}
}
