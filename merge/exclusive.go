package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/yamldoc"
)

// group is fields of one mapping that cannot be merged one by one.
type group struct {
	// under lists the keys, any one of which holds the mapping or its list. Empty means any
	// but "data", whose keys are the user's.
	under  []string
	fields []string
	// clash reports whether the sides chose what cannot stand together. Nil means different fields.
	clash func(upstream, local *yamldoc.Node) bool
}

var groups = []group{
	{fields: []string{"value", "valueFrom"}},
	{under: []string{"valueFrom"}, fields: []string{"configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"}},
	{under: []string{"envFrom"}, fields: []string{"configMapRef", "secretRef"}},
	{under: []string{"volumeMounts"}, fields: []string{"subPath", "subPathExpr"}},
	{fields: []string{"minAvailable", "maxUnavailable"}},
	{under: []string{"strategy", "updateStrategy"}, fields: []string{"rollingUpdate", "type"}, clash: strategiesClash},
	{
		under:  []string{"livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop"},
		fields: []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"},
	},
	{under: []string{"mutators", "validators"}, fields: []string{"configPath", "configMap"}},
	{under: []string{"mutators", "validators"}, fields: []string{"image", "exec"}},
	{under: []string{"volumes"}, fields: slices.Concat(storageSources, []string{
		"configMap", "downwardAPI", "emptyDir", "ephemeral", "gitRepo", "image", "persistentVolumeClaim", "projected", "secret",
	})},
	{under: []string{"spec"}, fields: slices.Concat(storageSources, []string{"local"})},
}

// storageSources can stand in a pod's volume and in a PersistentVolume.
var storageSources = []string{
	"awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "csi", "fc", "flexVolume", "flocker", "gcePersistentDisk",
	"glusterfs", "hostPath", "iscsi", "nfs", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO", "storageos", "vsphereVolume",
}

// subpackagePin keeps a subpackage's ref and commit from mixing.
var subpackagePin = group{fields: []string{"upstream", "upstreamLock"}}

func strategiesClash(upstream, local *yamldoc.Node) bool {
	forbids := func(a, b *yamldoc.Node) bool {
		rolling := func(n *yamldoc.Node) bool { return n.Get("rollingUpdate").Is(yamldoc.Mapping) }
		return slices.Contains([]string{"Recreate", "OnDelete"}, a.Text("type")) && !rolling(a) && rolling(b)
	}
	return forbids(upstream, local) || forbids(local, upstream)
}

// choice returns the one field of the group that a mapping sets, or "" if it sets none or several.
func (g group) choice(mapping *yamldoc.Node) (chosen string) {
	for _, field := range g.fields {
		if value := mapping.Entry(field).Node(); value != nil && (value.Kind != yamldoc.Scalar || !value.IsEmpty()) {
			if chosen != "" {
				return ""
			}
			chosen = field
		}
	}
	return chosen
}

func (g group) clashes(v nodes) bool {
	if g.clash != nil {
		return g.clash(v.upstream, v.local)
	}
	upstream := g.choice(v.upstream)
	return upstream != "" && !slices.Contains([]string{"", upstream}, g.choice(v.local))
}

// of returns the part of a mapping that belongs to the group, or nil.
func (g group) of(mapping *yamldoc.Node) *yamldoc.Node {
	var entries []*yamldoc.Entry
	for _, entry := range mapping.Fields() {
		if slices.Contains(g.fields, entry.Key) {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return nil
	}
	return yamldoc.NewMapping(entries...)
}

// decideGroups raises one conflict for each group that both sides changed in ways that clash, and
// returns the side that each of its fields is then taken from.
func (d *document) decideGroups(p *place, v nodes) map[string]regraft.Side {
	var decided map[string]regraft.Side
	decide := func(g group, kind regraft.ConflictKind) {
		part := nodes{g.of(v.base), g.of(v.upstream), g.of(v.local)}
		if part.base.Equal(part.upstream) || part.base.Equal(part.local) || part.upstream.Equal(part.local) {
			return
		}
		field := g.fields[max(0, slices.IndexFunc(g.fields, func(field string) bool { return v.upstream.Entry(field) != nil }))]
		side := d.conflict(p.field(field, v, v.local.Entry(field)), kind, part)
		if decided == nil {
			decided = map[string]regraft.Side{}
		}
		for _, field := range g.fields {
			decided[field] = side
		}
	}
	if p == nil && d.isKptfile() {
		decide(subpackagePin, regraft.BothChanged)
	}
	under := p.nearestKey()
	for _, g := range groups {
		if (g.under == nil && under != "data" || slices.Contains(g.under, under)) && g.clashes(v) {
			decide(g, regraft.Exclusive)
		}
	}
	return decided
}
