package model

import (
	"strings"

	"github.com/regraft/regraft/internal/listkeys"
)

type versionedKind struct {
	listkeys.Kind
	version string
}

var kptfileKeys = map[string][]listkeys.Key{
	"info.readinessGates": {{Field: "conditionType"}},
	"status.conditions":   {{Field: "type"}},
}

// embeddedKeys are the keys of Kubernetes' lists where a custom kind or a values file embeds them.
var embeddedKeys = []struct {
	at   Pattern
	keys []listkeys.Key
}{
	{"*containers.[].ports", []listkeys.Key{{Field: "containerPort"}, {Field: "protocol", Default: "TCP"}}},
	{"*volumeMounts", []listkeys.Key{{Field: "mountPath"}}},
	{"hostAliases", []listkeys.Key{{Field: "ip"}}},
	{"topologySpreadConstraints", []listkeys.Key{{Field: "topologyKey"}, {Field: "whenUnsatisfiable"}}},
}

// ListRule returns what identifies the items of the list at a place in the resource. A custom kind's
// definition is looked for in the resource's own package, and then in crds.
func (r *Resource) ListRule(list *Place, crds ...*Package) listkeys.Rule {
	if rule := r.ruleFromSchema(list, crds); rule.Keys != nil || rule.Origin == listkeys.FromPipeline {
		return rule
	}
	for _, embedded := range embeddedKeys {
		if list.Matches(embedded.at) {
			return listkeys.Rule{Keys: embedded.keys, Origin: listkeys.FromEmbedding}
		}
	}
	return listkeys.Rule{}
}

func (r *Resource) ruleFromSchema(list *Place, crds []*Package) listkeys.Rule {
	root, steps := list.schemaPath()
	if r.IsKptfile() {
		if len(steps) == 2 && steps[0] == "pipeline" {
			return listkeys.Rule{Origin: listkeys.FromPipeline}
		}
		return listkeys.Rule{Keys: kptfileKeys[strings.Join(steps, ".")]}
	}
	kind := versionedKind{Kind: listkeys.Kind{Name: root.Text("kind")}}
	if group, version, hasGroup := strings.Cut(root.Text("apiVersion"), "/"); hasGroup {
		kind.Group, kind.version = group, version
	}
	// A custom resource's group has a dot.
	if schema := listkeys.Builtin(kind.Kind); schema != nil || !strings.Contains(kind.Group, ".") {
		return listkeys.Rule{Keys: schema.At(steps)}
	}
	for _, pkg := range append([]*Package{r.Package}, crds...) {
		if schema := pkg.customSchema(kind); schema != nil {
			return listkeys.Rule{Keys: schema.At(steps), Origin: listkeys.FromDefinition}
		}
	}
	return listkeys.Rule{}
}

// customSchema returns the keyed lists of a kind, if the package holds the kind's definition.
func (p *Package) customSchema(kind versionedKind) listkeys.Schema {
	if p == nil {
		return nil
	}
	return p.schemas.Get(kind, func() listkeys.Schema {
		for _, crd := range p.documentsMentioning(listkeys.KeysField, kind.Name, kind.Group) {
			if defined, schema := listkeys.FromCRD(crd.Doc.Root, kind.version); defined == kind.Kind {
				return schema
			}
		}
		return nil
	})
}
