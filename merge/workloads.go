package merge

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// mergeResource merges a document, or an item of a list, which may be a workload that changed its kind.
func (d *document) mergeResource(p *place, v nodes, whole bool) *yamldoc.Node {
	kinds := nodes{v.base.Get("kind"), v.upstream.Get("kind"), v.local.Get("kind")}
	if whole || kinds.base == nil || model.PodPath(v.base) == nil {
		return d.mergeValue(p, v, whole)
	}
	if bothChanged(kinds) {
		return d.mergeValue(p, v, true) // the fields of one new kind would not fit the other
	}
	return d.mergeValue(p, d.followKindChange(p, v), false)
}

// followKindChange prepares the sides of a workload that one side has given another kind. A field that
// the other side added and that the new kind lacks is a conflict.
func (d *document) followKindChange(p *place, v nodes) nodes {
	oldKind := v.base.Text("kind")
	changed, other, otherSide := &v.upstream, &v.local, regraft.Local
	if v.upstream.Text("kind") == oldKind {
		changed, other, otherSide = &v.local, &v.upstream, regraft.Upstream
	}
	newKind := (*changed).Text("kind")
	if newKind == oldKind || model.PodPath(*changed) == nil {
		return v
	}
	specPlace := p.field("spec", v, v.local.Entry("spec"))
	specs := nodes{v.base.Get("spec"), v.upstream.Get("spec"), v.local.Get("spec")}
	for _, field := range (*other).Get("spec").Fields() {
		key := field.Key
		if oldKind == "Pod" || (*other).Text("kind") != oldKind || specs.base.Get(key) != nil ||
			(*changed).Get("spec", key) != nil || model.HasSpecField(newKind, key) {
			continue
		}
		values := nodes{nil, specs.upstream.Get(key), specs.local.Get(key)}
		if d.decideConflict(specPlace.field(key, specs, specs.local.Entry(key)), regraft.Exclusive, values) != otherSide {
			*other = (*other).Delete("spec", key)
		}
	}
	podPath := model.PodPath(*changed)
	v.base, *other = withPodAt(v.base, podPath), withPodAt(*other, podPath)
	return v
}

// withPodAt wraps a workload's spec so that its pod is at a longer path, as a CronJob wraps a Job.
func withPodAt(workload *yamldoc.Node, podPath []string) *yamldoc.Node {
	own := model.PodPath(workload)
	if own == nil || len(own) >= len(podPath) {
		return workload
	}
	wrapped := yamldoc.NewMapping().Set(workload.Get("spec"), podPath[1:len(podPath)-len(own)+1]...)
	return workload.Set(wrapped, "spec")
}
