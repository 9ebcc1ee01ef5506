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

// ListKeys returns the keys of the list at a place in the resource, if its kind's schema has any.
// A custom kind's definition is looked for in the resource's own package, and then in crds.
func (r *Resource) ListKeys(list *Place, crds ...*Package) []listkeys.Key {
	root, steps := list.schemaPath()
	if r.IsKptfile() {
		if listkeys.IsPipeline(steps) {
			return listkeys.FunctionKeys
		}
		return kptfileKeys[strings.Join(steps, ".")]
	}
	kind := versionedKind{Kind: listkeys.Kind{Name: root.Text("kind")}}
	if group, version, hasGroup := strings.Cut(root.Text("apiVersion"), "/"); hasGroup {
		kind.Group, kind.version = group, version
	}
	// A custom resource's group has a dot.
	if schema := listkeys.Builtin(kind.Kind); schema != nil || !strings.Contains(kind.Group, ".") {
		return schema.At(steps)
	}
	for _, pkg := range append([]*Package{r.Package}, crds...) {
		if schema := pkg.customSchema(kind); schema != nil {
			return schema.At(steps)
		}
	}
	return nil
}

// customSchema returns the keyed lists of a kind, if the package holds the kind's definition.
func (p *Package) customSchema(kind versionedKind) listkeys.Schema {
	if p == nil {
		return nil
	}
	return p.schemas.get(kind, func() listkeys.Schema {
		for _, crd := range p.documentsMentioning(listkeys.KeysField, kind.Name, kind.Group) {
			if defined, schema := listkeys.FromCRD(crd.Doc.Root, kind.version); defined == kind.Kind {
				return schema
			}
		}
		return nil
	})
}
