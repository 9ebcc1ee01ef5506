package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// exclusion is fields of one Kubernetes type, of which a value may set only one.
type exclusion struct {
	at     []model.Pattern
	fields fieldSet
	// clash reports whether the sides chose what cannot stand together. Nil means different fields.
	clash func(upstream, local *yamldoc.Node) bool
}

// Where the types are that several rules are about.
var (
	envVars   = []model.Pattern{"*env.[]", "*envs.[]", "*envVars.[]", "*environment.[]", "*env.*", "*envVars.*"}
	functions = []model.Pattern{"Kptfile:pipeline.mutators.[]", "Kptfile:pipeline.validators.[]"}
	handlers  = []model.Pattern{"*livenessProbe", "*readinessProbe", "*startupProbe", "postStart", "preStop"}
	budgets   = []model.Pattern{"PodDisruptionBudget:spec", "*disruptionBudget", "*disruptionBudget.spec", "*pdb"}

	ingressBackends = []model.Pattern{"Ingress:spec.defaultBackend", "Ingress:spec.rules.[].http.paths.[].backend"}
)

var exclusions = []exclusion{
	{at: envVars, fields: fieldSet{"value", "valueFrom"}},
	{at: []model.Pattern{"valueFrom"}, fields: fieldSet{"configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"}},
	{at: []model.Pattern{"*envFrom.[]"}, fields: fieldSet{"configMapRef", "secretRef"}},
	{at: []model.Pattern{"*volumeMounts.[]"}, fields: fieldSet{"subPath", "subPathExpr"}},
	{at: []model.Pattern{"*backend.service.port"}, fields: fieldSet{"name", "number"}},
	{at: ingressBackends, fields: fieldSet{"service", "resource"}},
	{at: []model.Pattern{"*webhooks.[].clientConfig", "webhook.clientConfig"}, fields: fieldSet{"url", "service"}},
	{at: []model.Pattern{"projected.sources.[]"}, fields: fieldSet{
		"configMap", "secret", "downwardAPI", "serviceAccountToken", "clusterTrustBundle",
	}},
	{at: budgets, fields: fieldSet{"minAvailable", "maxUnavailable"}},
	{at: []model.Pattern{"*strategy"}, fields: fieldSet{"rollingUpdate", "type"}, clash: strategiesClash},
	{at: handlers, fields: fieldSet{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}},
	{at: functions, fields: fieldSet{"configPath", "configMap", "configRef"}},
	{at: functions, fields: fieldSet{"image", "exec"}},
	{at: []model.Pattern{"*volumes.[]"}, fields: slices.Concat(storageSources, fieldSet{
		"configMap", "downwardAPI", "emptyDir", "ephemeral", "gitRepo", "image", "persistentVolumeClaim", "projected", "secret",
	})},
	{at: []model.Pattern{"PersistentVolume:spec"}, fields: slices.Concat(storageSources, fieldSet{"local"})},
}

// storageSources can stand in a pod's volume and in a PersistentVolume.
var storageSources = fieldSet{
	"awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "csi", "fc", "flexVolume", "flocker", "gcePersistentDisk",
	"glusterfs", "hostPath", "iscsi", "nfs", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd", "scaleIO", "storageos", "vsphereVolume",
}

// subpackageUpstream is one value, so that a subpackage's ref and commit never mix.
var subpackageUpstream = fieldSet{"upstream", "upstreamLock"}

func strategiesClash(upstream, local *yamldoc.Node) bool {
	isRolling := func(n *yamldoc.Node) bool { return n.Get("rollingUpdate").Is(yamldoc.Mapping) }
	forbids := func(a, b *yamldoc.Node) bool {
		return slices.Contains([]string{"Recreate", "OnDelete"}, a.Text("type")) && !isRolling(a) && isRolling(b)
	}
	return forbids(upstream, local) || forbids(local, upstream)
}

// choice returns the one field of the exclusion that a mapping sets, or "" if it sets none or several.
// An empty string counts only if no other field is set, since the API server allows it beside one.
func (x exclusion) choice(mapping *yamldoc.Node) string {
	set := slices.DeleteFunc(slices.Clone(x.fields), func(field string) bool {
		value := mapping.Get(field)
		return value == nil || value.Kind == yamldoc.Scalar && value.IsEmpty()
	})
	if len(set) > 1 {
		set = slices.DeleteFunc(set, func(field string) bool { return mapping.Get(field).IsString() && mapping.Text(field) == "" })
	}
	if len(set) != 1 {
		return ""
	}
	return set[0]
}

func (x exclusion) clashes(v nodes) bool {
	if x.clash != nil {
		return x.clash(v.upstream, v.local)
	}
	upstream := x.choice(v.upstream)
	return upstream != "" && !slices.Contains([]string{"", upstream}, x.choice(v.local))
}

// isInherited reports whether a mapping has a field of the exclusion from its merge key.
func (x exclusion) isInherited(mapping *yamldoc.Node) bool {
	return slices.ContainsFunc(x.fields, func(field string) bool { return mapping.Entry(field) == nil && mapping.Get(field) != nil })
}

// isDecidedAtAnchor reports whether both sides have the fields from one anchor alone, whose merged value sets only one.
func (d *document) isDecidedAtAnchor(x exclusion, v nodes) bool {
	alias := v.local.Get(mergeKey).Alias()
	return x.fields.pick(v.upstream) == nil && x.fields.pick(v.local) == nil &&
		alias == v.upstream.Get(mergeKey).Alias() && x.choice(d.anchors[alias].value) != ""
}

// decideExclusiveFields raises one conflict for each set of fields that the sides changed in ways that
// clash, and returns the side that each of those fields is then taken from.
func (d *document) decideExclusiveFields(p *place, v nodes) map[string]regraft.Side {
	if isOneSided(v) {
		return nil
	}
	decided := map[string]regraft.Side{}
	decide := func(fields fieldSet, kind regraft.ConflictKind) {
		if bothChanged(fields.pickEach(v)) {
			side := d.decideFieldsTogether(p, v, fields, kind)
			for _, field := range fields {
				decided[field] = side
			}
		}
	}
	if p == nil && d.isKptfile() {
		decide(subpackageUpstream, regraft.BothChanged)
	}
	if d.grantsAnew(v) {
		decide(grant, regraft.Exclusive)
	}
	for _, x := range exclusions {
		switch {
		case !p.matches(x.at...) || !x.clashes(v):
		case !x.isInherited(v.upstream) && !x.isInherited(v.local):
			decide(x.fields, regraft.Exclusive)
		case !d.isDecidedAtAnchor(x, v):
			decide(slices.Concat(x.fields, fieldSet{mergeKey}), regraft.Exclusive)
		}
	}
	return decided
}

// decideFieldsTogether reports one conflict for several fields of a mapping, at the first that upstream has.
func (d *document) decideFieldsTogether(p *place, v nodes, fields fieldSet, kind regraft.ConflictKind) regraft.Side {
	keys, picked := fields.keys(), fields.pickEach(v)
	key := keys[max(0, slices.IndexFunc(keys, func(key string) bool { return picked.upstream.Entry(key) != nil }))]
	return d.decideConflict(p.field(key, v, v.local.Entry(key)), kind, picked)
}
