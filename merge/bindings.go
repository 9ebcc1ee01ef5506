package merge

import (
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// grant is the fields of a RoleBinding or a ClusterRoleBinding that say who may do what.
var grant = fieldSet{"roleRef", "subjects"}

// grantsAnew reports whether a merged binding would give a subject a role that neither side gave it: one side
// has bound another role, and the other has added the subject.
func (d *document) grantsAnew(v nodes) bool {
	if v.base.Get("roleRef") == nil {
		return false
	}
	grants := func(rebound, widened *yamldoc.Node, reboundIn, widenedIn *model.Package) bool {
		return !bindSameRole(v.base, rebound) && !bindSameRole(widened, rebound) && addsSubject(widened, v.base, rebound) &&
			!allowTheSame(findRole(reboundIn, rebound), findRole(widenedIn, widened))
	}
	return grants(v.upstream, v.local, d.upstream, d.merger.local) || grants(v.local, v.upstream, d.merger.local, d.upstream)
}

func bindSameRole(a, b *yamldoc.Node) bool {
	return a.Text("roleRef", "kind") == b.Text("roleRef", "kind") && a.Text("roleRef", "name") == b.Text("roleRef", "name")
}

// addsSubject reports whether a binding has a subject that neither of two others has.
func addsSubject(binding, base, other *yamldoc.Node) bool {
	identify := func(subject *yamldoc.Node) regraft.ResourceID {
		return regraft.ResourceID{Kind: subject.Text("kind"), Namespace: subject.Text("namespace"), Name: subject.Text("name")}
	}
	isKnown := map[regraft.ResourceID]bool{}
	for _, subject := range slices.Concat(base.Get("subjects").Items(), other.Get("subjects").Items()) {
		isKnown[identify(subject.Value)] = true
	}
	return slices.ContainsFunc(binding.Get("subjects").Items(), func(subject *yamldoc.Entry) bool { return !isKnown[identify(subject.Value)] })
}

// findRole returns the role of a binding, or nil unless the package has exactly one such role.
func findRole(pkg *model.Package, binding *yamldoc.Node) *yamldoc.Node {
	id := regraft.ResourceID{Group: "rbac.authorization.k8s.io", Kind: binding.Text("roleRef", "kind"), Name: binding.Text("roleRef", "name")}
	if id.Kind == "Role" {
		id.Namespace = binding.Text("metadata", "namespace")
	}
	id = krm.Normalize(id)
	roles := slices.DeleteFunc(slices.Concat(pkg.Find(id), pkg.FindItems(id)), func(r *model.Resource) bool { return r.OwnID != id })
	if len(roles) != 1 {
		return nil
	}
	return roles[0].Value()
}

// allowTheSame reports whether both roles are known and have equal rules, as a role that was only renamed has.
func allowTheSame(a, b *yamldoc.Node) bool {
	return a != nil && b != nil && a.Get("rules").Equal(b.Get("rules")) && a.Get("aggregationRule").Equal(b.Get("aggregationRule"))
}
